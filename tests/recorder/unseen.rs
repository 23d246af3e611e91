//! Programs that a rewriter could break give what they give in plain Vitest.

use super::recorded::{Recorded, workspace};
use crate::support::{Ran, select_majors};

/// `config` is added to Vitest's.
fn check(major: u32, config: &str) {
    let sandbox = workspace(major, "unseen");
    sandbox.write("vitest.config.js", format!("export default {{ test: {{ {config} }} }}"));
    Ran::of(&mut sandbox.vitest(&[])).exits(0);
    let plain = sandbox.read("outcomes.json");
    let trace = ["capture", "a.test.js", "--via=recorder", "--trace=programs.js", "--returns", "--max-facts=500"];
    for command in [&["record"][..], &trace] {
        sandbox.write("outcomes.json", "").run(command).exits(0);
        let recorded = sandbox.read("outcomes.json");
        let differing: Vec<_> = plain.lines().zip(recorded.lines()).filter(|(one, other)| one != other).collect();
        assert!(differing.is_empty(), "{command:?}: {differing:#?}");
        assert_eq!(plain, recorded);
    }
}

#[test]
fn in_modules_that_vite_transforms() {
    select_majors(5).into_iter().for_each(|major| check(major, ""));
}

#[test]
fn in_modules_that_node_loads() {
    check(5, "pool: 'threads', server: { deps: { external: [/programs/] } }");
}

#[test]
fn in_a_vm_pool() {
    check(4, "pool: 'vmThreads', server: { deps: { external: [/programs/] } }");
    check(5, "pool: 'vmForks'");
}

#[test]
fn mocks_spies_and_children_work_in_each_pool() {
    let isolated = ["forks", "threads", "vmForks", "vmThreads"].map(|pool| format!("pool: '{pool}'"));
    let shared = ["forks", "threads"].map(|pool| format!("pool: '{pool}', isolate: false, maxWorkers: 1"));
    for major in select_majors(4) {
        let sandbox = workspace(major, "pools");
        for config in isolated.iter().chain(&shared) {
            sandbox.write("vitest.config.js", format!("export default {{ test: {{ {config} }} }}"));
            let recorded = Recorded::of(&sandbox, &[], 0);
            let spawn_notices = ["a worker thread", "a child process"]
                .map(|noun| format!("A test started {noun}, which vitrace cannot see into."));
            assert_eq!(recorded.notices(), spawn_notices, "{major} {config}");
            assert_eq!(recorded.replay.tests.len(), 7, "{major} {config}");
            assert_eq!(recorded.all_at("fixed").len(), 2, "{major} {config}");
            assert_eq!(recorded.all_at("net * 2").len(), 2, "{major} {config}");
            assert_eq!(recorded.all_at("new Map(list").len(), 5, "{major} {config}");
        }
    }
}

#[test]
fn a_script_that_is_not_valid_stays_so() {
    let sandbox = workspace(5, "unseen");
    sandbox.write("twice.cjs", "exports.f = (a) => { let a; return a }").write(
        "a.test.js",
        "import { createRequire } from 'node:module'
         import { expect, test } from 'vitest'
         test('t', () => expect(() => createRequire(import.meta.url)('./twice.cjs')).toThrow('already been declared'))",
    );
    assert!(Recorded::of(&sandbox, &[], 0).notices()[0].starts_with("twice.cjs is not recorded"));
}

#[test]
fn a_module_with_no_import_or_export_is_still_read_as_one() {
    let sandbox = workspace(5, "unseen");
    sandbox.write("vitest.config.js", "export default { test: { server: { deps: { external: [/bare/] } } } }");
    sandbox.write("bare.mjs", "await /a/\n0\nusing none = null\nglobalThis.ran = await /b/g\n").write(
        "a.test.js",
        "import { expect, test } from 'vitest'\nimport './bare.mjs'\ntest('t', () => expect(ran).toEqual(/b/g))",
    );
    let recorded = Recorded::of(&sandbox, &[], 0);
    assert_eq!((recorded.notices(), recorded.all_at("globalThis.ran =").len()), (vec![], 1));
}
