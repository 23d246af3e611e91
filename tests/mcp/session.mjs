// `vitrace mcp` in the current folder, through the official TypeScript SDK's client.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';

const require = createRequire(new URL('../../.tools/dev/package.json', import.meta.url));
const { Client } = require('@modelcontextprotocol/sdk/client/index.js');
const { StdioClientTransport } = require('@modelcontextprotocol/sdk/client/stdio.js');
export const { ResourceListChangedNotificationSchema } = require('@modelcontextprotocol/sdk/types.js');

/** @param {string} vitrace @param {string[]} flags */
export async function connect(vitrace, flags) {
  const client = new Client({ name: 'tests', version: '1' });
  await client.connect(new StdioClientTransport({ command: vitrace, args: ['mcp', ...flags], env: process.env }));

  /** @param {boolean} isError */
  const expecting =
    (isError) =>
    /** @param {string} name @param {object} args @param {object} options @returns {Promise<string>} */
    async (name, args = {}, options = {}) => {
      const result = await client.callTool({ name, arguments: args }, undefined, { timeout: 120_000, ...options });
      assert.equal(result.isError, isError, result.content[0].text);
      return result.content[0].text;
    };
  return {
    client,
    call: expecting(false),
    fail: expecting(true),
    /** The resource of the run that an answer names. @param {string} answer */
    async resource(answer) {
      const { contents } = await client.readResource({ uri: `vitrace://runs/${idIn(answer)}` });
      return JSON.parse(contents[0].text);
    },
  };
}

/** @param {string} answer */
export function idIn(answer) {
  return /^Run (r[0-9a-f]{8})\b/m.exec(answer)?.[1] ?? assert.fail(`no run id in: ${answer}`);
}

/** @template T @param {() => T | Promise<T>} check */
export async function until(check) {
  for (let tries = 0; tries < 2400; tries++) {
    const found = await check();
    if (found) return found;
    await sleep(50);
  }
  return assert.fail(`never true: ${check}`);
}

/** The process that runs `slow.test.ts`, once that test has begun to wait. */
export function slowWorker() {
  return until(() => existsSync('worker.pid') && Number(readFileSync('worker.pid', 'utf8')));
}

/** @param {number} pid */
export function isGone(pid) {
  if (process.platform === 'win32') {
    try {
      return !process.kill(pid, 0);
    } catch (error) {
      return error.code === 'ESRCH';
    }
  }
  return /^Z?$/.test(spawnSync('ps', ['-o', 'state=', '-p', `${pid}`]).stdout.toString().trim());
}
