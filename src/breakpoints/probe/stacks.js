// Takes the stack as V8's call sites, and sends each distinct one only once.
import { Error, Map, UNLIMITED, posix, quote } from '../../probe/host.js'

/** Frames of Vitest and Node count too. */
const RECORDED_FRAMES = 64
const REMEMBERED_STACKS = 1024

Error.prepareStackTrace = (_, frames) => frames

/**
 * The frames below the latest call of `entry`.
 * @param {Function} entry @param {boolean} isWhole @returns {NodeJS.CallSite[]}
 */
export function framesBelow(entry, isWhole) {
  const holder = { stack: [] }
  Error.stackTraceLimit = isWhole ? UNLIMITED : RECORDED_FRAMES + 1
  Error.captureStackTrace(holder, entry)
  return holder.stack
}

/** As a list of `RawFrame`. @param {NodeJS.CallSite[]} frames */
function framesJson(frames) {
  return `[${frames.map((frame) => `[${quote(frame.getFileName() ?? '')},${frame.getLineNumber()},${frame.getColumnNumber()},${frame.isAsync()}]`)}]`
}

export class Stacks {
  /** @type {Map<string, number>} */
  #known = new Map()
  /** A number for each script, or 0 for one that holds none of the user's code. @type {Map<string | null | undefined, number>} */
  #scripts = new Map()
  #send

  /** @param {(message: string) => void} send */
  constructor(send) {
    this.#send = send
  }

  /** @param {NodeJS.CallSite} frame */
  #scriptOf(frame) {
    const name = frame.getFileName()
    let script = this.#scripts.get(name)
    if (script === undefined) {
      script = name && /^(?:\/|file:|[A-Za-z]:\/)(?!.*\/node_modules\/@?vitest\/)/.test(posix(name)) ? this.#scripts.size + 1 : 0
      this.#scripts.set(name, script)
    }
    return script
  }

  /** Equal for equal stacks. @param {NodeJS.CallSite[]} frames @param {number} first */
  #key(frames, first) {
    let key = frames.length > RECORDED_FRAMES ? '+' : ''
    for (let index = first; index < frames.length && index < RECORDED_FRAMES; index++) {
      const script = this.#scriptOf(frames[index])
      if (script) key += `${script}:${frames[index].getPosition()} `
    }
    return key
  }

  /** The number by which vitrace knows the frames from `first` on. @param {NodeJS.CallSite[]} frames @param {number} first */
  number(frames, first) {
    const key = this.#key(frames, first)
    let number = this.#known.get(key)
    if (number === undefined) {
      if (this.#known.size === REMEMBERED_STACKS) this.#known.clear()
      number = this.#known.size
      this.#known.set(key, number)
      const kept = frames.slice(first, RECORDED_FRAMES).filter((frame) => this.#scriptOf(frame))
      this.#send(`{"stack":[${number},${framesJson(kept)},${frames.length > RECORDED_FRAMES}]}`)
    }
    return number
  }
}
