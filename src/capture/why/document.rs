//! What `why --json` prints.

use schemars::JsonSchema;
use serde::Serialize;

use crate::facts::{Event, Failure, Plan, TestResult};
use crate::replay::Replay;

#[derive(Serialize, JsonSchema)]
pub struct WhyDocument<'a> {
    failures: &'a [Failure],
    complete: bool,
    /// The replay's path.
    replay: String,
    plans: &'a [Plan],
    tests: &'a [TestResult],
    events: &'a [Event],
}

impl<'a> WhyDocument<'a> {
    /// `path` is how to name the replay.
    pub fn new(replay: &'a Replay, path: String) -> Self {
        let Replay { failures, complete, plans, tests, events, .. } = replay;
        Self { failures, complete: *complete, replay: path, plans, tests, events }
    }
}
