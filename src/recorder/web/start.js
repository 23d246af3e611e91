// Starts the runtime in a browser's page or in workerd. `bridge/page.js` and `bridge/isolate.js` run this.
import { host, quote } from '../../probe/host.js'
import { sendMessage } from '../runtime/buffer.js'
import { interceptExceptionMessages } from '../runtime/error-messages.js'
import { install, listen } from '../runtime/install.js'
import { calls } from '../runtime/frames.js'
import { VITE_MODULE, createScriptFilter, mapOf, scriptRequest } from '../runtime/modules.js'
import { adoptScript } from '../runtime/scripts.js'
import { correctErrors } from './errors.js'
import { followRunners } from './runner.js'
import { followCallbacks, followingFrames } from './storage.js'

/**
 * @typedef {object} Startup
 * @property {{ settings: import('../runtime/install.js').Settings, quotas: import('../runtime/stops.js').Quota[] }} first
 * @property {(expression: string, name: string) => any} evaluate Where the tests run.
 * @property {import('./runner.js').Send} send
 * @property {{ runInThisContext(code: string, options: any): any }} [vm] In workerd, what Vitest evaluates modules with.
 */

const startup = /** @type {Startup} */ (/** @type {any} */ (host).startup)
const { settings, quotas: firstQuotas } = startup.first

/** A module's function is async, so it can wait for its rewritten self. @param {NonNullable<Startup['vm']>} evaluator */
function rewriteOnEvaluation(evaluator) {
  const { runInThisContext } = evaluator
  const shouldInstrument = createScriptFilter(settings.wanted)
  evaluator.runInThisContext = (code, options) => {
    const name = options?.filename
    if (!code.startsWith(VITE_MODULE) || !shouldInstrument(name)) return runInThisContext(code, options)
    const script = { ...scriptRequest(name, code, options.columnOffset, mapOf(name, code, [host.global])), isWeb: true }
    return async (/** @type {unknown[]} */ ...args) => runInThisContext(adoptScript(name, code, await startup.send({ ask: { script } })), options)(...args)
  }
}

const followRunner = followRunners(startup.send, !startup.vm)
listen(settings, firstQuotas)
calls.listener = followingFrames(calls.listener)
install(startup.evaluate, { adoptScript, followRunner })
correctErrors(host.global.Error)
interceptExceptionMessages()
followCallbacks(host.global)
for (const name of ['Worker', 'SharedWorker'].filter((name) => host.global[name])) {
  host.global[name] = new Proxy(host.global[name], { construct: (...args) => (sendMessage('{"spawned":"thread"}'), Reflect.construct(...args)) })
}
if (startup.vm) rewriteOnEvaluation(startup.vm)
if (firstQuotas.some((quota) => quota.kind === 'throw')) {
  sendMessage(`{"notice":${quote('Outside Node, a promise that is rejected with no `throw` counts only where it is awaited.')}}`)
}
