//! What each statement calls, which spares the runtime some work.

use std::collections::HashMap;

use oxc_ast::AstKind;
use oxc_semantic::Semantic;
use oxc_span::{GetSpan, Span};

use crate::source::outline::{Outline, StatementKind};

/// What a call may run from the start of a statement to that of its next.
#[derive(Clone, Copy, Default)]
pub enum Calls {
    /// Nothing but getters and operators, so the process will not crash or hang here.
    #[default]
    None,
    One,
    Several,
}

impl Calls {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, only) | (only, Self::None) => only,
            _ => Self::Several,
        }
    }
}

/// By the span of each statement that runs.
pub fn by_statement(semantic: &Semantic, outline: &Outline) -> HashMap<Span, Calls> {
    let mut own = vec![Calls::None; outline.statements.len()];
    for kind in semantic.nodes().iter().map(|node| node.kind()) {
        let (calls, inside) = match kind {
            AstKind::CallExpression(call) => (Calls::One, call.span.end - 1),
            AstKind::NewExpression(new) => (Calls::One, new.span.start),
            AstKind::TaggedTemplateExpression(_) | AstKind::SpreadElement(_) => (Calls::Several, kind.span().start),
            AstKind::ForOfStatement(_) | AstKind::ArrayPattern(_) => (Calls::Several, kind.span().start),
            AstKind::ArrayAssignmentTarget(_) | AstKind::YieldExpression(_) => (Calls::Several, kind.span().start),
            _ => continue,
        };
        let mut above = outline.statement_and_above(outline.statement_at(inside));
        if let Some(statement) = above.find(|&index| outline.statements[index].runs()) {
            own[statement] = own[statement].and(calls);
        }
    }
    let is_loop = |index: &usize| outline.statements[*index].kind == StatementKind::Loop;
    // A loop's header runs again after any statement of its body, and a loop with an empty body may never end.
    let with_loops = |index: usize| match is_loop(&index) {
        true => Calls::Several,
        false => outline.enclosing(index).filter(is_loop).fold(own[index], |calls, above| calls.and(own[above])),
    };
    let running = outline.statements.iter().enumerate().filter(|(_, statement)| statement.runs());
    running.map(|(index, statement)| (statement.span, with_loops(index))).collect()
}
