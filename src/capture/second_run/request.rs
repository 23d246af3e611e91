//! What a second run takes from its replay. A replay may come from anywhere, so that is little.

use std::path::Path;
use std::time::Duration;

use crate::capture::{Control, Request, Sequence, Via};
use crate::facts::{Reason, Refusal};
use crate::replay::recording::WorkerHistory;
use crate::replay::{Replay, SavedRequest};
use crate::vitest::{RunOptions, ToolCommand};
use crate::workspace::Workspace;

/// How to run a recording's test again.
pub struct Rerun<'a> {
    pub workspace: &'a Workspace,
    /// What the user says now. The choice of tests is always the replay's.
    pub options: &'a RunOptions,
    /// A replay that this user saved in this workspace gives the flags that `options` leaves open.
    pub may_take_flags: bool,
    pub control: &'a Control,
}

impl Rerun<'_> {
    pub(super) fn takes_flags_of(&self, replay: &Replay) -> bool {
        self.may_take_flags
            && replay.request.as_ref().is_some_and(|saved| saved.is_signed_by(|text| self.workspace.sign(text)))
    }

    pub(super) fn request(&self, replay: &Replay, history: &WorkerHistory, folder: &Path) -> Result<Request, Refusal> {
        let (root, saved) = (self.workspace.root(), replay.request.clone().unwrap_or_default());
        let given = |name: &&String| self.options.env.iter().any(|(given, _)| given == *name);
        if let Some(name) = saved.env.iter().find(|name| !given(name)) {
            let message = format!(
                "The test was recorded with the variable {name:.100} added, and a replay saves no such value. \
                 Give it again, as with --env {name:.100}=VALUE."
            );
            return Err(Refusal::new(Reason::Usage, message).with("env", name));
        }
        let tests = history.test_files.iter().map(|(file, _)| self.workspace.resolve(&root.join(&**file)));
        let options = self.options.clone();
        let run = RunOptions {
            test_name: saved.test_name.clone(),
            test_line: saved.test_line,
            project: history.test_files.first().map(|(_, project)| project.to_string()).filter(|name| !name.is_empty()),
            kinds: Vec::new(),
            jobs: 1,
            ..if self.takes_flags_of(replay) { with_flags(options, saved, root) } else { options }
        };
        let (tests, output) = (tests.collect::<Result<_, _>>()?, Some(folder.join("second-run.jsonl")));
        let file_order = history.test_files.iter().map(|(file, _)| root.join(&**file)).collect();
        let sequence = Sequence { file_order, ..Sequence::of_replay(replay) };
        Ok(Request { tests, run, via: Via::Recorder, output, sequence, ..Request::default() })
    }
}

fn with_flags(given: RunOptions, saved: SavedRequest, root: &Path) -> RunOptions {
    let usual = RunOptions::default();
    let folder = root.join(saved.command_folder.unwrap_or_default());
    let timeout = saved.timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    RunOptions {
        config: given.config.or(saved.config.map(|config| root.join(config))),
        environment: if given.environment == usual.environment { saved.environment } else { given.environment },
        script: given.script.or(saved.script),
        command: given.command.or(saved.command.map(|line| ToolCommand { line, folder })),
        reveal: [given.reveal, saved.reveal].concat(),
        timeout: given.timeout.or(timeout),
        vitest_args: if given.vitest_args.is_empty() { saved.vitest_args } else { given.vitest_args },
        ..given
    }
}
