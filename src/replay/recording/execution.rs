//! What happened after a step: what its statement read, chose and wrote, and which calls ended.

use std::sync::Arc;

use super::Recording;
use super::call::Outcome;
use super::chunk::{Chunk, Event, EventKind};
use super::values::{Composer, Observed};
use crate::facts::{Refusal, Site, SiteKind};

/// A loop with no statement in its body does all its work in one step.
const MAX_OPERATIONS: usize = 1000;

/// What a call did from one of its steps to the next.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Execution {
    /// In order. The tests and updates of a loop's later passes count for the step before them.
    pub operations: Vec<Operation>,
    /// There were too many operations, so the rest is not known.
    pub is_cut: bool,
    /// What was thrown in a `try` block.
    pub caught: Option<Observed>,
    /// The call's next step that was kept.
    pub next: Option<u64>,
    /// How the call ended, if it has no later step. An async function may have returned a promise.
    pub outcome: Option<Outcome>,
}

/// A value that a statement read, got from a call, chose a branch by or wrote.
#[derive(Clone, Debug, PartialEq)]
pub struct Operation {
    /// For a write, the target.
    pub site: Site,
    pub file: Arc<str>,
    /// The latest step of any call at that time.
    pub after_step: u64,
    pub observed: Observed,
}

/// The end of a call.
#[derive(Clone, Debug, PartialEq)]
pub struct Ending {
    pub function: String,
    pub file: Arc<str>,
    /// That of its `return`, or else of its latest step.
    pub line: u32,
    /// Its latest step that was kept, or 0.
    pub step: u64,
    pub outcome: Outcome,
}

impl Chunk {
    fn value_of(&self, event: &Event) -> Option<Observed> {
        event.value.map(|(depth, value)| Composer::at(self, event.time).compose(self.get_value(value), depth))
    }

    /// `None` for an event that ends no call.
    pub(super) fn outcome_of(&self, event: &Event) -> Option<Outcome> {
        match event.kind {
            EventKind::Returned { .. } | EventKind::Settled { is_fulfilled: true, .. } => {
                self.value_of(event).map(Outcome::Returned)
            }
            EventKind::Threw | EventKind::Settled { .. } => self.value_of(event).map(Outcome::Thrown),
            EventKind::Closed => Some(Outcome::Closed),
            _ => None,
        }
    }

    /// The events whose latest step is this one or a later one.
    pub(super) fn events_from(&self, step: u64) -> &[Event] {
        &self.events[self.events.partition_point(|event| event.after_step < step)..]
    }
}

impl Recording {
    pub fn execution(&self, step: u64) -> Result<Execution, Refusal> {
        let (chunk, index) = self.find(step)?;
        let call = chunk.frames[chunk.steps[index].frame].call;
        let mut execution = Execution::default();
        for chunk in self.chunks_of_call(call, self.chunk_of(step)) {
            let chunk = chunk?;
            let later = &chunk.steps[chunk.steps.partition_point(|one| one.number <= step)..];
            let is_own = |frame: usize| chunk.frames[frame].call == call;
            let next = later.iter().find(|one| is_own(one.frame));
            let events =
                chunk.events_from(step).iter().take_while(|event| next.is_none_or(|next| event.time < next.time));
            for event in events.filter(|event| is_own(event.frame)) {
                match event.kind {
                    EventKind::Operation { .. } if execution.operations.len() == MAX_OPERATIONS => {
                        return Ok(Execution { is_cut: true, ..execution });
                    }
                    EventKind::Operation { site } => {
                        let ((site, part), after_step) = (chunk.site(event.frame, site), event.after_step);
                        let operation = |observed| Operation { site, file: part.file.clone(), after_step, observed };
                        execution.operations.extend(chunk.value_of(event).map(operation));
                    }
                    EventKind::Caught => execution.caught = chunk.value_of(event),
                    EventKind::Started { .. } | EventKind::Throw { .. } | EventKind::Settled { .. } => {}
                    _ => return Ok(Execution { outcome: chunk.outcome_of(event), ..execution }),
                }
            }
            if let Some(next) = next {
                return Ok(Execution { next: Some(next.number), ..execution });
            }
        }
        Ok(execution)
    }

    /// What a step's statement assigned, and what the header of a loop around it then did.
    pub fn writes(&self, step: u64) -> Result<(Vec<Operation>, Vec<Operation>), Refusal> {
        let statement = self.statement(step)?;
        let writes = self.execution(step)?.operations.into_iter().filter(|one| one.site.kind == SiteKind::Write);
        Ok(writes.partition(|write| (statement.start..statement.end).contains(&write.site.start)))
    }

    /// The calls that ended between a step and the next one of any call, in order.
    pub fn endings_after(&self, step: u64) -> Result<Vec<Ending>, Refusal> {
        let first = self.chunk_of(step);
        let mut endings = Vec::new();
        for at in first..self.chunks.len() {
            if self.chunks[at].bases.step > step || self.chunks[at].header.worker != self.chunks[first].header.worker {
                break;
            }
            let chunk = self.chunk(at)?;
            for event in chunk.events_from(step).iter().take_while(|event| event.after_step == step) {
                let (step, latest) = chunk.latest_step(event.frame, event.time);
                let (site, part) = match event.kind {
                    EventKind::Returned { site } => chunk.site(event.frame, site),
                    EventKind::Threw => chunk.site(event.frame, latest),
                    _ => continue,
                };
                let line =
                    if site.kind == SiteKind::Entry { chunk.site(event.frame, latest).0.line } else { site.line };
                let ending =
                    |outcome| Ending { function: part.name.clone(), file: part.file.clone(), line, step, outcome };
                endings.extend(chunk.outcome_of(event).map(ending));
            }
        }
        Ok(endings)
    }
}
