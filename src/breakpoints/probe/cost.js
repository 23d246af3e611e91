// Counts what debugging costs the test. Time within the probe is measured. What V8 spends before a condition
// runs, and what vitrace spends before it sees a pause, cannot be: those get an allowance, up to the time that passed.
import { host, max, min, state } from '../../probe/host.js'
import { sweepWhenDue } from './sweep.js'

/** A busy machine stalls a worker now and then for far longer than one pass is allowed, so unused allowance is saved. */
const MAX_SAVED_MS = 500
/** The most that vitrace can take to read one hit. */
const READ_ALLOWANCE_MS = 0.5

/** How many passes lie between two measurements of the slowdown. */
const SAMPLE_PASSES = 256
const MAX_SLOWDOWN = 8

const { threadCpuUsage } = host.process
const { nodeTiming } = host.process.getBuiltinModule('node:perf_hooks').performance

/** The factor by which a busy machine slows this thread. Allowances are for an idle machine. */
let slowdown = 1
let passCount = 0
/** @type {{ activeMs: number, cpuMs: number } | undefined} */
let lastSample
let saved = 0
let lastLeft = 0
let passesSincePause = 0

/** Sets `slowdown` to the time outside the event loop's wait since the last call, divided by the CPU time. */
function measureSlowdown() {
  const { user, system } = threadCpuUsage()
  const sample = { activeMs: host.now() - nodeTiming.idleTime, cpuMs: (user + system) / 1000 }
  if (lastSample) slowdown = min(max((sample.activeMs - lastSample.activeMs) / max(sample.cpuMs - lastSample.cpuMs, 1), 1), MAX_SLOWDOWN)
  lastSample = sample
}

/** @param {number} entered When the condition called the probe. @param {number} allowanceMs */
export function countPass(entered, allowanceMs) {
  sweepWhenDue()
  if (++passCount % SAMPLE_PASSES === 0) measureSlowdown()
  const available = saved + allowanceMs * slowdown
  const unseen = min(entered - lastLeft, available)
  saved = min(available - unseen, MAX_SAVED_MS * slowdown)
  lastLeft = host.now()
  passesSincePause++
  state.cost += lastLeft - entered + unseen
}

/** @param {number} milliseconds How long vitrace took once it saw the pause. */
export function countPause(milliseconds) {
  const withBacklog = min(host.now() - lastLeft, milliseconds + passesSincePause * READ_ALLOWANCE_MS)
  state.cost += max(milliseconds, withBacklog)
  passesSincePause = 0
}
