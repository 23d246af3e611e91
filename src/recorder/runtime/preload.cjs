// Node runs this before each of Vitest's workers, and in each thread that inherits a worker's flags.
'use strict'
const { readFileSync, writeSync } = require('node:fs')
const Module = require('node:module')
const { constants, createContext, runInContext } = require('node:vm')
const { getEnvironmentData, isMainThread, setEnvironmentData } = require('node:worker_threads')

const WORKER = /\/dist\/workers\/(vm)?(?:forks|threads)\.js$/i
const EXIT_DELAY_MS = 1000

/** @type {import('./start.js').Startup | undefined} */
let startup

delete require.cache[__filename]
// A thread inherits its parent's environment data, so this skips the threads that tests start.
if (!getEnvironmentData(__filename)) {
  setEnvironmentData(__filename, true)
  checkPermissions()
  registerOutermostHook()
}

/** Throws unless Node's permission model allows the recorder's files and pipes. */
function checkPermissions() {
  const denied = ['read', 'write'].filter((access) => process.permission?.has(`fs.${access}`, `${__dirname}/hello`) === false)
  if (denied.length === 0) return
  const flags = denied.map((access) => `--allow-fs-${access}=${require('node:path').dirname(__dirname)}`).join(' and ')
  const message = `Node's permission model denies the recorder access to its pipes in the temporary directory. Add ${flags} to the workers' execArgv, or remove --permission.`
  if (isMainThread) {
    // Vitest reports only a process's exit code, so `vitest/inside/inspector.js` must read this first.
    writeSync(2, `\n${message}\n`)
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, EXIT_DELAY_MS)
  }
  throw new Error(message)
}

/** Node calls the latest hook first. Any other must get the original source, as Vitest's `vi.mock` hoisting does. */
function registerOutermostHook() {
  const { registerHooks } = Module
  let registration = registerHooks({ load })
  Module.registerHooks = new Proxy(registerHooks, {
    apply(_, receiver, args) {
      const result = Reflect.apply(registerHooks, receiver, args)
      registration.deregister()
      registration = registerHooks({ load })
      return result
    },
  })
  Module.syncBuiltinESMExports()
}

/** @type {import('node:module').LoadHookSync} */
function load(address, context, next) {
  const loaded = next(address, context)
  const worker = !startup && WORKER.exec(address)
  if (worker) {
    startup = { folder: __dirname, isVmPool: worker[1] !== undefined }
    const host = { global: globalThis, process, now: performance.now.bind(performance), startup }
    // Looking up a global takes far longer in any other kind of context.
    const runtimeContext = Object.assign(createContext(constants.DONT_CONTEXTIFY), { host })
    runInContext(readFileSync(`${__dirname}/runtime.js`, 'utf8'), runtimeContext, 'vitrace:probe')
  }
  const source = startup?.rewriteModule?.(loaded, address)
  return source === undefined ? loaded : { ...loaded, source }
}
