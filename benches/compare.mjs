// The programs that are measured, and the ways to set vitrace against a peer.
import { rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join, resolve } from 'node:path'
import { COMPILE_CACHE, run } from './measure.mjs'
import { project } from './workloads.mjs'

/** @typedef {{ work: string, ours: number, against: string, theirs: number, unit?: string, isGain?: boolean }} Row */
/** @typedef {{ rounds: number, round: (index: number) => Promise<Row[]> }} Group */

export const release = join(process.env.CARGO_TARGET_DIR ?? join(project, 'target'), 'release')
export const vitrace = process.env.VITRACE_BINARY ?? join(release, 'vitrace')
export const adapter = join(project, '.tools/js-debug/vsDebugServer.js')
export const node = process.execPath

/** Returns the command for `vitest run` in `root`. @param {string} root @param {string[]} coverage */
export function getVitestCommand(root, coverage = ['--coverage.enabled=false']) {
  const vitest = join(createRequire(join(root, 'package.json')).resolve('vitest/package.json'), '../vitest.mjs')
  return [node, vitest, 'run', ...coverage, '--typecheck.enabled=false']
}

/**
 * @param {string} root @param {string} test @param {string} at @param {number} stops @param {string[]} more
 * @returns {Promise<{ msPerStop: number, msToFirstRead: number, adapterPeakBytes: number }>}
 */
export async function jsDebug(root, test, at, stops, more = []) {
  const client = join(project, 'benches/peer/js-debug-client.mjs')
  const args = ['--adapter', adapter, '--cwd', root, '--test', test, '--at', at, '--stops', `${stops}`]
  // One pass more keeps the run from ending while the last stop is still being left.
  return JSON.parse((await run(root, [node, client, ...args, ...more], { env: { PASSES: `${stops + 1}` } })).printed)
}

/**
 * A command against plain Vitest on the same files. Which goes first alternates.
 * @param {string} work @param {string} root @param {string[]} args @param {string[]} tests
 * @param {{ round: number, isCold?: boolean, exit?: number, coverage?: string[] }} how @returns {Promise<Row>}
 */
export async function overPlain(work, root, args, tests, { round, isCold, exit, coverage }) {
  const time = async (/** @type {string[]} */ argv) => {
    for (const cache of isCold ? ['.vite', '.vitest-cache', COMPILE_CACHE] : []) rmSync(resolve(root, 'node_modules', cache), { recursive: true, force: true })
    if (round === 0 && !isCold) await run(root, argv, { exit })
    return (await run(root, argv, { exit })).ms
  }
  const commands = [[vitrace, ...args], [...getVitestCommand(root, coverage), ...tests]]
  const times = [0, 0]
  for (const side of round % 2 ? [1, 0] : [0, 1]) times[side] = await time(commands[side])
  return { work: `${work}${isCold ? ', cold caches' : ''}`, ours: times[0], against: coverage ? '`vitest run` with Istanbul' : '`vitest run`', theirs: times[1] }
}
