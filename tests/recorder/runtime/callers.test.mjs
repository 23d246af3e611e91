import assert from 'node:assert/strict'
import { test } from 'node:test'
import './setup.mjs'

const { prepareStackTrace } = Error
const { extendCallPath } = await import('../../../src/recorder/runtime/callers.js')
Error.prepareStackTrace = prepareStackTrace

const [first, second] = [{}, {}]

/** Returns the path of each of `callees`, as entered in turn after an event at `eventSite`. */
function enterCallees(eventSite, isEventTruthy, callees) {
  const caller = { eventSite, isEventTruthy, callPath: undefined }
  return callees.map((layout) => extendCallPath(caller, layout))
}

test('a path is shared only by the same callees after the same event', () => {
  const [site, otherSite] = [{ callPaths: [] }, { callPaths: [] }]
  const chain = enterCallees(site, true, [first, first, second])
  const others = [enterCallees(site, false, [first]), enterCallees(otherSite, true, [first]), enterCallees(site, true, [second])]
  assert.equal(new Set([chain, others].flat(2)).size, 6)
  enterCallees(site, true, [first, first, second]).forEach((path, index) => assert.equal(path, chain[index]))
})

test('any number of callbacks leads to the same path', () => {
  const site = { callPaths: [] }
  enterCallees(site, false, [first])[0].isDirect = false
  assert.equal(enterCallees(site, false, [...Array.from({ length: 99 }, () => first), second]).at(-1), enterCallees(site, false, [second])[0])
})

test('a long sequence of direct calls has no path beyond a limit', () => {
  const paths = enterCallees({ callPaths: [] }, false, Array.from({ length: 99 }, () => first))
  assert.equal(paths.filter(Boolean).length, 16)
})
