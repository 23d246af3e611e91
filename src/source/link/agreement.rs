//! Whether a map leads to the code that it claims to. A plugin that moves lines without a map leaves one that does not.

use oxc_span::Span;

use super::names::{is_variant, without_suffix};
use super::score::Agreement;
use super::tokens::Mapping;
use super::{Link, ends_word, word_at};
use crate::source::outline::{Binding, Statement, StatementKind, holds};

const KEYWORDS: [&str; 9] = ["return", "if", "throw", "for", "while", "switch", "break", "continue", "super"];

impl Link {
    /// Whether the map leads these bytes of the script to the words that they came from.
    pub(super) fn agreement(&self, span: Span) -> Agreement {
        let statements = self.outline.statements_in(span).map(|index| self.outline.statements[index].span.start);
        let keywords = statements.filter(|&at| KEYWORDS.contains(&word_at(&self.text, at))).map(|at| (at, false));
        let names = &self.name_offsets[self.name_offsets.partition_point(|&(at, _)| at < span.start)..];
        let names = names
            .iter()
            .take_while(|(at, _)| *at < span.end)
            .map(|&(at, binding)| (at, self.source_words[binding].is_some()));
        let mut agreement = Agreement::default();
        for (at, is_consistent) in keywords.chain(names) {
            let Some(token @ Mapping { original: Some(original), .. }) = self.token_at(at).copied() else { continue };
            // All that is generated for an enum's member maps to the member.
            if self.source.outline.enums.iter().any(|&span| holds(span, original)) {
                continue;
            }
            let source_word = self.source_word_at(original);
            let is_renamed = token.has_name && is_consistent && self.names.contains(source_word);
            let is_wrong = source_word != word_at(&self.text, token.generated) && !is_renamed;
            if !is_wrong || !self.is_excused(at, original) {
                agreement.checked += 1;
                agreement.wrong += usize::from(is_wrong);
            }
        }
        agreement
    }

    /// Whether a script's statement is visibly not the source's statement that the map takes it for.
    pub(in crate::source) fn is_mistaken(&self, generated: usize, original: usize) -> bool {
        let span = self.outline.statements[generated].span;
        let first_inner = self.outline.statements.get(generated + 1).map(|next| next.span.start);
        let head =
            Span::new(span.start, first_inner.filter(|&at| span.start < at && at < span.end).unwrap_or(span.end));
        let Agreement { checked, wrong } = self.agreement(head);
        let source = &self.source.outline.statements[original];
        let keyword = word_at(&self.source.text, source.span.start);
        let is_result = |statement: &Statement| statement.kind == StatementKind::ExpressionBody;
        // Markup has too few mappings to tell a shift by.
        let is_no_result = is_result(source)
            && self.source.is_markup(source.span.start)
            && !is_result(&self.outline.statements[generated])
            && word_at(&self.text, span.start) != "return";
        let is_other_keyword = KEYWORDS.contains(&keyword) && keyword != word_at(&self.text, span.start);
        (wrong > 0 && wrong * 2 >= checked)
            || is_other_keyword
            || is_no_result
            || self.declares_other_names(head, original)
    }

    /// Whether the script has names that a statement of the source declares, but none within `head`.
    fn declares_other_names(&self, head: Span, original: usize) -> bool {
        let (source, statement) = (&self.source.outline, &self.source.outline.statements[original]);
        let first = source.bindings.partition_point(|binding| binding.span.start < statement.span.start);
        let within =
            (first..source.bindings.len()).take_while(|&index| source.bindings[index].span.start < statement.span.end);
        let is_declared = |&index: &usize| {
            source.bindings[index].function == statement.function
                && source.statement_at(source.bindings[index].span.start) == Some(original)
        };
        let declared: Vec<_> = within.filter(is_declared).collect();
        let is_in_head = |&index: &usize| {
            let name = source.bindings[index].name.as_str();
            let mut renamed =
                self.renamed.get(&index).into_iter().flatten().flat_map(|&one| self.outline.bindings[one].offsets());
            head.source_text(&self.text).split(ends_word).any(|word| is_variant(word, name))
                || renamed.any(|at| holds(head, at))
        };
        let is_kept = |&index: &usize| self.outline.declares(&source.bindings[index].name);
        // What stands for `using` is the start of a `try`, before any declaration.
        let is_plain = ["const", "let", "var", "export"].contains(&word_at(&self.source.text, statement.span.start));
        is_plain
            && statement.kind == StatementKind::Plain
            && declared.iter().any(is_kept)
            && !declared.iter().any(is_in_head)
    }

    /// Whether a word that maps to another says nothing against the map: it is a compiler's, or is mapped only roughly.
    fn is_excused(&self, generated: u32, original: u32) -> bool {
        let (word, source) = (word_at(&self.text, generated), &self.source);
        let is_on_line = || {
            let line = source.lines.range(source.lines.line_column(original).line).unwrap_or_default();
            source.text[line.start as usize..line.end as usize].split(ends_word).any(|other| other == word)
        };
        self.repeats_earlier_line(generated)
            || self.starts_statement_with(original, word)
            || (self.original_of_own(generated).is_none() && is_on_line())
    }

    /// Whether the mapping at an offset only goes on from an earlier line, as that of a line which a compiler added does.
    pub(super) fn repeats_earlier_line(&self, generated: u32) -> bool {
        let Ok(token) = self.tokens.binary_search_by_key(&generated, |token| token.generated) else { return false };
        let line_start = self.text[..generated as usize].rfind('\n').unwrap_or(0) as u32;
        let mut run = (1..=token).rev().take_while(|&index| self.is_repeat(index));
        run.any(|index| self.tokens[index - 1].generated <= line_start) && self.is_in_rewritten_function(generated)
    }

    /// Whether a function around an offset has a name or a variable that a compiler made up. JSX alone makes none.
    fn is_in_rewritten_function(&self, generated: u32) -> bool {
        let is_made_up = |name: &str| !self.names.contains(name) && !self.names.contains(without_suffix(name));
        let around = self
            .outline
            .function_and_above(self.outline.function_at(generated))
            .map(|index| &self.outline.functions[index]);
        let mut written =
            around.filter(|function| function.is_written() && self.lines.position(function.span.start).column >= 0);
        written.any(|function| {
            function.bindings.iter().any(|&binding| is_made_up(&self.outline.bindings[binding].name))
                || function
                    .name
                    .as_deref()
                    .is_some_and(|name| name.starts_with('_') && !name.starts_with("__vite") && is_made_up(name))
        })
    }

    /// A compiler that writes a statement anew maps whatever comes first to its start, as in `list = []` for `const list = []`.
    fn starts_statement_with(&self, original: u32, name: &str) -> bool {
        let outline = &self.source.outline;
        let statement = outline
            .statement_at(original)
            .map(|index| &outline.statements[index])
            .filter(|one| one.span.start == original);
        statement.is_some_and(|Statement { span, function, .. }| {
            outline
                .lookup(name, original, *function)
                .is_some_and(|binding| holds(*span, outline.bindings[binding].span.start))
        })
    }

    pub(super) fn source_word(&self, binding: &Binding) -> Option<u32> {
        let mut originals = binding.offsets().filter_map(|at| self.original_exactly(at));
        let first = originals.next()?;
        originals.all(|other| self.source_word_at(other) == self.source_word_at(first)).then_some(first)
    }

    /// A statement that starts with a cast, as in `(a as B).c()`, maps to its parenthesis.
    fn source_word_at(&self, offset: u32) -> &str {
        let rest = self.source.text.get(offset as usize..).unwrap_or_default();
        word_at(rest.trim_start_matches(|c: char| c == '(' || c.is_whitespace()), 0)
    }
}
