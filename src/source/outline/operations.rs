//! The expressions whose values a recording logs, and how one is found again in a script that was made from it.

use oxc_ast::AstKind;
use oxc_ast::ast::{AssignmentTarget, Expression, MemberExpression};
use oxc_span::{GetSpan, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// A variable or a named property. A compiler turns one into the other.
    Read,
    Index,
    Call,
    Await,
    Write,
    /// The test of an `if`, a loop or a `switch`.
    Test,
    /// The test of `? :`, or the left side of `&&`, `||` or `??`.
    Choice,
}

/// An offset that source maps are likely to map, and that no other such operation has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Anchor {
    pub operation: Operation,
    pub offset: u32,
}

impl Operation {
    /// A node's operation, with the span that it is about: a write's target, a branch's test, else the node itself.
    pub fn of(node: AstKind) -> Option<(Anchor, Span)> {
        let whole = node.span();
        let (operation, offset, span) = match node {
            AstKind::IdentifierReference(_) | AstKind::ThisExpression(_) => (Self::Read, whole.start, whole),
            AstKind::StaticMemberExpression(member) => (Self::Read, member.property.span.start, whole),
            AstKind::PrivateFieldExpression(member) => (Self::Read, member.field.span.start, whole),
            AstKind::ComputedMemberExpression(member) => (Self::Index, member.expression.span().start, whole),
            AstKind::CallExpression(call) => (Self::Call, name_of(&call.callee), whole),
            AstKind::TaggedTemplateExpression(tagged) => (Self::Call, name_of(&tagged.tag), whole),
            AstKind::NewExpression(_) => (Self::Call, whole.start, whole),
            AstKind::AwaitExpression(_) | AstKind::YieldExpression(_) => (Self::Await, whole.start, whole),
            AstKind::BindingIdentifier(name) => {
                (Self::Write, whole.start, Span::sized(whole.start, name.name.len() as u32))
            }
            AstKind::AssignmentExpression(assignment) => {
                (Self::Write, target_name(&assignment.left), assignment.left.span())
            }
            AstKind::UpdateExpression(update) => {
                let target = update.argument.span();
                (Self::Write, update.argument.as_member_expression().map_or(target.start, member_name), target)
            }
            AstKind::IfStatement(statement) => (Self::Test, whole.start, statement.test.span()),
            AstKind::WhileStatement(statement) => (Self::Test, whole.start, statement.test.span()),
            AstKind::DoWhileStatement(statement) => (Self::Test, whole.start, statement.test.span()),
            AstKind::ForStatement(statement) => (Self::Test, whole.start, statement.test.as_ref()?.span()),
            AstKind::SwitchStatement(statement) => (Self::Test, whole.start, statement.discriminant.span()),
            AstKind::ConditionalExpression(choice) => {
                (Self::Choice, choice.consequent.span().start, choice.test.span())
            }
            AstKind::LogicalExpression(logical) => (Self::Choice, logical.right.span().start, logical.left.span()),
            _ => return None,
        };
        Some((Anchor { operation, offset }, span))
    }
}

/// Where the last name of a callee starts.
fn name_of(callee: &Expression) -> u32 {
    match callee.get_inner_expression() {
        Expression::SequenceExpression(sequence) => sequence.expressions.last().map_or(sequence.span.start, name_of),
        Expression::CallExpression(call) => name_of(&call.callee),
        inner => inner.as_member_expression().map_or(inner.span().start, member_name),
    }
}

fn target_name(target: &AssignmentTarget) -> u32 {
    target.as_member_expression().map_or(target.span().start, member_name)
}

fn member_name(member: &MemberExpression) -> u32 {
    match member {
        MemberExpression::StaticMemberExpression(member) => member.property.span.start,
        MemberExpression::PrivateFieldExpression(member) => member.field.span.start,
        MemberExpression::ComputedMemberExpression(member) => member.expression.span().start,
    }
}
