//! The backward slice of a failure: the steps that the wrong value depends on, each with its distance from it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use super::skipped::{exits, skipped_by};
use crate::explain::origin::{Key, Next, Query, Subject};
use crate::explain::run::{At, Run, Use};
use crate::facts::ValueRef;
use crate::replay::recording::log::{EntryKind, EventIndex};
use crate::source::flow::{self, Cursor, Syntax};

/// The distance that each kind of dependence adds.
const COPY: u32 = 1;
const OPERAND: u32 = 4;
const CONTENTS: u32 = 6;
const CONDITION: u32 = 8;
const CALLER: u32 = 6;
const ADDRESS: u32 = 12;
const SEARCHED_ENTRIES: usize = 300;
const SEARCHED_CHANGES: usize = 30;

#[derive(Default)]
pub struct Slice {
    /// By step: its distance through values alone, and through branches too.
    pub by_values: FxHashMap<EventIndex, u32>,
    pub by_any: FxHashMap<EventIndex, u32>,
    /// The variables and members whose values it holds, each with its distance.
    pub names: FxHashMap<String, u32>,
}

pub enum Dependence<'a> {
    Value(Query<'a>),
    /// All that was put into an object by a time.
    Contents(u64, EventIndex),
    /// That a step was taken at all.
    Control(EventIndex),
}

struct Slicer<'r, 'a> {
    run: &'r Run<'a>,
    slice: Slice,
    /// By distance, with an index into `found` and whether the way to it passed a branch.
    open: BinaryHeap<Reverse<(u32, usize, bool)>>,
    found: Vec<Option<Dependence<'a>>>,
}

/// Looks at no more than `budget` dependences, the nearest first.
pub fn slice<'a>(run: &Run<'a>, seeds: Vec<Dependence<'a>>, budget: usize) -> Slice {
    let mut slicer = Slicer { run, slice: Slice::default(), open: BinaryHeap::new(), found: Vec::new() };
    for seed in seeds {
        if let Dependence::Value(query) = &seed
            && let Some(ValueRef::Object(object)) = query.wanted()
        {
            slicer.add(Dependence::Contents(object, query.at.until), OPERAND, false);
        }
        slicer.add(seed, 0, false);
    }
    let (mut values, mut others) = (FxHashSet::default(), FxHashSet::default());
    while let Some(Reverse((distance, index, is_control))) =
        slicer.open.pop().filter(|_| values.len() + others.len() < budget)
    {
        match slicer.found[index].take() {
            Some(Dependence::Value(query)) if values.insert(query.identity()) => {
                slicer.value(&query, distance, is_control)
            }
            Some(Dependence::Contents(object, until)) if others.insert((object, 0)) => {
                slicer.contents(object, until, distance, is_control)
            }
            Some(Dependence::Control(head)) if others.insert((0, head)) => slicer.control(head, distance),
            _ => {}
        }
    }
    slicer.slice
}

impl<'a> Slicer<'_, 'a> {
    fn add(&mut self, dependence: Dependence<'a>, distance: u32, is_control: bool) {
        self.open.push(Reverse((distance, self.found.len(), is_control)));
        self.found.push(Some(dependence));
    }

    fn mark(&mut self, head: EventIndex, distance: u32, is_control: bool) {
        if !is_control {
            self.slice.by_values.entry(head).or_insert(distance);
        }
        if let Entry::Vacant(unmarked) = self.slice.by_any.entry(head) {
            unmarked.insert(distance);
            self.add(Dependence::Control(head), distance, true);
        }
    }

    fn operand(&mut self, node: Cursor<'a>, at: At, distance: u32, is_control: bool) {
        if let Some(ValueRef::Object(object)) = self.run.token_of(node, at) {
            self.add(Dependence::Contents(object, at.until), distance + CONTENTS, is_control);
        }
        self.add(Dependence::Value(Query::new(node, at)), distance, is_control);
    }

    fn operands(&mut self, node: Cursor<'a>, at: At, distance: u32, is_control: bool) {
        self.run
            .operands(node, at)
            .into_iter()
            .take(SEARCHED_CHANGES)
            .for_each(|operand| self.operand(operand, at, distance, is_control));
    }

    fn value(&mut self, query: &Query<'a>, distance: u32, is_control: bool) {
        let own = match query.subject {
            Subject::Expression(node) | Subject::Target(node) | Subject::Variable(node) => Some(node),
            _ => None,
        };
        let member = if let Some(Key::Name(name)) = query.key() { Some(name.as_str()) } else { None };
        for name in own.and_then(Cursor::name).into_iter().chain(member) {
            self.slice.names.entry(name.into()).or_insert(distance);
        }
        if let Some(node) = own {
            self.mark(query.at.head, distance, is_control);
            match *node.syntax() {
                Syntax::Member { object, ref key } => {
                    self.add(Dependence::Value(Query::new(node.to(object), query.at)), distance + ADDRESS, true);
                    if let flow::Key::Computed(key) = *key {
                        self.operand(node.to(key), query.at, distance + CONDITION, true);
                    }
                }
                Syntax::Conditional { test, .. } | Syntax::Logical { left: test, .. } => {
                    self.operand(node.to(test), query.at, distance + CONDITION, true)
                }
                _ => {}
            }
        }
        let hop = self.run.back(query);
        let passage = hop.as_ref().and_then(|hop| hop.passage);
        passage.into_iter().for_each(|passage| self.mark(passage.at.head, distance, is_control));
        match (hop.map(|hop| hop.next), passage.map(|passage| (passage.node, passage.at)).or(own.zip(Some(query.at)))) {
            (Some(Next::Copy(next)), _) => {
                self.add(Dependence::Value(next), distance + u32::from(passage.is_some()) * COPY, is_control)
            }
            (_, Some((node, at))) => {
                self.operands(node, at, distance + OPERAND, is_control);
                // What a library gave may rest on what its callbacks gave it.
                for &call in self.run.children_at(node, at).iter().rev().take(SEARCHED_CHANGES) {
                    self.add(
                        Dependence::Value(Query { subject: Subject::Result(call), ..Query::new(node, at) }),
                        distance + OPERAND,
                        is_control,
                    );
                }
            }
            _ => {}
        }
    }

    fn contents(&mut self, object: u64, until: EventIndex, distance: u32, is_control: bool) {
        for Use { node, at, .. } in self.run.uses_of(object, until).filter(Use::may_change).take(SEARCHED_CHANGES) {
            self.mark(at.head, distance, is_control);
            self.operands(node.whole_change(), at, distance + OPERAND, is_control);
        }
    }

    fn control(&mut self, head: EventIndex, distance: u32) {
        let (run, call) = (self.run, self.run.log.call(head));
        let earlier =
            call.entries[..call.entries.partition_point(|&time| time < head)].iter().rev().take(SEARCHED_ENTRIES);
        let mut seen = FxHashSet::default();
        for &time in
            earlier.filter(|&&time| run.kind(time) == EntryKind::Branch && seen.insert(run.log.entries[time].place))
        {
            let (Some(test), Some(statement)) = (run.node(time), run.node(head)) else { continue };
            if test.parent().contains(statement) || skipped_by(run, time).into_iter().any(exits) {
                self.mark(run.before(time).head, distance + CONDITION, true);
                self.operand(test, At { until: time + 1, ..run.before(time) }, distance + CONDITION, true);
            }
        }
        if let Some(caller) = run.find_scheduler(call) {
            self.mark(caller.head, distance + CALLER, true);
        }
    }
}
