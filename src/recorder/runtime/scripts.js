// Remembers what was put into each script, and where.
import { Map } from '../../probe/host.js'
import { workerState } from '../../probe/vitest.js'
import { applyInsertions } from './insertions.js'

/**
 * @typedef {object} Script
 * @property {number} id
 * @property {boolean} isTest It is the test file.
 * @property {number[]} offsets Of each insertion in the original script, in order.
 * @property {[start: number, end: number][]} definitions The functions and classes that contain an insertion, outermost first.
 * @property {string} code As it was compiled.
 * @property {number[]} [lineStarts] Of `code`, once they are needed.
 * @property {number[]} ends Where each insertion ends in `code`.
 */
/** @typedef {'value' | 'closure' | 'outer' | 'borrowed'} Access */
/** @typedef {{ holder: number, access: Access, member: string | null, from: number, to: number, isThis: boolean, view: import('../../probe/views.js').View | null, isMoved: boolean, isOuter: boolean }} Slot */
/** @typedef {{ stop: number, condition: number | null, watches: number[], slots: number[], decided?: () => unknown }} Use */
/**
 * @typedef {object} Site
 * @property {number} index
 * @property {number} offset
 * @property {number[]} takes The holders that its arguments are for.
 * @property {number} depth The levels of members to log of its value, or -1 to log nothing.
 * @property {Use[]} uses
 * @property {boolean} isThrow It is the step of a `throw` statement.
 * @property {number} statementEnd For a step, the offset at which its statement ends.
 * @property {number} callCount For a step, whether its statement makes no call, one, or (as 2) several.
 * @property {number[]} outerSlots For a step, the slots of the outer variables that its statement uses, in order.
 * @property {(import('./callers.js').CallPath | undefined)[]} callPaths The calls that have followed a falsy value here, and a truthy one.
 * @property {number} passes How often it has run in the latest test that ran it.
 * @property {number} test
 */
/**
 * `instrument/frame.rs` makes these.
 * @typedef {object} Layout
 * @property {number} id
 * @property {Script} script
 * @property {[number, number]} span
 * @property {boolean} isAsync
 * @property {boolean} leavesUnseen It can leave the stack without saying so.
 * @property {boolean} hasFinally
 * @property {boolean} isTraced
 * @property {boolean} isAsked
 * @property {boolean} hasViews Some variable is kept in something of a framework's.
 * @property {Slot[]} slots
 * @property {Site[]} sites
 */

/** As `instrument/emit.rs` writes it. */
const POSITION_HINT = /\/\*([-+]\d+)\*\/\.$/

/** Matches an insertion by the markers of `instrument/edits.rs`. An arrow function's text may end within one. */
// oxlint-disable-next-line no-control-regex
const INSERTION = /\v\f\v.*?(?:\f\f\v|$)/gs

/** The latest script of each name, as a stack names it. @type {Map<unknown, Script>} */
const scriptsByName = new Map()
/** Functions as vitrace sent them. Most never run. @type {Map<number, { script: Script, json: string }>} */
const unread = new Map()
/** @type {(Layout | undefined)[]} */
const layouts = []

/**
 * `scripts/instrumentation.rs` makes these.
 * @typedef {{ offsets: number[], textIndexes: number[], definitions: Script['definitions'], layouts: string[] }} ReplyTables
 * @typedef {{ id: number, firstFunction: number, texts: string[], tables: ReplyTables }} Reply
 */

/** Returns the text to compile. @param {string} name As a stack has it. @param {string} text @param {Reply | null} reply @param {string} file */
export function adoptScript(name, text, reply, file = name) {
  scriptsByName.delete(name)
  if (!reply) return text
  const { offsets, definitions, layouts: encodedLayouts } = reply.tables
  /** @type {Script} */
  const script = { id: reply.id, isTest: file === workerState()?.filepath, offsets, definitions, ...applyInsertions(text, reply) }
  scriptsByName.set(name, script)
  encodedLayouts.forEach((json, index) => unread.set(reply.firstFunction + index, { script, json }))
  return script.code
}

/** @param {number} id @returns {Layout} */
export function layoutOf(id) {
  return layouts[id] ?? readLayout(id)
}

const NO_STATEMENT = [0, 0, []]

/** @param {number} id @returns {Layout} */
function readLayout(id) {
  const { script, json } = /** @type {{ script: Script, json: string }} */ (unread.get(id))
  /** @type {Omit<Layout, 'slots' | 'sites'> & { slots: any[][], sites: any[][] }} */
  const sent = JSON.parse(json)
  const slots = sent.slots.map(([holder, access, member, from, to, isThis, view, isMoved, isOuter]) => ({ holder, access, member, from, to, isThis, view, isMoved, isOuter }))
  const sites = sent.sites.map((row, index) => {
    const statement = row[4] ?? NO_STATEMENT
    const isThrow = row[4] !== null && script.code.startsWith('throw ', getInstrumentedPosition(script, row[0]))
    return { index, isThrow, offset: row[0], takes: row[1], depth: row[2], uses: row[3], statementEnd: statement[0], callCount: statement[1], outerSlots: statement[2], callPaths: [undefined, undefined], passes: 0, test: 0 }
  })
  while (layouts.length < id) layouts.push(undefined)
  return (layouts[id] = { ...sent, id, script, slots, sites, hasViews: slots.some(({ view }) => view !== null) })
}

/** @param {NodeJS.CallSite} site */
export function scriptAt(site) {
  return scriptNamed(site.getFileName())
}

/** @param {unknown} name */
export function scriptNamed(name) {
  return scriptsByName.get(name)
}

export function listScripts() {
  return scriptsByName.values()
}

/** @param {string} code */
export function markInsertion(code) {
  return `\v\f\v${code}\f\f\v`
}

/** @param {string} code */
export function removeInsertions(code) {
  return code.replace(INSERTION, '')
}

/** The position in `script.code` of the original `offset`, after the insertions at that offset. @param {Script} script @param {number} offset */
export function getInstrumentedPosition({ offsets, ends }, offset) {
  let [low, high] = [0, ends.length]
  while (low < high) {
    const middle = (low + high) >> 1
    if (offsets[middle] <= offset) low = middle + 1
    else high = middle
  }
  return low === 0 ? offset : ends[low - 1] + offset - offsets[low - 1]
}

/** The offset that a position of an instrumented script had before. @param {Script} script @param {number} position */
export function offsetBefore({ offsets, ends, code }, position) {
  let [low, high] = [0, ends.length]
  while (low < high) {
    const middle = (low + high) >> 1
    if (ends[middle] <= position) low = middle + 1
    else high = middle
  }
  const offset = low === 0 ? position : offsets[low - 1] + position - ends[low - 1]
  if (low === ends.length || offset <= offsets[low]) return offset
  const inserted = code.slice(position - (offset - offsets[low]), position)
  return offsets[low] + Number(POSITION_HINT.exec(inserted)?.[1] ?? 0)
}

/** Where a call site is in a function, or -1 if it is elsewhere. @param {NodeJS.CallSite} site @param {Layout} layout */
export function offsetIn(site, { script, span }) {
  const offset = scriptAt(site)?.id === script.id ? offsetBefore(script, site.getPosition()) : -1
  return span[0] <= offset && offset <= span[1] ? offset : -1
}

/** The position of a line and column of an instrumented script, both from 1. @param {Script} script @param {number} line @param {number} column */
export function positionAt(script, line, column) {
  script.lineStarts ??= [0, ...script.code.matchAll(/\r(?!\n)|[\n\u2028\u2029]/g).map(({ index }) => index + 1)]
  return script.lineStarts[line - 1] + column - 1
}
