// Hides the instrumentation from `util.getCallSites`, which bypasses `Error.prepareStackTrace`.
import { Module, apply, host, isObject, min, originals } from '../../probe/host.js'
import { corrected } from './disguise.js'
import { callSites } from './stacks.js'

const DEFAULT_FRAME_COUNT = 10
const MAX_FRAME_COUNT = 200

export function interceptGetCallSites() {
  const util = /** @type {any} */ (host.process.getBuiltinModule('node:util'))
  const original = util.getCallSites
  // No test has run yet, so this is the value of `--enable-source-maps`.
  const mapsByDefault = Module.getSourceMapsSupport().enabled

  /** @param {unknown} _target @param {unknown} _receiver @param {any[]} args */
  function getCallSites(_target, _receiver, args) {
    // This validates the arguments, and creates the array in the caller's context.
    const result = apply(original, undefined, args)
    const frameCount = typeof args[0] === 'number' ? args[0] : DEFAULT_FRAME_COUNT
    const isMapped = (isObject(args[0]) ? args[0] : args[1])?.sourceMap ?? mapsByDefault
    const rawSites = callSites(getCallSites, MAX_FRAME_COUNT)
    const frames = [...original(MAX_FRAME_COUNT, { sourceMap: false })].filter(({ scriptName }) => !scriptName.startsWith('vitrace:'))
    result.length = min(frameCount, frames.length)
    for (let index = 0; index < result.length; index++) {
      const frame = frames[index]
      const site = rawSites.find((raw) => raw.getFileName() === frame.scriptName && raw.getLineNumber() === frame.lineNumber && raw.getColumnNumber() === frame.columnNumber)
      if (site) frame.column = frame.columnNumber = corrected(site).getColumnNumber()
      result[index] = (isMapped && mapFrame(frame)) || frame
    }
    return result
  }

  originals.set((util.getCallSites = new Proxy(original, { apply: getCallSites })), original)
}

/** The original location of `frame`, in the form that Node returns. @param {import('node:util').CallSiteObject} frame */
function mapFrame({ functionName, scriptName, lineNumber, columnNumber }) {
  const entry = /** @type {any} */ (Module.findSourceMap(scriptName)?.findEntry(lineNumber - 1, columnNumber - 1))
  if (!entry?.originalSource) return undefined
  const column = entry.originalColumn + 1
  return { __proto__: null, functionName: entry.name || functionName, scriptName: entry.originalSource, lineNumber: entry.originalLine + 1, column, columnNumber: column }
}
