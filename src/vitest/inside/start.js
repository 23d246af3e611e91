// The program that vitrace runs in place of Vitest's own: `node FLAG... start.js vitest.mjs ARGUMENT...`.
import { pathToFileURL } from 'node:url'

// The first flag is vitrace's. Neither it nor this file is for the config to see, or for the processes that it starts.
process.execArgv.shift()
process.argv.splice(1, 1)
await import(pathToFileURL(process.argv[1]).href)
