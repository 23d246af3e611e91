// Two of V8's own functions. They do what the inspector or a list of keys could, but fast enough for every step.
import { v8, vm } from '../../probe/host.js'

/** The flag is the whole process's, and may be the user's choice or another thread's. @param {string} code @returns {Function} */
function compileNative(code) {
  const compile = () => vm.runInThisContext(`(function (a, b) { return ${code} })`, 'vitrace:natives')
  for (let tries = 1; ; tries++) {
    if (tries > 1) v8().setFlagsFromString('--allow-natives-syntax')
    try {
      return compile()
    } catch (/** @type {any} */ error) {
      if (error.name !== 'SyntaxError' || tries === 100) throw error
    } finally {
      if (tries > 1) v8().setFlagsFromString('--no-allow-natives-syntax')
    }
  }
}

/** @param {string} code @returns {(a: unknown, b: unknown) => any} */
function nativeFunction(code) {
  /** @type {Function | undefined} */
  let compiled
  return function call(a, b) {
    try {
      return (compiled ??= compileNative(code))(a, b)
    } catch (/** @type {any} */ error) {
      // V8 drops the code of a function that has been idle, and cannot compile this one again.
      if (error.name !== 'SyntaxError' || !error.message.startsWith('Unexpected token')) throw error
      compiled = undefined
      return call(a, b)
    }
  }
}

/** It throws if the object has no one field of that name. @type {(holder: object, name: string) => unknown} */
export const privateMember = nativeFunction('%GetPrivateMember(a, b)')

/** Whether two objects, neither of them a proxy, have one hidden class. @type {(one: object, other: object) => boolean} */
export const shareHiddenClass = nativeFunction('%HaveSameMap(a, b)')
