//! What the user asks of one stop.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StopRequest {
    pub target: Target,
    pub watches: Vec<String>,
    /// A pass where this is false is no hit.
    #[serde(rename = "if")]
    pub condition: Option<String>,
    /// Levels of members under a variable.
    pub depth: u32,
    /// Defaults to 1,000, and to 100,000 for a trace.
    pub max_facts: Option<u64>,
    /// Keeps the last facts, not the first.
    pub last: bool,
    /// Counts every hit, however many.
    pub count_all: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Target {
    /// `FILE:LINE[:COLUMN]`, `FILE#name` or `FILE:/text/`.
    At(String),
    /// Every statement of `FILE[#name]`, and with `returns` every return value.
    Trace { scope: String, returns: bool },
    /// Every throw in the workspace's code.
    Throws,
}

impl Target {
    /// The targets of `--at`, `--trace` with `--returns`, and `--on-throw`, in the order of a replay's stops.
    pub(crate) fn all(at: Vec<String>, traces: Vec<String>, returns: bool, throws: bool) -> impl Iterator<Item = Self> {
        let traces = traces.into_iter().map(move |scope| Self::Trace { scope, returns });
        at.into_iter().map(Self::At).chain(traces).chain(throws.then_some(Self::Throws))
    }
}

impl StopRequest {
    pub const DEFAULT_DEPTH: u32 = 3;

    pub fn new(target: Target) -> Self {
        Self {
            target,
            watches: Vec::new(),
            condition: None,
            depth: Self::DEFAULT_DEPTH,
            max_facts: None,
            last: false,
            count_all: false,
        }
    }
}
