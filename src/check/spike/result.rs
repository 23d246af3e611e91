//! What a spike observed.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::facts::{Exit, Plan, first_of};

/// The document that `spike --json` prints.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spike {
    /// `fail` if any observation is, else `not-run` if the spike was interrupted, else `pass`.
    pub verdict: Verdict,
    pub summary: String,
    pub test: String,
    /// As `--at` takes it, with the path relative to the workspace.
    pub stop: String,
    /// The plain run did not break, and the spike was not interrupted.
    pub complete: bool,
    pub interrupted: bool,
    pub node_version: String,
    /// Null if no Vitest can run the test.
    pub plan: Option<Plan>,
    /// Always nine, in the order of their ids.
    pub observations: Vec<Observation>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Observation {
    pub id: usize,
    pub title: &'static str,
    pub verdict: Verdict,
    /// What was seen, in sentences. The first gives the reason for the verdict.
    pub evidence: Vec<String>,
    /// The particulars, for programs.
    pub details: Map<String, Value>,
    pub duration_ms: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Pass,
    Fail,
    NotApplicable,
    NotRun,
}

/// Each one's number is its id.
#[derive(Clone, Copy)]
pub(super) enum Topic {
    Version,
    Listing,
    PlainRun,
    Pause,
    RealPath,
    SourceMap,
    Mode,
    Editor,
    Script,
}

pub(super) const TITLES: [&str; 9] = [
    "Vitest is 3 or later",
    "Vitest finds the test",
    "The test passes without a debugger",
    "A breakpoint stops at the line",
    "Vitest is installed in the workspace",
    "The source map leads to the right lines",
    "The test runs from the right folder",
    "An editor's debugger stops at the line",
    "The package's test script, compared with this run",
];

/// An observation without its place among the others.
pub(super) struct Finding {
    pub verdict: Verdict,
    pub evidence: Vec<String>,
    pub details: Map<String, Value>,
}

impl Finding {
    pub fn new(verdict: Verdict, reason: impl Into<String>) -> Self {
        Self { verdict, evidence: vec![reason.into()], details: Map::new() }
    }

    pub fn fail(reason: impl Into<String>) -> Self {
        Self::new(Verdict::Fail, reason)
    }

    pub fn noting(mut self, evidence: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(evidence);
        self
    }

    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.details.insert(name.into(), json!(value));
        self
    }

    pub fn into_observation(self, id: usize, time: Duration) -> Observation {
        let Self { verdict, evidence, details } = self;
        Observation { id, title: TITLES[id], verdict, evidence, details, duration_ms: time.as_millis() as u64 }
    }
}

impl Verdict {
    /// As a report says it.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::NotApplicable => "does not apply",
            Self::NotRun => "not run",
        }
    }

    pub(super) fn pass_if(passed: bool) -> Self {
        if passed { Self::Pass } else { Self::Fail }
    }
}

impl Spike {
    pub fn exit(&self) -> Exit {
        Exit::of_run(self.interrupted, self.complete, self.verdict == Verdict::Pass)
    }
}

/// `a`, `b`: names within a sentence. A long list is cut.
pub(super) fn quoted<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    first_of(names.into_iter().map(|name| format!("`{}`", name.as_ref())), 12)
}

/// A folder that is relative to the workspace, within a sentence.
pub(super) fn folder(relative: &str) -> String {
    if relative == "." { "the workspace root".into() } else { format!("`{relative}`") }
}
