// Dims the statements that never ran in the recording.
import * as vscode from 'vscode'
import { request, type Source } from './protocol'
import type { ActiveReplay } from './session'

/** The inverse of `vscode.debug.asDebugSourceUri`. */
function sourceOf({ uri, isDirty }: vscode.TextDocument, session: vscode.DebugSession): Source | undefined {
  // The adapter knows nothing of unsaved text.
  if (uri.scheme === 'file') return isDirty ? undefined : { path: uri.fsPath }
  const query = new URLSearchParams(uri.query)
  return uri.scheme === 'debug' && query.get('session') === session.id ? { sourceReference: Number(query.get('ref')) } : undefined
}

export function registerDimming(replay: ActiveReplay): vscode.Disposable[] {
  const dimmed = vscode.window.createTextEditorDecorationType({ opacity: '0.4', rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed })

  async function dim(editor: vscode.TextEditor) {
    const { session } = replay
    const isWanted = session && vscode.workspace.getConfiguration('vitrace', editor.document).get('dimCodeNotRun')
    const source = isWanted ? sourceOf(editor.document, session) : undefined
    const ranges = session && source ? (await request(session, 'vitrace/notRun', { source })).ranges : []
    if (session !== replay.session) return
    editor.setDecorations(dimmed, ranges.map(({ line, column, endLine, endColumn }) => new vscode.Range(line - 1, column - 1, endLine - 1, endColumn - 1)))
  }

  const dimVisible = () => Promise.all(vscode.window.visibleTextEditors.map(dim))
  return [
    dimmed,
    replay.onDidChange(dimVisible),
    vscode.window.onDidChangeVisibleTextEditors(dimVisible),
    vscode.workspace.onDidSaveTextDocument(dimVisible),
    vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration('vitrace.dimCodeNotRun') && dimVisible()),
  ]
}
