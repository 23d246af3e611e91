//! Explains the failed tests of a recording that was saved without explanations, as `vitrace record` saves one.

use std::path::Path;

use super::changes::Changes;
use super::failures::{Background, failures};
use super::reported::{Reported, ReportedBy};
use crate::facts::{Failure, FailureFrame, Refusal, TestError, TestState, source_lines};
use crate::replay::Replay;
use crate::source::LineColumn;

/// Any other replay stays as it is. Unlike `why`, this knows nothing of what has changed in the workspace.
pub fn with_failures(mut replay: Replay) -> Result<Replay, Refusal> {
    if replay.recording().is_none() || !replay.failures.is_empty() {
        return Ok(replay);
    }
    let mut reported = Vec::new();
    for test in replay.tests_in(TestState::Failed) {
        reported.extend(test.errors.iter().enumerate().map(|(index, error)| {
            let frames = Vec::from_iter(innermost_frame(error, &replay));
            let failure = Failure { message: error.message.clone(), frames, ..Failure::of(test) };
            Reported { failure, index, diff: error.diff.clone(), source: ReportedBy::Recorded }
        }));
    }
    replay.failures = failures(&replay, reported, &Background { changes: &Changes::default(), baseline: None })?;
    Ok(replay)
}

/// A result has no column, so this is at the first code of its line.
fn innermost_frame(error: &TestError, replay: &Replay) -> Option<FailureFrame> {
    let (file, line) = (error.file.clone()?, error.line?);
    let text = replay.sources.get(&file)?;
    let indent =
        source_lines(text).nth(line.checked_sub(1)? as usize)?.chars().take_while(|c| c.is_whitespace()).count();
    let (source, column) = (crate::source::Source::new(Path::new(&file), text), indent as u32 + 1);
    let function = source.outline.function_at(source.lines.offset_of(LineColumn { line, column })?);
    Some(FailureFrame {
        function: source.outline.function_name(function).into(),
        file,
        line,
        column,
        ..FailureFrame::default()
    })
}
