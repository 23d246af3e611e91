// `runtime/natives.js` where V8's own functions cannot be called.
import { HIDDEN } from '../../probe/host.js'

/** Only a class that was rewritten has a way to its private fields. */
export const privateMember = () => HIDDEN

export const shareHiddenClass = () => false
