// Reads a name as a Vue 3 template does, but past Vue's proxies, so that nothing subscribes or is computed.
import { sourceOf } from './classes.js'
import { apply, getOwnPropertyDescriptor, isObject, ownValue, state, types } from './host.js'
import { importOf } from './imports.js'
import { proxyTarget, scopesOf } from './internals.js'

/** @import { Reading } from './svelte.js' */

/** How `<script setup>` hands over a `let` or an import. */
const SETUP_GETTER = /^get [\w$]+\(\)\s*\{\s*return (?:\(0,)?([\w$]+)(?:\.([\w$]+))?\)?;?\s*\}$/
/** How a component exposes one of its `computed` options. */
const COMPUTED_GETTER = /^\(\) => (\w+)\.value$/

/** Vue's proxies write through to their targets. @param {any} value @returns {any} */
function rawOf(value) {
  return types.isProxy(value) ? rawOf(proxyTarget(value)) : value
}

/** Each link has the version of what it read. A `computed` that has never run has version 0. @param {any} computed */
function isCurrentComputed(computed) {
  if (!(ownValue(computed.dep, 'version') > 0)) return false
  for (let link = computed.deps; link; link = link.nextDep) {
    if (link.version !== link.dep.version || (link.dep.computed && !isCurrentComputed(link.dep.computed))) return false
  }
  const [DIRTY, EVALUATED] = [16, 128]
  return (computed.flags & (DIRTY | EVALUATED)) === EVALUATED
}

/** Anything but a ref is its own value. @param {any} value @returns {Reading} */
function unwrapped(value) {
  const ref = rawOf(value)
  if (ownValue(ref, '__v_isRef') !== true) return { value }
  if (ref === value && Object.hasOwn(ref, '_rawValue')) return { value: ref._value }
  const compute = ref === value && ownValue(ref, 'fn')
  // What `compute` gives is not kept, so Vue computes it again when it would have.
  if (compute) return isCurrentComputed(ref) ? { value: ref._value } : { get: () => compute(ref._value), isStale: true }
  const member = ownValue(ref, '_object') && readMember(ref._object, ref._key)
  return member && !member.get && member.value !== undefined ? { ...member, live: () => value.value } : { get: () => value.value }
}

/** @param {any} holder @param {string | null} name @returns {Reading | undefined} */
export function readMember(holder, name) {
  if (name === null) return unwrapped(holder)
  const raw = rawOf(holder)
  const descriptor = isObject(raw) ? importOf(raw, name) : undefined
  if (!descriptor) return undefined
  const { get } = descriptor
  const live = () => {
    const value = holder[name]
    return ownValue(value, '__v_isRef') === true ? value.value : value
  }
  if (!get) return ownValue(descriptor.value, '__v_isRef') ? unwrapped(descriptor.value) : { value: descriptor.value, live }
  const [, variable, member] = SETUP_GETTER.exec(sourceOf(get)) ?? COMPUTED_GETTER.exec(sourceOf(get)) ?? []
  const scope = variable && scopesOf(get).find((one) => Object.hasOwn(one, variable))
  return (scope && readMember(ownValue(scope, variable), member ?? null)) || { get: live }
}

/** From a render function's `_ctx`, or from Vue's module, whose new nodes name the component that is rendering. @param {any} holder */
function instanceOf(holder) {
  const own = getOwnPropertyDescriptor(rawOf(holder), '_')
  if (own) return own.get ? apply(own.get, undefined, []) : own.value
  return importOf(holder, 'createElementVNode')?.value?.('i').ctx
}

/** @param {unknown} holder @param {string} key @returns {Reading | undefined} */
export function readComponentProp(holder, key) {
  const descriptor = getOwnPropertyDescriptor(rawOf(instanceOf(holder)?.props) ?? {}, key)
  return descriptor && { value: descriptor.value }
}

/** In the order in which Vue looks. @param {unknown} holder @param {string} name @returns {Reading | undefined} */
export function readComponentName(holder, name) {
  const instance = instanceOf(holder)
  if (!instance) return undefined
  const own = readMember(instance.setupState, name) ?? readMember(instance.data, name) ?? readComponentProp(holder, name) ?? readMember(instance.ctx, name)
  const shared = getOwnPropertyDescriptor(instance.appContext.config.globalProperties, name)
  if (own || shared) return own ?? (shared?.get ? { get: () => instance.proxy[name] } : { value: shared?.value })
  return name in state.global ? { get: () => state.global[name] } : undefined
}

/** What it reads subscribes an effect of its own, which then ends. @param {unknown} vue The module. @param {() => unknown} read */
export function untrackedInVue(vue, read) {
  const [effectScope, ReactiveEffect] = ['effectScope', 'ReactiveEffect'].map((name) => importOf(vue, name)?.value)
  if (!effectScope || !ReactiveEffect) return read()
  const scope = effectScope(true)
  try {
    return scope.run(() => new ReactiveEffect(read).run())
  } finally {
    scope.stop()
  }
}
