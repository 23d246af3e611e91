//! The conditions of `test`, `[ … ]` and `[[ … ]]`.

use brush_parser::ast::{BinaryPredicate, ExtendedTestExpr, TestExpr, UnaryPredicate};

use super::pattern::matches_pattern;
use super::state::{Dialect, Shell};
use crate::vitest::script::evaluator::Evaluator;
use crate::vitest::script::process::Status;
use crate::vitest::script::unknown::{find_construct, find_first_construct};

/// Bounds the recursion of the parser.
const MAX_TEST_ARGUMENTS: usize = 32;

impl<'a> Evaluator<'a> {
    pub(super) fn evaluate_test(&self, arguments: &[String], shell: &Shell) -> Status {
        if let Some(construct) = find_first_construct(arguments) {
            return Status::Unknown(construct);
        }
        // Dash rejects it, and BusyBox accepts it.
        if shell.dialect == Dialect::Posix && arguments.iter().any(|argument| argument == "==") {
            return Status::Unknown("`==` in a POSIX `test`".into());
        }
        match (arguments.len() <= MAX_TEST_ARGUMENTS).then(|| brush_parser::test_command::parse(arguments)) {
            Some(Ok(expression)) => self.evaluate_test_expression(&expression, shell),
            // An empty unquoted variable is the usual cause, as in `[ $CI = true ]`.
            Some(Err(_)) if arguments.len() == 2 => Status::Code(2),
            _ => Status::from_program("test"),
        }
    }

    fn evaluate_test_expression(&self, expression: &TestExpr, shell: &Shell) -> Status {
        let evaluate = |operand| self.evaluate_test_expression(operand, shell);
        match expression {
            TestExpr::False => Status::FAILURE,
            TestExpr::Literal(text) => Status::from_bool(!text.is_empty()),
            TestExpr::And(left, right) => evaluate(left).combine(evaluate(right)),
            TestExpr::Or(left, right) => evaluate(left).negate().combine(evaluate(right).negate()).negate(),
            TestExpr::Not(operand) => evaluate(operand).negate(),
            TestExpr::Parenthesized(operand) => evaluate(operand),
            TestExpr::UnaryTest(predicate, operand) => self.apply_unary_predicate(predicate, operand, shell),
            TestExpr::BinaryTest(predicate, left, right) => apply_binary_predicate(predicate, left, right),
        }
    }

    pub(super) fn evaluate_extended_test(&mut self, expression: &ExtendedTestExpr, shell: &mut Shell<'a>) -> Status {
        use BinaryPredicate::{StringDoesNotExactlyMatchPattern, StringExactlyMatchesPattern};
        match expression {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                let mut status = self.evaluate_extended_test(left, shell);
                let needs_right = self.resolve_status(&mut status) == matches!(expression, ExtendedTestExpr::And(..));
                if needs_right { self.evaluate_extended_test(right, shell) } else { status }
            }
            ExtendedTestExpr::Not(operand) => self.evaluate_extended_test(operand, shell).negate(),
            ExtendedTestExpr::Parenthesized(operand) => self.evaluate_extended_test(operand, shell),
            ExtendedTestExpr::UnaryTest(predicate, operand) => {
                let operand = self.expand_text(&operand.value, shell);
                self.apply_unary_predicate(predicate, &operand, shell)
            }
            ExtendedTestExpr::BinaryTest(
                predicate @ (StringExactlyMatchesPattern | StringDoesNotExactlyMatchPattern),
                left,
                right,
            ) => {
                let (text, pattern) = (self.expand_text(&left.value, shell), self.expand_pattern(&right.value, shell));
                let status = matches_pattern(&pattern, &text).map_or_else(Status::Unknown, Status::from_bool);
                if matches!(predicate, StringExactlyMatchesPattern) { status } else { status.negate() }
            }
            ExtendedTestExpr::BinaryTest(predicate, left, right) => {
                let operands = [left, right].map(|operand| self.expand_text(&operand.value, shell));
                find_first_construct(&operands)
                    .map_or_else(|| apply_binary_predicate(predicate, &operands[0], &operands[1]), Status::Unknown)
            }
        }
    }

    fn apply_unary_predicate(&self, predicate: &UnaryPredicate, operand: &str, shell: &Shell) -> Status {
        if let Some(construct) = find_construct(operand) {
            return Status::Unknown(construct);
        }
        let path = shell.process.directory.join(operand);
        let metadata = path.metadata().ok().filter(|_| !operand.is_empty());
        Status::from_bool(match predicate {
            UnaryPredicate::StringHasZeroLength => operand.is_empty(),
            UnaryPredicate::StringHasNonZeroLength => !operand.is_empty(),
            UnaryPredicate::ShellVariableIsSetAndAssigned => shell.get_variable(operand).is_some(),
            _ if let Some(construct) = self.find_writer(&path) => return Status::Unknown(construct),
            UnaryPredicate::FileExists | UnaryPredicate::FileExistsAndIsReadable => metadata.is_some(),
            UnaryPredicate::FileExistsAndIsRegularFile => metadata.is_some_and(|metadata| metadata.is_file()),
            UnaryPredicate::FileExistsAndIsDir => metadata.is_some_and(|metadata| metadata.is_dir()),
            UnaryPredicate::FileExistsAndIsNotZeroLength => metadata.is_some_and(|metadata| metadata.len() > 0),
            UnaryPredicate::FileExistsAndIsSymlink => path.is_symlink(),
            UnaryPredicate::FileExistsAndIsExecutable if metadata.is_none() => false,
            _ => return Status::Unknown(format!("the condition `{predicate}`")),
        })
    }
}

fn apply_binary_predicate(predicate: &BinaryPredicate, left: &str, right: &str) -> Status {
    use BinaryPredicate::*;
    let ordering = left.parse::<i64>().ok().zip(right.parse::<i64>().ok()).map(|(left, right)| left.cmp(&right));
    Status::from_bool(match (predicate, ordering) {
        (StringExactlyMatchesString | StringExactlyMatchesPattern, _) => left == right,
        (StringDoesNotExactlyMatchString | StringDoesNotExactlyMatchPattern, _) => left != right,
        (ArithmeticEqualTo, Some(ordering)) => ordering.is_eq(),
        (ArithmeticNotEqualTo, Some(ordering)) => ordering.is_ne(),
        (ArithmeticLessThan, Some(ordering)) => ordering.is_lt(),
        (ArithmeticLessThanOrEqualTo, Some(ordering)) => ordering.is_le(),
        (ArithmeticGreaterThan, Some(ordering)) => ordering.is_gt(),
        (ArithmeticGreaterThanOrEqualTo, Some(ordering)) => ordering.is_ge(),
        _ => return Status::Unknown(format!("the condition `{predicate}`")),
    })
}
