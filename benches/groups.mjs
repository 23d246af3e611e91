// What is measured besides the targets. A group's round measures each of its rows once, both sides back to back.
import { existsSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { adapter, jsDebug, node, overPlain, release, vitrace } from './compare.mjs'
import { run } from './measure.mjs'
import { enlarge, pageTimes, readerTimes, whyTimes } from './interfaces.mjs'
import { fifty, hot, long, project, shop, small, zod, zodOn4 } from './workloads.mjs'

/** @import { Group, Row } from './compare.mjs' */

const vitest = [node, 'node_modules/vitest/vitest.mjs']
const FLOOR = 'a `false` condition'

/** @param {string} name */
function sinkLines(name) {
  const lines = readFileSync(join(hot, `${name}.ts`), 'utf8').split('\n')
  return lines.flatMap((line, index) => (line.includes('sink(') ? [`${name}.ts:${index + 1}`] : []))
}

/** Captures a subject of the hot workspace, and requires every hit. @param {string} name @param {number} passes @param {string[]} more */
async function capture(name, passes, more = [], watchesMemory = false) {
  const isTrace = more.includes('--trace')
  const stops = isTrace ? [] : sinkLines(name).map((stop) => `--at=${stop}`)
  // Left to itself, vitrace could choose the recorder.
  const via = isTrace || more.some((flag) => flag.startsWith('--via')) ? [] : ['--via=cdp']
  const args = [`${name}.test.ts`, ...stops, ...via, '--depth=2', '--max-facts=1000000', '--timeout=900', `--env=PASSES=${passes}`, `-o=${name}.jsonl`]
  const ran = await run(hot, [vitrace, 'capture', ...args, ...more], { watchesMemory })
  const facts = Number(/"facts":(\d+)\}\}\n$/.exec(readFileSync(join(hot, `${name}.jsonl`), 'latin1').slice(-100))?.[1])
  if (facts !== passes * sinkLines(name).length) throw new Error(`${name}: ${facts} facts from ${passes} passes`)
  return ran
}

/** @param {string} name @param {number} passes */
function floor(name, passes) {
  return run(hot, [node, join(project, 'benches/peer/false-condition.mjs'), `${name}.test.ts`, `${name}.ts`, 'sink('], { env: { PASSES: `${passes}` } })
}

/**
 * What one more hit adds to a whole command, printing included.
 * @param {string} name @param {number} passes @param {(name: string, passes: number) => Promise<{ ms: number }>} command
 */
async function perHit(name, passes, command = capture) {
  const [many, one] = [await command(name, passes + 1), await command(name, 1)]
  return (many.ms - one.ms) / passes / sinkLines(name).length
}

/** @param {string} work @param {string} name @param {number} passes @param {string[]} more @returns {Promise<Row>} */
async function overFloor(work, name, passes, more = []) {
  return { work, ours: await perHit(name, passes, (...args) => capture(...args, more)), against: FLOOR, theirs: await perHit(name, passes, floor) }
}

/** @param {number} stops @param {string[]} [more] */
const onLocals = (stops, more) => jsDebug(hot, 'locals.test.ts', sinkLines('locals')[0], stops, more)

/** @param {number} round @param {boolean} isCold */
async function wholeCaptures(round, isCold) {
  const rows = []
  for (const [work, root, test, stop] of [
    ['a three-hit capture', small, 'double.test.ts', 'double.ts:3'],
    ['a capture in zod', zod, 'src/v4/classic/tests/number.test.ts', 'src/v4/core/util.ts:357'],
    ['a capture in zod, on Vitest 4', zodOn4, 'src/v4/classic/tests/number.test.ts', 'src/v4/core/util.ts:357'],
    ['a capture under a root config', shop, 'packages/rates/src/rates.test.ts', 'packages/rates/src/rates.ts:7'],
  ]) {
    rows.push(await overPlain(work, root, ['capture', test, '--at', stop], [test], { round, isCold }))
  }
  return rows
}

/** @type {Record<string, Group>} */
export const groups = {
  fact: {
    rounds: 3,
    async round() {
      const fact = await overFloor('a fact: stack and six locals, depth 2', 'locals', 10_000)
      const recorded = await overFloor('the same with `--via recorder`', 'locals', 10_000, ['--via=recorder'])
      return [fact, recorded, await overFloor('a fact with `#private` fields', 'privates', 10_000)]
    },
  },
  peer: {
    rounds: 3,
    async round() {
      const ours = await perHit('locals', 10_000)
      const recorded = await perHit('locals', 100_000, (...args) => capture(...args, ['--via=recorder']))
      const [stock, relayed] = [await onLocals(15), await onLocals(30, ['--relay', join(release, 'examples/relay')])]
      const viaDap = await perHit('locals', 200, (...args) => capture(...args, ['--via=dap', `--adapter=${adapter}`]))
      const replay = join(hot, 'first.jsonl')
      rmSync(replay, { force: true })
      const until = () => existsSync(replay) && readFileSync(replay, 'latin1').includes('{"fact":')
      const first = await run(hot, [vitrace, 'capture', 'locals.test.ts', `--at=${sinkLines('locals')[0]}`, '--env=PASSES=15', '-o', replay], { until })
      const list = await run(hot, [...vitest, 'list', 'locals.test.ts', '--filesOnly'])
      const quick = 'the same, with delayed ACKs removed'
      return [
        { work: 'a fact', ours, against: 'a stop in stock js-debug', theirs: stock.msPerStop },
        { work: 'a fact with `--via recorder`', ours: recorded, against: 'a stop in stock js-debug', theirs: stock.msPerStop },
        { work: 'a fact', ours, against: quick, theirs: relayed.msPerStop },
        { work: 'a stop through `--via dap`', ours: viaDap, against: 'a plain DAP client', theirs: stock.msPerStop },
        { work: 'a stop through `--via dap`', ours: viaDap, against: quick, theirs: relayed.msPerStop },
        { work: 'time to the first fact', ours: first.ms, against: '`vitest list`, then js-debug', theirs: list.ms + stock.msToFirstRead },
        { work: 'time to the first fact', ours: first.ms, against: quick, theirs: list.ms + relayed.msToFirstRead },
      ].map((row) => ({ ...row, isGain: true }))
    },
  },
  scale: {
    rounds: 3,
    async round() {
      const growth = { work: 'a hit among 100,000', ours: await perHit('locals', 100_000), against: 'among 10,000', theirs: await perHit('locals', 10_000) }
      return [growth, await overFloor('a step of a 100,000-step trace', 'steps', 20_000, ['--trace', 'steps.ts#walk'])]
    },
  },
  memory: {
    rounds: 1,
    async round() {
      const { peakMb } = await capture('locals', 100_000, [], true)
      const { adapterPeakBytes } = await onLocals(200, ['--relay', join(release, 'examples/relay')])
      return [{ work: 'peak memory at 100,000 facts', ours: peakMb, against: 'js-debug at 200 stops', theirs: adapterPeakBytes / 2 ** 20, unit: 'MB' }]
    },
  },
  whole: { rounds: 11, round: (round) => wholeCaptures(round, false) },
  cold: { rounds: 5, round: (round) => wholeCaptures(round, true) },
  commands: {
    rounds: 7,
    round: async (round) => [
      await overPlain('`check-maps` in zod', zod, ['check-maps', 'src/v4/classic/tests/number.test.ts'], ['src/v4/classic/tests/number.test.ts'], { round }),
    ],
  },
  interfaces: {
    rounds: 3,
    async round() {
      const rows = []
      for (const [where, root] of [['a small file', small], ['zod', zod]]) {
        const times = await whyTimes(vitrace, root, 'wrong.test.ts')
        const theirs = (await run(root, [...vitest, 'run', 'wrong.test.ts'], { exit: 1 })).ms
        rows.push(...Object.entries(times).map(([way, ours]) => ({ work: `\`why\` in ${where}, through ${way}`, ours, against: '`vitest run`', theirs })))
      }
      return rows
    },
  },
  page: {
    rounds: 3,
    async round(index) {
      if (index === 0) await run(zod, [vitrace, 'record', 'rows.test.ts', '--env=PASSES=10', '-o=page.jsonl'])
      const { writeMs, steps, megabytes, openMs, stepMs, stepMs95 } = await pageTimes(vitrace, zod, 'page.jsonl')
      const recording = await run(zod, [vitrace, 'record', 'rows.test.ts', '--env=PASSES=10', '-o=page.jsonl'])
      return [
        { work: `\`view\` of ${steps.toLocaleString('en')} steps`, ours: writeMs, against: '`record`', theirs: recording.ms },
        { work: 'the size of that page', ours: megabytes, against: 'the aim', theirs: 10, unit: 'MB' },
        { work: 'opening it', ours: openMs, against: 'the aim', theirs: 1000 },
        { work: 'its median step', ours: stepMs, against: 'the aim', theirs: 16 },
        { work: '95% of its steps', ours: stepMs95, against: 'the aim', theirs: 16 },
      ]
    },
  },
  long: {
    rounds: 3,
    async round(round) {
      return [await overPlain('a rare `--if` among 10 million passes', long, ['capture', 'passes.test.ts', '--at=mix.ts:2', '--if=i % 10000 === 0'], ['passes.test.ts'], { round })]
    },
  },
  readers: {
    rounds: 3,
    async round(index) {
      const [replay, larger] = [join(hot, 'locals.jsonl'), join(hot, 'larger.jsonl')]
      if (index === 0) await capture('locals', 100_000).then(() => enlarge(replay, larger, 10))
      const [base, tenfold] = [await readerTimes(vitrace, hot, replay), await readerTimes(vitrace, hot, larger)]
      return Object.keys(base).map((reader) => ({ work: `${reader}, 1,000,000 facts`, ours: tenfold[reader], against: '100,000 facts', theirs: base[reader] }))
    },
  },
  untuned: {
    rounds: 3,
    round: async (round) => [
      await overFloor('a fact in a 5,000-line module', 'long', 5000),
      await overFloor('a fact with 100 locals', 'wide', 2000),
      await overFloor('a fact among 200 stops', 'many', 25),
      await overFloor('a fact 500 calls deep', 'deep', 3000),
      await overFloor('a fact with jsdom and React objects', 'react', 5000),
      await overPlain('a capture of 50 test files', fifty, ['capture', '.', '--at', 'double.ts:3'], [], { round: round + 1 }),
      await overPlain('the same, two workers', fifty, ['capture', '.', '--at', 'double.ts:3', '--', '--maxWorkers=2'], ['--maxWorkers=2'], { round: round + 1 }),
    ],
  },
}
