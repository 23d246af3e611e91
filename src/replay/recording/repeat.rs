//! Compares a second run with a recording, and finds the first place where they differ.

use std::sync::Arc;

use super::chunk::{Chunk, Event, EventKind, StepEntry};
use super::values::{Composer, Observed};
use super::{Point, Recording, Worker};
use crate::facts::{EventCursor, Refusal, Site, TraceEvent, Value};
use crate::replay::diff::values::changes;

/// The first difference. Its step and place are the recording's.
#[derive(Debug)]
pub struct RunMismatch {
    pub step: u64,
    pub file: Arc<str>,
    pub line: u32,
    pub kind: MismatchKind,
}

#[derive(Debug)]
pub enum MismatchKind {
    /// The second run was at this other file and line, or there in another call.
    Path(Arc<str>, u32),
    /// The second run never got so far.
    Ended,
    /// `path` starts with a variable. With a `site`, it continues the text of that expression.
    Value { site: Option<Site>, path: String, recorded: Option<Value>, now: Option<Value> },
}

impl Recording {
    /// Compares a worker's log up to and including a point. `second` must be numbered as that worker.
    pub fn mismatch(&self, worker: &Worker, second: &Self, last: Point) -> Result<Option<RunMismatch>, Refusal> {
        for (index, at) in (worker.chunks.start..=last.chunk as usize).enumerate() {
            let end = if at == last.chunk as usize { last.time } else { u32::MAX };
            let twin = second.chunks.get(index).filter(|twin| twin.bases.step == self.chunks[at].bases.step);
            let read_events =
                |recording: &Self, index| recording.read_events(index).ok_or_else(|| recording.damage(index));
            if twin.is_some()
                && self.has_same_events(&read_events(self, at)?, end, second, &read_events(second, index)?)
            {
                continue;
            }
            let chunk = self.chunk(at)?;
            for step in chunk.steps.iter().take_while(|step| step.time <= end) {
                let found = match second.kept(step.number)? {
                    Some((other, own)) => chunk.mismatch(step, end, &other, &other.steps[own]),
                    None => (step.number > second.steps)
                        .then(|| chunk.part(step.number, step.frame, step.site, MismatchKind::Ended)),
                };
                if found.is_some() {
                    return Ok(found);
                }
            }
        }
        Ok(None)
    }

    /// Whether the encoded `events` of this recording, up to the time `end`, equal the `rerun_events` of `rerun`.
    ///
    /// Function ids depend on the load order, so functions are compared by location.
    fn has_same_events(&self, events: &[u8], end: u32, rerun: &Self, rerun_events: &[u8]) -> bool {
        let get_location = |recording: &Self, function| {
            let function = recording.functions.get(&function)?;
            Some((function.parts[0].file.clone(), function.sites[0].line, function.sites[0].column))
        };
        let mut rerun_events = EventCursor(rerun_events);
        EventCursor(events).zip(0..=end).all(|(event, _)| match (event, rerun_events.next().flatten()) {
            (
                Some(TraceEvent::Frame { function, call, .. }),
                Some(TraceEvent::Frame { function: rerun_function, call: rerun_call, .. }),
            ) => call == rerun_call && get_location(self, function) == get_location(rerun, rerun_function),
            (event, rerun_event) => event.is_some() && event == rerun_event,
        })
    }
}

impl Chunk {
    fn part(&self, step: u64, frame: usize, site: usize, kind: MismatchKind) -> RunMismatch {
        let (site, part) = self.site(frame, site);
        RunMismatch { step, file: part.file.clone(), line: site.line, kind }
    }

    /// At a step, and in what follows it up to the next one or to the time `end`.
    fn mismatch(&self, step: &StepEntry, end: u32, other: &Self, twin: &StepEntry) -> Option<RunMismatch> {
        let place = |chunk: &Self, step: &StepEntry| {
            let (site, part) = chunk.site(step.frame, step.site);
            (part.file.clone(), site.line, site.column, chunk.frames[step.frame].call)
        };
        let part = |kind| Some(self.part(step.number, step.frame, step.site, kind));
        let there = place(other, twin);
        if place(self, step) != there {
            return part(MismatchKind::Path(there.0, there.1));
        }
        for ((name, recorded), (_, now)) in self.own_variables(step).zip(other.own_variables(twin)) {
            if let Some(kind) = difference(None, &name, [recorded, now], step.depth == twin.depth) {
                return part(kind);
            }
        }
        // A step that was nearly only counted has no operations.
        let (own, others) = (self.events_of(step), other.events_of(twin));
        let has_same_events = step.depth == twin.depth && (step.depth > 0 || own.len() == others.len());
        let pairs = own.iter().zip(others).take_while(|(event, _)| has_same_events && event.time <= end);
        for (event, twin) in pairs {
            let site = |event: &Event| match event.kind {
                EventKind::Operation { site } | EventKind::Returned { site } => Some(site),
                _ => None,
            };
            if self.frames[event.frame].call != other.frames[twin.frame].call || site(event) != site(twin) {
                break;
            }
            let (Some(site), Some((depth, value)), Some((other_depth, other_value))) =
                (site(event), event.value, twin.value)
            else {
                continue;
            };
            let recorded = Composer::at(self, event.time).compose(self.get_value(value), depth);
            let now = Composer::at(other, twin.time).compose(other.get_value(other_value), other_depth);
            if let Some(kind) =
                difference(Some(self.site(event.frame, site).0), "", [recorded, now], depth == other_depth)
            {
                return Some(self.part(step.number, event.frame, site, kind));
            }
        }
        None
    }

    /// Those between a step and the next of any call.
    fn events_of(&self, step: &StepEntry) -> &[Event] {
        let later = self.events_from(step.number);
        &later[..later.partition_point(|event| event.after_step == step.number)]
    }
}

/// Objects that were looked at to different depths are not described alike, so they are not compared.
fn difference(
    site: Option<Site>,
    name: &str,
    [recorded, now]: [Observed; 2],
    is_same_depth: bool,
) -> Option<MismatchKind> {
    if !is_same_depth && recorded.object.is_some() && now.object.is_some() {
        return None;
    }
    // Which pieces of a secret are redacted depends on the level of detail, which differs between the runs.
    let is_known =
        |side: &Option<Value>| side.as_ref().is_none_or(|value| !value.is_unavailable() && !value.has_redacted_piece());
    let mut found = changes(name, Some(&recorded.value), Some(&now.value)).into_iter();
    let change = found.find(|change| is_known(&change.left) && is_known(&change.right))?;
    Some(MismatchKind::Value { site, path: change.path, recorded: change.left, now: change.right })
}
