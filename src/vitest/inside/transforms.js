// Sends each module to vitrace once Vite has transformed it, so that its instrumentation starts before a worker has it.
import { send } from './channel.js'

/** @import { TestProject } from 'vitest/node' */

/** In UTF-16 units. As JSON, this stays under the size limit of a report. */
const MAX_MODULE_LENGTH = 8 << 20

/** @param {TestProject[]} projects Those whose tests run in Node. */
export function reportTransforms(projects) {
  const environments = projects.flatMap(({ vite }) => Object.values(vite.environments ?? {}))
  for (const graph of new Set(environments.map(({ moduleGraph }) => moduleGraph))) {
    const { updateModuleTransformResult } = graph
    graph.updateModuleTransformResult = (module, result) => {
      updateModuleTransformResult.call(graph, module, result)
      // Vitest adds the source map to `result` in a microtask.
      if (result?.ssr && module.id && !module.id.includes('/node_modules/')) setImmediate(sendModule, module.id, result)
    }
  }
}

/** @param {string} id @param {{ code: string, __vitestSourceMap?: string | null }} result */
function sendModule(id, { code, __vitestSourceMap: map }) {
  if (code.length + (map?.length ?? 0) <= MAX_MODULE_LENGTH) void send({ transformed: { id, code, map } })
}
