//! Vitest and the tests of a file are found wherever the owner's own command finds them.

use crate::support::{Ran, Sandbox, assert_includes, tool};
use serde_json::json;

#[test]
fn vitest_is_found_from_a_worktree_within_its_repository() {
    let sandbox = Sandbox::new(5);
    sandbox.remove(".git").write(".gitignore", "node_modules").package("src", 2);
    let git = "git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm first \
               && git worktree add -q .worktrees/next";
    Ran::of(sandbox.program("sh").args(["-c", git])).exits(0);
    let within = |args: &[&str]| {
        Ran::of(sandbox.command(args).arg("--json").current_dir(sandbox.path(".worktrees/next"))).exits(0).json()
    };
    let plans = json!([{ "vitestRoot": ".", "vitestPath": "../../node_modules/vitest" }]);
    let facts = json!([{ "file": "src/double.ts", "variables": { "twice": 4 } }]);
    assert_includes(&within(&["capture", "--at=src/double.ts:3"]), &json!({ "plans": plans, "facts": facts }));
    assert_eq!(within(&["status"])["ready"], true);
}

#[test]
fn a_vitest_outside_is_used_by_a_package_that_asks_for_it() {
    let sandbox = Sandbox::new(5);
    sandbox.package("inner", 2).write("inner/package.json", "{}");
    let args = ["capture", "--root=inner", "--at=inner/double.ts:3", "--json"];
    assert_eq!(sandbox.run(&args).exits(2).json()["error"]["reason"], "vitest-missing");
    sandbox.write("inner/package.json", r#"{ "devDependencies": { "vitest": "*" } }"#).run(&args).exits(0);
    sandbox.link("inner/node_modules", "../node_modules").run(&args).exits(0);
}

#[test]
fn vitest_is_found_behind_vite_plus_under_pnpm() {
    let sandbox = Sandbox::empty();
    sandbox.add("stacks/vite-plus-pnpm");
    Ran::of(sandbox.program(tool("dev/node_modules/.bin/pnpm")).args(["install", "--frozen-lockfile"])).exits(0);
    let watch = "process.env.NODE_PATH.split(':').some((one) => /.pnpm.node_modules$/.test(one) && process.getBuiltinModule('fs').existsSync(one))";
    let document =
        sandbox.run(&["capture", "src/laps.test.ts", "--at=src/laps.ts:4", "--watch", watch, "--json"]).exits(0).json();
    assert_eq!(document["stops"][0]["hits"], 3);
    assert_includes(&document["facts"][0], &json!({ "variables": { "lap": 61 }, "watches": { watch: true } }));
}

#[test]
fn with_no_test_named_every_test_that_imports_the_file_runs() {
    for root_config in [None, Some("projects: ['libs/*', 'apps/till']")] {
        let sandbox = Sandbox::new(4);
        sandbox.package("libs/money", 2).test("apps/till/bill.test.ts", "../../libs/money/double", 3);
        sandbox.test("apps/web/page.test.ts", "../../libs/money/double", 4).package("apps/other", 5);
        for folder in ["libs/money", "apps/till", "apps/web", "apps/other"] {
            sandbox.config(&format!("{folder}/vitest.config.js"), "");
        }
        sandbox.package("apps/broken", 6).write("apps/broken/vitest.config.js", "throw new Error('no')");
        if let Some(options) = root_config {
            sandbox.config("vitest.config.js", options);
        }
        let document = sandbox.run(&["capture", "--at=libs/money/double.ts:3", "--json"]).exits(0).json();
        assert_includes(
            &document["tests"],
            &json!([{ "name": "doubles 3" }, { "name": "doubles 4" }, { "name": "doubles 2" }]),
        );
        assert_eq!(document["stops"][0]["hits"], 3);
        let notice = "Some tests could not be searched for imports: apps/broken/vitest.config.js does not load.";
        assert!(document["events"].to_string().contains(notice), "{document}");
    }
}
