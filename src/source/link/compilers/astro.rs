//! Astro, whose map has only the line of the code that it copies.

use super::interface::Compiler;
use crate::source::Link;
use crate::source::link::amendments::Amendments;
use crate::source::link::names::is_variant;
use crate::source::link::tokens::Mapping;
use crate::source::link::{ends_word, word_at};
use crate::source::outline::VITE_IMPORT;

pub struct Astro;

impl Compiler for Astro {
    fn recognises(&self, link: &Link) -> bool {
        link.source.path.extension().is_some_and(|ending| ending == "astro")
    }

    fn refine_mappings(&self, link: &mut Link) {
        let runs = link.tokens.chunk_by(|one, next| one.original == next.original);
        let starts: Vec<_> = runs.map(|run| past_parenthesis(run[0], &link.source.text)).collect();
        let ends = starts.iter().skip(1).map(|next| next.generated).chain([link.text.len() as u32]);
        let runs = starts
            .iter()
            .zip(ends)
            .flat_map(|(&first, end)| spread(first, &link.text[..end as usize], &link.source.text));
        link.tokens = runs.collect();
    }

    fn amend(&self, link: &Link, found: &mut Amendments) {
        found.added.extend(link.markup_variables());
    }
}

/// In `(item) => (<li />)`, the function's result maps to the parenthesis, which is not yet its statement.
fn past_parenthesis(token: Mapping, source: &str) -> Mapping {
    let is_result = |at: &u32| source[..*at as usize].trim_end().ends_with("=>");
    let inside = token.original.filter(is_result).and_then(|at| source[at as usize..].strip_prefix('('));
    let element = inside.map(str::trim_start).filter(|rest| rest.starts_with('<'));
    element.map_or(token, |rest| Mapping { original: Some((source.len() - rest.len()) as u32), ..token })
}

/// The words of a line keep their order, so each that `script` has after a mapping is mapped to its own place.
fn spread(first: Mapping, script: &str, source: &str) -> Vec<Mapping> {
    let mut tokens = vec![first];
    let Some(start) = first.original.filter(|&at| !source[at as usize..].starts_with('<')) else { return tokens };
    let line = source[start as usize..].lines().next().unwrap_or_default();
    let mut originals = words(&source[..start as usize + line.len()], start);
    let mut import_start = None;
    for (at, word) in words(script, first.generated) {
        if word.starts_with(VITE_IMPORT) {
            import_start = Some(at);
            continue;
        }
        let mut ahead = originals.clone();
        // Vite writes an import as `module.name`, and the whole of that stands for the name.
        let generated = import_start.take().unwrap_or(at);
        if let Some((original, _)) = ahead.find(|(_, found)| is_variant(word, found)) {
            originals = ahead;
            if generated > first.generated {
                tokens.push(Mapping { generated, original: Some(original), has_name: true });
            }
        }
    }
    tokens
}

/// The names and keywords of a text from an offset on.
fn words(text: &str, from: u32) -> impl Iterator<Item = (u32, &str)> + Clone {
    let starts = text[from as usize..].char_indices().map(move |(at, _)| from + at as u32);
    let starts = starts.filter(move |&at| at == from || text[..at as usize].ends_with(ends_word));
    starts.map(|at| (at, word_at(text, at))).filter(|(_, word)| word.starts_with(|c: char| !c.is_ascii_digit()))
}
