// The order in which files run, and how many run at once.
import { realpathSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { readResultsCache } from './caches.js'
import { isVitest3, scheduleOf } from './vitest3.js'

/** @import { TestProject, TestSpecification, Vitest } from 'vitest/node' */

/** How many files this project runs at once in plain Vitest. @param {TestProject} project */
export function workersOf({ config, vitest }) {
  return Math.max(1, Math.floor(config.maxWorkers || vitest.config.maxWorkers || availableParallelism() - 1))
}

/** Returns the seed with which `vitest` shuffles files or tests, or `null` if it shuffles neither. @param {Vitest} vitest */
export function getShuffleSeed({ config: { sequence }, projects }) {
  const isShuffled = sequence.sequencer.name === 'RandomSequencer' || sequence.shuffle || projects.some(({ config }) => config.sequence.shuffle)
  // Where only tests are shuffled, Vitest 3 leaves the seed to each worker.
  return isShuffled ? Number(sequence.seed ?? Date.now()) : null
}

/** Returns whether a file of `project` can see the state that an earlier file left. @param {TestProject} project */
function sharesState(project) {
  const { config, vite, vitest } = project
  // Vitest 5.1 fills in a default for `maxWorkers`, which is 1 on two cores.
  const hasOneWorker = (/** @type {any} */ options) => Number(options?.maxWorkers) === 1 && options.providedOptions?.maxWorkers !== false
  const isSerial = (/** @type {any} */ { test: options }) => options?.fileParallelism === false || hasOneWorker(options)
  const isIsolated = isVitest3(vitest) ? scheduleOf({ pool: config.pool, project }).isolated : config.isolate || config.pool.startsWith('vm')
  return !isIsolated || isSerial(vite.config) || isSerial(vitest.vite.config)
}

/**
 * Files that share state keep Vitest's order, on which their results can depend. Others start in order of path, so
 * that facts do not depend on the durations of earlier runs.
 * @param {Vitest} vitest @param {string[]} fileOrder Unless it is empty, it replaces both orders.
 */
export function setFileOrder(vitest, fileOrder) {
  const { sequence } = vitest.config
  const isDefaultSequencer = sequence.sequencer.name === 'BaseSequencer'
  // `limitWorkers` changes these settings before the files are sorted.
  const sharingProjects = new Set(vitest.projects.filter(sharesState))
  const hasSharedState = (/** @type {TestSpecification} */ { project }) => sharingProjects.has(project)
  const getRank = (/** @type {TestSpecification} */ { moduleId }) => fileOrder.indexOf(realpathSync.native(moduleId))
  const getKey = (/** @type {TestSpecification} */ { moduleId, project }) => `${moduleId}\0${project.name}`
  const { sequencer: Sequencer } = sequence
  sequence.sequencer = class extends Sequencer {
    constructor(/** @type {Vitest} */ context) {
      super(context)
      const sortByVitest = this.sort.bind(this)
      this.sort = async (/** @type {TestSpecification[]} */ specs) => {
        if (fileOrder.length > 0) return specs.toSorted((a, b) => getRank(a) - getRank(b))
        if (isDefaultSequencer && !specs.some(hasSharedState)) return specs.toSorted((a, b) => (getKey(a) < getKey(b) ? -1 : 1))
        await readResultsCache(vitest)
        return sortByVitest(specs)
      }
    }
  }
}

/** Vitest runs a project of group 0 that has one worker after all other groups. @param {TestProject} project */
function groupOf({ config: { isolate, maxWorkers, sequence } }) {
  return isolate && maxWorkers === 1 && sequence.groupOrder === 0 ? Infinity : sequence.groupOrder
}

/**
 * Runs at most this many files at once, and otherwise as plain Vitest would.
 * @param {readonly TestSpecification[]} specs @param {number} limit
 */
export function limitWorkers(specs, limit) {
  const projects = [...new Set(specs.map((spec) => spec.project))]
  const plain = projects.map((project) => ({ project, group: groupOf(project), workers: workersOf(project) }))
  // Vitest refuses such a config, and must still do so.
  if (plain.some((a) => plain.some((b) => a.group === b.group && a.workers !== b.workers))) return
  const groups = [...new Set(plain.map(({ group }) => group))].sort((a, b) => a - b)
  for (const { project, group, workers } of plain) {
    const { config } = project
    const files = specs.filter((spec) => spec.project === project).length
    // Each of these files would have had a worker to itself.
    if (limit < files && files <= workers && !config.pool.startsWith('vm')) config.isolate = true
    // Given the number 1, Vitest hands files that share modules to its worker all at once, and they would die with it.
    config.maxWorkers = limit === 1 && workers > 1 ? /** @type {any} */ ('1') : Math.min(workers, limit)
    // Numbered from 1, no group is moved for having one worker.
    config.sequence = { ...config.sequence, groupOrder: groups.indexOf(group) + 1 }
  }
}
