// Makes a fact of each hit of a stop, where only the functions that hold stops were rewritten.
import { WeakMap, host, isObject, state, types } from '../../probe/host.js'
import { promiseState } from '../../probe/internals.js'
import { encode, encodeThrown, startFact, unavailable } from '../../probe/values.js'
import { viewsForWatches } from '../../probe/views.js'
import { currentTest, importMeta } from '../../probe/vitest.js'
import { flush, writeMessage } from './buffer.js'
import { calls, readSlot } from './frames.js'
import { serializeMarker } from './markers.js'
import { layoutOf, offsetBefore, scriptAt } from './scripts.js'
import { callSites } from './stacks.js'

/** @import { Frame, Listener } from './frames.js' */
/** @import { Site } from './scripts.js' */
/** @typedef {{ depth: number, toRecord: number, toCount: number, kind: 'at' | 'trace' | 'throw' }} Quota */
/** @typedef {'step' | 'returned' | 'thrown'} Occasion */

/** Frames of Vitest and Node count too, and a few are the runtime's own. */
const RECORDED_FRAMES = 64 + 8
/** Hits that are only counted are sent this many at a time, and whenever no rewritten function is running. */
const COUNTS_AT_ONCE = 4096

export const quotas = { byStop: /** @type {Quota[]} */ ([]) }
/** @type {number[]} */
const unsentCounts = []
let unsent = 0
let tracedCalls = 0
/** A stop in what a watch calls is no hit. */
export let isEvaluating = false
/** A fact leaves these out where the one before had the same. */
let [sentTest, sentStack] = ['', '']
/** Markers for a name with no value. @type {WeakMap<object, string>} */
const missing = new WeakMap()

/** @param {string} name @param {string} reason @returns {never} */
function throwUnavailable(name, reason) {
  const marker = {}
  missing.set(marker, unavailable(`${name} is ${reason}`))
  throw marker
}

/** What a watch's rewritten names call. */
export const forWatches = {
  ...viewsForWatches(throwUnavailable),
  unavailable: throwUnavailable,
  importMeta,
}

/** @param {unknown} thrown */
function failure(thrown) {
  return (isObject(thrown) && missing.get(thrown)) || encodeThrown(thrown)
}

/** @param {any} watch @param {number} depth */
export function watched(watch, depth) {
  try {
    return encode(watch(), depth)
  } catch (thrown) {
    return failure(thrown)
  }
}

export function sendCounts() {
  unsentCounts.forEach((count, stop) => count > 0 && writeMessage(`{"count":[${stop},${count}]}`))
  unsentCounts.length = unsent = 0
  flush()
}

/** What is known of a call that has a stop. */
export class CallNotes {
  /** How many traced calls enclose it. */
  depth = 0
  /** Its callers, as JSON. They stay the same until it is suspended. */
  stack = ''
  /** @type {import('./throws.js').ThrowNotes | undefined} */
  throws
}

/** @param {Frame} frame @returns {CallNotes} */
export function callNotes(frame) {
  return (frame.listenerState ??= new CallNotes())
}

/** @param {Function} entry */
export function sitesBelow(entry) {
  return callSites(entry, RECORDED_FRAMES)
}

/** The callers that are in scripts which vitrace knows, and whether there were more. @param {NodeJS.CallSite[]} sites */
export function callersJson(sites) {
  let json = ''
  let isInnermost = true
  for (let index = 0; index < sites.length; index++) {
    const script = scriptAt(sites[index])
    if (script && !isInnermost) json += `,[${script.id},${offsetBefore(script, sites[index].getPosition())},${sites[index].isAsync()}]`
    if (script) isInnermost = false
  }
  return `[[${json.slice(1)}],${sites.length === 0 || sites.length === RECORDED_FRAMES}]`
}

/**
 * @param {Frame} frame @param {Site} site @param {Site['uses'][number]} use @param {any[]} values
 * @param {Occasion} occasion @param {unknown} outcome @param {string} conditionError
 */
function logFact(frame, site, { stop, watches, slots }, values, occasion, outcome, conditionError) {
  const { depth, kind } = quotas.byStop[stop]
  const notes = callNotes(frame)
  startFact()
  let rest = conditionError
  if (occasion !== 'step') rest += `,"${occasion}":[${encode(outcome, depth)}]`
  if (kind === 'trace') rest += `,"call":{"call":${frame.call},"depth":${notes.depth}}`
  let shown = ''
  for (const slot of slots) {
    const value = readSlot(frame, frame.layout.slots[slot])
    shown += `,${serializeMarker(value) ?? encode(value, depth)}`
  }
  for (const watch of watches) shown += `,${watched(values[watch], depth)}`
  // It lets go of the objects that it has listed.
  startFact()
  const [test, stack] = [currentTest(), notes.stack || callersJson(sitesBelow(logFact))]
  if (test !== sentTest) rest += `,"test":${test}`
  if (stack !== sentStack) rest += `,"callers":${stack}`
  writeMessage(`{"fact":{"function":${frame.layout.id},"site":${site.index},"stop":${stop},"values":[${shown.slice(1)}]${rest}}}`)
  sentTest = test
  sentStack = stack
  // Such a call may have been away since its last step.
  if (!frame.layout.leavesUnseen) notes.stack = stack
}

/** @param {Frame} frame @param {Site} site @param {any[]} values @param {Occasion} occasion @param {unknown} outcome */
function countHits(frame, site, values, occasion, outcome) {
  for (let index = 0; index < site.uses.length; index++) {
    const use = site.uses[index]
    const quota = quotas.byStop[use.stop]
    if (quota.toCount < 0 || (quota.kind === 'throw') !== (occasion === 'thrown')) continue
    let conditionError = ''
    const { decided } = use
    if (decided) use.decided = undefined
    try {
      if (use.condition !== null && !(decided ?? values[use.condition])()) continue
    } catch (thrown) {
      startFact()
      conditionError = `,"conditionError":${failure(thrown)}`
    }
    const isCounted = quota.toCount > 0 && quota.toRecord <= 0
    const started = isCounted ? 0 : host.now()
    if (isCounted) {
      unsentCounts[use.stop] = (unsentCounts[use.stop] ?? 0) + 1
      unsent++
    } else if (quota.toCount === 0) {
      writeMessage(`{"capped":${use.stop}}`)
    } else {
      logFact(frame, site, use, values, occasion, outcome, conditionError)
      quota.toRecord--
    }
    quota.toCount--
    try {
      if (unsent >= COUNTS_AT_ONCE) sendCounts()
      if (isCounted) continue
      // This waits if vitrace is behind, which is no fault of the test's either.
      flush()
      state.cost += host.now() - started
    } catch {
      // The stack is full. The hit has been counted, so its statement must run; a later flush sends it.
    }
  }
}

/** @param {Frame} frame @param {Site} site @param {any[]} values @param {Occasion} occasion @param {unknown} [outcome] */
export function hit(frame, site, values, occasion, outcome) {
  if (isEvaluating) return
  isEvaluating = true
  try {
    countHits(frame, site, values, occasion, outcome)
  } finally {
    isEvaluating = false
  }
}

const [HOLDS, FAILS] = [() => true, () => false]

/**
 * Whether a function with no frame needs one for this pass. The step then finds each condition decided, since one may have effects.
 * @param {number} id @param {number} site @param {(() => unknown)[]} conditions
 */
export function wants(id, site, conditions) {
  if (isEvaluating) return false
  const { uses } = layoutOf(id).sites[site]
  let isWanted = false
  for (let index = 0; index < uses.length; index++) {
    const use = uses[index]
    isEvaluating = true
    try {
      use.decided = quotas.byStop[use.stop].toCount >= 0 && conditions[index]() ? HOLDS : FAILS
    } catch (thrown) {
      use.decided = () => {
        throw thrown
      }
    }
    isEvaluating = false
    isWanted ||= use.decided !== FAILS
  }
  return isWanted
}

/** What an async function's promise is fulfilled with, if that is known already. @param {Frame} frame */
function settledWith({ layout, result }) {
  const [progress, value] = layout.isAsync && types.isPromise(result) ? promiseState(result) : []
  return progress === 'fulfilled' ? value : result
}

/** @type {Listener} */
export const stops = {
  entered(frame) {
    if (frame.call > 0 || !frame.layout.isTraced || isEvaluating) return
    let below = frame.below
    while (below && below.call === 0) below = below.below
    frame.call = ++tracedCalls
    callNotes(frame).depth = below ? callNotes(below).depth + 1 : 0
  },
  step: (frame, site, values) => hit(frame, site, values, 'step'),
  value() {},
  caught() {},
  ending(frame) {
    if (frame.outcome === 'returned' && frame.exit?.uses.length) hit(frame, frame.exit, frame.exitValues ?? [], 'returned', settledWith(frame))
  },
  left(frame) {
    if (frame.listenerState) frame.listenerState.stack = ''
    if (calls.top) return
    if (unsent > 0) sendCounts()
    else flush()
  },
}
