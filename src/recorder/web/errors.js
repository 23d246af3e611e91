// Makes the stack of a test's error read as it would with no insertions, where the runtime formats stacks by itself.
import { apply, defineProperty, getOwnPropertyDescriptor } from '../../probe/host.js'
import { correctedPlace } from '../runtime/disguise.js'
import { intercept } from './platform.js'
import { TEXT_FRAME } from './stacks.js'

/** @param {any} holder The tests' `Error`, which `disguise` has prepared. */
export function correctErrors(holder) {
  const { toString } = holder.prototype
  const accessors = getOwnPropertyDescriptor(holder.prototype, 'stack')
  if (!accessors?.get) {
    holder.prepareStackTrace ??= (/** @type {unknown} */ error, /** @type {object[]} */ sites) => {
      let stack = apply(toString, error, [])
      for (let index = 0; index < sites.length; index++) stack += `\n    at ${sites[index]}`
      return stack
    }
    return
  }
  intercept(accessors, 'get', (get, error) => {
    const stack = apply(get, error, []).replace(/^.*@vitrace:.*\n/gm, '')
    return stack.replace(TEXT_FRAME, (/** @type {string[]} */ ...[, name, file, line, column]) => `${name}@${correctedPlace(file, line, column)}`)
  })
  defineProperty(holder.prototype, 'stack', accessors)
}
