//! A script's mappings to one source, as byte offsets.

use crate::source::outline::Outline;
use crate::source::{Lines, Position, ScriptMap, Source};

#[derive(Clone, Copy, Debug)]
pub(super) struct Mapping {
    pub generated: u32,
    /// `None` for code from elsewhere.
    pub original: Option<u32>,
    /// A minifier notes the name that it replaced.
    pub has_name: bool,
}

/// `None` if the map was made from another text.
pub(super) fn mapped_tokens(source: &Source, text: &str, lines: &Lines, map: &ScriptMap) -> Option<Vec<Mapping>> {
    let content = map.content(&source.path);
    if content.is_some_and(|content| !source.has_text(content)) {
        return None;
    }
    let mark_width = i32::from(content.is_some_and(|content| content.starts_with('\u{feff}')));
    // Vitest maps an unmapped first line to the start of the source, where it does not belong.
    let first_line = map.map.tokens().take_while(|token| token.get_dst_line() == 0);
    let is_padded = first_line.map(|token| (token.get_dst_col(), token.get_src())).eq([(0, (0, 0)), (1, (0, 0))]);

    let own_ids: Vec<_> = (0..map.map.get_source_count()).filter(|&id| map.is_from(id, &source.path)).collect();
    let mut tokens: Vec<Mapping> = Vec::with_capacity(map.map.get_token_count() as usize);
    for token in map.map.tokens().skip(if is_padded { 2 } else { 0 }) {
        let position = |(line, column): (u32, u32)| Position { line, column: column as i32 };
        let Some(generated) = lines.offset(position(token.get_dst())) else { continue };
        let mut original = position(token.get_src());
        if original.line == 0 {
            original.column = (original.column - mark_width).max(0);
        }
        let original = own_ids.contains(&token.get_src_id()).then(|| source.lines.offset(original)).flatten();
        let generated = past_indent(text, generated);
        tokens.pop_if(|last| last.generated == generated);
        let original = original.map(|offset| past_indent(&source.text, offset));
        tokens.push(Mapping { generated, original, has_name: token.has_name() });
    }
    Some(tokens)
}

/// Maps a script that is the file itself: perhaps within a wrapper, or with its types blanked out by Node.
/// `None` if it is not.
pub(super) fn verbatim_tokens(source: &Source, text: &str, outline: &Outline) -> Option<Vec<Mapping>> {
    let is_blanked = || {
        let kept = |(script, original): (u8, u8)| script == original || !script.is_ascii_alphanumeric();
        text.len() >= source.text.len() && text.bytes().zip(source.text.bytes()).all(kept)
    };
    let shift = text.find(&source.text).or_else(|| is_blanked().then_some(0))? as u32;
    let statements = outline.statements.iter().map(|statement| statement.span.start);
    let mut starts: Vec<_> = statements.chain(outline.bindings.iter().map(|binding| binding.span.start)).collect();
    starts.sort_unstable();
    starts.dedup();
    let original =
        |generated: u32| generated.checked_sub(shift).filter(|&offset| (offset as usize) < source.text.len());
    Some(
        starts
            .into_iter()
            .map(|generated| Mapping { generated, original: original(generated), has_name: false })
            .collect(),
    )
}

fn past_indent(text: &str, offset: u32) -> u32 {
    offset + text.as_bytes()[offset as usize..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count() as u32
}
