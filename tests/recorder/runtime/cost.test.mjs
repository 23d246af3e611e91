import assert from 'node:assert/strict'
import { test } from 'node:test'
import { fakeClock } from './setup.mjs'

const { state } = await import('../../../src/probe/host.js')
const { cancelTiming, clock, startTiming, stopTiming, updateCost } = await import('../../../src/recorder/runtime/cost.js')

/** Returns the cost of `elapsedMs` between `before` and `after`. */
function measureCost(before, elapsedMs, after) {
  const startCost = state.cost
  before()
  fakeClock.nowMs += elapsedMs
  after()
  return Math.round(state.cost - startCost)
}

test("a timed path is charged in full, and the test's own time is not", () => {
  assert.equal(measureCost(startTiming, 500, stopTiming), 500)
  assert.equal(measureCost(updateCost, 500, updateCost), 0)
  assert.equal(measureCost(startTiming, 500, () => (cancelTiming(), updateCost())), 0)
})

test('untimed events are charged an estimate, but less than the elapsed time', () => {
  assert.equal(measureCost(() => (clock.eventCount = 10_000), 500, updateCost), 30)
  assert.equal(measureCost(() => (clock.eventCount = 10_000), 10, updateCost), 9)
})
