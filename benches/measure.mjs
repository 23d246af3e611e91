// Runs and times programs.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'

/**
 * @typedef {object} Options
 * @property {Record<string, string>} [env]
 * @property {number | 'any'} [exit] The exit code that the program must have.
 * @property {string} [input] Written to its standard input, which stays open.
 * @property {(printed: string) => boolean} [until] Stops the clock early. It is asked every few milliseconds.
 * @property {boolean} [ends] Ends the program once `until` holds.
 * @property {boolean} [watchesMemory]
 */

/** It holds Node's compile cache and vitrace's instrumentation cache. */
export const COMPILE_CACHE = join(import.meta.dirname, '../.tools/bench-compile-cache')
/** Every program gets the same small environment, so that the two sides differ in nothing else. */
const ENVIRONMENT = { PATH: process.env.PATH, HOME: process.env.HOME, CI: 'true', NODE_ENV: 'test', NODE_COMPILE_CACHE: COMPILE_CACHE, XDG_CACHE_HOME: COMPILE_CACHE }

/** @param {string} cwd @param {string[]} argv @param {Options} [options] */
export async function run(cwd, [program, ...args], { env, exit = 0, input, until, ends, watchesMemory } = {}) {
  const started = performance.now()
  const child = spawn(program, args, { cwd, env: { ...ENVIRONMENT, ...env } })
  let printed = ''
  let errors = ''
  let ms = 0
  let peakMb = 0
  child.stdout.setEncoding('utf8').on('data', (text) => (printed += text))
  child.stderr.setEncoding('utf8').on('data', (text) => (errors += text))
  if (input) child.stdin.write(input)
  const poll = setInterval(() => {
    if (watchesMemory) peakMb = Math.max(peakMb, peakMemory(child.pid))
    if (ms || !until?.(printed)) return
    ms = performance.now() - started
    if (ends) child.kill()
  }, until || watchesMemory ? 3 : 1e6)
  const [code] = await once(child, 'close')
  clearInterval(poll)
  if (ends ? !ms : exit !== 'any' && code !== exit) throw new Error(`${program} ${args.join(' ')} exited with ${code}:\n${printed.slice(-2000)}${errors}`)
  return { ms: ms || performance.now() - started, code, printed, errors, peakMb }
}

/** The most memory that a process has held so far, on Linux. @param {number | undefined} pid */
function peakMemory(pid) {
  try {
    return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) / 1024
  } catch {
    return 0
  }
}

/** The median, with the least and the greatest. @param {number[]} values */
export function spread(values) {
  const sorted = values.toSorted((a, b) => a - b)
  const median = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2
  const shown = (/** @type {number} */ value) => Number(value.toPrecision(3)).toLocaleString('en', { maximumFractionDigits: 3 })
  return sorted.length > 1 ? `${shown(median)} (${shown(sorted[0])}–${shown(sorted[sorted.length - 1])})` : shown(median)
}
