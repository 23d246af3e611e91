// Restores the message of a failed `assert(value)`, in which `node:assert` quotes the call from the instrumented script.
import { defineProperty, host, ownValue } from '../../probe/host.js'
import { offsetBefore, removeInsertions, scriptAt } from './scripts.js'

const PREFIX = 'The expression evaluated to a falsy value:\n\n  '
/** The receiver of the call, as in `assert.` or `assert['ok']`. */
const RECEIVER = /(?<![\w$])[\w$]+(?:\??\.|\[)(?:[\w$\s.[\]]|\?\.|'[^']*'|"[^"]*")*$/
/** Node's receiver starts after the last keyword, as in Vite's `__vite_ssr_import_0__.default.ok`. */
const UP_TO_KEYWORD = /^.*\b(?:default|this|super)\b/
const MAX_RECEIVER_LENGTH = 500
/** A string, template, comment or regular expression literal, or a token that can end the call. */
const TOKEN = /(['"`])(?:\\.|(?!\1)[^\\])*\1|\/\*.*?\*\/|\/\/.*|(?<=[(,=:!&|?]\s*)\/(?:\\.|\[(?:\\.|[^\]\\])*\]|[^/\\[])+\/|[();]/g

/** The call at `column` of `line`, delimited as Node does it. It is empty if a `;` precedes its end. @param {string} line @param {number} column */
function extractCall(line, column) {
  const receiver = RECEIVER.exec(line.slice(0, column).slice(-MAX_RECEIVER_LENGTH).replace(UP_TO_KEYWORD, ''))?.[0] ?? ''
  const call = line.slice(column)
  let depth = 0
  for (const { 0: token, index } of call.matchAll(TOKEN)) {
    if (token === ';') return ''
    if (token === '(') depth++
    if (token === ')' && --depth === 0) return receiver + call.slice(0, index + 1)
  }
  return receiver + call
}

/** The line and column that Node quotes if it has a source map for `site`. @param {NodeJS.CallSite} site @param {number} column @returns {[string, number] | undefined} */
function findMappedLine(site, column) {
  const { findSourceMap, getSourceMapsSupport } = host.process.getBuiltinModule('node:module')
  const map = getSourceMapsSupport().enabled ? findSourceMap(site.getFileName() ?? '') : undefined
  const entry = map?.findEntry((site.getLineNumber() ?? 1) - 1, column)
  if (!map || !entry || !('originalSource' in entry)) return undefined
  const line = map.payload.sourcesContent?.[map.payload.sources.indexOf(entry.originalSource)]?.split(/\r?\n/)[entry.originalLine]
  return line ? [line, entry.originalColumn] : undefined
}

/**
 * `AssertionError`'s constructor formats its stack, so this runs before any other code can read the message.
 * @param {object} error @param {NodeJS.CallSite | undefined} site The uncorrected top frame of `error`.
 */
export function restoreAssertionMessage(error, site) {
  if (!site || ownValue(error, 'code') !== 'ERR_ASSERTION') return
  const [script, message, position] = [scriptAt(site), ownValue(error, 'message'), site.getPosition()]
  if (!script || typeof message !== 'string' || !message.startsWith(PREFIX)) return
  const start = script.code.lastIndexOf('\n', position) + 1
  const line = /.*/.exec(script.code.slice(start))?.[0] ?? ''
  const column = offsetBefore(script, position) - offsetBefore(script, start)
  const call = extractCall(...(findMappedLine(site, column) ?? [removeInsertions(line), column]))
  if (call) defineProperty(error, 'message', { value: `${PREFIX}${call}\n` })
}
