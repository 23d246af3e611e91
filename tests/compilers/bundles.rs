//! A package of the workspace that `deps.optimizer` bundles.

use serde_json::json;

use crate::support::{Sandbox, assert_includes, select_majors};

const INDEX: &str = "import { scale } from './other.js'
let rate = 10
export function add(a, b) {
  const sum = a + b
  rate++
  return scale(sum) + sum * rate // @add
}";
const OTHER: &str = "let rate = 2
export function scale(n) {
  rate++
  return n * rate // @scale
}";

#[test]
fn each_file_of_the_bundle_has_its_own_stops_and_names() {
    for major in select_majors(5) {
        let sandbox = Sandbox::new(major);
        sandbox
            .write("vitest.config.js", "export default { test: { deps: { optimizer: { ssr: { enabled: true, include: ['lib'] } } } } }")
            .write("lib/package.json", r#"{ "name": "lib", "type": "module", "main": "index.js" }"#)
            .write("lib/index.js", INDEX)
            .write("lib/other.js", OTHER)
            .write("a.test.ts", "import { expect, test } from 'vitest'\nimport { add } from 'lib'\ntest('adds', () => expect(add(1, 2)).toBe(0))");
        sandbox.link("node_modules/lib", "../lib");
        for via in ["--via=cdp", "--via=recorder"] {
            sandbox
                .capture("a.test.ts", &["lib/index.js@add", "lib/other.js@scale"], &[via], 1)
                .assert_variables("add", json!([{ "sum": 3, "rate": 11, "scale": { "name": "scale" } }]))
                .assert_facts(
                    "scale",
                    json!([{ "variables": { "rate": 3 }, "stack": [{}, { "file": "lib/index.js", "line": 6 }, {}] }]),
                );
        }
        assert!(sandbox.path("node_modules/.vite").exists(), "nothing was bundled");
        assert!(
            sandbox
                .run(&["why", "a.test.ts"])
                .exits(1)
                .stdout
                .contains("lib/index.js:6  return scale(sum) + sum * rate")
        );
        let check = sandbox.run(&["check-maps", "a.test.ts", "--module=lib", "--json"]).json();
        let sound =
            |file, count| json!({ "file": file, "problems": [], "statements": { "bindable": count, "total": count } });
        assert_includes(&check["modules"], &json!([sound("lib/index.js", 4), sound("lib/other.js", 3)]));
    }
}
