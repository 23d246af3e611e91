// Symbols that take the place of a value that cannot be shown.
import { Map } from '../../probe/host.js'
import { NOT_COMPUTED_TEXT, OUT_OF_REACH_TEXT } from '../../probe/views.js'

/** Maps each marker to its JSON. @type {Map<unknown, string>} */
const markers = new Map()

/** @param {string} reason @param {string} json */
function createMarker(reason, json = `{"type":"unavailable","reason":"${reason}"}`) {
  const marker = Symbol(reason)
  markers.set(marker, json)
  return marker
}

export const NOT_INITIALISED = createMarker('not initialised yet')
export const BEFORE_SUPER = createMarker('not initialised until super() returns')
export const NOT_KEPT = createMarker('not kept, since this arrow function does not use it')
export const NOT_INSPECTED = createMarker('not looked at, since its statement had run so often')
export const NOT_USED = createMarker('not recorded, since this statement does not use it')
export const NOT_EXPORTED = createMarker('not exported')
export const NOT_COMPUTED = createMarker(NOT_COMPUTED_TEXT)
export const OUT_OF_REACH = createMarker(OUT_OF_REACH_TEXT)
export const GETTER = createMarker('getter', '{"type":"getter"}')
/** A private field or an array item that an object does not have. */
export const ABSENT = createMarker('absent', '{"type":"empty"}')

/** Returns the JSON of `value` if it is a marker. @param {unknown} value */
export function serializeMarker(value) {
  return typeof value === 'symbol' ? markers.get(value) : undefined
}
