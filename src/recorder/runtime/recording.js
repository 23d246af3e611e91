// Records all that instrumented code does, as the events of `facts/trace.rs`.
import { UNLIMITED, isObject, ownValue, state, types } from '../../probe/host.js'
import { storage } from '../../probe/storage.js'
import { currentTest } from '../../probe/vitest.js'
import { ALL_FRAMES, COUNTED, ONE_LEVEL, OWN_FRAME, SUMMARIES, getBudget } from './budget.js'
import { CALL, CAUGHT, CLOSED, ERROR_COUNT, OPERATION, RETURNED, START_CHUNK, THREW, THROW, TIMEOUT, WAITER } from './buffer.js'
import { createHeader, flush, getCellCount, writeNumbers, writeRecord } from './buffer.js'
import { locateCallers, recallCaller } from './callers.js'
import { clearConstantsIfFull, encodeValue } from './constants.js'
import { cancelTiming, clock, startTiming, stopTiming, updateCost } from './cost.js'
import { writeFrame, writeSelectFrame, writeStep, writeTest, writeVariable } from './events.js'
import { calls, readSlot } from './frames.js'
import { inspectValue, startInspection } from './heap.js'
import { NOT_INITIALISED, NOT_USED } from './markers.js'
import { followPromise, settled, writeSettled } from './promises.js'
import { offsetBefore, offsetIn, scriptAt } from './scripts.js'
import { getSnapshot, heap } from './snapshots.js'
import { countStep, countedSteps, writeTail } from './tail.js'

/** @import { Budget } from './budget.js' */
/** @import { Frame, Listener } from './frames.js' */
/** @import { Layout } from './scripts.js' */

/**
 * What later calls may know of a call. It holds none of that call's values.
 * @typedef {object} CallContext
 * @property {number} call
 * @property {Layout} layout
 * @property {CallContext | undefined} parent
 * @property {number} step Its latest recorded step.
 * @property {boolean} isWaiting It is suspended at an `await`.
 */

const { is } = Object
const DEPTH = 3
/** A failed assertion holds both of its operands, and they may differ deep down. */
const ASSERTION_DEPTH = 9
/** The work that a throw counts as, besides its objects. It may end a range of counted steps. */
const THROW_COST = 200
/** As many frames as a fact shows. */
const SHOWN_FRAMES = 64
/** A chunk ends once it has this many cells and steps, or sixteen times the cells. */
const CHUNK_CELLS = 1 << 16
const CHUNK_STEPS = 256
/** Once a test's budget is spent, a step keeps this many values. A loop with an empty body has no end of them. */
const MIN_VALUES = 64
/** @type {number[]} */
const NO_SLOTS = []

/** What the trace has of a frame. */
class FrameLogState {
  /** The trace has the frame's position on the stack while this is the current `epoch`. */
  epoch = -1
  /** The recorded value of each variable. @type {unknown[]} */
  values = []
  /** The site of its latest recorded step. */
  site = 0
  /** The level of detail of its latest step, and the number of values since. */
  detail = COUNTED
  valueCount = 0
  /** The trace has its start, and so gets its end. */
  isListed = false
  /** The storage's value before this frame set its own. @type {any} */
  outerStore
  hasStore = false

  /** @param {Frame} frame @param {Budget} budget @param {CallContext | undefined} parent */
  constructor({ call, layout }, budget, parent) {
    this.budget = budget
    /** @type {CallContext} */
    this.context = { call, layout, parent, step: 0, isWaiting: false }
  }
}

/** Number of steps that the trace has, or has the count of. */
let stepCount = 0
let callCount = 0
let epoch = 0
let [chunkStart, chunkSteps] = [-UNLIMITED, 0]
/** The call and the test that the trace's next event applies to. */
let currentCall = 0
/** @type {Budget | undefined} */
let currentBudget
/** The budget of the innermost frame, for calls that are only counted. */
let activeBudget = /** @type {Budget} */ (/** @type {unknown} */ (undefined))
let startWork = 0
/** The value that is being thrown, or its snapshot, until the next step. @type {unknown} */
let unwinding = NOT_INITIALISED

export function getStepCount() {
  return stepCount + countedSteps.count
}

/** Returns the levels of members that variables have. @param {number} detail */
function getDepth(detail) {
  return detail >= OWN_FRAME ? DEPTH : detail === ONE_LEVEL ? 1 : 0
}

/** @param {Frame} frame @returns {FrameLogState} */
function getLogState(frame) {
  if (frame.listenerState) return frame.listenerState
  // A deep recursion may have been counted all the way down.
  const missing = []
  for (let /** @type {Frame | undefined} */ next = frame; next && !next.listenerState; next = next.below) missing.push(next)
  for (const next of missing.reverse()) next.listenerState = new FrameLogState(next, activeBudget, next.below?.listenerState.context)
  return frame.listenerState
}

/**
 * Makes the innermost `frame` and its test the current ones.
 * @param {Frame} frame @param {FrameLogState} logState @param {number} depth For its arguments, if it has only now started.
 * @param {Function} entry The listener's function that is running.
 */
function beginEvent(frame, logState, depth, entry) {
  cancelTiming()
  if (depth >= DEPTH) startTiming()
  clock.eventCount++
  startWork = heap.work++
  startInspection(depth < DEPTH && logState.detail < OWN_FRAME)
  clearConstantsIfFull()
  if (countedSteps.count > 0) endCounting()
  const chunkSize = getCellCount() - chunkStart
  if (chunkSize > CHUNK_CELLS && (chunkSteps > CHUNK_STEPS || chunkSize > 16 * CHUNK_CELLS)) startChunk()
  selectTest(logState.budget)
  if (logState.epoch !== epoch) declareFrames(frame, depth, entry)
  if (settled.length > 0) writeSettled(depth)
  selectFrame(frame)
}

/** @param {FrameLogState} logState @param {number} steps */
function endEvent(logState, steps) {
  logState.budget.charge(heap.work - startWork, steps)
  stopTiming()
}

function startChunk() {
  writeRecord(START_CHUNK, 0)
  chunkStart = getCellCount()
  chunkSteps = 0
  heap.chunk++
  invalidateFrames()
}

/** Also records what has become of the test since its last event. @param {Budget} budget */
function selectTest(budget) {
  if (currentBudget !== budget) writeTest(budget.test)
  currentBudget = budget
  const errorCount = budget.task?.result?.errors?.length ?? 0
  if (errorCount > budget.errorCount) {
    writeRecord(ERROR_COUNT, errorCount)
    budget.errorCount = errorCount
  }
  if (clock.latest - state.cost > budget.deadline) {
    writeRecord(TIMEOUT, 0)
    budget.deadline = UNLIMITED
  }
}

/** Is called when a test or hook starts, and returns the function to call when it ends. @param {number} deadline */
export function followDeadline(deadline) {
  const budget = getBudget(currentTest())
  budget.deadline = deadline
  return (/** @type {boolean} */ hasTimedOut) => {
    if (hasTimedOut && budget.deadline < UNLIMITED) {
      flushCountedSteps()
      budget.deadline = -UNLIMITED
      selectTest(budget)
      flush()
    }
    budget.deadline = UNLIMITED
  }
}

function invalidateFrames() {
  epoch++
  currentCall = 0
  currentBudget = undefined
}

function endCounting() {
  const count = writeTail(callCount)
  stepCount += count
  chunkSteps += count
  invalidateFrames()
  updateCost()
  flush()
}

/** Records the steps that have only been counted so far, if any. */
export function flushCountedSteps() {
  if (countedSteps.count > 0) endCounting()
}

/** @param {Frame} frame */
function selectFrame({ call }) {
  if (currentCall !== call) writeSelectFrame(call)
  currentCall = call
}

/** Puts `innermost` on the trace's stack, after each frame below it that is missing there. @param {Frame} innermost @param {number} depth @param {Function} entry */
function declareFrames(innermost, depth, entry) {
  const { below } = innermost
  if (below !== undefined && below.listenerState.epoch === epoch && recallCaller(below, innermost)) declareFrame(innermost, depth)
  else {
    /** @type {Frame[]} */
    const missing = []
    /** @type {Frame | undefined} */
    let declared = innermost
    for (; declared && declared.listenerState.epoch !== epoch; declared = declared.below) missing.push(declared)
    const sites = locateCallers(declared ? [...missing, declared] : missing, entry, !declared)
    for (const frame of missing.reverse()) declareFrame(frame, depth, sites)
  }
  // What this call schedules, such as a timer, will have it as its parent.
  /** @type {FrameLogState} */
  const logState = innermost.listenerState
  if (logState.hasStore) return
  const store = (logState.outerStore = storage.getStore())
  storage.enterWith({ task: store?.task, json: store?.json, context: logState.context })
  logState.hasStore = true
}

/** @param {Frame} frame @param {number} depth @param {NodeJS.CallSite[]} [sites] V8's stack, if `frame` is the outermost. */
function declareFrame(frame, depth, sites) {
  const { call, below } = frame
  /** @type {FrameLogState} */
  const logState = frame.listenerState
  writeFrame(call, frame.layout, logState.context.step, logState.site, below?.call ?? 0, below?.layout.script.id ?? 0, below?.offset ?? 0)
  currentCall = call
  logState.epoch = epoch
  if (logState.values.length > 0) logState.values = []
  if (!below && sites) writeWaiters(logState.context, sites)
  if (logState.isListed || frame.wasCounted) return
  logState.isListed = true
  writeVariables(frame, depth)
  writeNumbers(createHeader(CALL, depth, 0), frame.isDirect ? 1 : 0, 1, logState.context.parent?.call ?? 0)
}

/** Records the frames that wait at an `await` for the outermost one. @param {CallContext} context @param {NodeJS.CallSite[]} sites */
function writeWaiters(context, sites) {
  let ancestor = context.parent
  for (const site of sites) {
    const script = site.isAsync() && scriptAt(site)
    if (!script) continue
    // The call that waits may not be the one that made it, and then only its location is known.
    let waiter = ancestor
    for (let remaining = 8; waiter && offsetIn(site, waiter.layout) < 0; ) waiter = --remaining > 0 ? waiter.parent : undefined
    if (waiter?.isWaiting) ancestor = waiter.parent
    writeNumbers(WAITER, script.id, 2, offsetBefore(script, site.getPosition()), waiter?.isWaiting ? waiter.step : 0)
  }
}

/** @param {Frame} frame @param {number} depth */
function writeVariables(frame, depth) {
  const { slots } = frame.layout
  const { values } = frame.listenerState
  const usedSlots = frame.statement?.outerSlots ?? NO_SLOTS
  for (let index = 0, nextUsed = 0; index < slots.length; index++) {
    const slot = slots[index]
    const isUsed = nextUsed < usedSlots.length && usedSlots[nextUsed] === index
    if (isUsed) nextUsed++
    // A function may name dozens of imports, and reading one is slow.
    const value = depth === 0 && slot.isOuter && !isUsed ? NOT_USED : inspectValue(readSlot(frame, slot), depth)
    if (index === values.length) values.push(NOT_INITIALISED)
    if (is(value, values[index])) continue
    selectFrame(frame)
    writeVariable(index, value)
    values[index] = value
  }
  heap.work += 1 + (slots.length >> 1)
}

/** @param {Frame} frame @param {number} depth */
function writeCallerVariables(frame, depth) {
  let caller = frame.below
  for (let count = 1; caller && count < SHOWN_FRAMES; count++, caller = caller.below) writeVariables(caller, depth)
  selectFrame(frame)
}

/** @param {number} opcode @param {number} site @param {unknown} value @param {number} depth */
function writeValue(opcode, site, value, depth) {
  writeRecord(createHeader(opcode, depth, site), encodeValue(inspectValue(value, depth)))
}

/**
 * Records that `thrown` is thrown in `frame`. The first frame that it is seen in gets the variables of the whole stack.
 * @param {Frame} frame @param {unknown} thrown @param {number} opcode `CAUGHT` or `THREW`. @param {Function} entry
 */
function writeThrow(frame, thrown, opcode, entry) {
  const budget = frame.listenerState?.budget ?? activeBudget
  const isDeep = budget.hasCapacityForThrow() || (!frame.below && opcode === THREW)
  const isRequired = opcode === THREW ? frame.listenerState?.isListed : frame.listenerState && frame.listenerState.detail !== COUNTED
  if (!isDeep && !isRequired) return
  const logState = getLogState(frame)
  beginEvent(frame, logState, DEPTH, entry)
  const identity = isObject(thrown) ? getSnapshot(thrown) : thrown
  if (isDeep && !is(identity, unwinding)) {
    writeVariables(frame, DEPTH)
    writeCallerVariables(frame, DEPTH)
    writeRecord(createHeader(THROW, DEPTH, frame.statement?.index ?? 0), 0)
    unwinding = identity
  }
  writeValue(opcode, 0, thrown, isDeep && ownValue(thrown, 'showDiff') !== undefined ? ASSERTION_DEPTH : DEPTH)
  budget.throwWork += heap.work - startWork + THROW_COST
  endEvent(logState, 0)
}

/** @type {Listener} */
export const recording = {
  entered(frame) {
    frame.call ||= ++callCount
    const { below } = frame
    if (below === undefined) updateCost()
    else if (countedSteps.count > 0 && frame.listenerState === undefined) return
    const store = storage.getStore()
    const test = store?.json ?? currentTest()
    if (activeBudget?.test !== test) activeBudget = getBudget(test)
    /** @type {FrameLogState} */
    const logState = (frame.listenerState ??= new FrameLogState(frame, activeBudget, below ? getLogState(below).context : store?.context))
    logState.budget = activeBudget
    logState.epoch = -1
    logState.hasStore = logState.context.isWaiting = false
  },

  step: function step(frame, site) {
    const budget = (activeBudget = frame.listenerState?.budget ?? activeBudget)
    const isFailureSite = site.isThrow || (frame.below === undefined && frame.layout.script.isTest)
    const detail = budget.selectDetail(site, isFailureSite, getStepCount() + 1)
    unwinding = NOT_INITIALISED
    frame.isCounted = detail === COUNTED
    if (frame.isCounted) {
      if (frame.listenerState) frame.listenerState.detail = COUNTED
      countStep(frame, site, budget)
      clock.countedStepCount++
      frame.wasCounted = true
      return
    }
    const depth = getDepth(detail)
    const logState = getLogState(frame)
    logState.detail = detail
    beginEvent(frame, logState, depth, step)
    writeVariables(frame, depth)
    if (detail === ALL_FRAMES) writeCallerVariables(frame, depth)
    writeStep(site.index, depth, detail === ALL_FRAMES)
    logState.context.step = ++stepCount
    logState.site = site.index
    logState.valueCount = 0
    frame.activation = undefined
    chunkSteps++
    // A call may crash the process or never return, and the trace must then end at its statement.
    if (site.callCount > 0 && (detail >= OWN_FRAME || site.passes === 1)) flush()
    endEvent(logState, 1)
  },

  value: function recordValue(frame, site, value) {
    /** @type {FrameLogState | undefined} */
    const logState = frame.listenerState
    if (logState === undefined || logState.detail === COUNTED) return
    const isExcess = ++logState.valueCount > MIN_VALUES
    if (isExcess && !logState.budget.hasCapacity()) return
    const depth = logState.detail === SUMMARIES ? 0 : site.depth
    // Most values are primitives that directly follow their step.
    if (!isObject(value) && !isExcess && currentCall === frame.call && logState.epoch === epoch && countedSteps.count === 0) {
      return writeRecord(createHeader(OPERATION, depth, site.index), encodeValue(value))
    }
    beginEvent(frame, logState, depth, recordValue)
    writeValue(OPERATION, site.index, value, depth)
    endEvent(logState, isExcess ? 1 : 0)
  },

  caught: function caught(frame, thrown) {
    writeThrow(frame, thrown, CAUGHT, caught)
  },

  ending: function ending(frame) {
    const { outcome, result, layout } = frame
    if (outcome === 'thrown') return writeThrow(frame, result, THREW, ending)
    const site = frame.exit ?? layout.sites[0]
    const detail = (frame.listenerState?.budget ?? activeBudget).selectDetail(site, false, getStepCount())
    if (!frame.listenerState?.isListed && (detail === COUNTED || frame.wasCounted)) return
    const depth = getDepth(detail)
    const logState = getLogState(frame)
    beginEvent(frame, logState, depth, ending)
    if (layout.isAsync && isObject(result) && types.isPromise(result)) followPromise(result, frame.call)
    writeVariables(frame, depth)
    if (outcome) writeValue(RETURNED, site.index, result, depth)
    else writeRecord(CLOSED, 0)
    if (settled.length > 0) writeSettled(depth)
    endEvent(logState, 0)
  },

  left(frame) {
    /** @type {FrameLogState | undefined} */
    const logState = frame.listenerState
    if (logState === undefined) return
    if (logState.hasStore) storage.enterWith(logState.outerStore)
    logState.hasStore = false
    logState.outerStore = undefined
    logState.context.isWaiting = frame.layout.isAsync && !frame.isOver
    if (calls.top !== undefined) return
    flush()
    updateCost()
  },
}
