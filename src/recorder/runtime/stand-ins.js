// Puts stand-ins in the place of the built-ins that give the time or random numbers, so that `inputs.js` sees each reading.
// Each calls its original first, which checks the arguments.
import { sourceOf } from '../../probe/classes.js'
import { Uint8Array, defineProperty, getOwnPropertyDescriptor, getPrototypeOf, host, originals, ownKeys } from '../../probe/host.js'
import { drawNumber, nameDraw, readClock } from './inputs.js'

/** @type {WeakSet<object>} */
const followedContexts = new WeakSet()

/** @typedef {(result: any, args: any[]) => unknown} Amend */

/** This function's text is evaluated where the tests run, so that each stand-in is a function of that context. */
function standInMakers() {
  const { apply, construct } = Reflect
  return {
    /** @param {Function} original @param {Amend} amend */
    method: (original, amend) =>
      ({
        /** @param {unknown[]} args */
        standIn(...args) {
          return amend(apply(original, this, args), args)
        },
      }).standIn,

    /** @param {DateConstructor} Original @param {() => number} now */
    date(Original, now) {
      const { toString } = Original.prototype
      return function Date(/** @type {unknown[]} */ ...args) {
        if (!new.target) return apply(toString, new Original(now()), [])
        return construct(Original, args.length > 0 ? args : [now()], new.target === Date ? Original : new.target)
      }
    },
  }
}

/** @param {any} holder @param {string} name @param {Function} standIn */
function replace(holder, name, standIn) {
  const original = holder[name]
  for (const key of ownKeys(original)) defineProperty(standIn, key, /** @type {PropertyDescriptor} */ (getOwnPropertyDescriptor(original, key)))
  originals.set(standIn, original)
  // The global object of a vm pool would take a partial descriptor for that of a new, read-only property.
  defineProperty(holder, name, { ...getOwnPropertyDescriptor(holder, name), value: standIn })
}

/** @param {(code: string, name: string) => any} evaluate Runs an expression in a context that runs tests. */
function makersIn(evaluate) {
  /** @type {[any, ReturnType<typeof standInMakers>]} */
  const [global, { method, date }] = evaluate(`(() => { 'use strict'; return [globalThis, (${sourceOf(standInMakers)})()] })()`, 'vitrace:inputs')
  const amend = (/** @type {any} */ holder, /** @type {string} */ name, /** @type {Amend} */ change) => replace(holder, name, method(holder[name], change))
  return { global, amend, date }
}

/** Each context has its own. @param {Parameters<typeof makersIn>[0]} evaluate */
export function followDate(evaluate) {
  const { global, amend, date } = makersIn(evaluate)
  amend(global.Date, 'now', (real) => readClock('date', real))
  replace(global, 'Date', date(global.Date, global.Date.now))
  defineProperty(global.Date.prototype, 'constructor', { value: global.Date })
}

/** @param {Parameters<typeof makersIn>[0]} evaluate */
export function followRandom(evaluate) {
  const { global, amend } = makersIn(evaluate)
  // A test may rely on the numbers that this flag gives.
  const isSeeded = host.process.execArgv.some((flag) => /^--random[-_]seed/.test(flag))
  if (!isSeeded && !followedContexts.has(global)) amend(global.Math, 'random', drawNumber)
  followedContexts.add(global)
}

/** @param {Parameters<typeof makersIn>[0]} evaluate @param {string} secret Without it, a replay does not give away secure bytes. */
export function followNodeInputs(evaluate, secret) {
  const { global, amend } = makersIn(evaluate)
  amend(getPrototypeOf(global.performance), 'now', (real) => readClock('performance', real))
  const { hrtime } = host.process
  amend(hrtime, 'bigint', (real) => readClock('hrtime', real))
  const { bigint } = hrtime
  amend(host.process, 'hrtime', (pair, [since = [0, 0]]) => {
    const now = bigint()
    const [seconds, nanoseconds] = [Number(now / 1_000_000_000n) - since[0], Number(now % 1_000_000_000n) - since[1]]
    ;[pair[0], pair[1]] = nanoseconds < 0 ? [seconds - 1, nanoseconds + 1e9] : [seconds, nanoseconds]
    return pair
  })

  const crypto = host.process.getBuiltinModule('node:crypto')
  const { hash } = crypto
  const draw = (/** @type {number} */ outputLength) => {
    const name = outputLength > 0 && nameDraw()
    return name ? hash('shake256', `${secret} ${name}`, { outputLength, outputEncoding: 'buffer' }) : undefined
  }
  /** The forms with a callback give nothing, and stay as they are. @param {any} target @param {number} [offset] @param {number} [size] */
  const fill = (target, offset = 0, size) => {
    if (target === undefined) return target
    const unit = target.BYTES_PER_ELEMENT ?? 1
    const length = size === undefined ? target.byteLength - offset * unit : size * unit
    new Uint8Array(target.buffer ?? target, (target.byteOffset ?? 0) + offset * unit, length).set(draw(length) ?? [])
    return target
  }
  /** It keeps the digits that give the version and the variant. @param {string} real */
  const uuid = (real) => {
    const digits = draw(18)?.toString('hex')
    if (!digits) return real
    return real.replace(/\w/g, (own, at) => (at === 14 ? own : at === 19 ? '89ab'[parseInt(digits[at], 16) % 4] : digits[at]))
  }
  amend(crypto, 'randomBytes', (bytes) => fill(bytes))
  amend(crypto, 'randomFillSync', (target, [, offset, size]) => fill(target, offset, size))
  amend(crypto, 'randomUUID', uuid)
  amend(crypto, 'randomInt', (real, args) => {
    const digits = real !== undefined && draw(16)?.toString('hex')
    const [least, limit] = args[1] === undefined ? [0, args[0]] : args
    return digits ? least + Number(BigInt(`0x${digits}`) % BigInt(limit - least)) : real
  })
  const web = getPrototypeOf(crypto.webcrypto)
  amend(web, 'getRandomValues', (target) => fill(target))
  amend(web, 'randomUUID', uuid)
}
