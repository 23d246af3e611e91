//! The points that only a stop on every throw, or one within a statement, needs.

use oxc_ast::AstKind;
use oxc_ast::ast::{Argument, Expression};
use oxc_semantic::AstNode;
use oxc_span::GetSpan;

use super::finder::Finder;
use super::point::Point;
use crate::source::outline::Operation;

impl Finder<'_> {
    pub fn for_stops(&mut self, node: &AstNode, function: usize) {
        let statement = node.span();
        let part = |part: &Expression| Point::LoopPart { statement, span: part.span() };
        let call = |arguments: &[Argument]| {
            let (anchor, _) = Operation::of(node.kind())?;
            let after_arguments = arguments.last().map_or(statement.end - 1, |last| last.span().end);
            Some(Point::Call {
                span: statement,
                name: anchor.offset,
                after_arguments,
                has_arguments: !arguments.is_empty(),
            })
        };
        let found = match node.kind() {
            AstKind::WhileStatement(repeated) => [Some(part(&repeated.test)), None],
            AstKind::DoWhileStatement(repeated) => [Some(part(&repeated.test)), None],
            AstKind::ForStatement(repeated) => [repeated.test.as_ref().map(part), repeated.update.as_ref().map(part)],
            AstKind::ForOfStatement(repeated) => {
                [Some(Point::LoopBody { statement, span: repeated.body.span() }), None]
            }
            AstKind::ForInStatement(repeated) => {
                [Some(Point::LoopBody { statement, span: repeated.body.span() }), None]
            }
            AstKind::CatchClause(clause) => [Some(Point::Handler { span: clause.body.span }), None],
            AstKind::CallExpression(called) => [call(&called.arguments), None],
            AstKind::NewExpression(new)
                if self.text[new.callee.span().end as usize..statement.end as usize].contains('(') =>
            {
                [call(&new.arguments), None]
            }
            _ => return,
        };
        found.into_iter().flatten().for_each(|point| self.add(function, point));
    }
}
