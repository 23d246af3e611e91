//! Browser mode, in real browsers.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_includes};

fn page(stack: &str) -> Sandbox {
    Sandbox::stack(stack).holding("page")
}

fn facts_of(document: &Value, stop: usize) -> Vec<&Value> {
    document["facts"].as_array().unwrap().iter().filter(|fact| fact["stop"] == stop).collect()
}

/// `tells_overlapping_tests_apart` holds from Vitest 4.1 on.
fn check_stops(stack: &str, tells_overlapping_tests_apart: bool) {
    let stops =
        ["basket.ts:17", "basket.ts:34", "basket.test.ts:47", "rate.js:1", "basket.ts:25", "imports.test.ts:11"]
            .map(|at| ["--at", at])
            .concat();
    let sandbox = page(stack);
    let files = ["capture", "basket.test.ts", "imports.test.ts", "mocked.test.ts", "worker.test.ts", "--json"];
    let ran = sandbox.run(&[&files[..], &stops].concat()).exits(0);
    let document = ran.json();
    assert!(
        ran.stdout.contains("Web Worker is not seen") && !ran.stdout.contains("while it is recorded"),
        "{}",
        ran.stdout
    );

    let button = json!({ "type": "dom-node", "text": "<button>", "items": [{ "text": "Add" }] });
    let list = json!({ "type": "dom-node", "text": r#"<ul class="basket">"#, "items": [button] });
    let variables = json!({ "count": 1, "list": list, "basket": { "fields": { "#items": { "items": ["tea"] } } } });
    let stack = json!([{ "file": "basket.ts", "line": 17 }, { "file": "basket.test.ts", "line": 11 }]);
    assert_includes(
        facts_of(&document, 0)[0],
        &json!({ "test": "a click adds an item", "variables": variables, "stack": stack }),
    );

    let owners: Vec<_> =
        facts_of(&document, 1).iter().map(|fact| json!([fact["variables"]["name"], fact["test"]])).collect();
    let overlapping =
        |name: &str| json!([name, tells_overlapping_tests_apart.then(|| format!("overlapping > {name}"))]);
    let late = ["timer", "then", "await", "loop", "after loop"].map(|name| json!([name, "leaves work behind"]));
    assert_eq!(
        owners,
        [&late[..], &[json!(["own", "outlasts that work"]), overlapping("quick"), overlapping("slow")]].concat()
    );

    let values = json!({ "fields": {
        "state": { "type": "proxy", "fields": { "target": { "fields": { "net": 100 } } } },
        "when": { "type": "date", "text": "1970-01-01T00:00:00.000Z" },
        "tags": { "type": "set", "items": ["a"] },
        "bytes": { "type": "typed-array", "items": [7] },
        "error": { "type": "error", "text": "gone", "fields": { "name": "AbortError" } },
    } });
    assert_includes(&facts_of(&document, 2)[0]["variables"], &json!({ "reads": 0, "values": values }));
    assert_includes(facts_of(&document, 3)[0], &json!({ "line": 1, "variables": { "country": "NO" } }));
    let taxes: Vec<_> = facts_of(&document, 4).iter().map(|fact| &fact["variables"]["tax"]).collect();
    assert_eq!(taxes, [25, 50]);
    assert_eq!(facts_of(&document, 5)[0]["variables"]["count"], 6);
}

fn check_why(stack: &str) {
    let sandbox = page(stack);
    let ran = sandbox.run(&["why", "basket.test.ts", "failing.test.ts", "--json"]).exits(1);
    let failures = &ran.json()["failures"];
    assert_includes(failures, &json!([{ "test": "adds tax" }]));
    assert_includes(&failures[0]["suspects"][0], &json!({ "file": "basket.ts", "line": 25 }));
    assert!(!sandbox.path("__screenshots__").exists() && !ran.stdout.contains("while it is recorded"));
}

#[test]
fn stops_are_right_in_chromium_on_vitest_3() {
    check_stops("chromium-vitest3", false);
}

#[test]
fn stops_are_right_in_chromium_on_vitest_4() {
    check_stops("chromium-vitest4", true);
}

#[test]
fn stops_are_right_in_chromium_on_vitest_5() {
    check_stops("chromium-vitest5", true);
}

#[test]
fn stops_are_right_in_firefox() {
    check_stops("firefox", true);
}

#[test]
fn a_failure_in_chromium_leads_to_its_cause() {
    check_why("chromium-vitest5");
}

#[test]
fn a_failure_in_firefox_leads_to_its_cause() {
    check_why("firefox");
}

#[test]
fn what_needs_a_debugger_is_refused_in_a_browser() {
    let sandbox = page("chromium-vitest5");
    let ran = sandbox.run(&["capture", "failing.test.ts", "--at", "basket.ts:25", "--via=cdp"]).exits(2);
    assert!(ran.stderr.contains("failing.test.ts runs in a browser, where only the recorder works"), "{ran:?}");
}
