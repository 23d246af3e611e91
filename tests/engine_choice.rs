//! When `--at` uses the recorder: from the start, or in a second run after breakpoints have missed hits.

use crate::support::captured::Captured;
use crate::support::{Sandbox, assert_includes, select_majors};
use serde_json::json;

fn create_sandboxes(always_major: u32, code: &str, test: &str) -> impl Iterator<Item = Sandbox> {
    let imports = "import { expect, test } from 'vitest'\nimport * as code from './code.js'";
    select_majors(always_major).into_iter().map(move |major| {
        let sandbox = Sandbox::new(major);
        sandbox.write("code.js", code).write("a.test.js", format!("{imports}\n{}\n{test}", sandbox.mark("ran")));
        sandbox
    })
}

/// Requires that `captured` came from the only run since the last call, and that the recorder made it for `reason`.
#[track_caller]
fn assert_recorder_chosen(sandbox: &Sandbox, captured: &Captured, reason: &str) {
    let notices = captured.notices();
    assert!(notices.starts_with("The recorder made this capture, since") && notices.contains(reason), "{notices}");
    assert_eq!(sandbox.marks("ran").len(), 1);
    sandbox.remove("ran.log");
}

#[track_caller]
fn assert_partial_over_cdp(sandbox: &Sandbox, stop: &str, reason: &str) {
    let forced = sandbox.capture("a.test.js", &[stop], &["--via=cdp", "--max-facts=1"], 1);
    assert_eq!(forced.stop(stop)["partial"], true);
    assert!(forced.stop(stop)["message"].as_str().unwrap().contains(reason), "{}", forced.stop(stop));
}

const GREET: &str = "export function greet(who) {
  return who // @greet
}";

#[test]
fn a_custom_environment_runs_before_and_after_the_debugger() {
    for sandbox in create_sandboxes(5, GREET, "test('greets', () => void code.greet('test'))") {
        sandbox.write("vitest.config.js", "export default { test: { environment: './env.js' } }").write(
            "env.js",
            "import { greet } from './code.js'
greet('import')
export default { name: 'own', viteEnvironment: 'ssr', setup: () => (greet('setup'), { teardown: () => void greet('teardown') }) }",
        );
        let captured = sandbox.capture("a.test.js", &["code.js@greet"], &[], 0);
        captured
            .assert_variables("greet", json!(["import", "setup", "test", "teardown"].map(|who| json!({ "who": who }))));
        assert_recorder_chosen(&sandbox, &captured, "custom environment");
        assert_partial_over_cdp(&sandbox, "code.js@greet", "custom environment");
    }
}

#[test]
fn a_workers_fixture_is_torn_down_after_the_debugger() {
    let test = "const shared = (scope) => [async ({}, use) => {
  await use(1)
  code.greet(scope)
}, { scope }]
const it = test.extend({ perFile: shared('file'), perWorker: shared('worker') })
it('first', ({ perFile }) => {})
it('last', ({ perFile, perWorker }) => {})";
    for sandbox in create_sandboxes(5, GREET, test) {
        let captured = sandbox.capture("a.test.js", &["code.js@greet"], &[], 0);
        captured.assert_facts(
            "greet",
            json!(["file", "worker"].map(|who| json!({ "test": null, "variables": { "who": who } }))),
        );
        assert!(captured.notices().contains("The tests ran twice, since a worker's fixture"), "{}", captured.notices());
        assert_partial_over_cdp(&sandbox, "code.js@greet", "fixture");
        assert_eq!(sandbox.capture("a.test.js", &["code.js@greet"], &["-t", "first"], 0).notices(), "");
    }
}

#[test]
fn every_pass_counts_up_to_the_limit_of_the_stack() {
    let code = "export let count = 0
export function endless(n) {
  count++ // @count
  return 1 + endless(n + 1)
}";
    let test =
        "test('overflows', () => { expect(() => code.endless(0)).toThrow(RangeError); console.log(code.count) })";
    for sandbox in create_sandboxes(4, code, test) {
        let captured = sandbox.capture("a.test.js", &["code.js@count"], &["--last", "--max-facts=2"], 0);
        let count: u64 = captured.document["tests"][0]["output"].as_str().unwrap().trim().parse().unwrap();
        assert_eq!(captured.stop("count")["hits"], count);
        captured.assert_variables("count", json!([{ "n": count - 2 }, { "n": count - 1 }]));
        assert_partial_over_cdp(&sandbox, "code.js@count", "limit of the stack");
    }
}

/// With breakpoints, each of these would run for longer than its deadline.
#[test]
fn a_hot_line_and_a_stop_after_a_hot_loop() {
    let code = "export function mix(i) {
  const h = (i * 2654435761) >>> 0
  return h & 255 // @line
}
export function checksum(n) {
  let h = 0
  for (let i = 0; i < n; i++) h = (Math.imul(h, 31) + (i ^ (i >>> 3))) | 0
  return h // @loop
}";
    let test = "test('line', () => { for (let i = 0; i < 1e7; i++) code.mix(i) }, 60_000)
test('loop', () => void code.checksum(2e8))";
    for sandbox in create_sandboxes(4, code, test) {
        let line = sandbox.capture(
            "a.test.js",
            &["code.js@line"],
            &["-t", "line", "--if=i % 10000 === 0", "-o", "kept.jsonl"],
            0,
        );
        assert_includes(line.stop("line"), &json!({ "hits": 1000, "recorded": 1000 }));
        assert_recorder_chosen(&sandbox, &line, "condition");

        let after = sandbox.capture("a.test.js", &["code.js@loop"], &["-t", "loop", "-o", "kept.jsonl"], 0);
        after.assert_variables("loop", json!([{ "n": 200_000_000 }]));
        assert_recorder_chosen(&sandbox, &after, "the function of code.js:8 has a loop");
    }
}

/// A switch of engines must not change what a column means.
#[test]
fn a_call_within_a_statement_is_the_same_stop_for_both_engines() {
    let code = "const add = (a, b) => a + b
export function sum(list) {
  let n = 0
  return add(++n, list.pop()) + new Array(2).length + list.map((one) => add(one, n)).length
}";
    for sandbox in create_sandboxes(5, code, "test('sums', () => void code.sum([1, 2, 3]))") {
        let stops = ["code.js:4:4", "code.js:4:13", "code.js:4:29", "code.js:4:53", "code.js:4:65"];
        let [cdp, recorder] =
            ["--via=cdp", "--via=recorder"].map(|via| sandbox.capture("a.test.js", &stops, &[via], 0));
        assert_eq!(cdp.document["stops"], recorder.document["stops"]);
        assert_eq!(cdp.all_facts(), recorder.all_facts());
    }
}

#[test]
fn a_class_is_the_caller_of_its_static_code_in_every_engine() {
    let sandbox = Sandbox::new(5);
    let code = "export function make(n) {\n  const [size] = [n]\n  class Box {\n    static {\n      n += size\n    }\n  }\n  return Box\n}";
    let test = "import { test } from 'vitest'\nimport { make } from './box'\ntest('makes', () => void make(1))";
    sandbox.write("box.ts", code).write("a.test.ts", test);
    let stack = json!([{ "line": 5 }, { "function": "make", "line": 3, "column": 3 }, { "line": 3 }]);
    for via in ["--via=cdp", "--via=recorder"] {
        assert_includes(&sandbox.capture("a.test.ts", &["box.ts:5"], &[via], 0).all_facts()[0]["stack"], &stack);
    }
    sandbox.run(&["record"]).exits(0);
    let shown = sandbox.run(&["show", "--json"]).json();
    assert_includes(
        &shown["facts"].as_array().unwrap().iter().find(|fact| fact["line"] == 5).unwrap()["stack"],
        &stack,
    );
}

#[test]
fn a_file_that_declares_many_tests_goes_to_the_recorder() {
    let tests = "for (let i = 0; i < 1000; i++) test(`${i}`, () => void (i === 999 && code.greet(i)))";
    for sandbox in create_sandboxes(5, GREET, tests) {
        let captured = sandbox.capture("a.test.js", &["code.js@greet"], &[], 0);
        captured.assert_facts("greet", json!([{ "test": "999", "variables": { "who": 999 } }]));
        assert_recorder_chosen(&sandbox, &captured, "a.test.js appears to declare 500 or more tests");
    }
}

#[test]
fn an_imported_worker_fixture_goes_to_the_recorder() {
    let fixtures = "import { test } from 'vitest'\nimport { greet } from './code.js'
export const it = test.extend({ db: [async ({}, use) => { await use(1); greet('teardown') }, { scope: 'worker' }] })";
    for sandbox in create_sandboxes(5, GREET, "import { it } from './fixtures'\nit('uses it', ({ db }) => {})") {
        let captured = sandbox.write("fixtures.ts", fixtures).capture("a.test.js", &["code.js@greet"], &[], 0);
        captured.assert_variables("greet", json!([{ "who": "teardown" }]));
        assert_recorder_chosen(&sandbox, &captured, "fixture");
    }
}

/// The scope is computed, so only the run shows it. The test passes in the runs with an even index.
const ALTERNATING_TEST: &str = "import fs from 'node:fs'
import { afterAll } from 'vitest'
const scope = 'work' + 'er'
const it = test.extend({ db: [async ({}, use) => { await use(1); code.greet('teardown') }, { scope }] })
const runIndex = fs.readFileSync('ran.log', 'utf8').trim().split('\\n').length - 1
afterAll(() => fs.appendFileSync('hooks.log', 'afterAll '))
it('alternates', ({ db }) => {
  if (fs.existsSync('crash') && runIndex % 2) process.kill(process.pid, 'SIGKILL')
  expect(runIndex % 2).toBe(0)
})";

#[test]
fn a_second_run_for_missed_hits_is_announced_and_leaves_the_first_verdict() {
    for sandbox in create_sandboxes(5, GREET, ALTERNATING_TEST) {
        let capture = || sandbox.run(&["capture", "a.test.js", "--at=code.js:2", "--json", "-o", "run.jsonl"]);
        let facts = json!([{ "variables": { "who": "teardown" } }]);
        let passed = capture().exits(0).assert_contains("ended differently in the second run");
        assert!(passed.stderr.starts_with("The tests run again with the recorder"), "{}", passed.stderr);
        assert_includes(&passed.json(), &json!({ "tests": [{ "state": "passed" }], "facts": facts }));
        assert_eq!(sandbox.read("hooks.log"), "afterAll afterAll ");

        sandbox.write("ran.log", "0 .\n");
        assert_includes(&capture().exits(1).json(), &json!({ "tests": [{ "state": "failed" }], "facts": facts }));

        sandbox.remove("ran.log").write("crash", "");
        let unfinished = capture().exits(1).assert_contains("A second run for the missing hits did not finish").json();
        let expected =
            json!({ "complete": true, "tests": [{ "state": "passed" }], "stops": [{ "status": "not-reached" }] });
        assert_includes(&unfinished, &expected);
    }
}
