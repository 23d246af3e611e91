//! The lines that `reporter.js` and the launch send each other.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::channel::Address;
use crate::facts::TestState;

/// What the JavaScript in Vitest's process reads from a file before it connects.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Settings<'a> {
    pub address: &'a Address,
    /// Loopback, spelled so that a worker's inspector can be told from one that a test starts.
    pub inspector_host: &'a str,
    /// Of test files, as on Vitest's command line.
    pub filters: &'a [String],
    /// The line of the tests to run, as Vitest counts it.
    pub test_line: Option<u32>,
    /// Whether it has the variables of a plain run, and so may read the transforms that those have cached.
    pub is_plain: bool,
    pub tool: Option<ToolSettings<'a>>,
}

/// For `tool.cjs`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ToolSettings<'a> {
    /// The folder of the Vitest that the tool is expected to start.
    pub vitest: &'a Path,
    /// As on Vitest's command line.
    pub arguments: &'a [String],
    /// The option in `NODE_OPTIONS` that preloads `tool.cjs`.
    pub hook: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Order<'a> {
    /// Asks which tests import these files.
    Related(&'a [PathBuf]),
    Run {
        files: &'a [PathBuf],
        setup: &'a WorkerSetup,
    },
    /// Starts the tests, with this many files at once.
    Workers(usize),
    /// Skips the remaining tests. Vitest then runs its hooks and its teardown, and exits.
    Cancel {},
    /// Runs the teardown of `globalSetup` without waiting for the workers, and exits.
    Close {},
}

/// What is added to each worker.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkerSetup {
    /// It waits for a debugger.
    pub inspect: bool,
    /// A file that it loads with `--require`.
    pub preload: Option<PathBuf>,
    /// The folder of that file, which must not outlive the launch.
    #[serde(skip)]
    pub folder: Option<PathBuf>,
    /// For tests that do not run in Node: a module whose `connect` Vitest's own process calls with their projects.
    pub bridge: Option<PathBuf>,
    /// Vitest sends [`Report::Transformed`] for the modules that it is about to load.
    pub reports_transforms: bool,
    /// The texts that Vite is to give it in place of these files.
    pub overlay: Arc<BTreeMap<PathBuf, String>>,
    /// The seed with which Vitest shuffles, if it does.
    pub seed: Option<serde_json::Number>,
    /// Unless it is empty, the test files start in this order.
    pub file_order: Vec<PathBuf>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Report {
    Listing(Listing),
    Related(Vec<PathBuf>),
    /// What Vitest is about to run. No test code has run yet.
    Selection(Vec<Selected>),
    FileStarted {
        file: PathBuf,
        project: String,
    },
    FileEnded {
        file: PathBuf,
        project: String,
    },
    Log {
        id: String,
        text: String,
        cut: bool,
    },
    Test {
        test: TestId,
        state: TestState,
        duration_ms: f64,
        errors: Vec<ReportedError>,
        is_match: bool,
    },
    /// A file or a suite failed outside its tests.
    Error {
        file: PathBuf,
        suite: Option<String>,
        error: ReportedError,
    },
    /// Vitest failed a file because it has no test at the line that was asked for.
    NoTestAtLine {
        /// Those of the tests and suites that it has.
        lines: Vec<u32>,
    },
    /// An error that belongs to no file. Vitest's exit code has the last word on whether it fails the run.
    RunError {
        stage: Stage,
        /// Vitest means to let it pass.
        is_ignored: bool,
        error: ReportedError,
    },
    /// Vite has transformed a module, which a worker in Node is about to compile.
    Transformed {
        id: String,
        code: String,
        /// As JSON, where `code` does not name it.
        map: Option<String>,
    },
    /// A hook starts. `is_teardown` is true for `afterEach` and `afterAll`.
    HookStarted {
        is_teardown: bool,
    },
    /// An asynchronous resource outlived its test file, as found by `detectAsyncLeaks`.
    Leak {
        /// Its type in Node's `async_hooks`, such as `Timeout`.
        resource_type: String,
        test_file: PathBuf,
        /// The file and line of each frame that created it, innermost first.
        stack: Vec<(PathBuf, u32)>,
    },
    /// Vitest had to end a process that did not exit.
    ExitTimeout {
        message: String,
    },
    /// All tests' results have been sent.
    Ended {},
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Stage {
    /// Before any file started, as in `globalSetup`.
    Setup,
    Unhandled,
    Teardown,
}

/// What one Vitest would run if it were given no filter.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    pub selected: Vec<Selected>,
    /// Where its projects read `.env*` files.
    pub(super) env_folders: Vec<PathBuf>,
    pub(super) env: Vec<(String, String)>,
    /// Which snapshots it would write: `none`, `new` or `all`.
    pub(super) update_snapshot: String,
    /// The seed with which it would shuffle files or tests, or `None` if it does not shuffle.
    pub(super) seed: Option<serde_json::Number>,
    pub(super) projects: Vec<ProjectSettings>,
}

/// The settings of a project that decide what its workers load before a debugger can attach.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProjectSettings {
    pub name: String,
    /// The name or path of its `environment`.
    pub environment: String,
    /// Its workers' `execArgv`, and the words of their `NODE_OPTIONS`.
    pub node_flags: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Selected {
    pub file: PathBuf,
    pub project: String,
    /// Or its browser.
    pub pool: String,
    pub runtime: Runtime,
    /// How many files its project would run at once.
    pub workers: usize,
    /// Whether it starts with fresh modules, whatever its worker ran before.
    pub isolated: bool,
}

/// Where a test file's code runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Runtime {
    Node,
    /// Chromium or Firefox.
    Browser,
    /// Cloudflare's runtime.
    Workerd,
    Unknown,
}

impl Runtime {
    /// The name of one that has no inspector for vitrace, but can be recorded.
    pub fn web_name(self) -> Option<&'static str> {
        match self {
            Self::Browser => Some("a browser"),
            Self::Workerd => Some("workerd"),
            Self::Node | Self::Unknown => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct TestId {
    /// Vitest's id, or empty for a file.
    pub id: String,
    pub name: String,
    pub file: PathBuf,
    pub project: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReportedError {
    pub message: String,
    pub diff: Option<String>,
    #[serde(default)]
    pub diff_cut: bool,
    /// What it names as its `cause` or among its `errors`, and so on, each as a message.
    pub causes: Vec<String>,
    /// The message, the diff or a cause was too long, and only its start is here.
    pub cut: bool,
    /// Each frame's file, line and column in the source, innermost first.
    pub stack: Vec<(PathBuf, u32, u32)>,
    /// For an error that was not handled: the test file that was running.
    pub test_file: Option<PathBuf>,
}
