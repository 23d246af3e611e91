//! A replay as one row of moments. Every front end steps by it, and shows what it gives.

mod annotations;
mod build;
mod changes;
mod moments;
mod moves;
mod state;
mod viewpoint;

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

pub use self::annotations::named_by_lines;
pub use self::moments::{Direction, Moment, MomentKind, Moments, Source};
pub use self::moves::Move;
pub use self::state::{FrameView, NO_KEPT_STEP, State};
use super::Replay;
use super::query::TestRun;
use super::recording::{Point, PointKind};
use super::shadowing::Shadowing;
use crate::facts::{Failure, Refusal, StopKind};

pub struct Timeline {
    pub replay: Replay,
    /// In the order of time. A position is an index into them.
    pub moments: Moments,
    /// The ascending positions of the failures and their causes.
    failure_positions: Vec<usize>,
    shadowing: Shadowing,
    /// Where stepping out leads from a moment that is in no call.
    shallower: std::sync::OnceLock<Vec<Option<u32>>>,
}

impl Timeline {
    pub fn len(&self) -> usize {
        self.moments.len()
    }

    pub fn is_empty(&self) -> bool {
        self.moments.is_empty()
    }

    /// The failure, or the cause of one, that a moment is.
    pub fn failure(&self, at: usize) -> Option<&Failure> {
        let Source::Failure { index, level, .. } = self.moments[at].source else { return None };
        super::query::throws(self.replay.failures.get(index as usize)?).nth(level as usize)
    }

    /// The first failure itself, and not a cause.
    pub fn first_failure(&self) -> Option<usize> {
        self.find_failure(|_| true)
    }

    /// Returns the position of the first failure, and not a cause, whose index `is_requested` accepts.
    pub fn find_failure(&self, is_requested: impl Fn(u32) -> bool) -> Option<usize> {
        self.failure_positions.iter().copied().find(|&position| {
            matches!(self.moments[position].source, Source::Failure { index, level: 0, .. } if is_requested(index))
        })
    }

    /// Returns the kind of the moment at `position` if it is a throw or a failure. It decodes no chunk that has neither.
    pub fn get_exception_kind(&self, position: usize) -> Option<MomentKind> {
        if self.failure_positions.binary_search(&position).is_ok() {
            return Some(MomentKind::Failure);
        }
        let may_throw = self.moments.get_summary(position).is_none_or(|summary| summary.has_throw);
        may_throw.then(|| self.moments[position].kind).filter(|&kind| kind == MomentKind::Throw)
    }

    /// Returns the first of `positions` that follows steps that were only counted.
    pub fn find_gap(&self, positions: Range<usize>) -> Option<usize> {
        let ranges = self.moments.select_ranges(|_, summary| summary.has_gap);
        let mut candidates = ranges.flat_map(|range| range.start.max(positions.start)..range.end.min(positions.end));
        candidates.find(|&position| self.moments[position].follows_gap)
    }

    /// Returns the line and column of each step in `file`, and with `includes_exits` of each return and throw.
    pub fn list_locations(&self, file: &str, includes_exits: bool) -> BTreeSet<(u32, u32)> {
        if let Some(recording) = self.replay.recording() {
            // The indexes were checked when the timeline was built.
            let sites = recording.list_point_sites(file).into_iter().flatten();
            let sites = sites.filter(|&(_, kind, _)| includes_exits || kind == PointKind::Step);
            return sites.map(|(.., site)| (site.line, site.column)).collect();
        }
        let is_included = |kind| kind == MomentKind::Step || includes_exits && kind != MomentKind::Failure;
        let moments = self.moments.iter().filter(|moment| is_included(moment.kind) && *moment.place.file == *file);
        moments.map(|moment| (moment.place.line, moment.place.column)).collect()
    }

    /// Returns the ascending positions of the moments on `line` of `file`, except failures.
    pub fn find_line_positions(&self, file: &str, line: u32) -> Vec<usize> {
        let sites =
            self.replay.recording().into_iter().flat_map(|recording| recording.list_point_sites(file)).flatten();
        let chunks: HashSet<_> = sites.filter(|(.., site)| site.line == line).map(|(chunk, ..)| chunk).collect();
        let ranges = Vec::from_iter(self.moments.select_ranges(|chunk, _| chunks.contains(&chunk)));
        self.moments.load_ranges(&ranges);
        let is_on_line = |&position: &usize| {
            let Moment { kind, place, .. } = &self.moments[position];
            *kind != MomentKind::Failure && place.line == line && *place.file == *file
        };
        ranges.into_iter().flatten().filter(is_on_line).collect()
    }

    /// Where to start stepping. In a recording, that is after import and collection.
    pub fn start(&self) -> usize {
        let ranges = self.moments.select_ranges(|_, summary| summary.tests.iter().any(|test| test.test.is_some()));
        let mut candidates = ranges.flatten().take_while(|_| self.replay.recording().is_some());
        candidates.find(|&position| self.moments[position].place.test.is_some()).unwrap_or(0)
    }

    /// The kind of stop that recorded a moment. `None` for a failure.
    pub fn stop_kind(&self, at: usize) -> Option<StopKind> {
        let moment = &self.moments[at];
        (moment.kind != MomentKind::Failure).then(|| self.replay.stops[moment.place.stop].kind)
    }

    pub fn label(&self, at: usize) -> String {
        let Moment { kind, step, .. } = self.moments[at];
        let count = self.replay.recording().map_or_else(|| self.replay.fact_count() as u64, |log| log.steps);
        match (kind, self.replay.recording().is_some()) {
            (MomentKind::Failure, _) if step == 0 => "Failure".into(),
            (MomentKind::Failure, _) => format!("Failure in step {step} of {count}"),
            (MomentKind::Return, true) => format!("Return after step {step} of {count}"),
            (MomentKind::Throw, true) => format!("Throw in step {step} of {count}"),
            _ => format!("Step {step} of {count}"),
        }
    }

    /// The point of a recording that has a moment's values. A failure with no throw has the step of its statement.
    pub fn point(&self, at: usize) -> Option<Point> {
        match self.moments[at].source {
            Source::Log(point) | Source::Failure { throw: Some(point), .. } => Some(point),
            Source::Failure { .. } => self.replay.recording()?.point_of(self.moments[at].step).ok(),
            Source::Fact(_) => None,
        }
    }

    /// The first moment at or after a point of the recording.
    pub fn position_of(&self, point: Point) -> usize {
        self.moments.find_point(point)
    }

    /// The moment of a recording's step. One that was not kept is refused.
    pub fn position_of_step(&self, step: u64) -> Result<usize, Refusal> {
        let position = self.position_of(self.replay.recorded()?.point_of(step)?);
        self.moments.check_integrity().map(|()| position)
    }

    /// The first moment of a recording's call.
    pub fn position_of_call(&self, call: u64) -> Result<usize, Refusal> {
        let start = self.position_of(self.replay.recorded()?.start_of(call)?);
        let own = (start..self.len()).take(1000).find(|&at| self.moments[at].call == Some(call));
        Ok(own.unwrap_or(start.min(self.len().saturating_sub(1))))
    }

    fn test_of(&self, at: usize) -> TestRun<'_> {
        TestRun::of(&self.moments[at].place)
    }
}
