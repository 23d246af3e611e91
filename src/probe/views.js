// Takes a variable's value out of what a framework keeps it in. `source/link/compilers` says which view a variable needs.
import { importOf } from './imports.js'
import { readAccessor, readProp, readSignal, readStore } from './svelte.js'
import { readComponentName, readComponentProp, readMember, untrackedInVue } from './vue.js'

/** @import { Reading } from './svelte.js' */
/** @typedef {keyof typeof VIEWS} View */

export const NOT_COMPUTED_TEXT = 'not computed for its present inputs'
export const OUT_OF_REACH_TEXT = 'out of reach in the compiled code'

/** @satisfies {Record<string, (holder: any, member: any) => Reading | undefined>} */
const VIEWS = {
  svelteSignal: readSignal,
  svelteAccessor: readAccessor,
  svelteProp: readProp,
  svelteStore: readStore,
  vueName: readComponentName,
  vueProp: readComponentProp,
  vueMember: readMember,
}

/**
 * `undefined` if it is not there, or is kept in a way that this version of the framework does not share with those we know.
 * @param {View} view @param {unknown} holder @param {string | null} member @returns {Reading | undefined}
 */
export function readView(view, holder, member) {
  try {
    return VIEWS[view](holder, /** @type {string} */ (member))
  } catch (/** @type {any} */ error) {
    if (error.name === 'RangeError') throw error
    return undefined
  }
}

/** What a watch's rewritten names call. @param {(name: string, reason: string) => never} unavailable */
export function viewsForWatches(unavailable) {
  return {
    /** A watch may run code. @param {View} view @param {unknown} holder @param {string | null} member @param {string} name */
    viewed(view, holder, member, name) {
      const { value, get, live = get } = readView(view, holder, member) ?? unavailable(name, OUT_OF_REACH_TEXT)
      return { value: live ? live() : value }
    },

    /** @param {'solid' | 'svelte' | 'vue'} framework @param {unknown} module @param {() => unknown} read */
    untracked(framework, module, read) {
      if (framework === 'vue') return untrackedInVue(module, read)
      const untrack = importOf(module, 'untrack')?.value
      return untrack ? untrack(read) : read()
    },
  }
}
