//! What happened in a run besides its facts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{SpawnKind, is_default};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TestResult {
    /// Vitest's id, which distinguishes tests of one name. Replays of vitrace 0.2.0 and earlier have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The full name, `a > b`.
    pub name: String,
    pub file: String,
    pub project: String,
    pub state: TestState,
    #[serde(default)]
    pub duration_ms: f64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<TestError>,
    /// What the test wrote to the console.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub output_cut: bool,
}

/// Identifies a test within one replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TestKey<'a> {
    pub file: &'a str,
    pub project: &'a str,
    /// The full name, or empty outside any test.
    pub name: &'a str,
    /// The result of [`get_task_path`] for the test's id.
    pub task_path: &'a str,
}

/// Returns the part of Vitest's test `id` after the hash of the file and project: the indexes of the test's suites
/// and its own, such as `0_2`. It is the same in every project, and empty if `id` is `None`.
pub fn get_task_path(id: Option<&str>) -> &str {
    id.and_then(|id| id.split_once('_')).map_or("", |(_, task_path)| task_path)
}

impl TestResult {
    pub fn key(&self) -> TestKey<'_> {
        let task_path = get_task_path(self.id.as_deref());
        TestKey { file: &self.file, project: &self.project, name: &self.name, task_path }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TestState {
    Passed,
    Failed,
    Skipped,
    /// It had started when the run broke or was interrupted.
    #[default]
    Unfinished,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestError {
    /// With the error's name: `AssertionError: expected 1 to be 2`.
    pub message: String,
    /// Vitest's comparison of the expected and the received value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// The message of its `cause`, then of that one's, and so on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<String>,
    /// The innermost place in the workspace on the error's stack.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    /// Milliseconds since the command started.
    pub at_ms: u64,
    pub kind: EventKind,
    pub message: String,
    /// Set on the notice that a test started a thread or process, whose code the replay does not cover.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spawned: Option<SpawnKind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum EventKind {
    Launched,
    Attached,
    Bound,
    /// Something that the reader should be told, but that fails nothing.
    Notice,
    /// A failure outside any test: at import, in a suite's hook, or an unhandled error.
    Error,
    /// The run broke: deadline, crash, lost connection or failed write.
    Broken,
    Interrupted,
    Exited,
}

impl EventKind {
    /// The kinds that say that something went wrong.
    pub const FAULTS: &[Self] = &[Self::Error, Self::Broken, Self::Interrupted];
}
