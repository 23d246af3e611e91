//! Works out where V8 starts each kind of statement.

use oxc_ast::ast::{Expression, ForStatement, ForStatementInit, VariableDeclaration};
use oxc_span::{GetSpan, Span};

use super::expressions::{earliest_start, lead, operator_span};

/// Which of V8's break locations runs first in a statement: the last in `last_in`, else the first in `within`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Start {
    pub within: Span,
    pub last_in: Option<Span>,
}

pub(super) fn first_in(within: Span) -> Option<Start> {
    Some(Start { within, last_in: None })
}

/// A pattern's defaults come first in the text, but the value is evaluated before them. `None` if nothing runs.
pub(super) fn of_declaration(declaration: &VariableDeclaration) -> Option<Start> {
    let first = declaration.declarations.iter().find(|one| one.init.is_some() || !declaration.kind.is_var());
    let first = first.filter(|_| !declaration.declare)?;
    first_in(Span::new(if first.init.is_some() { first.id.span().end } else { first.span.start }, first.span.end))
}

pub(super) fn of_for(statement: &ForStatement) -> Option<Start> {
    match statement.init.as_ref()? {
        ForStatementInit::VariableDeclaration(init) => of_declaration(init),
        init => first_in(init.span()),
    }
}

/// Where the value is already at hand, the only location is that of the return, past the end.
pub(super) fn of_expression_body(body: &Expression) -> Option<Start> {
    of_expression(body).map(|start| Start { within: Span::new(start.within.start, u32::MAX), ..start })
}

/// For an expression that no statement holds. V8 gives an optional chain no location.
pub(super) fn of_expression(expression: &Expression) -> Option<Start> {
    let lead = lead(expression);
    let is_chain = matches!(lead, Expression::ChainExpression(_));
    let within = Span::new(earliest_start(lead), expression.span().end);
    (!is_chain).then(|| Start { within, last_in: operator_span(lead) })
}
