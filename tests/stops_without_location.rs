//! Statements that V8 has no break location for, or only one that also runs later, on Vitest 4 and 5.
//! The recorder takes these over.

use crate::support::{Sandbox, assert_includes, js_debug, select_majors};
use serde_json::{Value, json};

/// Workspaces in which one test runs `body`, with `code.ts` as `code`.
fn create_sandboxes(always_major: u32, code: &str, body: &str) -> impl Iterator<Item = Sandbox> {
    let test = format!(
        "import {{ test }} from 'vitest'\nimport * as code from './code'\ntest('runs', async () => {{\n{body}\n}})"
    );
    select_majors(always_major).into_iter().map(move |major| {
        let sandbox = Sandbox::new(major);
        sandbox.write("code.ts", code).write("a.test.ts", &test);
        sandbox
    })
}

fn each(name: &str, values: &[u32]) -> Value {
    values.iter().map(|value| json!({ name: value })).collect()
}

const DRAINS: &str = "const check = (n: number) => { if (n === 2) throw new Error('two') }
export function drain(n: number) {
  while (n-- > 0) check(n) // @sync
}
export async function drainSoon(n: number) {
  while (n-- > 0) await check(n) // @async
}
export class Tank {
  n = 0
  get drained() {
    do check(--this.n) // @getter
    while (this.n > 0)
    return true
  }
}
export const run = (n: number, to?: (n: number) => void) =>
  to?.(n) // @chain
export { check }";

#[test]
fn a_loop_that_starts_its_function_counts_each_call_however_the_last_one_was_left() {
    let body = "for (const n of [4, 3, 2, 5]) try { code.drain(n) } catch {}
await Promise.allSettled([6, 7].map((n) => Promise.resolve(n).then(code.drain)))
await Promise.allSettled([3, 2, 4, 1].map(code.drainSoon))
const tank = new code.Tank()
for (tank.n of [4, 3, 2]) try { tank.drained } catch {}
for (const n of [2, 2, 1]) try { code.run(n, code.check) } catch {}";
    for sandbox in create_sandboxes(4, DRAINS, body) {
        let stops = ["code.ts@sync", "code.ts@async", "code.ts@getter", "code.ts@chain"];
        let tank = |n: u32| json!({ "this": { "fields": { "n": n } } });
        sandbox
            .capture("a.test.ts", &stops, &[], 0)
            .assert_variables("sync", each("n", &[4, 3, 2, 5, 6, 7]))
            .assert_variables("async", each("n", &[3, 2, 4, 1]))
            .assert_variables("getter", json!([tank(4), tank(3), tank(2)]))
            .assert_variables("chain", each("n", &[2, 2, 1]));
    }
}

#[test]
fn a_loop_counts_its_entries_in_a_generator_and_in_an_endless_loop() {
    let code = "export function* count(n: number) {
  while (true) yield n++ // @first
}
export function* later(n: number) {
  n *= 10
  while (true) yield n++ // @later
}
export function spin(n: number) {
  for (;;) {
    while (n-- % 3) if (n < 0) return // @inner
  }
}
export function last(node: any) {
  if (node) {
    while (node?.next) node = node.next // @last
  }
  while (node.next?.next) node = node.next // @throws
}";
    let body = "for (const make of [code.count, code.later]) for (const one of [1, 2].map(make).flatMap((g) => [g, g])) one.next()
code.spin(7); code.last({})";
    for sandbox in create_sandboxes(5, code, body) {
        let stops = ["code.ts@first", "code.ts@later", "code.ts@inner", "code.ts@last", "code.ts@throws"];
        sandbox
            .capture("a.test.ts", &stops, &[], 0)
            .assert_variables("first", each("n", &[1, 2]))
            .assert_variables("later", each("n", &[10, 20]))
            .assert_variables("inner", json!([{ "n": 7 }, { "n": 5 }, { "n": 2 }, { "n": -1 }]))
            .assert_variables("last", json!([{}]))
            .assert_variables("throws", json!([{}]));
    }
}

#[test]
fn a_loop_over_an_optional_chain_counts_also_when_it_makes_no_pass() {
    let code = "export function depth(node: any, n: number) {
  while (node?.next) { // @followed
    node = node.next
    n++
  }
  return n
}
export function walk(node: any, n: number) {
  while (node?.has(n)) node = node.next // @last
}
export const load = async (n: number) =>
  (await Promise.resolve([...[n]]))?.length // @awaits";
    let body = "const has = () => true, node = { has, next: { has, next: { has } } }
for (const [n, one] of [node, undefined, node].entries()) code.depth(one, n * 10), code.walk(one, n)
await code.load(7)";
    for sandbox in create_sandboxes(5, code, body) {
        sandbox
            .capture("a.test.ts", &["code.ts@followed", "code.ts@last", "code.ts@awaits"], &[], 0)
            .assert_variables("followed", each("n", &[0, 10, 20]))
            .assert_variables("awaits", each("n", &[7]))
            .assert_variables("last", each("n", &[0, 1, 2]));
    }
}

#[test]
fn a_loops_header_reads_the_names_that_its_body_hides() {
    let code = "const step = 5
export function climb(level: number, n = step) {
  do { // @do
    const level = n * 100, step = 1
    n -= step
  } while (n > 0)
  while (true) { // @while
    let level
    if (n++ > 2) return
  }
}";
    for sandbox in create_sandboxes(4, code, "for (const level of [1, 2, 3]) code.climb(level)") {
        let more = ["--watch=level + step", "--if=level !== 2"];
        let fact = |level: u32| json!({ "variables": { "level": level, "step": 5 }, "watches": { "level + step": level + 5 } });
        sandbox
            .capture("a.test.ts", &["code.ts@do", "code.ts@while"], &more, 0)
            .assert_facts("do", json!([fact(1), fact(3)]))
            .assert_facts("while", json!([fact(1), fact(3)]));
    }
}

#[test]
fn classes_and_enums_are_steps_of_their_own() {
    let code = "import { EventEmitter } from 'node:events'
const first = 1
const enum Mode { Fast, Slow, Idle }
class Plain { static all = new Map() } // @plain
export class Bus extends EventEmitter {} // @bus
export enum Colour { Red, Green, Blue }
class Busy { static made = String(first) } // @busy
export function make(n: number) {
  class Local extends Plain {} // @local
  return [new Local(), Mode.Fast, Busy]
}";
    for sandbox in create_sandboxes(4, code, "code.make(1); code.make(2)") {
        let unset = json!({ "type": "unavailable", "reason": "not initialised yet" });
        let stops = ["code.ts@plain", "code.ts@bus", "code.ts@local", "code.ts@busy"];
        sandbox
            .capture("a.test.ts", &stops, &[], 0)
            .assert_variables("busy", json!([{ "first": 1, "Busy": unset }]))
            .assert_variables("plain", json!([{ "first": 1, "Plain": unset, "Bus": unset }]))
            .assert_variables("bus", json!([{ "Plain": { "type": "function" }, "Bus": unset }]))
            .assert_variables("local", json!([{ "n": 1, "Local": unset }, { "n": 2, "Local": unset }]));

        let story = sandbox.run(&["capture", "a.test.ts", "--trace", "code.ts"]).exits(0).stdout;
        let step = |text: &str| story.lines().find(|line| line.contains(text)).unwrap_or_else(|| panic!("{story}"));
        assert!(!step("enum Mode").contains("Plain") && step("→ Plain = ").contains("class Plain"), "{story}");
        assert!(step("class Busy").contains(" 7 │"), "{story}");
    }
}

/// V8 compiles these before it pauses at their script, so with its register optimiser on.
#[test]
fn the_top_level_of_a_file_that_node_loads_itself() {
    let body = "const pass = (value) => value
{
  let queue = [1, 2, 3], take = pass
  take(queue.pop()) // @block
  while (take(queue.pop())); // @while
}
;(function (queue, take) {
  take(queue.pop()) // @eager
})([1, 2, 3], pass)";
    for sandbox in create_sandboxes(4, "export {}", "require('./old.cjs'); await import('./native.mjs')") {
        sandbox.write("old.cjs", body).write("native.mjs", body);
        sandbox.write("vitest.config.ts", "export default { test: { server: { deps: { external: [/native/] } } } }");
        let stops =
            ["old.cjs", "native.mjs"].map(|file| ["block", "while", "eager"].map(|mark| format!("{file}@{mark}")));
        let stops: Vec<_> = stops.iter().flatten().map(String::as_str).collect();
        let captured = sandbox.capture("a.test.ts", &stops, &[], 0);
        for (stop, length) in stops.iter().zip([3, 2, 3].into_iter().cycle()) {
            captured.assert_variables(stop, json!([{ "queue": { "length": length } }]));
        }
    }
}

#[test]
fn a_statement_that_throws_at_once_is_hit() {
    let code = "export function derive(base: any) {
  class Derived extends base {} // @class
  return Derived
}
export const cityOf = (user: any) =>
  user.address?.city // @arrow
export const nextOf = (node: any) =>
  node?.next // @safe";
    let body = "try { code.derive(undefined) } catch {}\ntry { code.cityOf(null) } catch {}";
    for sandbox in create_sandboxes(4, code, body) {
        let captured = sandbox.capture("a.test.ts", &["code.ts@class", "code.ts@arrow", "code.ts@safe"], &[], 1);
        captured.assert_variables("class", json!([{}])).assert_variables("arrow", json!([{ "user": null }]));
        assert_eq!(captured.stop("safe")["message"], "The line was bound, but never ran.");
    }
}

#[test]
fn the_recorder_says_that_it_took_over_and_a_forced_debugger_that_it_cannot_stop() {
    let code = "export function drain(n: number) {
  while (n > 0) n-- // @while
  return finish(n)
}
function finish(n: number) {
  if (true) { // @if
    return n // @return
  }
}";
    let adapter = format!("--adapter={}", js_debug().display());
    for (sandbox, forced) in
        create_sandboxes(5, code, "code.drain(2)").zip([&["--via=cdp"][..], &["--via=dap", &adapter]])
    {
        assert_eq!(sandbox.capture("a.test.ts", &["code.ts@return"], &[], 0).notices(), "");
        // The syntax shows the first, and only V8 the second.
        for (stop, n, notice) in [
            ("code.ts@while", 2, "The recorder made this capture, since V8 has no place to stop at code.ts:2.\n"),
            (
                "code.ts@if",
                0,
                "The tests ran twice, since V8 has no place to stop at code.ts:6. The verdicts are from the first run, and the values from a second one with the recorder.\n",
            ),
        ] {
            assert_eq!(
                sandbox.capture("a.test.ts", &[stop], &[], 0).assert_variables(stop, each("n", &[n])).notices(),
                notice
            );
        }
        assert_eq!(sandbox.path(".vitrace/runs").read_dir().unwrap().count(), 3);

        let captured = sandbox.capture("a.test.ts", &["code.ts@while", "code.ts@if", "code.ts@return"], forced, 1);
        captured.assert_variables("return", each("n", &[0]));
        for stop in ["while", "if"].map(|mark| captured.stop(mark)) {
            assert_includes(stop, &json!({ "status": "unmapped" }));
            assert!(stop["message"].as_str().unwrap().contains("--via recorder"), "{stop}");
        }
    }
}
