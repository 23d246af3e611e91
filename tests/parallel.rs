//! Test files of one Vitest root that run side by side give what they would one after another.

use crate::support::{Sandbox, assert_includes, select_majors};
use serde_json::{Value, json};

const MARK: &str = "export function mark(label: string) {\n  return label\n}\n";

/// `a` waits until `b` has done its work, so it ends only if both run at once, and its hits come last.
fn sandbox(major: u32, config: &str, a_then: &str) -> Sandbox {
    let sandbox = Sandbox::new(major);
    let head = "import { existsSync, writeFileSync } from 'node:fs'\nimport { test, vi } from 'vitest'\nimport { mark } from './mark'\n";
    let wait = "await vi.waitUntil(() => existsSync('b-done'), 60_000)";
    sandbox
        .write("vitest.config.js", format!("export default {{ test: {{ testTimeout: 0, {config} }} }}"))
        .write("mark.ts", MARK)
        .write("a.test.ts", format!("{head}test('a', async () => {{ {wait}; mark('a1'); mark('a2'); {a_then} }})"))
        .write(
            "b.test.ts",
            format!("{head}test('b', () => {{ mark('b1'); mark('b2'); writeFileSync('b-done', '') }})"),
        );
    sandbox
}

fn capture(sandbox: &Sandbox, more: &[&str], exit: i32) -> Value {
    let _ = std::fs::remove_file(sandbox.path("b-done"));
    sandbox.run(&[&["capture", "--at=mark.ts:2", "--json", "--jobs=2"], more].concat()).exits(exit).json()
}

fn labels(document: &Value) -> Vec<String> {
    let facts = document["facts"].as_array().unwrap().iter();
    facts
        .map(|fact| format!("{} {} {}", fact["hit"], fact["test"], fact["variables"]["label"]).replace('"', ""))
        .collect()
}

fn broken_message(document: &Value) -> &str {
    let mut events = document["events"].as_array().unwrap().iter();
    events.find(|event| event["kind"] == "broken").unwrap()["message"].as_str().unwrap()
}

#[test]
fn facts_are_in_the_order_of_the_files() {
    for (major, pool) in [(4, "forks"), (4, "vmThreads"), (5, "threads"), (5, "vmForks")] {
        let sandbox = sandbox(major, &format!("maxWorkers: 2, pool: '{pool}'"), "");
        assert_eq!(labels(&capture(&sandbox, &[], 0)), ["1 a a1", "2 a a2", "3 b b1", "4 b b2"], "{major} {pool}");
    }
}

#[test]
fn limits_hold_over_all_files() {
    let sandbox = sandbox(5, "maxWorkers: 2", "");
    assert_eq!(labels(&capture(&sandbox, &["--max-facts=3"], 0)), ["1 a a1", "2 a a2", "3 b b1"]);
    assert_eq!(labels(&capture(&sandbox, &["--max-facts=3", "--last"], 0)), ["2 a a2", "3 b b1", "4 b b2"]);

    let sandbox = self::sandbox(5, "maxWorkers: 2", "for (let i = 0; i < 49_997; i++) mark('more')");
    let stops = json!([{ "hits": 50_000, "hitsCapped": true, "recorded": 1 }]);
    assert_includes(&capture(&sandbox, &["--max-facts=1"], 0)["stops"], &stops);
}

#[test]
fn a_fault_names_its_own_file() {
    let killed = sandbox(5, "maxWorkers: 2", "");
    killed.write("b.test.ts", "import './mark'\nprocess.kill(process.pid, 'SIGKILL')");
    assert_eq!(broken_message(&capture(&killed, &[], 3)), "The run of b.test.ts broke: its worker exited.");

    let hung = sandbox(5, "maxWorkers: 2", "await new Promise(() => setInterval(() => {}, 1000))");
    let document = crate::support::past_deadline(8, |timeout| {
        Some(capture(&hung, &[timeout], 3)).filter(|document| document["tests"][1]["state"] == "passed")
    });
    assert!(broken_message(&document).starts_with("The test `a` in a.test.ts was still running"), "{document}");
    assert_includes(&document["tests"], &json!([{ "state": "unfinished" }, { "state": "passed" }]));
}

#[test]
fn a_worker_that_dies_keeps_no_other_file_from_running() {
    let dies = "import { test } from 'vitest'\ntest('dies', () => process.kill(process.pid, 'SIGKILL'))";
    for major in select_majors(5) {
        for config in ["fileParallelism: false", "maxWorkers: 2", "maxWorkers: 2, isolate: false"] {
            let sandbox = sandbox(major, config, "");
            sandbox.write("a.test.ts", dies).write("c.test.ts", sandbox.read("b.test.ts"));
            let document = sandbox.run(&["capture", ".", "--at=mark.ts:2", "--json"]).exits(3).json();
            let tests =
                json!([{ "name": "dies", "state": "unfinished" }, { "state": "passed" }, { "state": "passed" }]);
            assert_includes(&document, &json!({ "tests": tests, "stops": [{ "hits": 4 }] }));
            assert!(broken_message(&document).starts_with("The test `dies` in a.test.ts broke"), "{document}");
        }
    }
}

#[test]
fn the_files_that_a_broken_run_left_out_are_named() {
    let sandbox = sandbox(5, "fileParallelism: false", "");
    // Vitest starts the larger file first.
    let padding = "// padding\n".repeat(50);
    let test = "import './mark'\nprocess.kill(process.ppid, 'SIGKILL')\nawait new Promise(() => {})";
    sandbox.write("a.test.ts", format!("{padding}{test}"));
    let printed = sandbox.run(&["capture", "--at=mark.ts:2"]).exits(3).stdout;
    assert!(printed.contains("The run ended before it came to b.test.ts."), "{printed}");
    assert!(printed.contains("was to run a.test.ts, b.test.ts"), "{printed}");
}

#[test]
fn the_files_that_a_bail_left_out_are_named() {
    for major in select_majors(4) {
        let sandbox = sandbox(major, "fileParallelism: false, bail: 1", "throw new Error('no')");
        sandbox.write("b-done", "").write("c.test.ts", sandbox.read("b.test.ts"));
        let printed = sandbox.run(&["capture", "--at=mark.ts:2"]).exits(1).stdout;
        assert!(printed.contains("The run ended before it came to b.test.ts, c.test.ts."), "{printed}");
        assert!(printed.contains("was to run a.test.ts, b.test.ts, c.test.ts"), "{printed}");
    }
}

#[test]
fn files_take_turns_when_the_config_or_the_user_says_so() {
    let body =
        "import { mkdirSync, rmdirSync } from 'node:fs'\nimport { test } from 'vitest'\nimport { mark } from './mark'
test('has the lock', async () => {
  mkdirSync('lock')
  await new Promise((resolve) => setTimeout(resolve, 400))
  rmdirSync(mark('lock'))
})";
    let settings = [
        ("fileParallelism: false", "--jobs=2"),
        ("maxWorkers: 2, isolate: false", "--jobs=2"),
        ("maxWorkers: 2", "--jobs=1"),
    ];
    for major in select_majors(4) {
        for (config, jobs) in settings {
            let sandbox = sandbox(major, config, "");
            sandbox.write("a.test.ts", body).write("b.test.ts", body);
            let document = sandbox.run(&["capture", "--at=mark.ts:2", "--json", jobs]).exits(0).json();
            assert_eq!(document["stops"][0]["hits"], 2);
        }
    }
}
