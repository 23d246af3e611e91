// V8 compiles a condition anew at every pass, and each such script slows all later passes until a full garbage
// collection removes it. V8 waits for tens of thousands of them, so the probe collects sooner.
import { host, max, v8, vm } from '../../probe/host.js'

const LEAST_PASSES = 4000
/** A large heap is slow to collect, so it is collected less often. */
const PASSES_PER_MS = 200

/** @type {(() => void) | undefined} */
let collect
let passesLeft = LEAST_PASSES

/** @returns {() => void} */
function collector() {
  const inNewContext = () => vm.runInNewContext('globalThis.gc', {}, 'vitrace:sweep')
  if (inNewContext()) return inNewContext()
  v8().setFlagsFromString('--expose-gc')
  const gc = inNewContext()
  v8().setFlagsFromString('--no-expose-gc')
  return gc
}

export function sweepWhenDue() {
  if (--passesLeft > 0) return
  const started = host.now()
  ;(collect ??= collector())?.()
  passesLeft = max(LEAST_PASSES, (host.now() - started) * PASSES_PER_MS)
}
