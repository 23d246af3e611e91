// Records each object one level at a time, and again only when it has changed. Code that is not instrumented changes
// objects too, so each is compared with its snapshot whenever it is inspected.
import { shapeOf } from '../../probe/classes.js'
import { MAX_MEMBERS, String, getPrototypeOf, isObject } from '../../probe/host.js'
import { MAX_VARIABLE, encodeShallow, isMethodOf } from '../../probe/values.js'
import { OBJECT_JSON, OBJECT_MEMBERS, createHeader, writeIntegers, writeNumbers } from './buffer.js'
import { encodeString, encodeText, encodeValue } from './constants.js'
import { NODE, NO_LENGTH, OBJECT, OTHER, PROXY, Version, compareMembers, compareSummary, getSnapshot, heap, pending, pushPending, truncatePending, updateHeader } from './snapshots.js'

/** @import { Snapshot } from './snapshots.js' */

/** No object takes fewer characters of JSON. */
const MIN_OBJECT_CHARACTERS = 16
/** An object whose strings have more characters may reach the size at which `values.js` omits members. */
const MAX_MEMBER_CHARACTERS = MAX_VARIABLE / 8
/** The flags of an `OBJECT_MEMBERS` or `OBJECT_JSON` record, in the header's depth bits. */
const [IS_SUMMARY, IS_TRUNCATED] = [1, 2]
const HEADER_INTEGERS = 6

/** A reader shows no more members once a value has `MAX_VARIABLE` characters. This never runs out before that. */
let remainingCharacters = 0
/** Summaries have only what is cheap to read. */
let isBrief = false
/** The record that is being encoded. Its constants are written to the buffer first. */
const record = new Int32Array(HEADER_INTEGERS + 8 * MAX_MEMBERS)

/** Must be called whenever code of the test may have run. @param {boolean} hasBriefSummaries */
export function startInspection(hasBriefSummaries) {
  heap.generation++
  isBrief = hasBriefSummaries
  // A stack overflow may have aborted the previous one.
  if (pending.count > 0) truncatePending(0)
}

/** Records `value` to `depth` levels. Returns a primitive itself, and otherwise its snapshot. @param {unknown} value @param {number} depth */
export function inspectValue(value, depth) {
  if (!isObject(value)) return value
  const snapshot = getSnapshot(value)
  remainingCharacters = MAX_VARIABLE * 1.25
  inspectObject(value, snapshot, depth)
  // Some objects are marked as inspected, and were only in part.
  if (remainingCharacters <= 0) heap.generation++
  return snapshot
}

/** @param {object} value @param {Snapshot} snapshot @param {number} depth */
function inspectObject(value, snapshot, depth) {
  if (depth <= 0) return inspectSummary(value, snapshot)
  if (snapshot.generation === heap.generation && snapshot.depth >= depth) return
  snapshot.generation = heap.generation
  snapshot.depth = depth
  const start = pending.count
  const version = (snapshot.full ??= new Version())
  updateVersion(value, snapshot, version, 0)
  const memberDepth = snapshot.kind === PROXY ? depth : depth - 1
  for (let index = start, end = pending.count; index < end && remainingCharacters > 0; index += 2) {
    const member = pending.items[index]
    remainingCharacters -= MIN_OBJECT_CHARACTERS
    inspectObject(member, pending.items[index + 1], isMethodOf(member, value) ? 0 : memberDepth)
  }
  remainingCharacters -= version.members.length >> 1
  truncatePending(start)
}

/** @param {object} value @param {Snapshot} snapshot */
function inspectSummary(value, snapshot) {
  if (snapshot.summaryGeneration === heap.generation) return
  snapshot.summaryGeneration = heap.generation
  const start = pending.count
  updateVersion(value, snapshot, (snapshot.summary ??= new Version()), IS_SUMMARY)
  // A proxy shows its target at any depth.
  for (let index = start; index < pending.count; index += 2) inspectSummary(pending.items[index], pending.items[index + 1])
  if (pending.count > start) truncatePending(start)
}

/**
 * Writes `version` unless the chunk has it, and adds the objects in it to `pending`.
 * @param {object} value @param {Snapshot} snapshot @param {Version} version @param {number} flags
 */
function updateVersion(value, snapshot, version, flags) {
  const start = pending.count
  const isCompared = compareObject(value, snapshot, version, flags === IS_SUMMARY)
  if (!isCompared) updateHeader(version, serializeObject(value, flags, start), NO_LENGTH, false, true)
  if (version.chunk === heap.chunk) return
  if (version.needsJson || snapshot.needsJson || !writeMembers(snapshot, version, flags)) {
    const json = isCompared ? serializeObject(value, flags, start) : version.label
    writeNumbers(createHeader(OBJECT_JSON, flags, 0), encodeText(json), 1, snapshot.id)
  }
  version.chunk = heap.chunk
}

/** Returns false if only its JSON can tell whether `value` has changed. @param {object} value @param {Snapshot} snapshot @param {Version} version @param {boolean} isSummary */
function compareObject(value, snapshot, version, isSummary) {
  const { kind } = snapshot
  if (kind === OTHER || (kind === NODE && !(isSummary && isBrief))) return false
  try {
    if (snapshot.opaqueLabel !== undefined) updateHeader(version, snapshot.opaqueLabel, NO_LENGTH, true, false)
    else if (kind === NODE) updateHeader(version, shapeOf(getPrototypeOf(value)).label, NO_LENGTH, true, false)
    else if (isSummary && kind !== PROXY) compareSummary(value, snapshot, version, isBrief)
    else compareMembers(value, snapshot, version)
    return true
  } catch (/** @type {any} */ error) {
    if (error.name === 'RangeError') throw error
    snapshot.kind = OTHER
    return false
  }
}

/** @param {object} member @param {boolean} isNameOnly */
function serializeReference(member, isNameOnly) {
  return `[${pushPending(member).id}${isNameOnly ? ',0' : ''}]`
}

/** Returns the JSON of one level of `value`. Its objects replace those in `pending` from `pendingStart` on. @param {object} value @param {number} flags @param {number} pendingStart */
function serializeObject(value, flags, pendingStart) {
  truncatePending(pendingStart)
  const json = encodeShallow(value, flags === IS_SUMMARY ? 0 : 1, serializeReference)
  heap.work += 20 + (json.length >> 2)
  // All of a node's children were visited, to count them.
  if (json.startsWith('{"type":"dom-node"')) heap.work += 50 + 5 * Number(/"length":(\d+)/.exec(json)?.[1] ?? 0)
  return json
}

/** Returns false, with no record written, if only `values.js` can serialize `version`. @param {Snapshot} snapshot @param {Version} version @param {number} flags */
function writeMembers({ id, kind }, { label, length, isTruncated, members, itemStart }, flags) {
  if (HEADER_INTEGERS + members.length > record.length) return false
  let characterCount = 0
  for (let index = 0; index < members.length; index++) {
    const member = members[index]
    if (typeof member === 'string' && (characterCount += member.length) > MAX_MEMBER_CHARACTERS) return false
    const isKey = index < itemStart && (index & 1) === 0
    const code = isKey ? encodeKey(/** @type {string | symbol} */ (member), index) : encodeValue(member)
    if (isKey && code === 0) return false
    record[HEADER_INTEGERS + index] = code
  }
  record[0] = createHeader(OBJECT_MEMBERS, isTruncated ? flags | IS_TRUNCATED : flags, kind >= OTHER ? OBJECT : kind)
  record[1] = members.length
  record[2] = id
  record[3] = encodeText(label)
  record[4] = length
  record[5] = itemStart
  writeIntegers(record, HEADER_INTEGERS + members.length)
  heap.work += 2 + (members.length >> 2)
  return true
}

/** Returns 0 if the name of `key` is invalid in JSON, or equals that of a field before `index`. @param {string | symbol} key @param {number} index */
function encodeKey(key, index) {
  const code = encodeString(typeof key === 'string' ? key : `[${String(key)}]`)
  if (typeof key === 'string' && key[0] !== '#') return code
  for (let earlier = 0; earlier < index; earlier += 2) if (record[HEADER_INTEGERS + earlier] === code) return 0
  return code
}
