// Has each script instrumented as it is about to be compiled: after every plugin and every cache, so none keeps the result.
import { sourceOf } from '../../probe/classes.js'
import { Module, apply, host, state, vm } from '../../probe/host.js'
import { isPatchedDependency, patchDependency } from './dependencies.js'
import { VITE_MODULE, createScriptFilter, mapOf, removeCacheComment, scriptRequest } from './modules.js'
import { adoptScript } from './scripts.js'

/** How Vitest's vm pools start a CommonJS file. */
const COMMON_JS = '(function (exports, require, module, __filename, __dirname) { '
/** How a module ends that `inside/vitest3.js` has marked as none of its file's code. */
const DATA_MODULE = '=vitrace:data\n}}'
/** With `viteModuleRunner: false`, the URL of a `vi.mock` factory's module, which has none of its file's code. */
const MANUAL_MOCK = /[?&]mock=manual/
/** As `instrument/emit.rs` writes it. */
// oxlint-disable-next-line no-control-regex
const INSTRUMENTED = /\v\f\v[^\v]*__vitrace\./

/**
 * @param {(request: object) => any} ask
 * @param {import('./modules.js').WantedScripts} patterns
 * @param {((context: object) => void) | undefined} prepareContext Given in a vm pool.
 * @returns {(loaded: { format?: string | null, source?: any }, address: string) => string | undefined} The text for Node to load.
 */
export function rewriteOnLoad(ask, patterns, prepareContext) {
  const shouldInstrument = createScriptFilter(patterns)
  /** It is no one's to keep alive. @type {WeakRef<object> | undefined} */
  let latestContext

  /** @param {Parameters<typeof scriptRequest>} script */
  function instrumentScript(...script) {
    const [name, text] = script
    // `require` takes an ES module through two of the loaders.
    if (INSTRUMENTED.test(text)) return text
    const started = host.now()
    const code = adoptScript(name, text, ask({ script: scriptRequest(...script) }))
    state.cost += host.now() - started
    return code
  }

  /** @param {any} code @param {any} options */
  function forVm(code, options) {
    const isModule = typeof code === 'string' && (code.startsWith(VITE_MODULE) || (prepareContext && code.startsWith(COMMON_JS)))
    if (!isModule || code.endsWith(DATA_MODULE)) return code
    if (!shouldInstrument(options?.filename)) return patchDependency(options?.filename, code)
    return instrumentScript(options.filename, removeCacheComment(code), options.columnOffset, mapOf(options.filename, code, [state.global, latestContext?.deref()]))
  }

  /** A proxy keeps the name, the members and the prototype. @param {any} owner @param {string} key @param {(args: any[]) => void} edit */
  function intercept(owner, key, edit) {
    const original = owner[key]
    owner[key] = new Proxy(original, {
      apply: (_, self, args) => (edit(args), apply(original, self, args)),
      construct: (_, args, made) => (edit(args), Reflect.construct(original, args, made)),
    })
  }

  /** V8 takes cached code for any text of the same length. @param {any[]} args @param {string} code */
  function replaceCode(args, code) {
    if (code !== args[0]) [args[0], args[1]] = [code, { ...args[1], cachedData: undefined }]
  }

  intercept(vm, 'runInThisContext', (args) => replaceCode(args, forVm(args[0], args[1])))
  intercept(Module.prototype, '_compile', (args) => {
    args[0] = shouldInstrument(args[1]) ? instrumentScript(args[1], withoutTypes(args[0], args[2])) : patchDependency(args[1], args[0])
  })
  if (prepareContext) {
    intercept(vm, 'runInContext', (args) => void (args[0] = forVm(args[0], args[2])))
    intercept(vm, 'Script', (args) => replaceCode(args, forVm(args[0], args[1])))
    intercept(vm, 'SourceTextModule', (args) => {
      const name = args[1]?.identifier
      replaceCode(args, shouldInstrument(name) ? instrumentScript(name, args[0]) : patchDependency(name, args[0]))
    })
    const { createContext } = vm
    vm.createContext = (...args) => {
      const context = apply(createContext, vm, args)
      prepareContext(context)
      latestContext = new WeakRef(context)
      return context
    }
  }
  Module.syncBuiltinESMExports()

  const decoder = new (host.process.getBuiltinModule('node:util').TextDecoder)()
  return ({ format, source }, address) => {
    const text = () => (typeof source === 'string' ? source : decoder.decode(source))
    if (!format?.startsWith('module') || MANUAL_MOCK.test(address)) return undefined
    const isViteRunner = address.endsWith('/module-runner.js')
    if (shouldInstrument(address)) return instrumentScript(address, withoutTypes(text(), format))
    if (isPatchedDependency(address)) return patchDependency(address, text())
    if (!isViteRunner) return undefined
    return `${text()}\n;if (typeof ESModulesEvaluator === 'function') (${sourceOf(nameEnvironmentModules)})(ESModulesEvaluator.prototype)`
  }
}

/**
 * Vite's own evaluator runs the modules of a custom environment, as functions with no name. This has them run as
 * Vitest runs other modules, where they are instrumented. Its text is added to Vite's, so it uses nothing around it.
 * @param {any} prototype
 */
function nameEnvironmentModules(prototype) {
  const { runInlinedModule } = prototype
  prototype.runInlinedModule = async function (/** @type {any} */ context, /** @type {string} */ code, /** @type {any} */ module) {
    // A runner that a test starts gets its modules from Vite, which names them.
    if (code.includes('\n//# sourceURL=') || !module?.file) return runInlinedModule.call(this, context, code, module)
    const start = `'use strict';async (${Object.keys(context)})=>{{`
    const options = { filename: `${module.file}?environment`, columnOffset: -start.length }
    await process.getBuiltinModule('node:vm').runInThisContext(`${start}${code}\n}}`, options)(...Object.values(context))
    Object.seal(context.__vite_ssr_exports__)
  }
}

/** Blanks out the types, as Node is about to. @param {string} text @param {string | undefined} format */
function withoutTypes(text, format) {
  if (!format?.endsWith('typescript')) return text
  const { emitWarning } = host.process
  host.process.emitWarning = () => {}
  try {
    return Module.stripTypeScriptTypes(text)
  } catch {
    return text
  } finally {
    host.process.emitWarning = emitWarning
  }
}
