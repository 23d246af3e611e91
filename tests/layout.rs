//! `vitrace tests`, `vitrace check-test-path` and the rules behind them.

use crate::support::{Ran, Sandbox, assert_schema_current};
use serde_json::{Value, json};
use vitrace::workspace::Workspace;
use vitrace::workspace::layout::{self, Inventory, Judgement};

fn monorepo() -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.write("package.json", "{}").write("lib/package.json", "{}").write("vitest.config.ts", "export default {}");
    sandbox
}

fn listed(sandbox: &Sandbox, args: &[&str], field: &str) -> Value {
    let document = sandbox.run(&[&["tests", "--json"], args].concat()).exits(0).json();
    document["tests"].as_array().unwrap().iter().map(|test| test[field].clone()).collect()
}

#[test]
fn lists_each_test_once_with_its_package_kind_and_layout() {
    let sandbox = monorepo();
    let expected = [
        ("__test__/utils/a.test.ts", ".", "unit", "excluded"),
        ("lib/__test__/e2e/a.int.e2e.test.mts", "lib", "e2e", "valid"),
        ("lib/scripts/a.e2e.spec.js", "lib", "unit", "invalid"),
        ("lib/src/a.e2e.int.test.tsx", "lib", "int", "valid"),
        ("src/.dot/print.test.cjs", ".", "unit", "valid"),
    ];
    let others = ["src/a.ts", "src/test.ts", "src/a.test.ts.snap", "src/a.test.d.ts", "tsconfig.spec.json"];
    let hidden = ["node_modules/x/a.test.js", "lib/dist/a.test.js", ".git/a.test.js"];
    for file in expected.map(|test| test.0).iter().chain(&others).chain(&hidden) {
        sandbox.write(file, "");
    }
    sandbox.write(".gitignore", "dist\n");
    sandbox.link("link", "lib");

    let tests = expected.map(
        |(file, package, kind, layout)| json!({ "file": file, "package": package, "kind": kind, "layout": layout }),
    );
    let without_node = Ran::of(sandbox.command(&["tests", "--json"]).env("PATH", ""));
    assert_eq!(without_node.exits(0).json()["tests"], json!(tests));
    assert_eq!(listed(&sandbox, &["--kind", "int,e2e"], "kind"), json!(["e2e", "int"]));
    assert_eq!(listed(&sandbox, &["lib", "--kind", "unit"], "file"), json!(["lib/scripts/a.e2e.spec.js"]));
}

#[test]
fn prints_by_package_and_marks_places_only_where_the_layout_applies() {
    let sandbox = monorepo();
    assert!(sandbox.run(&["tests"]).exits(0).stdout.starts_with("No test file was found"));
    sandbox.write("lib/a.int.test.ts", "").write("src/\u{1b}.test.ts", "");
    let text =
        ".\n  unit  src/\\u{1b}.test.ts\nlib\n  int   lib/a.int.test.ts  [outside src/ and __test__/]\n2 test files\n";
    assert_eq!(sandbox.run(&["tests"]).exits(0).stdout, text);

    sandbox.write("vitest.config.ts", "export default { test: { dir: 'lib' } }");
    assert!(!sandbox.run(&["tests"]).exits(0).stdout.contains('['));
}

#[test]
fn asks_each_vitest_root_what_it_selects() {
    for major in crate::support::select_majors(5) {
        let sandbox = Sandbox::new(major);
        sandbox.write("vitest.config.ts", "export default { test: { name: 'top', include: ['src/*.ts'] } }");
        sandbox.write("own/vitest.config.ts", "export default { test: { exclude: ['b.*'] } }");
        for file in ["lib/a.test.ts", "own/a.test.ts", "own/b.test.ts", "src/check.ts"] {
            sandbox.write(file, "throw new Error('ran')");
        }
        assert_eq!(listed(&sandbox, &["--vitest"], "selected"), json!([false, true, false, true]));

        sandbox.write("own/vitest.config.ts", "throw new Error('broken config')");
        let found = sandbox.run(&["tests", "--vitest", "--json"]).exits(1).json();
        let by_top = json!({ "file": "src/check.ts", "selectedBy": [{ "vitestRoot": ".", "project": "top" }] });
        let tests = json!([{ "selected": false }, { "selected": null }, { "selected": null }, by_top]);
        crate::support::assert_includes(&found["tests"], &tests);
        assert!(found["problems"][0].as_str().unwrap().contains("broken config"));
        assert!(sandbox.run(&["tests", "lib", "--vitest"]).exits(0).stdout.contains("a.test.ts  [no config runs it]"));
    }
}

#[test]
fn judges_paths_that_do_not_exist() {
    let sandbox = monorepo();
    sandbox.link("link", "lib");
    for (path, verdict, package, suggestion) in [
        ("src/a.test.ts", "valid", ".", None),
        ("lib/src/__test__/utils/a.test.ts", "valid", "lib", None),
        ("lib/__test__/integration/utils/a.test.ts", "valid", "lib", None),
        ("lib/__test__/utils.test.ts", "valid", "lib", None),
        ("link/new/../src/a.test.ts", "valid", "lib", None),
        ("lib/__test__/utils/a.test.ts", "excluded", "lib", None),
        ("__test__/fixtures/deep/a.test.ts", "excluded", ".", None),
        ("__test__/snapshots/a.test.ts", "excluded", ".", None),
        ("lib/scripts/__test__/a.test.ts", "invalid", "lib", Some("lib/__test__/a.test.ts")),
        ("lib/a.int.test.ts", "invalid", "lib", Some("lib/__test__/integration/a.int.test.ts")),
        ("src2/a.e2e.test.ts", "invalid", ".", Some("__test__/e2e/a.e2e.test.ts")),
    ] {
        let ran = sandbox.run(&["check-test-path", path]).exits(0);
        let expected = json!({ "verdict": verdict, "workspace": package, "suggestedPath": suggestion });
        assert_eq!(ran.stdout, format!("{expected}\n"), "{path}");
        sandbox.run(&["check-test-path", "--strict", path]).exits(i32::from(verdict == "invalid"));
    }
    let from_below = Ran::of(sandbox.command(&["check-test-path", "src/a.test.ts"]).current_dir(sandbox.path("lib")));
    assert_eq!(from_below.json()["workspace"], "lib");
}

#[track_caller]
fn assert_fails_open(sandbox: &Sandbox, path: &str, cause: &str) {
    let ran = sandbox.run(&["check-test-path", path]).exits(1);
    assert!(ran.stdout.is_empty() && ran.stderr.contains(cause), "{ran:?}");
    assert_eq!(sandbox.run(&["check-test-path", "--strict", path]).exits(0).stdout, "");
}

#[test]
fn fails_open_without_a_package_or_a_readable_config() {
    let sandbox = Sandbox::empty();
    assert_fails_open(&sandbox, "a.test.ts", "no package");
    sandbox.write("package.json", "{}");
    assert_fails_open(&sandbox, "a.test.ts", "has no vitest.config.*");
    sandbox.write("vite.config.js", "\u{feff}export default {}\r\n");
    assert_fails_open(&sandbox, "../a.test.ts", "no package");
    sandbox.run(&["check-test-path", "a.test.ts"]).exits(0);
    sandbox.link("vitest.workspace.ts", "nowhere");
    assert_fails_open(&sandbox, "a.test.ts", "vitest.workspace.ts is not a file");
}

#[test]
fn fails_open_when_any_config_changes_discovery() {
    for (name, config) in [
        ("vite.config.ts", "export default plugin({ discoverStrategy: mine })"),
        ("vite.config.ts", "class Mine extends DefaultDiscoverStrategy {}"),
        ("vitest.workspace.ts", "export default discover().addProject({})"),
        ("vitest.workspace.json", r#"[{ "test": { "include": ["a"] } }]"#),
        ("vite.config.mjs", "export default defineConfig({ test: { coverage: {}, 'include': [] } })"),
        ("vite.config.ts", "const dir = 'a'; export default { test: { dir } as Options }"),
        ("vite.config.ts", "const base = { include: [] }; const test = { ...base }; export default { test }"),
        ("vite.config.ts", "export default { test: { projects: [{ test: { dir: 'a' } }] } }"),
        ("vite.config.cjs", "config.test.include = []; module.exports = config"),
        ("vite.config.ts", "export default { test: {"),
    ] {
        assert_fails_open(monorepo().write(name, config), "a.test.ts", name);
    }
    let harmless =
        "// test: { include }\nexport default { optimizeDeps: { include: [] }, test: { coverage: { include: [] } } }";
    monorepo().write("vite.config.ts", harmless).run(&["check-test-path", "a.test.ts"]).exits(0);
}

#[test]
fn the_switch_silences_the_check() {
    let sandbox = monorepo();
    for (value, is_off) in [("off", true), ("0", true), ("FALSE", true), ("on", false)] {
        let mut command = sandbox.command(&["check-test-path", "--strict", "a.test.ts"]);
        let ran = Ran::of(command.env("VITRACE_TEST_LOCATION_HOOK", value)).exits(i32::from(!is_off));
        assert_eq!((ran.stdout + &ran.stderr).is_empty(), is_off);
    }
}

#[test]
fn explains_an_unselected_test_only_where_the_layout_may() {
    let sandbox = monorepo();
    let workspace = Workspace::at(sandbox.root()).unwrap();
    let explain = |path| layout::explain(&workspace, &sandbox.path(path));
    assert_eq!(explain("src/a.test.ts"), None);
    assert!(explain("src/a.ts").unwrap().contains("named like"));
    assert!(explain("__test__/utils/a.test.ts").unwrap().contains("support files"));
    assert!(explain("lib/a.test.ts").unwrap().ends_with("move it to lib/__test__/a.test.ts."));
    sandbox.write("vitest.config.ts", "export default { test: { include: ['spec/**'] } }");
    assert_eq!(explain("lib/a.test.ts"), None);
}

#[test]
fn tells_support_files_from_sources() {
    let support = ["__test__/utils/a.ts", "p/__test__/e2e/fixtures/x/a.ts", "src/__fixtures__/a.ts", "__snapshots__/a"];
    let sources = ["src/utils/a.ts", "__test__/unit/utils/a.ts", "__test__/utils", "__test__/e2e/a.ts", ""];
    assert!(support.iter().all(|path| layout::is_support_file(path)));
    assert!(!sources.iter().any(|path| layout::is_support_file(path)));
}

#[test]
fn schemas_are_current() {
    assert_schema_current::<Inventory>("tests");
    assert_schema_current::<Judgement>("check-test-path");
}
