//! Finds the expressions of a component's markup in its script. They are no statements of the source.

use oxc_span::Span;

use super::{Link, ends_word, word_at};

/// A compiler reads a name as `$setup.name` or `$.get(name)`, so the source's word is among the first few.
const LEADING_WORDS: usize = 3;

impl Link {
    /// The part of the markup that an expression of the script was written as, if it is not the compiler's own.
    pub fn markup_expression(&self, generated: Span) -> Option<Span> {
        let (source, text) = (&self.source, &self.source.text);
        // A function in markup has statements of its own, but in Astro its result can be markup again.
        let is_in_element = |at| {
            let statement = source.outline.statement_at(at).map(|index| source.outline.statements[index].span);
            statement.is_some_and(|span| span.source_text(text).starts_with('<'))
        };
        let is_markup = |&at: &u32| source.is_markup(at) && (source.outline.function_at(at) == 0 || is_in_element(at));
        let at = self.first_own_original(generated).filter(is_markup)?;
        let word = Some(word_at(text, at)).filter(|word| !word.is_empty())?;
        let mut words =
            generated.source_text(&self.text).split(ends_word).filter(|word| !word.is_empty()).take(LEADING_WORDS);
        // A variable for an element is called after its tag.
        if text[..at as usize].ends_with('<') || !words.any(|leading| leading == word) {
            return None;
        }
        let start = text[..at as usize].trim_end_matches(|c| !ends_word(c) || c == '.').len();
        Some(Span::sized(start as u32, expression_length(&text[start..])))
    }
}

/// Up to the end of its line, or to the bracket or quote that closes what it is in.
fn expression_length(text: &str) -> u32 {
    let mut depth = 0;
    let end = text.find(|c| {
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        depth < 0 || c == '\n' || (depth == 0 && c == '"')
    });
    text[..end.unwrap_or(text.len())].trim_end().len() as u32
}
