//! The structures that a recording's trace refers to. `docs/reference/formats.md` specifies them.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Frame, TestKey, get_task_path};

/// A stretch of one worker's log that can be read without any other. Steps and calls count from 1 in each worker.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChunkHeader {
    /// Logs are read in the order of their run, then of their worker.
    pub run: usize,
    pub worker: usize,
    /// How many steps the worker had taken before it, and by its end. Some may have been only counted.
    pub steps_before: u64,
    pub steps: u64,
    /// How many of the steps between those it holds.
    pub kept: u64,
    /// How many calls the worker had started by its end.
    pub calls: u64,
}

/// The test in which events occur.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TestContext {
    pub test: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test_id: Option<Arc<str>>,
    pub test_file: Arc<str>,
    pub project: Arc<str>,
    pub attempt: Option<u32>,
}

impl TestContext {
    /// Outside any test, the name is empty.
    pub fn key(&self) -> TestKey<'_> {
        let (name, task_path) = (self.test.as_deref().unwrap_or_default(), get_task_path(self.test_id.as_deref()));
        TestKey { file: &self.test_file, project: &self.project, name, task_path }
    }
}

/// A call that waits at an `await`, and the step in which it began to, or 0 if that is not known.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Waiter(pub Frame, pub u64);

/// The step, count and text of each [`super::TraceEvent::Input`] of a worker, by track.
pub type Inputs = std::collections::BTreeMap<String, Vec<(u64, u64, String)>>;

/// What has become of a test since its last event.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    /// It now has this many errors, over all its attempts.
    Errors(usize),
    /// Its time, or its hook's, is up. Without `is_fair`, that holds only with the time spent in recording.
    Late { is_fair: bool },
}
