//! A window of a log as one list of entries, indexed by call and by place. A time is an index into that list.

mod build;
mod model;
mod objects;

use std::sync::Arc;

pub use self::model::{Activation, Entry, EntryKind, EventIndex, Log, LogSite, ObservedValue};
pub use self::objects::FirstAppearance;
use super::chunk::{Chunk, StepEntry};
use super::values::Composer;
use super::{Point, Window};
use crate::facts::{Bindings, FunctionPart, Value, ValueRef, Variable};

/// The variables of one frame at one entry.
#[derive(Clone, Copy)]
pub struct FrameSlots<'a> {
    chunk: &'a Chunk,
    /// The indexes of the chunk and of the frame in it.
    pub id: (u32, usize),
    /// The entry's event index within the chunk.
    pub time: u32,
}

impl<'a> FrameSlots<'a> {
    /// Returns the value in `slot`, and the first `time` of this frame at which it may have another.
    pub fn read_slot(self, slot: u32) -> (Option<ValueRef<'a>>, u32) {
        let (value, times) = self.chunk.get_variable_version(self.id.1, slot, self.time);
        (value, times.end)
    }
}

impl<'a> Log<'a> {
    fn chunk(&self, time: EventIndex) -> &'a Chunk {
        self.chunks[self.entries[time].chunk as usize].0
    }

    pub fn place(&self, time: EventIndex) -> &LogSite<'a> {
        &self.places[self.entries[time].place as usize]
    }

    /// That of the entry's own load of its file, whose slots may differ from another's.
    pub fn part(&self, time: EventIndex) -> &'a FunctionPart {
        let parts = &self.chunk(time).frames[self.entries[time].frame as usize].function.parts;
        parts.get(self.place(time).site.part as usize).unwrap_or(&parts[0])
    }

    pub fn call(&self, time: EventIndex) -> &Activation<'a> {
        &self.calls[self.entries[time].call as usize]
    }

    /// A call, the one that made it or set it going, and so on.
    pub fn call_and_above(&self, call: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(call), |&call| self.calls[call].parent)
    }

    /// The function that a call ran.
    pub fn function_of(&self, call: usize) -> &'a FunctionPart {
        self.places[self.calls[call].function].part
    }

    /// The number of the step that an entry is part of. For a call's start, that of its first step.
    pub fn step_number(&self, time: EventIndex) -> u64 {
        let is_step = |time: &EventIndex| self.entries[*time].kind == EntryKind::Step;
        let own = [self.entries[time].head as EventIndex].into_iter().chain(self.call(time).entries.get(1).copied());
        self.entries[own.into_iter().find(is_step).unwrap_or(time)].after_step.max(1)
    }

    pub fn time_of_step(&self, step: u64) -> Option<EventIndex> {
        let time = self.entries.partition_point(|entry| entry.after_step < step);
        (time..self.entries.len())
            .find(|&time| self.entries[time].kind == EntryKind::Step)
            .filter(|&time| self.entries[time].after_step == step)
    }

    /// The entries of a call from one of its steps up to its next.
    pub fn get_step_events(&self, head: EventIndex) -> &[EventIndex] {
        let own = &self.call(head).entries;
        let own = &own[own.partition_point(|&time| time < head)..];
        &own[..own.partition_point(|&time| self.entries[time].head as EventIndex == head)]
    }

    /// Whether something that happened between two times is not in the log.
    pub fn has_gap(&self, from: EventIndex, to: EventIndex) -> bool {
        self.gaps.get(self.gaps.partition_point(|&gap| gap <= from)).is_some_and(|&gap| gap <= to)
    }

    /// Whether each of these steps has the members of its objects.
    pub fn is_detailed(&self, times: &[EventIndex]) -> bool {
        times.iter().map(|&time| &self.entries[time]).all(|entry| entry.kind != EntryKind::Step || entry.depth > 0)
    }

    /// The value that an entry has.
    pub fn seen(&self, time: EventIndex) -> Option<ObservedValue<'a>> {
        self.get_entry_value(time).filter(|seen| !seen.token.is_hidden())
    }

    /// Like [`Self::seen`], but also returns a value that is redacted or unavailable.
    pub fn get_entry_value(&self, time: EventIndex) -> Option<ObservedValue<'a>> {
        let entry = self.entries.get(time)?;
        Some(ObservedValue { token: entry.value?, time, depth: entry.depth.into() })
    }

    pub fn token(&self, time: EventIndex) -> Option<ValueRef<'a>> {
        Some(self.seen(time)?.token)
    }

    /// The entry at a point of the window that this log was built from.
    pub fn time_at(&self, window: &Window, point: Point) -> Option<EventIndex> {
        let chunk = window.chunks.binary_search_by_key(&point.chunk(), |(at, _)| *at).ok()? as u32;
        self.entries.binary_search_by_key(&(chunk, point.time), |entry| (entry.chunk, entry.offset)).ok()
    }

    /// What a variable held at a step, or at the start of a call.
    pub fn variable(&self, head: EventIndex, name: &str) -> Option<ObservedValue<'a>> {
        self.variable_by(head, name, head)
    }

    /// What a variable that is in scope at `head` held at `now`, if its frame was looked at then.
    pub fn variable_by(&self, head: EventIndex, name: &str, now: EventIndex) -> Option<ObservedValue<'a>> {
        self.get_variable_value(head, name, now).filter(|seen| !seen.token.is_hidden())
    }

    /// Like [`Self::variable_by`], but also returns a value that is redacted or unavailable.
    pub fn get_variable_value(&self, head: EventIndex, name: &str, now: EventIndex) -> Option<ObservedValue<'a>> {
        let (entry, site) = (&self.entries[head], self.place(head).site);
        let is_visible = |one: &&Variable| match entry.kind {
            EntryKind::Start => one.is_parameter || name == "this",
            _ => (one.scope.0..one.scope.1).contains(&site.start),
        };
        let (function, mut sorted_variables) = (self.part(head), self.sorted_variables.borrow_mut());
        let variables = sorted_variables.entry(function).or_insert_with(|| {
            let mut variables = Vec::from_iter(&function.variables);
            variables.sort_by_key(|&variable| &variable.name);
            variables
        });
        let named = variables[variables.partition_point(|variable| &*variable.name < name)..].iter().copied();
        let named = named.take_while(|variable| &*variable.name == name).filter(is_visible);
        let slot = named.min_by_key(|one| one.scope.1.saturating_sub(one.scope.0))?.slot?;
        let token = self.find_frame(self.entries[head].call as usize, now)?.read_slot(slot).0?;
        Some(ObservedValue { token, time: now, depth: self.entries[now].depth.into() })
    }

    /// Returns the frame of `call` at `now`, if its variables were logged then.
    pub fn find_frame(&self, call: usize, now: EventIndex) -> Option<FrameSlots<'a>> {
        let (entry, chunk) = (&self.entries[now], self.chunk(now));
        let has_callers = entry.has_callers || entry.kind == EntryKind::Throw;
        let stack = std::iter::successors(Some(entry.frame as usize), |&frame| chunk.frames[frame].below);
        let mut logged = stack.take(if has_callers { super::steps::SHOWN_FRAMES } else { 1 });
        let frame = logged.find(|&frame| chunk.frames[frame].call == self.calls[call].number)?;
        Some(FrameSlots { chunk, id: (entry.chunk, frame), time: entry.offset })
    }

    /// With as many levels of members as were looked at then.
    pub fn value(&self, ObservedValue { token, time, depth }: ObservedValue) -> Value {
        Composer::at_any_depth(self.chunk(time), self.entries[time].offset, token, depth.max(0) as u32)
    }

    pub fn arguments(&self, call: &Activation<'a>) -> Bindings {
        let Some(start) = call.start else { return Bindings::new() };
        let parameters = self.part(start).variables.iter().filter(|variable| variable.is_parameter);
        let entry = &self.entries[start];
        let value = |one| self.chunk(start).observed(entry.frame as usize, one, entry.offset, entry.depth.into()).value;
        parameters.map(|one| (one.name.clone(), value(one))).collect()
    }

    /// The frames on the stack at a step or a throw, innermost first, each with its line and column.
    /// Only those that were looked at then have variables.
    pub fn frames(
        &self,
        time: EventIndex,
    ) -> impl Iterator<Item = (&'a FunctionPart, [u32; 2], u64, Option<Bindings>)> {
        let (entry, chunk) = (&self.entries[time], self.chunk(time));
        let has_callers = entry.kind == EntryKind::Throw || entry.has_callers;
        let LogSite { site, part, .. } = *self.place(time);
        let step = StepEntry {
            number: 0,
            previous: 0,
            time: entry.offset,
            frame: entry.frame as usize,
            site: 0,
            depth: entry.depth.into(),
            has_callers,
            test: Arc::default(),
        };
        let callers = |&(frame, _): &(usize, [u32; 3])| Some((chunk.frames[frame].below?, chunk.frames[frame].caller));
        let stack = std::iter::successors(Some((step.frame, [site.line, site.column, site.start])), callers);
        stack.enumerate().map(move |(index, (frame, at))| {
            let (latest, own) = chunk.site(frame, chunk.latest_step(frame, step.time).1);
            let [line, column, offset] = if at[0] == 0 { [latest.line, latest.column, latest.start] } else { at };
            let is_read = index == 0 || (has_callers && index < super::steps::SHOWN_FRAMES);
            let variables = || chunk.variables(frame, offset, &step).map(|(name, seen)| (name, seen.value)).collect();
            (if index == 0 { part } else { own }, [line, column], chunk.frames[frame].call, is_read.then(variables))
        })
    }

    /// The calls that wait at an `await` for the outermost frame, each with the step in which it began to, or 0.
    pub fn waiters(&self, time: EventIndex) -> &'a [crate::facts::Waiter] {
        let outermost = self.chunk(time).stack_of(self.entries[time].frame as usize).last();
        outermost.map_or(&[], |frame| &frame.waiters)
    }
}
