//! What instrumenting a script reports to the replay. It is data, so that a cache hit reports the same.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::context::Context;
use crate::engine::SinkEvent;
use crate::facts::{EventKind, StopKind, first_of};
use crate::recorder::instrument::{Instrumented, LinkedSource, Skipped};
use crate::source::{LineColumn, Miss};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Diagnostic {
    Bound { stop: usize, line: u32, column: u32 },
    Missed { stop: usize, message: String },
    Notice(String),
}

impl From<Diagnostic> for SinkEvent {
    fn from(diagnostic: Diagnostic) -> Self {
        match diagnostic {
            Diagnostic::Bound { stop, line, column } => Self::Bound { stop, place: LineColumn { line, column } },
            Diagnostic::Missed { stop, message } => Self::Missed { stop, message },
            Diagnostic::Notice(message) => Self::Log(EventKind::Notice, message),
        }
    }
}

/// Reports that the source at `path` is not instrumented. `problem` completes "It was loaded, but".
pub fn describe_failure(path: &Path, problem: &str, context: &Context) -> Vec<Diagnostic> {
    let file = context.workspace.relative(path);
    let source = context.sources.get(path);
    let has_code = source.is_none_or(|source| source.outline.statements.iter().any(|statement| statement.is_step()));
    let Some(stops) = context.list_stops(path) else {
        return Vec::from_iter(has_code.then(|| Diagnostic::Notice(format!("{file} is not recorded: {problem}."))));
    };
    let affected = stops.into_iter().filter(|stop| has_code || !stop.is_wide);
    affected
        .map(|stop| match stop.kind {
            StopKind::Throw => Diagnostic::Notice(format!("Throws in {file} are not seen: {problem}.")),
            _ => Diagnostic::Missed { stop: stop.index, message: format!("{file} was loaded, but {problem}.") },
        })
        .collect()
}

/// Reports the stops that are bound, and the statements that have no step.
pub fn describe_result(Instrumented { bound, skipped, .. }: &Instrumented, links: &[LinkedSource]) -> Vec<Diagnostic> {
    let describe_bound = |&(stop, link, offset): &(usize, usize, u32)| {
        let LineColumn { line, column } = links[link].link.source.lines.line_column(offset);
        Diagnostic::Bound { stop, line, column }
    };
    let mut diagnostics: Vec<_> = bound.iter().map(describe_bound).collect();
    let mut lines_by_notice = BTreeMap::<_, Vec<_>>::new();
    for &Skipped { link, stop, offset, miss } in skipped {
        let LinkedSource { link, file, stops, .. } = &links[link];
        let requested = stops.iter().flatten().find(|requested| Some(requested.index) == stop);
        let is_wide = requested.is_none_or(|requested| requested.is_wide);
        let trace = stop.filter(|_| requested.is_some_and(|requested| requested.kind == StopKind::Trace));
        let is_in_trace = trace.is_some_and(|stop| is_wide || bound.iter().any(|&(index, ..)| index == stop));
        let notice = match (stop, miss.notice()) {
            _ if is_wide && miss == Miss::NoCode => continue,
            (_, Some(predicate)) if is_in_trace => format!("The trace of {file} {predicate}"),
            (Some(stop), _) if trace.is_some() || !is_wide => {
                diagnostics.push(Diagnostic::Missed { stop, message: miss.message(&link.source, file, offset) });
                continue;
            }
            (_, Some(predicate)) => format!("The recording of {file} {predicate}"),
            (_, None) => format!("The recording of {file} has no step for a statement that {miss}"),
        };
        lines_by_notice.entry(notice).or_default().push(link.source.lines.line_column(offset).line);
    }
    for (notice, mut lines) in lines_by_notice {
        lines.dedup();
        let lines = first_of(lines.iter().map(ToString::to_string), 20);
        diagnostics.push(Diagnostic::Notice(format!("{notice}, at line {lines}.")));
    }
    diagnostics
}
