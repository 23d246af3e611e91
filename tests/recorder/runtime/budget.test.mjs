import assert from 'node:assert/strict'
import { test } from 'node:test'
import './setup.mjs'

const { ALL_FRAMES, Budget, COUNTED, RESULTS, selectPolicy } = await import('../../../src/recorder/runtime/budget.js')

function createBudget(policy, testCount) {
  selectPolicy(policy)
  return new Budget('test', { file: { tasks: Array.from({ length: testCount }, () => ({ type: 'test', mode: 'run' })) } })
}

const createSite = () => ({ test: 0, passes: 0 })

/** Takes `count` steps, each of which costs `work` if it has members. Returns their levels of detail. */
function takeSteps(budget, count, work, getSite, isFailureSite = false) {
  return Array.from({ length: count }, () => {
    const detail = budget.selectDetail(getSite(), isFailureSite, 1)
    budget.charge(detail > RESULTS ? work : 1, Number(detail !== COUNTED))
    return detail
  })
}

test('a loop cannot use up the detail of the statements after it', () => {
  const [budget, site] = [createBudget('why', 1), createSite()]
  const loop = takeSteps(budget, 20_000, 1000, () => site)
  assert.deepEqual([loop[0], loop[1000], loop.at(-1)], [ALL_FRAMES, RESULTS, COUNTED])
  assert.deepEqual(new Set(takeSteps(budget, 100, 1000, createSite)), new Set([ALL_FRAMES]))
})

test('a test with large objects keeps all detail at its failure sites', () => {
  const budget = createBudget('why', 200)
  assert.equal(takeSteps(budget, 500, 2000, createSite).at(-1), RESULTS)
  assert.deepEqual(new Set(takeSteps(budget, 50, 2000, createSite, true)), new Set([ALL_FRAMES]))
})

test('a statement that runs often is kept, unless it is most of its test', () => {
  const [budget, sites] = [createBudget('why', 200), Array.from({ length: 20 }, createSite)]
  let stepCount = 0
  assert.ok(!takeSteps(budget, 40_000, 1, () => sites[stepCount++ % 20]).includes(COUNTED))
})

// This exceeds the limits of the worker, so it comes last.
test('a small test has all detail, however many tests its file has and whatever they used', () => {
  for (const policy of ['why', 'record']) {
    const site = createSite()
    createBudget(policy, 5000).charge(1e9, 2e7)
    assert.deepEqual(new Set(takeSteps(createBudget(policy, 5000), 300, 60, () => site)), new Set([ALL_FRAMES]))
  }
})
