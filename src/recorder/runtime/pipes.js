// The pipes to vitrace. All use of them is synchronous, so what was written survives a crash. `listener.rs` has the other ends.
// Vitest's main process loads this file too, so it imports nothing.

const NEWLINE = 10
const LONGEST_WAIT_MS = 60_000

/** Asks for pipes of its own in this folder, and waits until they are there. @param {NodeJS.Process} process @param {string} folder */
export function openPipes(process, folder) {
  const { closeSync, constants, existsSync, openSync, readSync, writeSync } = process.getBuiltinModule('node:fs')
  const { allocUnsafeSlow, prototype } = /** @type {any} */ (process.getBuiltinModule('node:buffer').Buffer)
  const { utf8Write, utf8Slice, set } = prototype
  const { apply } = Reflect
  const shortBuffer = allocUnsafeSlow(1 << 17)
  let reply = shortBuffer
  // macOS wakes a FIFO's reader only when a write has ended, so one of more than its 8 KiB would wait for ever.
  const longestWrite = process.platform === 'darwin' ? 4096 : Infinity
  const { min } = Math

  /** @param {number} pipe @param {string} text */
  function writeAll(pipe, text) {
    const buffer = text.length * 3 <= shortBuffer.length ? shortBuffer : allocUnsafeSlow(text.length * 3)
    writeBytes(pipe, buffer, apply(utf8Write, buffer, [text]))
  }

  /** @param {number} pipe @param {Uint8Array} buffer @param {number} length */
  function writeBytes(pipe, buffer, length) {
    for (let done = 0; done < length; ) done += writeSync(pipe, buffer, done, min(length - done, longestWrite))
  }

  const start = process.platform === 'win32' ? `\\\\.\\pipe\\${folder.slice(folder.lastIndexOf('\\') + 1)}-` : `${folder}/`
  const never = new Int32Array(new SharedArrayBuffer(4))
  const deadline = Date.now() + LONGEST_WAIT_MS
  const waitMore = () => Date.now() < deadline && Atomics.wait(never, 0, 0, 0.2)

  /** On Windows a pipe is busy while another worker has it. @param {string} pipe @param {number} flags */
  function open(pipe, flags) {
    for (;;) {
      try {
        return openSync(start + pipe, flags)
      } catch (error) {
        if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'EBUSY' || !waitMore()) throw error
      }
    }
  }

  const name = `${process.pid}-${process.hrtime.bigint()}`
  const hello = open('hello', constants.O_WRONLY)
  writeAll(hello, `${name}\n`)
  closeSync(hello)
  while (!existsSync(`${folder}/${name}.ready`) && waitMore());
  const log = open(`${name}.log`, constants.O_WRONLY)
  const replies = open(`${name}.replies`, constants.O_RDONLY)
  const requests = open(`${name}.requests`, constants.O_WRONLY)

  return {
    write: (/** @type {Uint8Array} */ bytes, /** @type {number} */ length) => writeBytes(log, bytes, length),

    /** @param {object} request One of `messages.rs`'s. @returns {any} */
    ask(request) {
      writeAll(requests, `${JSON.stringify(request)}\n`)
      for (let length = 0; ; ) {
        if (length === reply.length) {
          const larger = allocUnsafeSlow(4 * length)
          apply(set, larger, [reply])
          reply = larger
        }
        const added = readSync(replies, reply, length, reply.length - length, null)
        if (added === 0) throw new Error('vitrace has closed its pipe')
        length += added
        if (reply[length - 1] === NEWLINE) return JSON.parse(apply(utf8Slice, reply, [0, length]))
      }
    },

    close: () => [log, replies, requests].forEach((pipe) => closeSync(pipe)),
  }
}
