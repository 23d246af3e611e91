//! A call that throws while its parameters are bound. The log has no such call, so only the error's own stack shows it.

use super::origin::{Query, heading};
use super::run::{At, Run};
use crate::facts::{Bindings, Failure, FailureFrame, Suspect};
use crate::source::flow::{Cursor, Syntax};

pub struct ThrowingParameter<'a> {
    parameter: Cursor<'a>,
    index: usize,
    frame: FailureFrame,
    /// The call that the stack names below it, if that is of this very function.
    call: Option<Cursor<'a>>,
}

impl<'a> Run<'a> {
    /// `failure` still has the frames of its error's stack.
    pub fn throwing_parameter(&self, failure: &Failure, head: At) -> Option<ThrowingParameter<'a>> {
        let node_of = |frame: &FailureFrame| self.node_at(&frame.file, [frame.line, frame.column]);
        let (frame, statement) = (failure.frames.first()?, self.node(head.head)?);
        let (parameter, index) =
            node_of(frame)?.and_ancestors().take_while(|node| !node.is_function()).find_map(|node| {
                match node.syntax() {
                    &Syntax::Parameter { index, .. } => Some((node, index)),
                    _ => None,
                }
            })?;
        let is_of_function = |call: &Cursor| call.callee().and_then(Cursor::name) == frame.function.rsplit('.').next();
        // An error's stack says where it was made, and a default value may be thrown later.
        let is_throwing = |node: &Cursor| statement.contains(*node) && !matches!(statement.syntax(), Syntax::Throw(_));
        let caller = failure.frames.get(1).and_then(node_of).filter(is_throwing)?;
        let call = caller.and_ancestors().find(|node| node.callee().is_some());
        Some(ThrowingParameter { parameter, index, frame: frame.clone(), call: call.filter(is_of_function) })
    }
}

impl<'a> ThrowingParameter<'a> {
    /// What was passed for it, where the call shows that.
    pub fn argument(&self, run: &Run<'a>, at: At) -> Option<Query<'a>> {
        let argument = self.call?.items().take_while(|item| item.spread().is_none()).nth(self.index)?;
        Some(Query { value: run.sure_token(argument, at), ..Query::new(argument, at) })
    }

    pub fn suspect(&self, run: &Run, at: At) -> Suspect {
        let is_missing =
            |call: Cursor| call.items().len() <= self.index && call.items().all(|it| it.spread().is_none());
        let missing = if self.call.is_some_and(is_missing) { " The call does not pass that argument." } else { "" };
        Suspect {
            file: self.frame.file.clone(),
            line: self.frame.line,
            function: self.frame.function.clone(),
            step: run.log.step_number(at.head),
            call: run.log.call(at.head).number,
            reason: format!("It threw here, as this parameter was bound.{missing} The step and call are its caller's."),
            expression: heading(self.parameter).into(),
            outcome: None,
            values: Bindings::new(),
        }
    }
}
