// V8's floor: runs a Vitest file with a breakpoint whose condition is just `false`, at each line that holds a text.
// Usage: node false-condition.mjs TEST MODULE TEXT, in the Vitest root.
import { spawn } from 'node:child_process'
import { createInterface } from 'node:readline'

const [test, module, text] = process.argv.slice(2)
const vitest = spawn(process.execPath, ['node_modules/vitest/vitest.mjs', 'run', test, '--inspect-brk=127.0.0.1', '--no-file-parallelism'], {
  env: { ...process.env, NODE_OPTIONS: '--inspect-port=127.0.0.1:0' },
  stdio: ['ignore', 'ignore', 'pipe'],
})
let bound = 0
vitest.on('exit', (code) => process.exit(bound > 0 ? (code ?? 1) : 1))
createInterface({ input: vitest.stderr }).on('line', (line) => {
  const address = /ws:\/\/127\.0\.0\.1:\S+/.exec(line)
  if (address && line.includes('listening')) attach(address[0])
})

/** @param {string} address */
function attach(address) {
  const socket = new WebSocket(address)
  /** @type {((result: any) => void)[]} */
  const waiting = []
  const call = (/** @type {string} */ method, params = {}) =>
    new Promise((resolve) => socket.send(JSON.stringify({ id: waiting.push(resolve) - 1, method, params })))

  socket.onopen = async () => {
    // Vitest's own session would make the floor higher than it need be.
    void call('Runtime.evaluate', { expression: 'process.getBuiltinModule("inspector").Session.prototype.post = () => {}' })
    void call('Debugger.enable', { maxScriptsCacheSize: 0 })
    await call('Debugger.setBreakpointByUrl', { urlRegex: `/${module}$`, lineNumber: 0 })
    void call('Runtime.runIfWaitingForDebugger')
  }
  socket.onmessage = async ({ data }) => {
    if (data.startsWith('{"method":"Debugger.scriptParsed"')) return
    const { id, result, method, params } = JSON.parse(data)
    waiting[id]?.(result)
    if (method !== 'Debugger.paused') return
    const { scriptId } = params.callFrames[0].location
    const { scriptSource } = await call('Debugger.getScriptSource', { scriptId })
    for (const [lineNumber, line] of scriptSource.split('\n').entries()) {
      if (!line.includes(text) || line.includes('sourceMappingURL')) continue
      if (await call('Debugger.setBreakpoint', { location: { scriptId, lineNumber }, condition: 'false' })) bound++
    }
    void call('Debugger.resume')
  }
}
