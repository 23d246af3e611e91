use std::process::Command;

use serde_json::json;

use super::{assert_has, failures};
use crate::support::{Sandbox, assert_includes, select_majors};

const TEST: &str = "import { expect, test } from 'vitest'
import { total } from './sum'
test('adds up', () => {
  expect(total([2, 3])).toBe(12)
})";

const BEFORE: &str = "import { fee } from './fee'
function double(n: number) {
  return n * 2
}
function scale(n: number) {
  return double(n)
}
export function total(all: number[]) {
  let sum = 0
  for (const n of all) sum += scale(n)
  return sum + fee(all.length)
}";

fn git(sandbox: &Sandbox, arguments: &str) -> String {
    let settings = "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false";
    let output = Command::new("git")
        .args(settings.split(' ').chain(arguments.split(' ')))
        .current_dir(sandbox.root())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn committed(major: u32) -> Sandbox {
    let sandbox = Sandbox::new(major);
    sandbox
        .write("a.test.ts", TEST)
        .write("sum.ts", BEFORE)
        .write("fee.ts", "export const fee = (count: number) => count");
    git(&sandbox, "init -q");
    git(&sandbox, "add a.test.ts sum.ts fee.ts");
    git(&sandbox, "commit -qm first");
    sandbox
}

/// A harmless edit to the function that runs first.
fn refactored() -> String {
    BEFORE.replace("  return n * 2", "  // Adding is as good.\n  const twice = n + n\n  return twice")
}

#[test]
fn an_uncommitted_change_is_the_first_suspect() {
    let sandbox = committed(5);
    sandbox.write("sum.ts", BEFORE.replace("return double(n)", "return double(n + 1)").replace('\n', "\r\n"));
    let first = &failures(&sandbox, &["a.test.ts"])[0]["suspects"][0];
    assert_includes(first, &json!({ "function": "scale", "line": 6 }));
    assert_has(first["reason"].as_str().unwrap(), "This line has changed since the last commit.");
}

#[test]
fn against_finds_the_call_that_behaves_differently_and_touches_nothing() {
    for major in select_majors(5) {
        let sandbox = committed(major);
        // The revision imports a file that is now gone.
        let inlined = refactored().replace("import { fee } from './fee'", "const fee = (count: number) => count");
        sandbox.write("sum.ts", inlined.replace("return double(n)", "return double(n) + (n > 2 ? 1 : 0)"));
        git(&sandbox, "rm -q fee.ts");
        git(&sandbox, "commit -qam second");
        let state = git(&sandbox, "status --porcelain -uno");
        let failure = &failures(&sandbox, &["a.test.ts", "--against", "HEAD~1"])[0];
        let expected = json!({ "call": { "function": "scale", "arguments": { "n": 3 } }, "path": "return", "before": 6, "now": 7 });
        assert_includes(&failure["divergence"], &expected);
        assert_includes(&failure["suspects"][0], &json!({ "function": "scale" }));
        assert_eq!(git(&sandbox, "status --porcelain -uno"), state);
        assert_has(
            failures(&sandbox, &["a.test.ts", "--against", "HEAD"])[0]["note"].as_str().unwrap(),
            "fails on the code of HEAD too",
        );
        assert_has(
            &sandbox.run(&["why", "a.test.ts", "--against=--all"]).exits(2).stderr,
            "git finds no commit `--all`",
        );
    }
}

#[test]
fn diff_passes_over_a_harmless_edit() {
    for run in [&["record", "a.test.ts"][..], &["capture", "a.test.ts", "--trace", "sum.ts", "--returns"]] {
        let sandbox = committed(5);
        let save = |name, exit| drop(sandbox.run(&[run, &["-o", name]].concat()).exits(exit));
        save("before.jsonl", 0);
        sandbox.write("sum.ts", refactored());
        save("harmless.jsonl", 0);
        sandbox.run(&["diff", "before.jsonl", "harmless.jsonl"]).exits(0);
        sandbox
            .write("sum.ts", refactored().replace("return double(n)", "const twice = double(n)\n  return twice + 1"));
        save("faulty.jsonl", 1);
        let first = sandbox.run(&["diff", "before.jsonl", "faulty.jsonl", "--json"]).exits(1).json()["first"].take();
        assert_includes(&first, &json!({ "path": "return", "left": 4, "right": 5, "line": 6 }));
    }
}
