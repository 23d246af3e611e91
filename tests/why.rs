//! `vitrace why`, and the related flags of a capture: `--on-throw`, `--returns` and `--until-fail`.

use crate::support::{Sandbox, assert_includes, assert_schema_current, past_deadline, select_majors};
use serde_json::{Value, json};

fn sandbox(major: u32) -> Sandbox {
    Sandbox::new(major).holding("why")
}

fn json_of(sandbox: &Sandbox, command: &str, code: i32) -> Value {
    sandbox.run(&Vec::from_iter(command.split(' ').chain(["--json"]))).exits(code).json()
}

fn frame(function: &str, line: u32, variables: Value) -> Value {
    json!({ "function": function, "line": line, "variables": variables })
}

fn in_test(line: u32, variables: Value) -> Value {
    frame("(anonymous)", line, variables)
}

/// The frames of `check(n)`, called from a test's line.
fn checked(n: u32, line: u32) -> Value {
    json!([frame("check", 34, json!({ "n": n })), in_test(line, json!({}))])
}

#[track_caller]
fn assert_says(note: &Value, words: &str) {
    assert!(note.as_str().is_some_and(|note| note.contains(words)), "{note} does not say `{words}`");
}

#[test]
fn every_kind_of_failure_is_explained_and_nothing_else() {
    for major in select_majors(4) {
        let document = json_of(&sandbox(major), "why kinds.test.ts import.test.ts", 1);
        let (outside, inside): (Vec<_>, Vec<_>) =
            document["failures"].as_array().unwrap().iter().partition(|failure| failure["test"].is_null());
        let dead = json!({ "type": "unavailable", "reason": "not initialised yet" });
        let expected = json!([
            { "test": "assertion", "frames": [in_test(7, json!({ "total": 3 }))] },
            { "test": "deep", "message": "RangeError: short by 20", "frames": [
                frame("Till.take", 7, json!({ "this": { "fields": { "#cents": 40 } }, "left": -20, "rate": 2, "receipt": dead })),
                frame("pay", 16, json!({ "amount": 30, "paid": dead })),
                in_test(11, json!({ "amounts": { "items": [1, 30] } })),
            ] },
            { "test": "after await", "frames": [
                frame("load", 24, json!({ "key": "user:7" })), frame("greet", 28, json!({ "id": 7 })), in_test(14, json!({})),
            ] },
            { "test": "rejects", "frames": [in_test(18, json!({ "given": "fine" }))] },
            { "test": "resolves", "frames": [in_test(22, json!({ "id": 8 }))],
              "cause": { "frames": [frame("load", 24, json!({ "key": "user:8" })), in_test(22, json!({ "id": 8 }))] } },
            { "test": "poll", "frames": [in_test(26, json!({ "wanted": 5 }))] },
            { "test": "soft", "frames": [in_test(29, json!({ "n": 1 }))] },
            { "test": "soft", "frames": [in_test(29, json!({ "n": 3 }))] },
            { "test": "non-error", "message": "boom", "frames": [frame("fail", 33, json!({ "round": 2 })), in_test(38, json!({}))] },
            { "test": "rethrow", "frames": checked(3, 42) },
            { "test": "cause", "frames": [in_test(51, json!({}))], "cause": { "frames": checked(4, 49) } },
            { "test": "thrown anew", "cause": { "message": "Error: bad 5", "frames": checked(5, 56) } },
            { "test": "through a spy", "frames": checked(6, 62) },
            { "test": "library", "frames": [in_test(66, json!({ "text": "{oops" }))] },
            { "test": "waits", "frames": [frame("never", 40, json!({ "label": "for ever" })), in_test(70, json!({}))] },
            { "test": "spins", "frames": [in_test(74, json!({}))] },
            { "test": "each > hook", "frames": checked(11, 87) },
            { "test": "each > hook", "frames": checked(12, 88) },
            { "test": "plain object", "message": "{code: 4}", "frames": [in_test(100, json!({}))] },
            { "test": "not to throw", "cause": { "frames": [frame("check", 34, json!({ "n": 16 })), {}, {}] } },
        ]);
        assert_includes(&json!(inside), &expected);
        assert_says(&inside[2]["frames"][1]["note"], "waiting at an `await`");
        let expected = json!([
            { "testFile": "import.test.ts", "frames": [frame("check", 34, json!({ "n": 15 })), frame("(top level)", 4, json!({ "limit": 15 }))] },
            { "testFile": "kinds.test.ts", "frames": checked(13, 92) },
            { "testFile": "kinds.test.ts", "frames": [frame("load", 24, json!({ "id": 14 }))] },
        ]);
        assert_includes(&json!(outside), &expected);
    }
}

#[test]
fn many_caught_exceptions_hide_no_failure() {
    for major in select_majors(5) {
        let document = json_of(&sandbox(major), "why busy.test.ts", 1);
        let expected = json!([
            { "test": "fails elsewhere", "frames": checked(77, 20) },
            { "test": "fails in the loop", "frames": checked(900, 25) },
            { "test": "fails once", "frames": checked(90, 36) },
            { "test": "optimised", "frames": [{ "line": 34 }, frame("outer", 45, json!({ "dead": 300_001 })), {}] },
            { "test": "asserts", "frames": [in_test(52, json!({ "last": 2 }))] },
        ]);
        assert_includes(&document["failures"], &expected);
    }
}

#[test]
fn the_deadline_says_where_a_test_was() {
    let looping = json!([frame("spin", 6, json!({ "step": 2 })), in_test(9, json!({}))]);
    let waiting = json!([frame("never", 40, json!({ "label": "at all" })), in_test(11, json!({}))]);
    for (major, test, frames) in [(4, "loops", looping), (5, "waits", waiting)] {
        let document = past_deadline(6, |timeout| {
            let document = json_of(&sandbox(major), &format!("why endless.test.ts -t {test} {timeout}"), 3);
            document["tests"].to_string().contains("unfinished").then_some(document)
        });
        assert_includes(&document, &json!({ "complete": false, "failures": [{ "test": test, "frames": frames }] }));
    }
}

#[test]
fn secrets_are_hidden_in_every_frame_and_a_pass_is_no_failure() {
    let sandbox = Sandbox::new(5);
    sandbox.write("vitest.config.ts", "export default { test: { pool: 'vmThreads' } }").write(
        "key.test.ts",
        "import { test } from 'vitest'
         const inner = (key) => { if (key) throw new Error(key) }
         test('leaks', () => { const outer = process.env.KEY; try { inner(outer) } catch (e) { throw new Error('no') } })",
    );
    let document = json_of(&sandbox, "why key.test.ts --env KEY=hunter2hunter2hunter2", 1);
    assert!(document["failures"][0]["cause"]["frames"][1]["variables"].get("outer").is_some());
    assert!(!sandbox.read(document["replay"].as_str().unwrap()).contains("hunter2"));
    assert_eq!(json_of(&sandbox, "why key.test.ts", 0)["failures"], json!([]));
}

#[test]
fn nothing_is_kept_alive_for_a_promise_that_never_settles() {
    for major in select_majors(5) {
        let sandbox = Sandbox::new(major);
        sandbox.write("vitest.config.js", "export default { test: { execArgv: ['--expose-gc'] } }").write(
            "a.test.ts",
            "import { expect, test } from 'vitest'
             class Client { closed = new Promise(() => {}) }
             const pause = () => new Promise((resolve) => setTimeout(resolve, 10))
             test('is collected', async () => {
               const client = new WeakRef(new Client())
               await pause().then(() => gc()).then(pause)
               expect(client.deref()).toBeUndefined()
             })",
        );
        assert_eq!(json_of(&sandbox, "why a.test.ts", 0)["failures"], json!([]));
    }
}

#[test]
fn on_throw_records_caught_throws_also_at_a_stop() {
    for major in select_majors(4) {
        let command = "capture kinds.test.ts -t caught --on-throw --at shop.ts:34 --watch n+1";
        let stack = json!([{ "function": "check" }, { "line": 77 }, { "line": 77 }]);
        let thrown = json!({ "type": "error", "text": "bad 9" });
        let expected = json!([
            { "stop": 0, "line": 34, "stack": stack },
            { "stop": 1, "line": 34, "test": "caught", "thrown": thrown, "watches": { "n+1": 10 }, "stack": stack },
        ]);
        assert_includes(&json_of(&sandbox(major), command, 0)["facts"], &expected);
    }
}

#[test]
fn returns_belong_to_their_calls_and_run_nothing_twice() {
    for major in select_majors(4) {
        let document = json_of(&sandbox(major), "capture returns.test.ts --trace returns.ts --returns", 0);
        let facts = document["facts"].as_array().unwrap();
        let returns: Vec<_> = facts.iter().filter(|fact| fact.get("returned").is_some()).collect();
        let seen: Vec<_> = returns.iter().map(|fact| json!([fact["line"], fact["returned"]])).collect();
        let (nothing, big) = (json!({ "type": "undefined" }), json!({ "fields": { "big": { "text": "2" } } }));
        let expected = json!([
            [4, 1],
            [5, 2],
            [5, 6],
            [9, null],
            [9, big],
            [12, nothing],
            [2, 1],
            [14, nothing],
            [17, "done"],
            [2, 2],
            [19, 1]
        ]);
        assert_includes(&json!(seen), &expected);
        for fact in &returns[..5] {
            let first = facts.iter().find(|step| step["call"] == fact["call"]).unwrap();
            assert!(first["hit"] != fact["hit"] && first["variables"] == fact["variables"], "{first} and {fact}");
        }
    }
}

#[test]
fn until_fail_compares_a_passing_run_with_a_failing_one() {
    let sandbox = sandbox(5);
    let document = json_of(&sandbox, "capture flaky.test.ts --at shop.ts#check --until-fail 9", 1);
    let first = json!({ "test": "flaky", "path": "n", "left": -2, "right": 2 });
    assert_includes(&document, &json!({ "runs": 3, "same": false, "first": first }));
    assert_eq!(sandbox.path(".vitrace/runs").read_dir().unwrap().count(), 2);
    let steady = json_of(&sandbox, "capture flaky.test.ts -t flaky --at shop.ts#check --until-fail 2", 0);
    assert_includes(&steady, &json!({ "runs": 2, "passing": null }));
}

#[test]
fn the_schema_is_current() {
    assert_schema_current::<vitrace::capture::WhyDocument>("why-output");
    assert_schema_current::<vitrace::explain::Origin>("origin-output");
}
