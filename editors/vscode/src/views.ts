// The views of a replay's failures and calls.
import * as vscode from 'vscode'
import { request } from './protocol'
import { OPEN_ROW, openRow, RowView } from './row-view'
import type { ActiveReplay } from './session'

export function registerViews(replay: ActiveReplay): vscode.Disposable[] {
  const failures = new RowView('vitrace.failures', 'vitrace/failures')
  const calls = new RowView('vitrace.calls', 'vitrace/calls')

  async function update() {
    const { session } = replay
    const rowsOf = async (name: 'vitrace/failures' | 'vitrace/calls') => (session ? (await request(session, name, {})).rows : [])
    const [failureRows, callRows] = await Promise.all([rowsOf('vitrace/failures'), rowsOf('vitrace/calls')])
    if (session !== replay.session) return
    failures.show(session, failureRows)
    calls.show(session, callRows)
    await vscode.commands.executeCommand('setContext', 'vitrace.hasReplay', session !== undefined)
    if (failureRows[0]) await failures.reveal(failureRows[0], { select: false })
  }

  return [failures, calls, replay.onDidChange(update), vscode.commands.registerCommand(OPEN_ROW, openRow)]
}
