// An async call that returns a promise has that promise's result. This logs it once it is known.
import { WeakMap, v8 } from '../../probe/host.js'
import { promiseState } from '../../probe/internals.js'
import { SETTLED, createHeader, writeNumbers } from './buffer.js'
import { encodeValue } from './constants.js'
import { inspectValue } from './heap.js'

/** The async calls that returned each of these promises. @type {WeakMap<object, number[]>} */
const awaited = new WeakMap()
/** @type {object[]} */
export const settled = []
let awaitedCount = 0
/** @type {Function | undefined} */
let stopHook

/** A reaction on the promise would make its rejection a handled one. @param {object} promise @param {number} call */
export function followPromise(promise, call) {
  const earlier = awaited.get(promise)
  awaited.set(promise, [...(earlier ?? []), call])
  if (!earlier) awaitedCount++
  stopHook ??= v8().promiseHooks.onSettled((one) => void (awaited.has(one) && settled.push(one)))
  settled.push(promise)
}

/** @param {number} depth */
export function writeSettled(depth) {
  for (const promise of settled.splice(0)) {
    const [progress, result] = promiseState(promise)
    const waiting = (progress === 'fulfilled' || progress === 'rejected') && awaited.get(promise)
    if (!waiting) continue
    const header = createHeader(SETTLED, depth, Number(progress === 'fulfilled'))
    for (const call of waiting) writeNumbers(header, encodeValue(inspectValue(result, depth)), 1, call)
    awaited.delete(promise)
    if (--awaitedCount === 0) stopHook = void stopHook?.()
  }
}
