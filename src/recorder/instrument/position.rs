//! Whether an expression can be wrapped in a call without the program being able to tell.

use oxc_ast::AstKind;
use oxc_ast::ast::{AssignmentTarget, BindingPattern, Expression, UnaryOperator};
use oxc_semantic::{AstNodes, NodeId};
use oxc_span::{GetSpan, Span};

use crate::source::outline::Operation;

/// V8 spells out some expressions in its messages, as in `a.b is not a function`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoted {
    No,
    /// It is part of a callee, or of what an object pattern takes apart.
    Yes,
    /// It is part of what is iterated. V8 words that message by the kind of the expression, too.
    Iterated,
}

pub fn quoted(node: NodeId, nodes: &AstNodes) -> Quoted {
    let mut span = nodes.kind(node).span();
    let mut found = Quoted::No;
    for above in nodes.ancestors(node) {
        let is = |child: &Expression| child.span() == span;
        let taken_apart = |is_array: bool| if is_array { Quoted::Iterated } else { Quoted::Yes };
        let by_pattern = |pattern: &BindingPattern| match pattern {
            BindingPattern::BindingIdentifier(_) => found,
            _ => taken_apart(pattern.is_array_pattern()),
        };
        let by_target =
            |target: &AssignmentTarget| taken_apart(matches!(target, AssignmentTarget::ArrayAssignmentTarget(_)));
        match above.kind() {
            AstKind::CallExpression(call) if is(&call.callee) => found = Quoted::Yes,
            AstKind::NewExpression(new) if is(&new.callee) => found = Quoted::Yes,
            AstKind::TaggedTemplateExpression(tagged) if is(&tagged.tag) => found = Quoted::Yes,
            AstKind::SpreadElement(_) if !matches!(nodes.parent_kind(above.id()), AstKind::ObjectExpression(_)) => {
                return Quoted::Iterated;
            }
            AstKind::YieldExpression(yielded) if yielded.delegate => return Quoted::Iterated,
            AstKind::ForOfStatement(statement) if is(&statement.right) => return Quoted::Iterated,
            AstKind::VariableDeclarator(declarator) => return by_pattern(&declarator.id),
            AstKind::AssignmentPattern(default) => return by_pattern(&default.left),
            AstKind::AssignmentTargetWithDefault(default) if default.binding.is_assignment_target_pattern() => {
                return by_target(&default.binding);
            }
            AstKind::AssignmentExpression(assignment) if assignment.left.is_assignment_target_pattern() => {
                return by_target(&assignment.left);
            }
            // These have no position of their own, and an error in them would take that of the wrapping call.
            AstKind::UnaryExpression(unary) if unary.operator == UnaryOperator::Delete => found = Quoted::Yes,
            AstKind::Class(_) => found = Quoted::Yes,
            // Arguments are printed as `(...)`, and an operand of `await` or `yield` not at all.
            AstKind::CallExpression(_) | AstKind::NewExpression(_) | AstKind::TaggedTemplateExpression(_) => break,
            AstKind::AwaitExpression(_) | AstKind::YieldExpression(_) | AstKind::ArrowFunctionExpression(_) => break,
            kind if kind.is_statement() => break,
            _ => {}
        }
        span = above.span();
    }
    found
}

/// Whether an expression is used only for its value: it is no target, and no link within an optional chain.
pub fn is_plain_value(node: NodeId, nodes: &AstNodes) -> bool {
    let span = nodes.kind(node).span();
    let is_plain = match nodes.parent_kind(node) {
        AstKind::ChainExpression(_) => return is_plain_value(nodes.parent_id(node), nodes),
        AstKind::AssignmentExpression(assignment) => assignment.left.span() != span,
        AstKind::AssignmentTargetWithDefault(default) => default.binding.span() != span,
        AstKind::ForInStatement(statement) => statement.left.span() != span,
        AstKind::ForOfStatement(statement) => statement.left.span() != span,
        AstKind::UnaryExpression(unary) => unary.operator != UnaryOperator::Delete,
        AstKind::UpdateExpression(_) | AstKind::ArrayAssignmentTarget(_) => false,
        AstKind::AssignmentTargetRest(_) | AstKind::AssignmentTargetPropertyProperty(_) => false,
        _ => true,
    };
    is_plain && !is_link_of_chain(node, nodes)
}

/// V8 places an error in `f().a` at the dot, and one in `(f()).a` or `b.a` at the name.
pub fn starts_with_call(node: AstKind) -> bool {
    let Some(member) = node.as_member_expression_kind() else { return matches!(node, AstKind::CallExpression(_)) };
    let mut object = member.object();
    // An operand that starts later than the whole is in parentheses.
    while object.span().start == node.span().start {
        match object.as_member_expression() {
            Some(inner) => object = inner.object(),
            None => return matches!(object, Expression::CallExpression(_)),
        }
    }
    false
}

/// Where V8 places a read or a call. An error in what has no position, such as the `++` of `a.b.c++`, gets the latest.
pub fn own_position(node: AstKind) -> Option<u32> {
    match node {
        AstKind::ComputedMemberExpression(member) => Some(member.object.span().end),
        _ => Operation::of(node).map(|(anchor, _)| anchor.offset).filter(|&offset| offset != node.span().start),
    }
}

fn is_link_of_chain(node: NodeId, nodes: &AstNodes) -> bool {
    let mut span = nodes.kind(node).span();
    for above in nodes.ancestor_kinds(node) {
        match first_operand(above) {
            Some(first) if first == span => span = above.span(),
            _ => return matches!(above, AstKind::ChainExpression(_)),
        }
    }
    false
}

fn first_operand(node: AstKind) -> Option<Span> {
    match node {
        AstKind::CallExpression(call) => Some(call.callee.span()),
        _ => Some(node.as_member_expression_kind()?.object().span()),
    }
}
