// Workspaces whose result depends on real time: how often `why` gives that of plain Vitest, and how long it takes.
import { overPlain, getVitestCommand, vitrace } from './compare.mjs'
import { run } from './measure.mjs'
import { createRegressionWorkspace } from './workloads.mjs'

/** @import { Group } from './compare.mjs' */

const RUN_COUNT = 10
/** Each workspace, with text that shows its real failure. */
const FAILURES = { 'false-pass-timer-race': /Unhandled Rejection|outside/i, 'recording-only-failure': /label draft is not final/ }

/** Returns how many of `RUN_COUNT` runs of `argv` fail with `pattern`. @param {string} root @param {string[]} argv @param {RegExp} pattern */
async function countFailures(root, argv, pattern) {
  let count = 0
  for (let index = 0; index < RUN_COUNT; index++) {
    const { code, printed, errors } = await run(root, argv, { exit: 'any' })
    count += Number(code === 1 && pattern.test(printed + errors))
  }
  return count
}

/** @type {Record<string, Group>} */
export const timing = {
  verdicts: {
    rounds: 1,
    async round(round) {
      const rows = []
      for (const [name, pattern] of Object.entries(FAILURES)) {
        const root = createRegressionWorkspace(name)
        const [ours, theirs] = [await countFailures(root, [vitrace, 'why', '.'], pattern), await countFailures(root, getVitestCommand(root), pattern)]
        rows.push({ work: `\`why\` on \`${name}\``, ours, against: '`vitest run`', theirs, unit: `of ${RUN_COUNT} runs` })
      }
      const root = createRegressionWorkspace('deadline-counts-recording')
      return [...rows, await overPlain('`why` on 300 tests of 100,000 steps', root, ['why', '.', '--timeout=30'], [], { round, exit: 1 })]
    },
  },
}
