//! What a worker's runtime asks and tells.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::engine::Timing;
use crate::facts::{Call, SpawnKind, StopKind, Value};
use crate::process::posix;
use crate::source::script_names::{literal, own_code, prebundled};
use crate::vitest::TestId;

/// The worker waits for the reply. `scripts/server.rs` answers its requests for scripts.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Request {
    /// Gets [`RuntimeSettings`].
    Settings {},
    /// Gets a [`Quota`] for each stop. The number is `VITEST_WORKER_ID`.
    Quotas(Option<usize>),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RuntimeSettings<'a> {
    pub records_all: bool,
    /// Selects the smaller budgets of `runtime/budget.js`.
    pub is_for_failures: bool,
    pub wanted: WantedScripts,
    pub update_snapshot: &'a str,
    /// In a recording: the key to the secure random bytes that tests are given.
    pub secret: Option<String>,
    pub second_run: Option<&'a super::SecondRun>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Quota {
    pub depth: u32,
    pub to_record: u64,
    pub to_count: u64,
    pub kind: StopKind,
}

/// The content of a `MESSAGE` record in the log.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Message {
    /// It starts this test file.
    File(TestId),
    Running(Vec<TestId>),
    Timing(Timing),
    Fact(Box<Hit>),
    /// A stop, and how many more hits it had that gave no fact.
    Count(usize, u64),
    Capped(usize),
    /// A question of a second run, and its value if it has one.
    Answer(usize, Vec<Value>),
    /// A second run is past its last step.
    Passed {},
    Spawned(SpawnKind),
    Notice(String),
    /// The runtime itself failed.
    Broke(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hit {
    pub function: usize,
    pub site: usize,
    pub stop: usize,
    /// With its attempt, which is null outside a test. Absent if the hit before had the same.
    pub test: Option<(TestId, Option<u32>)>,
    /// With whether there were more. Absent if the hit before had the same.
    pub callers: Option<(Vec<Caller>, bool)>,
    /// Of the variables that have a slot, then of the watches.
    pub values: Vec<Value>,
    pub call: Option<Call>,
    pub condition_error: Option<Value>,
    /// In a list, since it may be null.
    pub returned: Option<[Value; 1]>,
    pub thrown: Option<[Value; 1]>,
}

/// A frame's script and offset, and whether it waits at an `await`.
pub type Caller = (usize, u32, bool);

/// JavaScript patterns for the paths of the scripts that a worker offers for rewriting.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WantedScripts {
    /// The workspace's own code, and the dependencies that are rewritten too.
    files: String,
    prebundled: String,
}

impl WantedScripts {
    /// `dependencies` are files and folders within `node_modules`.
    pub fn new(dependencies: impl Iterator<Item = PathBuf>) -> Self {
        let dependencies = dependencies.map(|path| format!("^{}", literal(&posix(&path))));
        Self { files: Vec::from_iter(dependencies.chain([own_code()])).join("|"), prebundled: prebundled() }
    }
}
