//! Evaluates an expression over recorded values, where those are enough. It runs no code, and never guesses.

mod operand;

use oxc_allocator::Allocator;
use oxc_ast::ast::{
    BinaryOperator, ChainElement, Expression as Node, LogicalOperator, MemberExpression, UnaryOperator,
};
use oxc_parser::Parser;
use oxc_span::SourceType;

use self::operand::Operand;
use crate::facts::{Bindings, Detail, Value};
use crate::source::Expression;

/// An expression that is parsed once, for any number of steps.
pub struct Evaluator<'a> {
    root: Option<Node<'a>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(arena: &'a Allocator, expression: &Expression) -> Self {
        let text = arena.alloc_str(&expression.text);
        Self { root: Parser::new(arena, text, SourceType::mjs()).parse_expression().ok() }
    }

    /// `None` if only running the code can tell: it calls something, or needs what was not recorded.
    pub fn value(&self, variables: &Bindings) -> Option<Value> {
        match self.root.as_ref()? {
            Node::Identifier(name)
                if let Some(unset) = variables.get(name.name.as_str()).filter(|value| value.is_in_dead_zone()) =>
            {
                Some(unset.clone())
            }
            root => Some(evaluate(root, variables)?.into()),
        }
    }
}

pub fn from_recorded(expression: &Expression, variables: &Bindings) -> Option<Value> {
    Evaluator::new(&Allocator::default(), expression).value(variables)
}

/// `None` if that cannot be told, as of a value that is hidden.
pub fn is_truthy(value: &Value) -> Option<bool> {
    Operand::of(value)?.is_truthy()
}

/// Whether a value has so many levels of members, as far as it has any.
pub fn has_levels(value: &Value, levels: u32) -> bool {
    let Some(detail) = value.detail().filter(|_| levels > 0) else { return true };
    !is_outline(&detail) && detail.into_members().iter().all(|member| has_levels(&member.value, levels - 1))
}

/// Whether it has members, of which none was recorded.
pub fn is_outline(detail: &Detail) -> bool {
    let counts = [detail.items.as_ref().map(Vec::len), detail.entries.as_ref().map(Vec::len)];
    let has_none =
        counts.into_iter().chain([detail.fields.as_ref().map(|fields| fields.len())]).flatten().all(|count| count == 0);
    detail.cut && has_none && detail.kind != crate::facts::Kind::String
}

fn evaluate(node: &Node, variables: &Bindings) -> Option<Operand> {
    let inner = |node| evaluate(node, variables);
    match node {
        Node::Identifier(name) => match (variables.get(name.name.as_str()), name.name.as_str()) {
            (Some(value), _) => Operand::of(value),
            (None, "undefined") => Some(Operand::Undefined),
            (None, "NaN") => Some(Operand::Number(f64::NAN)),
            (None, "Infinity") => Some(Operand::Number(f64::INFINITY)),
            _ => None,
        },
        Node::ThisExpression(_) => Operand::of(variables.get("this")?),
        Node::NullLiteral(_) => Some(Operand::Null),
        Node::BooleanLiteral(literal) => Some(Operand::Boolean(literal.value)),
        Node::NumericLiteral(literal) => Some(Operand::Number(literal.value)),
        Node::StringLiteral(literal) => Some(Operand::String(literal.value.as_str()?.into())),
        Node::ParenthesizedExpression(wrapped) => inner(&wrapped.expression),
        Node::TemplateLiteral(template) => {
            let mut text = String::new();
            for (index, part) in template.quasis.iter().enumerate() {
                text += part.value.cooked?.as_str()?;
                text += &template.expressions.get(index).map_or(Some(String::new()), |node| inner(node)?.text())?;
            }
            Some(Operand::String(text))
        }
        Node::ConditionalExpression(choice) => {
            inner(if inner(&choice.test)?.is_truthy()? { &choice.consequent } else { &choice.alternate })
        }
        Node::LogicalExpression(logical) => {
            let left = inner(&logical.left)?;
            let is_decided = match logical.operator {
                LogicalOperator::And => !left.is_truthy()?,
                LogicalOperator::Or => left.is_truthy()?,
                LogicalOperator::Coalesce => !left.is_nullish(),
            };
            if is_decided { Some(left) } else { inner(&logical.right) }
        }
        Node::UnaryExpression(unary) => match (unary.operator, inner(&unary.argument)?) {
            (UnaryOperator::LogicalNot, operand) => Some(Operand::Boolean(!operand.is_truthy()?)),
            (UnaryOperator::UnaryNegation, Operand::Number(number)) => Some(Operand::Number(-number)),
            (UnaryOperator::Typeof, operand) => Some(Operand::String(operand.type_name()?.into())),
            _ => None,
        },
        Node::BinaryExpression(binary) => combine(binary.operator, inner(&binary.left)?, inner(&binary.right)?),
        Node::ChainExpression(chain) if !matches!(chain.expression, ChainElement::CallExpression(_)) => {
            Some(read(chain.expression.as_member_expression()?, variables)?.unwrap_or(Operand::Undefined))
        }
        _ => read(node.as_member_expression()?, variables)?,
    }
}

/// The inner `None` is an optional chain that has stopped short.
fn read(member: &MemberExpression, variables: &Bindings) -> Option<Option<Operand>> {
    let holder = match member.object().as_member_expression() {
        Some(inner) => read(inner, variables)?,
        None => Some(evaluate(member.object(), variables)?),
    };
    let Some(holder) = holder.filter(|holder| !member.optional() || !holder.is_nullish()) else {
        return Some(None);
    };
    let key = match member {
        MemberExpression::StaticMemberExpression(member) => member.property.name.to_string(),
        MemberExpression::PrivateFieldExpression(member) => format!("#{}", member.field.name),
        // Private fields and symbols are recorded under such names.
        MemberExpression::ComputedMemberExpression(member) => {
            evaluate(&member.expression, variables)?.text().filter(|key| !key.starts_with(['#', '[']))?
        }
    };
    holder.member(&key).map(Some)
}

fn combine(operator: BinaryOperator, left: Operand, right: Operand) -> Option<Operand> {
    use BinaryOperator::*;
    use Operand::{Boolean, Number};
    let order = || match (&left, &right) {
        (Number(left), Number(right)) => Some(left.partial_cmp(right)),
        (Operand::String(left), Operand::String(right)) => Some(Some(left.encode_utf16().cmp(right.encode_utf16()))),
        _ => None,
    };
    Some(match (operator, &left, &right) {
        (StrictEquality | StrictInequality, ..) => Boolean(left.is_identical(&right)? == (operator == StrictEquality)),
        (Equality | Inequality, ..) => Boolean(left.is_loosely_equal(&right)? == (operator == Equality)),
        (LessThan, ..) => Boolean(order()?.is_some_and(|order| order.is_lt())),
        (LessEqualThan, ..) => Boolean(order()?.is_some_and(|order| order.is_le())),
        (GreaterThan, ..) => Boolean(order()?.is_some_and(|order| order.is_gt())),
        (GreaterEqualThan, ..) => Boolean(order()?.is_some_and(|order| order.is_ge())),
        (Addition, Number(left), Number(right)) => Number(left + right),
        (Subtraction, Number(left), Number(right)) => Number(left - right),
        (Multiplication, Number(left), Number(right)) => Number(left * right),
        (Division, Number(left), Number(right)) => Number(left / right),
        (Remainder, Number(left), Number(right)) => Number(left % right),
        (Addition, Operand::String(_), _) | (Addition, _, Operand::String(_)) => {
            Operand::String(left.text()? + &right.text()?)
        }
        _ => return None,
    })
}
