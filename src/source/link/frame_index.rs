//! Lookup tables over the script of a link, for locating frames.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::iter::successors;

use oxc_span::Span;

use crate::source::outline::{Operation, Outline, holds};

pub(super) struct FrameIndex {
    /// The span of each call, outermost first, with the index of the call that contains it.
    pub calls: Vec<(Span, Option<usize>)>,
    /// For each statement, the source's statement that it stands for.
    pub original_statements: Vec<Option<usize>>,
    /// For each function, whether one of its statements stands for one of the source's.
    pub is_source_function: Vec<bool>,
}

impl FrameIndex {
    /// `counterparts` maps each statement of the source to one of `outline`.
    pub fn new(outline: &Outline, counterparts: &HashMap<usize, usize>) -> Self {
        let calls = outline.operations.iter().filter(|(anchor, _)| anchor.operation == Operation::Call);
        let mut spans: Vec<_> = calls.map(|(_, &span)| span).collect();
        spans.sort_unstable_by_key(|span| (span.start, Reverse(span.end)));
        let mut index = Self {
            calls: Vec::with_capacity(spans.len()),
            original_statements: vec![None; outline.statements.len()],
            is_source_function: vec![false; outline.functions.len()],
        };
        for span in spans {
            let parent = index.find_call(index.calls.len(), span.start);
            index.calls.push((span, parent));
        }
        for (&original, &generated) in counterparts {
            let known = index.original_statements[generated].get_or_insert(original);
            *known = original.min(*known);
            index.is_source_function[outline.statements[generated].function] = true;
        }
        index
    }

    /// Returns the index of the innermost call that contains `offset`, given the `count` of calls that start at or
    /// before it.
    fn find_call(&self, count: usize, offset: u32) -> Option<usize> {
        successors(count.checked_sub(1), |&call| self.calls[call].1).find(|&call| holds(self.calls[call].0, offset))
    }

    pub fn find_call_span(&self, offset: u32) -> Option<Span> {
        let count = self.calls.partition_point(|(span, _)| span.start <= offset);
        Some(self.calls[self.find_call(count, offset)?].0)
    }
}
