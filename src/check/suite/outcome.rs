//! What a suite found out.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use crate::check::junit::{Case, Verdict};
use crate::facts::Exit;

/// The document that `suite --json` prints.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub passed: usize,
    pub failed: usize,
    /// In the order of their files.
    pub results: Vec<Outcome>,
    /// The manifests that `--bail` or an interruption kept from running.
    pub not_run: Vec<Label>,
    /// How many manifests `--shard` left to other shards.
    pub in_other_shards: usize,
    pub skipped: Vec<Skipped>,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub filter: Option<String>,
    pub interrupted: bool,
    pub duration_ms: u64,
}

/// Which manifest.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Label {
    pub file: String,
    /// Where its document starts.
    pub line: usize,
    /// Null if the document could not be read.
    pub kind: Option<String>,
    /// Its `metadata.name`.
    pub name: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    #[serde(flatten)]
    pub label: Label,
    pub passed: bool,
    pub duration_ms: u64,
    #[serde(flatten)]
    pub findings: Findings,
}

/// What running one manifest showed. It passes if there are no problems.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Findings {
    /// Each thing that did not hold. Its first line is a summary.
    pub problems: Vec<String>,
    /// The account of the run, with what the tests printed.
    pub output: String,
    pub replay: Option<String>,
}

/// A file that the globs name and that is not run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Skipped {
    pub file: String,
    pub reason: &'static str,
}

impl Findings {
    pub fn problem(problem: String) -> Self {
        Self { problems: vec![problem], ..Self::default() }
    }
}

impl Summary {
    /// No manifest was found at all. An empty shard of a suite that has some is no fault.
    pub fn found_nothing(&self) -> bool {
        self.results.is_empty() && self.not_run.is_empty() && self.in_other_shards == 0
    }

    pub fn exit(&self) -> Exit {
        if self.interrupted { Exit::Interrupted } else { Exit::success_if(self.failed == 0 && !self.found_nothing()) }
    }

    pub fn junit_cases(&self) -> impl Iterator<Item = Case> {
        let case = |label: &Label, verdict| Case {
            group: label.file.clone(),
            name: label.name.clone().unwrap_or_else(|| format!("{}:{}", label.file, label.line)),
            verdict,
            ..Case::default()
        };
        let ran = self.results.iter().map(move |Outcome { label, passed, duration_ms, findings }| {
            let replay = findings.replay.iter().map(|replay| format!("Replay: {replay}"));
            let failure = findings.problems.iter().cloned().chain(replay).collect::<Vec<_>>().join("\n");
            let verdict = if *passed { Verdict::Passed } else { Verdict::Failed(failure) };
            Case { time: Duration::from_millis(*duration_ms), output: findings.output.clone(), ..case(label, verdict) }
        });
        ran.chain(self.not_run.iter().map(move |label| case(label, Verdict::Skipped("The suite ended early.".into()))))
    }
}
