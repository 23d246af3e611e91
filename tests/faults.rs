//! Runs that end badly: each has its exit code and message, keeps its facts, and leaves nothing behind.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::support::{Ran, Sandbox, assert_includes, binary, past_deadline, select_majors, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;

const STEP: &str = "export function step(n: unknown) {\n  return n\n}\n";
/// `note` lists a process that must be gone after the run. `linger` starts one that would not end by itself.
const PRELUDE: &str = "\
import { spawn } from 'node:child_process'
import { appendFileSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { step } from './step'
const note = (pid) => appendFileSync('pids', `${pid}\\n`)
const linger = (options, ...flags) => {
  const child = spawn(process.execPath, [...flags, '-e', 'setTimeout(() => {}, 300_000)'], options)
  child.unref()
  note(child.pid)
  return child
}
";
const HANG: &str = "await new Promise(() => setInterval(() => {}, 1000))";
const CAPTURE: [&str; 7] = ["capture", "a.test.ts", "--at", "step.ts:2", "-o", "run.jsonl", "--json"];

struct FailurePoint {
    sandbox: Sandbox,
    temporary: TempDir,
    pool: &'static str,
}

/// Both major versions of Vitest, each with both pools.
fn create_scenes(always_major: u32) -> impl Iterator<Item = FailurePoint> {
    select_majors(always_major)
        .into_iter()
        .flat_map(|major| ["forks", "threads"].map(|pool| (major, pool)))
        .map(FailurePoint::new)
}

impl FailurePoint {
    fn new((major, pool): (u32, &'static str)) -> Self {
        eprintln!("Vitest {major}, {pool}");
        let scene = Self { sandbox: Sandbox::new(major), temporary: TempDir::new().unwrap(), pool };
        scene.sandbox.write("step.ts", STEP);
        scene.configure("");
        scene
    }

    fn configure(&self, options: &str) {
        let config = format!("export default {{ test: {{ pool: '{}', testTimeout: 0, {options} }} }}", self.pool);
        let note = "import { appendFileSync } from 'node:fs'\nappendFileSync('pids', `${process.pid}\\n`)";
        self.sandbox.write("vitest.config.js", format!("{note}\n{config}"));
    }

    /// Writes a test that hits the stop three times and then does this.
    fn test(&self, then: &str) -> &Self {
        let test =
            format!("test('goes wrong', async () => {{\nnote(process.pid);\n[1, 2, 3].forEach(step);\n{then}\n}})");
        self.sandbox.write("a.test.ts", format!("{PRELUDE}{test}"));
        self
    }

    fn command(&self, more: &[&str]) -> Command {
        let mut command = self.sandbox.command(&CAPTURE);
        command.args(more).env("TMPDIR", self.temporary.path()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn capture(&self, more: &[&str]) -> Ran {
        let ran = Ran::of(&mut self.command(more));
        assert_eq!(self.leftovers(), [""; 0], "{ran:?}");
        ran
    }

    /// Starts a capture of a test that hangs, and waits until its facts are in the replay.
    fn hanging(&self) -> Child {
        self.test(&format!("linger({{}}); linger({{ detached: true, env: {{}} }}); step(4); {HANG}"));
        let _ = fs::remove_file(self.sandbox.path("run.jsonl"));
        let child = self.command(&[]).spawn().unwrap();
        wait_until(|| self.text("run.jsonl").matches("{\"fact\"").count() == 4);
        child
    }

    fn past_deadline(&self) -> Value {
        past_deadline(3, |timeout| {
            let ran = self.capture(&[timeout]).exits(3);
            fs::remove_file(self.sandbox.path("marker")).ok().map(|()| ran.json())
        })
    }

    fn text(&self, path: &str) -> String {
        fs::read_to_string(self.sandbox.path(path)).unwrap_or_default()
    }

    /// Vitest's, the worker's, and then those of the test's children.
    fn pids(&self) -> Vec<Pid> {
        self.text("pids").lines().map(|pid| Pid::from_raw(pid.parse().unwrap())).collect()
    }

    fn leftovers(&self) -> Vec<String> {
        let is_zombie = |pid| fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
        let alive = self.pids().into_iter().filter(|&pid| !is_zombie(pid) && kill(pid, None).is_ok());
        let files = fs::read_dir(self.temporary.path()).unwrap().map(|entry| format!("{entry:?}"));
        alive.map(|pid| format!("process {pid}")).chain(files).collect()
    }

    #[track_caller]
    fn assert_incomplete(&self, facts: usize, message: &str) {
        let shown = self.sandbox.run(&["show", "run.jsonl"]).exits(0).stdout;
        assert!(shown.contains("Incomplete") && shown.contains(message), "{shown}");
        let document = self.sandbox.run(&["show", "run.jsonl", "--json"]).exits(0).json();
        assert_eq!((&document["complete"], values(&document)), (&json!(false), (1..=facts as u64).collect()));
    }

    fn finish(&self, child: Child, code: i32) {
        Ran::from(child.wait_with_output().unwrap()).exits(code);
        assert_eq!(self.leftovers(), [""; 0]);
    }
}

fn signal(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
}

fn values(document: &Value) -> Vec<u64> {
    document["facts"].as_array().unwrap().iter().map(|fact| fact["variables"]["n"].as_u64().unwrap()).collect()
}

#[test]
fn a_signal_ends_the_run_and_keeps_its_facts() {
    for (scene, sent) in create_scenes(5).zip([Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGINT]) {
        let child = scene.hanging();
        // A wrapper such as npx passes on the Ctrl-C that the terminal has already sent.
        signal(&child, sent);
        signal(&child, sent);
        scene.finish(child, 130);
        scene.assert_incomplete(4, "UNFINISHED goes wrong");
    }
}

#[test]
fn nothing_outlives_a_killed_vitrace() {
    for scene in create_scenes(5) {
        let child = scene.hanging();
        signal(&child, Signal::SIGKILL);
        child.wait_with_output().unwrap();
        wait_until(|| scene.leftovers().is_empty());
        scene.assert_incomplete(4, "");
    }
}

#[test]
fn a_killed_vitest_or_worker_breaks_the_run() {
    for scene in create_scenes(4) {
        // A thread has Vitest's own process id.
        for victim in 0..if scene.pool == "forks" { 2 } else { 1 } {
            scene.sandbox.write("pids", "");
            let child = scene.hanging();
            kill(scene.pids()[victim], Signal::SIGKILL).unwrap();
            scene.finish(child, 3);
            scene.assert_incomplete(4, "The test `goes wrong` in a.test.ts broke");
        }
    }
}

#[test]
fn an_exit_in_a_test_fails_it_and_one_that_vitest_cannot_stop_breaks_the_run() {
    for scene in create_scenes(5) {
        let document = scene.test("process.exit(0)").capture(&[]).exits(1).json();
        assert_includes(&document, &json!({ "complete": true, "tests": [{ "state": "failed" }] }));
        assert!(document["tests"][0]["errors"].to_string().contains("process.exit"), "{document}");

        let exit = "await new Promise((go) => setInterval(() => fs.readFileSync('run.jsonl', 'utf8').includes('\"hit\":3') && go(), 20)); process.reallyExit(0)";
        scene.test(&format!("const fs = await import('node:fs'); {exit}")).capture(&[]).exits(3);
        scene.assert_incomplete(3, "The test `goes wrong` in a.test.ts broke");
    }
}

#[test]
fn an_endless_loop_is_named_at_the_deadline() {
    for scene in create_scenes(4) {
        scene.test("writeFileSync('marker', ''); for (;;);").past_deadline();
        scene.assert_incomplete(3, "The test `goes wrong` in a.test.ts was still running at the deadline");
    }
}

#[test]
fn a_hung_global_setup_meets_the_deadline() {
    for scene in create_scenes(4).step_by(3) {
        scene.configure("globalSetup: './setup.js'");
        let mark = "(await import('node:fs')).writeFileSync('marker', '')";
        scene.sandbox.write("setup.js", format!("export default async () => {{ {mark}; {HANG} }}"));
        scene.test("").past_deadline();
        scene.assert_incomplete(0, "was still running at the deadline");
    }
}

#[test]
fn a_signal_before_any_test_leaves_no_replay() {
    let scene = FailurePoint::new((5, "forks"));
    scene.test("").configure(&format!("name: {HANG}"));
    let child = scene.command(&[]).spawn().unwrap();
    wait_until(|| !scene.pids().is_empty());
    signal(&child, Signal::SIGINT);
    scene.finish(child, 130);
    assert!(!scene.sandbox.path("run.jsonl").exists());
}

#[test]
fn a_signal_ends_a_print_that_nobody_reads() {
    let scene = FailurePoint::new((5, "forks"));
    let mut child = scene.test("for (let i = 0; i < 500; i++) step('x'.repeat(4000))").command(&[]).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    signal(&child, Signal::SIGTERM);
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn a_full_disk_ends_the_run_and_keeps_the_facts_before_it() {
    for scene in create_scenes(4) {
        scene.test("for (let n = 4; ; n++) { step(n); await new Promise(setImmediate) }");
        let watch = "String(n).repeat(4000)";
        // The limit holds for Vitest too, so it is above the size of its own files.
        let mut limited = scene.sandbox.program("sh");
        limited.args(["-c", r#"ulimit -f 2048 && exec "$0" "$@""#, binary().to_str().unwrap()]).args(CAPTURE);
        let ran = Ran::of(limited.args(["--watch", watch]).env("TMPDIR", scene.temporary.path())).exits(3);
        assert!(ran.stdout.contains("Cannot write the replay run.jsonl"), "{ran:?}");
        assert_eq!(scene.leftovers(), [""; 0]);
        let replay = scene.text("run.jsonl");
        let whole = replay.split_inclusive('\n').filter(|line| line.starts_with("{\"fact\"") && line.ends_with("}}\n"));
        scene.assert_incomplete(whole.count().max(100), "");
    }
}

#[test]
fn children_that_hold_the_pipes_or_have_an_inspector_neither_delay_nor_outlive_the_run() {
    for scene in create_scenes(5) {
        scene.test(
            "expect(process.env.TMPDIR).toBe(process.env.EXPECTED)
            linger({ stdio: 'inherit' })
            linger({ stdio: 'inherit', detached: true })
            const { stderr } = linger({}, '--inspect=127.0.0.1:0')
            await new Promise((go) => stderr.on('data', (text) => process.stderr.write(text, go)))
            step(4)",
        );
        scene.sandbox.write("b.test.ts", format!("{PRELUDE}test('follows', () => {{ step(5) }})"));
        scene.configure("globalSetup: './setup.js'");
        let server = "linger({ stdio: ['ignore', 'ignore', 'pipe'] }, '--inspect=127.0.0.1:0').stderr.on('data', (text) => process.stderr.write(text, () => go())).unref()";
        let prelude = PRELUDE.replace("import { expect, test } from 'vitest'", "");
        let alive = "const alive = setInterval(() => {}, 1000)";
        scene.sandbox.write("setup.js", format!("{prelude}export default async () => {{ {alive}; await new Promise((go) => {server}); clearInterval(alive) }}"));
        let expected = format!("EXPECTED={}", scene.temporary.path().display());
        let document = scene.capture(&["b.test.ts", "--env", &expected]).exits(0).json();
        assert_eq!(values(&document), [1, 2, 3, 4, 5]);
        assert!(!document["events"].to_string().contains("deadline"), "{document}");
    }
}

#[test]
fn bail_is_a_failure_and_no_broken_run() {
    for scene in create_scenes(5) {
        scene.test("throw new Error('no')").configure("bail: 1");
        scene.sandbox.write("b.test.ts", format!("{PRELUDE}test('follows', () => {{ step(4) }})"));
        let document = scene.capture(&["b.test.ts"]).exits(1).json();
        assert_eq!((&document["complete"], values(&document)), (&json!(true), vec![1, 2, 3]));
    }
}

#[test]
fn a_root_that_breaks_leaves_the_others_alone() {
    let scene = FailurePoint::new((5, "forks"));
    scene.test("").configure("include: ['a.test.ts']");
    scene.sandbox.write("pkg/vitest.config.js", "export default {}");
    scene
        .sandbox
        .write("pkg/b.test.ts", "import { test } from 'vitest'\ntest('dies', () => process.kill(process.pid, 9))");
    for jobs in ["1", "2"] {
        let document = scene.capture(&["pkg/b.test.ts", "--jobs", jobs]).exits(3).json();
        assert_includes(&document["tests"][0], &json!({ "name": "goes wrong", "state": "passed" }));
        scene.assert_incomplete(3, "pkg/b.test.ts broke");
    }
}

#[test]
fn eight_captures_at_once_do_not_disturb_each_other() {
    let scene = FailurePoint::new((5, "forks"));
    scene.test("step(Number(process.env.OWN))");
    let start = |own: u64| {
        let mut command = scene.sandbox.command(&CAPTURE[..4]);
        command.args(["--json", "--env", &format!("OWN={own}")]).env("TMPDIR", scene.temporary.path());
        (own, command.stdout(Stdio::piped()).spawn().unwrap())
    };
    for (own, child) in (10..18).map(start).collect::<Vec<_>>() {
        assert_eq!(values(&Ran::from(child.wait_with_output().unwrap()).exits(0).json()), [1, 2, 3, own]);
    }
    assert_eq!(fs::read_dir(scene.sandbox.path(".vitrace/runs")).unwrap().count(), 8);
    assert_eq!(scene.leftovers(), [""; 0]);
}

/// Every file outside `node_modules`, with its bytes.
fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let read =
        |path: PathBuf| if path.is_dir() { files(&path) } else { [(path.clone(), fs::read(path).unwrap())].into() };
    paths.filter(|path| !path.ends_with("node_modules") && !path.ends_with("pids")).flat_map(read).collect()
}

#[test]
fn nothing_in_the_workspace_is_written_but_the_replay() {
    for scene in create_scenes(4) {
        scene
            .configure("update: true, reporters: ['json', 'junit'], outputFile: 'report', coverage: { enabled: true }");
        scene.test(
            "expect(1).toMatchSnapshot()
            expect(2).toMatchInlineSnapshot()
            await expect('3').toMatchFileSnapshot('new.txt')",
        );
        scene.sandbox.write("b.test.ts", format!("{PRELUDE}test('has none', () => {{}})"));
        for name in ["a", "b"] {
            let obsolete =
                "// Vitest Snapshot v1, https://vitest.dev/guide/snapshot.html\n\nexports[`gone 1`] = `1`;\n";
            scene.sandbox.write(&format!("__snapshots__/{name}.test.ts.snap"), obsolete);
        }
        let before = files(scene.sandbox.root());
        scene.capture(&["b.test.ts", "--", "--update"]).exits(0);
        fs::remove_file(scene.sandbox.path("run.jsonl")).unwrap();
        let after = files(scene.sandbox.root());
        assert!(
            after == before,
            "{:?}",
            after
                .iter()
                .filter(|(path, bytes)| before.get(*path) != Some(bytes))
                .map(|(path, _)| path)
                .collect::<Vec<_>>()
        );
    }
}

#[test]
fn an_output_replaces_only_a_replay() {
    let scene = FailurePoint::new((5, "forks"));
    let (sandbox, output) = (&scene.sandbox, scene.sandbox.path("run.jsonl"));
    let refuses = || assert_eq!(scene.capture(&[]).exits(2).json()["error"]["reason"], "output-refused");
    scene.test("");
    for text in ["", "{\"mine\":1}\n"] {
        sandbox.write("run.jsonl", text);
        refuses();
        assert_eq!(sandbox.read("run.jsonl"), text);
    }
    fs::remove_file(&output).unwrap();
    std::os::unix::fs::symlink("elsewhere", &output).unwrap();
    refuses();
    assert!(scene.pids().is_empty() && !sandbox.path("elsewhere").exists());

    sandbox.write("run.jsonl", "{\"vitraceReplay\":{\"version\":1}}\n");
    scene.capture(&[]).exits(0);
    let saved = sandbox.read("run.jsonl");
    assert_eq!(saved.matches("{\"fact\"").count(), 3);
    scene.capture(&["-t", "no such test"]).exits(2);
    assert_eq!(sandbox.read("run.jsonl"), saved);
}

const GLOBAL_SETUP: &str = "import fs from 'node:fs'
export default () => async () => {
  await new Promise((resolve) => setTimeout(resolve, 500))
  fs.appendFileSync('teardown.log', 'globalSetup')
}";

#[test]
fn an_interrupted_run_gets_its_after_all_and_its_global_teardown() {
    for (major, via) in [(3, "--via=recorder"), (4, "--via=cdp"), (5, "--via=recorder")] {
        let scene = FailurePoint::new((major, "forks"));
        scene.configure("globalSetup: './setup.js'");
        let test = "import { afterAll } from 'vitest'
afterAll(() => appendFileSync('teardown.log', 'afterAll '))
test('waits', ({ signal }) => new Promise((resolve) => { signal.onabort = resolve; step(1); writeFileSync('marker', '') }))
test('is left out', () => void step(2))";
        scene.sandbox.write("setup.js", GLOBAL_SETUP).write("a.test.ts", format!("{PRELUDE}{test}"));
        let child = scene.command(&[via]).spawn().unwrap();
        wait_until(|| scene.sandbox.path("marker").exists());
        signal(&child, Signal::SIGINT);
        scene.finish(child, 130);
        assert_eq!(scene.text("teardown.log"), "afterAll globalSetup", "Vitest {major}");
        scene.assert_incomplete(1, "Tests: 1 unfinished\n");
    }
}

#[test]
fn an_endless_loop_does_not_prevent_the_global_teardown() {
    for scene in [(3, "forks"), (4, "threads"), (5, "forks")].map(FailurePoint::new) {
        scene.configure("globalSetup: './setup.js'");
        scene.test("writeFileSync('marker', ''); for (;;);").sandbox.write("setup.js", GLOBAL_SETUP);
        let child = scene.command(&[]).spawn().unwrap();
        wait_until(|| scene.sandbox.path("marker").exists());
        signal(&child, Signal::SIGTERM);
        scene.finish(child, 130);
        assert_eq!(scene.text("teardown.log"), "globalSetup");
        scene.assert_incomplete(3, "Tests: 1 unfinished\n");
    }
}
