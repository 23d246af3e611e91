// What `probe/node.js` takes from Node, made of what any JavaScript runtime has.
// It runs before `host.js` has declared its names, so it reads those from `globalThis`.

/** @type {{ global: any, types?: typeof import('node:util').types }} */
const given = /** @type {any} */ (globalThis).host

/** Each proxy that has been made since the start, with its target: no script can tell one otherwise. @type {WeakMap<object, object | null>} */
export const proxyTargets = new globalThis.WeakMap()
/** @type {WeakMap<object, object>} */
export const proxyHandlers = new globalThis.WeakMap()

/** Has a function's calls go through `call`. It keeps its name and members. @param {any} holder @param {string} key @param {ProxyHandler<any>['apply']} call */
export function intercept(holder, key, call) {
  if (typeof holder[key] === 'function') holder[key] = new Proxy(holder[key], { apply: call })
}

intercept(given.global.Proxy, 'revocable', (revocable, self, args) => {
  const made = Reflect.apply(revocable, self, args)
  const { proxy } = made
  proxyTargets.set(proxy, args[0])
  intercept(made, 'revoke', (revoke) => (proxyTargets.set(proxy, null), revoke()))
  return made
})
given.global.Proxy = new Proxy(given.global.Proxy, {
  construct(Made, args) {
    const proxy = new Made(args[0], args[1])
    proxyTargets.set(proxy, args[0])
    proxyHandlers.set(proxy, args[1])
    return proxy
  },
})

/** @type {WeakMap<object, string>} */
const builtInNames = new globalThis.WeakMap()

/** The name of the class, just below `Object`, that a prototype stems from. @param {object | null} prototype @returns {string} */
function builtInName(prototype) {
  if (!prototype || proxyTargets.has(prototype)) return ''
  let name = builtInNames.get(prototype)
  if (name === undefined) {
    const base = builtInName(Reflect.getPrototypeOf(prototype))
    const constructor = Reflect.getOwnPropertyDescriptor(prototype, 'constructor')?.value
    const isClass = typeof constructor === 'function' && !proxyTargets.has(constructor)
    const text = isClass ? Reflect.apply(Function.prototype.toString, constructor, []) : ''
    builtInNames.set(prototype, (name = base && base !== 'Object' ? base : (/^function (\w+)\(\) \{\s*\[native code\]/.exec(text)?.[1] ?? base)))
  }
  return name
}

/** A method that throws on any other object proves the kind. That is slow, so the prototype is asked first. @param {any} kind @param {string} [key] */
function isKind({ name, prototype }, key) {
  const { get, value: method = get } = (key && Reflect.getOwnPropertyDescriptor(prototype, key)) || {}
  return (/** @type {unknown} */ value) => {
    if (typeof value !== 'object' || !value || proxyTargets.has(value) || builtInName(Reflect.getPrototypeOf(value)) !== name) return false
    try {
      if (method) Reflect.apply(method, value, [])
      return true
    } catch {
      return false
    }
  }
}

const [isNumberObject, isStringObject, isBooleanObject, isBigIntObject, isSymbolObject] = [Number, globalThis.String, Boolean, BigInt, globalThis.Symbol].map((box) => isKind(box, 'valueOf'))
const isDataView = isKind(DataView, 'buffer')

export const types = given.types ?? {
  isProxy: (/** @type {object} */ value) => proxyTargets.has(value),
  isMap: isKind(globalThis.Map, 'size'),
  isSet: isKind(globalThis.Set, 'size'),
  isDate: isKind(globalThis.Date, 'getTime'),
  isRegExp: isKind(globalThis.RegExp, 'source'),
  isPromise: isKind(globalThis.Promise),
  isNativeError: /** @type {any} */ (globalThis.Error).isError,
  isArrayBufferView: ArrayBuffer.isView,
  isAnyArrayBuffer: isKind(ArrayBuffer, 'byteLength'),
  isDataView,
  isTypedArray: (/** @type {unknown} */ value) => ArrayBuffer.isView(value) && !isDataView(value),
  isBoxedPrimitive: (/** @type {unknown} */ value) => [isNumberObject, isStringObject, isBooleanObject, isBigIntObject, isSymbolObject].some((isBox) => isBox(value)),
  isNumberObject,
  isStringObject,
  isBooleanObject,
  isBigIntObject,
  isSymbolObject,
  isExternal: () => false,
}

export const nativeException = given.global.DOMException.prototype

export const url = {
  pathToFileURL: (/** @type {string} */ path) => Object.assign(new URL('file:///'), { pathname: path }),
  fileURLToPath: (/** @type {string} */ address) => decodeURIComponent(new URL(address).pathname),
}

/** No script is told when a promise settles. */
export const v8 = () => ({ promiseHooks: { onSettled: () => () => {} } })

const encodeInto = TextEncoder.prototype.encodeInto.bind(new TextEncoder())

/** @param {string} text @param {Uint8Array} bytes @param {number} offset */
export function writeUtf8(text, bytes, offset) {
  return encodeInto(text, bytes.subarray(offset)).written
}
