import * as vscode from 'vscode'
import { request, type Row, type RowRequest } from './protocol'

export const OPEN_ROW = 'vitrace.openRow'

/** Moves the replay to a row. One with no step, such as a line that did not run, is only shown. */
export async function openRow(session: vscode.DebugSession, { goto, source, line = 1 }: Row) {
  if (goto) {
    await request(session, 'vitrace/goto', goto)
  } else if (source) {
    const selection = new vscode.Range(line - 1, 0, line - 1, 0)
    await vscode.window.showTextDocument(vscode.debug.asDebugSourceUri(source, session), { selection })
  }
}

/** A tree of the rows that one of the adapter's requests gives. */
export class RowView implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  readonly #request: RowRequest
  readonly #view: vscode.TreeView<Row>
  readonly #parents = new WeakMap<Row, Row>()
  readonly #changed = new vscode.EventEmitter<void>()
  readonly onDidChangeTreeData = this.#changed.event
  #session: vscode.DebugSession | undefined
  #roots: Row[] = []

  constructor(id: string, rowRequest: RowRequest) {
    this.#request = rowRequest
    this.#view = vscode.window.createTreeView(id, { treeDataProvider: this })
  }

  show(session: vscode.DebugSession | undefined, roots: Row[], description?: string) {
    this.#session = session
    this.#roots = roots
    this.#view.description = description
    this.#changed.fire()
  }

  /** Brings the view to the front, and leaves the focus where it is. */
  async reveal(row: Row, { select }: { select: boolean }) {
    await this.#view.reveal(row, { select, focus: false })
  }

  async getChildren(parent?: Row) {
    if (!parent) return this.#roots
    const { children, expand } = parent
    const rows = children ?? (expand && this.#session ? (await request(this.#session, this.#request, expand)).rows : [])
    for (const row of rows) this.#parents.set(row, parent)
    return rows
  }

  getParent(row: Row) {
    return this.#parents.get(row)
  }

  /** The first root with children, and a root's groups. VS Code loses a row's children if an earlier sibling opens deeper. */
  #startsOpen(row: Row): boolean {
    if (!row.children?.length) return false
    const parent = this.#parents.get(row)
    return parent ? this.#roots.includes(parent) && parent.children !== undefined : row === this.#roots.find(({ children }) => children?.length)
  }

  getTreeItem(row: Row): vscode.TreeItem {
    const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState
    return {
      label: row.label,
      description: row.description,
      tooltip: row.tooltip,
      collapsibleState: this.#startsOpen(row) ? Expanded : row.children?.length || row.expand ? Collapsed : None,
      command: row.goto || row.source ? { title: 'Go there', command: OPEN_ROW, arguments: [this.#session, row] } : undefined,
    }
  }

  dispose() {
    this.#view.dispose()
    this.#changed.dispose()
  }
}
