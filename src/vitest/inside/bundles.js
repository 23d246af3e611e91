// Finds the tests that import a file, where a tool hands Vitest bundles and Vitest itself cannot tell.
import { dirname, resolve } from 'node:path'

/** @import { TestSpecification } from 'vitest/node' */

/** @param {TestSpecification} spec @param {string[]} files */
export async function bundlesAnyOf({ moduleId, project }, files) {
  const server = project.vite.environments.ssr
  const urls = new Set([moduleId])
  for (const url of urls) {
    const module = await server.transformRequest(url).then(() => server.moduleGraph.getModuleByUrl(url), () => undefined)
    if (!module?.file || !module.transformResult) continue
    const { file, transformResult } = module
    const sources = transformResult.map && 'sources' in transformResult.map ? transformResult.map.sources : []
    if (sources.some((source) => files.includes(resolve(dirname(file), source ?? '')))) return true
    for (const imported of module.importedModules) if (!imported.file?.includes('/node_modules/')) urls.add(imported.url)
  }
  return false
}
