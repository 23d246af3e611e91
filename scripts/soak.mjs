// The soak that docs/contributing.md describes. `scripts/soak` starts it in the project's folder.
import assert from 'node:assert/strict'
import { spawn, spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import * as fs from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { parseArgs } from 'node:util'

const USAGE = `Usage: scripts/soak [--captures 500] [--seed 1] [--from 1] [--no-faults]

Runs captures with injected faults, and checks what each leaves. --no-faults repeats one plain capture.
--from starts at that capture, to repeat one that failed. VITRACE names a binary to use instead of a release build.`

/**
 * @typedef {object} Fault
 * @property {number | null} exit
 * @property {string} [ending] What the test does after its hits.
 * @property {(run: Run) => void} [strike] What is done to the run once its hits are in the replay.
 * @property {boolean} [isEarly] It strikes at a random moment instead, so any number of hits may be saved.
 * @property {boolean} [hasDeadline]
 * @property {boolean} [fillsDisk]
 */
/** @typedef {{ vitrace: import('node:child_process').ChildProcess, pids: number[] }} Run */

const HANG = 'await new Promise(() => setInterval(() => {}, 1000))'
const LINGER = "note(spawn('sleep', ['300'], { detached: true, stdio: 'inherit' }).pid)"
const PATIENCE_MS = 60_000
const VITRACE = resolve(process.env.VITRACE ?? '')

/** @type {Record<string, Fault>} */
const FAULTS = {
  none: { exit: 0 },
  'failing test': { exit: 1, ending: "throw new Error('no')" },
  'process.exit': { exit: 1, ending: 'process.exit(0)' },
  'detached child': { exit: 0, ending: LINGER },
  SIGINT: { exit: 130, ending: HANG, strike: ({ vitrace }) => vitrace.kill('SIGINT') },
  SIGTERM: { exit: 130, ending: `${LINGER}; for (;;);`, strike: ({ vitrace }) => vitrace.kill('SIGTERM') },
  SIGKILL: { exit: null, ending: `${LINGER}; ${HANG}`, strike: ({ vitrace }) => vitrace.kill('SIGKILL') },
  'early SIGINT': { exit: 130, ending: HANG, isEarly: true, strike: ({ vitrace }) => vitrace.kill('SIGINT') },
  'early SIGKILL': { exit: null, ending: HANG, isEarly: true, strike: ({ vitrace }) => vitrace.kill('SIGKILL') },
  'killed Vitest': { exit: 3, ending: HANG, strike: ({ pids }) => process.kill(pids[0], 'SIGKILL') },
  'killed worker': { exit: 3, ending: HANG, strike: ({ pids }) => process.kill(pids[1], 'SIGKILL') },
  'endless loop': { exit: 3, ending: 'for (;;);', hasDeadline: true },
  'full disk': { exit: 3, ending: 'for (let n = HITS + 1; ; n++) { step(n); await new Promise(setImmediate) }', fillsDisk: true },
}

/** A number below `limit` that depends only on the other arguments. @param {number} limit @param {unknown[]} seed */
function pick(limit, ...seed) {
  return createHash('sha256').update(seed.join()).digest().readUInt32LE() % limit
}

/** @param {string} path */
function read(path) {
  return fs.existsSync(path) ? fs.readFileSync(path, 'utf8') : ''
}

/** @param {() => boolean} holds @param {string} what */
async function until(holds, what) {
  for (const end = Date.now() + PATIENCE_MS; !holds(); await sleep(10)) assert(Date.now() < end, `waited in vain for ${what}`)
}

/** A workspace below that Vitest's install, so that Node finds the other packages. @param {number} major */
function makeWorkspace(major) {
  const install = fs.realpathSync(`.tools/vitest${major}`)
  fs.mkdirSync(join(install, 'work'), { recursive: true })
  const folder = fs.mkdtempSync(join(install, 'work/soak'))
  fs.cpSync(join(install, 'node_modules/vitest'), join(folder, 'node_modules/vitest'), { recursive: true })
  fs.writeFileSync(join(folder, 'package.json'), '{ "type": "module" }')
  fs.writeFileSync(join(folder, 'step.ts'), 'export function step(n: number) {\n  return n\n}\n')
  return folder
}

/** Vitest, the worker and any child note their ids, in that order. @param {string} folder @param {string} pool @param {number} hits @param {Fault} fault */
function writeTest(folder, pool, hits, fault) {
  const prelude = "import { appendFileSync } from 'node:fs'\nconst note = (pid) => appendFileSync('pids', `${pid}\\n`)\n"
  const config = `note(process.pid)\nexport default { test: { pool: '${pool}', testTimeout: 0 } }`
  const test = `import { spawn } from 'node:child_process'
import { test } from 'vitest'
import { step } from './step'
const HITS = ${hits}
test('soaks', async () => {
  note(process.pid)
  for (let n = 1; n <= HITS; n++) step(n)
  ${fault.ending ?? ''}
})`
  fs.writeFileSync(join(folder, 'vitest.config.js'), prelude + config)
  fs.writeFileSync(join(folder, 'a.test.ts'), prelude + test)
  for (const name of ['pids', 'run.jsonl']) fs.rmSync(join(folder, name), { force: true })
}

/** A zombie is gone, though nobody may have reaped it. @param {number} pid */
function isRunning(pid) {
  return /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'state=', '-p', `${pid}`], { encoding: 'utf8' }).stdout)
}

/** Returns how many facts were saved. @param {string} folder @param {number} hits @param {Fault} fault */
function checkReplay(folder, hits, fault) {
  if (fault.isEarly && !read(join(folder, 'run.jsonl'))) return 0
  const shown = spawnSync(VITRACE, ['show', 'run.jsonl', '--json'], { cwd: folder, encoding: 'utf8', maxBuffer: 1 << 26 })
  assert.equal(shown.status, 0, shown.stdout)
  /** @type {{ complete: boolean, stops: { hits: number }[], facts: { variables: { n: number } }[] }} */
  const { complete, stops, facts } = JSON.parse(shown.stdout)
  assert.equal(complete, fault.exit === 0 || fault.exit === 1, 'complete')
  facts.forEach((fact, index) => assert.equal(fact.variables.n, index + 1, 'a value'))
  assert.equal(stops[0]?.hits ?? 0, facts.length, 'hits against facts')
  if (fault.isEarly) assert(facts.length <= hits, 'too many facts')
  else if (fault.fillsDisk) assert(facts.length >= hits, 'too few facts')
  else assert.equal(facts.length, hits, 'facts')
  return facts.length
}

/** @param {string} folder @param {string} temporary @param {number} hits @param {Fault} fault @param {number} delayMs */
async function capture(folder, temporary, hits, fault, delayMs) {
  const args = ['--root', '.', 'capture', 'a.test.ts', '--at', 'step.ts:2', '-o', 'run.jsonl']
  if (fault.hasDeadline) args.push('--timeout', '4')
  if (fault.fillsDisk) args.push('--watch', 'String(n).padEnd(4000)')
  const shell = `${fault.fillsDisk ? 'ulimit -f 2048 && ' : ''}exec "$0" "$@"`
  const vitrace = spawn('sh', ['-c', shell, VITRACE, ...args], { cwd: folder, env: { ...process.env, TMPDIR: temporary }, timeout: PATIENCE_MS })
  const ended = Promise.all([once(vitrace, 'exit'), text(vitrace.stdout), text(vitrace.stderr)])
  const pids = () => read(join(folder, 'pids')).split('\n').filter(Boolean).map(Number)
  if (fault.isEarly) {
    await until(() => pids().length > 0, 'Vitest')
    await sleep(delayMs)
  } else if (fault.strike) {
    await until(() => read(join(folder, 'run.jsonl')).includes(`"hit":${hits},`), 'the last fact')
  }
  fault.strike?.({ vitrace, pids: pids() })
  const [[exit], stdout, stderr] = await ended
  assert.equal(exit, fault.exit, `exit code ${exit}\n${stdout}${stderr}`)
  if (exit !== null && exit > 1) assert.match(stdout + stderr, /The run broke|Interrupted|Cannot write/)
  const leftovers = () => [...pids().filter(isRunning), ...fs.readdirSync(temporary)]
  if (exit === null) await until(() => leftovers().length === 0, 'the clean-up')
  assert.deepEqual(leftovers(), [], 'processes or temporary files are left')
  return checkReplay(folder, hits, fault)
}

const { values: options } = parseArgs({
  options: {
    captures: { type: 'string', default: '500' },
    seed: { type: 'string', default: '1' },
    from: { type: 'string', default: '1' },
    'no-faults': { type: 'boolean' },
    help: { type: 'boolean' },
  },
})
const [captures, from] = [Number(options.captures), Number(options.from)]
if (options.help || ![captures, from].every((number) => Number.isInteger(number) && number > 0)) {
  console.log(USAGE)
  process.exit(options.help ? 0 : 2)
}
assert(isRunning(process.pid), 'the soak needs ps')

const folders = [makeWorkspace(4), makeWorkspace(5)]
const names = Object.keys(FAULTS)
/** @type {Record<string, { captures: number, failed: number, facts: number }>} */
const totals = {}
const started = Date.now()
for (let number = from; number < from + captures; number++) {
  const choose = (/** @type {number} */ limit, /** @type {string} */ what) => pick(limit, options.seed, options['no-faults'] ? 0 : number, what)
  // Faults take turns, so that even a short soak has each.
  const name = options['no-faults'] ? 'none' : names[number % names.length]
  const [version, pool, hits] = [choose(2, 'version'), ['forks', 'threads'][choose(2, 'pool')], 1 + choose(200, 'hits')]
  const total = (totals[name] ??= { captures: 0, failed: 0, facts: 0 })
  const temporary = fs.mkdtempSync(join(tmpdir(), 'soak'))
  total.captures++
  writeTest(folders[version], pool, hits, FAULTS[name])
  try {
    total.facts += await capture(folders[version], temporary, hits, FAULTS[name], choose(800, 'delay'))
  } catch (error) {
    total.failed++
    process.exitCode = 1
    console.error(`Capture ${number} (${name}, Vitest ${4 + version}, ${pool}, ${hits} hits) failed: ${error}`)
  }
  fs.rmSync(temporary, { recursive: true })
}
for (const folder of folders) fs.rmSync(folder, { recursive: true })
console.table(totals)
console.log(`Seed ${options.seed}: ${captures} captures in ${Math.round((Date.now() - started) / 1000)} s, ${process.exitCode ? 'with failures' : 'no failure'}.`)
