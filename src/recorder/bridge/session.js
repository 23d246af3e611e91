// The pipes of one page or isolate, which to vitrace is a worker.
import { dirname } from 'node:path'
import { openPipes } from '../runtime/pipes.js'

/** The test files that the runtime has started. @type {Set<string>} */
export const startedFiles = new Set()

export class Session {
  /** @type {ReturnType<typeof openPipes> | undefined} */
  #pipes
  #isClosed = false

  /** @param {Parameters<import('../web/runner.js').Send>[0]} message */
  take({ log, broke, ask, file }) {
    if (this.#isClosed) return null
    this.#pipes ??= openPipes(process, dirname(import.meta.dirname))
    if (file) startedFiles.add(file)
    if (broke) this.tell({ broke })
    const bytes = Buffer.concat(log?.map((batch) => Buffer.from(batch, 'base64')) ?? [])
    this.#pipes.write(bytes, bytes.length)
    return ask ? this.#pipes.ask(ask) : null
  }

  /** @param {object} message One of `messages.rs`'s. */
  tell(message) {
    const json = JSON.stringify(message)
    const byteLength = Buffer.byteLength(json)
    // A `MESSAGE` record of `runtime/buffer.js`.
    const record = Buffer.alloc(8 + 8 * Math.ceil(byteLength / 8))
    record.writeInt32LE(byteLength, 4)
    record.write(json, 8)
    this.take({ log: [record.toString('base64')] })
  }

  close() {
    if (!this.#isClosed) this.#pipes?.close()
    this.#isClosed = true
  }
}
