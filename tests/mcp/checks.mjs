// Runs one check of `vitrace mcp`. Arguments: the check's name, the vitrace program, and flags for the server.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { ResourceListChangedNotificationSchema, connect, idIn, isGone, slowWorker, until } from './session.mjs';

const [name, vitrace, ...flags] = process.argv.slice(2);
const { client, call, fail, resource } = await connect(vitrace, flags);

const CART = { tests: ['cart.test.ts'], at: ['cart.ts:3'] };
const SLOW = { tests: ['slow.test.ts'], at: ['cart.ts:3'] };
const DEFAULT_BYTES = 10_000;

/** @type {Record<string, () => Promise<void>>} */
const checks = {
  async listing() {
    const { tools } = await client.listTools();
    assert.equal(tools.map((tool) => tool.name).join(' '), 'capture why record show eval diff status plan spike cancel');
    const guide = readFileSync(new URL('../../docs/reference/interfaces.md', import.meta.url), 'utf8');
    for (const tool of tools) {
      assert.ok(tool.description.length > 40, tool.name);
      assert.equal(tool.annotations.readOnlyHint, ['diff', 'show', 'status'].includes(tool.name));
      assert.equal(tool.annotations.openWorldHint !== false, ['capture', 'why', 'record', 'eval', 'plan', 'spike'].includes(tool.name));
      assert.ok(tool.title, tool.name);
      for (const [argument, schema] of Object.entries(tool.inputSchema.properties)) {
        assert.ok(schema.description && typeof schema.type === 'string', `${tool.name}.${argument}`);
        assert.ok(guide.includes(`\`${argument}\``), `docs/reference/interfaces.md lacks ${tool.name}.${argument}`);
      }
    }
    assert.ok(JSON.stringify(tools).length < DEFAULT_BYTES, 'the list itself is compact');
    assert.ok(client.getInstructions().includes(process.cwd()));
    assert.match(await call('status'), /^Ready\.$/m);
    assert.match(await call('plan', { test: 'cart.test.ts' }), /Vitest root +\. \(no-config/);
    await assert.rejects(call('debug'), /no tool `debug`/);
  },

  async protocol() {
    await client.ping();
    for (const list of ['listTools', 'listResources', 'listResourceTemplates']) {
      await assert.rejects(client[list]({ cursor: 'next' }), { code: -32602 });
    }
    const uri = 'vitrace://runs/r0';
    await assert.rejects(client.readResource({ uri }), { code: -32002, message: /no run `r0`/, data: { uri } });
    const run = idIn(await fail('capture', { at: ['missing.ts:1'] }));
    await assert.rejects(client.readResource({ uri: run }), { code: -32002, data: { uri: run } });

    const { tools } = await client.listTools();
    const { minimum, maximum } = tools.find((tool) => tool.name === 'show').inputSchema.properties.maxTokens;
    assert.match(await fail('show', { maxTokens: maximum + 1 }), new RegExp(`from ${minimum} to ${maximum}`));
  },

  async environment() {
    const answer = await call('capture', { ...CART, watch: ['process.env.REGION', 'process.env.CI', 'process.env.NPM_TOKEN'] });
    assert.match(answer, /^ *process.env.REGION = "north"\n *process.env.CI = "yes"\n *process.env.NPM_TOKEN = undefined$/m);
    assert.match(answer, /as the script `test` does/);
  },

  async values() {
    let changes = 0;
    client.setNotificationHandler(ResourceListChangedNotificationSchema, () => void changes++);
    const first = await call('capture', { ...CART, watch: ['net * vat'], testName: 'adds tax', project: '', if: null });
    assert.match(first, /^Run \w+ \(capture\) held\./);
    assert.match(first, /gross = 125\b/);
    assert.match(first, /net \* vat = 25\b/);

    const run = await resource(first);
    assert.equal(run.state, 'held');
    assert.deepEqual(run.plans[0].files, ['cart.test.ts']);
    assert.deepEqual([run.result.stops[0].hits, run.result.tests.passed, run.error], [1, 1, undefined]);
    assert.deepEqual((await client.listResources()).resources.map(({ name }) => name), [run.run]);
    assert.equal((await client.listResourceTemplates()).resourceTemplates[0].uriTemplate, 'vitrace://runs/{id}');
    await until(() => changes === 1);
    assert.match(await call('show', { replay: run.result.replay, value: 'gross' }), /^gross = 125$/m);

    writeFileSync('cart.ts', readFileSync('cart.ts', 'utf8').replace('0.25', '0.5'));
    const second = await call('capture', { ...CART, watch: ['net * vat'], testName: 'adds tax' });
    assert.match(second, /^Run \w+ \(capture\) failed: [^]*expected 150 to be 125/);
    assert.match(await call('diff', { a: run.run, b: idIn(second) }), /0\.25[^]*0\.5[^]*The replays differ/);
    assert.match(await call('diff', { a: run.run, b: run.result.replay }), /The replays are the same/);
  },

  async recording() {
    writeFileSync('cart.ts', readFileSync('cart.ts', 'utf8').replace('0.25', '0.5'));
    const answer = await call('record', { tests: ['cart.test.ts'] });
    assert.match(answer, /^Run \w+ \(record\) failed: [^]*expected 150 to be 125/);
    const [calls, story, step] = [...answer.matchAll(/call `show` with (\{.*\})$/gm)].map(([, json]) => JSON.parse(json));
    const number = Number(/price\(net: 100\) → 150 .*call (\d+)/.exec(await call('show', calls))?.[1]);
    assert.match(await call('show', story), /gross = 150/);
    assert.match(await call('show', step), /got +price\(100\) → 150/);
    assert.match(await call('show', { call: number }), /net = 100[^]*returned 150/);
    assert.match(await call('show', { function: 'price' }), /That is 1 of/);
    const evaluate = (watch) => call('eval', { step: step.step, watch });
    assert.match(await evaluate('1 + 1'), /1 \+ 1 = 2[^]*from the recording/);
    assert.match(await evaluate('price(10)'), /price\(10\) = 15[^]*from a second run/);
    assert.match(await fail('show', { step: 999 }), /no step 999/);
    assert.match(await fail('show', { step: 1, calls: true }), /`step` cannot go with `calls`/);
  },

  async released() {
    writeFileSync('old.jsonl', readFileSync(new URL('../fixtures/released/trace.jsonl', import.meta.url)));
    assert.match(await call('show', { replay: 'old.jsonl' }), /returned 6[^]*37 steps/);
    assert.match(await call('diff', { a: 'old.jsonl', b: 'old.jsonl' }), /37 facts compared/);
  },

  async why() {
    writeFileSync('cart.ts', readFileSync('cart.ts', 'utf8').replace('return gross', 'throw new Error("no rate")'));
    const answer = await call('why', { tests: CART.tests });
    assert.match(answer, /^Run \w+ \(why\) failed: [^]*no rate[^]*gross = 125\b/);
    assert.equal((await resource(answer)).result.tests.failed, 1);
    assert.match(await call('show', { value: 'vat' }), /^vat = 0\.25$/m);
    const step = Number(/"step":(\d+)}\s*$/m.exec(answer.split('where it went wrong')[1])[1]);
    assert.match(await call('show', { origin: 'gross', step }), /cart\.ts:2 +gross = .*\n +from net = 100, vat = 0\.25/);
    assert.match(await fail('show', { origin: 'gross' }), /`origin` needs `step`/);
    assert.match(await fail('why', { tests: [] }), /^Refused: INVALID_INPUT[^]*`tests` is empty/);
  },

  async spike() {
    const answer = await call('spike', { test: 'cart.test.ts', at: 'cart.ts:3' });
    assert.match(answer, /^Run \w+ \(spike\) held\.\nSpike of cart\.test\.ts at cart\.ts:3/);
    const { plans, result } = await resource(answer);
    assert.deepEqual([plans[0].files, result.stop], [['cart.test.ts'], 'cart.ts:3']);
    assert.equal(await call('show'), answer);
  },

  async budget() {
    writeFileSync(
      'many.test.ts',
      `import { test } from 'vitest'
       import { price } from './cart'
       for (let n = 0; n < 40; n++) test('case ' + n, () => { for (let i = 0; i < 25; i++) price(n * 25 + i) })`,
    );
    const answer = await call('capture', { tests: ['many.test.ts'], at: ['cart.ts:3'], watch: ['"é".repeat(net)'] });
    assert.ok(Buffer.byteLength(answer) <= DEFAULT_BYTES, answer);
    assert.ok(answer.includes(`For what was left out, call \`show\` with run "${idIn(answer)}"`), answer);
    assert.match(answer, /1000 hits/);
    assert.match(await call('show', { hit: 501 }), /net = 500\b/);
    assert.match(await call('show', { testName: 'case 39', value: 'net' }), /^net = 975$/m);
    assert.match(await call('show', { hit: '2-4', history: 'net' }), /#4 cart\.ts:3 .*net = 3$/m);
    const [small, large] = await Promise.all([500, 20_000].map((maxTokens) => call('show', { maxTokens })));
    assert.ok(Buffer.byteLength(small) <= 1250, small);
    assert.ok(Buffer.byteLength(large) > 2 * DEFAULT_BYTES && Buffer.byteLength(large) <= 50_000, large);
    const refusal = await fail('capture', { ...CART, at: ['cart.ts:/' + 'é'.repeat(50_000) + '/'] });
    assert.ok(Buffer.byteLength(refusal) <= DEFAULT_BYTES);
  },

  async refusals() {
    assert.match(await fail('show'), /no replay/);
    const answer = await fail('capture', { ...CART, at: ['cart.ts:99'] });
    assert.match(answer, /refused: no test ran\.\nRefused: INVALID_INPUT \(bad-stop\)\n[^]*What to do: /);
    const { state, result, error } = await resource(answer);
    assert.deepEqual([state, result, error.code, error.cause], ['refused', undefined, 'INVALID_INPUT', { stop: 'cart.ts:99' }]);
    assert.ok(error.message.includes('cart.ts:99') && error.whatToDo);
    assert.equal(await fail('show'), answer);
    assert.match(await fail('cancel', { run: idIn(answer) }), /already ended/);
    assert.match(await fail('diff', { a: idIn(answer), b: idIn(answer) }), /saved no replay/);

    for (const [tool, args, message] of [
      ['capture', { at: 'cart.ts:3' }, /`at` is wrong: .*expected a sequence/],
      ['capture', { ...CART, timeout: '5' }, /`timeout` is wrong/],
      ['capture', { ...CART, timeout: 1e300 }, /`timeout` is wrong: expected seconds from/],
      ['capture', { ...CART, returns: true }, /`returns` needs `trace`/],
      ['capture', { tests: CART.tests }, /`at` names no stop/],
      ['plan', {}, /`test` is missing/],
      ['show', { hit: 0 }, /`hit` is wrong/],
      ['show', { maxTokens: 1 }, /`maxTokens` must be from/],
      ['show', { value: 'a', history: 'a' }, /cannot go with/],
      ['cancel', { run: 'r0' }, /no run `r0`/],
    ]) {
      assert.match(await fail(tool, args), message);
    }
  },

  async confinement() {
    const outside = /** @type {string} */ (process.env.OUTSIDE);
    const done = await call('capture', { ...CART, watch: ['process.env.SHOP'] });
    assert.match(done, /process\.env\.SHOP = ["']corner["']/);
    const { replay } = (await resource(done)).result;
    writeFileSync(`${outside}/run.jsonl`, readFileSync(replay));
    for (const file of ['cart.ts', 'cart.test.ts']) writeFileSync(`${outside}/${file}`, readFileSync(file));
    // Wine makes no junction.
    const links = process.env.WINEPREFIX ? [] : ['link'];
    for (const link of links) symlinkSync(outside, link, 'junction');
    renameSync(replay, 'kept.jsonl');

    for (const folder of [outside, ...links, `${'../'.repeat(40)}${outside.replace(/^\w:/, '')}`]) {
      for (const [tool, args] of [
        ['capture', { ...CART, tests: [`${folder}/cart.test.ts`] }],
        ['capture', { ...CART, at: [`${folder}/cart.ts:3`] }],
        ['capture', { trace: [`${folder}/cart.ts`] }],
        ['spike', { test: `${folder}/cart.test.ts`, at: 'cart.ts:3' }],
        ['spike', { test: 'cart.test.ts', at: `${folder}/cart.ts:3` }],
        ['why', { tests: [`${folder}/cart.test.ts`] }],
        ['plan', { test: `${folder}/cart.test.ts` }],
        ['show', { replay: `${folder}/run.jsonl` }],
        ['diff', { a: 'kept.jsonl', b: `${folder}/run.jsonl` }],
      ]) {
        assert.match(await fail(tool, args), /\(outside-workspace\)/);
      }
    }
    for (const argument of ['node', 'adapter', 'via', 'env', 'reveal', 'vitestArgs', 'config', 'output', 'root']) {
      assert.match(await fail('capture', { ...CART, [argument]: 'x' }), new RegExp(`\`${argument}\` is unknown`));
    }
    assert.deepEqual(readdirSync('.vitrace/runs'), []);
  },

  async background() {
    const started = await call('capture', { ...SLOW, wait: false });
    const [run, worker] = [idIn(started), await slowWorker()];
    assert.match(started, /running\./);
    await until(async () => (await resource(started)).progress.hits === 1);
    assert.match(await call('show', { wait: false }), /running\.\n1 hit, 0 tests done, now in waits/);

    const patience = new AbortController();
    await assert.rejects(call('show', { run }, { signal: patience.signal, onprogress: () => patience.abort() }));
    const quick = await call('capture', { ...CART, wait: false });
    assert.match(await call('show', { run: idIn(quick) }), /held\.[^]*gross = 125/);
    assert.equal((await resource(started)).state, 'running');

    assert.match(await call('cancel', { run }), /cancelled: [^]*gross = 10\b[^]*Incomplete/);
    assert.ok(isGone(worker));
    const { state, result } = await resource(started);
    assert.deepEqual([state, result.complete], ['cancelled', false]);
    assert.match(await fail('show', { run }), /cancelled: [^]*gross = 10\b/);
  },

  async limits() {
    for (let count = 0; count < 100; count++) await fail('capture', { at: ['missing.ts:1'] });
    const start = { ...SLOW, wait: false };
    const [first] = await Promise.all(Array.from({ length: 8 }, () => call('capture', start)));
    assert.match(await fail('capture', start), /At most 8 runs/);
    assert.equal((await client.listResources()).resources.length, 100);
    assert.match(await call('cancel', { run: idIn(first) }), /cancelled: /);
    assert.match(await call('capture', start), /running\./);
  },

  async progress() {
    const patience = new AbortController();
    const updates = [];
    const options = { signal: patience.signal, onprogress: (update) => updates.push(update) };
    const calling = assert.rejects(call('capture', SLOW, options), /enough/);
    const worker = await slowWorker();
    await until(() => updates.length > 1 && updates.at(-1).message.includes('1 hit'));
    assert.ok(updates.every((update, index) => index === 0 || update.progress > updates[index - 1].progress));
    patience.abort('enough');
    await calling;
    await until(async () => (await resource(updates[0].message)).state === 'cancelled');
    assert.ok(isGone(worker));

    const late = await fail('capture', { ...SLOW, timeout: 0.01 });
    assert.equal((await resource(late)).state, 'broken');
  },
};

try {
  await checks[name]();
} finally {
  await client.close();
}
