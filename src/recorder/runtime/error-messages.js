// Restores an error message in which V8 has quoted an instrumented function or class. V8 reads that text from the
// script and has no hook for a new error, so the message is restored wherever an error is first caught or formatted.
import { apply, defineProperty, getOwnPropertyDescriptor, nativeException, originals, ownValue, types } from '../../probe/host.js'
import { getInstrumentedPosition, listScripts, removeInsertions } from './scripts.js'

/** V8's `Object::NoSideEffectsToString` truncates a longer text to its head, `OMISSION` and its last two characters. */
const MAX_QUOTE_LENGTH = 128
const HEAD_LENGTH = 111
const OMISSION = '...<omitted>...'

/** @param {string} text */
function formatQuote(text) {
  return text.length > MAX_QUOTE_LENGTH ? text.slice(0, HEAD_LENGTH) + OMISSION + text.slice(-2) : text
}

/** Returns `message` as it would be without instrumentation. @param {string} message */
function restoreMessage(message) {
  if (!message.includes(OMISSION) && !message.includes('\v\f\v')) return message
  for (const script of listScripts()) {
    for (const [start, end] of script.definitions) {
      // An arrow function's text ends somewhere in the insertions at `end`.
      const [first, minEnd, maxEnd] = [start, end - 1, end].map((offset) => getInstrumentedPosition(script, offset))
      const text = script.code.slice(first, minEnd + 1)
      if (!message.includes(text.slice(0, HEAD_LENGTH))) continue
      for (let position = maxEnd; position > minEnd; position--) {
        message = message.replaceAll(formatQuote(script.code.slice(first, position)), () => formatQuote(removeInsertions(text)))
      }
    }
  }
  return message
}

/** Restores the own `message` property of `error`, which may be any value. @param {unknown} error */
export function restoreError(error) {
  const message = types.isNativeError(error) && ownValue(error, 'message')
  if (typeof message !== 'string') return
  const value = restoreMessage(message)
  if (value !== message) defineProperty(/** @type {object} */ (error), 'message', { value })
}

/** The `message` of a `DOMException`, as thrown by `structuredClone` and `postMessage`, is an inherited getter. */
export function interceptExceptionMessages() {
  const original = getOwnPropertyDescriptor(nativeException, 'message')?.get
  if (!original) return
  const get = new Proxy(original, { apply: (_, exception) => restoreMessage(apply(original, exception, [])) })
  originals.set(get, original)
  defineProperty(nativeException, 'message', { get })
}
