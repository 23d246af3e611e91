// Decides how much of each step is recorded, so that a test of any length takes bounded time and disk.
// It counts work and not time, so that two runs of one test record the same steps. See `docs/reference/limits.md`.
import { Map, UNLIMITED, WeakMap, max, min } from '../../probe/host.js'
import { currentTask } from '../../probe/vitest.js'

/** @import { Site } from './scripts.js' */

/**
 * The levels of detail. With `SUMMARIES`, no object has members. `RESULTS` adds one level of each call's result and each
 * assigned value, and `ONE_LEVEL` of each variable. The last two have three levels, in the innermost frame or in all.
 */
export const [COUNTED, SUMMARIES, RESULTS, ONE_LEVEL, OWN_FRAME, ALL_FRAMES] = [0, 1, 2, 3, 4, 5]

/** @typedef {{ alone: number, shared: number, minimum: number }} Allowance For a test that runs alone, for all tests of a file, and for each at least. */
/** @typedef {{ cold: Allowance, hot: Allowance, loopPasses: Allowance }} Policy */

/**
 * `cold` and `hot` are the work that a test may spend on each of the three highest levels of detail, in cold and in hot
 * statements. `loopPasses` is the number of passes at which a tight loop ends the recording of hot statements.
 * @type {Record<'why' | 'record', Policy>}
 */
const POLICIES = {
  why: {
    cold: { alone: 1_000_000, shared: 60_000, minimum: 0 },
    hot: { alone: 3000, shared: 6000, minimum: 0 },
    loopPasses: { alone: 2000, shared: 20_000, minimum: 1000 },
  },
  record: {
    cold: { alone: 5_000_000, shared: 300_000, minimum: 0 },
    hot: { alone: 5_000_000, shared: 200_000, minimum: 0 },
    loopPasses: { alone: UNLIMITED, shared: UNLIMITED, minimum: UNLIMITED },
  },
}
const WORK_OUTSIDE_TESTS = 10_000
/** A statement is cold in its first so many passes in each test, and hot from then on. */
const COLD_PASSES = 2
/** A statement is in a tight loop if it is at least one in so many of its test's steps. */
const TIGHT_LOOP_STEPS = 8
/** After a long tight loop, each statement keeps so many passes, and is then only counted. */
const PASSES_AFTER_LOOP = 20
/**
 * Whatever its share, a test with small objects has all detail: while its steps cost no more than `perStep` on average,
 * beyond the first `initial` units, up to `total`.
 */
const SMALL_TEST_WORK = { initial: 1200, perStep: 110, total: 30_000 }
/** The work that a test may spend on the cold statements at which it is likely to fail, which have all detail. */
const FAILURE_SITE_WORK = 20_000_000
/** The work that a test may spend in all before its hot statements have `SUMMARIES`, */
const RESULTS_WORK = { alone: 10_000_000, shared: 2_000_000, minimum: 50_000 }
/** and before they are only counted. */
const MAX_WORK = 50_000_000
/** Hot statements are also only counted beyond so many steps of a test. */
const KEPT_STEPS = { alone: 1_200_000, shared: 1_200_000, minimum: 50_000 }
/** The same two limits for a worker. They do not apply to a test's first steps. */
const [MAX_WORKER_WORK, MAX_WORKER_STEPS] = [500_000_000, 12_000_000]
const GUARANTEED_STEPS = 2000
/** Of the steps that would be counted, one in so many is kept, which shows where an endless loop is. */
const SAMPLE_PERIOD = 1 << 20
/** Any throw may be the one that fails its test, so throws have their own work, for every frame's objects. */
const THROW_WORK = 10_000_000

/** The range of steps that a rerun is for. They have all detail. */
export const focus = { first: 0, last: -1 }

let policy = POLICIES.record
/** @type {Map<string, Budget>} */
const budgets = new Map()
let [workerWork, workerSteps] = [0, 0]

/** @param {keyof typeof POLICIES} name */
export function selectPolicy(name) {
  policy = POLICIES[name]
}

/** @typedef {{ type?: string, mode?: string, tasks?: Task[] }} Task */
/** @type {WeakMap<Task, number>} */
const testCounts = new WeakMap()

/** @param {Task} task @returns {number} */
function countTestsToRun({ type, mode, tasks = [] }) {
  let count = Number(type === 'test' && mode === 'run')
  for (let index = 0; index < tasks.length; index++) count += countTestsToRun(tasks[index])
  return count
}

/** A test's share depends on the number of tests, and not on what they use. @param {Allowance} allowance @param {number} testCount */
function getShare({ alone, shared, minimum }, testCount) {
  return testCount > 1 ? max(minimum, min(alone, shared / testCount)) : alone
}

/** @param {string} test The JSON of `currentTest`. */
export function getBudget(test) {
  let budget = budgets.get(test)
  if (budget === undefined) budgets.set(test, (budget = new Budget(test, currentTask())))
  return budget
}

/** The work that one kind of statement has spent on objects' members. */
class Account {
  work = 0
  stepCount = 0

  /** @param {number} limit The work for each of the three highest levels of detail. */
  constructor(limit) {
    this.limit = limit
  }

  /** Returns the highest level of detail that it can pay for, if any. */
  selectDetail() {
    const { work, limit } = this
    const { initial, perStep, total } = SMALL_TEST_WORK
    if (work < limit || (work < total && work < initial + perStep * this.stepCount)) {
      this.stepCount++
      return ALL_FRAMES
    }
    return work < 2 * limit ? OWN_FRAME : work < 3 * limit ? ONE_LEVEL : undefined
  }
}

export class Budget {
  id = budgets.size + 1
  work = 0
  steps = 0
  failureSites = new Account(FAILURE_SITE_WORK)
  /** The account that pays for the level of the latest `selectDetail`. @type {Account | undefined} */
  account
  hasLongLoop = false
  /** Number of passes that exceeded a limit. */
  excessPasses = 0
  throwWork = 0
  /** Number of the test's errors that have been recorded. */
  errorCount = 0
  /** When the test or its hook times out, on the clock of `timeouts.js`. */
  deadline = UNLIMITED

  /** @param {string} test @param {ReturnType<typeof currentTask>} task Vitest's object for the test, or `undefined` outside tests. */
  constructor(test, task) {
    const testCount = task ? testCounts.getOrInsertComputed(/** @type {Task} */ (task.file), countTestsToRun) : 1
    this.test = test
    this.task = task
    this.cold = new Account(task ? getShare(policy.cold, testCount) : WORK_OUTSIDE_TESTS)
    this.hot = new Account(task ? getShare(policy.hot, testCount) : WORK_OUTSIDE_TESTS)
    this.resultsLimit = getShare(RESULTS_WORK, testCount)
    this.loopLimit = getShare(policy.loopPasses, testCount)
    this.stepLimit = getShare(KEPT_STEPS, testCount)
  }

  /**
   * Counts a pass over `site`, and returns its level of detail.
   * @param {Pick<Site, 'test' | 'passes'>} site @param {boolean} isFailureSite A test's last step is likely to be here. @param {number} step
   */
  selectDetail(site, isFailureSite, step) {
    if (site.test < this.id) {
      site.test = this.id
      site.passes = 0
    }
    const passes = ++site.passes
    this.account = undefined
    if (step <= focus.last && step >= focus.first) return ALL_FRAMES
    const isHot = passes > COLD_PASSES
    if (passes > this.loopLimit && passes * TIGHT_LOOP_STEPS > this.steps) this.hasLongLoop = true
    if (isHot && ((this.hasLongLoop && passes > PASSES_AFTER_LOOP) || !this.hasCapacity())) {
      return ++this.excessPasses % SAMPLE_PERIOD === 0 ? SUMMARIES : COUNTED
    }
    const account = isHot ? this.hot : isFailureSite && this.task ? this.failureSites : this.cold
    const detail = account.selectDetail()
    if (detail === undefined) return isHot && this.work >= this.resultsLimit ? SUMMARIES : RESULTS
    this.account = account
    return detail
  }

  hasCapacityForThrow() {
    return this.throwWork < THROW_WORK
  }

  hasCapacity() {
    if (this.steps >= this.stepLimit || this.work >= MAX_WORK) return false
    return this.steps < GUARANTEED_STEPS || (workerSteps < MAX_WORKER_STEPS && workerWork < MAX_WORKER_WORK)
  }

  /** @param {number} work @param {number} steps */
  charge(work, steps) {
    if (this.account) this.account.work += work
    this.account = undefined
    this.work += work
    this.steps += steps
    workerWork += work
    workerSteps += steps
  }
}
