//! The form of each kind of value, and that recording it changes nothing for the test.

use crate::support::{Sandbox, assert_includes, select_majors};
use serde_json::json;

fn sandbox_with(major: u32, body: &str) -> Sandbox {
    let sandbox = Sandbox::new(major);
    sandbox.write("a.test.ts", format!("import {{ expect, test, vi }} from 'vitest'\n{body}"));
    sandbox
}

#[test]
fn each_kind_of_value_has_its_form() {
    let values = [
        ("null", json!(null)),
        ("undefined", json!({ "type": "undefined" })),
        (
            "[NaN, -0, -Infinity, 0.1]",
            json!({ "items": [{ "text": "NaN" }, { "text": "-0" }, { "type": "number", "text": "-Infinity" }, 0.1] }),
        ),
        ("12n", json!({ "type": "bigint", "text": "12" })),
        ("Symbol('s')", json!({ "type": "symbol", "text": "Symbol(s)" })),
        (
            "'a' + '🙂'.repeat(3000)",
            json!({ "type": "string", "length": 6001, "text": format!("a{}", "🙂".repeat(2047)), "cut": true }),
        ),
        ("'\\\\' + '🙂'[0]", json!({ "type": "string", "length": 2, "text": r"\\\ud83d", "escaped": true })),
        ("[1, , 3]", json!({ "type": "array", "length": 3, "items": [1, { "type": "empty" }, 3] })),
        ("/b/.exec('ab')", json!({ "items": ["b"], "fields": { "index": 1 } })),
        (
            "new Map([['k', { n: 1 }]])",
            json!({ "type": "map", "length": 1, "entries": [["k", { "fields": { "n": 1 } }]] }),
        ),
        ("new Set(Array(500).keys())", json!({ "type": "set", "length": 500, "cut": true })),
        ("function named() {}", json!({ "type": "function", "name": "named" })),
        (
            "new RangeError('far', { cause: 1 })",
            json!({ "type": "error", "class": "RangeError", "text": "far", "fields": { "cause": 1 } }),
        ),
        (
            "[new Date(0), new Date(NaN)]",
            json!({ "items": [{ "type": "date", "text": "1970-01-01T00:00:00.000Z" }, { "text": "Invalid Date" }] }),
        ),
        ("/a+/gi", json!({ "type": "regexp", "text": "/a+/gi" })),
        (
            "Promise.resolve({ n: 1 })",
            json!({ "type": "promise", "text": "fulfilled", "fields": { "value": { "fields": { "n": 1 } } } }),
        ),
        (
            "[Promise.resolve(null), Promise.resolve(-0), new Promise(() => {})]",
            json!({ "items": [{ "fields": { "value": null } }, { "fields": { "value": { "text": "-0" } } }, { "text": "pending" }] }),
        ),
        ("new Proxy({ n: 1 }, {})", json!({ "type": "proxy", "fields": { "target": { "fields": { "n": 1 } } } })),
        ("Buffer.from('hi')", json!({ "type": "typed-array", "class": "Buffer", "length": 2, "items": [104, 105] })),
        ("new DataView(new Uint8Array([1, 2, 3]).buffer, 1)", json!({ "class": "DataView", "items": [2, 3] })),
        ("Object('s')", json!({ "class": "String", "fields": { "[[PrimitiveValue]]": "s" } })),
        ("new WeakMap()", json!({ "class": "WeakMap", "cut": true })),
        (
            "{ [Symbol('k')]: 1, ['__proto__']: 2, get g() { return 3 } }",
            json!({ "fields": { "[Symbol(k)]": 1, "__proto__": 2, "g": { "type": "getter" } } }),
        ),
        (
            "{ a: { b: { c: { d: 1 } } } }",
            json!({ "fields": { "a": { "fields": { "b": { "fields": { "c": { "length": 1, "cut": true } } } } } } }),
        ),
        (
            "new (class Till { static #made = 0; #cents = { n: 1 }; #unset; get #g() { throw 1 } })()",
            json!({ "class": "Till", "fields": { "#cents": { "fields": { "n": 1 } }, "#unset": { "type": "undefined" } } }),
        ),
        (
            "{ env: process.env, meta: import.meta.env }",
            json!({ "fields": { "env": { "type": "redacted" }, "meta": { "type": "redacted" } } }),
        ),
        (
            "Object.assign(document.createElement('p'), { id: 'x', textContent: 'hi' })",
            json!({ "type": "dom-node", "text": "<p id=\"x\">", "items": [{ "text": "hi" }] }),
        ),
    ];
    assert_forms(&values, &[(4, "--pool=forks"), (5, "--pool=vmThreads")]);
}

#[test]
fn an_errors_message_is_right_or_marked_as_a_getter() {
    let getter = json!({ "type": "getter" });
    let caught = |code: &str| format!("(() => {{ try {{ {code} }} catch (error) {{ return error }} }})()");
    let (by_node, by_dom) =
        (caught("process.getBuiltinModule('buffer').atob('*')"), caught("document.createElement('')"));
    let invalid = json!({ "type": "error", "class": "DOMException", "fields": { "name": "InvalidCharacterError" } });
    let values = [
        ("new DOMException('late', 'TimeoutError')", json!({ "text": "late", "fields": { "name": "TimeoutError" } })),
        ("AbortSignal.abort().reason", json!({ "type": "error", "fields": { "name": "AbortError" } })),
        (&by_node, json!({ "text": "Invalid character", "fields": invalid["fields"] })),
        (&by_dom, invalid),
        (
            "new (class Lazy extends Error { get message() { return 'm' } })()",
            json!({ "fields": { "message": getter } }),
        ),
        (
            "new (class extends DOMException { get message() { return 'm' } })('x')",
            json!({ "fields": { "message": getter } }),
        ),
        (
            "Object.defineProperty(new Error('a'), 'message', { get: () => 'b' })",
            json!({ "fields": { "message": getter } }),
        ),
        (
            "new (class extends Error { get name() { return 'N' } })('m')",
            json!({ "text": "m", "fields": { "name": getter } }),
        ),
        ("Object.assign(new Error(), { message: 404 })", json!({ "fields": { "message": 404 } })),
        (
            "Object.create(Object.assign(new Error('base'), { name: 'Old' }))",
            json!({ "text": "base", "fields": { "name": "Old" } }),
        ),
        (
            "process.getBuiltinModule('vm').runInNewContext('new TypeError(`far`)')",
            json!({ "class": "TypeError", "text": "far" }),
        ),
        (
            "[[[new (class extends Error { get message() { return 'm' } })()]]]",
            json!({ "items": [{ "items": [{ "items": [{ "fields": { "message": getter } }] }] }] }),
        ),
    ];
    assert_forms(&values, &[(4, "--pool=forks"), (5, "--pool=forks"), (5, "--pool=vmThreads")]);
}

#[test]
fn no_member_vanishes_without_a_mark() {
    let holders = [
        "Array(40).fill(0)",
        "Array(1e6)",
        "new Uint8Array(2)",
        "new Float64Array(1e6)",
        "new ArrayBuffer(1)",
        "new DataView(new ArrayBuffer(1))",
        "new Date(5)",
        "/a/",
        "Object(1)",
        "Object('ab')",
        "Object('a'.repeat(99))",
        "function () {}",
        "new Map()",
        "new Set()",
        "new WeakMap()",
        "Promise.resolve()",
        "new Promise(() => {})",
        "[].values()",
        "new Error()",
        "document.createElement('p')",
    ]
    .map(|code| format!("Object.assign({code}, {{ extra: 1 }})"));
    let opaque = [
        "new Map([[1, 2]]).keys()",
        "[1].values()",
        "'a'.matchAll(/a/g)",
        "(function* () {})()",
        "(async function* () {})()",
        "[1].values().map(String)",
        "new WeakRef({})",
        "new Intl.NumberFormat()",
        "new FinalizationRegistry(() => {})",
        "new (class { get total() { return 1 } })()",
        "Object.assign(document.createElement('p'), { __fiber: 1 })",
    ];
    let mut values = vec![
        ("Object.assign(/a/g, { lastIndex: 3 })", json!({ "text": "/a/g", "fields": { "lastIndex": 3 } })),
        ("class { static limit = 3; static #made = 1 }", json!({ "fields": { "limit": 3, "#made": 1 } })),
        ("{ [Symbol('k')]: 1, [Symbol('k')]: 2 }", json!({ "fields": { "[Symbol(k)]": 1, "[Symbol(k)]'": 2 } })),
        ("Object.assign(Promise.resolve(1), { value: 2 })", json!({ "fields": { "value": 1, "value'": 2 } })),
        (
            "[[[Object.assign(new Date(5), { tz: 1 })]]]",
            json!({ "items": [{ "items": [{ "items": [{ "cut": true }] }] }] }),
        ),
    ];
    values.extend(holders.iter().map(|code| (code.as_str(), json!({ "fields": { "extra": 1 } }))));
    values.extend(opaque.map(|code| (code, json!({ "cut": true }))));
    assert_forms(&values, &[(4, "--pool=forks"), (5, "--pool=vmThreads")]);
}

#[test]
fn a_platform_object_shows_its_state_or_is_cut() {
    let body = "test('holds', () => {
  const form = new FormData(); form.set('a', 'held')
  const all = [new URL('http://held/'), new URLSearchParams('a=held'), new Headers({ a: 'held' }), form, new Event('held')]
  expect(all).toHaveLength(5) // @end
})";
    for (major, environment) in [(5, "node"), (4, "jsdom"), (5, "jsdom")] {
        let flags = ["--depth=4", "--", "--environment", environment];
        let captured = sandbox_with(major, body).capture("a.test.ts", &["a.test.ts@end"], &flags, 0);
        for item in captured.facts("end")[0]["variables"]["all"]["items"].as_array().unwrap() {
            assert!(["held", r#""cut":true"#].iter().any(|sign| item.to_string().contains(sign)), "{item}");
        }
    }
}

/// Requires the value of each expression to include its form, under jsdom.
fn assert_forms(values: &[(&str, serde_json::Value)], pools: &[(u32, &str)]) {
    let declarations: String =
        values.iter().enumerate().map(|(index, (code, _))| format!("const v{index} = {code};\n")).collect();
    for &(major, pool) in pools {
        let sandbox =
            sandbox_with(major, &format!("test('holds', () => {{\n{declarations}expect(1).toBe(1) // @end\n}})"));
        let captured = sandbox.capture("a.test.ts", &["a.test.ts@end"], &["--", "--environment=jsdom", pool], 0);
        for (index, (code, form)) in values.iter().enumerate() {
            assert_includes(
                &json!({ *code: captured.facts("end")[0]["variables"][format!("v{index}")] }),
                &json!({ *code: form }),
            );
        }
    }
}

#[test]
fn recording_runs_none_of_the_tests_code() {
    let body = "import { lazy } from './mocked'
const touched = vi.hoisted(() => [] as string[])
vi.mock('./mocked', () => ({ get lazy() { return touched.push('export') } }))
const touch = (what: string) => () => void (touched[touched.length] = what)
const traps = new Proxy({}, { get: (_, trap) => (touched[touched.length] = String(trap), undefined) })
class Touchy extends Error {
  #secret = { toJSON: touch('toJSON'), toString: touch('toString'), valueOf: touch('valueOf') }
  get #hidden() { return touch('private getter')() }
  get message(): any { return touch('message')() }
  get [Symbol.toStringTag]() { return touch('tag')() }
}
class List extends Map { get size(): any { return touch('size')() }; entries(): any { touch('entries')() } }

function look(...all: unknown[]) {
  return all.length > 99 ? lazy : 0 // @look
}

test('is left alone', () => {
  const proxy = new Proxy({ get splice() { return touch('splice')() }, get length() { return touch('length')() } }, traps)
  const rejected = [Promise.reject(new Error('no stack text yet')), Promise.reject(new Touchy())]
  rejected.forEach((promise) => promise.catch(() => {}))
  const values = [new Touchy(), new List([[1, 2]]), proxy, Object.create(proxy), Promise.resolve([proxy]), rejected, new Proxy(new Touchy(), traps), new Date(), /a/, Array(99), new DOMException(), Touchy]
  const globals = Object.keys(globalThis)
  expect(globals.filter((name) => /vitrace/i.test(name))).toEqual([])
  const originals = [Object, Reflect, JSON, Math, Array, Array.prototype, Map.prototype, WeakMap.prototype, Set.prototype, String.prototype, RegExp.prototype, Function.prototype, Object.prototype, Error, console, performance.constructor.prototype, process]
    .flatMap((holder) => Object.entries(Object.getOwnPropertyDescriptors(holder)).map(([key, { value, writable }]) => ({ holder, key, value, writable })))
    .filter(({ key, value, writable }) => typeof value === 'function' && writable && key !== 'constructor')
  const { apply } = Reflect
  touched.length = 0
  for (let i = 0; i < originals.length; i++) {
    const { holder, key, value } = originals[i]
    holder[key] = function (...args: unknown[]) { touched[touched.length] = key; return apply(value, this, args) }
  }
  look(values)
  for (let i = 0; i < originals.length; i++) originals[i].holder[originals[i].key] = originals[i].value
  expect(touched.join()).toBe('')
})";
    for major in select_majors(5) {
        let sandbox = sandbox_with(major, body);
        sandbox.write("mocked.ts", "export const lazy = 1");
        let captured = sandbox.capture("a.test.ts", &["a.test.ts@look"], &["--depth", "6"], 0);
        captured.assert_variables(
            "look",
            json!([{ "lazy": { "type": "getter" }, "all": { "items": [{ "length": 12 }] } }]),
        );
        assert_eq!(captured.document["tests"][0].get("output"), None);
    }
}

#[test]
fn private_fields_are_read_across_garbage_collections() {
    let body = "class Till {
  #cents = 0
  add(litter: number[]) {
    this.#cents += litter.length // @add
  }
}
test('adds', () => {
  const till = new Till()
  for (let i = 0; i < 500; i++) till.add(Array(100_000).fill(i).slice(0, 1))
})";
    let captured = sandbox_with(5, body).capture(
        "a.test.ts",
        &["a.test.ts@add"],
        &["--via=cdp", "--last", "--max-facts=1", "--watch=this.#cents + 1"],
        0,
    );
    captured.assert_variables("add", json!([{ "this": { "fields": { "#cents": 499 } } }]));
    captured.assert_facts("add", json!([{ "watches": { "this.#cents + 1": 500 } }]));
}

#[test]
fn only_a_tests_own_time_counts_towards_its_timeout() {
    let body = "import { beforeEach } from 'vitest'
const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms))
const block = (ms: number) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)
function step() {
  return block // @step
}
beforeEach(({ task }) => void (task.name === 'quick' && step()), 400)
test('quick', async () => { step(); await sleep(1) }, 400)
test('waits too long', () => sleep(5000), 50)
test('blocks too long', () => void block(150), 50)";
    for major in select_majors(4) {
        let captured =
            sandbox_with(major, body).capture("a.test.ts", &["a.test.ts@step"], &["--watch", "block(500)"], 1);
        let tests = &captured.document["tests"];
        assert_includes(tests, &json!([{ "state": "passed" }, { "state": "failed" }, { "state": "failed" }]));
        for slow in [&tests[1], &tests[2]] {
            assert!(slow["errors"][0]["message"].as_str().unwrap().contains("Test timed out in 50ms"), "{slow}");
        }
    }
}

#[test]
fn only_a_tests_own_time_counts_towards_vitests_waits() {
    let body = "import { aroundEach } from 'vitest'
const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms))
const block = (ms: number) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)
function step() {
  return block // @step
}
function work() {
  const job = { done: false }
  sleep(1).then(step).then(() => sleep(60)).then(() => (job.done = true))
  return job
}
aroundEach(async (run, { task }) => {
  if (task.name === 'around') await sleep(1).then(step).then(() => sleep(60))
  await run()
}, 500)
test('waitFor', async () => { const job = work(); await vi.waitFor(() => expect(job.done).toBe(true), 500) })
test('waitUntil', async () => { const job = work(); await vi.waitUntil(() => job.done, 500) })
test('poll', async () => { const job = work(); await expect.poll(() => job.done, { timeout: 500, interval: 5 }).toBe(true) })
test('around', () => {})
test('waits in vain', async () => { work(); await vi.waitUntil(() => false, 50) })";
    for major in select_majors(4) {
        let captured =
            sandbox_with(major, body).capture("a.test.ts", &["a.test.ts@step"], &["--watch", "block(600)"], 1);
        let passed = json!({ "state": "passed" });
        let timed_out = json!({ "errors": [{ "message": "Error: Timed out in waitUntil!" }] });
        assert_includes(&captured.document["tests"], &json!([passed, passed, passed, passed, timed_out]));
    }
}

#[test]
fn a_wait_that_is_given_more_time_polls_no_more_often() {
    let body = "const block = (ms: number) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)
function after(ms: number) {
  vi.useFakeTimers()
  const due = Date.now() + ms
  return () => {
    return block && Date.now() >= due // @step
  }
}
const options = { timeout: 1000, interval: 200 }
for (const ms of [600, 1800]) {
  test('waitUntil', () => vi.waitUntil(after(ms), options))
  test('poll', () => expect.poll(after(ms), options).toBe(true))
}";
    for major in select_majors(4) {
        let captured =
            sandbox_with(major, body).capture("a.test.ts", &["a.test.ts@step"], &["--watch", "block(250)"], 1);
        let states = ["passed", "passed", "failed", "failed"].map(|state| json!({ "state": state }));
        assert_includes(&captured.document["tests"], &json!(states));
    }
}

#[test]
fn promises_gain_no_keys_where_async_context_needs_hooks() {
    let body = "test('compares promises', async () => {
  const promise = Promise.resolve(1)
  await new Promise((resolve) => setTimeout(resolve, 1))
  expect(Reflect.ownKeys(promise)).toEqual([]) // @later
  expect({ promise }).toMatchInlineSnapshot(`
    {
      \"promise\": Promise {},
    }
  `)
})";
    // With this flag, a storage of Vitest 5's own puts a key on promises.
    for pool in ["forks", "vmForks"] {
        let sandbox = sandbox_with(4, body);
        let options = format!("pool: '{pool}', execArgv: ['--no-async-context-frame']");
        sandbox.write("vitest.config.js", format!("export default {{ test: {{ {options} }} }}"));
        sandbox
            .capture("a.test.ts", &["a.test.ts@later"], &[], 0)
            .assert_facts("later", json!([{ "test": "compares promises" }]));
    }
}

/// A small young generation makes it all but certain that some collection falls within a read.
#[test]
fn a_garbage_collection_within_a_private_read_is_survived() {
    let body = "class Till {
  #cents = 0
  add(litter: number[]) {
    this.#cents++ // @add
  }
}
test('adds', () => {
  const till = new Till()
  for (let i = 0; i < 20_000; i++) till.add(Array(i % 7))
})";
    let sandbox = sandbox_with(5, body);
    sandbox.write("vitest.config.js", "export default { test: { execArgv: ['--max-semi-space-size=1'] } }");
    let captured = sandbox.capture("a.test.ts", &["a.test.ts@add"], &["--max-facts=20000", "--depth=1"], 0);
    crate::support::assert_includes(
        &captured.all_facts()[19_999]["variables"],
        &json!({ "this": { "fields": { "#cents": 19_999 } } }),
    );
}
