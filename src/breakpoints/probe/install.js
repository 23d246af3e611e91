// Puts the probe where conditions can reach it, and adds the two pauses that vitrace needs from a worker.
import { Module, apply, defineProperty, host, inspector, posix, state, vm } from '../../probe/host.js'

/** @param {object} probe @param {(file: string) => boolean} isWatched */
export function install(probe, isWatched) {
  const expose = (/** @type {object} */ global) => defineProperty(global, '__vitrace', { value: probe })
  expose(host.global)

  // All the workers of Vitest 3 start in one file.
  const { argv, execArgv } = host.process
  if (/vm(?:Forks|Threads)\.js$/.test(argv[1]) || (/tinypool/.test(argv[1]) && execArgv.includes('--experimental-vm-modules'))) {
    const { createContext } = vm
    vm.createContext = (...args) => {
      const context = apply(createContext, vm, args)
      expose(context)
      return context
    }
    Module.syncBuiltinESMExports()
  }

  // V8 has no way to pause before a CommonJS module. Node reads its `exports` between compiling and running it, so pause there.
  const prototype = /** @type {any} */ (Module.prototype)
  const compile = prototype._compile
  prototype._compile = function (/** @type {string[]} */ ...args) {
    if (!isWatched(posix(String(args[1])))) return apply(compile, this, args)
    const { exports } = this
    let isRestored = false
    const restore = (/** @type {unknown} */ value) => {
      isRestored = true
      defineProperty(this, 'exports', { value, writable: true })
      return value
    }
    defineProperty(this, 'exports', { get: () => (restore(exports), host.pause.load(), exports), set: restore })
    try {
      return apply(compile, this, args)
    } finally {
      if (!isRestored) restore(exports)
    }
  }

  // Closing drops whatever is not yet sent. A pause ends only once vitrace has read all that came before it.
  const { close } = inspector
  inspector.close = () => {
    host.pause.leave()
    state.global = host.global
    close()
  }
}
