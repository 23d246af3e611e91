// Puts the runtime into the pages that run tests, and instruments each module as Vite sends it: after every plugin and cache.
import { randomUUID } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { dirname, isAbsolute, resolve, sep } from 'node:path'
import { pathToFileURL } from 'node:url'
import { entryPoint } from '../runtime/handle.js'
import { applyInsertions } from '../runtime/insertions.js'
import { idle, startInPage } from './page.js'
import { mapFor, prefixLength } from './served.js'
import { Session } from './session.js'

/** @import { IncomingMessage, ServerResponse } from 'node:http' */
/** @import { Bridge } from './index.js' */

/** Only a page that was sent a module learns this. */
const OURS = `/__vitrace__/${randomUUID()}/`
const MAP_COMMENT = '\n//# sourceMappingURL='
/** The modules that tell a page what was put into a script, by their URLs. */
const tables = new Map([[`${OURS}idle`, `(${idle})(${entryPoint})`]])

/** @param {any} server Vitest's, for a project's browsers. @param {Bridge} bridge */
export async function connectBrowser(server, bridge) {
  // Vitest writes this into each page, before any module. It takes each `{ word }` there for a placeholder.
  const values = JSON.stringify([bridge.runtime, bridge.first]).replace(/<|\{(?=\s*\w)/g, (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`)
  server.stateJs = `${await server.stateJs}\n;(${startInPage})(...${values})`
  /** Each tab loads one page after another. @type {Map<string, { page: string, session: Session }>} */
  const tabs = new Map()
  server.commands.__vitrace = (/** @type {{ sessionId: string }} */ { sessionId }, /** @type {string} */ page, /** @type {object} */ message) => {
    let tab = tabs.get(sessionId)
    if (tab?.page !== page) {
      tab?.session.close()
      tabs.set(sessionId, (tab = { page, session: new Session() }))
    }
    return tab.session.take(message)
  }
  server.vite.middlewares.stack.unshift({ route: '', handle: createMiddleware(server.vite, bridge) })
}

/** @param {any} vite @param {Bridge} bridge @returns {(request: IncomingMessage, response: ServerResponse, next: () => void) => void} */
function createMiddleware(vite, bridge) {
  return (request, response, next) => {
    const { url = '' } = request
    if (tables.has(url)) return void response.setHeader('Content-Type', 'text/javascript').end(tables.get(url))
    if (url.includes('worker_file')) bridge.control.tell({ notice: 'Code that runs in a Web Worker is not seen.' })
    const end = /** @type {(...args: unknown[]) => ServerResponse} */ (response.end.bind(response))
    response.end = (/** @type {any[]} */ ...args) => {
      const [text] = args
      if (typeof text !== 'string' || response.headersSent || !String(response.getHeader('Content-Type')).includes('javascript')) return end(...args)
      instrumentModule(vite, bridge, url, text).then(end, (error) => (bridge.control.tell({ broke: String(error) }), end(text)))
      return response
    }
    next()
  }
}

/** @param {{ file: string, transformResult?: { map?: { sources?: string[] } } }} module @param {import('../runtime/modules.js').WantedScripts} wanted */
function shouldInstrument({ file, transformResult }, wanted) {
  // What Vite has bundled ahead may hold a package of the workspace.
  const files = [file, ...(transformResult?.map?.sources ?? []).map((source) => resolve(dirname(file), source ?? '').replaceAll(sep, '/'))]
  return isAbsolute(file) && files.some((one) => new RegExp(wanted.files).test(one))
}

/** @param {any} vite @param {Bridge} bridge @param {string} url @param {string} served */
async function instrumentModule(vite, { control, first }, url, served) {
  const { base } = vite.config
  const graph = (vite.environments?.client ?? vite).moduleGraph
  const module = await graph.getModuleByUrl(decodeURI(url.startsWith(base) ? url.slice(base.length - 1) : url))
  if (!module?.file || !shouldInstrument(module, first.settings.wanted)) return served
  // Some providers serve a mock under the name of the module that it replaces.
  if (served.includes('.getFactoryModule(')) return served
  const { file } = module
  const text = served.includes(MAP_COMMENT) ? served.slice(0, served.lastIndexOf(MAP_COMMENT)) : served
  const map = mapFor(module.transformResult?.map, file, () => readFileSync(file, 'utf8'))
  const name = pathToFileURL(file).href + module.id.slice(file.length)
  const reply = control.take({ ask: { script: { name, text: text.toWellFormed(), column: -prefixLength(text), map, isWeb: true } } })
  if (!reply) return served
  // As the first import, it runs before any module that could call into this one.
  const table = OURS + tables.size
  reply.tables.offsets.unshift(text.startsWith('#!') ? text.indexOf('\n') + 1 : 0)
  reply.tables.textIndexes.unshift(reply.texts.push(`import"${table}";`) - 1)
  const values = [url, text, reply, file].map((value) => JSON.stringify(value))
  tables.set(table, `import"${OURS}idle";__vitrace.adoptScript(location.origin+${values})`)
  return applyInsertions(served, reply).code
}
