// The requests that `vitrace dap` adds to the Debug Adapter Protocol. docs/reference/interfaces.md describes them.
import type * as vscode from 'vscode'

export const DEBUG_TYPE = 'vitrace'

export interface Source {
  name?: string
  path?: string
  sourceReference?: number
}

export interface Row {
  label: string
  description?: string
  tooltip?: string
  source?: Source
  line?: number
  /** The arguments of `vitrace/goto`. */
  goto?: object
  children?: Row[]
  /** The arguments that give this row's children, in the request that gave the row. */
  expand?: object
}

/** Lines and columns count from 1. */
export interface SourceRange {
  line: number
  column: number
  endLine: number
  endColumn: number
}

export type RowRequest = 'vitrace/calls' | 'vitrace/failures' | 'vitrace/origin'

interface Requests extends Record<RowRequest, { arguments: object; body: { rows: Row[] } }> {
  'vitrace/goto': { arguments: object; body: unknown }
  'vitrace/inlineValues': { arguments: { frameId: number }; body: { values: { line: number; text: string }[] } }
  'vitrace/notRun': { arguments: { source: Source }; body: { ranges: SourceRange[] } }
  stepBack: { arguments: { threadId: number; granularity: 'instruction' }; body: unknown }
}

export async function request<Name extends keyof Requests>(
  session: vscode.DebugSession,
  name: Name,
  args: Requests[Name]['arguments'],
): Promise<Requests[Name]['body']> {
  return session.customRequest(name, args)
}
