#!/usr/bin/env node
// Runs the binary of this machine's platform package, and ends as it ends.
import { spawn } from 'node:child_process';
import { createRequire } from 'node:module';
import { constants } from 'node:os';

const REFUSED = 2;
const SIGNALS = /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGBREAK']);
const IS_WINDOWS = process.platform === 'win32';

const require = createRequire(import.meta.url);
const platformPackage = `vitrace-${process.platform}-${process.arch}`;

/** @param {string} message @returns {never} */
function refuse(message) {
  console.error(`vitrace: ${message}`);
  process.exit(REFUSED);
}

function findBinary() {
  try {
    return require.resolve(`${platformPackage}/vitrace${IS_WINDOWS ? '.exe' : ''}`);
  } catch {
    /** @type {{ version: string, platformPackages: string[] }} `scripts/pack-npm` adds both fields. */
    const manifest = require('./package.json');
    const { version, platformPackages } = manifest;
    return refuse(
      platformPackages.includes(platformPackage)
        ? `The package ${platformPackage}, which holds the binary, is not installed. Install it from the tarball ` +
            `${platformPackage}-${version}.tgz that was packed with vitrace, not from a registry.`
        : `There is no ${platformPackage} for this machine, only ${platformPackages.join(', ')}. ` +
            'Build vitrace with cargo install.',
    );
  }
}

const binary = findBinary();
// Listening starts first, so that no signal can end the launcher and leave the binary running.
// A Windows console tells the binary itself, which `kill` would end before it had saved its replay.
for (const signal of SIGNALS) process.on(signal, () => IS_WINDOWS || child.kill(signal));
const child = spawn(binary, process.argv.slice(2), { stdio: 'inherit' });

// npm passes a signal only to the shell that it runs us in. Where that is dash, it dies and passes nothing on.
if (/^['"]?vitrace\b[^&]*$/.test(process.env.npm_lifecycle_script ?? '')) {
  const parent = process.ppid;
  setInterval(() => process.ppid !== parent && child.kill('SIGTERM'), 200).unref();
}

child.on('error', (error) => refuse(`Cannot start ${binary}: ${error.message}. Install ${platformPackage} again.`));
child.on('exit', (code, signal) => {
  if (signal === null) process.exit(code);
  // A shell's code for that signal, in case it is one that Node ignores.
  process.exitCode = 128 + constants.signals[signal];
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});
