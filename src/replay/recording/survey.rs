//! The statements and branches that each test ran, and its chunks. Both come from the chunks' indexes.

use std::ops::RangeInclusive;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::Recording;
use super::chunk_index::{CoverageKind, IndexedTest};
use crate::facts::{Refusal, TestContext};

/// A statement, or one outcome of a branch. A file's loads share theirs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Pass {
    /// An index into [`Survey::files`].
    pub file: usize,
    pub span: (u32, u32),
    pub outcome: Option<bool>,
}

#[derive(Default)]
pub struct Survey {
    pub files: indexmap::IndexSet<Arc<str>>,
    /// For each attempt at a test, and for what ran outside the tests of each file.
    pub tests: IndexMap<Arc<TestContext>, (RangeInclusive<usize>, FxHashSet<Pass>)>,
}

impl Recording {
    pub fn survey(&self) -> Result<Survey, Refusal> {
        let mut survey = Survey::default();
        for (chunk, index) in self.read_indexes()?.into_iter().enumerate() {
            for IndexedTest { context, sites } in &index.tests {
                let passes = sites.iter().filter_map(|&covered| {
                    let outcome = match covered.kind {
                        CoverageKind::Step => None,
                        CoverageKind::Branch(outcome) => Some(outcome),
                        CoverageKind::Return | CoverageKind::Throw => return None,
                    };
                    let (site, file) = self.get_covered_site(covered)?;
                    let file = survey.files.insert_full(file.clone()).0;
                    Some(Pass { file, span: (site.start, site.end), outcome })
                });
                let mut passes = passes.peekable();
                if passes.peek().is_some() {
                    let entry = survey.tests.entry(Arc::new(context.clone()));
                    let (chunks, test_passes) = entry.or_insert((chunk..=chunk, FxHashSet::default()));
                    let first = Some(*chunks.start()).filter(|&first| self.is_one_worker(first, chunk));
                    *chunks = first.unwrap_or(chunk)..=chunk;
                    test_passes.extend(passes);
                }
            }
        }
        Ok(survey)
    }
}
