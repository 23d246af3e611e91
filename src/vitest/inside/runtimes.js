// Where a test file's code runs. `Runtime` in `messages.rs` has the names.

/** @import { TestSpecification } from 'vitest/node' */

const NODE_POOLS = ['forks', 'threads', 'vmForks', 'vmThreads']
/** The recorder reads stacks, and corrects them for the test, in the engines of these. */
const BROWSERS = ['chromium', 'chrome', 'edge', 'firefox']

/** @param {TestSpecification} spec */
export function runtimeOf({ pool, project }) {
  const { enabled, name } = project.config.browser ?? {}
  if (enabled) return { pool: name, runtime: BROWSERS.includes(name) ? 'browser' : 'unknown' }
  return { pool, runtime: NODE_POOLS.includes(pool) ? 'node' : pool === 'cloudflare-pool' ? 'workerd' : 'unknown' }
}
