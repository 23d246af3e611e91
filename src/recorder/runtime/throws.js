// Finds the throws and rejections for `--on-throw`. A throw is seen in each call that it unwinds, and counts in the first.
import { Set, apply, host, isObject, ownValue, state, v8 } from '../../probe/host.js'
import { promiseState } from '../../probe/internals.js'
import { calls } from './frames.js'
import { offsetIn, scriptAt } from './scripts.js'
import { CallNotes, callNotes, callersJson, hit, isEvaluating, quotas, sitesBelow, stops } from './stops.js'

/** @import { Frame, Listener } from './frames.js' */
/** @import { Site } from './scripts.js' */

const NOTHING = Symbol('nothing')
const REMEMBERED_PRIMITIVES = 1000
/** As arguments, these take as much of the stack as encoding values does. */
const ROOM_TO_ENCODE = Array.from({ length: 12_000 }, () => 0)

export class ThrowNotes {
  /** The statement that the call is in. @type {Site | undefined} */
  site
  /** That site's arguments. @type {unknown[]} */
  values = []
  /** What a callee has thrown within that statement. @type {unknown} */
  fromCallee = NOTHING
  /** What is on its way out through a `finally`. @type {unknown} */
  unwinding = NOTHING
  /** The call has been suspended within that statement. */
  hasWaited = false
}

/** @param {Frame} frame */
function throwNotes(frame) {
  return (callNotes(frame).throws ??= new ThrowNotes())
}

/** @param {Site} site */
function isForThrows({ uses }) {
  return uses.some((use) => quotas.byStop[use.stop].kind === 'throw')
}

/** All that has been thrown or rejected with. An `await` that gets one of these is no new throw. */
const thrownObjects = new WeakSet()
const thrownPrimitives = new Set()

/** @param {Frame} frame @param {Pick<ThrowNotes, 'site' | 'values'>} place @param {unknown} thrown */
function countThrow(frame, { site, values }, thrown) {
  if (site) hit(frame, site, values, 'thrown', thrown)
  if (thrownPrimitives.size === REMEMBERED_PRIMITIVES) thrownPrimitives.clear()
  if (isObject(thrown)) thrownObjects.add(thrown)
  else thrownPrimitives.add(thrown)
}

/** Returns whether the throw has been counted, here or before. @param {Frame} frame @param {unknown} thrown */
function unwinds(frame, thrown) {
  // This throws until an overflow has unwound to a call that has room to read it.
  if (ownValue(thrown, 'message') === 'Maximum call stack size exceeded') apply(Boolean, undefined, ROOM_TO_ENCODE)
  const notes = throwNotes(frame)
  const wasAwaited = (notes.hasWaited || frame.layout.leavesUnseen) && (isObject(thrown) ? thrownObjects.has(thrown) : thrownPrimitives.has(thrown))
  const isNew = !wasAwaited && !Object.is(thrown, notes.fromCallee) && !Object.is(thrown, notes.unwinding)
  // A call that has its frame only for another stop leaves the throw to its caller.
  if (isNew && notes.site && !isForThrows(notes.site)) return false
  if (isNew) countThrow(frame, notes, thrown)
  notes.unwinding = thrown
  // With no `try` around its code, this may be the last that is heard of the call.
  if (!frame.layout.hasFinally) passDown(frame, thrown)
  return true
}

/** @param {Frame} frame @param {unknown} thrown */
function passDown(frame, thrown) {
  for (let below = frame.below; below; below = below.layout.hasFinally ? undefined : below.below) throwNotes(below).fromCallee = thrown
}

/** Each with a copy of the innermost call as it was then. @type {{ promise: object, frame: Frame, place: ThrowNotes }[]} */
const settling = []

/** V8 calls this before the promise has its state, so that is read at the runtime's next turn. @param {object} promise */
function noteSettling(promise) {
  const { top } = calls
  if (!top || isEvaluating) return
  try {
    const started = host.now()
    const sites = sitesBelow(noteSettling)
    const innermost = sites.find(scriptAt)
    if (innermost && !innermost.isAsync() && offsetIn(innermost, top.layout) >= 0) {
      const listenerState = Object.assign(new CallNotes(), { stack: callersJson(sites) })
      settling.push({ promise, frame: { ...top, handedOver: [...top.handedOver], listenerState }, place: { ...throwNotes(top) } })
    }
    state.cost += host.now() - started
  } catch {
    // What a hook throws is an uncaught exception. The stack may be full, and where a module has failed, V8 calls
    // this with that error still pending, so that any native function throws it.
  }
}

function countRejections() {
  if (settling.length === 0 || isEvaluating) return
  for (const { promise, frame, place } of settling.splice(0)) {
    const [progress, reason] = promiseState(promise)
    if (progress === 'rejected' && !Object.is(reason, place.fromCallee)) countThrow(frame, place, reason)
  }
}

/** Does all that `stops` does, too. @returns {Listener} */
export function listenForThrows() {
  v8().promiseHooks.onSettled(noteSettling)
  return {
    value: stops.value,
    entered(frame) {
      countRejections()
      stops.entered(frame)
    },
    step(frame, site, values) {
      countRejections()
      const notes = throwNotes(frame)
      notes.fromCallee = NOTHING
      notes.hasWaited = false
      // A site that no stop uses is the start of a `catch` block.
      if (site.uses.length === 0) return void (notes.unwinding = NOTHING)
      // Another stop within the statement says nothing of where a throw is.
      if (!notes.site || isForThrows(site)) [notes.site, notes.values] = [site, values]
      stops.step(frame, site, values)
    },
    caught(frame, thrown) {
      countRejections()
      unwinds(frame, thrown)
    },
    ending(frame) {
      countRejections()
      if (frame.outcome !== 'thrown') return stops.ending(frame)
      if (unwinds(frame, frame.result)) passDown(frame, frame.result)
    },
    left(frame) {
      countRejections()
      if (frame.isOver) callNotes(frame).throws = undefined
      else throwNotes(frame).hasWaited = true
      stops.left(frame)
    },
  }
}
