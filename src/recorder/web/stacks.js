// `runtime/stacks.js` where `Error` may be the test's own, or Firefox's, whose stacks are only text.
import { Error, isArray } from '../../probe/host.js'
import { positionAt, scriptNamed } from '../runtime/scripts.js'

/** @type {ErrorConstructor['prepareStackTrace']} */
export const asSites = (_, sites) => sites

/** A frame as Firefox writes it. */
export const TEXT_FRAME = /^(.*?)@(.*):(\d+):(\d+)$/gm

/** @param {Function} entry @param {number} limit */
export function callSites(entry, limit) {
  const { prepareStackTrace, stackTraceLimit } = Error
  const holder = { stack: '' }
  try {
    Error.prepareStackTrace = asSites
    Error.stackTraceLimit = limit
    Error.captureStackTrace(holder, entry)
    return isArray(holder.stack) ? holder.stack : sitesIn(holder.stack).slice(0, limit)
  } finally {
    Error.prepareStackTrace = prepareStackTrace
    Error.stackTraceLimit = stackTraceLimit
  }
}

/** V8 reads `Error.prepareStackTrace` with no frame of its own, so any read may be V8's. */
export function isFormatterLookup() {
  return true
}

/** @param {string} stack */
function sitesIn(stack) {
  const sites = []
  for (const [, name, file, line, column] of stack.matchAll(TEXT_FRAME)) {
    // From here on come the frames that once scheduled this code, and are over.
    if (name.includes('*')) break
    const script = scriptNamed(file)
    sites.push({ getFileName: () => file, getPosition: () => script && positionAt(script, +line, +column), isAsync: () => false })
  }
  return sites
}
