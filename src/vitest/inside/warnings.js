// The warnings that Vitest prints without failing the run: async leaks, and processes that do not exit.
import { fileURLToPath } from 'node:url'
import { send } from './channel.js'

/** @import { Vitest } from 'vitest/node' */

const STACK_FRAME = /^\s*at (?:.*? \(|async )?(.+):(\d+):\d+\)?$/gm
const POOL_TIMEOUT = /^\[vitest-pool\]: (?:Timeout terminating|Failed to terminate) /

/** Sends each distinct leak that `detectAsyncLeaks` found. Vitest has had it since 4.1. @param {Vitest} vitest */
export function sendLeaks({ state }) {
  const leaks = Array.from(state.leakSet ?? [], ({ type, filename, stack }) => ({
    resourceType: type,
    testFile: filename,
    stack: Array.from(stack.matchAll(STACK_FRAME), ([, file, line]) => [file.startsWith('file:') ? fileURLToPath(file) : file, Number(line)]),
  }))
  for (const leak of new Map(leaks.map((leak) => [JSON.stringify(leak), leak])).values()) void send({ leak })
}

/** Sends the warning for a Vitest that is still alive after `teardownTimeout`. @param {Vitest} vitest */
export function sendCloseTimeout({ config, state }) {
  // Only Vitest 3 lists causes.
  const causes = /** @type {any} */ (state).getProcessTimeoutCauses?.() ?? []
  const summary = `close timed out after ${config.teardownTimeout}ms. Something prevents its process from exiting; its \`hanging-process\` reporter lists the open handles.`
  return send({ exitTimeout: { message: [summary, ...causes].join('\n') } })
}

/** Sends the pool's warnings about workers that do not exit, which no reporter is told of. @param {Vitest} vitest */
export function forwardPoolTimeouts({ logger }) {
  const logError = logger.error
  logger.error = (...args) => {
    if (typeof args[0] === 'string' && POOL_TIMEOUT.test(args[0])) void send({ exitTimeout: { message: args[0] } })
    logError.apply(logger, args)
  }
}
