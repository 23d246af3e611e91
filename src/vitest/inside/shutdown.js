// Ends a run early, with its teardown. `capture/grace_period.rs` decides when each command is sent.
import { receiveCommand } from './channel.js'

/** @import { Vitest } from 'vitest/node' */

/** Executes the `cancel` and `close` commands, without keeping the process alive. @param {Vitest} vitest */
export async function handleShutdownCommands(vitest) {
  let command = await receiveCommand()
  for (; 'cancel' in command; command = await receiveCommand()) {
    // A failure to cancel ends in `close`.
    vitest.cancelCurrentRun('keyboard-input').catch(() => {})
  }
  // `close` would wait for both, and a worker in an endless loop never responds.
  for (const name of ['runningPromise', 'pool']) Object.defineProperty(vitest, name, { value: undefined, writable: true })
  await vitest.close().finally(() => process.exit(1))
}
