//! A failure stands, and comes with the measured overhead where that could explain it.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_includes};

/// The watch takes the place of slow recording, so that no test here depends on the speed of the machine.
const STALL: &str = "--watch=Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500)";

fn workspace(major: u32, options: &str, tests: &str) -> Sandbox {
    let sandbox = Sandbox::new(major);
    sandbox.config("vitest.config.ts", options).write("work.ts", "export function work() {\n  return 1\n}\n");
    let imports = "import { beforeAll, describe, expect, test } from 'vitest'\nimport { work } from './work'";
    sandbox.write("a.test.ts", format!("{imports}\n{}\n{tests}", sandbox.mark("ran")));
    sandbox
}

fn capture(sandbox: &Sandbox, more: &[&str], exit: i32) -> Value {
    sandbox.run(&[&["capture", ".", "--at=work.ts:2", "--json"], more].concat()).exits(exit).json()
}

fn notices(document: &Value) -> String {
    let events = document["events"].as_array().unwrap().iter();
    events.filter(|event| event["kind"] == "notice").map(|event| event["message"].as_str().unwrap()).collect()
}

const TIMED: &str = "test('is quick', () => {
  const start = Date.now()
  work()
  expect(Date.now() - start).toBeLessThan(1400)
})";

/// Returns the milliseconds that the first overhead notice in `document` gives.
fn get_reported_overhead(document: &Value) -> u32 {
    let notices = notices(document);
    let (_, rest) = notices.split_once("vitrace added about ").unwrap_or_else(|| panic!("{document}"));
    rest.split_once(' ').unwrap().0.parse().unwrap()
}

#[test]
fn a_failure_on_the_real_clock_comes_with_the_overhead() {
    for (major, via) in [(4, "--via=cdp"), (5, "--via=recorder")] {
        let sandbox = workspace(major, "", &format!("{TIMED}\ntest('is wrong', () => expect(1).toBe(2))"));
        let document = capture(&sandbox, &[STALL, via], 1);
        assert_includes(&document["tests"], &json!([{ "state": "failed" }, { "state": "failed" }]));
        assert!(get_reported_overhead(&document) >= 1500, "{document}");
        assert!(notices(&document).contains("`is quick` in a.test.ts") && !notices(&document).contains("is wrong"));
        assert_eq!(sandbox.marks("ran").len(), 1);
    }
}

#[test]
fn a_failure_of_a_hook_comes_with_the_overhead() {
    let hook = "describe('suite', () => {
  beforeAll(() => {
    const start = Date.now()
    work()
    if (Date.now() - start > 1400) throw new Error('too late')
  })
  test('follows', () => {})
})";
    let sandbox = workspace(4, "", hook);
    assert!(get_reported_overhead(&capture(&sandbox, &[STALL], 1)) >= 1500);
    assert_eq!(sandbox.marks("ran").len(), 1);
}
