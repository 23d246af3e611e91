// Drives `vitrace dap` with VS Code's test client, and prints what it saw.
// Arguments: the client's package folder, the vitrace program, the replay, and the source file.
import { createRequire } from 'node:module';

const [clientPackage, vitrace, replay, path] = process.argv.slice(2);
const { DebugClient } = createRequire(import.meta.url)(clientPackage);

const client = new DebugClient(vitrace, 'dap', 'vitrace');
client.defaultTimeout = 60_000;
await client.start();
await client.hitBreakpoint({ replay, stopOnEntry: false }, { path, line: 2 });

/** @param {string} request @param {string} reason @param {number} line */
async function move(request, reason, line) {
  const [stack] = await Promise.all([
    client.assertStoppedLocation(reason, { path, line }),
    client[request]({ threadId: 1 }),
  ]);
  const { scopes } = (await client.scopesRequest({ frameId: stack.body.stackFrames[0].id })).body;
  const { variables } = (await client.variablesRequest({ variablesReference: scopes[0].variablesReference })).body;
  return variables[0].value;
}

const seen = [
  await move('nextRequest', 'step', 3),
  await move('continueRequest', 'breakpoint', 2),
  await move('stepOutRequest', 'step', 8),
  await move('stepBackRequest', 'breakpoint', 2),
  await move('reverseContinueRequest', 'breakpoint', 2),
];
await client.stop();
console.log(JSON.stringify(seen));
