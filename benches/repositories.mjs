// The targets for speed on public repositories. `CHECKOUTS` is a directory in which they are cloned and installed.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { overPlain, vitrace } from './compare.mjs'
import { run } from './measure.mjs'
import { hot } from './workloads.mjs'

/** @import { Group } from './compare.mjs' */

/** Each test file, with its Vitest root below `CHECKOUTS`. */
const FILES = [
  ['hono', 'src/hono.test.ts'],
  ['query/packages/query-core', 'src/__tests__/queryClient.test.tsx'],
  ['vue', 'packages/runtime-core/__tests__/apiWatch.spec.ts'],
  ['zod', 'packages/zod/src/v4/classic/tests/string.test.ts'],
  ['redux-toolkit/packages/toolkit', 'src/tests/createAsyncThunk.test.ts'],
  ['magic-string', 'tests/MagicString/generate-map.test.ts'],
]
const TRACED_FILES = ['src/hono-base.ts', 'src/context.ts', 'src/compose.ts']

const checkouts = process.env.CHECKOUTS ?? ''
const replay = join(hot, 'repository.jsonl')

/** @param {string} root */
function resolveRoot(root) {
  if (!existsSync(join(checkouts, root))) throw new Error(`CHECKOUTS (${checkouts}) has no directory ${root}`)
  return join(checkouts, root)
}

/** @param {'why' | 'record'} command @returns {Group} */
function createFileGroup(command) {
  return {
    rounds: 5,
    async round(round) {
      const rows = []
      for (const [root, file] of FILES) {
        rows.push(await overPlain(`\`${command}\` on ${root.split('/')[0]}, \`${file.split('/').at(-1)}\``, resolveRoot(root), [command, file, '-o', replay], [file], { round }))
      }
      return rows
    },
  }
}

/** @type {Record<string, Group>} */
export const repositories = checkouts ? {
  'why-files': createFileGroup('why'),
  'record-files': createFileGroup('record'),
  'why-packages': {
    rounds: 5,
    async round(round) {
      const rows = []
      // Each side takes too long to be run once more for its caches.
      for (const [root] of FILES.slice(0, 2)) rows.push(await overPlain(`\`why .\` on all of ${root.split('/').at(-1)}`, resolveRoot(root), ['why', '.', '-o', replay], [], { round: round + 1 }))
      return rows
    },
  },
  'trace-hono': {
    rounds: 5,
    async round(round) {
      const [[root, file], traces] = [FILES[0], TRACED_FILES.map((traced) => `--trace=${traced}`)]
      return [await overPlain('`capture --trace` of three files of hono, with `--returns`', resolveRoot(root), ['capture', file, ...traces, '--returns', '-o', replay], [file], { round })]
    },
  },
  'view-hono': {
    rounds: 5,
    async round() {
      const [root, file] = [resolveRoot(FILES[0][0]), FILES[0][1]]
      const record = await run(root, [vitrace, 'record', file, '-o', replay])
      const view = await run(root, [vitrace, 'view', replay, '-o', join(hot, 'repository.html')])
      return [{ work: '`view` of hono, `hono.test.ts`', ours: view.ms, against: '`record`', theirs: record.ms }]
    },
  },
} : {}
