//! The place in the source of a frame that V8 has at some offset of the script.

use oxc_span::Span;

use super::frame_index::FrameIndex;
use super::{Link, starts_code};
use crate::source::outline::holds;
use crate::source::{GeneratedOffset, SourceOffset};

impl Link {
    /// `None` in code that stands for nothing of this source. Ask [`Self::shift`] first.
    pub fn frame_place(&self, generated: GeneratedOffset) -> Option<SourceOffset> {
        self.find_frame_place(generated.0).map(SourceOffset)
    }

    fn find_frame_place(&self, generated: u32) -> Option<u32> {
        if !self.has_map {
            return self.map_back(generated);
        }
        let token = self.tokens.partition_point(|token| token.generated <= generated).checked_sub(1)?;
        self.find_mapped_offset(generated, token)
    }

    pub(super) fn get_frame_index(&self) -> &FrameIndex {
        self.frame_index.get_or_init(|| FrameIndex::new(&self.outline, &self.counterparts))
    }

    /// `token` is the index of the last mapping at or before `generated`. Past that mapping's first byte, the result
    /// may change only where a statement or a call starts or ends: `FrameTable` relies on that.
    pub(super) fn find_mapped_offset(&self, generated: u32, token: usize) -> Option<u32> {
        let original = self.tokens[token].original?;
        let is_exact = self.tokens[token].generated == generated && !self.is_repeat(token);
        if is_exact && starts_code(&self.source.text, original) {
            return Some(original);
        }
        self.search_place(generated, token)
    }

    fn search_place(&self, generated: u32, token: usize) -> Option<u32> {
        let Some(statement) = self.outline.statement_at(generated) else { return self.tokens[token].original };
        let whole = self.outline.statements[statement].span;
        let call = self.get_frame_index().find_call_span(generated).filter(|&span| whole.contains_inclusive(span));

        let first = self.tokens[(0..=token).rfind(|&index| !self.is_repeat(index))?];
        let is_of_statement = self.outline.statement_at(first.generated) == Some(statement);
        let is_of_call = holds(call.unwrap_or(whole), first.generated);
        let mapped = first.original.filter(|&at| is_of_statement && (is_of_call || starts_code(&self.source.text, at)));
        mapped
            .or_else(|| self.first_own_original(call?))
            .or_else(|| self.running_statement(statement))
            .or_else(|| self.markup_within(call?))
    }

    /// Where the markup starts that a call renders through the functions that it is given.
    fn markup_within(&self, call: Span) -> Option<u32> {
        self.own_mappings(call).next().map(|(_, original)| original).filter(|&at| self.source.is_markup(at))
    }

    /// The start of the source's statement that a script's statement is part of. A function that the compiler made
    /// counts as part of the statement that it is in.
    fn running_statement(&self, statement: usize) -> Option<u32> {
        let index = self.get_frame_index();
        let mut function = self.outline.statements[statement].function;
        for above in self.outline.statement_and_above(Some(statement)) {
            let outer = self.outline.statements[above].function;
            if outer != function && index.is_source_function[function] {
                return None;
            }
            function = outer;
            if let Some(original) = index.original_statements[above] {
                return Some(self.source.outline.statements[original].span.start);
            }
        }
        None
    }
}
