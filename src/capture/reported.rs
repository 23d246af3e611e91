//! The failures in one of Vitest's reports, each with the frames of its error's own stack.

use std::path::{Path, PathBuf};

use crate::engine::RunState;
use crate::explain::{Reported, ReportedBy};
use crate::facts::{Failure, FailureFrame, TestState};
use crate::source::LineColumn;
use crate::vitest::{Report, ReportedError, Results, Stage};

/// `running` is the test file that is running, or ran last.
pub fn failures_in(report: &Report, running: &Path, results: &Results, state: &RunState) -> Vec<Reported> {
    let outside_tests =
        |file: &Path| Failure { test_file: state.settings.workspace.relative(file), ..Failure::default() };
    let (whose, errors) = match report {
        Report::Test { test, state: TestState::Failed, errors, .. } => {
            (Failure::of(&results.unfinished(test)), &errors[..])
        }
        Report::Error { file, error, .. } => (outside_tests(file), std::slice::from_ref(error)),
        // The pool does not say whose worker died. The run's own events do.
        Report::RunError { stage: Stage::Unhandled, is_ignored: false, error }
            if !error.message.contains("[vitest-pool]") =>
        {
            (outside_tests(error.test_file.as_deref().unwrap_or(running)), std::slice::from_ref(error))
        }
        _ => return Vec::new(),
    };
    let reported = |(index, error): (usize, &ReportedError)| {
        let (frames, worded) =
            (error.stack.iter().filter_map(|place| frame(place, state)).collect(), results.error(error));
        Reported {
            failure: Failure { message: worded.message, frames, ..whose.clone() },
            index,
            diff: worded.diff,
            source: ReportedBy::Recorded,
        }
    };
    errors.iter().enumerate().map(reported).collect()
}

fn frame((file, line, column): &(PathBuf, u32, u32), state: &RunState) -> Option<FailureFrame> {
    let source = state.settings.workspace.owns(file).then(|| state.sources.get(file))??;
    let place = LineColumn { line: *line, column: (*column).max(1) };
    let function = source.outline.function_name(source.outline.function_at(source.lines.offset_of(place)?)).to_owned();
    let file = state.settings.workspace.relative(file);
    Some(FailureFrame { function, file, line: place.line, column: place.column, variables: None, note: None })
}
