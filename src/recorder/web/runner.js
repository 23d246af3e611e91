// Follows Vitest's runner through its public methods, and sends the log at each. Sending runs Vitest's code, which a
// test might be spying on, so it is not done within a test unless memory runs short.
import { apply, defineProperty, host, min } from '../../probe/host.js'
import { measureOverhead, reportTimeout } from '../../probe/timing.js'
import { enterAttempt, enterFile, workerState } from '../../probe/vitest.js'
import { flush, setOutput, sendMessage } from '../runtime/buffer.js'
import { omitVitestMembers } from '../runtime/snapshots.js'
import { quotas, sendCounts } from '../runtime/stops.js'
import { storage, storesOfTests, withStore } from './storage.js'

/** @typedef {(message: { log?: string[], broke?: string, ask?: object, file?: string }) => Promise<any>} Send `bridge/session.js` has the other end. */

const MAX_UNSENT_BYTES = 16 << 20
/** The bytes of a batch are passed as arguments, so they must fit on the stack. */
const BASE64_BATCH_BYTES = 3072
const [encodeBase64, { fromCharCode }] = [btoa, String]

/** What Vitest does with a runner that has no `runTask`. Before 4.1 that cannot be had, and tests that overlap are not told apart. */
function testRunner() {
  const getTestFn = host.global.__vitest_index__?.TestRunner?.getTestFn
  return getTestFn && ((/** @type {object} */ task) => getTestFn(task)())
}

/** @param {Send} send @param {boolean} canSendAnywhere @returns {(runner: any) => void} */
export function followRunners(send, canSendAnywhere) {
  /** The output of each flush since the last message, in base64. @type {string[]} */
  let unsent = []
  let unsentBytes = 0
  /** Reports the overhead of each running test, over all its attempts. @type {Map<object, () => void>} */
  const overheadReporters = new Map()

  /** @param {object} [more] */
  function post(more) {
    const log = unsent
    ;[unsent, unsentBytes] = [[], 0]
    return send({ log, ...more })
  }

  /** @param {object} [more] */
  function postAll(more) {
    sendCounts()
    flush()
    return post(more)
  }

  setOutput((bytes, length) => {
    for (let start = 0; start < length; start += BASE64_BATCH_BYTES) {
      unsent.push(encodeBase64(apply(fromCharCode, undefined, bytes.subarray(start, min(length, start + BASE64_BATCH_BYTES)))))
    }
    unsentBytes += length
    if (canSendAnywhere && unsentBytes > MAX_UNSENT_BYTES) void post()
  })

  const methods = {
    async onBeforeCollect() {
      omitVitestMembers(host.global)
      sendMessage(`{"file":${enterFile()}}`)
      quotas.byStop = await postAll({ ask: { quotas: null }, file: workerState().filepath })
    },

    /** @param {any} task */
    onBeforeTryTask(task) {
      withStore(undefined, () => {
        sendMessage(`{"running":${enterAttempt(task)}}`)
        storesOfTests.set(task, storage.getStore())
      })()
      reportTimeout(+task.timeout)
      if (!overheadReporters.has(task)) overheadReporters.set(task, measureOverhead(/** @type {any} */ (storesOfTests.get(task))))
      void postAll()
    },

    /** @param {object} task */
    onAfterRunTask(task) {
      storesOfTests.delete(task)
      overheadReporters.get(task)?.()
      overheadReporters.delete(task)
      void postAll()
    },

    onAfterRunFiles: () => postAll(),
  }

  return (runner) => {
    const ownRunTask = runner.runTask?.bind(runner)
    // Vitest's own exports are not there until its page is prepared.
    defineProperty(runner, 'runTask', {
      get() {
        const run = ownRunTask ?? testRunner()
        return run && ((/** @type {object} */ task) => withStore(storesOfTests.get(task), run)(task))
      },
    })
    for (const [name, ours] of Object.entries(methods)) {
      const own = runner[name]
      runner[name] = (/** @type {unknown[]} */ ...args) => {
        const goOn = () => own && apply(own, runner, args)
        return /** @type {any} */ (ours)(args[0])?.then(goOn) ?? goOn()
      }
    }
  }
}
