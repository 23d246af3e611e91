//! The innermost call that got the same arguments in two runs of a test, and behaved differently.

use std::hash::BuildHasher;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::run::{Role, Run, Use};
use crate::facts::{Divergence, RETURNED, THROWN, Value};
use crate::replay::diff::ABSENT;
use crate::replay::diff::values::{Change, changes};
use crate::replay::recording::log::{EntryKind, EventIndex};
use crate::source::flow::Cursor;

/// Of a longer test, the latest calls are compared.
const COMPARED_CALLS: usize = 20_000;
/// Reading what a call did takes time in proportion to its length.
const COMPARED_ENTRIES: usize = 3_000_000;

/// One run of the test.
pub struct Side<'s, 'a> {
    run: &'s Run<'a>,
    /// The calls of the workspace's functions, in order.
    calls: Vec<usize>,
    /// What it did to objects, each with the object, in order.
    effects: Vec<(u64, Use<'a>)>,
}

impl<'s, 'a> Side<'s, 'a> {
    pub fn new(run: &'s Run<'a>, times: &[EventIndex], is_test_file: &dyn Fn(&str) -> bool) -> Self {
        let starts = times.iter().filter(|&&time| run.kind(time) == EntryKind::Start && !is_test_file(run.file(time)));
        let mut calls: Vec<_> = starts.map(|&start| run.log.entries[start].call as usize).collect();
        calls.drain(..calls.len().saturating_sub(COMPARED_CALLS));
        let from = calls.first().and_then(|&call| run.log.calls[call].start).unwrap_or(0);
        let all = run.find_uses(from..times.last().map_or(0, |last| last + 1));
        let all = all.into_iter().flat_map(|(object, uses)| uses.into_iter().map(move |one| (object, one)));
        let is_mock_call = |(object, one): &(u64, Use<'a>)| one.role == Role::Callee && run.log.is_mock(*object);
        let mut effects: Vec<_> = all.filter(|effect| effect.1.may_change() || is_mock_call(effect)).collect();
        effects.sort_by_key(|(object, one)| (one.at.head, one.node.id, *object));
        Self { run, calls, effects }
    }

    /// What tells a function from the others, whatever its line.
    fn name(&self, call: usize) -> (&'a str, &'a str, usize) {
        let (run, own) = (self.run, &self.run.log.calls[call]);
        let part = run.log.function_of(call);
        (
            &part.file,
            &part.name,
            run.function(own).map_or(0, |function| function.ancestors().filter(|above| above.is_function()).count()),
        )
    }

    fn code(&self, call: usize) -> impl Iterator<Item = &'a str> {
        self.run.function(&self.run.log.calls[call]).map_or("", Cursor::text).split_whitespace()
    }

    /// Its result, the last value that it wrote to each member of an older object, and what it called on those.
    fn behaviour(&self, call: usize) -> IndexMap<String, Value> {
        let (run, own) = (self.run, &self.run.log.calls[call]);
        let line = run.call_line(call);
        let outcomes = [(RETURNED, &line.returned), (THROWN, &line.thrown)];
        let mut behaviour: IndexMap<_, _> =
            outcomes.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value.clone()?))).collect();
        let (start, end) = (own.start.unwrap_or(0), own.end.unwrap_or(usize::MAX));
        let effects = self.effects[self.effects.partition_point(|(_, one)| one.at.head < start)..].iter();
        let is_within = |head: EventIndex| {
            run.log
                .call_and_above(run.log.entries[head].call as usize)
                .take_while(|&above| above >= call)
                .any(|above| above == call)
        };
        let is_older = |object: u64| run.log.first_time(object).is_some_and(|time| time <= start + 1);
        let mut counts = FxHashMap::<String, usize>::default();
        for (_, one) in effects
            .take_while(|(_, one)| one.at.head < end)
            .filter(|(object, one)| is_older(*object) && is_within(one.at.head))
        {
            let name = one.node.callee().unwrap_or(one.node).name().unwrap_or("[…]");
            match (one.role, one.written) {
                (Role::Assigned, Some(written)) => {
                    drop(behaviour.insert(format!("wrote {name}"), run.value_by(written, one.at)))
                }
                (Role::Assigned, None) => {}
                _ => {
                    let count = counts.entry(name.into()).or_default();
                    *count += 1;
                    let given = one
                        .node
                        .items()
                        .map(|item| run.sure_token(item, one.at).filter(|token| token.object().is_none()));
                    let given: Vec<_> = given
                        .map(|token| token.map_or("…".into(), |token| run.value_by(token, one.at).preview(80)))
                        .collect();
                    behaviour.insert(
                        format!("called {name} #{count}"),
                        Value::string(&format!("{name}({})", given.join(", "))),
                    );
                }
            }
        }
        behaviour
    }
}

struct Comparison<'s, 'a, 'b> {
    before: &'s Side<'s, 'a>,
    now: &'s Side<'s, 'b>,
    /// For each call of the later run, its like in the earlier, and whether their arguments are the same.
    pairs: FxHashMap<usize, (usize, bool)>,
    differences: FxHashMap<usize, Option<Change>>,
    room: usize,
}

/// The call is an index into those of `now`.
pub fn divergence(before: &Side, now: &Side) -> Option<(usize, Divergence)> {
    let pairs = pair(before, now);
    let is_edited = |call: &usize| !now.code(*call).eq(before.code(pairs[call].0));
    let mut order: Vec<_> = now.calls.iter().copied().filter(|call| pairs.contains_key(call)).collect();
    // Code that is the same can differ only through state, which some edited code has made.
    order.sort_by_cached_key(|call| {
        (!is_edited(call), !pairs[call].1, now.run.log.calls[*call].end.unwrap_or(usize::MAX), usize::MAX - call)
    });
    order.retain(|call| pairs[call].1 || is_edited(call));
    let mut comparison = Comparison { before, now, pairs, differences: FxHashMap::default(), room: COMPARED_ENTRIES };
    let mut absorbed = None;
    for call in order {
        let Some(change) = comparison.difference(call) else { continue };
        // A difference is harmless if the call that it was made for behaves as before.
        let own = &now.run.log.calls[call];
        let caller = own
            .parent
            .filter(|caller| own.called_at.is_some() && comparison.pairs.get(caller).is_some_and(|pair| pair.1));
        if caller.is_none_or(|caller| comparison.difference(caller).is_some()) {
            return Some(found(now, call, change));
        }
        absorbed.get_or_insert((call, change));
    }
    absorbed.map(|(call, change)| found(now, call, change))
}

fn found(now: &Side, call: usize, Change { path, left, right }: Change) -> (usize, Divergence) {
    let [before, after] =
        [left, right].map(|value| value.unwrap_or_else(|| Value::from_json(ABSENT).expect("it is JSON")));
    (call, Divergence { call: now.run.call_line(call), path, before, now: after })
}

/// Calls of one function are paired in order: first those with the same arguments, then the rest.
fn pair(before: &Side, now: &Side) -> FxHashMap<usize, (usize, bool)> {
    let arguments = |side: &Side, call: usize| {
        let given = side.run.log.arguments(&side.run.log.calls[call]);
        FxBuildHasher.hash_one(given.values().map(Value::json).collect::<Vec<_>>())
    };
    let mut pairs = FxHashMap::default();
    let mut unpaired = before.calls.clone();
    for is_same in [true, false] {
        let key = |side: &Side, call| (FxBuildHasher.hash_one(side.name(call)), is_same.then(|| arguments(side, call)));
        let mut waiting = FxHashMap::<_, Vec<_>>::default();
        unpaired.iter().rev().for_each(|&call| waiting.entry(key(before, call)).or_default().push(call));
        for &call in &now.calls {
            if !pairs.contains_key(&call)
                && let Some(other) = waiting.get_mut(&key(now, call)).and_then(Vec::pop)
            {
                pairs.insert(call, (other, is_same));
            }
        }
        unpaired = waiting.into_values().flatten().collect();
        unpaired.sort_unstable();
    }
    pairs
}

impl Comparison<'_, '_, '_> {
    fn difference(&mut self, call: usize) -> Option<Change> {
        let (before, now, other) = (self.before, self.now, self.pairs[&call].0);
        let own = &now.run.log.calls[call];
        let length = own.end.unwrap_or(now.run.log.entries.len()) - own.start.unwrap_or(0);
        let compare = || {
            self.room = self.room.checked_sub(length)?;
            let (left, right) = (before.behaviour(other), now.behaviour(call));
            let mut names = right.keys().chain(left.keys());
            names.find_map(|name| {
                changes(name, left.get(name), right.get(name)).into_iter().find(|change| !is_of_the_clock(change))
            })
        };
        self.differences.entry(call).or_insert_with(compare).clone()
    }
}

/// Two runs never read the same `Date.now()`.
fn is_of_the_clock(Change { left, right, .. }: &Change) -> bool {
    const HOUR_MS: f64 = 3_600_000.0;
    let time =
        |value: &Option<Value>| value.as_ref()?.json().parse::<f64>().ok().filter(|time| (1e12..1e13).contains(time));
    time(left).zip(time(right)).is_some_and(|(before, now)| (before - now).abs() < HOUR_MS)
}
