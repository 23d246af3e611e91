// Removes vitrace's flags from `process.execArgv`, so that neither a test nor a process that it forks gets them.
// Node runs this in each worker, and in each thread that inherits a worker's flags. `inspector.js` adds the flags.
'use strict'

const start = process.execArgv.indexOf(__filename) - 1
if (start >= 0) process.execArgv.splice(start, process.execArgv.lastIndexOf(__filename) + 1 - start)
delete require.cache[__filename]
