// Detects that a worker starts a thread or a child process.
import { Module, host, originals } from './host.js'

/** @param {(kind: 'thread' | 'process') => void} report Called at each start, with a `SpawnKind`. */
export function monitorSpawns(report) {
  host.process.getBuiltinModule('node:diagnostics_channel').subscribe('worker_threads', () => report('thread'))
  // A getter that returns no trap sees each call, and adds no frame to the stack of an error.
  const handler = {
    get apply() {
      return void report('process')
    },
  }
  for (const [owner, name] of listSpawnFunctions()) {
    const original = owner[name]
    originals.set((owner[name] = new Proxy(original, handler)), original)
  }
  Module.syncBuiltinESMExports()
}

/**
 * No diagnostics channel covers the synchronous functions. Intercepting the bindings below them leaves the exports of
 * `node:child_process` unmodified, but the permission model denies access to bindings.
 * @returns {[owner: any, name: string][]}
 */
function listSpawnFunctions() {
  const process = /** @type {any} */ (host.process)
  if (process.permission) {
    const exports = process.getBuiltinModule('node:child_process')
    return [[exports.ChildProcess.prototype, 'spawn'], [exports, 'spawnSync'], [exports, 'execSync'], [exports, 'execFileSync']]
  }
  // With `--pending-deprecation`, `process.binding` emits a warning. `--no-deprecation` makes this property read-only.
  const descriptor = Reflect.getOwnPropertyDescriptor(process, 'noDeprecation')
  Reflect.set(process, 'noDeprecation', true)
  try {
    return [[process.binding('process_wrap').Process.prototype, 'spawn'], [process.binding('spawn_sync'), 'spawn']]
  } finally {
    if (descriptor) Reflect.defineProperty(process, 'noDeprecation', descriptor)
    else delete process.noDeprecation
  }
}
