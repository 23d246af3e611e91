//! The points of the expressions whose values are logged, and of those that suspend a call.

use oxc_ast::AstKind;
use oxc_ast::ast::{AssignmentExpression, Expression, UpdateOperator};
use oxc_semantic::AstNode;
use oxc_span::GetSpan;

use super::super::position::{Quoted, is_plain_value, own_position, quoted, starts_with_call};
use super::finder::Finder;
use super::point::Point;
use crate::facts::SiteKind;
use crate::source::outline::{Operation, holds};

impl Finder<'_> {
    pub fn expression(&mut self, node: &AstNode, function: usize) {
        let nodes = self.semantic.nodes();
        let (kind, span) = (node.kind(), node.span());
        let Some((anchor, subject)) = Operation::of(kind) else { return };
        let parent = nodes.parent_kind(node.id());
        let quoted = || quoted(node.id(), nodes);
        let (is_call, position) = (starts_with_call(kind), own_position(kind).filter(|_| subject == span));
        let value = |role| Point::Value { span: subject, anchor, kind: role, is_name: false, is_call, position };
        let write = |span, name: Option<&str>, step| {
            let binding = name.and_then(|name| self.outline.lookup(name, subject.start, function));
            Point::Write { span, anchor, binding, step }
        };
        let point = match kind {
            AstKind::AwaitExpression(awaited) => {
                let operand = Some(awaited.argument.span());
                Point::Pause { span, operand, anchor, quoted: quoted(), is_delegating: false }
            }
            AstKind::YieldExpression(yielded) => {
                self.points.traits[function].leaves_unseen |= yielded.delegate;
                let operand = yielded.argument.as_ref().map(GetSpan::span);
                Point::Pause { span, operand, anchor, quoted: quoted(), is_delegating: yielded.delegate }
            }
            AstKind::BindingIdentifier(_) => return,
            _ if anchor.operation == Operation::Test => value(SiteKind::Branch),
            AstKind::IdentifierReference(_) | AstKind::ThisExpression(_) if !self.is_operand_worth_logging(node) => {
                return;
            }
            _ if quoted() != Quoted::No => return,
            AstKind::CallExpression(call) if call.callee.is_super() => Point::Super { span },
            AstKind::AssignmentExpression(assignment)
                if assignment.operator.is_logical() && self.names_a_function(assignment) =>
            {
                return;
            }
            AstKind::AssignmentExpression(assignment) if assignment.operator.is_logical() => {
                write(assignment.right.span(), assigned_name(assignment), 0)
            }
            AstKind::AssignmentExpression(assignment) => write(span, assigned_name(assignment), 0),
            AstKind::UpdateExpression(update) => {
                let step = if update.operator == UpdateOperator::Increment { 1 } else { -1 };
                let name = update.argument.get_identifier_name().filter(|_| !update.argument.is_member_expression());
                write(span, name, if update.prefix { 0 } else { step })
            }
            _ if anchor.operation == Operation::Choice => value(SiteKind::Branch),
            _ if !is_plain_value(node.id(), nodes) || self.is_in_naming_target(node) => return,
            AstKind::IdentifierReference(_) | AstKind::ThisExpression(_) => {
                Point::Value { span, anchor, kind: SiteKind::Read, is_name: true, is_call, position }
            }
            _ if anchor.operation != Operation::Call => value(SiteKind::Read),
            _ if matches!(parent, AstKind::ExpressionStatement(_)) => return,
            _ => value(SiteKind::Result),
        };
        self.add(function, point);
    }

    /// A step has the variables, so a name is logged only as a key, or as the object that is written to.
    fn is_operand_worth_logging(&self, node: &AstNode) -> bool {
        let nodes = self.semantic.nodes();
        let Some(member) = nodes.parent_kind(node.id()).as_member_expression_kind() else { return false };
        let member_id = nodes.parent_id(node.id());
        let is_target = match nodes.parent_kind(member_id) {
            AstKind::AssignmentExpression(assignment) => assignment.left.span() == nodes.kind(member_id).span(),
            above => matches!(above, AstKind::UpdateExpression(_)),
        };
        is_target || member.object().span() != node.span()
    }

    /// Whether this is in the target of an assignment that names a function.
    fn is_in_naming_target(&self, node: &AstNode) -> bool {
        let mut above = self.semantic.nodes().ancestor_kinds(node.id());
        matches!(above.find(|kind| !kind.is_member_expression_kind()), Some(AstKind::AssignmentExpression(assignment))
            if holds(assignment.left.span(), node.span().start) && self.names_a_function(assignment))
    }

    /// In a stack, V8 calls the function in `a.b = function () {}` by all the names that come before it.
    fn names_a_function(&self, assignment: &AssignmentExpression) -> bool {
        let functions = &self.outline.functions[1..];
        let next = functions.get(functions.partition_point(|one| one.span.start < assignment.right.span().start));
        match assignment.right {
            Expression::ClassExpression(_) => true,
            Expression::CallExpression(_) | Expression::NewExpression(_) | Expression::AwaitExpression(_) => false,
            _ => next.is_some_and(|function| function.span.start < assignment.span.end),
        }
    }
}

fn assigned_name<'a>(assignment: &AssignmentExpression<'a>) -> Option<&'a str> {
    assignment.left.get_identifier_name().filter(|_| !assignment.left.is_member_expression())
}
