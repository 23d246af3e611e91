//! What a failed test keeps, whatever other tests have used. The workspaces whose verdict depends on real time are
//! measured by the benchmark group `verdicts`.

use serde_json::Value;

use super::{create_workspace, run_shell};
use crate::support::Sandbox;

/// Requires the last `step_count` steps to have the current variables of every frame, with their members.
fn assert_full_state(sandbox: &Sandbox, step_count: u64) {
    let replay = vitrace::replay::Replay::open(&sandbox.path("why.jsonl")).unwrap();
    let recording = replay.recorded().unwrap();
    for step in recording.steps + 1 - step_count..=recording.steps {
        assert!(recording.is_kept_in_full(step).unwrap(), "step {step} of {}", recording.steps);
    }
}

fn explain_failure(sandbox: &Sandbox, file: &str) -> Value {
    run_shell(sandbox, &format!("vitrace why {file} -o why.jsonl --json")).exits(1).json()
}

#[test]
fn a_small_test_keeps_its_state_after_large_ones() {
    let sandbox = create_workspace(5, "deadline-counts-recording");
    sandbox.write("src/a.test.js", sandbox.read("src/a.test.js").replace("index < 300", "index < 30"));
    let document = explain_failure(&sandbox, "src/a.test.js");
    let failure = &document["failures"][0];
    assert_eq!(document["tests"].as_array().unwrap().iter().filter(|test| test["state"] == "passed").count(), 30);
    assert_eq!((&failure["test"], failure.get("note")), (&"discount".into(), None));
    assert_full_state(&sandbox, 20);
    // Of three million steps, only the first passes of each test's statements are kept.
    assert!(sandbox.path("why.jsonl").metadata().unwrap().len() < 8 << 20);
}

#[test]
fn a_failure_after_a_long_loop_has_its_origin() {
    let sandbox = create_workspace(5, "recording-only-failure");
    sandbox.write("helpers.ts", sandbox.read("helpers.ts").replace("> 60", "> 60_000"));
    let failure = &explain_failure(&sandbox, "app.test.ts")["failures"][0];
    assert!(failure["message"].as_str().unwrap().contains("label draft is not final"));
    assert_full_state(&sandbox, 3);
    run_shell(&sandbox, "vitrace show why.jsonl").assert_contains("app.ts:4");
}

#[test]
fn a_test_with_large_objects_keeps_every_frame_at_its_throw_statement() {
    let sandbox = Sandbox::new(5);
    let statements = "total += rows[0].id\n".repeat(200);
    sandbox.write(
        "m.js",
        format!(
            "export function sum(rows) {{\nlet total = 1\n{statements}if (rows.isLast) throw new Error('last')\n}}"
        ),
    );
    sandbox.write(
        "a.test.js",
        "import { test } from 'vitest'
         import { sum } from './m.js'
         const rows = Array.from({ length: 100 }, (_, id) => ({ id, tags: [id] }))
         for (let index = 0; index < 100; index++) test(`sum ${index}`, () => sum(Object.assign(rows, { isLast: index === 99 })))",
    );
    let failure = &explain_failure(&sandbox, "a.test.js")["failures"][0];
    assert!(failure["message"].as_str().unwrap().contains("last"));
    assert_full_state(&sandbox, 1);
}
