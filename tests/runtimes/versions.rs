//! The oldest and the newest release of each major version. `cases.rs` has the newest of 4 and 5.

use serde_json::json;

use crate::support::{Sandbox, assert_includes, cases};

const ENGINES: [&str; 2] = ["--via=cdp", "--via=recorder"];
const BY_VERSION: [&str; 5] = ["imported-names", "timer-outlives-test", "hoisted-mock", "vm-pool", "vue-with-style"];

fn check_cases(vitest: &str, is_wanted: impl Fn(&str) -> bool, vitest_args: &[&str]) {
    for (index, case) in cases::all().iter().filter(|case| is_wanted(&case.name)).enumerate() {
        let sandbox = Sandbox::with(vitest).holding(&format!("cases/{}", case.name));
        // To save time, the engines take turns at the cases that depend least on the version.
        let engines = if BY_VERSION.contains(&case.name.as_str()) { &ENGINES[..] } else { &ENGINES[index % 2..][..1] };
        for &via in engines {
            eprintln!("{vitest} {} {via} {vitest_args:?}", case.name);
            let ran = sandbox.run(&[&case.args()[..], &[via, "--"], vitest_args].concat()).exits(case.exit);
            case.assert_right(&ran.json());
            assert!(!ran.stdout.contains("not as vitrace expects"), "{}", ran.stdout);
        }
    }
}

fn check_why(vitest: &str) {
    let sandbox = Sandbox::with(vitest).holding("page");
    let document = sandbox.run(&["why", "failing.test.ts", "--json"]).exits(1).json();
    assert_includes(&document["failures"][0]["suspects"][0], &json!({ "file": "basket.ts", "line": 25 }));
}

#[test]
fn cases_are_right_on_the_newest_vitest_3() {
    let selected = cases::select_cases(&cases::SUBSET);
    check_cases("vitest3", |name| selected.iter().any(|case| case.name == name), &[]);
    check_why("vitest3");
}

#[test]
fn each_pool_of_vitest_3_works() {
    for pool in ["--pool=threads", "--pool=vmForks", "--pool=vmThreads", "--isolate=false"] {
        check_cases("vitest3", |name| name == "timer-outlives-test", &[pool]);
    }
}

#[test]
fn the_oldest_release_of_each_major_works() {
    for vitest in ["vitest3-oldest", "vitest4-oldest", "vitest5-oldest"] {
        check_cases(vitest, |name| ["imported-names", "new-snapshot", "timer-outlives-test"].contains(&name), &[]);
        check_why(vitest);
    }
}

#[test]
fn a_workspace_file_claims_its_projects_tests_whatever_their_pools() {
    let sandbox = Sandbox::with("vitest3");
    sandbox.write("vitest.workspace.json", r#"["packages/*"]"#);
    for (name, pool, n) in [("a", "forks", 2), ("b", "threads", 3)] {
        let folder = format!("packages/{name}");
        sandbox
            .package(&folder, n)
            .config(&format!("{folder}/vitest.config.js"), &format!("name: '{name}', pool: '{pool}'"));
    }
    for via in ENGINES {
        let stops = ["--at", "packages/a/double.ts:3", "--at", "packages/b/double.ts:3"];
        let document = sandbox.run(&[&["capture", "packages", "--json", via], &stops[..]].concat()).exits(0).json();
        let plan = json!({ "vitestRoot": ".", "vitestRootReason": "root-claim", "vitestConfigFiles": ["vitest.workspace.json"] });
        let fact = |project, twice| json!({ "project": project, "variables": { "twice": twice } });
        assert_includes(&document, &json!({ "plans": [plan], "facts": [fact("a", 4), fact("b", 6)] }));
    }
}

#[test]
fn a_newer_major_gets_a_notice() {
    let sandbox = Sandbox::new(5);
    let manifest = "node_modules/vitest/package.json";
    sandbox
        .package(".", 2)
        .write(manifest, sandbox.read(manifest).replacen(r#""version": "5."#, r#""version": "6."#, 1));
    let ran = sandbox.run(&["capture", "double.test.ts", "--at", "double.ts:3"]).exits(0);
    assert!(
        ran.stdout.contains("is newer than the versions that this vitrace was tested with")
            && ran.stdout.contains("twice = 4"),
        "{ran:?}"
    );
}
