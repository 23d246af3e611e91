//! What a worker's log left out of its long tests, and the notices that say so.

use indexmap::IndexMap;

use crate::facts::{TestContext, first_of};

const NAMED_TESTS: usize = 3;

#[derive(Clone, Copy, Default)]
pub struct StepCounts {
    pub all: u64,
    /// They cannot be opened.
    pub counted: u64,
    /// Their objects have no members.
    pub outlined: u64,
}

#[derive(Default)]
pub struct Omissions {
    by_test: IndexMap<TestContext, StepCounts>,
    current: usize,
}

impl Omissions {
    pub fn turn_to(&mut self, context: TestContext) {
        let entry = self.by_test.entry(context);
        self.current = entry.index();
        entry.or_default();
    }

    pub fn current(&mut self) -> Option<&mut StepCounts> {
        Some(self.by_test.get_index_mut(self.current)?.1)
    }

    pub fn notices(&self) -> impl Iterator<Item = String> {
        let counted = self.listed(|_, counts| counts.counted).map(|tests| {
            format!(
                "Some steps were counted and not kept: {tests}. So long a test keeps its start, its end and the first passes of each statement."
            )
        });
        let outlined = self.listed(|context, counts| context.test.as_ref().map_or(0, |_| counts.outlined));
        let outlined = outlined.map(|tests| format!("The members of objects were not kept at some steps: {tests}."));
        counted.into_iter().chain(outlined)
    }

    /// The tests that have some steps of one kind, those with the most first.
    fn listed(&self, count: impl Fn(&TestContext, &StepCounts) -> u64) -> Option<String> {
        let all = self.by_test.iter().map(|(context, counts)| (count(context, counts), counts.all, context));
        let mut tests: Vec<_> = all.filter(|&(some, ..)| some > 0).collect();
        tests.sort_by_key(|&(some, ..)| std::cmp::Reverse(some));
        let parts = tests.iter().map(|(some, all, TestContext { test, test_file, .. })| match test {
            Some(test) => format!("{some} of {all} in `{test}`"),
            None => format!("{some} of {all} outside the tests of {test_file}"),
        });
        (!tests.is_empty()).then(|| first_of(parts, NAMED_TESTS))
    }
}
