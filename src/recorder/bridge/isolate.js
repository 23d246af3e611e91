// The text of this function is run in workerd, so it uses nothing around it.

/**
 * Starts the runtime, and returns a class for Vitest's runner that it follows.
 * @param {string} runtime @param {import('../web/start.js').Startup['first']} first @param {string} channel
 * @param {{ vm: any, types: object, Runner: new (config: object) => object }} imported
 */
export function startInIsolate(runtime, first, channel, { vm, types, Runner }) {
  const global = /** @type {any} */ (globalThis)
  const evaluate = (/** @type {string} */ code, /** @type {string} */ filename) => vm.runInThisContext(code, { filename })
  // Only a fetch of a module is sure to be answered within any request.
  const send = async (/** @type {object} */ message) =>
    (await global.__vitest_mocker__.moduleRunner.transport.invoke('fetchModule', [channel, JSON.stringify(message), {}])).reply
  if (!global.__vitrace) evaluate(runtime, 'vitrace:probe')({ global, process, types, now: performance.now.bind(performance), startup: { first, send, evaluate, vm } })
  return class extends Runner {
    /** @param {object} config */
    constructor(config) {
      super(config)
      global.__vitrace.followRunner(this)
    }
  }
}
