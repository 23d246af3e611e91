//! Tests that stand in the file that they test.

use serde_json::json;

use crate::support::packages::DOUBLE;
use crate::support::{Sandbox, assert_includes};

#[test]
fn they_are_listed_and_run_with_their_folder() {
    let sandbox = Sandbox::new(5);
    let tests = "if (import.meta.vitest) import.meta.vitest.test('doubles', () => void double(4))\n";
    sandbox
        .write("shop/src/double.ts", format!("{DOUBLE}{tests}"))
        .write("shop/src/plain.ts", DOUBLE)
        .package("till", 2);
    assert_includes(&sandbox.run(&["tests", "--json"]).json()["tests"], &json!([{ "file": "till/double.test.ts" }]));

    sandbox.config("shop/vitest.config.js", "includeSource: ['src/*.ts']");
    let listed = json!([{ "file": "shop/src/double.ts", "kind": "unit" }, { "file": "till/double.test.ts" }]);
    assert_includes(&sandbox.run(&["tests", "--json"]).exits(0).json()["tests"], &listed);
    for folder in [".", "shop/src"] {
        let document = sandbox.run(&["capture", folder, "--at", "shop/src/double.ts:3", "--json"]).exits(0).json();
        assert_includes(&document["facts"], &json!([{ "test": "doubles", "variables": { "twice": 8 } }]));
    }
}
