// What the probe knows of Vitest's files and tests. `runner_hooks.rs` makes Vitest's runner call these functions.
import { host, ownValue, quote, state, url } from './host.js'
import { hideStorageIn, storage } from './storage.js'
import { makeVitestTimersFair } from './timeouts.js'
import { environments } from './values.js'

/** @typedef {{ id: string, name: string, suite?: Task, file: { filepath: string }, result?: { state: string, errors?: unknown[] } }} Task */
/** @typedef {{ task: Task, json: string }} Attempt */

/** Vitest's `current` names the wrong test when tests overlap, and in a timer that outlives its test. */
const attempts = /** @type {import('node:async_hooks').AsyncLocalStorage<Attempt>} */ (storage)
/** @type {WeakMap<Task, number>} */
const attemptCounts = new WeakMap()
/** @type {Task[]} */
let running = []

export function workerState() {
  return ownValue(state.global, '__vitest_worker__')
}

/** What code reads as `import.meta.env`. In Vitest 3 that is the process's own. */
function metaEnv() {
  return workerState()?.metaEnv ?? host.process?.env
}

/**
 * Stands in a watch for `import.meta`. V8 may not have kept it, and in Vitest 4 its `env` is not the one that code reads.
 * @param {string} filename @param {{ env?: object }} [kept]
 */
export function importMeta(filename, kept) {
  if (kept && kept.env === metaEnv()) return kept
  const dirname = filename.slice(0, filename.lastIndexOf('/'))
  return { url: url.pathToFileURL(filename).href, filename, dirname, env: metaEnv() }
}

/** @param {Task} task @returns {string} */
function fullName(task) {
  return task.suite ? `${fullName(task.suite)} > ${task.name}` : task.name
}

/** Returns the `TestId` of `task` as JSON, or without `task` that of the running file. @param {Task} [task] */
function serializeTestId(task) {
  const { filepath, ctx } = workerState() ?? {}
  const test = `"id":${quote(task?.id ?? '')},"name":${quote(task ? fullName(task) : '')}`
  return `{${test},"file":${quote(task?.file.filepath ?? filepath ?? '')},"project":${quote(ctx?.projectName ?? '')}}`
}

/** The test that the running code belongs to and its attempt, which is null outside a test, as JSON. */
export function currentTest() {
  return attempts.getStore()?.json ?? `[${serializeTestId()},null]`
}

export function currentTask() {
  return attempts.getStore()?.task
}

/** Returns the file, as JSON. */
export function enterFile() {
  for (const global of [host.global, state.global]) hideStorageIn(global)
  makeVitestTimersFair()
  const { config } = workerState()
  if (metaEnv()) environments.add(metaEnv())
  // A snapshot that does not exist yet may pass only once it is sure that none will be written.
  const files = config.snapshotOptions.snapshotEnvironment
  files.saveSnapshotFile = files.removeSnapshotFile = async () => {}
  config.snapshotOptions.updateSnapshot = state.updateSnapshot
  return serializeTestId()
}

/** Returns the tests that are running now, as JSON. @param {Task} task */
export function enterAttempt(task) {
  const count = (attemptCounts.get(task) ?? 0) + 1
  attemptCounts.set(task, count)
  attempts.enterWith({ task, json: `[${serializeTestId(task)},${count}]` })
  running = [...running.filter((other) => other !== task && other.result?.state === 'run'), task]
  return `[${running.map((one) => serializeTestId(one))}]`
}

/** @type {Attempt | undefined} */
let fixtureUser

export function enterSharedFixture() {
  fixtureUser = attempts.getStore()
  attempts.enterWith(/** @type {any} */ (undefined))
}

export function leaveSharedFixture() {
  attempts.enterWith(/** @type {Attempt} */ (fixtureUser))
  fixtureUser = undefined
}
