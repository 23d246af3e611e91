// Tells VS Code how to start `vitrace dap`, and completes each launch configuration.
import * as vscode from 'vscode'
import type { Programs } from './programs'
import { DEBUG_TYPE } from './protocol'

export function registerAdapter(programs: Programs): vscode.Disposable[] {
  return [
    vscode.debug.registerDebugAdapterDescriptorFactory(DEBUG_TYPE, {
      createDebugAdapterDescriptor: () => new vscode.DebugAdapterExecutable(programs.vitrace, ['dap']),
    }),
    vscode.debug.registerDebugConfigurationProvider(DEBUG_TYPE, {
      resolveDebugConfiguration: (folder, given) => ({ cwd: folder?.uri.fsPath, node: programs.node, ...given }),
    }),
  ]
}
