// Opens saved replays. A custom editor is chosen by file name alone and would take over every .jsonl file, so a lens does it.
import { basename, dirname } from 'node:path'
import * as vscode from 'vscode'
import { launch } from './launch'

const OPEN_REPLAY = 'vitrace.openReplay'
const HEADER = '{"vitraceReplay":'

function provideCodeLenses(document: vscode.TextDocument) {
  const start = new vscode.Range(0, 0, 0, HEADER.length)
  if (document.getText(start) !== HEADER) return []
  return [new vscode.CodeLens(start, { title: 'Open replay', tooltip: 'Step through it with vitrace. No test runs.', command: OPEN_REPLAY, arguments: [document.uri] })]
}

async function currentFolder() {
  const folders = vscode.workspace.workspaceFolders ?? []
  return folders.length > 1 ? vscode.window.showWorkspaceFolderPick() : folders[0]
}

async function openReplay(given?: vscode.Uri) {
  const file = given ?? (await vscode.window.showOpenDialog({ title: 'Open a vitrace replay', filters: { Replays: ['jsonl'] } }))?.[0]
  if (!file) return
  // A downloaded replay lies outside the workspace whose files it cites.
  const folder = vscode.workspace.getWorkspaceFolder(file) ?? (await currentFolder())
  await launch(folder, basename(file.fsPath), { replay: file.fsPath, cwd: folder?.uri.fsPath ?? dirname(file.fsPath) })
}

async function openLatestReplay() {
  const folder = await currentFolder()
  if (folder) await launch(folder, 'The latest replay', { replay: 'latest' })
}

export function registerReplayFiles(): vscode.Disposable[] {
  return [
    vscode.commands.registerCommand(OPEN_REPLAY, openReplay),
    vscode.commands.registerCommand('vitrace.openLatestReplay', openLatestReplay),
    vscode.languages.registerCodeLensProvider({ scheme: 'file', pattern: '**/*.jsonl' }, { provideCodeLenses }),
  ]
}
