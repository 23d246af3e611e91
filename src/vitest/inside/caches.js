// Keeps a run from leaving anything that a later run would read. `Invocation::cache_arguments` does part of that.
import { copyFileSync, existsSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs'
import { basename, dirname, isAbsolute, join } from 'node:path'
import { fileURLToPath } from 'node:url'

/** @import { TestProject, Vitest } from 'vitest/node' */

/** The process group's private folder. */
const SCRATCH = fileURLToPath(new URL('../..', import.meta.url))
const MODULES = join(SCRATCH, 'modules')
const METADATA = '_metadata.json'

/** @param {Vitest} vitest */
export function leaveNothing(vitest) {
  for (const { config } of [vitest, ...vitest.projects]) {
    // Vitest 4 has no flag for this, and a tool may set it for each project.
    for (const holder of [config, config.experimental ?? {}]) Object.assign(holder, { fsModuleCachePath: MODULES })
    Object.assign(config.browser, { screenshotFailures: false })
  }
  const leftovers = new Set([...temporaryFolders(vitest), ...vitest.projects.flatMap(newBundleIndexes)])
  for (const [index, path] of [...leftovers].entries()) {
    // Half of a path would name another folder, so the note appears whole.
    const note = join(SCRATCH, 'leftovers', String(index))
    writeFileSync(note, path)
    renameSync(note, `${note}.path`)
  }
}

/** Vitest leaves these when it is killed. Their random names show that they are its own. @param {any} vitest */
function temporaryFolders({ _tmpDir, projects }) {
  const folders = [_tmpDir, ...projects.map((/** @type {any} */ project) => project.tmpDir)]
  return folders.filter((folder) => /.[/\\][\w-]{21}$/.test(folder) && isAbsolute(folder) && !existsSync(folder))
}

/** Without its index, a later run does not use what `deps.optimizer` bundles for this one. @param {TestProject} project */
function newBundleIndexes({ vite }) {
  const bundling = Object.values(vite.environments ?? {}).filter(({ config }) => config.optimizeDeps.include?.length)
  const indexes = bundling.map(({ name, config }) => join(config.cacheDir, name === 'client' ? 'deps' : `deps_${name}`, METADATA))
  return indexes.filter((index) => (statSync(index, { throwIfNoEntry: false })?.mtimeMs ?? Infinity) >= performance.timeOrigin)
}

/**
 * Loads the durations and failures of plain runs, by which Vitest orders its files. `--cache=false` has removed the
 * path of that cache, so it is set for this read alone and nothing is written.
 * @param {Vitest} vitest
 */
export async function readResultsCache(vitest) {
  // Vitest 5.1 renamed the cache and its members.
  const caches = /** @type {any} */ (vitest.cache)
  const [cache, pathKey, readKey] = caches._results ? [caches._results, 'path', 'read'] : [caches.results ?? {}, 'cachePath', 'readFromCache']
  cache[pathKey] = join(vitest.vite.config.cacheDir, 'results.json')
  // Plain Vitest also ignores a cache that it cannot read.
  await cache[readKey]?.().catch(() => {})
  cache[pathKey] = null
}

/**
 * Lets Vitest 5 read the transforms that plain runs have cached, as a plain run would. If its insides change, that
 * only costs time.
 * @param {Vitest} vitest
 */
export function borrowTransforms(vitest) {
  const shared = sharedCache(vitest.config.root)
  const cache = /** @type {any} */ (vitest.cache)._modules
  if (!shared) return
  // The metadata differs once the lock file has changed, and plain Vitest would then clear its cache.
  const [ours, theirs] = [MODULES, shared].map((folder) => join(folder, METADATA)).map((file) => existsSync(file) && readFileSync(file, 'utf8'))
  if (!cache?.getCachedModule || !ours || ours !== theirs) return
  const read = cache.getCachedModule.bind(cache)
  cache.getCachedModule = (/** @type {string} */ path) => {
    try {
      if (!existsSync(path)) copyFileSync(join(shared, basename(path)), path)
    } catch {
      // No plain run has transformed this module.
    }
    return read(path)
  }
}

/** It lies at the top of the package manager's workspace. @param {string} folder @returns {string | undefined} */
function sharedCache(folder) {
  const cache = join(folder, 'node_modules/.vitest-cache')
  return existsSync(cache) ? cache : dirname(folder) === folder ? undefined : sharedCache(dirname(folder))
}
