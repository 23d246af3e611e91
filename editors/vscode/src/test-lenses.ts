// A lens over each test and suite. `vitrace tests --in` finds them, and runs none of the workspace's code.
import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import * as vscode from 'vscode'
import { RECORD_TEST } from './launch'
import type { Programs } from './programs'

const SCRIPTS = ['javascript', 'javascriptreact', 'typescript', 'typescriptreact'].map((language) => ({ language, scheme: 'file' }))
const TEST_FILE = /\.(test|spec)\.[cm]?[jt]sx?$|\/__tests?__\//
const EXIT_REFUSED = 2

interface DeclaredTest {
  kind: 'test' | 'suite'
  title: string
  line: number
  column: number
}

function hasVitest(folder: string): boolean {
  const isHere = ['vitest', 'vite-plus'].some((name) => existsSync(join(folder, 'node_modules', name)))
  return isHere || (dirname(folder) !== folder && hasVitest(dirname(folder)))
}

/** Keeps lenses off Jest's tests, and spares other files a process at each edit. */
function mayHoldVitestTests(document: vscode.TextDocument): boolean {
  return document.getText().includes('vitest') || (TEST_FILE.test(document.fileName) && hasVitest(dirname(document.fileName)))
}

async function declaredTests(program: string, document: vscode.TextDocument): Promise<DeclaredTest[]> {
  const listing = promisify(execFile)(program, ['tests', `--in=${document.fileName}`, '--stdin', '--json'], { maxBuffer: Infinity })
  // A program that does not read its input fails by its exit code.
  listing.child.stdin?.on('error', () => {}).end(document.getText())
  return JSON.parse((await listing).stdout).tests
}

function lensOf(document: vscode.TextDocument, { kind, title, line, column }: DeclaredTest) {
  const start = new vscode.Position(line - 1, column - 1)
  return new vscode.CodeLens(new vscode.Range(start, start), {
    title: `Record ${kind}`,
    tooltip: `Record "${title}" with vitrace, and step through it`,
    command: RECORD_TEST,
    arguments: [document, line],
  })
}

export function registerTestLenses(programs: Programs): vscode.Disposable[] {
  const lastParsed = new WeakMap<vscode.TextDocument, DeclaredTest[]>()
  const brokenPrograms = new Set<string>()
  const changed = new vscode.EventEmitter<void>()

  async function provideCodeLenses(document: vscode.TextDocument) {
    if (!vscode.workspace.getConfiguration('vitrace', document).get('lenses') || !mayHoldVitestTests(document)) return []
    const program = programs.vitrace
    try {
      lastParsed.set(document, await declaredTests(program, document))
    } catch (error) {
      // Half-typed code is refused. Its earlier lenses stay, so that the text does not jump.
      const { code, message } = error as { code?: unknown; message: string }
      if (code !== EXIT_REFUSED && !brokenPrograms.has(program)) {
        brokenPrograms.add(program)
        void vscode.window.showErrorMessage(`vitrace cannot list tests. Check the setting vitrace.path. ${message}`)
      }
    }
    return lastParsed.get(document)?.map((test) => lensOf(document, test))
  }

  return [
    changed,
    vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration('vitrace') && changed.fire()),
    vscode.languages.registerCodeLensProvider(SCRIPTS, { provideCodeLenses, onDidChangeCodeLenses: changed.event }),
  ]
}
