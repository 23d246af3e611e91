//! The verdict of a command is that of its one run.

use serde_json::{Value, json};

use super::{create_workspace, run_shell};
use crate::support::{Ran, Sandbox, assert_includes, select_settings};

fn get_test_names(document: &Value) -> Vec<&str> {
    document["tests"].as_array().unwrap().iter().map(|test| test["name"].as_str().unwrap()).collect()
}

#[test]
fn a_failure_that_a_second_run_would_not_have_stands() {
    let sandbox = create_workspace(5, "verdict-check-hides-failure");
    run_shell(&sandbox, "vitrace why src/a.test.js").exits(1).assert_contains("Origin of");
    assert_eq!(sandbox.read("counter"), "1");
}

#[test]
fn a_failed_test_runs_once_and_is_not_called_flaky() {
    let sandbox = create_workspace(5, "verdict-check-false-flaky");
    run_shell(&sandbox, "vitrace why src/a.test.js").exits(1).assert_omits("flaky");
    assert_eq!(sandbox.read("runs.log"), "x");
}

#[test]
fn a_hot_line_does_not_restart_the_run() {
    let sandbox = create_workspace(5, "handover-skips-after-all");
    let command = "vitrace capture src/a.test.js --at src/sum.js:2 -o run.jsonl";
    run_shell(&sandbox, command).exits(0).assert_contains("5000 hits").assert_omits("never ran");
    assert!(sandbox.read("run.jsonl").contains(r#""via":"cdp""#) && !sandbox.path("db.lock").exists());
}

#[test]
fn a_file_that_makes_progress_outlasts_the_default_deadline() {
    let sandbox = create_workspace(5, "deadline-long-file");
    run_shell(&sandbox, "vitrace record src/a.test.js").exits(0).assert_contains("31 passed");
}

#[test]
fn files_that_share_state_start_in_the_order_of_vitest() {
    for major in select_settings([5, 3], [4]) {
        let sandbox = create_workspace(major, "isolate-false-order");
        run_shell(&sandbox, "vitrace why src -o first.jsonl").exits(1).assert_contains("FAIL starts empty");
        // Vitest caches this failure, and from then on starts its file first.
        Ran::of(&mut sandbox.vitest(&[])).exits(1);
        let document = run_shell(&sandbox, "vitrace why src --json").exits(0).json();
        assert_eq!(get_test_names(&document), ["starts empty", "registers a plugin"]);
        let step = run_shell(&sandbox, "vitrace show first.jsonl --json").json()["failures"][0]["step"].clone();
        let command = format!("vitrace eval first.jsonl --step {step} -w 'registry.join()'");
        run_shell(&sandbox, &command).exits(0).assert_contains("\"plugin\"");
        Ran::of(&mut sandbox.vitest(&[])).exits(0);
    }
}

#[test]
fn tests_of_one_name_each_have_their_own_explanation() {
    let sandbox = create_workspace(5, "duplicate-test-names");
    run_shell(&sandbox, "vitrace why src/a.test.js -o before.jsonl").exits(1).assert_contains("negate(5) is 5");
    let document = run_shell(&sandbox, "vitrace show before.jsonl --json").json();
    let failure =
        |index: usize, line| json!({ "testId": document["tests"][index]["id"], "assertion": { "line": line } });
    assert_includes(&document["failures"], &json!([failure(0, 4), failure(2, 10)]));
    let suspects = [0, 1].map(|index| &document["failures"][index]["suspects"][0]["function"]);
    assert_eq!(suspects, ["triple", "negate"]);
    let calls = run_shell(&sandbox, "vitrace calls before.jsonl --all").stdout;
    assert_eq!((calls.matches("FAIL works").count(), calls.matches("PASS works").count()), (2, 1), "{calls}");

    // A test above them changes all three ids.
    let test = sandbox.read("src/a.test.js").replacen("test('works'", "test.skip('new', () => {})\ntest('works'", 1);
    run_shell(sandbox.write("src/a.test.js", test), "vitrace why src/a.test.js -o after.jsonl").exits(1);
    run_shell(&sandbox, "vitrace diff before.jsonl after.jsonl").exits(0);
}

#[test]
fn a_capture_under_the_permission_model_uses_the_recorder() {
    let sandbox = create_workspace(5, "node-permission-write-capture");
    let command = "vitrace capture a.test.js --at add.js:3 --timeout 60";
    run_shell(&sandbox, command).exits(0).assert_contains("add.js:3: 1 hit");
    run_shell(&sandbox, &format!("{command} --via cdp")).exits(2).assert_contains("--allow-inspector");
}

#[test]
fn a_timeout_that_is_a_string_has_the_verdict_of_vitest() {
    let sandbox = create_workspace(4, "vitest-string-timeout");
    run_shell(&sandbox, "vitrace why a.test.js").exits(0).assert_omits("Note:");
    let sandbox = create_workspace(5, "vitest-string-timeout");
    let plain = Ran::of(sandbox.vitest(&[]).env("TEST_TIMEOUT", "5000"));
    run_shell(&sandbox, "vitrace why a.test.js").exits(plain.code);
}

#[test]
fn leaks_and_a_process_that_does_not_exit_are_reported() {
    let sandbox = create_workspace(5, "process-does-not-exit");
    let ran = run_shell(&sandbox, "vitrace why . -- --detectAsyncLeaks").exits(0);
    assert_eq!(ran.stdout.matches("async leak").count(), 1, "{}", ran.stdout);
    ran.assert_contains("in poller.test.ts: Timeout, created at poller.ts:2")
        .assert_contains("close timed out after 2000ms");
}

#[test]
fn the_shuffle_seed_is_printed_and_stored_and_repeats_the_order() {
    for major in select_settings([5, 3], [4]) {
        let sandbox = create_workspace(major, "shuffle-seed");
        let run_shuffled = |flags: &str| {
            run_shell(&sandbox, &format!("vitrace why . --json -- --sequence.shuffle.tests {flags}")).json()
        };
        let first = run_shuffled("");
        let seed = &first["plans"][0]["seed"];
        run_shell(&sandbox, "vitrace show").assert_contains(&format!("shuffled with seed {seed}."));
        // The rerun for an expression has to take the same order.
        let calls = run_shell(&sandbox, "vitrace show --json --stop settings.ts:7").json();
        let command = format!("vitrace eval --step {} -w 'String(amount)'", calls["facts"][0]["step"]);
        run_shell(&sandbox, &command).exits(0).assert_contains("a second run");
        assert_eq!(get_test_names(&run_shuffled(&format!("--sequence.seed={seed}"))), get_test_names(&first));
    }
}

#[test]
fn a_released_replay_with_a_verdicts_record_opens() {
    let sandbox = Sandbox::empty().holding("released");
    assert!(sandbox.read("verdicts.jsonl").contains("{\"verdicts\":"));
    let document = sandbox.run(&["show", "verdicts.jsonl", "--json"]).exits(0).json();
    assert_includes(&document, &json!({ "complete": true, "tests": [{ "state": "passed" }], "failures": [] }));
    sandbox.run(&["calls", "verdicts.jsonl"]).exits(0).assert_contains("selectBackend");
}
