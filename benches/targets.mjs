// The targets for speed, each measured on code that we did not write.
import { readFileSync, statSync } from 'node:fs'
import { basename, join } from 'node:path'
import { jsDebug, overPlain, vitrace } from './compare.mjs'
import { run } from './measure.mjs'
import { stepTimes } from './interfaces.mjs'
import { hot, zod, zodOn4, zodWithIstanbul } from './workloads.mjs'

/** @import { Group, Row } from './compare.mjs' */

const ISTANBUL = ['--coverage.enabled', '--coverage.provider=istanbul', '--coverage.reporter=json-summary']
/** The first line of a function of zod's. @param {string} file @param {string} name */
function firstLineOf(file, name) {
  const path = `src/v4/core/${file}`
  return `${path}:${readFileSync(join(zod, path), 'utf8').split('\n').findIndex((line) => line.startsWith(`export function ${name}(`)) + 2}`
}

/** It runs for each record that is parsed, and its argument is that record. */
const EACH_RECORD = firstLineOf('util.ts', 'isPlainObject')
const EACH_ITEM = firstLineOf('schemas.ts', 'handleArrayResult')

/** The time and the facts of a capture. @param {number} passes */
async function records(passes) {
  const args = ['prices.test.ts', `--at=${EACH_RECORD}`, '--via=recorder', '--depth=2', '--max-facts=1000000', `--env=PASSES=${passes}`, '-o=prices.jsonl']
  const { ms } = await run(zod, [vitrace, 'capture', ...args])
  const facts = Number(/"facts":(\d+)\}\}\n$/.exec(readFileSync(join(zod, 'prices.jsonl'), 'latin1').slice(-100))?.[1])
  if (!(facts >= passes)) throw new Error(`${facts} facts from ${passes} passes`)
  return { ms, facts }
}

/**
 * @param {string} where @param {string} root @param {string} file @param {string} name One of its tests.
 * @param {number} round @returns {Promise<Row[]>}
 */
async function recordings(where, root, file, name, round) {
  const output = join(hot, 'recording.jsonl')
  const one = await overPlain(`\`record\` of one test in ${where}`, root, ['record', file, '-t', name, '-o', output], [file, '-t', name], { round })
  const whole = await overPlain(`\`record\` of a file in ${where}`, root, ['record', file, '-o', output], [file], { round })
  const { keptSteps } = JSON.parse((await run(root, [vitrace, 'record', file, '-o', output, '--json'])).printed)
  return [one, whole, { work: 'a step of that file', ours: statSync(output).size / keptSteps, against: 'the aim', theirs: 100, unit: 'bytes' }]
}

/** @param {string} where @param {string} root @param {string[]} tests @param {number} round */
function wholePackage(where, root, tests, round) {
  // Each side takes too long to be run once more for its caches.
  return overPlain(`\`why\` over ${where}, all passing`, root, ['why', ...tests], tests, { round: round + 1, coverage: ISTANBUL })
}

/** Records about so many steps of zod, and times each way to read them. @param {number} passes */
async function recorded(passes) {
  const { printed, peakMb } = await run(zod, [vitrace, 'record', 'rows.test.ts', `--env=PASSES=${passes}`, '-o=steps.jsonl', '--json'], { watchesMemory: true })
  const { steps, keptSteps } = JSON.parse(printed)
  return { size: `${steps.toLocaleString('en')} steps`, peakMb, times: await stepTimes(vitrace, zod, 'steps.jsonl', Math.min(steps, keptSteps)) }
}

/** @type {Record<string, Group>} */
export const targets = {
  'real-fact': {
    rounds: 3,
    async round() {
      const [many, one] = [await records(50_000), await records(1)]
      const ours = (many.ms - one.ms) / (many.facts - one.facts)
      const { msPerStop } = await jsDebug(zod, 'prices.test.ts', EACH_RECORD, 20)
      return [{ work: 'a fact in zod with `--via recorder`: the stack, and 60 members', ours, against: 'a stop in stock js-debug', theirs: msPerStop, isGain: true }]
    },
  },
  record: {
    rounds: 7,
    round: async (round) => [
      ...await recordings('zod', zod, 'src/v4/classic/tests/number.test.ts', 'multipleOf', round),
      ...await recordings('zod, on Vitest 4', zodOn4, 'src/v4/classic/tests/number.test.ts', 'multipleOf', round),
    ],
  },
  package: { rounds: 3, round: async (round) => [await wholePackage('zod/mini', zodWithIstanbul, ['src/v4/mini/tests'], round)] },
  many: {
    rounds: 3,
    round: async (round) => [
      await overPlain('`why` with 700 failures in zod', zod, ['why', 'failures.test.ts'], ['failures.test.ts'], { round, exit: 1 }),
      await overPlain('a capture over 5,000 tests of zod', zod, ['capture', 'thousands.test.ts', `--at=${EACH_ITEM}`], ['thousands.test.ts'], { round }),
    ],
  },
  steps: {
    rounds: 3,
    async round() {
      const [short, million, tenfold] = [await recorded(1), await recorded(100), await recorded(1000)]
      const growth = (/** @type {typeof short} */ large, /** @type {typeof short} */ less) =>
        Object.keys(large.times).map((reader) => ({ work: `${reader}, ${large.size}`, ours: large.times[reader], against: less.size, theirs: less.times[reader] }))
      const memory = [million, tenfold].map(({ size, peakMb }) => ({ work: `vitrace's memory while recording ${size}`, ours: peakMb, against: 'the aim', theirs: 100, unit: 'MB' }))
      return [...growth(million, short), ...growth(tenfold, million), ...memory]
    },
  },
}

// Any installed checkout can be measured too. CHECKOUT is its Vitest root, and TEST_NAME a test in TEST_FILE.
const { CHECKOUT, TEST_FILE, TEST_NAME } = process.env
if (CHECKOUT) {
  targets['checkout-package'] = { rounds: 3, round: async (round) => [await wholePackage(basename(CHECKOUT), CHECKOUT, [], round)] }
  if (TEST_FILE && TEST_NAME) targets.checkout = { rounds: 7, round: (round) => recordings(basename(CHECKOUT), CHECKOUT, TEST_FILE, TEST_NAME, round) }
}
