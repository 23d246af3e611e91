//! Arithmetic expansion. Each error is the construct that makes the result unknown.

use brush_parser::ast::{ArithmeticExpr, ArithmeticTarget, BinaryOperator, UnaryAssignmentOperator, UnaryOperator};

use super::expansion::join_segments;
use super::state::Shell;
use crate::vitest::script::evaluator::Evaluator;
use crate::vitest::script::unknown::{create_placeholder, find_construct};

const CONSTRUCT: &str = "an unsupported arithmetic expression";
/// Bounds the recursion of the parser and of `evaluate_expression`.
const MAX_EXPRESSION_BYTES: usize = 256;

impl<'a> Evaluator<'a> {
    pub(super) fn evaluate_arithmetic(&mut self, source: &str, shell: &mut Shell<'a>) -> Result<i64, String> {
        let text = join_segments(&self.expand_operand(source, true, shell));
        let parse = || brush_parser::arithmetic::parse(&text).ok().filter(|_| find_construct(&text).is_none());
        if let Some(expression) = (text.len() <= MAX_EXPRESSION_BYTES).then(parse).flatten() {
            return evaluate_expression(&expression, shell);
        }
        let construct = find_construct(&text).unwrap_or(CONSTRUCT.into());
        // It may assign to a variable.
        if ["=", "++", "--"].iter().any(|operator| text.replace("==", "").replace("!=", "").contains(operator)) {
            shell.process.mark_unsupported(&construct);
        }
        Err(construct)
    }
}

fn evaluate_expression(expression: &ArithmeticExpr, shell: &mut Shell) -> Result<i64, String> {
    match expression {
        ArithmeticExpr::Literal(value) => Ok(*value),
        ArithmeticExpr::Reference(target) => read_target(target, shell),
        ArithmeticExpr::UnaryOp(operator, operand) => evaluate_expression(operand, shell).map(|value| match operator {
            UnaryOperator::UnaryPlus => value,
            UnaryOperator::UnaryMinus => value.wrapping_neg(),
            UnaryOperator::BitwiseNot => !value,
            UnaryOperator::LogicalNot => i64::from(value == 0),
        }),
        ArithmeticExpr::BinaryOp(operator, left, right) => match (operator, evaluate_expression(left, shell)?) {
            (BinaryOperator::LogicalAnd, 0) => Ok(0),
            (BinaryOperator::LogicalOr, left) if left != 0 => Ok(1),
            (_, left) => apply_operator(operator, left, evaluate_expression(right, shell)?),
        },
        ArithmeticExpr::Conditional(condition, consequent, alternative) => {
            let branch = if evaluate_expression(condition, shell)? != 0 { consequent } else { alternative };
            evaluate_expression(branch, shell)
        }
        ArithmeticExpr::Assignment(target, operand) => write_target(target, evaluate_expression(operand, shell), shell),
        ArithmeticExpr::BinaryAssignment(operator, target, operand) => {
            let value = evaluate_expression(operand, shell)
                .and_then(|right| apply_operator(operator, read_target(target, shell)?, right));
            write_target(target, value, shell)
        }
        ArithmeticExpr::UnaryAssignment(operator, target) => {
            use UnaryAssignmentOperator::{PostfixDecrement, PostfixIncrement, PrefixIncrement};
            let previous = read_target(target, shell);
            let step = if matches!(operator, PrefixIncrement | PostfixIncrement) { 1 } else { -1 };
            let next = write_target(target, previous.clone().map(|value| value.wrapping_add(step)), shell);
            if matches!(operator, PostfixIncrement | PostfixDecrement) { previous } else { next }
        }
    }
}

fn read_target(target: &ArithmeticTarget, shell: &Shell) -> Result<i64, String> {
    let ArithmeticTarget::Variable(name) = target else { return Err(CONSTRUCT.into()) };
    let text = shell.get_variable(name).filter(|text| !text.is_empty()).unwrap_or("0".into());
    // A leading zero would make it octal.
    let value = text.parse::<i64>().ok().filter(|value| value.to_string() == text);
    value.ok_or_else(|| find_construct(&text).unwrap_or(CONSTRUCT.into()))
}

fn write_target(target: &ArithmeticTarget, value: Result<i64, String>, shell: &mut Shell) -> Result<i64, String> {
    match target {
        ArithmeticTarget::Variable(name) => {
            shell.assign_variable(
                name,
                value.as_ref().map_or_else(|construct| create_placeholder(construct), i64::to_string),
            );
        }
        ArithmeticTarget::ArrayElement(..) => shell.process.mark_unsupported(CONSTRUCT),
    }
    value
}

fn apply_operator(operator: &BinaryOperator, left: i64, right: i64) -> Result<i64, String> {
    let exponent = u32::try_from(right).ok();
    let value = match operator {
        BinaryOperator::Add => left.checked_add(right),
        BinaryOperator::Subtract => left.checked_sub(right),
        BinaryOperator::Multiply => left.checked_mul(right),
        BinaryOperator::Divide => left.checked_div(right),
        BinaryOperator::Modulo => left.checked_rem(right),
        BinaryOperator::Power => exponent.and_then(|exponent| left.checked_pow(exponent)),
        BinaryOperator::ShiftLeft => exponent.and_then(|exponent| left.checked_shl(exponent)),
        BinaryOperator::ShiftRight => exponent.and_then(|exponent| left.checked_shr(exponent)),
        BinaryOperator::BitwiseAnd => Some(left & right),
        BinaryOperator::BitwiseOr => Some(left | right),
        BinaryOperator::BitwiseXor => Some(left ^ right),
        BinaryOperator::Comma => Some(right),
        BinaryOperator::LessThan => Some((left < right).into()),
        BinaryOperator::LessThanOrEqualTo => Some((left <= right).into()),
        BinaryOperator::GreaterThan => Some((left > right).into()),
        BinaryOperator::GreaterThanOrEqualTo => Some((left >= right).into()),
        BinaryOperator::Equals => Some((left == right).into()),
        BinaryOperator::NotEquals => Some((left != right).into()),
        BinaryOperator::LogicalAnd | BinaryOperator::LogicalOr => Some((right != 0).into()),
    };
    value.ok_or_else(|| CONSTRUCT.into())
}
