//! Where in a log a failure happened.

use anstream::adapter::strip_str;

use super::reported::{Reported, ReportedBy};
use super::run::{At, Run};
use super::test_index::{TestIndex, get_selector, is_selected};
use crate::facts::ValueRef;
use crate::facts::{Failure, Mark};
use crate::replay::recording::log::{EntryKind, EventIndex, ObservedValue};
use crate::source::flow::{Cursor, Syntax};

/// Vitest's wording of an error and the log's are cut in different ways.
const COMPARED_CHARACTERS: usize = 200;
const SEARCHED_THROWS: usize = 2000;

/// The moment of a failure.
#[derive(Clone)]
pub struct FailurePoint<'a> {
    /// The throw, or else the step.
    pub time: EventIndex,
    pub thrown: Option<ObservedValue<'a>>,
    /// For a test that ran out of time while it waited: the step of each call that waits, innermost first.
    pub waiting: Vec<EventIndex>,
    pub is_late: bool,
}

impl FailurePoint<'_> {
    fn at(time: EventIndex) -> Self {
        Self { time, thrown: None, waiting: Vec::new(), is_late: false }
    }
}

impl<'a> Run<'a> {
    pub fn failure_point(&self, reported: &Reported, tests: &TestIndex) -> Option<FailurePoint<'a>> {
        let Reported { failure, index, .. } = reported;
        let selector = get_selector(failure);
        let marks = if failure.test.is_some() { tests.list_marks(&self.log, selector) } else { Vec::new() };
        let reported_by = marks.iter().find(|(.., mark)| matches!(mark, Mark::Errors(count) if count > index));
        let end = reported_by.map_or(self.log.entries.len(), |(time, ..)| *time);
        let late = marks.iter().rfind(|(time, mark)| *mark == Mark::Late { is_fair: true } && *time <= end);
        let has_timed_out = failure.message.contains(" timed out in ");
        match (reported.source, late.map(|(time, ..)| *time)) {
            (ReportedBy::Unfinished, late) => return self.hang(failure, late.unwrap_or(end)),
            (ReportedBy::Recorded, Some(late)) if has_timed_out => return self.hang(failure, late),
            (ReportedBy::Recorded, _) => {}
        }
        let ranges = tests.list_ranges(&self.log, selector, end);
        let own = || ranges.iter().flat_map(|(times, _)| times.clone()).rev();
        let throws = || own().filter(|&time| matches!(self.kind(time), EntryKind::Threw | EntryKind::Caught));
        let is_on_its_line = |&time: &EventIndex| {
            let (Some(frame), EntryKind::Step) = (failure.frames.first(), self.kind(time)) else { return false };
            let place = (self.file(time) == frame.file)
                .then(|| self.node_at(&frame.file, [frame.line, frame.column]))
                .flatten();
            place.is_some_and(|place| self.node(time) == Some(place.statement()))
        };
        let left_its_test =
            |&time: &EventIndex| self.kind(time) == EntryKind::Threw && self.log.call(time).parent.is_none();
        let thrown_in = |head: EventIndex| {
            self.log.get_step_events(head).iter().copied().find(|&time| self.kind(time) == EntryKind::Threw)
        };
        let time = (throws().find(|&time| self.says(time, &failure.message)))
            .or_else(|| own().find(is_on_its_line).map(|head| thrown_in(head).unwrap_or(head)))
            .or_else(|| throws().find(left_its_test).filter(|_| failure.test.is_some()))?;
        Some(if self.kind(time) == EntryKind::Step { FailurePoint::at(time) } else { self.scene_of_throw(time) })
    }

    fn scene_of_throw(&self, time: EventIndex) -> FailurePoint<'a> {
        let first = self.first_throw(time);
        let then = self.log.seen(first + 1).filter(|seen| Some(seen.token) == self.log.token(time));
        FailurePoint { thrown: then.or(self.log.seen(time)), ..FailurePoint::at(first) }
    }

    /// Whether a message is that of what an entry throws.
    fn says(&self, time: EventIndex, message: &str) -> bool {
        let text = self.log.seen(time).and_then(|seen| match seen.token {
            ValueRef::Object(_) => self.log.outline(seen)?.text.clone(),
            plain => plain.as_key(),
        });
        let start = |text: String| strip_str(&text).to_string().chars().take(COMPARED_CHARACTERS).collect::<String>();
        text.map(start).is_some_and(|text| {
            !text.is_empty()
                && (message.ends_with(&text) || (text.len() >= COMPARED_CHARACTERS && message.contains(&text)))
        })
    }

    /// Where what an entry throws or catches was first thrown, past any `await`, `finally` or rethrow.
    pub fn first_throw(&self, time: EventIndex) -> EventIndex {
        let (token, throws) = (self.log.token(time), &self.log.throws);
        let earlier = throws[..throws.partition_point(|&throw| throw < time)].iter().rev().take(SEARCHED_THROWS);
        let mut first = self.log.entries[time].head as EventIndex;
        for &throw in earlier.filter(|&&throw| self.log.token(throw + 1) == token) {
            first = throw;
            let Some((statement, &Syntax::Throw(thrown))) = self.node(throw).map(|node| (node, node.syntax())) else {
                continue;
            };
            let declaration = statement.to(thrown).symbol().map(|symbol| statement.to(symbol.declaration));
            let is_passed_on = match declaration {
                Some(name) if matches!(token, Some(ValueRef::Object(_))) => name.function().id != 0,
                Some(name) => matches!(name.parent().syntax(), Syntax::CatchParameter),
                None => statement.to(thrown).object().is_some(),
            };
            if !is_passed_on {
                break;
            }
        }
        first
    }

    /// The throw behind another: its `cause`, or what the handler that threw it was given.
    pub fn cause(&self, failure_point: &FailurePoint<'a>) -> Option<FailurePoint<'a>> {
        let head = self.before(failure_point.time).head;
        let thrown_as = |token: ValueRef| {
            let throws = &self.log.throws[..self.log.throws.partition_point(|&throw| throw < failure_point.time)];
            let earlier = throws.iter().rev().take(SEARCHED_THROWS);
            earlier.map(|throw| throw + 1).find(|&time| self.log.token(time) == Some(token))
        };
        let statement = self.node(head)?;
        let by_field = || thrown_as(self.log.member(failure_point.thrown?, "cause")?.token);
        let by_catch = || {
            statement.ancestors_in_function().find(|above| matches!(above.syntax(), Syntax::Catch))?;
            self.log
                .call(head)
                .entries
                .iter()
                .copied()
                .rfind(|&time| time < head && self.kind(time) == EntryKind::Caught)
        };
        let by_parameter = || {
            let start = self.log.call(head).start?;
            let tokens =
                self.log.place(start).part.variables.iter().filter_map(|one| self.log.variable(start, &one.name));
            tokens.map(|seen| seen.token).filter(|token| token.object().is_some()).find_map(thrown_as)
        };
        let by_matcher = || {
            statement
                .own_code()
                .filter_map(Cursor::name)
                .find(|name| name.starts_with("toThrow") || *name == "rejects")?;
            (head..failure_point.time).rfind(|&time| self.kind(time) == EntryKind::Threw)
        };
        let time = by_field().or_else(by_catch).or_else(by_parameter).or_else(by_matcher)?;
        Some(self.scene_of_throw(time)).filter(|cause| {
            cause.time < failure_point.time
                && cause.thrown.map(|seen| seen.token) != failure_point.thrown.map(|seen| seen.token)
        })
    }

    /// Where a test was at a time.
    fn hang(&self, failure: &Failure, end: EventIndex) -> Option<FailurePoint<'a>> {
        let is_own = |time: EventIndex| is_selected(self.log.entries[time].test, get_selector(failure));
        let last_step = (0..end).rfind(|&time| self.kind(time) == EntryKind::Step && is_own(time))?;
        let is_root = |call: &usize| {
            self.log.calls[*call].parent.is_none()
                && self.log.calls[*call].start.is_some_and(|start| start < end && is_own(start))
        };
        let root = (0..self.log.calls.len()).rfind(is_root);
        let mut waiting: Vec<_> = root.into_iter().flat_map(|root| self.waits_of(root, end)).collect();
        waiting.reverse();
        let is_waiting = |&head: &EventIndex| {
            self.node(head).is_some_and(|node| {
                node.own_code().any(|one| matches!(one.syntax(), Syntax::Await(_) | Syntax::Return(_)))
                    || !node.is_statement()
            })
        };
        let has_ended = |&head: &EventIndex| self.log.call(head).end.is_some_and(|own| own < end);
        match waiting.first().copied().filter(|head| is_waiting(head) && (has_ended(head) || self.is_async(*head))) {
            Some(time) => Some(FailurePoint { waiting, is_late: true, ..FailurePoint::at(time) }),
            None => Some(FailurePoint { is_late: true, ..FailurePoint::at(last_step) }),
        }
    }

    fn is_async(&self, time: EventIndex) -> bool {
        self.function(self.log.call(time)).is_some_and(Cursor::is_async)
    }

    /// The latest step of a call, then that of the call that it waits for, and so on.
    fn waits_of(&self, root: usize, end: EventIndex) -> impl Iterator<Item = EventIndex> {
        let latest = move |call: usize| {
            self.log.calls[call].entries.iter().copied().rfind(|&time| time < end && self.kind(time) == EntryKind::Step)
        };
        let is_running = move |call: usize| self.log.calls[call].end.is_none_or(|own| own >= end);
        // A call that has ended may have returned another's promise.
        let is_pending = move |call: usize| {
            let result = self.log.calls[call].end.and_then(|own| self.log.outline(self.log.seen(own)?));
            is_running(call) || result.is_some_and(|promise| promise.text.as_deref() == Some("pending"))
        };
        std::iter::successors(latest(root), move |&head| {
            let at = At { head, until: end };
            let made_earlier = || {
                let awaited = self
                    .node(head)?
                    .own_code()
                    .find_map(|node| if let Syntax::Await(it) = node.syntax() { Some(node.to(*it)) } else { None });
                let link = self.follow(super::origin::Query::new(awaited?, at)).pop()?;
                self.find_callee(link.computed?, link.passage.at)
            };
            latest(
                self.list_stack_children(at)
                    .rfind(|&child| is_pending(child))
                    .or_else(made_earlier)
                    .filter(|&call| is_pending(call))?,
            )
        })
        .take(1000)
    }
}
