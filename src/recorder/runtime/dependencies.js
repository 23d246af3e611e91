// Patches the few statements of test libraries that could observe the recorder.
import { posix } from '../../probe/host.js'
import { markInsertion } from './scripts.js'

/** @type {{ path: RegExp, pattern: RegExp, replacement: string }[]} */
const PATCHES = [
  // Excludes the recorder's overhead from the timeout of Testing Library's `waitFor`, which every `findBy` uses.
  {
    path: /\/@testing-library\/dom\//,
    pattern: /= (setTimeout\(handleTimeout, timeout\));/,
    replacement: '= __vitrace.extendByCost($1);',
  },
  // Restores the error that `toThrow`, `rejects` or a snapshot matcher has caught.
  {
    path: /\/node_modules\/(?:chai|@vitest\/expect|vitest\/dist\/chunks)\//,
    pattern: /caughtErr = (err);|thrown = (err);|utils\.flag\(this, "object", (err)\);|return (e);(?<=catch \(e\) \{\s+return e;)/g,
    replacement: `${markInsertion('__vitrace.restoreError($1$2$3$4);')}$&`,
  },
]

/** @param {unknown} name A script's path or URL. */
function findPatch(name) {
  return typeof name === 'string' ? PATCHES.find(({ path }) => path.test(posix(name))) : undefined
}

/** @param {unknown} name */
export function isPatchedDependency(name) {
  return findPatch(name) !== undefined
}

/** @param {unknown} name @param {string} code */
export function patchDependency(name, code) {
  const patch = findPatch(name)
  return patch ? code.replace(patch.pattern, patch.replacement) : code
}
