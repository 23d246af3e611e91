//! The workspaces in `tests/fixtures/cases`, which trip debuggers up, against the right results in `cases.json`.

use crate::support::cases::{self, Case};
use crate::support::{Sandbox, select_settings};
use serde_json::json;

const ENGINES: [&str; 2] = ["--via=cdp", "--via=recorder"];

fn check(case: &Case, sandbox: &Sandbox, via: &str, vitest_args: &[&str]) {
    eprintln!("{} {via} {vitest_args:?}", case.name);
    let args = [&case.args()[..], &[via, "--"], vitest_args].concat();
    case.assert_right(&sandbox.run(&args).exits(case.exit).json());
}

fn check_all(major: u32, cases: Vec<Case>) {
    for case in cases {
        let sandbox = Sandbox::case(major, &case.name);
        ENGINES.into_iter().for_each(|via| check(&case, &sandbox, via, &[]));
        assert!(!sandbox.path("__snapshots__").exists());
    }
}

#[test]
fn cases_are_right_by_both_engines_on_vitest_4() {
    check_all(4, cases::select_cases(&cases::SUBSET));
}

#[test]
fn every_case_is_right_by_both_engines_on_vitest_5() {
    check_all(5, cases::all());
}

/// A second file makes a worker without isolation, or a vm pool's, run on with the modules that it has.
///
/// `always` are the pairs of Vitest's major version and `isolate` that run outside the full matrix too.
fn check_pool(pool: &str, always: [(u32, bool); 2]) {
    let others = [(4, true), (4, false), (5, false), (5, true)].into_iter().filter(|pair| !always.contains(pair));
    for (major, isolate) in select_settings(always, others) {
        let (on_4, on_5) = (["imported-names", "timer-outlives-test"], ["loaded-twice", "private-fields"]);
        let plain = if major == 4 { select_settings(on_4, on_5) } else { select_settings(on_5, on_4) };
        let vitest_args = [format!("--pool={pool}"), format!("--isolate={isolate}")];
        let vitest_args = vitest_args.each_ref().map(String::as_str);
        for case in cases::all().iter().filter(|case| plain.contains(&case.name.as_str())) {
            let sandbox = Sandbox::case(major, &case.name);
            ENGINES.into_iter().for_each(|via| check(case, &sandbox, via, &vitest_args));
        }

        let sandbox = Sandbox::case(major, "test-only");
        sandbox.write("second.test.ts", sandbox.read("double.test.ts").replace("doubles", "again"));
        let fact = |file, test, n| json!({ "testFile": file, "test": test, "variables": { "n": n } });
        let (first, second) = ("double.test.ts", "second.test.ts");
        let facts =
            [fact(first, "doubles", 2), fact(first, "doubles", 3), fact(second, "again", 2), fact(second, "again", 3)];
        for via in ENGINES {
            let args = [&["capture", ".", "--at", "double.ts:5", "--json", via, "--"], &vitest_args[..]].concat();
            crate::support::assert_includes(&sandbox.run(&args).exits(0).json()["facts"], &json!(facts));
        }
    }
}

#[test]
fn plain_cases_are_right_in_forks() {
    check_pool("forks", [(4, false), (5, true)]);
}

#[test]
fn plain_cases_are_right_in_threads() {
    check_pool("threads", [(4, false), (5, true)]);
}

#[test]
fn plain_cases_are_right_in_vm_forks() {
    check_pool("vmForks", [(4, true), (5, false)]);
}

#[test]
fn plain_cases_are_right_in_vm_threads() {
    check_pool("vmThreads", [(4, true), (5, false)]);
}

#[test]
#[cfg(target_os = "linux")]
fn the_oldest_supported_node_gives_the_same_facts_and_explanations() {
    let node = format!("--node={}", crate::support::tool("node-oldest/node_modules/.bin/node").display());
    let names = ["imported-names", "private-fields", "timer-outlives-test"];
    for case in cases::all().iter().filter(|case| names.contains(&case.name.as_str())) {
        let sandbox = Sandbox::case(5, &case.name);
        for via in ENGINES {
            case.assert_right(&sandbox.run(&[&case.args()[..], &[via, &node]].concat()).exits(case.exit).json());
        }
    }
    let sandbox = Sandbox::new(5);
    let test = "import { expect, test } from 'vitest'\nimport { double } from './double'\n\
                test('doubles', () => expect(double(21)).toBe(42))";
    sandbox.write("double.test.ts", test).write("double.ts", crate::support::packages::DOUBLE.replace("* 2", "* 3"));
    let explained = sandbox.run(&["why", ".", "--json", &node]).exits(1).json();
    crate::support::assert_includes(
        &explained["failures"][0]["suspects"][0],
        &json!({ "file": "double.ts", "line": 2 }),
    );
    let version = sandbox.run(&["eval", "--step=3", "--watch=process.version.toString()", &node]).exits(0).stdout;
    assert!(version.contains("v26.0.0"), "{version}");
}
