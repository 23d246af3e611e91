//! Cloudflare's pool, in the real workerd.

use serde_json::json;

use crate::support::{Sandbox, assert_includes};

#[test]
fn a_stop_in_a_request_has_its_values_and_its_test() {
    let sandbox = Sandbox::stack("workers");
    sandbox.write(".dev.vars", "SIGNING_SECRET=plum-orchard-4417-lantern\n");
    let args =
        ["capture", "src/index.test.ts", "--at", "src/index.ts:10", "--watch", "env.SIGNING_SECRET + page", "--json"];
    let ran = sandbox.run(&args).exits(0);
    let fact = |count| json!({ "test": "counts visits", "line": 10, "variables": { "page": "/tea", "count": count } });
    assert_includes(&ran.json()["facts"], &json!([fact(1), fact(2)]));
    assert!(ran.stdout.contains("SIGNING_SECRET") && !ran.stdout.contains("plum-orchard"), "{}", ran.stdout);
}

#[test]
fn a_failure_leads_to_its_cause() {
    let sandbox = Sandbox::stack("workers");
    sandbox.write("src/index.ts", sandbox.read("src/index.ts").replace("?? 0) + 1", "?? 0) + 2"));
    let document = sandbox.run(&["why", "src/index.test.ts", "-t", "from nothing", "--json"]).exits(1).json();
    assert_includes(&document["failures"][0]["suspects"][0], &json!({ "file": "src/index.ts", "line": 2 }));
}
