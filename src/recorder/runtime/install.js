// Puts the runtime where rewritten code can reach it, and chooses what listens to that code.
import { sourceOf } from '../../probe/classes.js'
import { String, defineProperty, quote, state } from '../../probe/host.js'
import { selectPolicy } from './budget.js'
import { sendMessage } from './buffer.js'
import { disguise } from './disguise.js'
import { restoreError } from './error-messages.js'
import { calls, cameBack, caught, define, enter, evaluated, goOn, leave, lend, returning, step, suspend, throwing } from './frames.js'
import { entryPoint } from './handle.js'
import { BEFORE_SUPER } from './markers.js'
import { declarePrivates } from './privates.js'
import { answering } from './questions.js'
import { followDeadline, recording } from './recording.js'
import { forWatches, quotas, stops, wants } from './stops.js'
import { listenForThrows } from './throws.js'
import { REFERENCE_INSTANCES, addReferenceInstances } from './unmodified.js'

/** @typedef {{ recordsAll: boolean, isForFailures: boolean, wanted: import('./modules.js').WantedScripts, updateSnapshot: string, secret: string | null, secondRun: import('./questions.js').SecondRun | null }} Settings */

let hasBroken = false

/** @param {any} error */
export function broke(error) {
  if (!hasBroken) sendMessage(`{"broke":${quote(String(error?.message))}}`)
  hasBroken = true
}

/** @param {Settings} settings @param {import('./stops.js').Quota[]} first */
export function listen({ recordsAll, isForFailures, updateSnapshot, secondRun: plan }, first) {
  selectPolicy(isForFailures ? 'why' : 'record')
  state.updateSnapshot = updateSnapshot
  if (recordsAll) state.followDeadline = followDeadline
  quotas.byStop = first
  calls.needsCallers = recordsAll || first.some((quota) => quota.kind !== 'at')
  calls.listener = recordsAll ? recording : first.some((quota) => quota.kind === 'throw') ? listenForThrows() : stops
  if (plan) calls.listener = answering(calls.listener, plan)
}

/** @param {(code: string, name: string) => any} evaluate Runs an expression in a context that runs tests. @param {object} more For that context to call. */
export function install(evaluate, more) {
  const [global, make, instances] = evaluate(`(() => { 'use strict'; return [globalThis, ${sourceOf(entryPoint)}, ${REFERENCE_INSTANCES}] })()`, 'vitrace:handle')
  addReferenceInstances(instances)
  const frames = { broke, calls, cameBack, caught, define, enter, evaluated, goOn, leave, lend, restoreError, returning, step, suspend, throwing, wants }
  defineProperty(global, '__vitrace', { value: { ...forWatches, beforeSuper: BEFORE_SUPER, privates: declarePrivates, ...more, ...make(frames) } })
  disguise(global)
}
