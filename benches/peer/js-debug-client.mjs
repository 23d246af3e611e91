// The peer that vitrace is measured against: a plain DAP client that stops a Vitest run in stock js-debug, as an
// editor would, and reads the stack and the locals at each stop. It prints its timings as JSON.
import { spawn } from 'node:child_process'
import { EventEmitter, once } from 'node:events'
import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs'
import { connect } from 'node:net'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { createInterface } from 'node:readline'
import { parseArgs } from 'node:util'

/** @import { DebugProtocol as Dap } from '../../.tools/dev/node_modules/@vscode/debugprotocol/lib/debugProtocol.js' */

const USAGE = `node js-debug-client.mjs --adapter SERVER.js --cwd FOLDER --test FILE --at FILE:LINE [--stops N] [--relay PROGRAM]

Files are relative to FOLDER, which holds node_modules/vitest. The line must run at least N times (default 20).
PROGRAM removes delayed ACKs from both of js-debug's connections; \`cargo build --example relay\` builds it.`

/** Levels of members under a local. */
const DEPTH = 2
const DEADLINE_MS = 600_000

const text = /** @type {const} */ ({ type: 'string' })
const { values: options } = parseArgs({ options: { adapter: text, cwd: text, test: text, at: text, stops: text, relay: text } })
const [, file, line] = /^(.+):(\d+)$/.exec(options.at ?? '') ?? []
const stops = Number(options.stops ?? 20)
if (!options.adapter || !options.cwd || !options.test || !file || !(stops >= 1)) fail(USAGE)
const cwd = realpathSync(options.cwd)
const source = { path: realpathSync(resolve(cwd, file)) }

const scratch = mkdtempSync(join(tmpdir(), 'js-debug-client-'))
/** @type {import('node:child_process').ChildProcess[]} */
const children = []
process.on('exit', () => {
  // Each leads a group, since a signal to Vitest alone leaves its worker waiting.
  for (const { pid, exitCode, signalCode } of children) if (pid && exitCode === null && !signalCode) process.kill(-pid, 'SIGKILL')
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 })
})
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130))
setTimeout(() => fail(`No result within ${DEADLINE_MS / 1000} s.`), DEADLINE_MS)

/** @param {string} message @returns {never} */
function fail(message) {
  console.error(message)
  process.exit(1)
}

/**
 * Starts a program, and waits until it prints a match for `pattern`.
 * @param {string} program @param {string[]} args @param {RegExp} pattern @param {Record<string, string>} [env]
 * @returns {Promise<{ pid: number | undefined, found: string }>}
 */
function start(program, args, pattern, env) {
  const child = spawn(program, args, { cwd, detached: true, env: { ...process.env, TMPDIR: scratch, ...env } })
  children.push(child)
  return new Promise((ready, ended) => {
    let printed = ''
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (said) => {
        printed = `${printed}\n${said}`.slice(-2000)
        const found = pattern.exec(said)?.[0]
        if (found) ready({ pid: child.pid, found })
      })
    }
    child.on('close', () => ended(new Error(`${args[0]} ended early:${printed}`)))
  })
}

/** @param {string} url */
async function relayed(url) {
  return options.relay ? (await start(resolve(options.relay), [url], /^\w+:\/\/\S+/)).found : url
}

/** Emits each event, and each reverse request, under its name. */
class Connection extends EventEmitter {
  #socket
  #sent = 0
  #unread = Buffer.alloc(0)

  /** @param {string} url */
  constructor(url) {
    super()
    const { hostname, port } = new URL(url)
    this.#socket = connect({ host: hostname, port: Number(port), noDelay: true })
    this.#socket.on('data', (/** @type {Buffer} */ bytes) => this.#read(bytes))
  }

  /** @param {string} command @param {object} [args] @returns {Promise<any>} */
  async request(command, args = {}) {
    this.#send({ type: 'request', command, arguments: args })
    const [response] = /** @type {[Dap.Response]} */ (await once(this, `response ${this.#sent}`))
    if (!response.success) throw new Error(`js-debug refused ${command}: ${JSON.stringify(response.body ?? response.message)}`)
    return response.body
  }

  async initialize() {
    const initialized = once(this, 'initialized')
    const args = { adapterID: 'pwa-node', linesStartAt1: true, columnsStartAt1: true, pathFormat: 'path', supportsStartDebuggingRequest: true }
    await Promise.all([this.request('initialize', args), initialized])
  }

  /** @param {object} message */
  #send(message) {
    const json = JSON.stringify({ seq: ++this.#sent, ...message })
    this.#socket.write(`Content-Length: ${Buffer.byteLength(json)}\r\n\r\n${json}`)
  }

  /** @param {Buffer} bytes */
  #read(bytes) {
    this.#unread = Buffer.concat([this.#unread, bytes])
    for (let header; (header = /^Content-Length: (\d+)\r\n\r\n/.exec(this.#unread.toString('latin1', 0, 40))); ) {
      const end = header[0].length + Number(header[1])
      if (this.#unread.length < end) return
      const message = JSON.parse(this.#unread.toString('utf8', header[0].length, end))
      this.#unread = this.#unread.subarray(end)
      if (message.type === 'request') this.#send({ type: 'response', request_seq: message.seq, command: message.command, success: true })
      if (message.type === 'response') this.emit(`response ${message.request_seq}`, message)
      else this.emit(message.event ?? message.command, message.body ?? message.arguments)
    }
  }
}

/**
 * Reads what lies under a reference, with all the requests of a level in flight at once. Returns how many values it read.
 * @param {Connection} session @param {number} variablesReference @param {number} depth @returns {Promise<number>}
 */
async function expand(session, variablesReference, depth) {
  /** @type {Dap.VariablesResponse['body']} */
  const { variables } = await session.request('variables', { variablesReference })
  // Nobody opens a prototype or a function's insides, and opening a getter would run it.
  const isData = (/** @type {Dap.Variable} */ one) => !one.name.startsWith('[[') && !one.presentationHint?.lazy && !one.value.startsWith('ƒ')
  const holders = depth > 0 ? variables.filter((one) => one.variablesReference > 0 && isData(one)) : []
  const counts = await Promise.all(holders.map((one) => expand(session, one.variablesReference, depth - 1)))
  return counts.reduce((sum, count) => sum + count, variables.length)
}

/** @param {Connection} session @param {number | undefined} threadId */
async function readStop(session, threadId) {
  /** @type {Dap.StackTraceResponse['body']} */
  const { stackFrames: [top] } = await session.request('stackTrace', { threadId })
  if (top.source?.path !== source.path || top.line !== Number(line)) fail(`js-debug stopped at ${top.source?.path}:${top.line}.`)
  /** @type {Dap.ScopesResponse['body']} */
  const { scopes } = await session.request('scopes', { frameId: top.id })
  const locals = scopes.slice(0, Math.max(scopes.findIndex((scope) => scope.name.startsWith('Local')), 0) + 1)
  const counts = await Promise.all(locals.map((scope) => expand(session, scope.variablesReference, DEPTH)))
  return counts.reduce((sum, count) => sum + count, 0)
}

/** Only Linux tells a process's peak. @param {number | undefined} pid */
function peakBytes(pid) {
  return process.platform === 'linux' ? Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024 : null
}

const started = performance.now()
const [adapter, vitest] = await Promise.all([
  start(process.execPath, [resolve(options.adapter), '0', '127.0.0.1'], /127\.0\.0\.1:\d+/),
  start(process.execPath, ['node_modules/vitest/vitest.mjs', 'run', options.test, '--inspect-brk=127.0.0.1', '--no-file-parallelism', '--testTimeout=0'], /ws:\/\/\S+/, {
    NODE_OPTIONS: '--inspect-port=127.0.0.1:0',
  }),
])

const root = new Connection(`tcp://${adapter.found}`)
const [websocketAddress, childAddress] = await Promise.all([relayed(vitest.found), relayed(`tcp://${adapter.found}`), root.initialize()])
const asked = once(root, 'startDebugging')
root.request('attach', { type: 'pwa-node', request: 'attach', websocketAddress, cwd, sourceMaps: true })
await root.request('configurationDone')
const [{ configuration }] = await asked

const session = new Connection(childAddress)
/** When each stop began. @type {number[]} */
const times = []
let firstReadMs = 0
session.on('terminated', () => fail(`The run ended after ${times.length} of ${stops} stops.`))
session.on('stopped', async (/** @type {Dap.StoppedEvent['body']} */ { threadId, hitBreakpointIds }) => {
  if (!hitBreakpointIds?.length) return session.request('continue', { threadId })
  const count = times.push(performance.now())
  if (count > stops) return
  const valuesPerStop = await readStop(session, threadId)
  firstReadMs ||= performance.now() - started
  await session.request('continue', { threadId })
  if (count < stops) return
  const msPerStop = (performance.now() - times[0]) / stops
  const result = { stops, valuesPerStop, msPerStop, msToFirstStop: times[0] - started, msToFirstRead: firstReadMs, adapterPeakBytes: peakBytes(adapter.pid) }
  console.log(JSON.stringify({ ...result, relayed: Boolean(options.relay) }))
  process.exit(0)
})
await session.initialize()
await session.request('setBreakpoints', { source, breakpoints: [{ line: Number(line) }] })
await session.request('configurationDone')
await session.request('attach', configuration)
