//! The answers of `Link::frame_place` for every offset, in a form that can be stored and needs no syntax tree.

use serde::{Deserialize, Serialize};

use super::Link;
use crate::source::{GeneratedOffset, SourceOffset};

/// Each list is sorted by the start offsets of its ranges. A range ends where the next one starts.
#[derive(Serialize, Deserialize)]
pub struct FrameTable {
    script_ranges: Vec<(u32, Target)>,
    /// Ranges of the source, each with the name of its innermost function.
    function_names: Vec<(u32, String)>,
}

/// What a range of the script maps to.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Target {
    Unmapped,
    /// Each byte maps to this source offset.
    Fixed(u32),
    /// The range is a copy of the source from this offset on.
    Verbatim(u32),
}

impl FrameTable {
    pub fn new(link: &Link) -> Self {
        let mut script_ranges = if link.has_map { list_mapped_ranges(link) } else { list_verbatim_ranges(link) };
        script_ranges.dedup_by(|(_, next), (_, previous)| next == previous && !matches!(next, Target::Verbatim(_)));
        let outline = &link.source.outline;
        let spans = outline.functions.iter().map(|function| function.span);
        let starts = sort_offsets(spans.flat_map(|span| [span.start + 1, span.end]).chain([0]));
        let get_name = |offset| outline.function_name(outline.function_at(offset)).to_owned();
        Self { script_ranges, function_names: starts.into_iter().map(|start| (start, get_name(start))).collect() }
    }

    /// Returns `None` in code that stands for nothing of the source.
    pub fn find_source_offset(&self, GeneratedOffset(offset): GeneratedOffset) -> Option<SourceOffset> {
        match *find_range(&self.script_ranges, offset)? {
            (_, Target::Unmapped) => None,
            (_, Target::Fixed(original)) => Some(SourceOffset(original)),
            (start, Target::Verbatim(original)) => Some(SourceOffset(original + (offset - start))),
        }
    }

    /// Returns the name of the source's innermost function at `offset`, as a stack shows it.
    pub fn get_function_name(&self, offset: SourceOffset) -> &str {
        find_range(&self.function_names, offset.0).map_or("", |(_, name)| name)
    }
}

fn find_range<T>(ranges: &[(u32, T)], offset: u32) -> Option<&(u32, T)> {
    ranges[..ranges.partition_point(|(start, _)| *start <= offset)].last()
}

fn sort_offsets(offsets: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut offsets: Vec<_> = offsets.collect();
    offsets.sort_unstable();
    offsets.dedup();
    offsets
}

/// Returns the offset at which the mapping after the one at `index` starts.
fn get_token_end(link: &Link, index: usize) -> u32 {
    link.tokens.get(index + 1).map_or(u32::MAX, |next| next.generated)
}

fn list_mapped_ranges(link: &Link) -> Vec<(u32, Target)> {
    let statements = link.outline.statements.iter().map(|statement| statement.span);
    let calls = link.get_frame_index().calls.iter().map(|(span, _)| *span);
    let boundaries = sort_offsets(statements.chain(calls).flat_map(|span| [span.start, span.end]));
    let mut boundaries = boundaries.into_iter().peekable();
    let mut ranges = Vec::new();
    for (index, token) in link.tokens.iter().enumerate() {
        let (start, end) = (token.generated, get_token_end(link, index));
        while boundaries.next_if(|&offset| offset <= start + 1).is_some() {}
        let inner = std::iter::from_fn(|| boundaries.next_if(|&offset| offset < end));
        for offset in (start..end).take(2).chain(inner) {
            ranges.push((offset, link.find_mapped_offset(offset, index).map_or(Target::Unmapped, Target::Fixed)));
        }
    }
    ranges
}

/// Follows `Link::map_back`: a mapping holds byte by byte while the texts agree, and then for the rest of its line.
fn list_verbatim_ranges(link: &Link) -> Vec<(u32, Target)> {
    let (script, source) = (link.text.as_bytes(), link.source.text.as_bytes());
    let mut ranges = Vec::new();
    for (index, token) in link.tokens.iter().enumerate() {
        let (start, end) = (token.generated, get_token_end(link, index));
        ranges.push((start, token.original.map_or(Target::Unmapped, Target::Verbatim)));
        let Some(original) = token.original else { continue };
        let code = &script[start as usize..script.len().min(end as usize)];
        let common = code.iter().zip(&source[original as usize..]).take_while(|(left, right)| left == right).count();
        let line_length = memchr::memchr(b'\n', code).unwrap_or(code.len());
        let fixed = (common < line_length).then_some((common, Target::Fixed(original)));
        for (length, target) in fixed.into_iter().chain([(common.max(line_length), Target::Unmapped)]) {
            ranges.extend(Some((start + length as u32 + 1, target)).filter(|(offset, _)| *offset < end));
        }
    }
    ranges
}
