// Values at the ends of the lines of the focused frame.
import * as vscode from 'vscode'
import { DEBUG_TYPE, request } from './protocol'

async function provideInlineValues(document: vscode.TextDocument, _visible: vscode.Range, { frameId }: vscode.InlineValueContext) {
  const session = vscode.debug.activeDebugSession
  if (!session) return []
  const { values } = await request(session, 'vitrace/inlineValues', { frameId })
  return values.filter(({ line }) => line <= document.lineCount).map(({ line, text }) => new vscode.InlineValueText(document.lineAt(line - 1).range, text))
}

/** Any provider turns off VS Code's own inline values, so ours exists only while vitrace has the focus. */
export function registerInlineValues(): vscode.Disposable[] {
  let provider: vscode.Disposable | undefined
  return [
    vscode.debug.onDidChangeActiveDebugSession((session) => {
      provider?.dispose()
      provider = session?.type === DEBUG_TYPE ? vscode.languages.registerInlineValuesProvider('*', { provideInlineValues }) : undefined
    }),
    new vscode.Disposable(() => provider?.dispose()),
  ]
}
