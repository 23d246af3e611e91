//! Turns the probe's messages into facts.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Context;

use super::bind::Binder;
use super::messages::{Hit, Message, RawFrame};
use super::plan::{BreakpointPlan, Use};
use super::scripts::{Hidden, Scripts};
use crate::engine::{RunState, SinkEvent};
use crate::facts::{Bindings, EventKind, Fact, Frame, Place, Stack, Value};
use crate::source::Position;
use crate::vitest::TestId;

/// The user is told that a breakpoint is slow once its line has run this often in one test file.
pub const HOT_LINE_COUNT: u32 = 2000;
/// Places that are kept for facts to share, at most.
const REMEMBERED_PLACES: usize = 1024;

pub struct FactReader<'a> {
    state: &'a RunState<'a>,
    binder: Rc<Binder>,
    /// The worker's place in the order of the run.
    pub file_index: usize,
    /// The test file that the worker is running. It has no name.
    pub file: Option<TestId>,
    /// The test, test file, project and attempt of the facts that follow.
    pub current: Place,
    /// Each stack of callers.
    stacks: HashMap<usize, Stack>,
    frames: HashMap<(String, Position, bool), Result<Arc<Frame>, Hidden>>,
    /// By plan and use, each with its innermost frame.
    places: HashMap<(usize, usize), (Arc<Place>, Arc<Frame>)>,
    /// The stops whose counting has ended.
    pub capped: Vec<usize>,
}

impl<'a> FactReader<'a> {
    pub fn new(state: &'a RunState<'a>, binder: Rc<Binder>, file_index: usize) -> Self {
        let (current, stacks, frames, places, capped) = Default::default();
        Self { state, binder, file_index, file: None, current, stacks, frames, places, capped }
    }

    pub fn take(&mut self, payload: &str, scripts: &Scripts) -> anyhow::Result<()> {
        self.take_parsed(Message::parse(payload)?, scripts)
    }

    pub fn take_parsed(&mut self, message: Message, scripts: &Scripts) -> anyhow::Result<()> {
        let state = self.state;
        match message {
            Message::Fact(hit) => {
                self.state.fact(self.fact(hit).context("the probe sent a fact for an unknown place")?, self.file_index)
            }
            Message::Count(stop) => self.state.count(stop, self.file_index),
            Message::Capped(stop) => {
                self.capped.push(stop);
                state.sink.send(SinkEvent::Capped { stop });
            }
            Message::Stack(number, frames, is_cut) => {
                let stack = self.map_stack(frames, is_cut, scripts);
                self.stacks.insert(number, stack);
            }
            Message::Test(test, attempt) => {
                self.places.clear();
                self.current = Place {
                    test: attempt.map(|_| state.settings.redactor.name(&test.name).into()),
                    test_id: attempt.map(|_| test.id.into()),
                    test_file: state.settings.workspace.relative(&test.file).into(),
                    project: test.project.into(),
                    attempt,
                    ..Place::default()
                };
            }
            Message::File(file) => self.file = Some(file),
            Message::Running(tests) => state.tests_running(tests),
            Message::Lost(plan, problem) => {
                for stop in self.plan(plan)?.stops() {
                    state.sink.missed(stop, format!("A pass over this line could not be recorded: {problem}."));
                }
            }
            Message::Hot(plan) => {
                for stop in self.plan(plan)?.stops().take(1) {
                    let notice = format!(
                        "{} ran {HOT_LINE_COUNT} times in one test file. A breakpoint is slow there, and --via recorder is not.",
                        state.settings.stops[stop].stop.at
                    );
                    state.sink.log(EventKind::Notice, &notice);
                }
            }
            Message::NearStackLimit(plan) => {
                let reason = "a stop ran near the limit of the stack, where V8 passes over a breakpoint";
                self.binder.missed_hits.report_stops(self.plan(plan)?.stops(), reason, state.sink);
            }
            Message::WorkerFixture => {
                let reason = "a worker's fixture is torn down after the debugger has left";
                self.binder.missed_hits.report_stops(0..state.settings.stops.len(), reason, state.sink);
            }
            Message::Spawned(kind) => state.sink.send(SinkEvent::Spawned(kind)),
            Message::Timing(timing) => state.take_timing(timing),
        }
        Ok(())
    }

    fn plan(&self, id: usize) -> anyhow::Result<Rc<BreakpointPlan>> {
        self.binder.plan(id).context("the probe named an unknown place")
    }

    pub fn map_stack(&mut self, raw: Vec<RawFrame>, mut is_cut: bool, scripts: &Scripts) -> Stack {
        let mut frames = Vec::new();
        for frame in raw {
            let (position, RawFrame { script, is_async, .. }) = (frame.position(), frame);
            let map = |(name, ..): &(String, _, _)| {
                let frame = scripts.named(name).ok_or(Hidden::Foreign)?.frame(position, self.state)?;
                Ok(Arc::new(Frame { is_async, ..frame }))
            };
            match self.frames.entry((script, position, is_async)).or_insert_with_key(map) {
                Ok(frame) => frames.push(frame.clone()),
                Err(Hidden::Unmapped) => is_cut = true,
                Err(Hidden::Foreign) => {}
            }
        }
        Stack { frames, is_cut }
    }

    fn fact(&mut self, hit: Hit) -> Option<Fact> {
        let plan = self.binder.plan(hit.plan)?;
        let used = plan.uses.get(hit.used)?;
        let (place, stack) = self.place(&hit, used)?;
        let mut values = hit.values.into_iter();
        let variables = variables(used, &mut values)?;
        let watches = used.watch_names.iter().cloned().zip(values).collect();
        Some(Fact { place, stack, variables, watches, condition_error: hit.condition_error, ..Fact::default() })
    }

    fn place(&mut self, hit: &Hit, Use { stop, frame, .. }: &Use) -> Option<(Arc<Place>, Stack)> {
        if self.places.len() >= REMEMBERED_PLACES {
            self.places.clear();
        }
        let callers = self.stacks.get(&hit.stack)?;
        let make = || Place {
            stop: *stop,
            file: frame.file.as_str().into(),
            line: frame.line,
            column: frame.column,
            ..self.current.clone()
        };
        let known = self.places.entry((hit.plan, hit.used));
        let (place, innermost) = &*known.or_insert_with(|| (Arc::new(make()), Arc::new(frame.clone())));
        let frames = [innermost].into_iter().chain(&callers.frames).cloned().collect();
        Some((place.clone(), Stack { frames, is_cut: callers.is_cut }))
    }
}

fn variables(used: &Use, values: &mut impl Iterator<Item = Value>) -> Option<Bindings> {
    used.variables.iter().map(|(name, fixed)| Some((name.clone(), fixed.clone().or_else(|| values.next())?))).collect()
}
