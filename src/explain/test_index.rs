//! Finds the entries and marks of a test without visiting those of the other tests.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::FxBuildHasher;

use super::indexes::InvertedIndex;
use crate::facts::{Failure, Mark, TestContext, TestKey};
use crate::replay::recording::log::{EventIndex, Log};

/// A test and its file, or with `None` all of that file.
pub type TestSelector<'a> = (&'a str, Option<TestKey<'a>>);

/// Returns the selectors that match `context`.
pub fn list_selectors(context: &TestContext) -> impl Iterator<Item = TestSelector<'_>> {
    let test = context.test.as_ref().map(|_| (&*context.test_file, Some(context.key())));
    test.into_iter().chain([(&*context.test_file, None)])
}

/// A failure outside any test may have begun in any test of its file.
pub fn get_selector(failure: &Failure) -> TestSelector<'_> {
    (&failure.test_file, failure.tests().next())
}

/// Lists indexes into the turns and into the marks of a log. Its keys are hashes of selectors.
pub struct TestIndex {
    turns: InvertedIndex<u64>,
    marks: InvertedIndex<u64>,
}

impl TestIndex {
    pub fn new(log: &Log) -> Self {
        Self {
            turns: index_contexts(log.turns.iter().map(|&(_, test)| test)),
            marks: index_contexts(log.marks.iter().map(|&(_, test, _)| test)),
        }
    }

    /// Returns each range of entries before `end` that `selector` matches, with its context.
    pub fn list_ranges<'a>(
        &self,
        log: &Log<'a>,
        selector: TestSelector,
        end: EventIndex,
    ) -> Vec<(Range<EventIndex>, &'a TestContext)> {
        let turns =
            self.turns.get_range(&FxBuildHasher.hash_one(selector), 0..usize::MAX).iter().map(|&turn| &log.turns[turn]);
        let turns = turns.filter(|(times, test)| times.start < end && is_selected(test, selector));
        turns.map(|(times, test)| (times.start..times.end.min(end), *test)).collect()
    }

    /// Returns the time and kind of each mark that `selector` matches.
    pub fn list_marks(&self, log: &Log, selector: TestSelector) -> Vec<(EventIndex, Mark)> {
        let marks =
            self.marks.get_range(&FxBuildHasher.hash_one(selector), 0..usize::MAX).iter().map(|&mark| log.marks[mark]);
        marks.filter(|(_, test, _)| is_selected(test, selector)).map(|(time, _, mark)| (time, mark)).collect()
    }
}

pub fn is_selected(context: &TestContext, selector: TestSelector) -> bool {
    list_selectors(context).any(|own| own == selector)
}

fn index_contexts<'a>(contexts: impl Iterator<Item = &'a TestContext>) -> InvertedIndex<u64> {
    InvertedIndex::new(contexts.enumerate().flat_map(|(index, context)| {
        list_selectors(context).map(move |selector| (FxBuildHasher.hash_one(selector), index))
    }))
}
