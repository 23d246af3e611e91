//! Builds a timeline: orders a replay's facts or points, and inserts its failures.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Timeline;
use super::moments::{Caller, Direction, Moment, MomentKind, Moments, Sequence, Source};
use crate::facts::{Failure, Place, Refusal, StopKind};
use crate::replay::Replay;
use crate::replay::query::{TestRun, throws};

impl Timeline {
    /// Decodes all of a recording's chunks, and refuses one that is corrupt.
    pub fn new(replay: Replay) -> Result<Self, Refusal> {
        let timeline = Self::open_lazily(replay)?;
        timeline.moments.load_all()?;
        Ok(timeline)
    }

    /// Decodes a chunk when one of its moments is first accessed. Call [`Moments::check_integrity`] after a search.
    pub fn open_lazily(replay: Replay) -> Result<Self, Refusal> {
        let mut moments = match replay.share_recording() {
            Some(recording) => Moments::from_recording(recording)?,
            None => Moments::from_list(list_fact_moments(&replay)),
        };
        let failures = locate_failures(&moments, &replay);
        let failure_positions = moments.insert_failures(failures)?;
        link_facts(moments.get_unchunked_mut());
        Ok(Self { replay, moments, failure_positions, shadowing: Default::default(), shallower: Default::default() })
    }
}

fn list_fact_moments(replay: &Replay) -> Vec<Moment> {
    let mut names = HashMap::new();
    let create_moment = |index| {
        let (place, call) = (replay.place(index), replay.call(index));
        let kind = match replay.stops[place.stop].kind {
            StopKind::Throw => MomentKind::Throw,
            _ if replay.is_return(index) => MomentKind::Return,
            _ => MomentKind::Step,
        };
        let function =
            names.entry(replay.function(index)).or_insert_with_key(|name| Arc::from(name.unwrap_or("(unknown)")));
        let mut moment = Moment::new(kind, place.clone(), Arc::clone(function), index as u64 + 1, Source::Fact(index));
        (moment.call, moment.depth) = (call.and_then(|call| call.id), call.map(|call| call.depth));
        moment
    };
    (0..replay.fact_count()).map(create_moment).collect()
}

/// Sets the sequence and caller of each fact in `moments`.
fn link_facts(moments: &mut [Moment]) {
    let (mut test_files, mut latest_at_depth) = (HashMap::new(), FxHashMap::default());
    for (position, moment) in moments.iter_mut().enumerate().filter(|(_, moment)| moment.kind != MomentKind::Failure) {
        let Some(depth) = moment.depth else {
            moment.sequence = Some(Sequence::Stop(moment.place.stop));
            continue;
        };
        let file_count = test_files.len() as u32;
        let key = (moment.place.test_file.clone(), moment.place.project.clone());
        let test_file = *test_files.entry(key).or_insert(file_count);
        latest_at_depth.insert((test_file, depth), position);
        let caller = depth.checked_sub(1).and_then(|depth| latest_at_depth.get(&(test_file, depth)));
        moment.caller = caller.copied().map(Caller::Position);
        moment.sequence =
            Some(moment.call.map_or(Sequence::UnknownCall(position), |call| Sequence::Call { test_file, call }));
    }
}

/// Returns the moment of each failure and cause, with the position that it follows or replaces.
///
/// In a recording, a failure is at the throw of its statement, or else at that statement's end. Any other follows the
/// last moment of its test, with its causes just before it.
fn locate_failures(moments: &Moments, replay: &Replay) -> Vec<(Option<usize>, Moment)> {
    let (test_ends, mut located) = (find_test_ends(moments, replay), Vec::new());
    for (index, failure) in (0..).zip(&replay.failures) {
        let test_end = test_ends.get(&TestRun::of_failure(failure)).copied();
        let chain: Vec<_> = (0..).zip(throws(failure)).collect();
        for (level, throw) in chain.into_iter().rev().filter(|(level, throw)| *level == 0 || !throw.frames.is_empty()) {
            let start = throw.step.and_then(|step| Some(moments.find_point(replay.recording()?.point_of(step).ok()?)));
            let start = start.filter(|&start| start < moments.len());
            let end = start.map(|start| find_statement_end(moments, start, test_end));
            let point = end.filter(|&(_, is_throw)| is_throw).and_then(|(end, _)| moments[end].get_point());
            let source = Source::Failure { index, level, throw: point };
            let moment = create_failure_moment(failure, throw, start.map(|start| &moments[start]), source);
            located.push((end.map(|(end, _)| end).or(test_end), moment));
        }
    }
    located
}

/// Maps each test that has a failure to the position of its last moment, over all attempts.
fn find_test_ends<'a>(moments: &'a Moments, replay: &'a Replay) -> HashMap<TestRun<'a>, usize> {
    let mut pending: HashSet<_> = replay.failures.iter().map(TestRun::of_failure).collect();
    let mut test_ends = HashMap::new();
    for range in moments.select_ranges(|_, _| true).rev().filter(|range| !range.is_empty()) {
        let has_pending_test = moments.get_summary(range.start).map_or(!pending.is_empty(), |summary| {
            summary.tests.iter().any(|test| pending.contains(&TestRun { attempt: None, ..TestRun::of_context(test) }))
        });
        if has_pending_test {
            for position in range.rev() {
                let test = TestRun { attempt: None, ..TestRun::of(&moments[position].place) };
                test_ends.extend(pending.take(&test).map(|test| (test, position)));
            }
        }
    }
    test_ends
}

/// Returns the last position of the statement at `start`, and whether that is its throw.
fn find_statement_end(moments: &Moments, start: usize, test_end: Option<usize>) -> (usize, bool) {
    let end = test_end.unwrap_or(start).max(start);
    let next = moments[start].sequence.and_then(|sequence| moments.find_neighbor(sequence, start, Direction::Forward));
    match next.filter(|&next| next <= end) {
        Some(next) if moments[next].kind == MomentKind::Throw => (next, true),
        Some(next) => (next - 1, false),
        None => (end, false),
    }
}

/// `statement` is the step in which `throw` was thrown.
fn create_failure_moment(failure: &Failure, throw: &Failure, statement: Option<&Moment>, source: Source) -> Moment {
    let frame = throw.frames.first().cloned().unwrap_or_default();
    let place = Place {
        stop: 0,
        file: frame.file.into(),
        line: frame.line,
        column: frame.column,
        test: failure.test.as_deref().map(Into::into),
        test_id: failure.test_id.as_deref().map(Into::into),
        test_file: failure.test_file.as_str().into(),
        project: failure.project.as_str().into(),
        attempt: statement.and_then(|statement| statement.place.attempt),
    };
    let moment = Moment::new(MomentKind::Failure, place.into(), frame.function.into(), 0, source);
    match statement {
        Some(&Moment { step, call, depth, sequence, caller, .. }) => {
            Moment { step, call, depth, sequence, caller, ..moment }
        }
        None => moment,
    }
}
