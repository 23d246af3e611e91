//! The origins of all values of a recording, worked out beforehand for a front end that cannot ask.
//!
//! Each variable of a call, and each member of an object, has a history: from which moment on it has which origin.
//! So an origin is followed once for each write, and not once for each moment that shows the value.

mod chains;
mod members;
mod model;
mod spans;
mod sweep;
mod variables;

use std::ops::Range;

use self::chains::Chains;
use self::model::Span;
pub use self::model::{Histories, Origins, Version, VersionValue};
use self::spans::Planned;
use self::sweep::Sweep;
use self::variables::Variables;
use crate::explain::run::{Run, Trees};
use crate::facts::Refusal;
use crate::replay::recording::Point;
use crate::replay::timeline::{Source, Timeline};

/// The steps before a window, and from its worker's start, in which values are followed.
const MARGIN: u64 = 200_000;

/// `budget` is in units of [`Run::work`]. Failed tests have the first claim on it.
pub fn origins(timeline: &Timeline, mut budget: u64) -> Result<Origins, Refusal> {
    let mut origins = Origins::default();
    let Some(recording) = timeline.replay.recording() else { return Ok(origins) };
    let (trees, plan) = (Trees::of(&timeline.replay), spans::plan(timeline, recording));
    let mut moments_left = [0; 3];
    plan.iter().for_each(|span| moments_left[span.urgency as usize] += span.moments.len() as u64);
    for spans in plan.chunk_by(|one, other| one.chunks == other.chunks) {
        let window = recording.window(spans[0].chunks.clone(), MARGIN)?;
        let run = Run::new(&window, &trees);
        let mut links = chains::Known::new();
        for Planned { moments, urgency, .. } in spans {
            let (size, left) = (moments.len() as u64, &mut moments_left[*urgency as usize]);
            let (start, share) = (run.work.get(), budget * size / *left);
            let timed =
                moments.clone().filter_map(|at| Some((at, run.log.time_at(&window, logged_point(timeline, at)?)?)));
            let (moments_timed, first_object) = (timed.collect(), origins.objects.len());
            let chains =
                Chains { run: &run, origins: &mut origins, known: &mut links, open_inputs: Default::default() };
            let (objects, limit) = (Default::default(), start + share);
            let sweep = Sweep { chains, moments: moments_timed, objects, first_object, limit };
            let span = follow_span(sweep, timeline, moments.clone());
            (budget, *left) = (budget.saturating_sub(span.work), *left - size);
            origins.spans.push(span);
        }
    }
    origins.spans.sort_by_key(|span| span.start);
    Ok(origins)
}

/// A failure with no throw has the values of an earlier moment.
fn logged_point(timeline: &Timeline, at: usize) -> Option<Point> {
    match timeline.moments[at].source {
        Source::Failure { throw: None, .. } => None,
        _ => timeline.point(at),
    }
}

/// Failures come first, then variables, then members and inputs, those nearest to a variable first.
fn follow_span(mut sweep: Sweep, timeline: &Timeline, moments: Range<usize>) -> Span {
    let initial_work = sweep.chains.run.work.get();
    for (at, failure) in moments.clone().filter_map(|at| Some((at, timeline.failure(at)?))) {
        if !failure.origin.is_empty() {
            let chain = sweep.chains.adopt(&failure.origin);
            sweep.chains.origins.failures.insert(at, chain);
        }
    }
    let (calls, holders): (_, Vec<_>) = Variables::new(&mut sweep).follow(timeline).into_iter().unzip();
    let end = sweep.moments.last().map_or(moments.start, |(at, _)| at + 1);
    let first_holder = sweep.chains.origins.calls.len();
    sweep.chains.origins.calls.extend(holders);

    let mut objects = Vec::new();
    while !sweep.is_spent() {
        let has_input = sweep.chains.follow_next_input();
        match sweep.objects.get_index(objects.len()) {
            Some(&reached) => objects.push(sweep.follow_members(reached)),
            None if has_input => {}
            None => break,
        }
    }
    objects.resize_with(sweep.objects.len(), || None);
    sweep.chains.origins.objects.extend(objects);
    Span { start: moments.start, end, calls, first_holder, work: sweep.chains.run.work.get() - initial_work }
}
