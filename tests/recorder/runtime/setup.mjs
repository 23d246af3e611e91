// Gives the runtime's modules the `host` that `preload.cjs` would, with a clock that the tests set.
export const fakeClock = { nowMs: 0 }

globalThis.host = { global: globalThis, process, now: () => fakeClock.nowMs }
globalThis.__vitrace = { exchange: (await import('../../../src/probe/internals.js')).exchange }

/** Returns a seeded generator of integers below a bound. */
export function createRandom(seed) {
  return (bound) => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) % 65521 % bound
}
