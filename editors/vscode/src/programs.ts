// Which vitrace and which Node to start. Both settings are machine-scoped, so no workspace can choose them.
import * as vscode from 'vscode'

export class Programs {
  readonly #bundled: string
  readonly version: string

  constructor(context: vscode.ExtensionContext) {
    this.#bundled = context.asAbsolutePath(process.platform === 'win32' ? 'vitrace.exe' : 'vitrace')
    this.version = context.extension.packageJSON.version
  }

  get vitrace(): string {
    return vscode.workspace.getConfiguration('vitrace').get<string>('path') || this.#bundled
  }

  get node(): string | undefined {
    return vscode.workspace.getConfiguration('vitrace').get<string>('node') || undefined
  }
}
