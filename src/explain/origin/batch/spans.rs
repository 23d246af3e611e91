//! Cuts a recording's moments into stretches, and puts those that matter most first.

use std::collections::HashSet;
use std::ops::{Range, RangeInclusive};

use crate::facts::TestState;
use crate::replay::query::TestRun;
use crate::replay::recording::Recording;
use crate::replay::timeline::{MomentKind, Timeline};

const WINDOW_STEPS: u64 = 300_000;
const SPAN_MOMENTS: usize = 20_000;
/// So few that their variables are always within the budget.
const MOMENTS_BEFORE_FAILURE: usize = 2_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    NearFailure,
    FailedTest,
    Other,
}

pub struct Planned {
    pub moments: Range<usize>,
    pub urgency: Urgency,
    /// The window that it is followed in.
    pub chunks: RangeInclusive<usize>,
}

pub fn plan(timeline: &Timeline, recording: &Recording) -> Vec<Planned> {
    let (urgencies, mut plan) = (urgencies(timeline), Vec::new());
    for (moments, chunks) in windows(timeline, recording) {
        let mut start = moments.start;
        for alike in urgencies[moments].chunk_by(PartialEq::eq).flat_map(|alike| alike.chunks(SPAN_MOMENTS)) {
            plan.push(Planned { moments: start..start + alike.len(), urgency: alike[0], chunks: chunks.clone() });
            start += alike.len();
        }
    }
    plan.sort_by_key(|span| span.urgency);
    plan
}

fn urgencies(timeline: &Timeline) -> Vec<Urgency> {
    let failed: HashSet<_> = timeline.replay.tests_in(TestState::Failed).map(TestRun::of_result).collect();
    let (mut urgencies, mut near) = (vec![Urgency::Other; timeline.len()], 0);
    for (moment, urgency) in timeline.moments.iter().zip(&mut urgencies).rev() {
        near = if moment.kind == MomentKind::Failure { MOMENTS_BEFORE_FAILURE } else { near.max(1) - 1 };
        if near > 0 {
            *urgency = Urgency::NearFailure;
        } else if failed.contains(&TestRun { attempt: None, ..TestRun::of(&moment.place) }) {
            *urgency = Urgency::FailedTest;
        }
    }
    urgencies
}

/// Runs of moments that lie in one worker, each with its chunks.
fn windows(timeline: &Timeline, recording: &Recording) -> Vec<(Range<usize>, RangeInclusive<usize>)> {
    let mut windows = Vec::<(Range<usize>, RangeInclusive<usize>)>::new();
    for (at, chunk) in (0..timeline.len()).filter_map(|at| Some((at, timeline.point(at)?.chunk()))) {
        let fits = |chunks: &RangeInclusive<usize>| {
            let first = *chunks.start();
            chunk <= *chunks.end()
                || (recording.is_one_worker(first, chunk) && recording.steps_in(first..=chunk) <= WINDOW_STEPS)
        };
        match windows.last_mut().filter(|(_, chunks)| fits(chunks)) {
            Some((moments, chunks)) => (moments.end, *chunks) = (at + 1, *chunks.start()..=chunk.max(*chunks.end())),
            None => windows.push((at..at + 1, chunk..=chunk)),
        }
    }
    // The last statement may end in the next chunk.
    for (_, chunks) in &mut windows {
        let last = *chunks.end();
        *chunks = *chunks.start()..=last + usize::from(recording.is_one_worker(last, last + 1));
    }
    windows
}
