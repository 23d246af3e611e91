// Connects one of Node's workers to vitrace. `preload.cjs` runs this.
import { host, state, vm } from '../../probe/host.js'
import { exchange } from '../../probe/internals.js'
import { monitorSpawns } from '../../probe/spawns.js'
import { hideStorageIn } from '../../probe/storage.js'
import { extendByCost, withFairTimeout } from '../../probe/timeouts.js'
import { enterAttempt, enterFile, enterSharedFixture, leaveSharedFixture } from '../../probe/vitest.js'
import { interceptGetCallSites } from './call-sites.js'
import { flush, setOutput, sendMessage } from './buffer.js'
import { interceptExceptionMessages } from './error-messages.js'
import { install, listen } from './install.js'
import { rewriteOnLoad } from './loaders.js'
import { openPipes } from './pipes.js'
import { omitVitestMembers } from './snapshots.js'
import { followDate, followNodeInputs, followRandom } from './stand-ins.js'
import { quotas, sendCounts } from './stops.js'

/** @typedef {{ folder: string, isVmPool: boolean, rewriteModule?: ReturnType<typeof rewriteOnLoad> }} Startup */

const startup = /** @type {Startup} */ (/** @type {any} */ (host).startup)
const pipes = openPipes(host.process, startup.folder)

/** @param {object} request */
function ask(request) {
  flush()
  return pipes.ask(request)
}

/** Vitest numbers the files that run side by side. */
function askForQuotas() {
  sendCounts()
  return ask({ quotas: Number(host.process.env.VITEST_WORKER_ID ?? 0) })
}

/** What Vitest's runner and the inspector call. */
const hooks = {
  exchange,
  extendByCost,
  withFairTimeout,
  enterSharedFixture,
  leaveSharedFixture,

  /** @param {object} global */
  enterFile(global) {
    state.global = global
    if (settings.recordsAll) omitVitestMembers(global)
    // By now Vitest holds the original, from which it draws for each of its messages.
    if (settings.secret) followRandom(vm.runInThisContext)
    sendMessage(`{"file":${enterFile()}}`)
    quotas.byStop = askForQuotas()
  },

  /** @param {import('../../probe/vitest.js').Task} task */
  enterAttempt(task) {
    sendMessage(`{"running":${enterAttempt(task)}}`)
  },
}

setOutput(pipes.write)
/** @type {import('./install.js').Settings} */
const settings = ask({ settings: {} })
listen(settings, askForQuotas())
hideStorageIn(host.global)
interceptExceptionMessages()
interceptGetCallSites()
monitorSpawns((kind) => sendMessage(`{"spawned":"${kind}"}`))
/** @param {(code: string, name: string) => any} evaluate */
function installWith(evaluate) {
  install(evaluate, hooks)
  if (settings.secret) followDate(evaluate)
}

installWith(vm.runInThisContext)
if (settings.secret) followNodeInputs(vm.runInThisContext, settings.secret)
/** @param {object} context */
function installInContext(context) {
  const evaluate = (/** @type {string} */ code, /** @type {string} */ name) => vm.runInContext(code, context, name)
  installWith(evaluate)
  if (settings.secret) followRandom(evaluate)
}

startup.rewriteModule = rewriteOnLoad(ask, settings.wanted, startup.isVmPool ? installInContext : undefined)
