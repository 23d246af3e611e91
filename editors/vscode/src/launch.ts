// Starts a debug session with no launch.json.
import { basename, dirname } from 'node:path'
import * as vscode from 'vscode'
import { DEBUG_TYPE } from './protocol'

export const RECORD_TEST = 'vitrace.recordTest'

export async function launch(folder: vscode.WorkspaceFolder | undefined, name: string, fields: object) {
  // Recording again after an edit should not pile up sessions.
  const earlier = vscode.debug.activeDebugSession
  if (earlier?.type === DEBUG_TYPE) await vscode.debug.stopDebugging(earlier)
  await vscode.debug.startDebugging(folder, { ...fields, type: DEBUG_TYPE, request: 'launch', name, stopOnFailure: true })
}

/** `line` counts from 1. Without it the whole file is recorded. */
async function record(document: vscode.TextDocument, line?: number) {
  if (document.isDirty && !(await document.save())) return
  const test = document.uri.fsPath
  const folder = vscode.workspace.getWorkspaceFolder(document.uri)
  const { project, config, script, command, env, timeout } = vscode.workspace.getConfiguration('vitrace', document).get<Record<string, unknown>>('run', {})
  const name = line ? `${basename(test)}:${line}` : basename(test)
  await launch(folder, name, { project, config, script, command, env, timeout, test, line, cwd: folder?.uri.fsPath ?? dirname(test) })
}

export function registerLaunchCommands(): vscode.Disposable[] {
  const inEditor = (command: string, run: (editor: vscode.TextEditor) => Promise<void>) =>
    vscode.commands.registerCommand(command, () => vscode.window.activeTextEditor && run(vscode.window.activeTextEditor))
  return [
    vscode.commands.registerCommand(RECORD_TEST, record),
    inEditor('vitrace.recordAtCursor', ({ document, selection }) => record(document, selection.active.line + 1)),
    inEditor('vitrace.recordFile', ({ document }) => record(document)),
  ]
}
