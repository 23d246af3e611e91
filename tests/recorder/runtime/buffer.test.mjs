import assert from 'node:assert/strict'
import { test } from 'node:test'
import { createRandom } from './setup.mjs'

const buffer = await import('../../../src/recorder/runtime/buffer.js')
const { clearConstantsIfFull, encodeValue } = await import('../../../src/recorder/runtime/constants.js')

const writes = []
buffer.setOutput((bytes, length) => writes.push(Buffer.from(bytes.slice(0, length))))
const constants = []

/** Flushes the buffer, and returns the value of each `VARIABLE` record and the text of each message. */
function readOutput() {
  buffer.flush()
  const results = []
  // Each write must consist of whole records.
  for (const bytes of writes.splice(0)) {
    for (let offset = 0; offset < bytes.length; ) {
      const [opcode, argument] = [bytes.readInt32LE(offset) & 31, bytes.readInt32LE(offset + 4)]
      const text = opcode <= buffer.DEFINE_TEXT ? bytes.toString('utf8', offset + 8, offset + 8 + argument) : undefined
      if (opcode === buffer.MESSAGE) results.push(text)
      if (opcode === buffer.DEFINE_STRING) constants.push(text)
      if (opcode === buffer.DEFINE_TEXT) constants.push(JSON.parse(text))
      if (opcode === buffer.DEFINE_NUMBER) constants.push(bytes.readDoubleLE(offset + 8))
      if (opcode === buffer.CLEAR_CONSTANTS) constants.length = 0
      if (opcode === buffer.VARIABLE) results.push([argument >> 2, { id: argument >> 2 }, constants[argument >> 2], [undefined, null, false, true][argument >> 2]][argument & 3])
      offset += 8 + (text === undefined ? 8 * Number(opcode === buffer.DEFINE_NUMBER) : 8 * Math.ceil(argument / 8))
    }
  }
  return results
}

function roundTrip(values) {
  for (const value of values) {
    clearConstantsIfFull()
    buffer.writeRecord(buffer.VARIABLE, encodeValue(value))
  }
  return readOutput()
}

test('values survive full buffers and cleared tables', () => {
  const random = createRandom(1)
  const generators = [
    () => random(2000) - 1000,
    () => (random(2) ? 1 : -1) * (2 ** (27 + random(7)) + random(3) - 1),
    () => random(1000) / 7,
    () => `é🙂"\\\n${random(50_000)}`.repeat(1 + random(9)),
    () => [undefined, null, false, true, '', { id: 1 + random(1000) }][random(6)],
  ]
  const values = Array.from({ length: 150_000 }, () => generators[random(generators.length)]())
  assert.deepEqual(roundTrip(values), values)
  assert.ok(constants.length < 40_000)
})

test('a value that JSON cannot hold gets its typed form', () => {
  assert.deepEqual(roundTrip([-0, NaN, 7n, '\ud83d', Symbol('s'), 'x'.repeat(4097)]), [
    { type: 'number', text: '-0' },
    { type: 'number', text: 'NaN' },
    { type: 'bigint', text: '7' },
    { type: 'string', length: 1, text: '\\ud83d', escaped: true },
    { type: 'symbol', text: 'Symbol(s)' },
    { type: 'string', length: 4097, text: 'x'.repeat(4096), cut: true },
  ])
})

test('a message of any size keeps its order, and does not count towards a chunk', () => {
  for (const length of [0, 7, 43_680, 43_690, 1_000_000]) {
    const [message, cellCount] = ['€'.repeat(length), buffer.getCellCount()]
    buffer.writeRecord(buffer.VARIABLE, encodeValue(1))
    buffer.writeMessage(message)
    buffer.writeRecord(buffer.VARIABLE, encodeValue(2))
    assert.deepEqual(readOutput(), [1, message, 2])
    assert.equal(buffer.getCellCount(), cellCount + 2)
  }
})
