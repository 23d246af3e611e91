//! The JSON documents that `capture`, `record` and `show` print.

use schemars::JsonSchema;
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};

use super::Replay;
use super::calls::CallEntry;
use super::query::Filter;
use super::step::Step;
use crate::facts::{Event, Fact, Failure, Plan, Refusal, Stop, TestResult};

/// What every document with facts says of the run.
#[derive(Serialize, JsonSchema)]
struct Overview<'a> {
    complete: bool,
    /// The replay's path.
    replay: String,
    plans: &'a [Plan],
    tests: &'a [TestResult],
    stops: &'a [Stop],
    events: &'a [Event],
    failures: &'a [Failure],
}

impl<'a> Overview<'a> {
    fn new(replay: &'a Replay, path: String) -> Self {
        let Replay { complete, plans, tests, stops, events, failures, .. } = replay;
        Self { complete: *complete, replay: path, plans, tests, stops, events, failures }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Document<'a> {
    #[serde(flatten)]
    overview: Overview<'a>,
    /// With `show --call`: that call. The facts are its own steps.
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<CallEntry<'a>>,
    #[schemars(with = "Vec<Fact>")]
    facts: StreamedFacts<'a>,
}

impl<'a> Document<'a> {
    /// The whole replay, with only the facts at these indexes. `path` is how to name the replay.
    pub fn new(replay: &'a Replay, path: String, facts: Vec<usize>) -> Self {
        Self { overview: Overview::new(replay, path), call: None, facts: StreamedFacts { replay, indexes: facts } }
    }

    /// The whole replay, with only the facts that a filter admits.
    pub fn filtered(replay: &'a Replay, path: String, filter: &Filter) -> Result<Self, Refusal> {
        let entry = |number| {
            let recording = replay.recorded()?;
            let call = recording.call(number)?;
            CallEntry::new(recording, call, recording.outcome(call)?)
        };
        Ok(Self { call: filter.call.map(entry).transpose()?, ..Self::new(replay, path, filter.select(replay)?) })
    }
}

/// What `show --step N --json` prints.
#[derive(Serialize, JsonSchema)]
pub struct StepDocument<'a> {
    #[serde(flatten)]
    overview: Overview<'a>,
    facts: [Step; 1],
}

impl<'a> StepDocument<'a> {
    pub fn new(replay: &'a Replay, path: String, step: u64) -> Result<Self, Refusal> {
        Ok(Self { overview: Overview::new(replay, path), facts: [Step::read(replay, step)?] })
    }
}

/// What `record --json` prints.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecordDocument<'a> {
    complete: bool,
    /// The replay's path.
    replay: String,
    plans: &'a [Plan],
    tests: &'a [TestResult],
    events: &'a [Event],
    /// How many steps and calls there were in all.
    steps: u64,
    calls: u64,
    /// How many of the steps can be opened. The others were only counted.
    kept_steps: u64,
}

impl<'a> RecordDocument<'a> {
    pub fn new(replay: &'a Replay, path: String) -> Self {
        let Replay { complete, plans, tests, events, .. } = replay;
        let (steps, calls, kept_steps) =
            replay.recording().map_or((0, 0, 0), |it| (it.steps, it.call_count, it.kept_steps));
        Self { complete: *complete, replay: path, plans, tests, events, steps, calls, kept_steps }
    }
}

/// Reads each fact as it is written out, so that they are never all in memory.
struct StreamedFacts<'a> {
    replay: &'a Replay,
    indexes: Vec<usize>,
}

impl Serialize for StreamedFacts<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(Some(self.indexes.len()))?;
        for &index in &self.indexes {
            list.serialize_element(&self.replay.fact(index).map_err(S::Error::custom)?)?;
        }
        list.end()
    }
}
