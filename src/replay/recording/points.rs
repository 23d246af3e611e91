//! The points of a log that a debugger can stand at: before a statement, at a throw, and at a call's return.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Recording;
use super::chunk::{Chunk, ChunkPoint, Event, EventKind, PointKind, StepEntry};
use super::chunk_index::CoverageKind;
use super::steps::FrameState;
use super::values::Composer;
use crate::facts::{Bindings, Frame, Place, RETURNED, Refusal, Site, SiteKind, THROWN, TestContext, Value, ValueRef};
use crate::replay::query::not_found;

/// An event of the trace. Later points are greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub(super) chunk: u32,
    pub(super) time: u32,
}

impl Point {
    /// The index of its chunk in the recording.
    pub fn chunk(self) -> usize {
        self.chunk as usize
    }
}

/// What a chunk's index states about its points.
pub struct ChunkSummary {
    pub point_count: usize,
    /// The tests that have a point.
    pub tests: Vec<TestContext>,
    pub has_throw: bool,
    /// Whether a point has [`Visit::follows_gap`].
    pub has_gap: bool,
    /// The latest step at the last point of the earlier chunks.
    previous_step: u64,
}

/// What can be said of a point without reading any value.
pub struct Visit {
    pub point: Point,
    pub kind: PointKind,
    pub place: Arc<Place>,
    pub function: Arc<str>,
    /// Its call's latest step. For a call with none, that of any call.
    pub step: u64,
    pub call: u64,
    /// The call below it on the stack.
    pub below: Option<u64>,
    pub depth: u32,
    /// Steps were only counted since the point before.
    pub follows_gap: bool,
}

/// What a point shows of its own frame.
pub struct OwnFrame {
    pub variables: Bindings,
    /// What is being returned or thrown, under the name that starts its path.
    pub outcome: Option<(&'static str, Value)>,
}

/// One frame of the stack at a point.
#[derive(Clone, Debug)]
pub struct Viewpoint {
    pub point: Point,
    pub kind: PointKind,
    /// The latest step of any call.
    pub after_step: u64,
    /// The call on top of the stack.
    pub running: u64,
    /// The frame's call.
    pub call: u64,
    pub frame: FrameState,
}

/// A point within its chunk.
pub(super) struct Located<'c> {
    pub kind: PointKind,
    /// For a return or a throw, a step that stands in for it.
    pub entry: StepEntry,
    pub site: Site,
    /// The latest step of any call.
    pub after_step: u64,
    event: Option<&'c [Event]>,
}

impl Chunk {
    pub(super) fn locate(&self, time: u32) -> Option<Located<'_>> {
        let Ok(index) = self.steps.binary_search_by_key(&time, |step| step.time) else {
            return self.locate_event(self.events.binary_search_by_key(&time, |event| event.time).ok()?);
        };
        let entry = self.steps[index].clone();
        let (site, after_step) = (self.site(entry.frame, entry.site).0, entry.number);
        Some(Located { kind: PointKind::Step, entry, site, after_step, event: None })
    }

    fn locate_event(&self, index: usize) -> Option<Located<'_>> {
        let Event { time, frame, after_step, ref kind, ref value } = self.events[index];
        let (number, latest) = self.latest_step(frame, time);
        let (kind, site, depth) = match *kind {
            EventKind::Returned { site } => (PointKind::Return, site, value.as_ref()?.0),
            EventKind::Throw { site, depth } => (PointKind::Throw, site, depth),
            _ => return None,
        };
        let site = if self.site(frame, site).0.kind == SiteKind::Entry { latest } else { site };
        let has_callers = kind == PointKind::Throw;
        let entry = StepEntry { number, previous: number, time, frame, site, depth, has_callers, test: Arc::default() };
        Some(Located { kind, entry, site: self.site(frame, site).0, after_step, event: Some(&self.events[index..]) })
    }

    /// The offset whose variables are in scope. A `finally` block runs after the `return` that it holds up.
    pub(super) fn scope_offset(&self, Located { entry, site, .. }: &Located) -> u32 {
        site.start.max(self.site(entry.frame, self.latest_step(entry.frame, entry.time).1).0.start)
    }

    /// Returns the name, time, depth and reference of the value that is returned or thrown at `located`.
    pub(super) fn find_outcome(&self, located: &Located) -> Option<(&'static str, u32, u32, ValueRef<'_>)> {
        // A throw's value is in the next event.
        let (name, event) = if located.kind == PointKind::Return { (RETURNED, 0) } else { (THROWN, 1) };
        let Event { time, value, .. } = located.event?.get(event)?;
        let (depth, value) = (*value)?;
        Some((name, *time, depth, self.get_value(value)))
    }

    fn own_frame(&self, located: &Located) -> OwnFrame {
        let variables = self.variables(located.entry.frame, self.scope_offset(located), &located.entry);
        let outcome = self.find_outcome(located);
        let outcome =
            outcome.map(|(name, time, depth, value)| (name, Composer::at(self, time).compose(value, depth).value));
        OwnFrame { variables: variables.map(|(name, observed)| (name, observed.value)).collect(), outcome }
    }
}

impl Recording {
    /// Returns the summary of each chunk. It reads only their indexes.
    pub fn summarize_chunks(&self) -> Result<Vec<ChunkSummary>, Refusal> {
        let mut latest_step = 0;
        let summaries = self.read_indexes()?.into_iter().zip(&self.chunks).map(|(index, chunk)| {
            let previous_step = latest_step;
            latest_step = index.last_point_step.map_or(previous_step, |step| step + chunk.bases.worker_step);
            let tests = index.tests.iter().filter(|test| !test.sites.is_empty());
            ChunkSummary {
                point_count: index.point_count as usize,
                tests: tests.map(|test| test.context.clone()).collect(),
                has_throw: index.list_sites().any(|site| site.kind == CoverageKind::Throw),
                has_gap: previous_step + chunk.header.kept != latest_step,
                previous_step,
            }
        });
        Ok(summaries.collect())
    }

    /// Returns the chunk index, kind and site of the points in `file`, with repetitions. It reads only the indexes.
    pub fn list_point_sites(&self, file: &str) -> Result<Vec<(usize, PointKind, Site)>, Refusal> {
        let mut sites = Vec::new();
        for (chunk, index) in self.read_indexes()?.into_iter().enumerate() {
            sites.extend(index.list_sites().filter_map(|covered| {
                let kind = match covered.kind {
                    CoverageKind::Step => PointKind::Step,
                    CoverageKind::Return => PointKind::Return,
                    CoverageKind::Throw => PointKind::Throw,
                    CoverageKind::Branch(_) => return None,
                };
                let (site, site_file) = self.get_covered_site(covered)?;
                (**site_file == *file).then_some((chunk, kind, site))
            }));
        }
        Ok(sites)
    }

    /// Returns the points of the chunk at `chunk_index`, and refuses one that contradicts its `summary`.
    pub fn list_points<T: From<Visit>>(&self, chunk_index: usize, summary: &ChunkSummary) -> Result<Vec<T>, Refusal> {
        let chunk = self.chunk(chunk_index)?;
        let mut points = Vec::with_capacity(chunk.steps.len() + chunk.frames.len());
        let (mut places, mut latest_step) = (FxHashMap::default(), summary.previous_step);
        let mut tests = FxHashMap::<&TestContext, usize>::default();
        let mut current_test = (std::ptr::null(), 0);
        for (item, test) in chunk.iterate_items() {
            let Some(ChunkPoint { kind, time, frame, site, step, after_step }) = chunk.get_point(item) else {
                continue;
            };
            if current_test.0 != Arc::as_ptr(test) {
                let test_count = tests.len();
                current_test = (Arc::as_ptr(test), *tests.entry(&**test).or_insert(test_count));
            }
            let entry = &chunk.frames[frame];
            let (place, function) = places.entry((current_test.1, entry.function_id, site)).or_insert_with(|| {
                (Arc::new(chunk.create_place(frame, site, test)), Arc::<str>::from(&*chunk.site(frame, site).1.name))
            });
            let expected_step = std::mem::replace(&mut latest_step, after_step) + u64::from(kind == PointKind::Step);
            points.push(T::from(Visit {
                point: Point { chunk: chunk_index as u32, time },
                kind,
                place: place.clone(),
                function: function.clone(),
                step: if step > 0 { step } else { after_step.max(1) },
                call: entry.call,
                below: entry.below.map(|below| chunk.frames[below].call),
                depth: entry.depth,
                follows_gap: after_step != expected_step,
            }));
        }
        if points.len() == summary.point_count { Ok(points) } else { Err(self.damage(chunk_index)) }
    }

    pub(super) fn with_point<T>(
        &self,
        point: Point,
        read: impl FnOnce(&Chunk, Located) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let chunk = self.chunk(point.chunk as usize)?;
        read(&chunk, chunk.locate(point.time).ok_or_else(|| super::damaged(&self.path, "a step is missing"))?)
    }

    /// Refuses a step that was not kept.
    pub fn point_of(&self, step: u64) -> Result<Point, Refusal> {
        let (chunk, index) = self.find(step)?;
        Ok(Point { chunk: self.chunk_of(step) as u32, time: chunk.steps[index].time })
    }

    pub fn start_of(&self, call: u64) -> Result<Point, Refusal> {
        let call = self.call(call)?;
        let (chunk, event) = call.start;
        Ok(Point { chunk: chunk as u32, time: self.read_event_chunk(call, call.start)?.events[event].time })
    }

    pub fn own_frame(&self, point: Point) -> Result<OwnFrame, Refusal> {
        self.with_point(point, |chunk, located| Ok(chunk.own_frame(&located)))
    }

    /// `frame` counts from 0, the innermost.
    pub fn viewpoint(&self, point: Point, frame: usize) -> Result<Viewpoint, Refusal> {
        let (mut frames, _) = self.frames_at(point)?;
        if frame >= frames.len() {
            return Err(super::no_such("frame", frame as u64 + 1, frames.len() as u64));
        }
        let frame = frames.swap_remove(frame);
        let call = frame.call.ok_or_else(|| not_found("Only the place of this waiting frame is known.".into()))?;
        self.with_point(point, |chunk, Located { kind, after_step, entry, .. }| {
            Ok(Viewpoint { point, kind, after_step, running: chunk.frames[entry.frame].call, call, frame })
        })
    }

    /// A frame that was not looked at shows the variables of an earlier step. This is that frame at that step.
    pub fn as_shown(&self, viewpoint: &Viewpoint) -> Result<Viewpoint, Refusal> {
        let Some(step) = viewpoint.frame.as_of else { return Ok(viewpoint.clone()) };
        let frame = self.calls_at(step)?.iter().position(|&call| call == viewpoint.call);
        self.viewpoint(self.point_of(step)?, frame.unwrap_or(0))
    }

    /// The stack at a point, innermost first, and whether it was deeper.
    pub fn frames_at(&self, point: Point) -> Result<(Vec<FrameState>, bool), Refusal> {
        self.with_point(point, |chunk, located| {
            let mut frames = self.frames_of(chunk, &located.entry)?;
            let Site { line, column, .. } = located.site;
            if located.kind != PointKind::Step {
                frames[0].frame = Arc::new(Frame { line, column, ..Frame::clone(&frames[0].frame) });
                frames[0].variables = Some(chunk.own_frame(&located).variables);
            }
            // Callers are not looked at in a return, but most were in the step before it.
            let was_seen = |(chunk, index): (Arc<Chunk>, usize)| chunk.steps[index].has_callers;
            if located.kind == PointKind::Return && self.kept(located.after_step)?.is_some_and(was_seen) {
                for seen in self.frames(located.after_step)? {
                    let as_of = seen.as_of.or(Some(located.after_step));
                    let same = frames[1..].iter_mut().find(|frame| frame.call.is_some() && frame.call == seen.call);
                    if let Some(frame) = same.filter(|frame| frame.as_of < as_of && seen.variables.is_some()) {
                        (frame.variables, frame.as_of) = (seen.variables, as_of);
                    }
                }
            }
            Ok((frames, chunk.is_stack_cut(&located.entry)))
        })
    }
}
