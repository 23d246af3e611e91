// Has Cloudflare's pool start the runtime, as a custom runner, and takes the runtime's messages out of the pool's own.
import { randomUUID } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { startInIsolate } from './isolate.js'
import { Session } from './session.js'

/** The runtime fetches this module, and gives its message as the importer. */
const CHANNEL = 'vitrace:channel'

/** @param {import('vitest/node').TestProject} project @param {import('./index.js').Bridge} bridge */
export function connectWorkerd({ config }, { runtime, first }) {
  const runner = join(import.meta.dirname, `runner-${randomUUID()}.js`)
  const values = [runtime, first, CHANNEL].map((value) => JSON.stringify(value))
  const base = config.runner ? `Runner from ${JSON.stringify(config.runner)}` : `{ TestRunner as Runner } from 'vitest'`
  const imports = `import vm from 'node:vm'\nimport { types } from 'node:util'\nimport ${base}`
  writeFileSync(runner, `${imports}\nexport default (${startInIsolate})(${values}, { vm, types, Runner })\n`)
  const pool = /** @type {NonNullable<typeof config.poolRunner>} */ (config.poolRunner)
  Object.assign(config, { runner, poolRunner: { ...pool, createPoolWorker: (/** @type {any} */ options) => listenedTo(pool.createPoolWorker(options)) } })
}

/** @param {import('vitest/node').PoolWorker} worker */
function listenedTo(worker) {
  const [on, stop, session] = [worker.on.bind(worker), worker.stop.bind(worker), new Session()]
  /** `message` may be a call of birpc's. @param {(message: any) => void} listener */
  const sifting = (listener) => (/** @type {any} */ message) => {
    if (message?.m !== 'fetch' || message.a[0] !== CHANNEL) return listener(message)
    worker.send(/** @type {any} */ ({ t: 's', i: message.i, r: { reply: session.take(JSON.parse(message.a[1])) } }))
  }
  worker.on = (event, listener) => on(event, event === 'message' ? sifting(listener) : listener)
  worker.stop = () => stop().finally(() => session.close())
  return worker
}
