// The clock and the random numbers that a test is given. A recording logs them, and a second run is given the same.
//
// Both go by the step and by the count of readings within it, so a stray reading, such as one of Vitest's own, shifts
// nothing after its step.
import { Map, String } from '../../probe/host.js'
import { storage } from '../../probe/storage.js'
import { INPUT, writeNumbers } from './buffer.js'
import { encodeText } from './constants.js'
import { calls } from './frames.js'
import { getStepCount } from './recording.js'
import { secondRun } from './questions.js'
import { callSites } from './stacks.js'

/** Only a reading that differs from the one before is logged, and no more than these. */
const MOST_READINGS = 200_000
/** Takes the place of a reading once there are too many. */
const NOT_LOGGED = '?'
const RUNNER = /^node:|[/\\]node_modules[/\\](?:vitest|@vitest|vite|vite-node|tinypool)[/\\]/
const { random: ownRandom, floor } = Math

let loggedReadings = 0

/** @param {string} track @param {number} step @param {number} count @param {string} text */
function writeInput(track, step, count, text) {
  writeNumbers(INPUT, encodeText(text), 3, encodeText(track), step, count)
}

/** One source's readings: those within the workspace's calls, those in what these set going, or those of a library's own. */
class Track {
  step = -1
  /** How many readings came before this one in its step. */
  count = 0
  latest = ''
  /** Those of the first run. @type {[step: number, count: number, text: string][] | undefined} */
  recorded
  next = 0

  /** @param {string} name */
  constructor(name) {
    this.name = name
  }

  advance() {
    const step = getStepCount()
    this.count = step === this.step ? this.count + 1 : 0
    this.step = step
  }

  /** What the first run had at this point, if that is known. */
  recall() {
    const recorded = (this.recorded ??= secondRun.inputs[this.name] ?? [])
    const isDue = (/** @type {[number, number, string]} */ [step, count]) => step < this.step || (step === this.step && count <= this.count)
    while (this.next < recorded.length && isDue(recorded[this.next])) this.next++
    const text = recorded[this.next && this.next - 1]?.[2]
    return text === NOT_LOGGED ? undefined : text
  }

  /** @param {string} text */
  note(text) {
    if (loggedReadings >= MOST_READINGS) text = NOT_LOGGED
    if (text === this.latest) return
    loggedReadings++
    writeInput(this.name, this.step, this.count, text)
    this.latest = text
  }
}

/** @type {Map<string, Track[]>} */
const tracks = new Map()

/** Nothing for a reading that is no work of the test's. @param {string} source */
function trackOf(source) {
  const own = tracks.getOrInsertComputed(source, () => ['', '-later', '-library'].map((kind) => new Track(source + kind)))
  if (secondRun.isOver) return undefined
  return calls.top ? own[0] : storage.getStore()?.context ? own[1] : isLibraryReading() ? own[2] : undefined
}

/** A library may read as it is imported, before any call. Vitest reads too, as often as timing has it. */
function isLibraryReading() {
  const names = callSites(isLibraryReading, 8).map((site) => site.getScriptNameOrSourceURL())
  const reader = names.find((name) => name && !name.startsWith('vitrace:'))
  return Boolean(reader && !RUNNER.test(reader))
}

/** @template {number | bigint} T @param {string} clock @param {T} real @returns {T} */
export function readClock(clock, real) {
  const track = trackOf(clock)
  if (!track) return real
  // What a question reads is not the test's own reading.
  if (!secondRun.isAsking) track.advance()
  const recorded = track.recall()
  if (!secondRun.isAsking) track.note(recorded ?? String(real))
  return recorded === undefined ? real : /** @type {T} */ (typeof real === 'bigint' ? BigInt(recorded) : +recorded)
}

/** @type {number[] | undefined} */
let seed

function seedWords() {
  if (seed) return seed
  const track = new Track('seed')
  track.advance()
  const text = track.recall() ?? [0, 1, 2].map(() => floor(ownRandom() * 2 ** 32)).join(',')
  writeInput('seed', 0, 0, text)
  return (seed = text.split(',').map(Number))
}

/** The state of an sfc32 generator for each track, which starts anew in each step. @type {Map<Track, Int32Array>} */
const generators = new Map()

/** @param {Int32Array} state */
function nextWord(state) {
  const word = (state[0] + state[1] + state[3]++) | 0
  state[0] = state[1] ^ (state[1] >>> 9)
  state[1] = state[2] + (state[2] << 3)
  state[2] = ((state[2] << 21) | (state[2] >>> 11)) + word
  return word >>> 0
}

/** Takes the place of what `Math.random` gave. @param {number} real */
export function drawNumber(real) {
  const track = !secondRun.isAsking && trackOf('random')
  if (!track) return real
  track.advance()
  const state = generators.getOrInsertComputed(track, () => new Int32Array(4))
  if (track.count === 0) {
    const words = seedWords()
    ;[state[0], state[1], state[2], state[3]] = [words[0] ^ track.step, words[1] ^ track.name.length, words[2], 1]
    for (let round = 0; round < 16; round++) nextWord(state)
  }
  return ((nextWord(state) >>> 5) * 2 ** 26 + (nextWord(state) >>> 6)) / 2 ** 53
}

/** A text that stands for one draw of secure bytes, or nothing if that is no work of the test's. */
export function nameDraw() {
  const track = !secondRun.isAsking && trackOf('bytes')
  if (!track) return undefined
  track.advance()
  return `${seedWords()} ${track.name} ${track.step} ${track.count}`
}
