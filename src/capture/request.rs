//! What to capture.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::engine::{Mode, Settings};
use crate::facts::{EventKind, StopRequest, Target, TestState, json_name};
use crate::replay::{Replay, SavedRequest};
use crate::vitest::RunOptions;
use crate::workspace::Workspace;

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The folder that relative paths in this request start from.
    pub base: PathBuf,
    /// Test files or folders of them. With none, the tests that import the stops' files.
    pub tests: Vec<PathBuf>,
    pub stops: Vec<StopRequest>,
    pub run: RunOptions,
    pub via: Via,
    /// Where to save the replay, instead of under `.vitrace/`.
    pub output: Option<PathBuf>,
    /// Explains each failure. With stops that takes a second run, and gives only the frames at each throw.
    pub explain_failures: bool,
    /// With `explain_failures` and no stops: a git revision whose code the failures are compared with.
    pub against: Option<String>,
    /// The texts to run in place of these files, by absolute path.
    pub overlay: Arc<BTreeMap<PathBuf, String>>,
    pub sequence: Sequence,
}

/// Makes a run repeat the order of an earlier one. The default leaves the order to Vitest.
#[derive(Clone, Debug, Default)]
pub struct Sequence {
    /// The shuffle seed of each test file, by its path in the workspace.
    pub seeds: BTreeMap<String, serde_json::Number>,
    /// The absolute paths of the test files, in the order in which they start.
    pub file_order: Vec<PathBuf>,
}

impl Sequence {
    /// Returns the shuffle seeds of `replay`.
    pub fn of_replay(replay: &Replay) -> Self {
        let seeds =
            replay.plans.iter().flat_map(|plan| plan.files.iter().cloned().zip(plan.seed.iter().cloned().cycle()));
        Self { seeds: seeds.collect(), file_order: Vec::new() }
    }
}

#[derive(Clone, Debug, Default)]
pub enum Via {
    /// Breakpoints over CDP, or the recorder where those cannot give the right answer.
    #[default]
    Auto,
    /// Breakpoints, set directly in V8. A trace or a stop on every throw still takes the recorder.
    Cdp,
    /// Through js-debug, found at `adapter` or in the usual places.
    Dap { adapter: Option<PathBuf> },
    /// By rewriting the modules that hold the stops. With no stop, everything is recorded.
    Recorder,
}

impl Request {
    pub(super) fn get_mode(&self) -> Mode {
        if self.stops.is_empty() && matches!(self.via, Via::Recorder) { Mode::Recording } else { Mode::Stops }
    }

    /// A recording, saved in `folder`, of the files that have a failure in a replay of this request.
    pub(super) fn recording_failed_files(&self, replay: &Replay, workspace: &Workspace, folder: &Path) -> Self {
        // A failure outside any test does not name its file.
        let has_others = replay.has_event(EventKind::Error);
        let is_bad = |file: &&String| {
            replay
                .tests
                .iter()
                .any(|test| test.file == **file && matches!(test.state, TestState::Failed | TestState::Unfinished))
        };
        let files = replay.plans.iter().flat_map(|plan| &plan.files).filter(|file| has_others || is_bad(file));
        let (tests, output) =
            (files.map(|file| workspace.root().join(file)).collect(), Some(folder.join("again.jsonl")));
        Self {
            tests,
            stops: Vec::new(),
            via: Via::Recorder,
            output,
            sequence: Sequence::of_replay(replay),
            ..self.clone()
        }
    }

    /// It leaves out where Node, js-debug and the replay are, which holds only on this machine.
    pub(super) fn saved(&self, &Settings { workspace, stops, redactor, .. }: &Settings) -> SavedRequest {
        let Self { base, tests, stops: _, run, via, output: _, explain_failures, against: _, overlay: _, sequence: _ } =
            self;
        let RunOptions {
            test_name,
            test_line,
            project,
            config,
            kinds,
            environment,
            script,
            command,
            env,
            reveal,
            timeout,
            node: _,
            jobs,
            vitest_args,
        } = run;
        let text = |text: &String| redactor.source(text).into_owned();
        let path = |path: &PathBuf| text(&workspace.shown(&base.join(path)));
        let stop = |stop: &StopRequest| StopRequest {
            target: match &stop.target {
                Target::At(place) => Target::At(text(place)),
                Target::Trace { scope, returns } => Target::Trace { scope: text(scope), returns: *returns },
                Target::Throws => Target::Throws,
            },
            watches: stop.watches.iter().map(text).collect(),
            condition: stop.condition.as_ref().map(text),
            ..*stop
        };
        let saved = SavedRequest {
            tests: tests.iter().map(path).collect(),
            stops: stops.iter().map(|checked| stop(&checked.request)).collect(),
            via: match via {
                Via::Auto | Via::Cdp => "cdp".into(),
                Via::Dap { .. } => "dap".into(),
                Via::Recorder => "recorder".into(),
            },
            why: *explain_failures,
            test_name: test_name.as_ref().map(text),
            test_line: *test_line,
            project: project.as_ref().map(text),
            config: config.as_ref().map(path),
            kinds: kinds.iter().copied().map(json_name).collect(),
            environment: *environment,
            script: script.as_ref().map(text),
            command: command.as_ref().map(|command| text(&command.line)),
            command_folder: command.as_ref().map(|command| path(&command.folder)),
            env: env.iter().map(|(name, _)| name.clone()).collect(),
            reveal: reveal.clone(),
            timeout: timeout.map(|timeout| timeout.as_secs_f64()),
            jobs: *jobs,
            vitest_args: vitest_args.iter().map(text).collect(),
            signature: None,
        };
        if self.get_mode() == Mode::Recording { saved.signed(|text| workspace.sign(text)) } else { saved }
    }
}
