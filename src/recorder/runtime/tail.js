// The latest of the steps that are only counted. They are recorded once the next step is kept, so that a long test
// keeps its end. Only primitives are shown, since an object may have changed by then.
import { apply, isObject, min } from '../../probe/host.js'
import { COUNTED_STEPS, writeNumbers } from './buffer.js'
import { writeFrame, writeSelectFrame, writeStep, writeTest, writeVariable } from './events.js'
import { readSlot } from './frames.js'
import { NOT_INSPECTED } from './markers.js'

/** @import { Budget } from './budget.js' */
/** @import { Frame } from './frames.js' */
/** @import { Site } from './scripts.js' */

/** A power of two. */
const TAIL_STEPS = 256
/** As arguments, these take more of the stack than writing a tail does, with the compilation of its functions. */
const STACK_RESERVE = Array.from({ length: 8000 }, () => 0)

/** A call's position on the stack. Unlike its frame, it holds no value and never changes. */
export class Activation {
  /** Index of the latest tail that has recorded it. */
  tail = 0

  /** @param {Frame} frame */
  constructor({ call, layout, below, listenerState }) {
    this.call = call
    this.layout = layout
    /** @type {Activation | undefined} */
    this.below = below?.activation
    /** The start of the caller's statement. */
    this.callerOffset = below ? below.offset : 0
    /** Its latest recorded step, and that step's site. @type {number} */
    this.step = listenerState ? listenerState.context.step : 0
    /** @type {number} */
    this.site = listenerState ? listenerState.site : 0
  }
}

/** @type {{ activation: Activation, site: number, budget: Budget, values: unknown[] }[]} */
const ring = []
/** `count` is the number of steps that were only counted since the last recorded one. */
export const countedSteps = { count: 0 }
let tailCount = 0

/** @param {Frame} frame */
function createActivation(frame) {
  if (frame.below && !frame.below.activation) {
    const callers = []
    for (let /** @type {Frame | undefined} */ caller = frame.below; caller && !caller.activation; caller = caller.below) callers.push(caller)
    for (const caller of callers.reverse()) caller.activation = new Activation(caller)
  }
  return (frame.activation = new Activation(frame))
}

/** @param {Frame} frame @param {Site} site @param {Budget} budget */
export function countStep(frame, site, budget) {
  const activation = frame.activation ?? createActivation(frame)
  const entry = (ring[countedSteps.count & (TAIL_STEPS - 1)] ??= { activation, site: 0, budget, values: [] })
  const { slots } = frame.layout
  for (let index = 0; index < slots.length; index++) {
    const value = slots[index].member === null ? readSlot(frame, slots[index]) : NOT_INSPECTED
    entry.values[index] = isObject(value) ? NOT_INSPECTED : value
  }
  entry.activation = activation
  entry.site = site.index
  entry.budget = budget
  countedSteps.count++
}

/**
 * Records the number of counted steps and the latest of them, and returns that number. Afterwards the trace has
 * another current frame and test, and new entries for frames that are still running.
 * @param {number} callCount
 */
export function writeTail(callCount) {
  const { count } = countedSteps
  const keptCount = min(count, TAIL_STEPS)
  // A stack overflow in the middle would record some steps twice. This throws it before the first.
  apply(Boolean, undefined, STACK_RESERVE)
  tailCount++
  /** @type {Budget | undefined} */
  let currentBudget
  for (let index = count - keptCount; index < count; index++) {
    const { activation, site, budget, values } = ring[index & (TAIL_STEPS - 1)]
    if (budget !== currentBudget) writeTest(budget.test)
    if (!currentBudget) writeNumbers(COUNTED_STEPS, 0, 2, count - keptCount, callCount)
    currentBudget = budget
    writeStack(activation)
    writeSelectFrame(activation.call)
    for (let slot = 0; slot < activation.layout.slots.length; slot++) writeVariable(slot, values[slot])
    writeStep(site, 0, false)
  }
  countedSteps.count = 0
  return count
}

/** Puts `innermost` on the trace's stack, after each call below it that this tail lacks. @param {Activation} innermost */
function writeStack(innermost) {
  const missing = []
  for (let /** @type {Activation | undefined} */ activation = innermost; activation && activation.tail !== tailCount; activation = activation.below) {
    missing.push(activation)
    activation.tail = tailCount
  }
  for (const { call, layout, step, site, below, callerOffset } of missing.reverse()) {
    writeFrame(call, layout, step, site, below?.call ?? 0, below?.layout.script.id ?? 0, callerOffset)
  }
}
