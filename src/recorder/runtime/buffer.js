// The binary buffer through which a worker sends events and messages to vitrace. `wire.rs` decodes it.
//
// A record is a sequence of 8-byte cells. Its first cell has a header and an argument, as 32-bit integers. `length` is
// updated last, so a stack overflow cannot leave a partial record.
import { Uint8Array, state, writeUtf8 } from '../../probe/host.js'
import { startTiming, stopTiming } from './cost.js'

/** The opcodes, in the low 5 bits of a header. */
export const [MESSAGE, DEFINE_STRING, DEFINE_TEXT, DEFINE_NUMBER, CLEAR_CONSTANTS, START_CHUNK, TEST, FRAME, WAITER, SELECT_FRAME] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
export const [VARIABLE, OBJECT_MEMBERS, OBJECT_JSON, CALL, STEP, OPERATION, THROW, CAUGHT, RETURNED, THREW] = [10, 11, 12, 13, 14, 15, 16, 17, 18, 19]
export const [CLOSED, SETTLED, ERROR_COUNT, TIMEOUT, INPUT, COUNTED_STEPS] = [20, 21, 22, 23, 24, 25]

const CAPACITY_CELLS = 1 << 14

const memory = new ArrayBuffer(8 * CAPACITY_CELLS)
const [bytes, integers, floats] = [new Uint8Array(memory), new Int32Array(memory), new Float64Array(memory)]
/** Number of cells that have not been flushed. */
let length = 0
/** Number of flushed cells, less all those of messages, whose size can vary between runs. */
let baseCellCount = 0
/** @type {(bytes: Uint8Array, length: number) => void} */
let writeOutput

/** @param {typeof writeOutput} write Takes the first `length` of `bytes`, which are reused once it returns. */
export function setOutput(write) {
  writeOutput = write
  state.sendTiming = (json) => sendMessage(`{"timing":${json}}`)
}

/** Returns the size of all events so far. */
export function getCellCount() {
  return baseCellCount + length
}

export function flush() {
  if (length === 0) return
  writeOutput(bytes, 8 * length)
  baseCellCount += length
  length = 0
}

/** A write blocks while vitrace is behind, so its time is measured. */
function flushFullBuffer() {
  const isOutermost = startTiming()
  flush()
  if (isOutermost) stopTiming()
}

/** @param {number} opcode @param {number} depth At most 15. @param {number} operand At most 23 bits. */
export function createHeader(opcode, depth, operand) {
  return opcode | (depth << 5) | (operand << 9)
}

/** Writes a record of one cell. @param {number} header @param {number} argument */
export function writeRecord(header, argument) {
  if (length === CAPACITY_CELLS) flushFullBuffer()
  integers[2 * length] = header
  integers[2 * length + 1] = argument
  length++
}

/**
 * Writes a record whose first cell is followed by the first `count` of four numbers, which may exceed 32 bits.
 * @param {number} header @param {number} argument @param {number} count @param {number} first
 */
export function writeNumbers(header, argument, count, first, second = 0, third = 0, fourth = 0) {
  if (length + 5 > CAPACITY_CELLS) flushFullBuffer()
  integers[2 * length] = header
  integers[2 * length + 1] = argument
  floats[length + 1] = first
  floats[length + 2] = second
  floats[length + 3] = third
  floats[length + 4] = fourth
  length += 1 + count
}

/** Writes a record that consists of the first `count` of `source`. @param {Int32Array} source @param {number} count */
export function writeIntegers(source, count) {
  const cellCount = (count + 1) >> 1
  if (length + cellCount > CAPACITY_CELLS) flushFullBuffer()
  for (let index = 0, start = 2 * length; index < count; index++) integers[start + index] = source[index]
  length += cellCount
}

/** Writes a record whose argument is the byte length of `text`, which follows as UTF-8. Returns its cell count. @param {number} header @param {string} text */
export function writeText(header, text) {
  const maxCellCount = 2 + ((3 * text.length) >>> 3)
  if (length + maxCellCount > CAPACITY_CELLS) flushFullBuffer()
  if (maxCellCount <= CAPACITY_CELLS) {
    const cellCount = fillTextRecord(header, text, bytes, integers, length)
    length += cellCount
    return cellCount
  }
  const largeBytes = new Uint8Array(8 * maxCellCount)
  const cellCount = fillTextRecord(header, text, largeBytes, new Int32Array(largeBytes.buffer), 0)
  writeOutput(largeBytes, 8 * cellCount)
  baseCellCount += cellCount
  return cellCount
}

/** @param {number} header @param {string} text @param {Uint8Array} byteView @param {Int32Array} integerView @param {number} cellIndex */
function fillTextRecord(header, text, byteView, integerView, cellIndex) {
  const byteLength = writeUtf8(text, byteView, 8 * cellIndex + 8)
  integerView[2 * cellIndex] = header
  integerView[2 * cellIndex + 1] = byteLength
  return 1 + ((byteLength + 7) >>> 3)
}

/** Buffers a `Message` of `messages.rs`. @param {string} json */
export function writeMessage(json) {
  const cellCount = writeText(MESSAGE, json)
  baseCellCount -= cellCount
}

/** Like `writeMessage`, and flushes. @param {string} json */
export function sendMessage(json) {
  writeMessage(json)
  flush()
}
