// The workspaces that the benchmark runs on. Each lies below an installed Vitest, and has its own copy of it.
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

export const project = dirname(import.meta.dirname)
const installOf = (/** @type {string} */ name) => realpathSync(join(project, '.tools', name))

/** @type {string[]} */
const createdRoots = []
process.on('exit', () => createdRoots.forEach((root) => rmSync(root, { recursive: true, force: true })))

/** @param {string} name @param {Record<string, string>} files @param {Record<string, string>} [copies] */
function workspace(name, files, copies = {}, tools = 'vitest5') {
  const install = installOf(tools)
  mkdirSync(join(install, 'work'), { recursive: true })
  const root = mkdtempSync(join(install, 'work', name))
  createdRoots.push(root)
  const filter = (/** @type {string} */ path) => !/spike\/.*(node_modules|\.vitrace)/.test(path)
  for (const [to, from] of Object.entries({ ...copies, 'node_modules/vitest': join(install, 'node_modules/vitest') })) {
    cpSync(from, join(root, to), { recursive: true, filter })
  }
  for (const [file, text] of Object.entries({ '.git/HEAD': '', ...files })) {
    mkdirSync(dirname(join(root, file)), { recursive: true })
    writeFileSync(join(root, file), text)
  }
  return root
}

/** @param {number} count @param {(index: number) => string} line */
const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join('\n')

/** A test that makes a call `PASSES` times. @param {string} module @param {string} call */
const loop = (module, call) => `import { test } from 'vitest'
import * as subject from './${module}'
test('loops', () => {
  for (let i = 0; i < Number(process.env.PASSES); i++) subject.${call}
}, 0)`

/** Each module `NAME.ts` has a test `NAME.test.ts`, and `sink(` on the lines to stop at. */
const subjects = {
  locals: ['order(i)', `export function order(id: number) {
  const name = 'order ' + id
  const price = id * 1.5
  const tags = ['new', 'paid', id]
  const buyer = { id, name, address: { city: 'Oslo', zip: 150 } }
  const isLarge = price > 100
  sink(id, name, price, tags, buyer, isLarge)
}`],
  privates: ['till.add(i)', `class Till {
  #cents = 0
  #last = { cents: 0 }
  add(cents: number) {
    this.#cents += this.#last.cents = cents
    sink(cents)
  }
}
export const till = new Till()`],
  steps: ['walk(i)', `export function walk(n: number) {
  const settings = { mode: 'fast', limits: [1, 2, 3] }, first = sink(n)
  const second = sink(first, settings)
  const third = sink(second)
  const fourth = sink(third)
  return sink(fourth)
}`],
  long: ['f1000(i)', lines(1250, (n) => `export function f${n}(a: number) {\n  const b = a + ${n}\n  ${n === 1000 ? 'sink(b)' : 'return b'}\n}`)],
  wide: ['wide(i)', `export function wide(n: number) {\n${lines(99, (n) => `  const v${n} = n + ${n}`)}\n  sink(n)\n}`],
  many: ['all.forEach((f) => f(i))', `export const all = [\n${lines(200, (n) => `  (a: number) => {\n    sink(a, ${n})\n  },`)}\n]`],
  deep: ['descend(500)', `export function descend(n: number): number {
  if (n > 0) return descend(n - 1) + 1
  return sink(n)
}`],
  react: ['view(i)', `import { createElement as h } from 'react'
import { flushSync } from 'react-dom'
import { createRoot } from 'react-dom/client'
const container = document.createElement('div')
const root = createRoot(container)
const element = h('ul', { id: 'list' }, [1, 2, 3].map((n) => h('li', { key: n }, 'item ' + n)))
flushSync(() => root.render(element))
export function view(n: number) {
  sink(n, container, root, element)
}`],
}

export const hot = workspace('hot', Object.fromEntries(Object.entries(subjects).flatMap(([name, [call, code]]) => [
  [`${name}.ts`, `${code}\nfunction sink (...values: any[]) { return values[0] }\n`],
  [`${name}.test.ts`, `${name === 'react' ? '// @vitest-environment jsdom\n' : ''}${loop(name, call)}`],
])))

const DOUBLE = 'export function double(n: number) {\n  const twice = n * 2\n  return twice\n}\n'
/** @param {number} sum */
const doubles = (sum) => `import { expect, test } from 'vitest'
import { double } from './double'
test('doubles', () => expect(double(1) + double(2) + double(3)).toBe(${sum}))`

export const small = workspace('small', { 'double.ts': DOUBLE, 'double.test.ts': doubles(12), 'wrong.test.ts': doubles(13) })
export const fifty = workspace('fifty', { 'double.ts': DOUBLE, ...Object.fromEntries(Array.from({ length: 50 }, (_, n) => [`t${n}.test.ts`, doubles(12)])) })
export const long = workspace('long', {
  'mix.ts': 'export function mix(sum: number, i: number) {\n  return (sum * 31 + i) % 1000003\n}\n',
  'passes.test.ts': `import { test } from 'vitest'
import { mix } from './mix'
test('mixes', () => {
  for (let i = 0, sum = 0, passes = Number(process.env.PASSES ?? 1e7); i < passes; i++) sum = mix(sum, i)
}, 0)`,
})
/** @param {string} name A directory of `tests/fixtures/regressions`. */
export const createRegressionWorkspace = (name) => workspace(name, { 'package.json': '{ "type": "module" }' }, { '.': join(project, 'tests/fixtures/regressions', name) })
export const shop = workspace('shop', {}, { '.': join(project, 'spike') })

/** These tests are ours, and all the work that they do is zod's. */
const USES_ZOD = `import { expect, test } from 'vitest'
import * as z from './src/v4/index.js'
const Row = z.object({ id: z.number(), name: z.string().min(1), price: z.number().positive(), city: z.string(), isPaid: z.boolean(), note: z.null() })
const row = (id: number) => ({ id, name: 'order ' + id, price: id * 1.5 + 1, city: 'Oslo', isPaid: id % 2 === 0, note: null })
const numbers = (count: number) => Array.from({ length: count }, (_, id) => id)
`
const ZOD_FILES = {
  'vitest.config.ts': "export default { ssr: { resolve: { conditions: ['@zod/source'] } } }",
  'rows.test.ts': `${USES_ZOD}test('parses', () => {
  const [Rows, rows] = [z.array(Row), numbers(100).map(row)]
  for (let pass = 0; pass < Number(process.env.PASSES); pass++) Rows.parse(rows)
}, 0)`,
  'prices.test.ts': `${USES_ZOD}test('parses', () => {
  const Prices = z.record(z.string(), z.number())
  const prices = Object.fromEntries(numbers(60).map((id) => ['item' + id, id * 1.5]))
  for (let pass = 0; pass < Number(process.env.PASSES); pass++) Prices.parse(prices)
}, 0)`,
  'wrong.test.ts': `${USES_ZOD}test('fails', () => expect(Row.parse(row(1)).price).toBe(-1))`,
  'failures.test.ts': `${USES_ZOD}test.each(numbers(700))('fails %i', (id) => expect(Row.parse(row(id)).price).toBe(-1))`,
  'thousands.test.ts': `${USES_ZOD}test.each(numbers(5000))('passes %i', (id) => expect(z.array(Row).parse([row(id)])[0].id).toBe(id))`,
}
// zod's npm package ships its sources and tests.
const zodPackage = join(installOf('vitest5'), 'node_modules/zod')
export const [zod, zodOn4, zodWithIstanbul] = ['vitest5', 'vitest4', 'istanbul'].map((tools) =>
  workspace('zod', ZOD_FILES, { src: join(zodPackage, 'src'), 'package.json': join(zodPackage, 'package.json') }, tools))
