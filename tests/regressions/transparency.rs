//! Tests that could observe the recorder or the debugger, and code that neither can see.

use serde_json::json;

use super::{create_workspace, run_shell};
use crate::support::editor::Editor;
use crate::support::{Ran, Sandbox, assert_includes};

const THREAD_NOTE: &str = "A test started a worker thread, which vitrace cannot see into.";
const PROCESS_NOTE: &str = "A test started a child process, which vitrace cannot see into.";

fn write_config(sandbox: &Sandbox, options: &str) {
    sandbox.write("vitest.config.js", format!("export default {{ test: {{ {options} }} }}"));
}

/// Requires the fixture `recorder/transparency` to observe the same under each of `commands` as under plain Vitest.
fn assert_transparent(major: u32, options: &str, commands: &[&[&str]]) {
    let sandbox = Sandbox::new(major).holding("recorder/transparency");
    write_config(&sandbox, &format!("testTimeout: 0, env: {{ NODE_OPTIONS: '--no-warnings' }}, {options}"));
    Ran::of(&mut sandbox.vitest(&[])).exits(0);
    let expected = sandbox.read("observations.txt");
    assert!(expected.contains("(value) => value could not be cloned") && expected.contains("...<omitted>..."));
    for command in commands {
        sandbox.write("observations.txt", "").run(command).exits(0);
        let actual = sandbox.read("observations.txt");
        let differences: Vec<_> = expected.lines().zip(actual.lines()).filter(|(left, right)| left != right).collect();
        assert!(differences.is_empty(), "{command:?}: {differences:#?}");
        assert_eq!(expected, actual);
    }
}

const RECORD: &[&str] = &["record", "a.test.js"];
const TRACE: &[&str] = &["capture", "a.test.js", "--trace=subjects.js"];
const BREAKPOINT: &[&str] = &["capture", "a.test.js", "--via=cdp", "--at=subjects.js#formatStacks"];

#[test]
fn engines_are_transparent_in_vitest_5_forks() {
    assert_transparent(5, "pool: 'forks', execArgv: ['--pending-deprecation']", &[RECORD, TRACE, BREAKPOINT]);
}

#[test]
fn engines_are_transparent_in_vitest_4_threads() {
    assert_transparent(4, "pool: 'threads'", &[TRACE, BREAKPOINT]);
}

#[test]
fn engines_are_transparent_in_vitest_3() {
    assert_transparent(3, "pool: 'forks'", &[TRACE]);
    assert_transparent(3, "pool: 'threads'", &[BREAKPOINT]);
}

#[test]
fn recorder_is_transparent_in_a_vm_pool_and_without_the_module_runner() {
    assert_transparent(5, "pool: 'vmThreads'", &[TRACE]);
    assert_transparent(5, "experimental: { viteModuleRunner: false }", &[RECORD]);
}

#[test]
fn error_message_quotes_the_original_function() {
    run_shell(&create_workspace(5, "function-text-in-error"), "vitrace record src/a.test.js").exits(0);
}

#[test]
fn prepare_stack_trace_keeps_the_assigned_value() {
    run_shell(&create_workspace(5, "node-prepare-stack-trace"), "vitrace why a.test.js").exits(0);
}

#[test]
fn exec_argv_has_no_inspector_flag() {
    run_shell(&create_workspace(5, "node-exec-argv"), "vitrace why a.test.js").exits(0);
}

#[test]
fn mocks_work_without_the_module_runner() {
    let sandbox = create_workspace(5, "vitest-native-mock");
    sandbox.write("double.ts", "export function double(value: number) {\n  return value * 2\n}").write(
        "b.test.ts",
        "import { expect, test, vi } from 'vitest'
         import { add } from './add.js'
         import { double } from './double.ts'
         vi.mock('./add.js')
         vi.mock('./double.ts', { spy: true })
         const { input } = vi.hoisted(() => ({ input: 21 as number }))
         test('automocks and spies', () => {
           expect([add(1, 2), double(input)]).toEqual([undefined, 42])
           expect(double).toHaveBeenCalledOnce()
         })",
    );
    run_shell(&sandbox, "vitrace why a.test.js b.test.ts").exits(0).assert_omits("Note:");
    run_shell(&sandbox, "vitrace show --stop double.ts:2").exits(0).assert_contains("21");
}

#[test]
fn missing_permission_is_named() {
    let sandbox = create_workspace(5, "node-permission-read");
    let output = run_shell(&sandbox, "vitrace why a.test.js").exits(1);
    output.assert_contains("Add --allow-fs-write=").assert_omits("exited unexpectedly");
}

#[test]
fn recorder_needs_no_inspector_permission_and_grants_none() {
    let sandbox = create_workspace(5, "node-permission-read");
    write_config(
        &sandbox,
        "execArgv: ['--permission', '--allow-fs-read=*', '--allow-fs-write=*', '--allow-child-process']",
    );
    sandbox.write(
        "a.test.js",
        "import { execSync } from 'node:child_process'
         import { expect, test } from 'vitest'
         test('has only its own permissions', async () => {
           const values = [Promise.resolve(1), new Proxy({}, {}), Array(200).fill(0), new URL('file:///')]
           execSync('exit 0')
           expect(['inspector', 'worker'].filter((scope) => process.permission.has(scope))).toEqual([])
         })",
    );
    run_shell(&sandbox, "vitrace record a.test.js").exits(0).assert_contains(PROCESS_NOTE);
    run_shell(&sandbox, "vitrace show --stop a.test.js:5").exits(0).assert_contains("hidden by the runtime");
}

#[test]
fn line_in_a_worker_thread_is_not_reported_as_never_run() {
    let sandbox = create_workspace(5, "worker-function-source");
    let output = run_shell(&sandbox, "vitrace capture src --at src/statistics.ts:5").exits(1);
    output.assert_contains(THREAD_NOTE).assert_omits("never ran").assert_omits("not reached");

    run_shell(&sandbox, "vitrace why src -o run.jsonl").exits(1).assert_contains(THREAD_NOTE);
    for query in ["show run.jsonl --stop src/statistics.ts:5", "calls run.jsonl --function computeMedian"] {
        run_shell(&sandbox, &format!("vitrace {query}")).assert_contains(THREAD_NOTE);
    }
    let (mut editor, _) = Editor::launched(&sandbox, json!({ "replay": sandbox.path("run.jsonl") }));
    let source = json!({ "path": sandbox.path("src/statistics.ts") });
    assert_eq!(editor.ask("vitrace/notRun", json!({ "source": source }))["ranges"], json!([]));
    let response = editor.ask("setBreakpoints", json!({ "source": source, "breakpoints": [{ "line": 5 }] }));
    assert!(response["breakpoints"][0]["message"].as_str().unwrap().contains(THREAD_NOTE), "{response}");
    assert!(editor.console.contains(THREAD_NOTE));
}

#[test]
fn file_in_a_child_process_is_not_reported_as_not_loaded() {
    for (major, engine, start) in [(4, "cdp", "execFileSync(...command)"), (3, "recorder", "spawn(...command)")] {
        let sandbox = Sandbox::new(major);
        sandbox.write("child.js", "console.log(1)").write(
            "a.test.js",
            format!(
                "import {{ execFileSync, spawn }} from 'node:child_process'
                 import {{ test }} from 'vitest'
                 const command = [process.execPath, ['child.js']]
                 test('starts a process', () => void {start}, 0)"
            ),
        );
        let document =
            sandbox.run(&["capture", "a.test.js", "--at=child.js:1", "--via", engine, "--json"]).exits(1).json();
        let message = format!("{PROCESS_NOTE} child.js may have been loaded there.");
        assert_includes(&document["stops"], &json!([{ "hits": 0, "partial": true, "message": message }]));
        let kinds: Vec<_> =
            document["events"].as_array().unwrap().iter().filter_map(|event| event.get("spawned")).collect();
        assert_eq!(kinds, ["process"]);
    }
}

#[test]
fn workers_of_vitest_are_not_reported_as_spawns() {
    for (major, pool, engine) in [(3, "threads", "recorder"), (5, "forks", "cdp")] {
        let sandbox = Sandbox::new(major);
        write_config(&sandbox, &format!("pool: '{pool}'"));
        sandbox.write(
            "a.test.ts",
            "import { test } from 'vitest'\ntest('t', (context) => {\n  if (!context)\n    context.skip()\n})",
        );
        let output = sandbox.run(&["capture", "a.test.ts", "--at=a.test.ts:4", "--via", engine]).exits(1);
        output.assert_contains("never ran").assert_omits("cannot see");
    }
}
