// Offers `vitrace mcp` to the editor's agent, once for each folder of the workspace.
import * as vscode from 'vscode'
import type { Programs } from './programs'

export function registerMcpServer(programs: Programs): vscode.Disposable[] {
  const changed = new vscode.EventEmitter<void>()

  function provideMcpServerDefinitions() {
    const folders = vscode.workspace.workspaceFolders ?? []
    const args = programs.node ? ['mcp', `--node=${programs.node}`] : ['mcp']
    return folders.map((folder) => {
      const label = folders.length > 1 ? `vitrace (${folder.name})` : 'vitrace'
      const server = new vscode.McpStdioServerDefinition(label, programs.vitrace, args, {}, programs.version)
      server.cwd = folder.uri
      return server
    })
  }

  return [
    changed,
    vscode.workspace.onDidChangeWorkspaceFolders(() => changed.fire()),
    vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration('vitrace') && changed.fire()),
    vscode.lm.registerMcpServerDefinitionProvider('vitrace', { provideMcpServerDefinitions, onDidChangeMcpServerDefinitions: changed.event }),
  ]
}
