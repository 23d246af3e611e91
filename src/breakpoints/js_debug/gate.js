// Splits the probe's work in two. In a condition the probe decides whether a pass is a hit, and this gate delays the
// fact, so that js-debug stops. The values are then read in js-debug's own frame, between `open` and `close`.

/** @import { Plan, Quota } from '../probe/wire.js' */
/** @typedef {ReturnType<typeof makeGate>} Gate */

/** @param {{ define(plans: Record<number, Plan>): void, paused(milliseconds: number): void }} probe @param {() => number} now */
export function makeGate(probe, now) {
  /**
   * The pass that waits for js-debug. `uses` has those that want it, each with whether its condition threw.
   * @type {{ id: number, plan: Plan, since: number, global: object, globalNames: PropertyKey[], uses: Map<number, boolean> } | undefined}
   */
  let due
  let isOpen = false

  return {
    /**
     * Whether the probe must pass over this use for now. A hit that is only counted needs no stop.
     * @param {number} id @param {Plan} plan @param {number} index @param {Quota} quota @param {string} conditionError
     * @param {object} global
     */
    defers(id, plan, index, quota, conditionError, global) {
      if (isOpen) return !due?.uses.has(index)
      if (quota.toRecord <= 0 || quota.toCount === 0) return false
      if (due?.id !== id || due.uses.has(index)) due = { id, plan, since: now(), global, globalNames: Reflect.ownKeys(global), uses: new Map() }
      due.uses.set(index, conditionError !== 'null')
      return true
    },

    isDue: () => due !== undefined,

    /** What is decided is not decided again, since a condition may have effects. Only one that threw runs twice. */
    open() {
      isOpen = true
      if (!due) return
      const { id, plan, since, global, globalNames, uses } = due
      // js-debug evaluates with the console's helpers, such as `keys` and `$`, which a watch must not take for the test's.
      const known = new Set(globalNames)
      for (const name of Reflect.ownKeys(global)) if (!known.has(name)) Reflect.deleteProperty(global, name)
      probe.paused(now() - since)
      const decided = plan.uses.map((use, index) => ({ ...use, condition: uses.get(index) ? use.condition : null }))
      probe.define({ [id]: { ...plan, uses: decided } })
    },

    /** Returns how many uses wanted the pass. */
    close() {
      const wanted = due?.uses.size ?? 0
      if (due) probe.define({ [due.id]: due.plan })
      due = undefined
      isOpen = false
      return wanted
    },
  }
}
