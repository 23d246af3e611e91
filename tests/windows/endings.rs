//! However a run ends, its facts are kept, and no process outlives it.

use std::fs;
use std::process::{Child, Stdio};

use serde_json::json;
use tempfile::TempDir;

use super::{ENGINES, shop};
use crate::support::{Ran, Sandbox, assert_includes, system, wait_until};

/// It notes Vitest, its worker, a child, and a detached grandchild whose parent is gone.
const STRAYS: &str = "import { spawn, execFileSync } from 'node:child_process'
import { writeFileSync, renameSync } from 'node:fs'
import { test } from 'vitest'
import { double } from './double'
const linger = (spawn, detached) => {
  const child = spawn(process.execPath, ['-e', 'setTimeout(() => {}, 300_000)'], { detached, stdio: 'ignore' })
  child.unref()
  return child.pid
}
test('leaves processes', async () => {
  double(21)
  const orphan = execFileSync(process.execPath, ['-p', `(${linger})(child_process.spawn, true)`])
  writeFileSync('new', [process.ppid, process.pid, linger(spawn, false), Number(orphan)].join(' '))
  renameSync('new', 'pids')
  if (process.env.HANG) await new Promise(() => setInterval(() => {}, 1000))
}, 0)
";

struct FailurePoint {
    sandbox: Sandbox,
    temporary: TempDir,
}

impl FailurePoint {
    fn new() -> Self {
        let sandbox = shop();
        sandbox.write("src/double.test.ts", STRAYS);
        Self { sandbox, temporary: TempDir::new().unwrap() }
    }

    fn start(&self, more: &[&str]) -> Child {
        let _ = fs::remove_file(self.sandbox.path("pids"));
        let mut command = self.sandbox.command(&["capture", "src", "--at", "src/double.ts:3", "--json"]);
        command.args(more).envs(["TMP", "TEMP"].map(|name| (name, self.temporary.path())));
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn hanging(&self, via: &str) -> Child {
        let mut child = self.start(&[via, "--env=HANG=1"]);
        wait_until(|| self.sandbox.path("pids").exists() || child.try_wait().unwrap().is_some());
        assert_eq!(self.alive(), 4);
        child
    }

    fn alive(&self) -> usize {
        self.sandbox.read("pids").split(' ').filter(|pid| system::is_alive(pid.parse().unwrap())).count()
    }

    #[track_caller]
    fn assert_ends(&self, child: Child, code: i32) {
        let document = Ran::from(child.wait_with_output().unwrap()).exits(code).json();
        assert_includes(&document, &json!({ "complete": code == 0, "facts": [{ "variables": { "twice": 42 } }] }));
        assert_eq!(self.alive(), 0);
        let files: Vec<_> = fs::read_dir(self.temporary.path()).unwrap().collect();
        assert!(files.is_empty(), "{files:?}");
    }
}

#[test]
fn no_process_outlives_a_passing_run() {
    let scene = FailurePoint::new();
    ENGINES.into_iter().for_each(|via| scene.assert_ends(scene.start(&[via]), 0));
}

#[test]
fn ctrl_c_keeps_the_facts() {
    let scene = FailurePoint::new();
    for via in ENGINES {
        let child = scene.hanging(via);
        system::interrupt(&child);
        scene.assert_ends(child, 130);
    }
}

#[test]
fn no_process_outlives_a_killed_vitrace_and_the_next_run_deletes_its_files() {
    let scene = FailurePoint::new();
    for via in ENGINES {
        let mut child = scene.hanging(via);
        child.kill().and_then(|()| child.wait()).unwrap();
        wait_until(|| scene.alive() == 0);
        scene.assert_ends(scene.start(&[via]), 0);
    }
}

#[test]
fn other_users_cannot_read_a_replay_or_its_page() {
    let sandbox = shop();
    let replay = sandbox.run(&["record", "src", "--json"]).exits(0).json()["replay"].as_str().unwrap().to_owned();
    sandbox.run(&["capture", "src", "--at", "src/double.ts:3", "-o", "named.jsonl"]).exits(0);
    sandbox.run(&["view", "-o", "page.html"]).exits(0);
    for file in [&replay, "named.jsonl", "page.html"] {
        assert!(system::is_private(&sandbox.path(file)), "{file}");
    }
    assert!(!system::is_private(&sandbox.path("src/double.ts")));
}
