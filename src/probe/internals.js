// Reads what JavaScript cannot: private fields, a promise's state, a proxy's target, a function's scopes and a long array's other keys.
// An inspector session within the process answers at once, even inside a breakpoint's condition.
import { HIDDEN, MAX_MEMBERS, host, inspect, inspector, ownKeys, ownValue, state, v8 } from './host.js'

/** The inspector's expressions reach values through this, as `__vitrace.exchange`. @type {{ subject: any, taken: any }} */
export const exchange = { subject: undefined, taken: undefined }

const hasInspector = host.process.permission?.has('inspector') ?? true
const session = new inspector.Session()
const EVALUATION = '\n//# sourceURL=evaluation:'

/**
 * The values of these private fields, or `undefined` if the object lacks one.
 * V8 lets only the top level of a console's input name a private field outside its class.
 * @param {object} holder @param {string[]} names @returns {unknown[] | undefined}
 */
export function privateValues(holder, names) {
  if (state.privateValues) return state.privateValues(holder, names)
  exchange.subject = holder
  const reads = names.map((name) => `__vitrace.exchange.subject.${name}`)
  // Such input gives a promise, and the process dies if that is collected while a session waits for it.
  // So the session ends at once, and a hook holds the promise until then.
  const promises = []
  const stopHolding = v8().promiseHooks.onInit((promise) => promises.push(promise))
  session.connect()
  session.post('Runtime.evaluate', { expression: `void(__vitrace.exchange.taken=[${reads}])${EVALUATION}`, replMode: true, silent: true })
  session.disconnect()
  stopHolding()
  return handOver()
}

function handOver() {
  const { taken } = exchange
  exchange.subject = exchange.taken = undefined
  return taken
}

/** @type {{ getPromiseDetails(promise: object): [number, unknown], getProxyDetails(proxy: object, both: boolean): any, getOwnNonIndexProperties(list: object, filter: 0): (string | symbol)[] } | undefined} */
let natives

/**
 * The functions through which `util.inspect` looks into promises, proxies and arrays, taken from its scope.
 * The inspector could say the same, but it describes each value that it hands over, which runs an error's getters.
 */
function nativesOfInspect() {
  return /** @type {NonNullable<typeof natives>} */ (hasInspector ? scopesOf(inspect)[0] : RESTRICTED_NATIVES)
}

/** For when Node's permission model denies the inspector. @type {typeof natives} */
const RESTRICTED_NATIVES = {
  getPromiseDetails: () => [3, HIDDEN],
  getProxyDetails: () => HIDDEN,
  getOwnNonIndexProperties(list) {
    // A longer list is shown as truncated, and listing its keys would take time for each item.
    return /** @type {unknown[]} */ (list).length > MAX_MEMBERS ? [] : ownKeys(list).filter((key) => typeof key !== 'string' || key !== `${+key >>> 0}`)
  },
}

/** A copy of the variables that V8 keeps for a function, one object for each scope, innermost first. @param {Function} fn @returns {object[]} */
export function scopesOf(fn) {
  if (!hasInspector) return []
  /** @param {string} method @param {object} parameters @returns {any} */
  const ask = (method, parameters) => {
    let answer
    session.post(method, parameters, (_, result) => (answer = result))
    return answer
  }
  session.connect()
  try {
    exchange.subject = fn
    const { objectId } = ask('Runtime.evaluate', { expression: `__vitrace.exchange.subject${EVALUATION}` }).result
    /** @type {{ name: string, value: { objectId: string } }[]} */
    const internals = Array.from(ask('Runtime.getProperties', { objectId, ownProperties: true }).internalProperties)
    ask('Runtime.callFunctionOn', {
      objectId: internals.find(({ name }) => name === '[[Scopes]]')?.value.objectId,
      functionDeclaration: `function(){__vitrace.exchange.taken=this}${EVALUATION}\n`,
    })
    const scopes = handOver()
    // The last is the global object.
    return Array.from({ length: (scopes?.length ?? 1) - 1 }, (_, index) => scopes[index].object)
  } finally {
    session.disconnect()
  }
}

/** `null` for a proxy that is revoked. @param {object} proxy @returns {object | null} */
export function proxyTarget(proxy) {
  return (natives ??= nativesOfInspect()).getProxyDetails(proxy, false)
}

/** @param {object} proxy @returns {object | null} */
export function proxyHandler(proxy) {
  return ownValue((natives ??= nativesOfInspect()).getProxyDetails(proxy, true), 1)
}

/** Own keys other than indices, in a time that does not grow with the list. @param {object} list */
export function nonIndexKeys(list) {
  const keys = (natives ??= nativesOfInspect()).getOwnNonIndexProperties(list, 0)
  // The array has the test's own prototype, whose methods may be spied on.
  const copy = []
  for (let index = 0; index < keys.length; index++) copy.push(keys[index])
  return copy
}

/** @param {object} promise @returns {[state: string, result: unknown]} */
export function promiseState(promise) {
  const details = (natives ??= nativesOfInspect()).getPromiseDetails(promise)
  return [['pending', 'fulfilled', 'rejected', 'unknown'][details[0]], ownValue(details, 1)]
}
