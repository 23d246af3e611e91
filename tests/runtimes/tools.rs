//! Tools that start Vitest themselves.

use serde_json::json;

use crate::support::{Sandbox, assert_includes};

#[test]
fn a_package_that_tests_with_ng_needs_no_flag() {
    let sandbox = Sandbox::stack("angular-builder");
    let document =
        sandbox.run(&["capture", "src/app/ticket.spec.ts", "--at", "src/app/ticket.ts:23", "--json"]).exits(0).json();
    let plan = json!({ "tool": "ng test tickets --watch=false", "script": "test" });
    assert_includes(&document, &json!({ "plans": [plan], "facts": [{ "line": 23, "variables": { "next": 3 } }] }));
    let ran = sandbox.run(&["check-maps", "src/app/ticket.spec.ts"]).exits(0);
    assert!(ran.stdout.contains("3 modules checked, 0 with problems"), "{ran:?}");
}

#[test]
fn a_failure_under_ng_is_explained() {
    let sandbox = Sandbox::stack("angular-builder");
    let document = sandbox.run(&["why", "src/app/failing.spec.ts", "--json"]).exits(1).json();
    assert_includes(
        &document["failures"][0]["frames"][0],
        &json!({ "file": "src/app/fare.service.ts", "variables": { "stops": 30 } }),
    );
}

#[test]
fn an_error_never_points_into_vitrace() {
    let sandbox = Sandbox::new(5);
    sandbox.package(".", 2).write("broken.cjs", "module.exports = {").write(
        "a.test.ts",
        "import { createRequire } from 'node:module'\nimport './double'\ncreateRequire(import.meta.url)('./broken.cjs')\n",
    );
    for via in ["--via=cdp", "--via=recorder"] {
        let ran = sandbox.run(&["capture", "a.test.ts", "--at", "double.ts:3", via]).exits(1);
        assert!(ran.stdout.contains("a.test.ts failed outside its tests at a.test.ts:3: SyntaxError"), "{ran:?}");
    }
}

/// It sets a variable, waits for a reporter of its own, and starts a second Vitest.
const TOOL: &str = "import { startVitest } from 'vitest/node'
const { promise, resolve } = Promise.withResolvers()
await startVitest('test', [], { watch: true, env: { FROM_TOOL: 'yes' }, reporters: [{ onTestRunEnd: resolve }] })
await promise
await startVitest('test', [], { watch: false })
";

#[test]
fn a_command_starts_one_vitest_for_the_named_test() {
    for major in [3, 4, 5] {
        let sandbox = Sandbox::new(major);
        sandbox.package("shop", 2).test("shop/other.test.ts", "./double", 3).write("tool.js", TOOL);
        let watch = "[process.env.FROM_TOOL, process.env.NODE_OPTIONS].join()";
        let args = [
            "capture",
            "shop/double.test.ts",
            "--at",
            "shop/double.ts:3",
            "--watch",
            watch,
            "--command",
            "node tool.js",
            "--json",
        ];
        let document = sandbox.run(&args).exits(0).json();
        assert_includes(&document["facts"], &json!([{ "variables": { "twice": 4 }, "watches": { watch: "yes," } }]));
        assert_eq!(sandbox.marks("ran").len(), 1);
    }
}

/// As Angular 21 does, it loads each test through a module that only imports the test's bundle.
const FORWARDING_TOOL: &str = "import { readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { transformWithOxc } from 'vite'
import { startVitest } from 'vitest/node'
const [test, bundle] = [resolve('a.test.ts'), resolve('spec-a.js')]
const resolveId = (id) => (id.endsWith('/spec-a.js') ? bundle : undefined)
const load = (id) => (id === test ? 'import \"./spec-a.js\";' : id === bundle ? transformWithOxc(readFileSync(test, 'utf8'), test) : undefined)
const vitest = await startVitest('test', [], {}, { plugins: [{ name: 'builder', enforce: 'pre', resolveId, load }] })
await vitest.close()
";

#[test]
fn a_module_that_only_leads_to_a_tests_bundle_is_not_taken_for_the_test() {
    let sandbox = Sandbox::new(5);
    let test =
        "import { expect, test } from 'vitest'\ntest('adds', () => {\n  const sum = 1 + 2\n  expect(sum).toBe(3)\n})\n";
    sandbox.write("a.test.ts", test).write("tool.js", FORWARDING_TOOL);
    for via in ["--via=cdp", "--via=recorder"] {
        let ran =
            sandbox.run(&["capture", "a.test.ts", "--at", "a.test.ts:4", "--command", "node tool.js", via]).exits(0);
        assert!(ran.stdout.contains("sum = 3"), "{ran:?}");
    }
}

#[test]
fn a_command_that_starts_no_vitest_is_quoted() {
    let sandbox = Sandbox::new(5);
    let ran =
        sandbox.package(".", 2).run(&["record", "double.test.ts", "--command", "echo no builder; exit 3"]).exits(2);
    assert!(
        ran.stderr.contains("ended before it started Vitest") && ran.stderr.contains("It said:\nno builder"),
        "{ran:?}"
    );
}

#[test]
fn a_saved_manifest_keeps_its_command() {
    let sandbox = Sandbox::new(5);
    sandbox.package("shop", 2).write("tool.js", TOOL).write("shop/package.json", "{}").write("shop/tests/.keep", "");
    let capture = ["capture", "shop/double.test.ts", "--at", "shop/double.ts:3", "--command", "node tool.js"];
    sandbox.run(&[&capture[..], &["--save-manifest", "shop/tests/double.yaml"]].concat()).exits(0);
    assert!(sandbox.read("shop/tests/double.yaml").contains("cd ../.. && node tool.js"));
    sandbox.run(&["suite"]).exits(0);
    // Saving tries the manifest once.
    assert_eq!(sandbox.marks("ran").len(), 3);
}
