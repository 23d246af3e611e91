// Which modules are instrumented, and what vitrace is told of each.
import { RegExp, ownValue, posix, url } from '../../probe/host.js'

/** How Vitest's evaluator starts and ends a module that Vite has transformed. */
export const VITE_MODULE = "'use strict';async (__vite_ssr_"
const MAP_LINE = '\n//# vitestSourceMap='
const END = '\n}}'
const CACHE_COMMENT = /^\n\/\/# vitestCache=[\w+/=]*\n}}$/

/** @typedef {{ files: string, prebundled: string }} WantedScripts Patterns for paths. */

/** Returns a test for whether the script with a path or URL is sent to vitrace. @param {WantedScripts} patterns */
export function createScriptFilter({ files, prebundled }) {
  const pattern = new RegExp(`${files}|${prebundled}`)
  return (/** @type {unknown} */ name) => typeof name === 'string' && pattern.test(posix(name.startsWith('file:') ? url.fileURLToPath(name) : name))
}

/** From 5.1 on, Vitest keeps a module's source map beside its code. @param {string} id @param {string} code @param {unknown[]} globals @returns {string | undefined} */
export function mapOf(id, code, globals) {
  // Cloudflare's pool hands over Vitest's file as it is, with the map on its last line.
  const last = code.lastIndexOf('\n', code.length - END.length - 1)
  if (code.startsWith(MAP_LINE, last)) return code.slice(last + MAP_LINE.length, -END.length) || undefined
  const graphs = globals.map((global) => ownValue(global, '__vitest_worker__')?.evaluatedModules)
  const loaded = graphs.flatMap((graph) => [id, `mock:${id}`].map((one) => graph?.getModuleById(one)?.meta))
  return loaded.find((meta) => meta?.sourceMap && code.startsWith(meta.code, code.length - meta.code.length - END.length))?.sourceMap
}

/**
 * Removes the last line of a module that Vitest has passed through a file. That moves no code, and leaves the text
 * that vitrace has prefetched. @param {string} code
 */
export function removeCacheComment(code) {
  const last = code.lastIndexOf('\n', code.length - END.length - 1)
  return CACHE_COMMENT.test(code.slice(last)) ? code.slice(0, last) + END : code
}

/** A `ScriptRequest`. @param {string} name @param {string} text @param {number} column Of its first character. @param {string} [map] As JSON, if the text does not name it. */
export function scriptRequest(name, text, column = 0, map) {
  return { name: name.toWellFormed(), text: text.toWellFormed(), column, map: map?.toWellFormed() }
}
