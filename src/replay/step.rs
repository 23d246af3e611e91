//! All that a recording has of one step. Reading it unpacks only the chunks that hold some of that.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::Replay;
use super::calls::CallOutcome;
use super::recording::{Execution, FrameState, Operation};
use crate::facts::{Bindings, Call, Fact, Place, REDACTED, Refusal, Site, SiteKind, Value, source_lines};

/// A fact, with the variables of every frame and with what its statement then did.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    #[serde(flatten)]
    pub place: Arc<Place>,
    /// The workspace's frames, innermost first.
    pub stack: Vec<FrameState>,
    /// The stack was deeper than what is recorded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stack_cut: bool,
    pub hit: u64,
    pub step: u64,
    pub variables: Bindings,
    pub watches: Bindings,
    #[serde(flatten)]
    pub call: Option<Call>,
    /// How many levels of members the variables have.
    pub value_depth: u32,
    /// The neighbouring steps that were kept of the same call.
    pub previous_step: Option<u64>,
    pub next_step: Option<u64>,
    /// What the call did from this step to its next, in order.
    pub operations: Vec<StepOperation>,
    /// There were too many, so the later operations and all that follows them are left out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub operations_cut: bool,
    /// What was then thrown in a `try` block.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caught: Option<Value>,
    /// How the call ended, if it has no later step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<CallOutcome>,
}

#[derive(Serialize, JsonSchema)]
pub struct StepOperation {
    /// `read`, `result`, `branch` or `write`.
    pub kind: SiteKind,
    /// Its text in the source. For a write, that of the target.
    pub expression: String,
    pub line: u32,
    pub column: u32,
    pub value: Value,
}

impl Step {
    pub fn read(replay: &Replay, step: u64) -> Result<Self, Refusal> {
        let recording = replay.recorded()?;
        let Fact { place, stack, hit, variables, watches, call, .. } = recording.fact(step)?;
        let Execution { operations, is_cut, caught, next, outcome } = recording.execution(step)?;
        Ok(Self {
            place,
            value_depth: recording.value_depth(step)?,
            previous_step: recording.previous_step(step)?,
            stack: recording.frames(step)?,
            stack_cut: stack.is_cut,
            hit,
            step,
            variables,
            watches,
            call,
            next_step: next,
            operations: operations.into_iter().map(|operation| StepOperation::new(replay, operation)).collect(),
            operations_cut: is_cut,
            caught: caught.map(|observed| observed.value),
            outcome: outcome.map(|outcome| Some(outcome).into()),
        })
    }
}

impl StepOperation {
    pub fn new(replay: &Replay, Operation { site, file, observed, .. }: Operation) -> Self {
        let expression = site_text(replay, &file, site).into();
        Self { kind: site.kind, expression, line: site.line, column: site.column, value: observed.value }
    }
}

/// The source of a statement or expression.
///
/// A site's offsets count in the source as it ran, and a redacted secret shifts all that follows it. Lines stay.
pub fn site_text<'a>(replay: &'a Replay, file: &str, site: Site) -> &'a str {
    let source = replay.sources.get(file).map_or("", String::as_str);
    let (start, end) = (site.start as usize, site.end as usize);
    if source.find(REDACTED).is_none_or(|secret| secret >= end) {
        return source.get(start..end).unwrap_or_default();
    }
    let line = source_lines(source).nth((site.line as usize).saturating_sub(1)).unwrap_or_default();
    let mut units = 0;
    let mut starts = line.char_indices().map(|(at, c)| {
        units += c.len_utf16();
        (at, units)
    });
    let start = starts.find(|&(_, units)| units >= site.column as usize).map_or(line.len(), |(at, _)| at);
    let end = start + site.end.saturating_sub(site.start) as usize;
    match line.find(REDACTED) {
        Some(secret) if secret < start => line.trim(),
        Some(secret) if secret < end => &line[start..],
        _ => line.get(start..end).unwrap_or(&line[start..]),
    }
}
