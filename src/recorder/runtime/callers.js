// Finds where in its statement each frame is that has called another.
//
// Asking V8 takes as long as ten steps, so each answer is kept. It holds again wherever the same functions are entered,
// in the same order, after the same event of the caller.
import { offsetIn } from './scripts.js'
import { callSites } from './stacks.js'

/** @import { Frame } from './frames.js' */
/** @import { Layout } from './scripts.js' */

/** The limits of a tree of call paths. V8 is asked each time about a call beyond them. */
const MAX_CHILDREN = 16
const MAX_DEPTH = 16

/** A sequence of functions that a frame has entered since its latest event, as a node of a tree. */
export class CallPath {
  /** The caller's offset at the last of those calls, or -1 if V8 must be asked. */
  offset = -1
  isDirect = true
  /** V8 has confirmed that the caller was on the stack. */
  isOnStack = false
  /** @type {CallPath | undefined} */
  firstChild
  childCount = 0
  depth = 0

  /** @param {Layout} [layout] The last function. @param {CallPath} [parent] */
  constructor(layout, parent) {
    this.layout = layout
    this.parent = parent
    /** @type {CallPath | undefined} */
    this.nextSibling = parent?.firstChild
    if (parent) this.depth = parent.depth + 1
  }
}

/** The path of a frame that has exceeded a limit. It gets no children. */
export const UNKNOWN_PATH = Object.assign(new CallPath(), { depth: MAX_DEPTH })

/** Returns the path of `caller` once it has entered `layout`, unless that exceeds a limit. @param {Frame} caller @param {Layout} layout */
export function extendCallPath(caller, layout) {
  const parent = caller.callPath ?? (caller.eventSite.callPaths[caller.isEventTruthy ? 1 : 0] ??= new CallPath())
  let path = parent.firstChild
  while (path !== undefined && path.layout !== layout) path = path.nextSibling
  if (path === undefined && parent.childCount < MAX_CHILDREN && parent.depth < MAX_DEPTH) {
    path = parent.firstChild = new CallPath(layout, parent)
    parent.childCount++
  }
  // A library may call back any number of times, so those calls are not part of the path.
  caller.callPath = path === undefined ? UNKNOWN_PATH : path.isDirect ? path : parent
  return path
}

/** Sets the offset of `caller` without asking V8, and returns whether that was possible. @param {Frame} caller @param {Frame} callee */
export function recallCaller(caller, callee) {
  const path = callee.entryPath
  if (path === undefined || path.offset < 0) return false
  caller.offset = path.offset
  callee.isDirect = path.isDirect
  return true
}

/**
 * Asks V8 for the offset of each of `frames` but the first, which is the innermost. Returns V8's stack.
 * @param {Frame[]} frames @param {Function} entry The runtime's function below which the stack starts. @param {boolean} isWhole The frames that wait at an `await` are needed too.
 */
export function locateCallers(frames, entry, isWhole) {
  for (let limit = frames.length + (isWhole ? 32 : 3); ; limit *= 4) {
    const sites = callSites(entry, limit)
    let [next, calleeIndex] = [0, 0]
    for (let index = 0; index < sites.length && next < frames.length; index++) {
      const offset = offsetIn(sites[index], frames[next].layout)
      if (offset < 0) continue
      if (next++ > 0) setCallSite(frames[next - 1], offset, frames[next - 2], index === calleeIndex + 1)
      calleeIndex = index
    }
    if (next === frames.length || sites.length < limit) return sites
  }
}

/** @param {Frame} caller @param {number} offset @param {Frame} callee @param {boolean} isDirect */
function setCallSite(caller, offset, callee, isDirect) {
  caller.offset = offset
  callee.isDirect = isDirect
  const path = callee.entryPath
  if (path === undefined) return
  path.isDirect = isDirect
  if (!isDirect && caller.callPath === path) caller.callPath = path.parent
  // Of several calls in a statement, any may call a function back, unless that function is written as its argument.
  const { statement, layout } = caller
  const [start, end] = callee.layout.span
  const isInline = statement && callee.layout.script === layout.script && statement.offset <= start && end <= statement.statementEnd
  if (isDirect || statement?.callCount === 1 || isInline) path.offset = offset
}
