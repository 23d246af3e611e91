// VS Code has a button to step back over a call, and none to step back into one.
import * as vscode from 'vscode'
import { DEBUG_TYPE, request } from './protocol'

async function stepBackInto() {
  const focused = vscode.debug.activeStackItem
  if (focused?.session.type !== DEBUG_TYPE) return
  await request(focused.session, 'stepBack', { threadId: focused.threadId, granularity: 'instruction' })
}

export function registerStepBackInto(): vscode.Disposable[] {
  return [vscode.commands.registerCommand('vitrace.stepBackInto', stepBackInto)]
}
