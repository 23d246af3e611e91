// Where Vitest 3 differs. It has one pool of each kind, with options of its own, and vite-node to run modules.
import { availableParallelism } from 'node:os'

/** @import { TestSpecification, Vitest } from 'vitest/node' */
/** @typedef {{ isolate?: boolean, execArgv?: string[] } & Record<string, any>} PoolOptions */

/** As in `source/query.rs`. */
const DATA_QUERY = /[?&](?:raw|url|worker|sharedworker|type=(?:style|i18n|custom))(?:&|$)/
/** Each pool, with what its options call a worker. */
const POOLS = { forks: 'Fork', threads: 'Thread', vmForks: 'Fork', vmThreads: 'Thread' }

/** @param {Vitest} vitest */
export function isVitest3({ version }) {
  return version.startsWith('3.')
}

/** @param {any} config @param {string} pool @returns {PoolOptions} */
function optionsOf(config, pool) {
  return ((config.poolOptions ??= {})[pool] ??= {})
}

/** Returns the `execArgv` of the pool of `project`. @param {import('vitest/node').TestProject} project @returns {string[]} */
export function getPoolFlags({ config, vitest }) {
  return optionsOf(vitest.config, config.pool).execArgv ?? []
}

/** What holds the flags of workers. @param {Vitest} vitest */
export function flagHolders({ config }) {
  return Object.keys(POOLS).map((pool) => optionsOf(config, pool))
}

/** A script is named by its file alone, so a component's styles would pass for its code. @param {Vitest} vitest */
export function renameDataModules({ projects }) {
  for (const server of new Set(projects.map((/** @type {any} */ project) => project.vitenode))) {
    const transform = server._transformRequest.bind(server)
    server._transformRequest = async (/** @type {string} */ id, /** @type {unknown[]} */ ...more) => {
      const result = await transform(id, ...more)
      return result && DATA_QUERY.test(id) ? { ...result, code: `${result.code}\n//# sourceURL=vitrace:data` } : result
    }
  }
}

/** How plain Vitest would run this file. @param {Pick<TestSpecification, 'pool' | 'project'>} spec */
export function scheduleOf({ pool, project }) {
  const { config } = /** @type {any} */ (project.vitest)
  const [worker, options] = [POOLS[/** @type {keyof typeof POOLS} */ (pool)], optionsOf(config, pool)]
  const isSingle = Boolean(optionsOf(project.config, pool)[`single${worker}`])
  const most = options[`max${worker}s`] ?? config.maxWorkers ?? availableParallelism() - 1
  return {
    workers: isSingle || !config.fileParallelism ? 1 : Math.max(1, Math.floor(most)),
    isolated: pool.startsWith('vm') || (!isSingle && options.isolate !== false),
  }
}

/** Runs at most this many files at once. @param {Vitest} vitest @param {readonly TestSpecification[]} specs @param {number} limit */
export function limitPools(vitest, specs, limit) {
  for (const [pool, worker] of Object.entries(POOLS)) {
    const files = specs.filter((spec) => spec.pool === pool)
    if (files.length === 0) continue
    const [{ workers }, options] = [scheduleOf(files[0]), optionsOf(vitest.config, pool)]
    // Each of these files would have had a worker to itself.
    if (limit < files.length && files.length <= workers && !pool.startsWith('vm')) options.isolate = true
    Object.assign(options, { [`max${worker}s`]: Math.min(workers, limit), [`min${worker}s`]: 1 })
  }
  for (const { config } of vitest.projects) if (config.browser.enabled) Object.assign(config.browser, { fileParallelism: false })
  makePoolsTakeTurns(vitest)
}

/** Vitest is about to make the object that starts all pools at once. @param {Vitest} vitest */
function makePoolsTakeTurns(vitest) {
  const groupOf = (/** @type {TestSpecification} */ { project }) => project.config.sequence.groupOrder ?? 0
  /** @param {any} pools */
  function set(pools) {
    const { runTests } = pools
    pools.runTests = async (/** @type {TestSpecification[]} */ specs, /** @type {string[]} */ invalidates) => {
      const ordered = specs.toSorted((a, b) => groupOf(a) - groupOf(b) || (a.moduleId < b.moduleId ? -1 : 1))
      const turns = Map.groupBy(ordered, (spec) => `${groupOf(spec)} ${spec.pool}`)
      const errors = /** @type {unknown[]} */ ([])
      for (const turn of turns.values()) await runTests(turn, invalidates).catch((/** @type {unknown} */ error) => errors.push(error))
      if (errors.length > 0) throw errors[0]
    }
    Object.defineProperty(vitest, 'pool', { value: pools, writable: true })
  }
  Object.defineProperty(vitest, 'pool', { get: () => undefined, set, configurable: true })
}
