//! Word expansion: braces, tildes, substitutions, field splitting and pathnames.

use brush_parser::ParserOptions;
use brush_parser::word::{
    self, BraceExpressionMember, BraceExpressionOrText, DoubleQuotedTextKind, TildeExpr, WordPiece, WordPieceWithSource,
};

use super::pattern::{escape_pattern, expand_pathnames, has_wildcard};
use super::state::{Dialect, Shell, is_variable_name};
use crate::vitest::script::evaluator::Evaluator;
use crate::vitest::script::unknown::{create_placeholder, has_placeholder};

const MAX_BRACE_EXPANSIONS: usize = 1024;

/// A part of an expanded word.
pub enum Segment {
    /// Subject to neither field splitting nor pathname expansion.
    Quoted(String),
    /// Unquoted source text, which is subject to pathname expansion.
    Literal(String),
    /// The result of an unquoted substitution, which is subject to both.
    Substituted(String),
    /// The boundary between two elements of `$@`.
    FieldBoundary,
}

impl Segment {
    pub fn from_substitution(text: String, is_quoted: bool) -> Self {
        if is_quoted { Self::Quoted(text) } else { Self::Substituted(text) }
    }

    pub fn from_construct(construct: &str) -> Self {
        Self::Quoted(create_placeholder(construct))
    }

    fn get_text(&self) -> &str {
        match self {
            Self::Quoted(text) | Self::Literal(text) | Self::Substituted(text) => text,
            Self::FieldBoundary => " ",
        }
    }
}

#[derive(Default)]
struct Field {
    text: String,
    pattern: String,
}

impl<'a> Evaluator<'a> {
    /// Expands the word `source` to arguments.
    pub(super) fn expand_fields(&mut self, source: &str, shell: &mut Shell<'a>) -> Vec<String> {
        // Bash expands this tilde, except in its POSIX mode.
        let has_tilde =
            |(name, value): (&str, &str)| is_variable_name(name) && (value.starts_with('~') || value.contains(":~"));
        if shell.dialect == Dialect::Bash && source.split_once('=').is_some_and(has_tilde) {
            return vec![create_placeholder("a tilde in an argument of the form `NAME=value`")];
        }
        let mut arguments = Vec::new();
        for source in expand_braces(source, shell.dialect) {
            let segments = self.expand_segments(&source, shell, false);
            for Field { text, pattern } in
                split_fields(segments, shell.get_variable("IFS").as_deref().unwrap_or(" \t\n"))
            {
                if shell.options.noglob || has_placeholder(&text) || !has_wildcard(&pattern) {
                    arguments.push(text);
                    continue;
                }
                match expand_pathnames(&pattern, &shell.process.directory, shell.dialect == Dialect::Yarn) {
                    Ok(paths) if paths.is_empty() => arguments.push(text),
                    Ok(paths) => arguments.extend(paths),
                    Err(construct) => arguments.push(create_placeholder(&construct)),
                }
            }
        }
        arguments
    }

    /// Expands the word `source` without field splitting and pathname expansion.
    pub(super) fn expand_text(&mut self, source: &str, shell: &mut Shell<'a>) -> String {
        join_segments(&self.expand_segments(source, shell, false))
    }

    pub(super) fn expand_assignment(&mut self, source: &str, shell: &mut Shell<'a>) -> String {
        join_segments(&self.expand_segments(source, shell, true))
    }

    pub(super) fn expand_pattern(&mut self, source: &str, shell: &mut Shell<'a>) -> String {
        let to_pattern = |segment: &Segment| match segment {
            Segment::Quoted(text) => escape_pattern(text),
            segment => segment.get_text().to_owned(),
        };
        self.expand_segments(source, shell, false).iter().map(to_pattern).collect()
    }

    /// Expands the `source` of an operand such as the default in `${NAME:-default}`.
    pub(super) fn expand_operand(&mut self, source: &str, is_quoted: bool, shell: &mut Shell<'a>) -> Vec<Segment> {
        if is_quoted {
            let pieces = word::parse_double_quoted_text(
                source,
                DoubleQuotedTextKind::WordInDoubleQuotes,
                &get_word_options(false),
            );
            return pieces.map_or_else(|_| create_parse_failure(), |pieces| self.expand_pieces(&pieces, true, shell));
        }
        let make_splittable =
            |segment| if let Segment::Literal(text) = segment { Segment::Substituted(text) } else { segment };
        self.expand_segments(source, shell, false).into_iter().map(make_splittable).collect()
    }

    fn expand_segments(&mut self, source: &str, shell: &mut Shell<'a>, is_assignment: bool) -> Vec<Segment> {
        let pieces = word::parse(source, &get_word_options(is_assignment));
        pieces.map_or_else(|_| create_parse_failure(), |pieces| self.expand_pieces(&pieces, false, shell))
    }

    fn expand_pieces(
        &mut self,
        pieces: &[WordPieceWithSource],
        is_quoted: bool,
        shell: &mut Shell<'a>,
    ) -> Vec<Segment> {
        let mut segments = Vec::new();
        for (index, WordPieceWithSource { piece, .. }) in pieces.iter().enumerate() {
            // The parser returns a malformed `${…}` as text.
            let precedes_brace = || matches!(pieces.get(index + 1), Some(next) if matches!(&next.piece, WordPiece::Text(text) if text.starts_with('{')));
            let segment = match piece {
                WordPiece::Text(text) if text.contains("${") || text.ends_with('$') && precedes_brace() => {
                    Segment::from_construct("a malformed parameter expansion")
                }
                WordPiece::Text(text) if !is_quoted => Segment::Literal(text.clone()),
                WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => Segment::Quoted(text.clone()),
                WordPiece::EscapeSequence(text) if text == "\\\n" => continue,
                WordPiece::EscapeSequence(text) => Segment::Quoted(text.strip_prefix('\\').unwrap_or(text).into()),
                WordPiece::AnsiCQuotedText(text) => match text.replace(r"\n", "\n").replace(r"\t", "\t") {
                    text if shell.dialect == Dialect::Posix || text.contains('\\') => {
                        Segment::from_construct("`$'…'` quoting")
                    }
                    text => Segment::Quoted(text),
                },
                WordPiece::GettextDoubleQuotedSequence(_) => Segment::from_construct("`$\"…\"` quoting"),
                WordPiece::DoubleQuotedSequence(pieces) if pieces.is_empty() => Segment::Quoted(String::new()),
                WordPiece::DoubleQuotedSequence(pieces) => {
                    segments.extend(self.expand_pieces(pieces, true, shell));
                    continue;
                }
                WordPiece::TildeExpansion(TildeExpr::Home) if let Some(home) = shell.get_variable("HOME") => {
                    Segment::Quoted(home)
                }
                WordPiece::TildeExpansion(_) => Segment::from_construct("a tilde prefix other than `$HOME`"),
                WordPiece::ParameterExpansion(expression) => {
                    segments.extend(self.expand_parameter(expression, is_quoted, shell));
                    continue;
                }
                WordPiece::BackquotedCommandSubstitution(code) if code.contains('\\') => {
                    Segment::from_construct("a backslash between backquotes")
                }
                WordPiece::CommandSubstitution(code) | WordPiece::BackquotedCommandSubstitution(code) => {
                    let mut subshell = shell.create_subshell();
                    subshell.options.errexit &= shell.dialect != Dialect::Bash;
                    shell.status = self.run_shell(code, &mut subshell);
                    let unsupported = subshell.process.unsupported.as_deref().map(create_placeholder);
                    let output = unsupported.unwrap_or_else(|| subshell.output.trim_end_matches('\n').into());
                    Segment::from_substitution(output, is_quoted)
                }
                WordPiece::ArithmeticExpression(expression) => match self.evaluate_arithmetic(&expression.value, shell)
                {
                    Ok(value) => Segment::Quoted(value.to_string()),
                    Err(construct) => Segment::from_construct(&construct),
                },
            };
            segments.push(segment);
        }
        segments
    }
}

pub fn join_segments(segments: &[Segment]) -> String {
    segments.iter().map(Segment::get_text).collect()
}

/// Words are parsed with Bash's grammar in every dialect, so that an extension is recognized and not taken for text.
fn get_word_options(is_assignment: bool) -> ParserOptions {
    ParserOptions { tilde_expansion_after_colon: is_assignment, ..Dialect::Bash.get_parser_options() }
}

fn create_parse_failure() -> Vec<Segment> {
    vec![Segment::from_construct("a word that does not parse")]
}

fn split_fields(segments: Vec<Segment>, separators: &str) -> Vec<Field> {
    let (mut fields, mut current) = (Vec::new(), None::<Field>);
    let append = |current: &mut Option<Field>, text: &str, pattern: &str| {
        let field = current.get_or_insert_default();
        field.text += text;
        field.pattern += pattern;
    };
    let is_non_blank_separator = |character: char| !" \t\n".contains(character) && separators.contains(character);
    for segment in segments {
        match segment {
            Segment::Quoted(text) => append(&mut current, &text, &escape_pattern(&text)),
            Segment::Literal(text) => append(&mut current, &text, &text),
            Segment::FieldBoundary => fields.extend(current.take()),
            Segment::Substituted(text) if has_placeholder(separators) || text.contains(is_non_blank_separator) => {
                append(&mut current, &create_placeholder("field splitting with a custom `IFS`"), "");
            }
            Segment::Substituted(text) => {
                for (index, part) in text.split(|character| separators.contains(character)).enumerate() {
                    fields.extend(current.take_if(|_| index > 0));
                    if !part.is_empty() {
                        append(&mut current, part, part);
                    }
                }
            }
        }
    }
    fields.into_iter().chain(current).collect()
}

/// Returns the source of each word that brace expansion makes from `source`.
pub fn expand_braces(source: &str, dialect: Dialect) -> Vec<String> {
    let parse = || word::parse_brace_expansions(source, &get_word_options(false)).ok()?;
    match (dialect != Dialect::Posix && source.contains('{')).then(parse).flatten() {
        Some(parts) => combine_brace_parts(&parts).unwrap_or_else(|| vec![create_placeholder("a brace expansion")]),
        None => vec![source.into()],
    }
}

fn combine_brace_parts(parts: &[BraceExpressionOrText]) -> Option<Vec<String>> {
    let expand_member = |member: &BraceExpressionMember| match member {
        BraceExpressionMember::Child(parts) => combine_brace_parts(parts),
        BraceExpressionMember::NumberSequence { start, end, increment: 1, zero_padded_width: None } if start <= end => {
            Some((*start..=*end).take(MAX_BRACE_EXPANSIONS + 1).map(|number| number.to_string()).collect())
        }
        _ => None,
    };
    parts.iter().try_fold(vec![String::new()], |prefixes, part| {
        let suffixes = match part {
            BraceExpressionOrText::Text(text) => vec![text.clone()],
            BraceExpressionOrText::Expr(members) => {
                members.iter().map(expand_member).collect::<Option<Vec<_>>>()?.concat()
            }
        };
        let words = prefixes.iter().flat_map(|prefix| suffixes.iter().map(move |suffix| format!("{prefix}{suffix}")));
        (prefixes.len() * suffixes.len() <= MAX_BRACE_EXPANSIONS).then(|| words.collect())
    })
}
