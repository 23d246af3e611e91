// In a second run: evaluates expressions at given points of the first, without the log seeing any of it.
import { Map, Set } from '../../probe/host.js'
import { startFact } from '../../probe/values.js'
import { focus } from './budget.js'
import { sendMessage } from './buffer.js'
import { calls } from './frames.js'
import { flushCountedSteps, getStepCount } from './recording.js'
import { watched } from './stops.js'

/** @import { Frame, Listener } from './frames.js' */
/**
 * `second_run.rs` describes these.
 * @typedef {{ index: number, kind: 'step' | 'return' | 'throw', step: number, running: number, call: number, expression: number | null, depth: number }} Question
 * @typedef {{ inputs: Record<string, [number, number, string][]>, focus: [number, number], lastStep: number, questions: Question[] }} SecondRun
 */

export const secondRun = {
  /** The first run's readings, by track. @type {SecondRun['inputs']} */
  inputs: {},
  isAsking: false,
  /** The run is past all that is wanted of it, and goes on only so that the test can clean up. */
  isOver: false,
}

function ignore() {}
/** @type {Listener} */
const deaf = { entered: ignore, step: ignore, value: ignore, caught: ignore, ending: ignore, left: ignore }

/** @param {Listener} recorder @param {SecondRun} plan @returns {Listener} */
export function answering(recorder, plan) {
  secondRun.inputs = plan.inputs
  ;[focus.first, focus.last] = plan.focus
  const waiting = Map.groupBy(plan.questions, ({ kind, step, running }) => `${kind} ${step} ${running}`)
  const steps = new Set(plan.questions.map(({ step }) => step))
  const askedCalls = new Set(plan.questions.map(({ call }) => call))
  /** For each of those calls, a closure for each expression, made in the scope of its latest statement. @type {Map<number, unknown>} */
  const closures = new Map()

  /** @param {Frame} frame @param {unknown[] | undefined} values */
  function keepClosures(frame, values) {
    if (frame.layout.isAsked && askedCalls.has(frame.call)) closures.set(frame.call, values?.at(-1))
  }

  /** @param {Question['kind']} kind @param {Frame} frame @param {unknown} [outcome] */
  function answer(kind, frame, outcome) {
    const key = steps.has(getStepCount()) ? `${kind} ${getStepCount()} ${frame.call}` : ''
    const due = waiting.get(key)
    if (!due) return
    waiting.delete(key)
    const hearing = calls.listener
    ;[calls.listener, secondRun.isAsking] = [deaf, true]
    try {
      for (const { index, call, expression, depth } of due) {
        const closure = expression === null ? () => outcome : /** @type {any} */ (closures.get(call))?.[expression]
        startFact()
        sendMessage(`{"answer":[${index},[${closure ? watched(closure, depth) : ''}]]}`)
      }
    } finally {
      startFact()
      ;[calls.listener, secondRun.isAsking] = [hearing, false]
    }
  }

  return {
    ...recorder,
    step(frame, site, values) {
      recorder.step(frame, site, values)
      keepClosures(frame, values)
      answer('step', frame)
      if (secondRun.isOver || getStepCount() <= plan.lastStep) return
      secondRun.isOver = true
      // The recording may end at this message, and must hold the last step by then.
      flushCountedSteps()
      sendMessage('{"passed":{}}')
    },
    caught(frame, thrown) {
      recorder.caught(frame, thrown)
      answer('throw', frame, thrown)
    },
    ending(frame) {
      recorder.ending(frame)
      if (frame.outcome === 'returned') keepClosures(frame, frame.exitValues)
      answer(frame.outcome === 'thrown' ? 'throw' : 'return', frame, frame.result)
    },
  }
}
