//! The frames of a failure, with their variables.

use super::run::Run;
use super::throws::FailurePoint;
use crate::facts::{Failure, FailureFrame, Waiter};
use crate::replay::recording::log::{EntryKind, EventIndex, ObservedValue};
use crate::source::flow::Syntax;

/// Of a deeper stack, this many frames at each end are shown.
const INNER_FRAMES: usize = 40;
const OUTER_FRAMES: usize = 10;
const MAX_CAUSES: usize = 10;
const MESSAGE_WIDTH: usize = 2000;
const WAITING: &str = "It was waiting at an `await`. Its variables are as they were when it began to.";

impl<'a> Run<'a> {
    /// Gives a failure its frames and causes. It comes with those of its error's own stack.
    pub fn describe(&self, failure: &mut Failure, failure_point: &FailurePoint<'a>) {
        self.describe_throw(failure, failure_point);
        let (mut outer, mut failure_point) = (failure, failure_point.clone());
        for _ in 0..MAX_CAUSES {
            let Some(cause) = self.cause(&failure_point) else { return };
            outer = outer.cause.insert(Box::default());
            self.describe_throw(outer, &cause);
            failure_point = cause;
        }
    }

    fn describe_throw(&self, failure: &mut Failure, failure_point: &FailurePoint<'a>) {
        let mut frames = match &failure_point.waiting[..] {
            [] => self.running(failure_point.time),
            waiting => waiting.iter().filter_map(|&head| self.earlier_frame(head, WAITING)).collect(),
        };
        // An error's stack says where in its statement it was made.
        let statement =
            self.node(failure_point.time).filter(|statement| !matches!(statement.syntax(), Syntax::Throw(_)));
        if let (Some(own), Some(made), Some(statement)) = (frames.first_mut(), failure.frames.first(), statement)
            && !failure_point.is_late
            && made.file == own.file
            && self.node_at(&made.file, [made.line, made.column]).is_some_and(|node| node.statement() == statement)
        {
            (own.line, own.column) = (made.line, made.column);
        }
        if let Some(thrown) = failure_point.thrown.filter(|_| failure.message.is_empty()) {
            let value = self.log.value(ObservedValue { depth: 1, ..thrown });
            let error = value.detail().and_then(|error| Some(format!("{}: {}", error.class?, error.text?)));
            failure.message = error.or_else(|| value.as_string()).unwrap_or_else(|| value.preview(MESSAGE_WIDTH));
        }
        failure.note = match (failure_point.is_late, failure_point.waiting.is_empty()) {
            (true, true) => Some("It was running here when its time was up.".into()),
            (true, false) => Some("It was still waiting here when its time was up.".into()),
            _ => None,
        };
        (failure.frames, failure.step) = (frames, Some(self.log.step_number(failure_point.time)));
    }

    fn running(&self, time: EventIndex) -> Vec<FailureFrame> {
        let stack: Vec<_> = self.log.frames(time).collect();
        let left_out = stack.len().saturating_sub(INNER_FRAMES + OUTER_FRAMES);
        let shown =
            stack.into_iter().enumerate().filter(|(index, _)| !(INNER_FRAMES..INNER_FRAMES + left_out).contains(index));
        let mut frames = Vec::new();
        for (index, (part, [line, column], call, variables)) in shown {
            let latest = || {
                let entries = &self.log.calls[*self.log.numbered.get(&call)?].entries;
                let head = entries.iter().copied().rfind(|&own| own <= time && self.kind(own) == EntryKind::Step)?;
                self.earlier_frame(head, "Its variables are as they were at the start of this statement.")
            };
            let own = FailureFrame {
                function: part.name.clone(),
                file: part.file.to_string(),
                line,
                column,
                variables,
                note: None,
            };
            let mut frame = match own.variables.is_none().then(latest).flatten() {
                Some(earlier) => FailureFrame { line, column, ..earlier },
                None => own,
            };
            if left_out > 0 && index + 1 == INNER_FRAMES {
                frame.note = Some(format!("{left_out} frames between this one and the next are left out."));
            }
            frames.push(frame);
        }
        frames.extend(self.log.waiters(time).iter().map(|Waiter(frame, step)| {
            let variables = self.log.time_of_step(*step).and_then(|head| self.log.frames(head).next()?.3);
            let note = Some(if variables.is_some() { WAITING } else { "It was waiting at an `await`." }.into());
            FailureFrame {
                function: frame.function.clone(),
                file: frame.file.clone(),
                line: frame.line,
                column: frame.column,
                variables,
                note,
            }
        }));
        frames
    }

    fn earlier_frame(&self, head: EventIndex, note: &str) -> Option<FailureFrame> {
        let (part, [line, column], _, variables) = self.log.frames(head).next()?;
        Some(FailureFrame {
            function: part.name.clone(),
            file: part.file.to_string(),
            line,
            column,
            variables,
            note: Some(note.into()),
        })
    }
}
