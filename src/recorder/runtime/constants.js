// Encodes a primitive or an object id as one 32-bit integer, its code. The low two bits are a tag. A value that does not
// fit is defined once in a table of constants, and its code is its index there.
import { Map } from '../../probe/host.js'
import { MAX_STRING, encodeShallow } from '../../probe/values.js'
import { CLEAR_CONSTANTS, DEFINE_NUMBER, DEFINE_STRING, DEFINE_TEXT, writeNumbers, writeRecord, writeText } from './buffer.js'
import { NOT_USED, serializeMarker } from './markers.js'

const [OBJECT_TAG, CONSTANT_TAG, KEYWORD_TAG] = [1, 2, 3]
const [UNDEFINED, NULL, FALSE, TRUE, NOT_USED_CODE] = [0, 1, 2, 3, 4].map((index) => (index << 2) | KEYWORD_TAG)
/** The table is cleared at either size, which bounds the memory of both processes. */
const MAX_CONSTANTS = 1 << 15
const MAX_CHARACTERS = 4 << 20

/** Maps a string to its code. @type {Map<string, number>} */
const stringCodes = new Map()
/** Maps a text that is not to be quoted, such as JSON, to its code. @type {Map<string, number>} */
const textCodes = new Map()
let constantCount = 0
let characterCount = 0

/** Invalidates all codes of constants if the table is full. No code may be held across this call. */
export function clearConstantsIfFull() {
  if (constantCount < MAX_CONSTANTS && characterCount < MAX_CHARACTERS) return
  stringCodes.clear()
  textCodes.clear()
  writeRecord(CLEAR_CONSTANTS, 0)
  constantCount = characterCount = 0
}

/** @param {number} opcode @param {Map<string, number>} codes @param {string} text */
function defineConstant(opcode, codes, text) {
  writeText(opcode, text)
  const code = (constantCount++ << 2) | CONSTANT_TAG
  characterCount += text.length
  codes.set(text, code)
  return code
}

/** @param {string} text JSON, or a fragment of it. */
export function encodeText(text) {
  return textCodes.get(text) ?? defineConstant(DEFINE_TEXT, textCodes, text)
}

/** Returns 0 if JSON cannot hold `text` as it is. @param {string} text */
export function encodeString(text) {
  if (text.length > MAX_STRING) return 0
  return stringCodes.get(text) ?? (text.isWellFormed() ? defineConstant(DEFINE_STRING, stringCodes, text) : 0)
}

/** @param {unknown} value A primitive, a marker, or the snapshot of an object. @returns {number} */
export function encodeValue(value) {
  if (typeof value === 'number') return (value << 2) >> 2 === value && (value !== 0 || 1 / value > 0) ? value << 2 : encodeNumber(value)
  if (typeof value === 'object') return value === null ? NULL : (/** @type {{ id: number }} */ (value).id << 2) | OBJECT_TAG
  if (typeof value === 'boolean') return value ? TRUE : FALSE
  if (value === undefined) return UNDEFINED
  if (value === NOT_USED) return NOT_USED_CODE
  return (typeof value === 'string' && encodeString(value)) || encodeAsJson(value)
}

/** @param {number} value */
function encodeNumber(value) {
  if (value === 0 || value - value !== 0) return encodeAsJson(value)
  writeNumbers(DEFINE_NUMBER, 0, 1, value)
  return (constantCount++ << 2) | CONSTANT_TAG
}

/** @param {unknown} value */
function encodeAsJson(value) {
  return encodeText(serializeMarker(value) ?? encodeShallow(value, 0))
}
