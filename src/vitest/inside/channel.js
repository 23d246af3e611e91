// The socket to vitrace. `channel.rs` has the other end, and `messages.rs` the lines.
import { readFileSync } from 'node:fs'
import { connect } from 'node:net'
import { createInterface } from 'node:readline'

/** @type {{ address: { port: number, token: string }, inspectorHost: string, filters: string[], testLine: number | null, isPlain: boolean, tool: object | null }} */
export const settings = JSON.parse(readFileSync(new URL('settings.json', import.meta.url), 'utf8'))

const socket = connect({ host: '127.0.0.1', port: settings.address.port, noDelay: true }).unref()
socket.write(settings.address.token)
const orders = createInterface({ input: socket })[Symbol.asyncIterator]()

/** @param {object} report @returns {Promise<unknown>} */
export function send(report) {
  const line = JSON.stringify(report, (_, value) => (typeof value === 'string' ? value.toWellFormed() : value))
  return new Promise((resolve) => socket.write(`${line}\n`, resolve))
}

/** Waits for vitrace's next command, without keeping the process alive. @returns {Promise<any>} */
export async function receiveCommand() {
  const { value, done } = await orders.next()
  if (done) process.exit(1)
  return JSON.parse(value)
}

/** @returns {Promise<any>} */
export function nextOrder() {
  // Only this wait keeps Vitest alive, so that one that fails can exit at once.
  socket.ref()
  return receiveCommand().finally(() => socket.unref())
}
