// Vite rewrites a module's imports for the browser last of all, and leaves that out of its source map.
import { existsSync } from 'node:fs'

/** What it then puts before the first line's own code. */
const PREFIX =
  /^(?:import\.meta\.env = \{.*?\};|import \{ \w+ as __vite__\w+ \} from "[^"]*";|import\.meta\.hot = __vite__createHotContext\("[^"]*"\);| ?const [\w$]+ = [^;\n]*__vite__cjsImport[^;\n]*;)*/
const BASE64 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/'

/** @param {string} served */
export function prefixLength(served) {
  return PREFIX.exec(served)?.[0].length ?? 0
}

/** A JavaScript file that no plugin has changed has no map. It gets one that leaves each word in its place. @param {{ mappings: string } | null | undefined} map @param {string} file @param {() => string} read */
export function mapFor(map, file, read) {
  if (map?.mappings) return JSON.stringify(map)
  if (!/\.[cm]?js$/.test(file) || !existsSync(file)) return undefined
  const source = read().replace(/^\uFEFF/, '')
  let [lastLine, lastColumn] = [0, 0]
  const lines = source.split('\n').map((text, line) => {
    let column = 0
    const segments = [...text.matchAll(/[\w$]+|\S/g)].map(({ index }) => {
      const fields = [index - column, 0, line - lastLine, index - lastColumn]
      ;[column, lastLine, lastColumn] = [index, line, index]
      return fields.map(vlq).join('')
    })
    return segments.join(',')
  })
  return JSON.stringify({ version: 3, sources: [file], sourcesContent: [source], names: [], mappings: lines.join(';') })
}

/** @param {number} number */
function vlq(number) {
  let text = ''
  for (let rest = number < 0 ? (-number << 1) | 1 : number << 1; rest > 0 || !text; rest >>>= 5) text += BASE64[(rest & 31) | (rest > 31 ? 32 : 0)]
  return text
}
