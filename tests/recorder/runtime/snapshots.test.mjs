import assert from 'node:assert/strict'
import { test } from 'node:test'
import './setup.mjs'

const { Version, compareMembers, getSnapshot, truncatePending } = await import('../../../src/recorder/runtime/snapshots.js')
const { REFERENCE_INSTANCES, addReferenceInstances } = await import('../../../src/recorder/runtime/unmodified.js')
const { runInThisContext } = await import('node:vm')

addReferenceInstances(runInThisContext(REFERENCE_INSTANCES))

/** Returns whether comparing `value` with `version` finds a change. */
function detectChange(value, version) {
  version.chunk = 0
  compareMembers(value, getSnapshot(value), version)
  truncatePending(0)
  return version.chunk !== 0
}

const throwingGetter = { get: () => assert.fail('a getter was run'), configurable: true }
const { promise, resolve } = Promise.withResolvers()

const MUTATIONS = {
  'a field is assigned': [{ count: 0 }, (value) => (value.count = -0)],
  'a field gets an equal object': [{ inner: {} }, (value) => (value.inner = {})],
  'a field is deleted': [{ first: 1, second: 2 }, (value) => delete value.second],
  'a field becomes a getter': [{ count: 1 }, (value) => Object.defineProperty(value, 'count', throwingGetter)],
  'a hidden field is added': [{}, (value) => Object.defineProperty(value, 'hidden', { value: 1 })],
  'a symbol key is added': [{}, (value) => (value[Symbol('key')] = 1)],
  'the prototype changes': [{}, (value) => Object.setPrototypeOf(value, class Other {}.prototype)],
  'an item is pushed': [[1], (value) => value.push(2)],
  'an item becomes a hole': [[1, undefined], (value) => delete value[1]],
  'an item becomes a getter': [[1], (value) => Object.defineProperty(value, 0, throwingGetter)],
  'an array gets a field': [[1], (value) => (value.index = 0)],
  'a long array grows': [Array.from({ length: 200 }, () => 0), (value) => value.push(0)],
  'an entry is replaced': [new Map([['key', 1]]), (value) => value.set('key', 2)],
  'a set is cleared': [new Set([1]), (value) => value.clear()],
  'a function is renamed': [() => {}, (value) => Object.defineProperty(value, 'name', { value: 'other' })],
  'a function gets a field': [() => {}, (value) => (value.cache = 1)],
  'a promise is fulfilled': [promise, () => resolve(1)],
}

for (const [name, [value, mutate]] of Object.entries(MUTATIONS)) {
  test(`a change is detected once when ${name}`, () => {
    const version = new Version()
    detectChange(value, version)
    assert.equal(detectChange(value, version), false)
    mutate(value)
    assert.deepEqual([detectChange(value, version), detectChange(value, version)], [true, false])
  })
}
