//! Whatever makes plain Vitest fail is a failure, and whatever it lets pass, passes.

mod overhead;
mod random;

use crate::support::{Ran, Sandbox, assert_includes, select_majors};
use serde_json::json;

fn workspace(major: u32, options: &str) -> Sandbox {
    let sandbox = Sandbox::new(major);
    sandbox.package("src", 2).config("vitest.config.js", options);
    sandbox
}

/// Requires the exit code of plain Vitest, and these words in the report.
#[track_caller]
fn assert_like_plain(sandbox: &Sandbox, exit: i32, words: &[&str]) {
    Ran::of(&mut sandbox.vitest(&[])).exits(exit);
    let printed = sandbox.run(&["why", "."]).exits(exit).stdout;
    assert!(words.iter().all(|words| printed.contains(words)), "{printed}");
}

#[test]
fn a_global_setup_that_fails_is_a_failure() {
    for major in select_majors(4) {
        let sandbox = workspace(major, "globalSetup: './setup.js'");
        sandbox.write(
            "setup.js",
            "export default () => { throw new Error('no database', { cause: new Error('refused') }) }",
        );
        assert_like_plain(&sandbox, 1, &["The run's setup failed", "Error: no database", "caused by Error: refused"]);
        sandbox.write("setup.js", "export default () => { console.error('start Docker'); process.exit(1) }");
        assert_like_plain(&sandbox, 1, &["start Docker"]);
        sandbox.write("setup.js", "export default () => () => { console.error('rows left'); process.exitCode = 1 }");
        assert_like_plain(&sandbox, 1, &["rows left", "1 passed"]);
    }
}

#[test]
fn a_folder_has_every_file_that_vitest_selects_in_it() {
    let sandbox = workspace(5, "include: ['**/*.test.ts', 'checks/*.js'], includeSource: ['src/*.js']");
    sandbox.write("checks/sum.js", "import { test } from 'vitest'\ntest('checks', () => { throw new Error('one') })");
    sandbox.write("src/half.js", "import.meta.vitest?.test('in source', () => { throw new Error('two') })");
    assert_like_plain(&sandbox, 1, &["Error: one", "Error: two", "2 failed, 1 passed"]);
    assert!(sandbox.run(&["why", "checks"]).exits(1).stdout.contains("Tests: 1 failed\n"));
}

#[test]
fn a_teardown_that_fails_is_a_failure_where_vitest_says_so() {
    for (major, exit) in [(4, 0), (5, 1)] {
        let sandbox = workspace(major, "globalSetup: './setup.js'");
        sandbox.write(
            "setup.js",
            "export default () => () => { throw new Error('still locked', { cause: { code: 7 } }) }",
        );
        assert_like_plain(&sandbox, exit, &["The run's teardown failed: Error: still locked", "caused by { code: 7 }"]);
    }
}

#[test]
fn an_error_comes_with_its_causes() {
    for major in select_majors(4) {
        let sandbox = workspace(major, "");
        let test = sandbox.read("src/double.test.ts");
        sandbox.write("src/double.test.ts", format!("// @vitest-environment happy-dom\n{test}"));
        assert_like_plain(&sandbox, 1, &["Cannot find package 'happy-dom'"]);

        let throws =
            "test('wraps', () => { throw new Error('outer', { cause: new TypeError('middle', { cause: 'inner' }) }) })";
        sandbox.write("src/double.test.ts", format!("{test}\n{throws}"));
        let document = sandbox.run(&["capture", "src", "--at=src/double.ts:3", "--json"]).exits(1).json();
        assert_eq!(document["tests"][1]["errors"][0]["causes"], json!(["TypeError: middle", "inner"]));
    }
}

#[test]
fn an_unhandled_error_passes_where_the_config_ignores_it() {
    let test = "import { test } from 'vitest'
test('loose', async () => { Promise.reject(new Error('stray')); await new Promise((resolve) => setTimeout(resolve, 20)) })";
    for major in select_majors(5) {
        let sandbox = workspace(major, "dangerouslyIgnoreUnhandledErrors: true");
        sandbox.write("a.test.ts", test);
        assert_like_plain(&sandbox, 0, &["Note: Vitest lets this pass. An error was not handled", "Error: stray"]);
    }
}

#[test]
fn groups_and_projects_keep_their_order() {
    let seeds =
        "import fs from 'node:fs'\nimport { test } from 'vitest'\ntest('seeds', () => fs.writeFileSync('db', ''))";
    let uses = "import fs from 'node:fs'\nimport { test } from 'vitest'\ntest('uses', () => fs.rmSync('db'))";
    for major in select_majors(4) {
        for (options, of_seed, of_use) in [
            ("maxWorkers: 2", "", "sequence: { groupOrder: 1 }"),
            ("maxWorkers: 2", "sequence: { groupOrder: 1 }", "maxWorkers: 1"),
            ("fileParallelism: false", "", ""),
        ] {
            let sandbox = Sandbox::new(major);
            let projects = format!(
                "{{ test: {{ name: 'a', include: ['z*'], {of_seed} }} }}, {{ test: {{ name: 'b', include: ['u*'], {of_use} }} }}"
            );
            sandbox.config("vitest.config.js", &format!("{options}, projects: [{projects}]"));
            assert_like_plain(sandbox.write("z.test.ts", seeds).write("use.test.ts", uses), 0, &["2 passed"]);
        }
    }
}

#[test]
fn files_that_would_each_have_a_worker_share_no_state() {
    let test = "import { expect, test } from 'vitest'\ntest('first', () => { expect(globalThis.used).toBe(undefined); globalThis.used = 1 })";
    for major in select_majors(4) {
        let sandbox = Sandbox::new(major);
        sandbox
            .config("vitest.config.js", "isolate: false, maxWorkers: 2")
            .write("a.test.ts", test)
            .write("b.test.ts", test);
        assert_like_plain(&sandbox, 0, &["2 passed"]);
        assert_like_plain(sandbox.config("vitest.config.js", "isolate: false, maxWorkers: 1"), 1, &["1 failed"]);
    }
}

#[test]
fn files_that_are_parsed_ahead_and_skipped_are_no_fault() {
    for major in select_majors(4) {
        let sandbox = workspace(major, "experimental: { preParse: true }");
        sandbox.test("other.test.ts", "./src/double", 3);
        let document =
            sandbox.run(&["capture", ".", "--at=src/double.ts:3", "-t", "doubles 2", "--json"]).exits(0).json();
        assert_includes(&document, &json!({ "stops": [{ "hits": 1 }], "tests": [{ "state": "passed" }] }));
        assert!(!document["events"].to_string().contains("notice"), "{document}");
        let refused = sandbox.run(&["why", ".", "-t", "nothing"]).exits(2);
        assert!(refused.stderr.contains("doubles 3"), "{refused:?}");
    }
}

#[test]
fn snapshots_and_only_follow_ci_and_nothing_is_written() {
    let test = "import { expect, test } from 'vitest'
test('snap', () => expect(1).toMatchSnapshot())
test('inline', () => expect(1).toMatchInlineSnapshot())
test('file', () => expect('a').toMatchFileSnapshot('./out.txt'))";
    for major in select_majors(5) {
        let sandbox = Sandbox::new(major);
        sandbox
            .write("a.test.js", test)
            .write("only.test.js", "import { test } from 'vitest'\ntest.only('only', () => {})");
        let in_ci = |more: &[&str]| Ran::of(sandbox.command(&["why", "--json"]).args(more).env("CI", "true"));
        assert_includes(&in_ci(&["."]).exits(1).json()["tests"], &json!(vec![json!({ "state": "failed" }); 4]));
        in_ci(&[".", "--fixed-env"]).exits(0);
        in_ci(&["a.test.js", "--", "--update"]).exits(0);
        sandbox.run(&["why", "."]).exits(0);
        assert_eq!(sandbox.read("a.test.js"), test);
        assert!(!sandbox.path("__snapshots__").exists() && !sandbox.path("out.txt").exists());
    }
}
