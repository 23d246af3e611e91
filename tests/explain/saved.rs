//! Explanations of saved recordings, computed in process. No test here starts Vitest, unless `VITRACE_RECORD` is set.

use std::fs;

use serde_json::{Value, json};
use vitrace::explain;
use vitrace::replay::Replay;
use vitrace::report::{self, ShowOptions};

use crate::support::{Sandbox, assert_includes, project_path};

const RECORDING_DIRECTORY: &str = "tests/fixtures/recordings";

/// Opens the recording of the workspace `name`, and explains its failures.
fn open_recording(name: &str) -> Replay {
    let workspace = project_path(RECORDING_DIRECTORY).join(name);
    let path = workspace.with_extension("jsonl");
    if std::env::var_os("VITRACE_RECORD").is_some() {
        fs::write(&path, record_workspace(name)).unwrap();
    }
    let replay = Replay::open(&path).unwrap();
    for (file, text) in &replay.sources {
        let current_text = fs::read_to_string(workspace.join(file)).unwrap();
        assert_eq!(*text, current_text, "{name}/{file} has changed: run this test with VITRACE_RECORD=1");
    }
    explain::with_failures(replay).unwrap()
}

/// Returns the text of a new recording of the workspace `name`, whose directory `library` is installed as a package.
fn record_workspace(name: &str) -> String {
    let sandbox = Sandbox::new(5).holding(&format!("recordings/{name}"));
    if sandbox.path("library").exists() {
        fs::rename(sandbox.path("library"), sandbox.path("node_modules/library")).unwrap();
    }
    sandbox.run(&["record", "a.test.ts", "-o", "recording.jsonl"]).exits(1);
    let text = sandbox.read("recording.jsonl");
    let project_directory = env!("CARGO_MANIFEST_DIR");
    assert!(!text.contains(sandbox.root().to_str().unwrap()) && !text.contains(project_directory), "{name} has a path");
    text
}

/// Returns the failures of the recording `name` as JSON, and compares its report with the snapshot `name`.
fn check_report(name: &str) -> (Replay, Value) {
    let replay = open_recording(name);
    let options = ShowOptions { workspace: Some(project_path(RECORDING_DIRECTORY)), ..ShowOptions::default() };
    insta::assert_snapshot!(name, report::plain(|out| report::failures(out, &replay, &options)).unwrap());
    let failures = json!(replay.failures);
    (replay, failures)
}

#[test]
fn what_a_library_did_is_followed_by_identity_or_marked() {
    let expected = json!([
        { "origin": [{ "line": 5, "value": 3 }] },
        { "origin": [{ "line": 11, "value": 2, "inferred": true }] },
        { "origin": [{ "expression": "n = fresh()", "note": "It came from code outside the workspace." }] },
    ]);
    assert_includes(&check_report("library").1, &expected);
}

#[test]
fn a_missing_member_leads_to_where_its_object_was_changed_and_made() {
    let expected = json!([
        { "line": 7, "note": "The object was last changed here." },
        { "line": 6, "note": "The object was made here, without `address`.", "value": { "type": "undefined" } },
    ]);
    assert_includes(&check_report("missing-member").1[0]["origin"], &expected);
}

#[test]
fn a_member_of_a_nested_literal_is_followed_from_its_variable() {
    let (replay, failures) = check_report("nested-literal");
    let step = failures[0]["step"].as_u64().unwrap();
    let links = json!(explain::origin(&replay, "shop.till.coins", step).unwrap().origin);
    assert_includes(&links, &json!([{ "line": 4, "expression": "coins: [3]" }]));
    assert!(links[0].get("note").is_none(), "{links}");
}

#[test]
fn an_item_is_followed_past_the_mutations_of_other_members() {
    let failures = check_report("collections").1;
    let origins = failures.as_array().unwrap().iter().map(|failure| failure["origin"].as_array().unwrap());
    let ends: Vec<_> = origins.map(|links| &links.last().unwrap()["line"]).collect();
    assert_eq!(json!(ends), json!([6, 14, 24, 30]));
}

#[test]
fn a_mock_with_a_wrong_argument_leads_to_that_argument() {
    let failure = &check_report("mock-argument").1[0];
    assert_includes(&failure["assertion"], &json!({ "part": "listener.mock.calls[0][0]", "actual": 6 }));
    let last_link = failure["origin"].as_array().unwrap().last().unwrap();
    assert_includes(last_link, &json!({ "expression": "notify(listener, 2 + 4)" }));
}

#[test]
fn a_function_that_only_passes_a_value_on_comes_after_the_one_that_made_it() {
    assert_includes(&check_report("forwarding").1[0]["suspects"][0], &json!({ "function": "price" }));
}

#[test]
fn a_pattern_that_two_tests_use_ties_neither_to_the_other() {
    assert_includes(
        &check_report("shared-pattern").1[0]["suspects"],
        &json!([{ "function": "decode" }, { "line": 1 }]),
    );
}

#[test]
fn an_error_that_is_a_default_value_is_placed_where_it_is_thrown() {
    assert_includes(
        &check_report("default-error").1[0]["suspects"],
        &json!([{ "line": 3, "reason": "It threw here." }]),
    );
}
