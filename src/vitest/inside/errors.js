// Errors, in the form of `ReportedError`.

import { inspect } from 'node:util'

/** @import { Vitest } from 'vitest/node' */
/**
 * @typedef {object} TestError As thrown, or as Vitest has copied it from a worker.
 * @property {string} [name]
 * @property {string} [message]
 * @property {{ file: string, line: number, column: number }[]} [stacks] The stack, where Vitest has mapped it.
 * @property {unknown} [diff]
 * @property {unknown} [cause]
 * @property {unknown} [errors]
 * @property {string} [VITEST_TEST_PATH]
 */

export const MAX_TEXT = 16_384
const MAX_CAUSES = 10
/** Vitest takes the names of vitrace's scripts for paths within its root. */
const OWN_CODE = /(?:^|\/)vitrace:\w+$/

/** Anything can be thrown. @param {any} error */
function messageOf(error) {
  const words = [error?.name, error?.message].filter((part) => typeof part === 'string' && part)
  return Object(error) === error ? words.join(': ') : String(error)
}

/** @param {TestError} error */
function causesOf(error) {
  const chain = new Set([/** @type {any} */ (error)])
  for (const link of chain) {
    const causes = [link?.cause, ...(Array.isArray(link?.errors) ? link.errors : [])].filter((cause) => cause !== undefined)
    for (const cause of causes) if (chain.size <= MAX_CAUSES) chain.add(cause)
  }
  // In printing a cause, Vitest 4 puts these words into its name.
  return [...chain].slice(1).map((cause) => messageOf(cause).replace(/^Caused by: /, '') || inspect(cause, { depth: 1, breakLength: Infinity }))
}

/** @param {TestError} error */
export function reported(error) {
  const { diff, stacks = [], VITEST_TEST_PATH: testFile } = error ?? {}
  const [message, causes, shownDiff] = [messageOf(error), causesOf(error), typeof diff === 'string' ? diff : undefined]
  return {
    testFile,
    message: message.slice(0, MAX_TEXT),
    diff: shownDiff?.slice(0, MAX_TEXT),
    diffCut: (shownDiff ?? '').length > MAX_TEXT,
    causes: causes.map((cause) => cause.slice(0, MAX_TEXT)),
    cut: [message, shownDiff ?? '', ...causes].some((text) => text.length > MAX_TEXT),
    stack: stacks.filter(({ file, line, column }) => line > 0 && column >= 0 && !OWN_CODE.test(file)).map(({ file, line, column }) => [file, line, column]),
  }
}

/**
 * No reporter is told of an error in a teardown, nor on Vitest 4 of one in `globalSetup`. They are only logged.
 * @param {Vitest} vitest @param {(stage: 'setup' | 'teardown', error: any) => void} listener
 */
export function onLoggedError({ logger }, listener) {
  const { error: logError, printError } = logger
  logger.error = (...words) => {
    if (words[0] === 'error during close') listener('teardown', words[1])
    logError.apply(logger, words)
  }
  logger.printError = (error, options) => {
    // Printing maps its stack.
    printError.call(logger, error, options)
    listener('setup', error)
  }
}
