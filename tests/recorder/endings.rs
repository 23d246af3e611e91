//! Tests that crash, never end or are very long.

use vitrace::facts::Fact;

use super::recorded::{Recorded, variable};
use crate::support::Sandbox;

fn record(body: &str, args: &[&str], exit: i32) -> (Sandbox, Recorded) {
    let sandbox = Sandbox::new(5);
    sandbox.write("a.test.js", format!("import {{ expect, test }} from 'vitest'\ntest('t', () => {{\n{body}\n}})"));
    let recorded = Recorded::of(&sandbox, args, exit);
    (sandbox, recorded)
}

fn from_end(recorded: &Recorded, back: u64) -> Fact {
    recorded.log().fact(recorded.log().steps - back).unwrap()
}

#[test]
fn a_crash_leaves_each_step_up_to_the_one_that_crashed() {
    for crash in ["process.kill(process.pid, 'SIGKILL')", "process.reallyExit(0)"] {
        let (_sandbox, recorded) = record(&format!("let sum = 0\nfor (const n of [1, 2]) sum += n\n{crash}"), &[], 3);
        assert!(!recorded.replay.complete);
        assert_eq!(recorded.text(recorded.log().steps), crash);
        assert_eq!(variable(&from_end(&recorded, 0).variables, "sum"), "3");
    }
}

#[test]
fn an_endless_loop_leaves_its_start_and_shows_where_it_is() {
    let (_sandbox, recorded) = crate::support::past_deadline(8, |timeout| {
        Some(record("let n = 0\nwhile (n >= 0) n = n + 1", &[timeout], 3))
            .filter(|(_, recorded)| recorded.log().steps > 3)
    });
    assert_eq!(recorded.text(2), "let n = 0");
    assert_eq!(recorded.text(recorded.log().steps), "n = n + 1");
}

#[test]
fn a_long_test_keeps_its_start_its_end_and_true_counts() {
    const PASSES: u64 = 10_000_000;
    let body = format!(
        "const step = (n) => (n < {PASSES} ? n + 1 : n.no.such)
         let sum = 0
         expect(() => {{ for (;;) sum = step(sum) }}).toThrow(TypeError)
         expect({{ sum }}.sum).toBe({PASSES})"
    );
    // A debug build on a busy machine can take longer than the usual deadline.
    let (sandbox, recorded) = record(&body, &["--timeout=900"], 0);
    let log = recorded.log();
    assert_eq!((log.steps, log.call_count), (2 * (PASSES + 1) + 6, PASSES + 1 + 3));
    assert!(log.kept_steps < 1_300_000 && sandbox.path("recording.jsonl").metadata().unwrap().len() < 30 << 20);
    assert_eq!(variable(&log.fact(9).unwrap().variables, "n"), "1");
    assert_eq!(variable(&from_end(&recorded, 0).variables, "sum"), PASSES.to_string());
    for passes_back in [0, 1, 100] {
        let fact = from_end(&recorded, 1 + 2 * passes_back);
        assert_eq!(variable(&fact.variables, "n"), (PASSES - passes_back).to_string());
        assert_eq!(fact.stack.frames.iter().map(|frame| frame.line).collect::<Vec<_>>(), [3, 5, 5]);
    }
    let counted = format!("counted and not kept: {} of {} in `t`", log.steps - log.kept_steps, log.steps - 1);
    assert!(recorded.notices().iter().any(|notice| notice.contains(&counted)), "{:?}", recorded.notices());
}
