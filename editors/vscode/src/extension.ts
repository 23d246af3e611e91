import type * as vscode from 'vscode'
import { registerAdapter } from './adapter'
import { registerInlineValues } from './inline-values'
import { registerLaunchCommands } from './launch'
import { registerMcpServer } from './mcp'
import { registerDimming } from './not-run'
import { registerOrigin } from './origin'
import { Programs } from './programs'
import { registerReplayFiles } from './replay-files'
import { ActiveReplay } from './session'
import { registerStepBackInto } from './step-back-into'
import { registerTestLenses } from './test-lenses'
import { registerViews } from './views'

/** The manifest keeps VS Code from calling this in a workspace that is not trusted. */
export function activate(context: vscode.ExtensionContext) {
  const programs = new Programs(context)
  const replay = new ActiveReplay()
  context.subscriptions.push(
    replay,
    ...registerAdapter(programs),
    ...registerLaunchCommands(),
    ...registerTestLenses(programs),
    ...registerReplayFiles(),
    ...registerViews(replay),
    ...registerOrigin(replay),
    ...registerInlineValues(),
    ...registerDimming(replay),
    ...registerStepBackInto(),
    ...registerMcpServer(programs),
  )
}
