// Reads private fields fast enough to do so at every step. The inspector takes half a millisecond for each object.
import { Map, WeakMap, getPrototypeOf, isObject, ownValue, state, types } from '../../probe/host.js'
import { ABSENT } from './markers.js'
import { privateMember } from './natives.js'

/** @typedef {(holder: object, absent: symbol) => unknown} Reader */

/** By a rewritten class's prototype. @type {WeakMap<object, Map<string, Reader>>} */
const declared = new WeakMap()
/** By a shape's list of names. @type {WeakMap<string[], Reader[]>} */
const readersOfNames = new WeakMap()

/** A static block that was put into a class calls this. @param {Function} made @param {any[]} namesAndReaders */
export function declarePrivates(made, ...namesAndReaders) {
  const readers = new Map()
  for (let index = 0; index < namesAndReaders.length; index += 2) readers.set(namesAndReaders[index], namesAndReaders[index + 1])
  declared.set(ownValue(made, 'prototype'), readers)
}

/** For a class that was not rewritten. @param {string} name @returns {Reader} */
function readerByV8(name) {
  return (holder, absent) => {
    try {
      return privateMember(holder, name)
    } catch (/** @type {any} */ error) {
      if (error.name === 'RangeError') throw error
      return absent
    }
  }
}

/** @param {object} holder @param {string} name @returns {Reader} */
function readerOf(holder, name) {
  const found = []
  for (let above = getPrototypeOf(holder); isObject(above) && !types.isProxy(above); above = getPrototypeOf(above)) {
    found.push(declared.get(above)?.get(name))
  }
  const [only, another] = found.filter(Boolean)
  return only && !another ? only : readerByV8(name)
}

/** @param {object} holder @param {string[]} names Those of its shape. */
export function readersOf(holder, names) {
  let readers = readersOfNames.get(names)
  if (!readers) readersOfNames.set(names, (readers = names.map((name) => readerOf(holder, name))))
  return readers
}

/** As `privateValues` in `internals.js`. @param {object} holder @param {string[]} names */
state.privateValues = (holder, names) => {
  const values = readersOf(holder, names).map((read) => read(holder, ABSENT))
  return values.includes(ABSENT) ? undefined : values
}
