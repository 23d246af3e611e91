//! Parameter expansion.

use brush_parser::word::{Parameter, ParameterExpr, ParameterTestType, SpecialParameter, SubstringMatchKind};

use super::expansion::{Segment, join_segments};
use super::pattern::{compile_pattern, has_wildcard};
use super::state::{Dialect, Shell};
use crate::vitest::script::evaluator::Evaluator;
use crate::vitest::script::process::Status;
use crate::vitest::script::unknown::{create_placeholder, find_construct, find_first_construct};

/// Removing a prefix or suffix takes one match per character.
const MAX_TRIMMED_BYTES: usize = 4096;

impl<'a> Evaluator<'a> {
    pub(super) fn expand_parameter(
        &mut self,
        expression: &ParameterExpr,
        is_quoted: bool,
        shell: &mut Shell<'a>,
    ) -> Vec<Segment> {
        self.try_expand_parameter(expression, is_quoted, shell)
            .unwrap_or_else(|construct| vec![Segment::from_construct(&construct)])
    }

    /// The error is the construct that makes the result unknown.
    fn try_expand_parameter(
        &mut self,
        expression: &ParameterExpr,
        is_quoted: bool,
        shell: &mut Shell<'a>,
    ) -> Result<Vec<Segment>, String> {
        use ParameterExpr as Expr;
        let is_bash = shell.dialect == Dialect::Bash;
        let text = match expression {
            Expr::Parameter { parameter, indirect: false } => return Ok(expand_value(parameter, is_quoted, shell)),
            Expr::UseDefaultValues { parameter, indirect: false, test_type, default_value } => {
                if is_set(parameter, test_type, shell)? {
                    return Ok(expand_value(parameter, is_quoted, shell));
                }
                return Ok(self.expand_optional_operand(default_value, is_quoted, shell));
            }
            Expr::UseAlternativeValue { parameter, indirect: false, test_type, alternative_value } => {
                let operand = if is_set(parameter, test_type, shell)? { alternative_value } else { &None };
                return Ok(self.expand_optional_operand(operand, is_quoted, shell));
            }
            Expr::AssignDefaultValues {
                parameter: parameter @ Parameter::Named(name),
                indirect: false,
                test_type,
                default_value,
            } => {
                if !is_set(parameter, test_type, shell)? {
                    let value = join_segments(&self.expand_optional_operand(default_value, is_quoted, shell));
                    shell.assign_variable(name, value);
                }
                return Ok(expand_value(parameter, is_quoted, shell));
            }
            Expr::IndicateErrorIfNullOrUnset { parameter, indirect: false, test_type, .. } => {
                if is_set(parameter, test_type, shell) == Ok(false) {
                    shell
                        .process
                        .mark_unsupported(format!("the required parameter `{parameter}`, for which it has no value"));
                }
                return Ok(expand_value(parameter, is_quoted, shell));
            }
            Expr::ParameterLength { parameter, indirect: false } => match get_elements(parameter, shell) {
                Some(elements) if is_bash => count_elements(&elements),
                _ => Some(get_known_scalar(parameter, shell)?)
                    .filter(|value| value.is_ascii())
                    .ok_or("the length of non-ASCII text")?
                    .len()
                    .to_string(),
            },
            Expr::RemoveSmallestPrefixPattern { parameter, indirect: false, pattern }
            | Expr::RemoveLargestPrefixPattern { parameter, indirect: false, pattern }
            | Expr::RemoveSmallestSuffixPattern { parameter, indirect: false, pattern }
            | Expr::RemoveLargestSuffixPattern { parameter, indirect: false, pattern } => {
                let value = get_known_scalar(parameter, shell)?;
                let regex = compile_pattern(&self.expand_pattern(pattern.as_deref().unwrap_or_default(), shell))?;
                if value.len() > MAX_TRIMMED_BYTES {
                    return Err(format!("a pattern match in more than {MAX_TRIMMED_BYTES} bytes"));
                }
                let mut splits = (0..=value.len()).filter_map(|index| value.split_at_checked(index));
                let remove_prefix = |(prefix, suffix): (&str, &str)| regex.is_match(prefix).then(|| suffix.to_owned());
                let remove_suffix = |(prefix, suffix): (&str, &str)| regex.is_match(suffix).then(|| prefix.to_owned());
                let trimmed = match expression {
                    Expr::RemoveSmallestPrefixPattern { .. } => splits.find_map(remove_prefix),
                    Expr::RemoveLargestPrefixPattern { .. } => splits.rev().find_map(remove_prefix),
                    Expr::RemoveSmallestSuffixPattern { .. } => splits.rev().find_map(remove_suffix),
                    _ => splits.find_map(remove_suffix),
                };
                trimmed.unwrap_or(value)
            }
            Expr::UppercasePattern { parameter, indirect: false, pattern: None } if is_bash => {
                get_known_scalar(parameter, shell)?.to_uppercase()
            }
            Expr::LowercasePattern { parameter, indirect: false, pattern: None } if is_bash => {
                get_known_scalar(parameter, shell)?.to_lowercase()
            }
            Expr::ReplaceSubstring { parameter, indirect: false, pattern, replacement, match_kind } if is_bash => {
                let value = get_known_scalar(parameter, shell)?;
                let replacement = self.expand_text(replacement.as_deref().unwrap_or_default(), shell);
                let is_plain = !pattern.is_empty()
                    && !has_wildcard(pattern)
                    && !pattern.contains(['$', '`', '\\', '\'', '"'])
                    && !replacement.contains('&');
                match match_kind {
                    SubstringMatchKind::FirstOccurrence if is_plain => value.replacen(pattern, &replacement, 1),
                    SubstringMatchKind::Anywhere if is_plain => value.replace(pattern, &replacement),
                    _ => return Err("a `${NAME/pattern/replacement}` expansion".into()),
                }
            }
            Expr::Substring { .. } => return Err("a `${NAME:offset}` expansion".into()),
            _ => return Err("a non-POSIX parameter expansion".into()),
        };
        Ok(vec![Segment::from_substitution(text, is_quoted)])
    }

    fn expand_optional_operand(
        &mut self,
        source: &Option<String>,
        is_quoted: bool,
        shell: &mut Shell<'a>,
    ) -> Vec<Segment> {
        match source.as_deref() {
            None | Some("") => vec![Segment::from_substitution(String::new(), is_quoted)],
            Some(source) => self.expand_operand(source, is_quoted, shell),
        }
    }
}

fn expand_value(parameter: &Parameter, is_quoted: bool, shell: &mut Shell) -> Vec<Segment> {
    let is_joined = matches!(
        parameter,
        Parameter::Special(SpecialParameter::AllPositionalParameters { concatenate: true })
            | Parameter::NamedWithAllIndices { concatenate: true, .. }
    );
    if let Some(elements) = get_elements(parameter, shell).filter(|_| !(is_joined && is_quoted)) {
        let segments = elements
            .into_iter()
            .flat_map(|element| [Segment::FieldBoundary, Segment::from_substitution(element, is_quoted)]);
        return segments.skip(1).collect();
    }
    let value = get_scalar(parameter, shell);
    if value.is_none() && shell.options.nounset && !is_joined {
        shell.process.mark_unsupported(format!("the unset parameter `{parameter}` under `set -u`"));
    }
    vec![Segment::from_substitution(value.unwrap_or_default(), is_quoted)]
}

fn is_set(parameter: &Parameter, test_type: &ParameterTestType, shell: &Shell) -> Result<bool, String> {
    let Some(value) = get_scalar(parameter, shell) else { return Ok(false) };
    match test_type {
        ParameterTestType::Unset if matches!(parameter, Parameter::Named(_)) => Ok(true),
        ParameterTestType::Unset => find_construct(&value).map_or(Ok(true), Err),
        ParameterTestType::UnsetOrNull => find_construct(&value).map_or(Ok(!value.is_empty()), Err),
    }
}

/// Returns the elements of `$@`, `$*` or a whole array, and `None` for any other parameter.
fn get_elements(parameter: &Parameter, shell: &Shell) -> Option<Vec<String>> {
    match parameter {
        Parameter::Special(SpecialParameter::AllPositionalParameters { .. }) => Some(shell.positionals.clone()),
        Parameter::NamedWithAllIndices { name, .. } => Some(get_array(name, shell)),
        _ => None,
    }
}

fn get_array(name: &str, shell: &Shell) -> Vec<String> {
    if shell.dialect != Dialect::Bash {
        return vec![create_placeholder("a Bash array in another shell")];
    }
    shell.arrays.get(name).cloned().unwrap_or_else(|| Vec::from_iter(shell.get_variable(name)))
}

/// An unknown element can stand for any number of elements.
fn count_elements(elements: &[String]) -> String {
    find_first_construct(elements).map_or(elements.len().to_string(), |construct| create_placeholder(&construct))
}

fn get_element(elements: &[String], index: usize) -> Option<String> {
    let earlier_construct = find_first_construct(elements.iter().take(index));
    earlier_construct.map(|construct| create_placeholder(&construct)).or_else(|| elements.get(index).cloned())
}

fn get_scalar(parameter: &Parameter, shell: &Shell) -> Option<String> {
    let create_unknown = || Some(create_placeholder(&format!("the parameter `{parameter}`")));
    match parameter {
        Parameter::Named(name) => shell.get_variable(name),
        // Yarn numbers the arguments from 0.
        Parameter::Positional(_) | Parameter::Special(SpecialParameter::ShellName)
            if shell.dialect == Dialect::Yarn =>
        {
            create_unknown()
        }
        Parameter::Positional(0) | Parameter::Special(SpecialParameter::ShellName) => Some(shell.name.clone()),
        Parameter::Positional(number) => get_element(&shell.positionals, *number as usize - 1),
        Parameter::NamedWithIndex { name, index } => {
            index.parse().map_or_else(|_| create_unknown(), |index| get_element(&get_array(name, shell), index))
        }
        Parameter::NamedWithAllIndices { .. }
        | Parameter::Special(SpecialParameter::AllPositionalParameters { .. }) => {
            let separator =
                String::from_iter(shell.get_variable("IFS").map_or(Some(' '), |separators| separators.chars().next()));
            get_elements(parameter, shell)
                .filter(|elements| !elements.is_empty())
                .map(|elements| elements.join(&separator))
        }
        Parameter::Special(SpecialParameter::PositionalParameterCount) => Some(count_elements(&shell.positionals)),
        Parameter::Special(SpecialParameter::LastExitStatus) => Some(match &shell.status {
            Status::Code(code) => code.to_string(),
            Status::Unknown(construct) | Status::Nonzero(construct) => create_placeholder(construct),
        }),
        Parameter::Special(_) => create_unknown(),
    }
}

fn get_known_scalar(parameter: &Parameter, shell: &Shell) -> Result<String, String> {
    if get_elements(parameter, shell).is_some() {
        return Err(format!("an operator on `{parameter}`"));
    }
    let value = get_scalar(parameter, shell).unwrap_or_default();
    find_construct(&value).map_or(Ok(value), Err)
}
