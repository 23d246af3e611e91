// Times a feature through each interface: the command line, MCP, the adapter and the page.
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { run } from './measure.mjs'
import { project } from './workloads.mjs'

/** Writes a replay that has each fact of a one-stop replay several times. @param {string} from @param {string} to @param {number} times */
export function enlarge(from, to, times) {
  const records = readFileSync(from, 'utf8').trimEnd().split('\n').map((line) => JSON.parse(line))
  const facts = records.filter((record) => record.fact)
  const text = (/** @type {object[]} */ list) => list.map((record) => `${JSON.stringify(record)}\n`).join('')
  writeFileSync(to, text(records.filter((record) => !record.hits && !record.end)))
  for (let copy = 1; copy < times; copy++) {
    appendFileSync(to, text(facts.map(({ fact }) => ({ fact: { ...fact, hit: fact.hit + copy * facts.length } }))))
  }
  appendFileSync(to, text([{ end: { complete: true, facts: facts.length * times } }]))
}

/** The time of a command, or of a server up to an answer. @param {string} vitrace @param {string} root */
function timers(vitrace, root) {
  const served = async (/** @type {string} */ command, /** @type {string[]} */ messages, /** @type {string} */ answer) =>
    (await run(root, [vitrace, command], { input: messages.join(''), until: (printed) => printed.includes(answer), ends: true })).ms
  return {
    command: async (/** @type {string[]} */ ...args) => (await run(root, [vitrace, ...args])).ms,

    /** @param {object} launch Its configuration. */
    dap(launch) {
      const requests = [['initialize', { adapterID: 'vitrace' }], ['launch', launch], ['configurationDone', {}]]
      const bodies = requests.map(([command, args], index) => JSON.stringify({ seq: index + 1, type: 'request', command, arguments: args }))
      return served('dap', bodies.map((json) => `Content-Length: ${Buffer.byteLength(json)}\r\n\r\n${json}`), '"stopped"')
    },

    /** @param {string} name A tool's. @param {object} args @param {string} answer */
    mcp(name, args, answer) {
      const messages = [
        { id: 1, method: 'initialize', params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'bench', version: '0' } } },
        { method: 'notifications/initialized' },
        { id: 2, method: 'tools/call', params: { name, arguments: args } },
      ]
      return served('mcp', messages.map((message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`), answer)
    },
  }
}

/** For a replay of facts. @param {string} vitrace @param {string} root @param {string} replay @returns {Promise<Record<string, number>>} */
export async function readerTimes(vitrace, root, replay) {
  const time = timers(vitrace, root)
  return {
    '`show`': await time.command('show', replay),
    '`diff`': await time.command('diff', replay, replay),
    '`view`': await time.command('view', replay, '-o', 'page.html'),
    'opening in `dap`': await time.dap({ replay }),
    'an MCP `show`': await time.mcp('show', { replay }, 'order 0'),
  }
}

/** For a recording. @param {string} vitrace @param {string} root @param {string} replay @param {number} keptSteps @returns {Promise<Record<string, number>>} */
export async function stepTimes(vitrace, root, replay, keptSteps) {
  const time = timers(vitrace, root)
  const step = Math.round(keptSteps * 0.9)
  const { facts } = JSON.parse((await run(root, [vitrace, 'show', replay, `--step=${step}`, '--json'])).printed)
  const [variable] = Object.keys(facts[0].variables)
  return {
    '`show --step`': await time.command('show', replay, `--step=${step}`),
    '`origin`': await time.command('origin', replay, `--value=${variable}`, `--step=${step}`),
    '`calls`': await time.command('calls', replay),
    'an MCP `show` of a step': await time.mcp('show', { replay, step }, `${variable} = `),
    'opening in `dap`': await time.dap({ replay }),
  }
}

/** From the start to the explanation of a file's failure. @param {string} vitrace @param {string} root @param {string} test */
export async function whyTimes(vitrace, root, test) {
  const time = timers(vitrace, root)
  return {
    'the command line': (await run(root, [vitrace, 'why', test], { exit: 1 })).ms,
    MCP: await time.mcp('why', { tests: [test] }, 'Suspects:'),
    'the adapter': await time.dap({ test, stopOnFailure: true }),
  }
}

/**
 * Writes a recording's page, and steps through it in Chromium.
 * @param {string} vitrace @param {string} root @param {string} replay
 * @returns {Promise<{ writeMs: number, steps: number, megabytes: number, openMs: number, stepMs: number, stepMs95: number }>}
 */
export async function pageTimes(vitrace, root, replay) {
  const writeMs = await timers(vitrace, root).command('view', replay, '-o', 'page.html')
  const env = { CHROMIUM: join(project, '.tools/browsers/chromium') }
  const { printed } = await run(root, [process.execPath, join(project, 'tests/viewer/measure.mjs'), 'page.html'], { env })
  return { writeMs, ...JSON.parse(printed) }
}
