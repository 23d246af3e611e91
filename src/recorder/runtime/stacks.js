// V8's own stack. `web/stacks.js` takes this file's place outside Node.
import { Error, isArray } from '../../probe/host.js'

/** @type {ErrorConstructor['prepareStackTrace']} */
export const asSites = (_, sites) => sites

Error.prepareStackTrace = asSites

/** The frames below the latest call of `entry`. @param {Function} entry @param {number} limit @returns {NodeJS.CallSite[]} */
export function callSites(entry, limit) {
  const holder = { stack: [] }
  Error.stackTraceLimit = limit
  Error.captureStackTrace(holder, entry)
  // V8 gives only text while it is formatting another stack, and when there is no room left on this one.
  return isArray(holder.stack) ? holder.stack : []
}

/** Whether Node's own stack formatting is the caller of `getter`. @param {Function} getter */
export function isFormatterLookup(getter) {
  const target = { stack: '' }
  Error.stackTraceLimit = 1
  Error.captureStackTrace(target, getter)
  // While V8 formats a stack, it formats any other itself, as text.
  return typeof target.stack === 'string' && target.stack.includes('(node:internal/errors:')
}
