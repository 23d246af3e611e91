//! Where V8 starts an expression that no statement holds: at its outermost operator or call, not its first character.

use oxc_ast::ast::{BinaryOperator, ChainElement, Expression};
use oxc_span::{GetSpan, Span};

/// The part of an expression whose position V8 takes for the whole.
pub(super) fn lead<'e, 'a>(expression: &'e Expression<'a>) -> &'e Expression<'a> {
    // Vite calls an import as `(0, module.name)(…)`. The `0` makes no code, so the start passes to `name`.
    let unbound = std::iter::successors(Some(expression), |&part| evaluated_first(part)).find_map(|part| match part {
        Expression::SequenceExpression(sequence) if sequence.expressions[0].is_literal() => sequence.expressions.get(1),
        _ => None,
    });
    let mut lead = unbound.unwrap_or(expression);
    while let Some(operand) = leading_operand(lead) {
        lead = operand;
    }
    lead
}

fn evaluated_first<'e, 'a>(expression: &'e Expression<'a>) -> Option<&'e Expression<'a>> {
    match expression {
        Expression::CallExpression(call) => Some(&call.callee),
        Expression::TaggedTemplateExpression(tagged) => Some(&tagged.tag),
        Expression::LogicalExpression(logical) => Some(&logical.left),
        Expression::BinaryExpression(binary) => Some(&binary.left),
        Expression::ConditionalExpression(conditional) => Some(&conditional.test),
        Expression::SequenceExpression(sequence) => sequence.expressions.first(),
        Expression::UnaryExpression(unary) => Some(&unary.argument),
        Expression::AwaitExpression(awaited) => Some(&awaited.argument),
        Expression::UpdateExpression(update) => Some(update.argument.as_member_expression()?.object()),
        Expression::AssignmentExpression(assignment) => match assignment.left.as_member_expression() {
            Some(member) => Some(member.object()),
            None => assignment.operator.is_assign().then_some(&assignment.right),
        },
        Expression::ChainExpression(chain) => match &chain.expression {
            ChainElement::CallExpression(call) => Some(&call.callee),
            element => Some(element.as_member_expression()?.object()),
        },
        _ => Some(expression.as_member_expression()?.object()),
    }
}

/// V8 makes one node of a run of one operator, at its first operand. A pair with a comma is at its second.
fn leading_operand<'e, 'a>(expression: &'e Expression<'a>) -> Option<&'e Expression<'a>> {
    if let Expression::SequenceExpression(sequence) = expression {
        return sequence.expressions.get(usize::from(sequence.expressions.len() == 2));
    }
    let (operator, _) = joined(expression)?;
    let left_of =
        |&part: &&'e Expression<'a>| joined(part).filter(|(other, _)| *other == operator).map(|(_, left)| left);
    std::iter::successors(Some(expression), left_of).skip(2).last()
}

/// The operator and left operand, where a run of that operator becomes one node.
fn joined<'e, 'a>(expression: &'e Expression<'a>) -> Option<(&'static str, &'e Expression<'a>)> {
    match expression {
        Expression::LogicalExpression(logical) => Some((logical.operator.as_str(), &logical.left)),
        Expression::BinaryExpression(binary) => {
            let operator = binary.operator;
            let joins = (operator.is_arithmetic() && operator != BinaryOperator::Exponential) || operator.is_bitwise();
            joins.then_some((operator.as_str(), &binary.left))
        }
        _ => None,
    }
}

/// No break location before this offset is the expression's own. That of `??` is at its right operand.
pub(super) fn earliest_start(expression: &Expression) -> u32 {
    match expression {
        Expression::LogicalExpression(logical) if logical.operator.is_coalesce() => logical.left.span().end,
        _ => expression.span().start,
    }
}

/// A span whose last break location is the expression's own. `None` where that is its first.
pub(super) fn operator_span(expression: &Expression) -> Option<Span> {
    let (start, end) = match expression {
        Expression::CallExpression(call) => {
            (call.span.start, call.arguments.first().map_or(call.span.end, |first| first.span().start))
        }
        Expression::TaggedTemplateExpression(tagged) => (tagged.span.start, tagged.quasi.span.start + 1),
        Expression::StaticMemberExpression(member) => (member.object.span().end, member.span.end),
        Expression::PrivateFieldExpression(member) => (member.object.span().end, member.span.end),
        Expression::ComputedMemberExpression(member) => (member.object.span().end, member.expression.span().start),
        Expression::AssignmentExpression(assignment) => (assignment.left.span().end, assignment.right.span().start),
        Expression::LogicalExpression(logical) => (logical.left.span().end, logical.right.span().start),
        Expression::BinaryExpression(binary) => (binary.left.span().end, binary.right.span().start),
        Expression::UpdateExpression(update) => (update.span.start, update.span.end),
        _ => return None,
    };
    Some(Span::new(start, end))
}
