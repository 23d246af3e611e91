// Makes each worker wait for vitrace's debugger.
import childProcess from 'node:child_process'
import { syncBuiltinESMExports } from 'node:module'
import { join } from 'node:path'
import { settings } from './channel.js'

/** @import { ResolvedConfig } from 'vitest/node' */

/** Keeps a worker's inspector from telling its secret path to whoever asks over HTTP. Only workers have this flag. */
const UNPUBLISHED = '--inspect-publish-uid=stderr'
const HIDE_FLAGS = join(import.meta.dirname, 'hide-flags.cjs')
/** Written by `recorder/runtime/preload.cjs`. */
const MISSING_PERMISSION = /^Node's permission model denies the recorder .*/m
const PIPE_GRACE_MS = 200

/**
 * What `--inspect-brk` sets, but on a free loopback port whatever the config says,
 * and without Vitest's own debugger session, which would slow every stop.
 * @param {ResolvedConfig[]} configs @param {boolean} enabled
 */
export function setInspector(configs, enabled) {
  for (const config of configs) {
    const inspector = { ...config.inspector, enabled, waitForDebugger: enabled, host: settings.inspectorHost, port: 0 }
    Object.assign(config, { inspector, inspect: false, inspectBrk: false })
    for (const env of [config.env ?? {}, process.env]) {
      if (env.NODE_OPTIONS) env.NODE_OPTIONS = withoutInspector(env.NODE_OPTIONS.split(' ')).join(' ')
    }
  }
}

/**
 * Adds vitrace's flags between two `--require` flags for `hide-flags.cjs`, which removes that range in the worker.
 * @param {{ execArgv?: string[] }[]} configs @param {boolean} hasInspector @param {string | null} preload
 */
export function setWorkerFlags(configs, hasInspector, preload) {
  const delimiter = ['--require', HIDE_FLAGS]
  const flags = [...delimiter, ...(hasInspector ? [UNPUBLISHED] : []), ...(preload ? ['--require', preload] : []), ...delimiter]
  for (const config of configs) config.execArgv = [...flags, ...withoutInspector(config.execArgv ?? [])]
}

/** Node's own flags would open an inspector before ours, wherever they say. @param {string[]} flags */
function withoutInspector(flags) {
  const isValue = (/** @type {number} */ index) => /^--(?:inspect|debug)[-_](?:port|publish[-_]uid)$/.test(flags[index - 1])
  return flags.filter((flag, index) => !/^"?--(?:inspect|debug[-_]port)/.test(flag) && !isValue(index))
}

/** Reports a permission that the recorder lacks as the worker's error, and closes the pipes of each worker that exits. */
export function monitorWorkerProcesses() {
  const { fork } = childProcess
  childProcess.fork = (/** @type {[any, any?, any?]} */ ...call) => {
    const child = fork(...call)
    if (!call[2]?.execArgv?.includes(HIDE_FLAGS)) return child
    child.stderr?.on('data', (chunk) => {
      const message = MISSING_PERMISSION.exec(`${chunk}`)?.[0]
      if (message) child.emit('error', new Error(message))
    })
    // Vitest 5 waits for the pipes to close, and a process that a test started may keep them open.
    const closePipes = () => [child.stdout, child.stderr].forEach((pipe) => pipe?.destroy())
    return child.once('exit', () => setTimeout(closePipes, PIPE_GRACE_MS).unref())
  }
  syncBuiltinESMExports()
}
