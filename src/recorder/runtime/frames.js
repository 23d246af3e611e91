// The calls that are running, and the values of their variables. `handle.js` calls these functions.
import { UNLIMITED } from '../../probe/host.js'
import { importOf } from '../../probe/imports.js'
import { readView } from '../../probe/views.js'
import { UNKNOWN_PATH, extendCallPath } from './callers.js'
import { restoreError } from './error-messages.js'
import { BEFORE_SUPER, GETTER, NOT_COMPUTED, NOT_EXPORTED, NOT_INITIALISED, NOT_KEPT, OUT_OF_REACH } from './markers.js'
import { layoutOf, offsetIn } from './scripts.js'
import { callSites } from './stacks.js'

/** @import { CallPath } from './callers.js' */
/** @import { Layout, Site, Slot } from './scripts.js' */

/**
 * What is told of all that happens: `recording.js` or `stops.js`.
 * @typedef {object} Listener
 * @property {(frame: Frame) => void} entered
 * @property {(frame: Frame, site: Site, values: unknown[]) => void} step
 * @property {(frame: Frame, site: Site, value: unknown) => void} value
 * @property {(frame: Frame, thrown: unknown) => void} caught
 * @property {(frame: Frame) => void} ending The frame has its outcome, and is still on top.
 * @property {(frame: Frame) => void} left It has ended, or is suspended.
 */

/** The runtime's own frames, a function and its caller. */
const NEAR_FRAMES = 6

export class Frame {
  /** @type {unknown[]} */
  handedOver = []
  /** The call that it is running on top of. @type {Frame | undefined} */
  below
  /** No library's or built-in's function lies between it and that call. */
  isDirect = false
  isRunning = false
  isOver = false
  /** @type {'returned' | 'thrown' | undefined} */
  outcome
  /** @type {unknown} */
  result
  /** Where it returned, and that site's arguments. @type {Site | undefined} */
  exit
  /** @type {unknown[] | undefined} */
  exitValues
  /** The site of its latest step. @type {Site | undefined} */
  statement
  /** The generator that is in a `yield*` of this one. @type {Frame | undefined} */
  delegator
  isDelegating = false
  /** Its `this`, for the arrow functions within it. @type {{ value: unknown, holder: number } | undefined} */
  lent
  /** The listener's own. @type {any} */
  listenerState
  /** The number of the call, among those that the listener counts. */
  call = 0
  /** Where it is on the stack, for steps that are only counted. @type {any} */
  activation
  /** Some step of it was counted, and not logged. */
  wasCounted = false
  /** Its latest step was only counted. */
  isCounted = false
  /** The value of its latest event was truthy. */
  isEventTruthy = false
  /** The functions that it has entered since that event, if any. @type {CallPath | undefined} */
  callPath
  /** The path by which its caller has entered it. @type {CallPath | undefined} */
  entryPath

  /** @param {Layout} layout @param {(holder: number) => unknown} outer */
  constructor(layout, outer) {
    this.layout = layout
    /** Reads an outer variable. */
    this.outer = outer
    /** How far it has got in its script. */
    this.offset = layout.sites[0].offset
    /** The site of its latest event. */
    this.eventSite = layout.sites[0]
  }
}

export const calls = {
  /** @type {Frame | undefined} */
  top: undefined,
  listener: /** @type {Listener} */ (/** @type {unknown} */ (undefined)),
  /** Whether it matters what each call runs on top of. */
  needsCallers: true,
  unknownPath: UNKNOWN_PATH,
}

/** @param {Frame} frame @param {Site} site @param {unknown[]} values */
function take(frame, { takes }, values) {
  for (let index = 0; index < takes.length; index++) frame.handedOver[takes[index]] = values[index]
}

/** @param {Frame} frame @param {Site} site @param {unknown} value */
function setEvent(frame, site, value) {
  frame.eventSite = site
  frame.isEventTruthy = !!value
  frame.callPath = undefined
}

/** @param {Frame} frame */
function push(frame) {
  frame.entryPath = undefined
  for (let top = calls.top; calls.needsCallers && top !== undefined; top = calls.top = top.below) {
    const path = extendCallPath(top, frame.layout)
    const { leavesUnseen, hasFinally, isAsync } = top.layout
    // A frame without a `finally`, such as a field's initialiser, leaves unseen only by throwing.
    if (!leavesUnseen || (path?.isOnStack && !hasFinally && !isAsync) || isOnStack(top, frame)) {
      if (leavesUnseen && path) path.isOnStack = true
      frame.entryPath = path
      break
    }
    top.isRunning = false
  }
  frame.below = calls.top
  frame.activation = undefined
  frame.isRunning = true
  calls.top = frame
  calls.listener.entered(frame)
}

/** Some code of this call is running, so it is the innermost. @param {Frame} frame */
function bringToTop(frame) {
  if (frame.isRunning) {
    for (let top = calls.top; top && top !== frame; top = top.below) top.isRunning = false
    calls.top = frame
    return
  }
  // An async generator also goes on after an `await`, when the one that delegates to it does not.
  const { delegator } = frame
  if (delegator?.isDelegating && !delegator.isRunning && isOnStack(delegator, frame)) bringToTop(delegator)
  push(frame)
}

/** Whether V8's stack has a call of this frame's function, below the innermost. @param {Frame} frame @param {Frame} innermost */
function isOnStack({ layout }, innermost) {
  // It is nearly always the direct caller, and each frame that V8 lists takes time.
  for (const limit of [NEAR_FRAMES, UNLIMITED]) {
    const sites = callSites(isOnStack, limit).filter((site) => !site.isAsync())
    const own = sites.findIndex((site) => offsetIn(site, innermost.layout) >= 0)
    if (sites.some((site, index) => index > own && offsetIn(site, layout) >= 0)) return true
  }
  return false
}

/** @param {Frame} frame */
function pop(frame) {
  calls.top = frame.below
  frame.isRunning = false
  frame.below = undefined
  calls.listener.left(frame)
}

/** @param {number} id @param {(holder: number) => unknown} outer @param {unknown[]} values */
export function enter(id, outer, values) {
  // A call with no instrumented caller may be a rejection handler.
  for (let index = 0; !calls.top && index < values.length; index++) restoreError(values[index])
  const frame = new Frame(layoutOf(id), outer)
  take(frame, frame.layout.sites[0], values)
  push(frame)
  if (frame.below?.isDelegating) frame.delegator = frame.below
  return frame
}

/** @param {Frame} frame */
export function goOn(frame) {
  if (calls.top !== frame) bringToTop(frame)
  frame.isDelegating = false
}

/** @param {Frame} frame @param {number} index @param {unknown[]} values */
export function step(frame, index, values) {
  const site = (frame.statement = define(frame, index, values))
  calls.listener.step(frame, site, values)
}

/** @param {Frame} frame @param {number} index @param {unknown[]} values */
export function define(frame, index, values) {
  goOn(frame)
  const site = frame.layout.sites[index]
  frame.offset = site.offset
  setEvent(frame, site, false)
  take(frame, site, values)
  return site
}

/** @param {Frame} frame @param {number} index @param {unknown} value */
export function evaluated(frame, index, value) {
  goOn(frame)
  const site = frame.layout.sites[index]
  setEvent(frame, site, value)
  if (site.takes.length > 0) {
    frame.handedOver[site.takes[0]] = value
    if (frame.lent?.holder === site.takes[0]) frame.lent.value = value
  }
  if (site.depth < 0) return
  const view = site.takes.length > 0 && frame.layout.hasViews && frame.layout.slots.find((slot) => slot.holder === site.takes[0])?.view
  calls.listener.value(frame, site, view ? valueOf(readView(view, value, null)) : value)
}

/** @param {Frame} frame @param {number} index @param {unknown} value @param {unknown[]} values */
export function returning(frame, index, value, values) {
  frame.exit = define(frame, index, values)
  frame.exitValues = values
  frame.outcome = 'returned'
  frame.result = value
  if (!frame.layout.hasFinally) leave(frame)
}

/** @param {Frame} frame @param {unknown} thrown */
export function caught(frame, thrown) {
  goOn(frame)
  calls.listener.caught(frame, thrown)
}

/** @param {Frame} frame @param {unknown} thrown */
export function throwing(frame, thrown) {
  frame.outcome = 'thrown'
  frame.result = thrown
}

/** @param {Frame} frame */
export function leave(frame) {
  goOn(frame)
  try {
    if (!frame.isOver) calls.listener.ending(frame)
  } finally {
    if (frame.lent) frame.lent.value = NOT_KEPT
    frame.isOver = true
    frame.result = frame.exitValues = frame.delegator = undefined
    pop(frame)
  }
}

/** Before an `await` or a `yield`. A variable of a block that is over must not keep its value alive. @param {Frame} frame @param {number} index */
export function suspend(frame, index) {
  goOn(frame)
  const { slots, sites } = frame.layout
  for (const { holder, to } of slots) if (to <= sites[index].offset) frame.handedOver[holder] = undefined
  pop(frame)
}

/** At the start of a pass of `for await`: the call has been away, whatever the stack says. @param {Frame} frame */
export function cameBack(frame) {
  if (frame.isRunning) {
    bringToTop(frame)
    calls.top = frame.below
    frame.isRunning = false
  }
  goOn(frame)
}

/** @param {Frame} frame @param {number} holder */
export function lend(frame, holder) {
  return (frame.lent = { holder, value: holder < 0 ? NOT_KEPT : frame.handedOver[holder] })
}

/** A variable's value, or the symbol that says why it has none. @param {Frame} frame @param {Slot} slot */
export function readSlot(frame, { holder, access, member, from, to, isThis, view, isMoved }) {
  if (frame.offset < from || frame.offset >= to) return isMoved && frame.offset >= to ? OUT_OF_REACH : NOT_INITIALISED
  /** @type {any} */
  let value = frame.handedOver[holder]
  if (access === 'borrowed') return value.value
  if (access !== 'value') {
    try {
      value = access === 'outer' ? frame.outer(holder) : value ? value() : NOT_INITIALISED
    } catch (error) {
      if (isOverflow(error)) throw error
      return isThis ? BEFORE_SUPER : NOT_INITIALISED
    }
  }
  if (view !== null && value !== NOT_INITIALISED) return valueOf(readView(view, value, member))
  if (member === null || value === NOT_INITIALISED) return value
  const descriptor = importOf(value, member)
  return !descriptor ? NOT_EXPORTED : descriptor.get ? GETTER : descriptor.value
}

/** @param {ReturnType<typeof readView>} reading */
function valueOf(reading) {
  return !reading ? OUT_OF_REACH : reading.isStale ? NOT_COMPUTED : reading.get ? GETTER : reading.value
}

/** @param {any} error One that V8 made. */
function isOverflow(error) {
  return error.message === 'Maximum call stack size exceeded' || error.message === 'too much recursion'
}
