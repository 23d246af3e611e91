// Writes the events that both `recording.js` and `tail.js` produce.
import { FRAME, SELECT_FRAME, STEP, TEST, VARIABLE, createHeader, writeNumbers, writeRecord } from './buffer.js'
import { encodeText, encodeValue } from './constants.js'

/** @import { Layout } from './scripts.js' */

/** @param {string} test The JSON of `currentTest`. */
export function writeTest(test) {
  writeRecord(TEST, encodeText(test))
}

/**
 * @param {number} call @param {Layout} layout @param {number} step The call's latest step. @param {number} site The site of that step.
 * @param {number} caller The call below it, or 0. @param {number} callerScript The id of the caller's script. @param {number} callerOffset The offset there.
 */
export function writeFrame(call, layout, step, site, caller, callerScript, callerOffset) {
  writeNumbers(createHeader(FRAME, 0, site), layout.id, 4, call, step, caller, callerScript * 2 ** 32 + callerOffset)
}

/** @param {number} call */
export function writeSelectFrame(call) {
  writeNumbers(SELECT_FRAME, 0, 1, call)
}

/** @param {number} slot @param {unknown} value As `inspectValue` returns it. */
export function writeVariable(slot, value) {
  writeRecord(createHeader(VARIABLE, 0, slot), encodeValue(value))
}

/** @param {number} site @param {number} depth @param {boolean} hasCallers */
export function writeStep(site, depth, hasCallers) {
  writeRecord(createHeader(STEP, depth, site), hasCallers ? 1 : 0)
}
