// "Where did this come from?": shows a value's way back, and moves to the line that made it.
import * as vscode from 'vscode'
import { request } from './protocol'
import { openRow, RowView } from './row-view'
import type { ActiveReplay } from './session'

/** What VS Code passes to a command in the menu of the Variables view. */
interface VariableContext {
  container: { variablesReference?: number }
  variable: { name: string; evaluateName?: string }
}

const NAME = /#?[\p{ID_Continue}$]+/u
const PATH_BEFORE = /(?:#?[\p{ID_Continue}$]+(?:\[[^[\]]+\])*\??\.)*$/u

/** The selection, or else the path that ends with the name at the cursor: `cart.rows[0].tax` on `tax`. */
function expressionAtCursor({ document, selection }: vscode.TextEditor): string | undefined {
  if (!selection.isEmpty) return document.getText(selection).trim()
  const name = document.getWordRangeAtPosition(selection.active, NAME)
  if (!name) return undefined
  const before = document.lineAt(name.start.line).text.slice(0, name.start.character)
  return (PATH_BEFORE.exec(before)?.[0] ?? '') + document.getText(name)
}

export function registerOrigin(replay: ActiveReplay): vscode.Disposable[] {
  const view = new RowView('vitrace.origin', 'vitrace/origin')
  const setVisible = (isVisible: boolean) => vscode.commands.executeCommand('setContext', 'vitrace.hasOrigin', isVisible)

  async function follow(expression: string | undefined, variablesReference?: number) {
    const { session } = replay
    if (!session || !expression) return
    const frame = vscode.debug.activeStackItem
    const frameId = frame instanceof vscode.DebugStackFrame ? frame.frameId : undefined
    const { rows } = await request(session, 'vitrace/origin', { expression, frameId, variablesReference })
    const made = rows.at(-1)
    if (!made) return void vscode.window.showInformationMessage(`The recording does not show where ${expression} came from.`)
    view.show(session, rows, expression)
    await setVisible(true)
    await openRow(session, made)
    await view.reveal(made, { select: true })
  }

  return [
    view,
    replay.onDidChange(() => setVisible(false)),
    vscode.commands.registerCommand('vitrace.originAtCursor', () => follow(vscode.window.activeTextEditor && expressionAtCursor(vscode.window.activeTextEditor))),
    vscode.commands.registerCommand('vitrace.originOfVariable', ({ container, variable }: VariableContext) =>
      follow(variable.evaluateName ?? variable.name, container.variablesReference),
    ),
  ]
}
