//! An open replay. Facts stay on disk until they are asked for.

mod facts;
mod open;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use self::facts::{FactStore, FactSummary};
use super::SavedRequest;
use super::recording::{IndexedStep, Recording};
use crate::facts::{
    Call, Event, EventKind, Exit, Fact, Failure, Place, Plan, Reason, Refusal, Stop, TestResult, TestState,
};

pub struct Replay {
    pub path: PathBuf,
    /// The run neither broke nor was interrupted, and the file is whole.
    pub complete: bool,
    /// When the run started, in RFC 3339.
    pub started: String,
    /// What the run was asked to do. vitrace 0.1.0 saved none.
    pub request: Option<SavedRequest>,
    pub plans: Vec<Plan>,
    pub stops: Vec<Stop>,
    pub tests: Vec<TestResult>,
    pub events: Vec<Event>,
    pub failures: Vec<Failure>,
    /// The text of each cited file, by its path.
    pub sources: BTreeMap<String, String>,
    content: Content,
}

enum Content {
    /// The hits of a capture's stops.
    Facts(Box<FactStore>),
    /// The trace of `vitrace record`. Its kept steps are the facts.
    Recording(Arc<Recording>),
}

impl Replay {
    /// Returns the trace of `vitrace record` or `why`, or `None` for a capture with stops.
    pub fn recording(&self) -> Option<&Recording> {
        match &self.content {
            Content::Facts(_) => None,
            Content::Recording(recording) => Some(recording),
        }
    }

    pub(super) fn share_recording(&self) -> Option<Arc<Recording>> {
        if let Content::Recording(recording) = &self.content { Some(recording.clone()) } else { None }
    }

    /// Returns `None` for a capture with stops, and for the replay of a timeline.
    pub(crate) fn get_recording_mut(&mut self) -> Option<&mut Recording> {
        if let Content::Recording(recording) = &mut self.content { Arc::get_mut(recording) } else { None }
    }

    pub fn fact_count(&self) -> usize {
        match &self.content {
            Content::Facts(facts) => facts.count(),
            Content::Recording(recording) => recording.list_steps().steps.len(),
        }
    }

    /// A sentence on the threads and processes that tests started. If there is one, code with no fact may have run.
    pub fn describe_spawns(&self) -> Option<String> {
        crate::facts::describe_spawns(self.events.iter().filter_map(|event| event.spawned))
    }

    /// The recording, for what only a recording can answer.
    pub fn recorded(&self) -> Result<&Recording, Refusal> {
        self.recording().ok_or_else(|| {
            let message = "This replay is no recording, so it has no call tree and no numbered steps. \
                Run `vitrace record` to make one, or read this one with `vitrace show` and --hit N.";
            Refusal::new(Reason::NotFound, message)
        })
    }

    /// Refuses a recording with a damaged chunk, which opening it does not find. This reads the whole log, once.
    pub fn check_log(&self) -> Result<(), Refusal> {
        self.recording().and_then(|recording| recording.list_steps().damage.clone()).map_or(Ok(()), Err)
    }

    /// How many steps between two facts of a recording were only counted.
    pub fn counted_between(&self, earlier: usize, later: usize) -> u64 {
        let steps = self.step(earlier).zip(self.step(later));
        steps.map_or(0, |(a, b)| b.step.saturating_sub(a.step).saturating_sub((later - earlier) as u64))
    }

    /// Whether a call may have taken other steps between these two facts of it.
    pub fn has_gap(&self, earlier: usize, later: usize) -> bool {
        self.step(later).is_some_and(|step| step.previous != self.hit(earlier))
            || self.counted_between(earlier, later) > 0
    }

    fn step(&self, index: usize) -> Option<&IndexedStep> {
        Some(&self.recording()?.list_steps().steps[index])
    }

    fn get_summary(&self, index: usize) -> FactSummary<'_> {
        match &self.content {
            Content::Facts(facts) => facts.get_summary(index),
            Content::Recording(recording) => {
                let IndexedStep { step, ref place, ref function, call, height, .. } =
                    recording.list_steps().steps[index];
                let (function, call) = (Some(&**function), Some(call));
                FactSummary { place, function, stack_height: height, hit: step, call, is_return: false }
            }
        }
    }

    /// Where a fact was recorded, without reading its values. Facts at one place share the `Arc`.
    pub fn place(&self, index: usize) -> &Arc<Place> {
        self.get_summary(index).place
    }

    /// The function that a fact was recorded in, without reading its stack.
    pub fn function(&self, index: usize) -> Option<&str> {
        self.get_summary(index).function
    }

    /// How many frames a fact's stack has, without reading it.
    pub fn stack_height(&self, index: usize) -> usize {
        self.get_summary(index).stack_height
    }

    /// Which hit of its stop a fact is, without reading its values.
    pub fn hit(&self, index: usize) -> u64 {
        self.get_summary(index).hit
    }

    /// The traced call that a fact belongs to, without reading its values.
    pub fn call(&self, index: usize) -> Option<Call> {
        self.get_summary(index).call
    }

    /// Whether a fact records a returned value, without reading it.
    pub fn is_return(&self, index: usize) -> bool {
        self.get_summary(index).is_return
    }

    /// Reads one fact. This fails only if the file is corrupt, or has changed since it was opened.
    pub fn fact(&self, index: usize) -> Result<Fact, Refusal> {
        match &self.content {
            Content::Facts(facts) => facts.read_fact(index),
            Content::Recording(recording) => recording.fact(self.hit(index)),
        }
    }

    pub fn facts(&self) -> impl Iterator<Item = Result<Fact, Refusal>> {
        (0..self.fact_count()).map(|index| self.fact(index))
    }

    pub fn tests_in(&self, state: TestState) -> impl Iterator<Item = &TestResult> {
        self.tests.iter().filter(move |test| test.state == state)
    }

    /// The messages of the events of these kinds, in order.
    pub fn messages(&self, kinds: &[EventKind]) -> impl Iterator<Item = &String> {
        self.events.iter().filter(|event| kinds.contains(&event.kind)).map(|event| &event.message)
    }

    /// Whether a test failed, or something failed outside any test.
    pub fn has_failure(&self) -> bool {
        self.has_event(EventKind::Error) || self.tests_in(TestState::Failed).next().is_some()
    }

    /// How the run that this replay records ended.
    pub fn exit(&self) -> Exit {
        let succeeded = !self.has_failure() && self.stops.iter().all(Stop::is_satisfied);
        Exit::of_run(self.has_event(EventKind::Interrupted), self.complete, succeeded)
    }

    pub(crate) fn has_event(&self, kind: EventKind) -> bool {
        self.events.iter().any(|event| event.kind == kind)
    }
}
