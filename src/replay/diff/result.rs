//! What a comparison of two replays found. The left replay is the first one named.

use indexmap::IndexMap;
use serde::Serialize;

use crate::facts::Value;
use crate::replay::query::TestRun;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    /// Nothing that could be compared differs. `not_compared` lists the rest.
    pub same: bool,
    pub first: Option<Difference>,
    /// The first difference of each test that has one, and then those of the run as a whole.
    pub differences: Vec<Difference>,
    pub facts_compared: usize,
    pub not_compared: Vec<Gap>,
    pub changed_files: Vec<String>,
    pub ignored: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Difference {
    pub kind: DifferenceKind,
    pub test: Option<String>,
    pub test_file: String,
    pub project: String,
    pub attempt: Option<u32>,
    /// Where in the left replay, or in the right one if the left has nothing there.
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The member that differs, such as `cart.items[0].price`.
    pub path: Option<String>,
    pub left: Value,
    pub right: Value,
    pub left_at: Option<LineHit>,
    pub right_at: Option<LineHit>,
    /// The last statement before this, in the same call where that is known. Both replays ran it.
    pub after: Option<[LineHit; 2]>,
    pub rest: Rest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum DifferenceKind {
    Value,
    /// The runs went on to different lines, or only one went on.
    Path,
    /// A test's state or error, or an error outside any test.
    Outcome,
    /// How often a stop was hit, where not every hit is recorded.
    Hits,
    /// Only one replay has the stop.
    Stop,
}

#[derive(Clone, Debug, Serialize)]
pub struct LineHit {
    pub file: String,
    pub line: u32,
    /// Null where there is no fact, as in a frame of a failure.
    pub hit: Option<u64>,
}

/// What else differs in a test.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rest {
    /// For each of the first members that differ, in how many facts it does.
    pub values: IndexMap<String, usize>,
    /// More members differ than are listed.
    pub more_values: bool,
    /// Where the runs later went different ways. Nothing after that is compared.
    pub parted: Option<[Option<LineHit>; 2]>,
    /// How the test ended on each side, if not alike.
    pub outcomes: Option<[String; 2]>,
}

/// Something that could not be compared.
#[derive(Clone, Debug, Serialize)]
pub struct Gap {
    pub reason: GapReason,
    /// The first such member of a variable, or a stop, or a replay's side.
    pub path: String,
    /// How many facts or hits this concerns.
    pub count: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum GapReason {
    Cut,
    Redacted,
    Unavailable,
    /// Hits of a stop that were counted, but not recorded on both sides.
    NotRecorded,
    /// A stop may have had more hits than were counted.
    NotCounted,
    /// A watch that only one side has.
    OneSided,
    /// A replay's run did not reach its end.
    Incomplete,
}

impl Difference {
    pub(super) fn new(kind: DifferenceKind, run: Option<&TestRun>, [left, right]: [Option<Value>; 2]) -> Self {
        let absent = || Value::from_json(ABSENT).expect("it is JSON");
        Self {
            kind,
            test: run.and_then(|run| run.test).map(Into::into),
            test_file: run.map(|run| run.file.into()).unwrap_or_default(),
            project: run.map(|run| run.project.into()).unwrap_or_default(),
            attempt: run.and_then(|run| run.attempt),
            file: None,
            line: None,
            path: None,
            left: left.unwrap_or_else(absent),
            right: right.unwrap_or_else(absent),
            left_at: None,
            right_at: None,
            after: None,
            rest: Rest::default(),
        }
    }

    pub(super) fn at(self, [left_at, right_at]: [Option<LineHit>; 2]) -> Self {
        let spot = left_at.as_ref().or(right_at.as_ref());
        Self { file: spot.map(|spot| spot.file.clone()), line: spot.map(|spot| spot.line), left_at, right_at, ..self }
    }
}

/// Stands for a side that has no such member, line, test or stop.
pub const ABSENT: &str = r#"{"type":"absent"}"#;
