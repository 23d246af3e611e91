//! The functions and top-level statements that may be at fault, and the evidence against each of their steps.

use std::ops::Range;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::skipped::{Wanted, skipped_by};
use super::slice::Slice;
use super::spectrum::{Coverage, Spectrum};
use crate::explain::changes::Changes;
use crate::explain::run::Run;
use crate::facts::TOP_LEVEL;
use crate::replay::recording::log::{EntryKind, EventIndex};
use crate::source::flow::{Cursor, Syntax};

/// A statement, or one outcome of a branch, at the pass that has most to do with the failure.
#[derive(Clone)]
pub struct Occurrence<'a> {
    pub time: EventIndex,
    pub node: Cursor<'a>,
    pub coverage: Coverage,
    /// Its distances in the slice.
    pub by_values: Option<u32>,
    pub by_any: Option<u32>,
    /// What it kept from running, and that code's distance from the failure.
    pub kept_from: Option<(u32, Cursor<'a>)>,
    /// It ran since the last assertion that passed, and whether only since then.
    pub is_recent: bool,
    pub is_new: bool,
    /// Of a wrong text that it returned a piece of: the share that the piece is not.
    pub piece: Option<f64>,
    /// It went through a list while something was taken out of that.
    pub is_disturbed: bool,
    /// How many lines it is from one that was changed in its function.
    pub from_change: Option<u32>,
}

pub struct Candidate<'a> {
    pub file: &'a str,
    /// The function, or the statement at the top level.
    pub unit: Cursor<'a>,
    pub name: &'a str,
    pub occurrences: Vec<Occurrence<'a>>,
    /// The fewest calls between a test's own code and it.
    pub depth: u32,
}

/// What is known of one failure.
pub struct Evidence<'e, 'a> {
    pub run: &'e Run<'a>,
    /// The entries of the test, up to its failure.
    pub times: &'e [EventIndex],
    /// Those since its last assertion that passed.
    pub recent: Range<EventIndex>,
    pub slice: &'e Slice,
    pub pieces: &'e FxHashMap<EventIndex, f64>,
    pub disturbed: &'e [EventIndex],
    pub wanted: &'e Wanted<'a>,
    pub spectrum: &'e Spectrum<'e>,
    pub changes: &'e Changes,
    pub is_test_file: &'e dyn Fn(&str) -> bool,
}

pub fn unit_of(node: Cursor) -> Cursor {
    let function = if matches!(node.syntax(), Syntax::Field { .. }) { node } else { node.function() };
    if function.id != 0 { function } else { node.ancestors().filter(|above| above.id != 0).last().unwrap_or(node) }
}

impl<'a> Evidence<'_, 'a> {
    /// Those that the test ran, those in the slice, and what was changed at the top level of a module that was loaded.
    pub fn candidates(&self) -> Vec<Candidate<'a>> {
        let run = self.run;
        let changed_files = run
            .log
            .places
            .iter()
            .filter(|place| place.part.name == TOP_LEVEL && self.changes.touches(&place.part.file));
        let loaded =
            changed_files.flat_map(|place| place.times.last()).copied().filter(|&time| self.is_changed_statement(time));
        let mut sliced: Vec<_> =
            self.slice.by_any.keys().copied().filter(|head| self.times.binary_search(head).is_err()).collect();
        sliced.sort_unstable();
        let mut passes = IndexMap::<_, (EventIndex, EventIndex), FxBuildHasher>::default();
        let nearness = |time: EventIndex| {
            std::cmp::Reverse(self.slice.by_any.get(&run.before(time).head).copied().unwrap_or(u32::MAX))
        };
        for time in sliced.into_iter().chain(loaded).chain(self.times.iter().copied()) {
            let outcome = match run.kind(time) {
                EntryKind::Step => None,
                EntryKind::Branch => run.log.token(time).map(|token| token.is_truthy()),
                _ => continue,
            };
            let (_, best) = passes.entry((run.log.entries[time].place, outcome)).or_insert((time, time));
            *best = std::cmp::max_by_key(*best, time, |&time| {
                (self.pieces.contains_key(&time) || self.disturbed.binary_search(&time).is_ok(), nearness(time))
            });
        }
        let mut candidates = IndexMap::<_, Candidate, FxBuildHasher>::default();
        let mut depths = FxHashMap::default();
        for ((_, outcome), (first, time)) in passes {
            let (file, head) = (run.file(time), run.before(time).head);
            let Some(node) =
                run.node(time).filter(|node| !(self.is_test_file)(file) && !node.text().starts_with("import "))
            else {
                continue;
            };
            let unit = unit_of(node);
            let name = run.log.place(time).part.name.as_str();
            let depth = self.depth(run.log.entries[time].call as usize, &mut depths);
            let candidate = candidates.entry((file, unit.id)).or_insert(Candidate {
                file,
                unit,
                name,
                occurrences: Vec::new(),
                depth,
            });
            let is_recent = self.recent.contains(&time) || self.recent.contains(&first);
            candidate.depth = candidate.depth.min(depth);
            candidate.occurrences.push(Occurrence {
                time,
                node,
                coverage: self.spectrum.coverage(file, run.log.place(time).site, outcome),
                by_values: self.slice.by_values.get(&head).copied().filter(|_| outcome.is_none()),
                by_any: self.slice.by_any.get(&head).copied(),
                kept_from: outcome.and_then(|_| self.wanted.within(&skipped_by(run, time))),
                piece: self.pieces.get(&head).map(|share| 1.0 - share).filter(|_| outcome.is_none()),
                is_disturbed: outcome.is_none() && self.disturbed.binary_search(&head).is_ok(),
                is_recent,
                is_new: self.recent.contains(&first),
                from_change: self.changes.distance(file, node, unit),
            });
        }
        // Every module's top level runs, so that alone says nothing.
        let is_involved = |one: &Candidate| {
            one.unit.function().id != 0
                || !one.unit.is_statement()
                || one.occurrences.iter().any(|one| one.by_any.or(one.from_change).is_some())
        };
        candidates.into_values().filter(is_involved).collect()
    }

    fn is_changed_statement(&self, time: EventIndex) -> bool {
        let node = self.run.node(time).filter(|_| self.run.kind(time) == EntryKind::Step);
        node.is_some_and(|node| self.changes.distance(self.run.file(time), node, unit_of(node)).is_some())
    }

    fn depth(&self, call: usize, known: &mut FxHashMap<usize, u32>) -> u32 {
        let log = &self.run.log;
        let is_product = |call: &usize| !(self.is_test_file)(&log.function_of(*call).file);
        let ancestors = || log.call_and_above(call).skip(1).take(30).take_while(is_product).count() as u32;
        *known.entry(call).or_insert_with(ancestors)
    }
}
