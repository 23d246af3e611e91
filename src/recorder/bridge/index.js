// Runs in Vitest's main process, and stands between vitrace's pipes and the tests that run outside Node.
import { readFileSync } from 'node:fs'
import { connectBrowser } from './browser.js'
import { Session, startedFiles } from './session.js'
import { connectWorkerd } from './workerd.js'

/** @import { TestModule, TestProject } from 'vitest/node' */
/** @typedef {{ control: Session, first: import('../web/start.js').Startup['first'], runtime: string }} Bridge */

/** Returns what to call as each of these projects' files ends. @param {TestProject[]} browsers @param {TestProject[]} workerds */
export async function connect(browsers, workerds) {
  const control = new Session()
  const first = { settings: control.take({ ask: { settings: {} } }), quotas: control.take({ ask: { quotas: null } }) }
  const bridge = { control, first, runtime: readFileSync(new URL('web.js', import.meta.url), 'utf8') }
  for (const server of new Set(browsers.map(({ browser }) => /** @type {any} */ (browser).parent))) await connectBrowser(server, bridge)
  for (const project of workerds) connectWorkerd(project, bridge)

  return (/** @type {TestModule} */ module) => {
    const hasResults = module.children.size > 0 && [...browsers, ...workerds].includes(module.project)
    if (hasResults && !startedFiles.has(module.moduleId)) control.tell({ broke: `it was not started for ${module.moduleId}` })
  }
}
