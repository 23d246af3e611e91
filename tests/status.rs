//! `vitrace status`.

use std::fs;

use crate::support::system;
use crate::support::{Ran, Sandbox, assert_includes, assert_schema_current, js_debug, select_majors};
use serde_json::{Value, json};

/// The search reads only these two files of a Vitest.
fn install(sandbox: &Sandbox, folder: &str, version: &str) {
    sandbox.write(&format!("{folder}/node_modules/vitest/package.json"), json!({ "version": version }).to_string());
    sandbox.write(&format!("{folder}/node_modules/vitest/vitest.mjs"), "");
}

fn status(sandbox: &Sandbox, exit: i32) -> Value {
    sandbox.run(&["status", "--json"]).exits(exit).json()
}

#[test]
fn names_the_node_vitest_and_js_debug() {
    for major in select_majors(4) {
        let sandbox = Sandbox::new(major);
        let adapter = js_debug();
        let args = ["status", "--adapter", adapter.to_str().unwrap(), "--json"];
        let found = sandbox.run(&args).exits(0).json();
        let expected = json!({ "ready": true, "vitestSearch": "usable", "missing": [],
            "vitest": { "path": "node_modules/vitest" }, "jsDebug": { "path": adapter, "foundBy": "--adapter" } });
        assert_includes(&found, &expected);
        assert!(found["vitest"]["version"].as_str().unwrap().starts_with(&format!("{major}.")));

        let version = Ran::of(sandbox.program("node").arg("--version")).stdout;
        let text = sandbox.run(&args[..3]).exits(0).stdout;
        assert!(text.contains(&format!("Node       {} at ", &version.trim()[1..])), "{text}");
        assert!(text.ends_with("\nReady.\n"), "{text}");
    }
}

#[test]
fn is_ready_without_js_debug() {
    let found = Sandbox::new(5).run(&["status", "--json", "--adapter", "nowhere"]).exits(0).json();
    assert_includes(&found, &json!({ "ready": true, "jsDebug": null }));
    assert!(found["jsDebugProblem"].as_str().unwrap().contains("nowhere"));
}

#[test]
fn is_not_ready_without_a_node_that_is_new_enough() {
    let sandbox = Sandbox::new(5);
    let found = sandbox.run(&["status", "--json", "--node", "./old-node"]).exits(1).json();
    assert_includes(&found, &json!({ "ready": false, "vitestSearch": "usable", "reasons": ["node-missing"] }));

    sandbox.write("old-node", "#!/bin/sh\necho v20.12.2\n");
    system::make_executable(&sandbox.path("old-node"));
    let found = sandbox.run(&["status", "--json", "--node", "./old-node"]).exits(1).json();
    assert_includes(&found, &json!({ "reasons": ["node-too-old"], "node": { "version": "20.12.2" } }));
}

#[test]
fn stays_out_of_deep_hidden_and_linked_folders() {
    let sandbox = Sandbox::empty();
    for folder in ["a/b/c", ".hidden", "node_modules/other"] {
        install(&sandbox, folder, "4.0.0");
    }
    sandbox.link("link", "a/b/c");
    assert_includes(&status(&sandbox, 1), &json!({ "vitestSearch": "none", "reasons": ["vitest-missing"] }));
    assert!(sandbox.run(&["status"]).exits(1).stdout.contains("npm install -D vitest"));
}

#[test]
fn searches_breadth_first_by_code_unit() {
    let sandbox = Sandbox::empty();
    // Each comes before the ones above it. By code point, the emoji would come after U+FF21.
    for folder in ["a/a", "B/z", "\u{ff21}", "\u{1f600}", "a", "B", "."] {
        install(&sandbox, folder, "4.0.0");
        let path = format!("{folder}/node_modules/vitest");
        assert_eq!(status(&sandbox, 0)["vitest"]["path"], path.trim_start_matches("./"));
    }
}

#[test]
fn names_the_first_unusable_vitest_unless_there_is_a_usable_one() {
    let sandbox = Sandbox::empty();
    install(&sandbox, "a", "2.1.0");
    install(&sandbox, "b", "nonsense");
    let found = status(&sandbox, 1);
    assert_includes(&found, &json!({ "vitestSearch": "unusable", "reasons": ["vitest-too-old"] }));
    assert!(found["missing"][0].as_str().unwrap().starts_with("a/node_modules/vitest is Vitest 2.1.0"));

    install(&sandbox, "c/d", "4.0.0");
    assert_includes(&status(&sandbox, 0), &json!({ "vitestSearch": "usable", "missing": [] }));
}

#[test]
fn asks_for_no_install_past_256_folders() {
    let sandbox = Sandbox::empty();
    (1..256).for_each(|number| fs::create_dir(sandbox.path(&format!("p{number:03}"))).unwrap());
    assert_eq!(status(&sandbox, 1)["vitestSearch"], "none");

    install(&sandbox, "p256", "4.0.0");
    install(&sandbox, "p001", "2.0.0");
    let found = status(&sandbox, 1);
    assert_includes(&found, &json!({ "vitestSearch": "incomplete", "reasons": [] }));
    let message = found["missing"][0].as_str().unwrap();
    assert!(message.contains("p001/node_modules/vitest") && !message.to_lowercase().contains("install"), "{message}");

    install(&sandbox, "p255", "4.0.0");
    assert_eq!(status(&sandbox, 0)["vitest"]["path"], "p255/node_modules/vitest");
}

#[test]
fn schema_is_current() {
    assert_schema_current::<vitrace::check::status::Status>("status");
}
