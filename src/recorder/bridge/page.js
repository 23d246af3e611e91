// The text of each of these functions is run in the browser, so it uses nothing around it.

/**
 * Starts the runtime in a frame of the page above, whose built-ins no test can reach and whose elements none can find.
 * @param {string} runtime @param {import('../web/start.js').Startup['first']} first
 */
export function startInPage(runtime, first) {
  const page = /** @type {any} */ (globalThis)
  const frame = Object.assign(page.parent.document.createElement('iframe'), { hidden: true })
  page.parent.document.documentElement.append(frame)
  page.addEventListener('pagehide', () => frame.remove())

  /** A policy may forbid `eval`, but Vitest itself needs inline scripts. @param {any} document @param {string} expression @param {string} name */
  function evaluateIn(document, expression, name) {
    const script = Object.assign(document.createElement('script'), { text: `document.currentScript.value=${expression}\n//# sourceURL=${name}` })
    document.documentElement.append(script)
    script.remove()
    return script.value
  }

  const [vitest, id] = [page.__vitest_browser_runner__, `${page.performance.timeOrigin} ${Math.random()}`]
  const send = (/** @type {object} */ message) => page.__vitest_worker__.rpc.triggerCommand(vitest.sessionId, '__vitrace', undefined, [id, message])
  const startup = { first, send, evaluate: evaluateIn.bind(undefined, page.document) }
  /** @type {(runner: object) => unknown} */
  let follow
  try {
    evaluateIn(frame.contentDocument, runtime, 'vitrace:probe')({ global: page, now: performance.now.bind(performance), startup })
    follow = page.__vitrace.followRunner
  } catch (error) {
    follow = () => send({ broke: String(error) })
  }
  Object.defineProperty(vitest, 'runner', {
    configurable: true,
    set(value) {
      follow(value)
      Object.defineProperty(vitest, 'runner', { value, writable: true, enumerable: true })
    },
  })
}

/** A Web Worker or a test's own frame is sent the same rewritten modules, and has no runtime. @param {typeof import('../runtime/handle.js').entryPoint} entryPoint */
export function idle(entryPoint) {
  if ('__vitrace' in globalThis) return
  const nothing = /** @type {any} */ (new Proxy({}, { get: () => () => {} }))
  Object.defineProperty(globalThis, '__vitrace', { value: { __proto__: nothing, ...entryPoint(nothing) } })
}
