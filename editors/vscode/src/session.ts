import * as vscode from 'vscode'
import { DEBUG_TYPE } from './protocol'

/** The focused debug session, if it is vitrace's and its replay is open. While it records it has no answers. */
export class ActiveReplay implements vscode.Disposable {
  session: vscode.DebugSession | undefined
  readonly #opened = new WeakSet<vscode.DebugSession>()
  readonly #changed = new vscode.EventEmitter<void>()
  readonly onDidChange = this.#changed.event
  readonly #listeners = vscode.Disposable.from(
    this.#changed,
    vscode.debug.onDidChangeActiveDebugSession(() => this.#update()),
    // A session has a focused frame only once it has stopped.
    vscode.debug.onDidChangeActiveStackItem((item) => {
      if (item instanceof vscode.DebugStackFrame && item.session.type === DEBUG_TYPE) this.#opened.add(item.session)
      this.#update()
    }),
  )

  #update() {
    const active = vscode.debug.activeDebugSession
    const session = active && this.#opened.has(active) ? active : undefined
    if (session === this.session) return
    this.session = session
    this.#changed.fire()
  }

  dispose() {
    this.#listeners.dispose()
  }
}
