//! Ranks the functions that a failing test ran, by all that speaks against each.

mod candidates;
mod score;
mod signs;
mod skipped;
mod slice;
mod spectrum;
mod wording;
mod words;

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use self::candidates::Evidence;
use self::score::Clues;
pub use self::score::KnownWords;
use self::skipped::{THROW, Wanted};
use self::slice::{Dependence, slice};
pub use self::spectrum::Spectrum;
use super::assertion::Symptom;
use super::changes::Changes;
use super::origin::{Link, Query};
use super::run::Run;
use super::throws::FailurePoint;
use crate::facts::ValueRef;
use crate::facts::{Failure, Suspect};
use crate::replay::recording::log::{EntryKind, EventIndex};
use crate::source::flow::Cursor;

const SUSPECTS: usize = 5;
/// A name that is farther from the failure than this says little.
const WANTED_DISTANCE: u32 = 24;

/// One failure, and all that is known of it.
pub struct Case<'c, 'a> {
    pub run: &'c Run<'a>,
    pub failure: &'c Failure,
    pub failure_point: &'c FailurePoint<'a>,
    pub symptom: &'c Symptom<'a>,
    pub origin: &'c [Link<'a>],
    /// The entries of its test, up to it.
    pub times: &'c [EventIndex],
    /// Those since the last assertion that passed.
    pub recent: Range<EventIndex>,
    pub diverged: Option<usize>,
    pub spectrum: &'c Spectrum<'c>,
    pub changes: &'c Changes,
    pub is_test_file: &'c dyn Fn(&str) -> bool,
    /// How many dependences its slice may have.
    pub budget: usize,
}

impl<'a> Case<'_, 'a> {
    /// `certain` comes first, and is not among what the log has.
    pub fn suspects(&self, certain: Option<Suspect>, known: &mut KnownWords<'a>) -> Vec<Suspect> {
        let Self { run, failure_point, times, spectrum, changes, is_test_file, .. } = *self;
        let scenes: Vec<_> =
            std::iter::successors(Some(failure_point.clone()), |failure_point| run.cause(failure_point))
                .take(10)
                .collect();
        let slice = slice(run, self.seeds(&scenes), self.budget);
        let near = slice.names.iter().filter(|(_, distance)| **distance <= WANTED_DISTANCE);
        let mut names: FxHashMap<_, _> = near.map(|(name, &distance)| (run.kept(name), distance + 4)).collect();
        names.extend(self.missing().into_iter().map(|name| (name, 0)));
        let mut seen = FxHashSet::default();
        let files = times.iter().map(|&time| run.file(time)).filter(|file| seen.insert(*file) && !is_test_file(file));
        let wanted = Wanted(names).with_callers(run, &files.collect::<Vec<_>>());
        let recent = self.recent.clone();
        let (pieces, disturbed) =
            (&signs::wrong_pieces(run, times, self.symptom.assertion.as_ref()), &signs::disturbed_loops(run, times));
        let candidates = Evidence {
            pieces,
            disturbed,
            run,
            times,
            recent,
            slice: &slice,
            wanted: &wanted,
            spectrum,
            changes,
            is_test_file,
        }
        .candidates();

        let first = scenes.last().unwrap_or(failure_point);
        let stack =
            std::iter::successors(Some(self.symptom.extra_call.unwrap_or(run.before(first.time)).head), |&head| {
                Some(run.find_scheduler(run.log.call(head))?.head)
            });
        let root = times.iter().rev().map(|&time| run.log.call(time)).find(|call| call.parent.is_none());
        let clues = Clues {
            spectrum,
            test: self.failure.tests().next(),
            title: self.failure.test.as_deref().unwrap_or_default(),
            is_origin_inferred: self.origin.iter().any(|link| link.is_inferred),
            message: &self.failure.message,
            test_file: &self.failure.test_file,
            test_code: root.and_then(|root| run.function(root)).map_or("", Cursor::text),
            origin: self
                .origin
                .iter()
                .filter(|_| !self.origin.last().is_some_and(Link::is_lost))
                .map(|link| link.computed.unwrap_or(link.passage.node))
                .collect(),
            stack: stack
                .take(64)
                .chain(failure_point.waiting.iter().copied())
                .filter_map(|head| run.node(head))
                .collect(),
            on_top: if failure_point.is_late {
                "It was here when the time was up."
            } else if self.symptom.extra_call.is_some() {
                "It called the mock here."
            } else {
                "It threw here."
            },
            diverged: self.diverged.and_then(|call| run.function(&run.log.calls[call])),
        };
        let mut ranked: Vec<_> = score::scores(&candidates, &clues, known).into_iter().zip(&candidates).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let ranked = ranked.into_iter().map(|(_, candidate)| wording::suspect(run, candidate, &clues, changes));
        certain.into_iter().chain(ranked).take(SUSPECTS).collect()
    }

    /// `scenes` are the failure's, and then those of its causes.
    fn seeds(&self, scenes: &[FailurePoint<'a>]) -> Vec<Dependence<'a>> {
        let Self { run, symptom, .. } = *self;
        let mut seeds = Vec::from_iter(symptom.wrong.clone().map(Dependence::Value));
        seeds.extend(symptom.extra_call.map(|call| Dependence::Control(call.head)));
        for failure_point in scenes {
            let head = run.before(failure_point.time).head;
            let operands =
                run.node(head).filter(|_| symptom.assertion.is_none()).map(|node| run.operands(node, run.whole(head)));
            seeds.extend(
                operands.into_iter().flatten().map(|node| Dependence::Value(Query::new(node, run.whole(head)))),
            );
            seeds.push(Dependence::Control(head));
        }
        seeds
    }

    /// The names under which the workspace knew what it should have called.
    fn missing(&self) -> FxHashSet<&'a str> {
        let (run, mut names) = (self.run, FxHashSet::default());
        names.extend(self.symptom.missing_throw.then_some(THROW));
        let Some(mock) = self.symptom.missing_call.map(ValueRef::Object) else { return names };
        for &time in self.times {
            match run.kind(time) {
                EntryKind::Read | EntryKind::Write if run.log.token(time) == Some(mock) => {
                    names.extend(run.node(time).and_then(Cursor::name))
                }
                EntryKind::Start | EntryKind::Step => {
                    let variables = run.log.place(time).part.variables.iter().map(|variable| &*variable.name);
                    names.extend(
                        variables.filter(|name| run.log.variable(time, name).is_some_and(|seen| seen.token == mock)),
                    );
                }
                _ => {}
            }
        }
        names.extend(mock.object().into_iter().flat_map(|mock| run.log.keys_of(mock)).map(|key| run.kept(&key)));
        names
    }
}
