//! What the probe sends.

use anyhow::Context;
use serde::Deserialize;

use crate::engine::Timing;
use crate::facts::{SpawnKind, Value};
use crate::source::Position;
use crate::vitest::TestId;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Message {
    Fact(Hit),
    /// A hit of this stop that is only counted.
    Count(usize),
    /// This stop has had one hit more than are counted.
    Capped(usize),
    /// Gives a number to a stack of callers, and says whether it is cut. Numbers are used again.
    Stack(usize, Vec<RawFrame>, bool),
    /// Whose facts follow. With no attempt they are outside any test, and only the file and project hold.
    Test(TestId, Option<u32>),
    /// This test file starts.
    File(TestId),
    /// An attempt has started, and these tests of its file are now running.
    Running(Vec<TestId>),
    /// A pass over this plan could not be recorded.
    Lost(usize, String),
    /// This plan has been passed so often that it is hot.
    Hot(usize),
    /// This plan was passed with so little of the stack left that a deeper pass would go unseen.
    NearStackLimit(usize),
    /// A fixture of the whole worker is being set up.
    WorkerFixture,
    /// A test started a thread or process.
    Spawned(SpawnKind),
    Timing(Timing),
}

impl Message {
    pub fn parse(payload: &str) -> anyhow::Result<Self> {
        serde_json::from_str(payload).context("cannot read a message from the probe")
    }
}

#[derive(Deserialize)]
pub struct Hit {
    pub plan: usize,
    /// An index into the plan's uses.
    pub used: usize,
    pub stack: usize,
    /// The variables that could be read, then the watches.
    pub values: Vec<Value>,
    pub condition_error: Option<Value>,
}

/// A frame as V8 gives it, with lines and columns from 1.
#[derive(Deserialize)]
pub struct RawFrame {
    pub script: String,
    pub line: u32,
    pub column: i32,
    pub is_async: bool,
}

impl RawFrame {
    pub fn position(&self) -> Position {
        Position { line: self.line.saturating_sub(1), column: self.column - 1 }
    }
}
