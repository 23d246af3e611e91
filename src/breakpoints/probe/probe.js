// What breakpoint conditions call, as `__vitrace`. It records a hit and returns false, so the test never pauses.
// `call.rs` writes those conditions, and `breakpoints/messages.rs` reads what this sends.
import { countPass, countPause } from './cost.js'
import { RegExp, String, apply, host, isObject, quote, state, stringify, types, v8 } from '../../probe/host.js'
import { importOf } from '../../probe/imports.js'
import { install } from './install.js'
import { exchange } from '../../probe/internals.js'
import { monitorSpawns } from '../../probe/spawns.js'
import { Stacks, framesBelow } from './stacks.js'
import { extendByCost, withFairTimeout } from '../../probe/timeouts.js'
import { encode, encodeProperty, encodeReading, encodeThrown, startFact, unavailable } from '../../probe/values.js'
import { readView, viewsForWatches } from '../../probe/views.js'
import { currentTest, enterAttempt, enterFile, enterSharedFixture, importMeta, leaveSharedFixture } from '../../probe/vitest.js'

/** @import { Plan, Quota, Settings, Use } from './wire.js' */

/** Frame 0 is the condition's own, and frame 1 the breakpoint's. */
const FIRST_CALLER = 2
/** As arguments, these take more of the stack than the 40 KiB that V8 needs to compile a condition. */
const HEADROOM = Array.from({ length: 12_000 }, () => 0)

/** Markers for a name with no value. They are looked up by identity, since `instanceof` would run a proxy's trap. @type {WeakMap<object, string>} */
const unavailables = new WeakMap()

/** @param {string} reason */
function missing(reason) {
  const marker = {}
  unavailables.set(marker, unavailable(reason))
  return marker
}

/** @type {(message: string) => void} */
let send = () => {}
/** @type {Quota[]} */
let quotas = []
/** @type {Record<number, Plan>} */
let plans = {}
let stacks = new Stacks(send)
let watched = /(?!)/
let lastTest = ''
let attachments = 0
let hotPasses = 0
/** By plan. @type {Record<number, number>} */
let passes = {}
/** The plans that have been passed near the stack's limit. @type {Record<number, boolean>} */
let nearLimit = {}
/** With `--via dap`, it leaves each fact for js-debug to collect. @type {import('../js_debug/gate.js').Gate | undefined} */
let gate

/** @param {unknown} thrown */
function failure(thrown) {
  return (isObject(thrown) && unavailables.get(thrown)) || encodeThrown(thrown)
}

/** @param {() => unknown} watch @param {number} depth */
function watchValue(watch, depth) {
  try {
    return encode(watch(), depth)
  } catch (thrown) {
    return failure(thrown)
  }
}

/** @param {Use['reads']} reads @param {unknown[]} values @param {number} depth */
function variables(reads, values, depth) {
  let json = ''
  for (const [name, member, view] of reads) {
    const value = values[name]
    const absent = isObject(value) && unavailables.get(value)
    if (view && !absent) json += `,${encodeReading(readView(view, value, member), depth)}`
    else json += `,${absent || (member === null ? encode(value, depth) : encodeProperty(importOf(value, member), depth))}`
  }
  return json
}

/** V8 takes a condition that it has no room to run for false, so the passes before that must tell. */
function isNearStackLimit() {
  try {
    apply(Boolean, undefined, HEADROOM)
    return false
  } catch {
    return true
  }
}

/**
 * Returns whether a pause is needed, to take away the breakpoints of a stop that has passed its last count.
 * @param {number} id @param {unknown[]} values @param {(() => unknown)[]} expressions @param {Function} entry
 */
function record(id, values, expressions, entry) {
  const plan = plans[id]
  if ((passes[id] = (passes[id] ?? 0) + 1) === hotPasses) send(`{"hot":${id}}`)
  if (!nearLimit[id] && (nearLimit[id] = isNearStackLimit())) send(`{"nearStackLimit":${id}}`)
  let frames
  let mustPause = false
  for (let index = 0; index < plan.uses.length; index++) {
    const { stop, reads, condition, watches } = plan.uses[index]
    const quota = quotas[stop]
    if (quota.toCount < 0) continue
    let conditionError = 'null'
    try {
      if (condition !== null && !expressions[condition]()) continue
    } catch (thrown) {
      conditionError = failure(thrown)
    }
    if (gate?.defers(id, plan, index, quota, conditionError, state.global)) continue
    if (quota.toCount-- === 0) {
      send(`{"capped":${stop}}`)
      mustPause = true
    } else if (quota.toRecord-- <= 0) {
      send(`{"count":${stop}}`)
    } else {
      const test = currentTest()
      if (test !== lastTest) send(`{"test":${(lastTest = test)}}`)
      const stack = stacks.number((frames ??= framesBelow(entry, false)), FIRST_CALLER)
      startFact()
      let json = variables(reads, values, quota.depth)
      for (const watch of watches) json += `,${watchValue(expressions[watch], quota.depth)}`
      send(`{"fact":[${id},${index},${stack},[${json.slice(1)}],${conditionError}]}`)
    }
  }
  return mustPause || gate?.isDue() === true
}

/** V8 takes a condition that throws for false, and says nothing. @type {typeof record} */
function guardedRecord(id, values, expressions, entry) {
  const entered = host.now()
  try {
    return record(id, values, expressions, entry)
  } catch (thrown) {
    const message = types.isNativeError(thrown) ? thrown.message : String(thrown)
    send(`{"lost":[${id},${quote(message)}]}`)
    return false
  } finally {
    countPass(entered, plans[id].allowanceMs)
  }
}

/** Stands in a watch for a name that has no value. @param {string} name @param {string} reason @returns {never} */
function throwUnavailable(name, reason) {
  throw missing(`${name} is ${reason}`)
}

const probe = {
  ...viewsForWatches(throwUnavailable),
  unavailable: throwUnavailable,
  exchange,
  extendByCost,
  withFairTimeout,
  leaveSharedFixture,

  /** Starts afresh for each debugger: a worker that runs several files gets one for each. @param {Settings} settings */
  attach(settings) {
    send = host.global.__vitrace_send
    delete host.global.__vitrace_send
    state.sendTiming = (json) => send(`{"timing":${json}}`)
    quotas = settings.quotas
    watched = new RegExp(settings.watched)
    state.updateSnapshot = settings.updateSnapshot
    plans = {}
    stacks = new Stacks(send)
    lastTest = ''
    hotPasses = settings.hotPasses
    passes = {}
    nearLimit = {}
    return attachments++
  },

  /** @param {Record<number, Plan>} added */
  define(added) {
    // A copy is made of this context's arrays, whose methods no test can spy on.
    Object.assign(plans, JSON.parse(stringify(added)))
  },

  /** @param {import('../js_debug/gate.js').Gate} given */
  useGate(given) {
    gate = given
  },

  /** Decides how the functions that V8 compiles next are compiled. @param {boolean} isPlain */
  usePlainBytecode(isPlain) {
    v8().setFlagsFromString(isPlain ? '--no-ignition-reo' : '--ignition-reo')
  },

  paused: countPause,

  /** @param {number} id @param {unknown[]} values @param {(() => unknown)[]} expressions */
  hit(id, values, expressions) {
    return guardedRecord(id, values, expressions, probe.hit)
  },

  /** For when reading some variable threw: reads them one by one. @param {number} id @param {(code: string) => unknown} evaluate */
  retry(id, evaluate) {
    const read = (/** @type {string} */ name) => {
      try {
        return evaluate(name)
      } catch {
        return missing('not initialised yet')
      }
    }
    const { names, expressions } = plans[id]
    return guardedRecord(id, names.map(read), expressions.map((code) => () => evaluate(code)), probe.retry)
  },

  importMeta,

  /** @param {string} scope */
  enterSharedFixture(scope) {
    if (scope === 'worker') send('"workerFixture"')
    enterSharedFixture()
  },

  /** @param {object} global */
  enterFile(global) {
    state.global = global
    send(`{"file":${enterFile()}}`)
  },

  /** @param {import('../../probe/vitest.js').Task} task */
  enterAttempt(task) {
    send(`{"running":${enterAttempt(task)}}`)
  },
}

install(probe, (file) => watched.test(file))
monitorSpawns((kind) => send(`{"spawned":"${kind}"}`))
