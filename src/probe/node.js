// What the probe takes from Node, before any test has run. `recorder/web/platform.js` takes its place elsewhere.

/** @type {NodeJS.Process['getBuiltinModule']} */
const builtin = /** @type {any} */ (globalThis).host.process.getBuiltinModule

export const inspector = builtin('node:inspector')
export const vm = builtin('node:vm')
export const url = builtin('node:url')
/** It is slow to load, and seldom needed. */
export const v8 = () => builtin('node:v8')
export const async_hooks = builtin('node:async_hooks')
export const Module = builtin('node:module')
export const { inspect } = builtin('node:util')
export const types = { ...builtin('node:util').types }
export const timers = { ...builtin('node:timers') }

/** The prototype of Node's own `DOMException`. jsdom takes the global's place. @type {object} */
export const nativeException = (() => {
  try {
    return builtin('node:buffer').atob('*')
  } catch (error) {
    return Object.getPrototypeOf(error)
  }
})()

const { utf8Write } = /** @type {any} */ (builtin('node:buffer').Buffer.prototype)

/** Returns the number of bytes written. @param {string} text @param {Uint8Array} bytes @param {number} offset @returns {number} */
export function writeUtf8(text, bytes, offset) {
  return Reflect.apply(utf8Write, bytes, [text, offset])
}
