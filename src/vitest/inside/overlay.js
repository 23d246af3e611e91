// Has Vite take some modules' texts from vitrace, and not from the work tree.
import fs from 'node:fs/promises'
import { syncBuiltinESMExports } from 'node:module'
import { dirname, extname, resolve, sep } from 'node:path'

/** @import { Vitest } from 'vitest/node' */

/** As Vite writes it. @param {string} path */
const posix = (path) => path.replaceAll(sep, '/')

/** @param {Vitest} vitest @param {Record<string, string>} texts By absolute path. A file need not exist. */
export function loadFrom(vitest, texts) {
  const overlay = Object.fromEntries(Object.entries(texts).map(([file, text]) => [posix(file), text]))
  const files = Object.keys(overlay)
  if (files.length === 0) return
  // Vite reads modules in this way, and so does Vitest for the keys of its cache.
  const { readFile } = fs
  const read = async (/** @type {any} */ path, /** @type {any} */ options) => {
    const text = typeof path === 'string' ? overlay[posix(path)] : undefined
    return text === undefined ? readFile(path, options) : options ? text : Buffer.from(text)
  }
  Object.assign(fs, { readFile: read })
  syncBuiltinESMExports()
  const withoutEnding = (/** @type {string} */ path) => path.slice(0, path.length - extname(path).length)
  const environments = vitest.projects.flatMap(({ vite }) => Object.values(vite.environments ?? [vite]))
  for (const { pluginContainer: plugins } of new Set(environments)) {
    const resolveId = plugins.resolveId.bind(plugins)
    plugins.resolveId = async (id, importer, options) => {
      const found = await resolveId(id, importer, options)
      if (found || !/^[./]/.test(id)) return found
      const paths = [resolve(dirname(importer ?? '/'), id), resolve(vitest.config.root, `./${id}`), resolve(id.replace(/^\/@fs(?:\/(?=\w:))?/, ''))].map(posix)
      const stems = paths.flatMap((path) => [path, withoutEnding(path), `${path}/index`])
      const file = files.find((one) => stems.includes(one) || stems.includes(withoutEnding(one)))
      return file ? { id: file } : found
    }
  }
}
