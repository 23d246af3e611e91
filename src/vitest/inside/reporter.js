// Runs in Vitest's main process. It reports what Vitest would select, waits to be told what to run, and reports
// the results.
import { realpathSync } from 'node:fs'
import Module from 'node:module'
import { sep } from 'node:path'
import { pathToFileURL } from 'node:url'
import { bundlesAnyOf } from './bundles.js'
import { borrowTransforms, leaveNothing } from './caches.js'
import { nextOrder, send, settings } from './channel.js'
import { MAX_TEXT, onLoggedError, reported } from './errors.js'
import { monitorWorkerProcesses, setInspector, setWorkerFlags } from './inspector.js'
import { loadFrom } from './overlay.js'
import { runtimeOf } from './runtimes.js'
import { getShuffleSeed, limitWorkers, setFileOrder, workersOf } from './schedule.js'
import { handleShutdownCommands } from './shutdown.js'
import { reportTransforms } from './transforms.js'
import { flagHolders, getPoolFlags, isVitest3, limitPools, renameDataModules, scheduleOf } from './vitest3.js'
import { forwardPoolTimeouts, sendCloseTimeout, sendLeaks } from './warnings.js'

/** @import { Reporter, TestCase, TestModule, TestProject, TestSpecification, TestSuite, Vitest } from 'vitest/node' */
/** @import { TestError } from './errors.js' */
/** @typedef {{ related: string[] } | { run: { files: string[], setup: { inspect: boolean, preload: string | null, bridge: string | null, reportsTransforms: boolean, overlay: Record<string, string>, seed: number | null, fileOrder: string[] } } }} Order */

const MAX_ERRORS = 20
const NO_TEST_AT_LINE = /^No test found in .* in line \d+$/

/** @param {string} file */
function real(file) {
  return realpathSync.native(file)
}

/** @param {TestSpecification} spec */
function selected(spec) {
  const { moduleId, project } = spec
  const { pool, runtime } = runtimeOf(spec)
  const plain = isVitest3(project.vitest) ? scheduleOf(spec) : { workers: workersOf(project), isolated: project.config.isolate || spec.pool.startsWith('vm') }
  // Only Node's workers number their files.
  return { file: real(moduleId), project: project.name, pool, runtime, ...plain, isolated: plain.isolated && runtime === 'node' }
}

/** @param {TestModule | TestSpecification} module */
function fileOf({ moduleId, project }) {
  return { file: moduleId, project: project.name }
}

/**
 * Filters on Vitest's command line are case-blind substrings, and some projects ignore its options.
 * So each project's own search is narrowed instead. A typecheck entry is no selection.
 * @param {Vitest} vitest @param {string[]} filters Those of the package's script. @param {(file: string) => boolean} isWanted
 */
function narrowSearch(vitest, filters, isWanted) {
  for (const project of vitest.projects) {
    const search = project.globTestFiles(filters)
    project.globTestFiles = async () => ({ testFiles: (await search).testFiles.filter(isWanted), typecheckTestFiles: [] })
  }
}

/** Returns the `ProjectSettings` of `messages.rs`. @param {TestProject} project */
function getProjectSettings(project) {
  const { name, config, vitest } = project
  const nodeOptions = config.env?.NODE_OPTIONS ?? process.env.NODE_OPTIONS ?? ''
  const execArgv = isVitest3(vitest) ? getPoolFlags(project) : (config.execArgv ?? [])
  return { name, environment: config.environment, nodeFlags: [...execArgv, ...String(nodeOptions).split(' ')] }
}

/** @param {Vitest} vitest */
async function listing(vitest) {
  const vites = [vitest.vite, ...vitest.projects.map((project) => project.vite)].map((vite) => vite.config)
  return {
    selected: (await vitest.globTestSpecifications()).map(selected),
    env: [...vites, ...vitest.projects.map(({ config }) => config)].flatMap(({ env }) => Object.entries(env ?? {})).filter(([, value]) => typeof value === 'string'),
    envFolders: vites.flatMap(({ root, envDir }) => (envDir ? [root, envDir] : [root])),
    updateSnapshot: vitest.config.snapshotOptions.updateSnapshot,
    seed: getShuffleSeed(vitest),
    projects: vitest.projects.map(getProjectSettings),
  }
}

/** @param {Vitest} vitest @param {string[]} files */
async function testsImporting(vitest, files) {
  vitest.config.related = files.map((file) => file.replaceAll(sep, '/'))
  const specs = new Set(await vitest.getRelevantTestSpecifications())
  for (const spec of settings.tool ? await vitest.globTestSpecifications() : []) if (await bundlesAnyOf(spec, files)) specs.add(spec)
  return [...specs].map((spec) => real(spec.moduleId))
}

/**
 * Before version 5, Vitest applies `--shard` only after it has reported its selection.
 * @param {Vitest} vitest @param {readonly TestSpecification[]} specs
 */
async function sharded(vitest, specs) {
  if (!vitest.config.shard || parseInt(vitest.version) >= 5) return specs
  return new vitest.config.sequence.sequencer(vitest).shard([...specs])
}

/** @param {TestCase | TestSuite} task @returns {boolean} */
function isAtTestLine({ location, parent }) {
  return !settings.testLine || location?.line === settings.testLine || (parent.type === 'suite' && isAtTestLine(parent))
}

/** @param {TestModule} module */
function linesOf({ children }) {
  return [...children.allSuites(), ...children.allTests()].flatMap(({ location }) => location?.line ?? [])
}

/** @implements {Reporter} */
export default class {
  #vitest = /** @type {Vitest} */ (/** @type {unknown} */ (undefined))
  /** How much each test has logged. @type {Map<string, number>} */
  #logged = new Map()
  /** The ids of the tests whose results have been sent. @type {Set<string>} */
  #reported = new Set()
  /** The engine's module for tests that run outside Node. @type {string | null} */
  #bridge = null
  /** @type {((ended: TestModule) => void) | undefined} */
  #tellBridge
  #reportsTransforms = false

  /** @param {Vitest} vitest */
  async onInit(vitest) {
    this.#vitest = vitest
    const { filters, isPlain } = settings
    /** @type {Set<string> | undefined} */
    let wanted
    leaveNothing(vitest)
    if (isPlain) borrowTransforms(vitest)
    Object.assign(vitest.config, { changed: false, related: undefined })
    narrowSearch(vitest, filters, (file) => wanted?.has(real(file)) ?? true)
    void send({ listing: await listing(vitest) })

    /** @type {Order} */
    let order = await nextOrder()
    for (; 'related' in order; order = await nextOrder()) void send({ related: await testsImporting(vitest, order.related) })
    wanted = new Set(order.run.files)
    // Only a worker that is sure to write no snapshot lets one pass that does not exist yet.
    Object.assign(vitest.config.snapshotOptions, { updateSnapshot: 'none' })
    const configs = [...new Set([vitest, ...vitest.projects].map(({ config }) => config))]
    const { inspect, preload, bridge, reportsTransforms, overlay, seed, fileOrder } = order.run.setup
    if (seed !== null) for (const config of configs) config.sequence.seed = seed
    if (settings.testLine) for (const config of configs) config.includeTaskLocation = true
    loadFrom(vitest, overlay)
    setInspector(configs, inspect)
    setWorkerFlags(isVitest3(vitest) ? flagHolders(vitest) : configs, inspect, preload)
    if (isVitest3(vitest)) renameDataModules(vitest)
    this.#bridge = bridge
    // Vitest 3 edits a copy of what Vite has transformed.
    this.#reportsTransforms = reportsTransforms && !isVitest3(vitest)
    monitorWorkerProcesses()
    setFileOrder(vitest, fileOrder)
  }

  /** @param {readonly TestSpecification[]} specs */
  async onTestRunStart(specs) {
    const vitest = this.#vitest
    const { config } = vitest
    // `preParse` leaves out the files in which it finds no test to run.
    const isPreParsed = config.experimental?.preParse && !config.shard
    const chosen = isPreParsed ? await vitest.globTestSpecifications() : await sharded(vitest, specs)
    void send({ selection: chosen.map(selected) })
    /** @type {{ workers: number }} */
    const { workers } = await nextOrder()
    void handleShutdownCommands(vitest)
    forwardPoolTimeouts(vitest)
    if (settings.testLine) for (const spec of specs) Object.assign(spec, { testLines: [settings.testLine] })
    const running = new Set(specs.map((spec) => spec.taskId))
    for (const spec of chosen.filter(({ taskId }) => !running.has(taskId))) this.#skipFile(spec)
    // Another Vitest root may have the test of that name.
    if (specs.length === 0 && config.testNamePattern) config.passWithNoTests = true
    const projectsIn = (/** @type {string} */ runtime) => [...new Set(specs.filter((spec) => runtimeOf(spec).runtime === runtime).map((spec) => spec.project))]
    if (this.#bridge) this.#tellBridge = await (await import(pathToFileURL(this.#bridge).href)).connect(projectsIn('browser'), projectsIn('workerd'))
    if (this.#reportsTransforms) reportTransforms(projectsIn('node'))
    if (isVitest3(vitest)) limitPools(vitest, specs, workers)
    else limitWorkers(specs, workers)
    onLoggedError(vitest, (stage, error) => {
      const isIgnored = stage === 'teardown' && (config.dangerouslyIgnoreUnhandledErrors || parseInt(vitest.version) < 5)
      void send({ runError: { stage, isIgnored, error: reported(error) } })
    })
    // A new compile cache is saved while the worker starts, and not as this process exits.
    setTimeout(() => Module.flushCompileCache?.(), 10).unref()
  }

  /** @param {TestSpecification} spec */
  #skipFile(spec) {
    void send({ fileStarted: fileOf(spec) })
    for (const test of spec.testModule?.children.allTests() ?? []) this.onTestCaseResult(test)
    void send({ fileEnded: fileOf(spec) })
  }

  /** @param {TestModule} module */
  onTestModuleQueued(module) {
    void send({ fileStarted: fileOf(module) })
  }

  /** @param {TestModule} module */
  onTestModuleCollected(module) {
    // Vitest 3 announces no end for a file that fails as it is collected.
    if (isVitest3(this.#vitest) && module.errors().length > 0) this.onTestModuleEnd(module)
  }

  /** @param {TestModule} module */
  onTestModuleEnd(module) {
    this.#tellBridge?.(module)
    void send({ fileEnded: fileOf(module) })
  }

  /** @param {{ name: string }} hook */
  onHookStart({ name }) {
    void send({ hookStarted: { isTeardown: name.startsWith('after') } })
  }

  async onProcessTimeout() {
    await sendCloseTimeout(this.#vitest)
  }

  /** @param {{ taskId?: string, content: string }} log */
  onUserConsoleLog({ taskId = '', content }) {
    const room = MAX_TEXT - (this.#logged.get(taskId) ?? 0)
    if (room < 0) return
    this.#logged.set(taskId, MAX_TEXT - room + content.length)
    void send({ log: { id: taskId, text: content.slice(0, room), cut: content.length > room } })
  }

  /** @param {TestCase} test */
  onTestCaseResult(test) {
    const { state, errors = [] } = test.result()
    this.#reported.add(test.id)
    void send({
      test: {
        test: { id: test.id, name: test.fullName, file: test.module.moduleId, project: test.project.name },
        state: state === 'pending' ? 'unfinished' : state,
        durationMs: test.diagnostic()?.duration ?? 0,
        errors: errors.slice(0, MAX_ERRORS).map(reported),
        isMatch: state !== 'skipped' || (isAtTestLine(test) && (this.#vitest.config.testNamePattern?.test(test.fullName) ?? true)),
      },
    })
  }

  /** @param {readonly TestModule[]} modules @param {readonly TestError[]} unhandled */
  async onTestRunEnd(modules, unhandled) {
    for (const module of modules) {
      // Vitest announces no result for a test that fails as it is collected, as with a `.only` that is not allowed.
      for (const test of module.children.allTests()) {
        if (!this.#reported.has(test.id) && test.result().state !== 'pending') this.onTestCaseResult(test)
      }
      for (const holder of [module, ...module.children.allSuites()]) {
        const suite = holder.type === 'suite' ? holder.fullName : undefined
        for (const error of holder.errors()) {
          const isMiss = settings.testLine && NO_TEST_AT_LINE.test(error.message)
          void send(isMiss ? { noTestAtLine: { lines: linesOf(module) } } : { error: { file: module.moduleId, suite, error: reported(error) } })
        }
      }
    }
    const isIgnored = Boolean(this.#vitest.config.dangerouslyIgnoreUnhandledErrors)
    const stage = modules.length > 0 ? 'unhandled' : 'setup'
    for (const error of unhandled.slice(0, MAX_ERRORS)) void send({ runError: { stage, isIgnored, error: reported(error) } })
    sendLeaks(this.#vitest)
    await send({ ended: {} })
  }
}
