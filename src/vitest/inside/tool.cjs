// Each Node of a tool such as `ng test` loads this first. The first Vitest that one of them creates gets vitrace's arguments.
'use strict'
const { mkdirSync } = require('node:fs')
const { registerHooks } = require('node:module')
const { delimiter, join } = require('node:path')
const { fileURLToPath, pathToFileURL } = require('node:url')

/** @type {{ vitest: string, arguments: string[], hook: string }} */
const tool = require(join(__dirname, 'settings.json')).tool

/** Vitest's command line and its whole API create it with one function, which is in this file. */
const API_CHUNK = /^(file:.*)\/dist\/chunks\/cli-api\.[\w-]+\.js$/

registerHooks({
  load(address, context, next) {
    const loaded = next(address, context)
    const folder = API_CHUNK.exec(address)?.[1]
    if (!folder) return loaded
    const [hook, vitest] = [pathToFileURL(__filename), fileURLToPath(folder)].map((text) => JSON.stringify(text))
    return { ...loaded, source: `${Buffer.from(/** @type {any} */ (loaded.source))}\n;import vitrace from ${hook};createVitest = vitrace(createVitest, ${vitest})` }
  },
})

/** @param {(...args: any[]) => Promise<any>} createVitest @param {string} folder */
module.exports = (createVitest, folder) => async (/** @type {any[]} */ ...args) => {
  if (folder !== tool.vitest) {
    console.error(`It starts the Vitest in ${folder}, and the test's own is in ${tool.vitest}.`)
    process.exit(1)
  }
  // No test is to run unseen. Of several processes, only one can make this folder.
  if (!mkdirSync(join(__dirname, 'claimed'), { recursive: true })) process.exit()
  // The tests get the variables as the tool set them, without vitrace's additions.
  const { NODE_OPTIONS: nodeOptions = tool.hook, PATH: path } = process.env
  if (nodeOptions === tool.hook) delete process.env.NODE_OPTIONS
  else process.env.NODE_OPTIONS = nodeOptions.replaceAll(`${tool.hook} `, '').replaceAll(tool.hook, '')
  delete process.env.VITRACE_SHIM_PID
  if (path) process.env.PATH = path.replaceAll(join(__dirname, 'bin') + delimiter, '')
  const { parseCLI } = await import(pathToFileURL(join(folder, 'dist/node.js')).href)
  // Before Vitest 5, the mode comes first.
  const options = (args[Number(typeof args[0] === 'string')] ??= {})
  // The tool may wait for a reporter of its own.
  const listeners = [options.reporters].flat().filter((reporter) => reporter && typeof reporter === 'object' && !Array.isArray(reporter))
  Object.assign(options, parseCLI(['vitest', ...tool.arguments]).options, { watch: false, ui: false })
  delete options.reporters
  const vitest = await createVitest(...args)
  vitest.reporters.push(...listeners)
  return vitest
}
