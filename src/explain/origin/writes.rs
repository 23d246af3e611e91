//! The history of one variable: when it was written, by which call, and with what value.

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::explain::indexes::{InvertedIndex, WriteIndex};
use crate::explain::run::{At, Run};
use crate::facts::{SiteKind, ValueRef};
use crate::replay::recording::log::{EntryKind, EventIndex};
use crate::source::flow::{Cursor, Syntax};

const SEARCHED_ANCESTORS: usize = 200;

/// The write that gave a variable its value.
pub struct Write<'a> {
    pub time: EventIndex,
    pub target: Cursor<'a>,
    /// Another write may have given it the same value.
    pub is_inferred: bool,
}

/// Returns the outermost pattern that `name` is part of, or else `name`.
fn get_whole_target(name: Cursor) -> Cursor {
    let is_pattern = |node: &Cursor| {
        matches!(
            node.syntax(),
            Syntax::Object(_) | Syntax::Array(_) | Syntax::Property { .. } | Syntax::Spread(_) | Syntax::Default { .. }
        )
    };
    name.ancestors().take_while(is_pattern).last().unwrap_or(name)
}

/// Returns the node that gives `name` its value, such as an assignment or a parameter.
pub fn find_definition(name: Cursor) -> Cursor {
    get_whole_target(name).parent()
}

/// Finds the write from which the variable `name` has `value` at `at`. With `value` `None`, any value matches.
pub fn find_write<'a>(run: &Run<'a>, name: Cursor<'a>, at: At, value: Option<ValueRef<'a>>) -> Option<Write<'a>> {
    let (symbol, file) = (name.symbol()?, run.file(at.head));
    let (declaration, index) = (name.to(symbol.declaration), get_write_index(run, name, file)?);
    let (owner, own_call, writes) = (declaration.function(), run.log.entries[at.head].call, &index.writes);
    // The write that this very statement makes comes after its read.
    let end = writes.partition_point(|&(time, _)| {
        time < at.until || (time == at.until && time <= at.head && run.kind(time) != EntryKind::Write)
    });
    let has_value = |&position: &usize| {
        run.spend(1);
        let (time, target) = writes[position];
        value.zip(get_written_value(run, target, time)).is_none_or(|(expected, written)| expected == written)
    };
    let list_in_call = |call: u32| index.by_call.get_range(&call, 0..end).iter().rev().copied();
    let is_local = run.function(run.log.call(at.head)) == Some(owner);
    let (position, is_ambiguous) = if is_local && !index.is_written_by_closure {
        let mut targets = FxHashSet::default();
        let latest_of_each = list_in_call(own_call).filter(|&position| targets.insert(writes[position].1.id));
        (latest_of_each.take(symbol.targets.len()).find(has_value)?, false)
    } else {
        let start_time = if is_local { run.log.call(at.head).entries[0] } else { 0 };
        let is_reachable = |&position: &usize| {
            let (time, target) = writes[position];
            !is_local || target.function() != owner || run.log.entries[time].call == own_call
        };
        let mut candidates = list_with_value(run, &index, value, end)
            .take_while(|&position| writes[position].0 >= start_time)
            .inspect(|_| run.spend(1))
            .filter(is_reachable);
        let latest = candidates.next()?;
        let has_one_instance = !declaration.ancestors().take_while(|above| *above != owner).any(Cursor::is_loop)
            && run.times_at(file, owner, SiteKind::Entry).is_some_and(|starts| starts.len() <= 1);
        let is_ambiguous = !has_one_instance && candidates.next().is_some();
        // A closure most likely has the variable of a call that led to it.
        let ancestor_count = if is_ambiguous && !index.is_written_by_closure { SEARCHED_ANCESTORS } else { 0 };
        let ancestors = run.log.call_and_above(own_call as usize).take(ancestor_count);
        (ancestors.filter_map(|call| list_in_call(call as u32).find(has_value)).max().unwrap_or(latest), is_ambiguous)
    };
    let (time, target) = writes[position];
    let may_miss_write = index.is_incomplete || (symbol.targets.len() > 1 && run.log.has_gap(time, at.until));
    Some(Write { time, target, is_inferred: is_ambiguous || may_miss_write })
}

/// Returns the first time from `at.until` on at which the variable `name` may be written, or `EventIndex::MAX`.
pub fn find_next_write<'a>(run: &Run<'a>, name: Cursor<'a>, at: At) -> EventIndex {
    let find = || {
        let index = get_write_index(run, name, run.file(at.head))?;
        let mut position = index.writes.partition_point(|&(time, _)| time < at.until);
        let owner = name.to(name.symbol()?.declaration).function();
        if !index.is_written_by_closure && run.function(run.log.call(at.head)) == Some(owner) {
            position = *index.by_call.get_range(&run.log.entries[at.head].call, position..usize::MAX).first()?;
        }
        Some(index.writes.get(position)?.0)
    };
    find().unwrap_or(EventIndex::MAX)
}

/// Lists the writes before `end` that may have written `value`, latest first.
fn list_with_value<'i, 'a>(
    run: &Run<'a>,
    index: &'i WriteIndex<'a>,
    value: Option<ValueRef<'a>>,
    mut end: usize,
) -> impl Iterator<Item = usize> + use<'i, 'a> {
    let by_value = value.map(|_| {
        index.by_value.get_or_init(|| {
            InvertedIndex::new(index.writes.iter().map(|&(time, target)| get_written_value(run, target, time)).zip(0..))
        })
    });
    std::iter::from_fn(move || {
        let find_last = |by_value: &InvertedIndex<_>, key| by_value.get_range(&key, 0..end).last().copied();
        end = by_value.map_or(end.checked_sub(1), |lists| find_last(lists, value).max(find_last(lists, None)))?;
        Some(end)
    })
}

fn get_write_index<'a>(run: &Run<'a>, name: Cursor<'a>, file: &str) -> Option<Rc<WriteIndex<'a>>> {
    let symbol = name.symbol()?;
    Some(run.writes.get_or_compute((name.tree, symbol.declaration), || {
        let (mut writes, mut is_incomplete) = (Vec::new(), false);
        let targets = symbol.targets.iter().map(|&target| name.to(target));
        // Of two writes at one time, a backward search must find the first target.
        for target in targets.clone().rev() {
            let times = list_write_times(run, target, file);
            is_incomplete |= times.is_none();
            writes.extend(times.into_iter().flatten().map(|&time| (time, target)));
        }
        writes.sort_by_key(|&(time, _)| time);
        let owner = name.to(symbol.declaration).function();
        Rc::new(WriteIndex {
            by_call: InvertedIndex::new(writes.iter().map(|&(time, _)| run.log.entries[time].call).zip(0..)),
            by_value: OnceCell::new(),
            writes,
            is_incomplete,
            is_written_by_closure: targets.into_iter().any(|target| target.function() != owner),
        })
    }))
}

/// Returns when the name `target` was given a value, or `None` if its statement ran and has no site for the write.
pub fn list_write_times<'r, 'a>(run: &'r Run<'a>, target: Cursor<'a>, file: &str) -> Option<&'r [EventIndex]> {
    let (definition, statement) = (find_definition(target), target.statement());
    let list_steps = |node| run.times_at(file, node, SiteKind::Step);
    let times = match definition.syntax() {
        Syntax::Parameter { .. } | Syntax::Function { .. } => run.times_at(file, target.function(), SiteKind::Entry),
        Syntax::CatchParameter => definition.parent().children().last()?.children().next().and_then(list_steps),
        Syntax::Other
            if matches!(statement.syntax(), Syntax::Declaration)
                && !matches!(statement.parent().syntax(), Syntax::Each { .. }) =>
        {
            list_steps(statement).or_else(|| list_steps(statement.parent()))
        }
        _ => {
            let mut targets = [target, get_whole_target(target)].into_iter();
            let times = targets.find_map(|node| run.times_at(file, node, SiteKind::Write));
            if times.is_none() && list_steps(statement).is_some_and(|steps| !steps.is_empty()) {
                return None;
            }
            times
        }
    };
    Some(times.unwrap_or_default())
}

pub fn get_written_value<'a>(run: &Run<'a>, target: Cursor<'a>, time: EventIndex) -> Option<ValueRef<'a>> {
    match run.kind(time) {
        EntryKind::Write => run.log.token(time).filter(|_| run.node(time) == Some(target)),
        EntryKind::Step if !matches!(find_definition(target).syntax(), Syntax::CatchParameter) => {
            Some(ValueRef::UNDEFINED)
        }
        _ => Some(run.log.variable(time, target.name()?)?.token),
    }
}
