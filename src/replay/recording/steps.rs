//! One step of a recording: its fact, and the variables of every frame.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, PoisonError};

use schemars::JsonSchema;
use serde::Serialize;

use super::chunk::{Chunk, StepEntry};
use super::values::{Composer, Observed};
use super::{IndexedStep, Recording, StepList};
use crate::facts::{
    Bindings, Call, Fact, Frame, NOT_INITIALISED, Place, Refusal, Site, SiteKind, Stack, TestContext, Value, Variable,
    Waiter,
};

/// As many frames as the runtime looks at.
pub const SHOWN_FRAMES: usize = 64;
const REMEMBERED_FRAMES: usize = 4 * SHOWN_FRAMES;

/// A frame of a step's stack.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FrameState {
    #[serde(flatten)]
    pub frame: Arc<Frame>,
    /// Null for a waiting frame of which only the place is known.
    pub call: Option<u64>,
    /// Null where no step of that call was kept.
    pub variables: Option<Bindings>,
    /// The variables were not looked at in this step, and are those of that earlier one of their own call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_of: Option<u64>,
}

impl Chunk {
    pub(super) fn site(&self, frame: usize, site: usize) -> (Site, &crate::facts::FunctionPart) {
        let function = &self.frames[frame].function;
        (function.sites[site], &function.parts[function.sites[site].part as usize])
    }

    pub(super) fn create_place(&self, frame: usize, site: usize, test: &TestContext) -> Place {
        let (Site { line, column, .. }, part) = self.site(frame, site);
        let TestContext { test, test_id, test_file, project, attempt } = test.clone();
        Place { stop: 0, file: part.file.clone(), line, column, test, test_id, test_file, project, attempt }
    }

    pub(super) fn observed(&self, frame: usize, variable: &Variable, time: u32, depth: u32) -> Observed {
        let unavailable = |reason| Observed { value: Value::unavailable(reason), object: None };
        match variable.slot.map(|slot| self.variable(frame, slot, time)) {
            None => unavailable(variable.absence().unwrap_or_default()),
            Some(None) => unavailable(NOT_INITIALISED),
            Some(Some(value)) => Composer::at(self, time).compose(value, depth),
        }
    }

    /// The variables that a frame can name at an offset of its source, as a step saw them.
    pub(super) fn variables(
        &self,
        frame: usize,
        offset: u32,
        step: &StepEntry,
    ) -> impl Iterator<Item = (Arc<str>, Observed)> {
        let (_, part) = self.site(frame, self.latest_step(frame, step.time).1);
        part.visible(offset).map(move |one| (one.name.clone(), self.observed(frame, one, step.time, step.depth)))
    }

    pub(super) fn own_variables(&self, step: &StepEntry) -> impl Iterator<Item = (Arc<str>, Observed)> {
        self.variables(step.frame, self.site(step.frame, step.site).0.start, step)
    }

    /// The frames on the stack at a step, innermost first, each with the byte offset that it has got to.
    pub(super) fn stack(&self, step: &StepEntry) -> impl Iterator<Item = (usize, Frame, u32)> {
        let callers = |&(frame, _): &(usize, [u32; 3])| Some((self.frames[frame].below?, self.frames[frame].caller));
        std::iter::successors(Some((step.frame, [0; 3])), callers).take(SHOWN_FRAMES).map(|(frame, at)| {
            let (site, part) = self.site(frame, self.latest_step(frame, step.time).1);
            let [line, column, offset] = if at[0] == 0 { [site.line, site.column, site.start] } else { at };
            let (function, file) = (part.name.clone(), part.file.to_string());
            (frame, Frame { function, file, line, column, is_async: false }, offset)
        })
    }

    /// The calls that wait for the outermost frame, if that is shown.
    pub(super) fn waiters(&self, step: &StepEntry) -> &[Waiter] {
        let frames = std::iter::successors(Some(step.frame), |&frame| self.frames[frame].below);
        frames.take(SHOWN_FRAMES).last().map_or(&[], |outermost| &self.frames[outermost].waiters)
    }

    pub(super) fn is_stack_cut(&self, step: &StepEntry) -> bool {
        self.frames[step.frame].depth as usize >= SHOWN_FRAMES
    }

    pub(super) fn fact(&self, step: &StepEntry) -> Fact {
        let own = &self.frames[step.frame];
        let waiters = self.waiters(step).iter().map(|Waiter(frame, _)| frame.clone());
        let stack: Stack = self.stack(step).map(|(_, frame, _)| frame).chain(waiters).collect();
        Fact {
            place: Arc::new(self.create_place(step.frame, step.site, &step.test)),
            stack: Stack { is_cut: self.is_stack_cut(step), ..stack },
            hit: step.number,
            step: Some(step.number),
            variables: self.own_variables(step).map(|(name, observed)| (name, observed.value)).collect(),
            call: Some(Call { id: Some(own.call), depth: own.depth }),
            ..Fact::default()
        }
    }
}

impl Recording {
    /// Reads the whole log, once. A damaged chunk gets one entry, whose fact is then refused.
    pub(in crate::replay) fn list_steps(&self) -> &StepList {
        self.step_list.get_or_init(|| {
            let mut index = StepList::default();
            let mut places_by_test = HashMap::<_, HashMap<_, _>>::new();
            for (at, chunk) in self.read_ahead(0..self.chunks.len()) {
                let chunk = match chunk {
                    Ok(chunk) => chunk,
                    Err(damage) => {
                        let (step, (place, function, call)) = (self.chunks[at].bases.step + 1, Default::default());
                        index.steps.push(IndexedStep { step, previous: 0, place, function, call, height: 0 });
                        index.damage.get_or_insert(damage);
                        continue;
                    }
                };
                for steps in chunk.steps.chunk_by(|a, b| Arc::ptr_eq(&a.test, &b.test)) {
                    let places = places_by_test.entry(steps[0].test.clone()).or_default();
                    index.steps.extend(steps.iter().map(|step| {
                        let frame = &chunk.frames[step.frame];
                        let name = chunk.site(step.frame, step.site).1.name.as_str();
                        let known = places.entry((Arc::as_ptr(&frame.function), step.site));
                        let (place, function) = known
                            .or_insert_with(|| {
                                (Arc::new(chunk.create_place(step.frame, step.site, &step.test)), Arc::from(name))
                            })
                            .clone();
                        let height = SHOWN_FRAMES.min(frame.depth as usize + 1) + chunk.waiters(step).len();
                        let call = Call { id: Some(frame.call), depth: frame.depth };
                        IndexedStep { step: step.number, previous: step.previous, place, function, call, height }
                    }));
                }
            }
            index
        })
    }

    pub fn fact(&self, step: u64) -> Result<Fact, Refusal> {
        let (chunk, index) = self.find(step)?;
        Ok(chunk.fact(&chunk.steps[index]))
    }

    /// The variables of a step's own frame, with the identity of objects.
    pub fn variables(&self, step: u64) -> Result<Vec<(Arc<str>, Observed)>, Refusal> {
        let (chunk, index) = self.find(step)?;
        Ok(chunk.own_variables(&chunk.steps[index]).collect())
    }

    /// One for each frame of the step's fact.
    pub fn frames(&self, step: u64) -> Result<Vec<FrameState>, Refusal> {
        let (chunk, index) = self.find(step)?;
        self.frames_of(&chunk, &chunk.steps[index])
    }

    pub(super) fn frames_of(&self, chunk: &Chunk, step: &StepEntry) -> Result<Vec<FrameState>, Refusal> {
        let earlier = |frame: Frame, call: Option<u64>, step: u64| -> Result<_, Refusal> {
            let seen = (step > 0).then(|| self.remembered_frame(step)).transpose()?;
            let (call, as_of) = (call.or(seen.as_ref().map(|(call, _)| *call)), seen.as_ref().map(|_| step));
            Ok(FrameState { frame: frame.into(), call, variables: seen.map(|(_, variables)| variables), as_of })
        };
        let running = chunk.stack(step).map(|(index, frame, offset)| {
            let call = Some(chunk.frames[index].call);
            if index != step.frame && !step.has_callers {
                return earlier(frame, call, chunk.latest_step(index, step.time).0);
            }
            let variables = chunk.variables(index, offset, step).map(|(name, observed)| (name, observed.value));
            Ok(FrameState { frame: frame.into(), call, variables: Some(variables.collect()), as_of: None })
        });
        let waiting = chunk.waiters(step).iter().map(|Waiter(frame, step)| earlier(frame.clone(), None, *step));
        running.chain(waiting).collect()
    }

    /// A step's call and variables. An outer frame shows the same earlier step for as long as its callees run.
    fn remembered_frame(&self, step: u64) -> Result<(u64, Bindings), Refusal> {
        let mut frames = self.earlier_frames.lock().unwrap_or_else(PoisonError::into_inner);
        if frames.len() >= REMEMBERED_FRAMES {
            frames.clear();
        }
        if let Entry::Vacant(entry) = frames.entry(step) {
            let (chunk, index) = self.find(step)?;
            let variables = chunk.own_variables(&chunk.steps[index]).map(|(name, observed)| (name, observed.value));
            entry.insert((chunk.frames[chunk.steps[index].frame].call, variables.collect()));
        }
        Ok(frames[&step].clone())
    }

    /// The calls on the stack at a step, innermost first.
    pub fn calls_at(&self, step: u64) -> Result<Vec<u64>, Refusal> {
        let (chunk, index) = self.find(step)?;
        Ok(chunk.stack_of(chunk.steps[index].frame).take(SHOWN_FRAMES).map(|frame| frame.call).collect())
    }

    /// The step that was kept of the same call before this one.
    pub fn previous_step(&self, step: u64) -> Result<Option<u64>, Refusal> {
        let (chunk, index) = self.find(step)?;
        Ok(Some(chunk.steps[index].previous).filter(|&previous| previous > 0))
    }

    /// How many levels of members a step's variables have. It is 0 where the recorder had no time for more.
    pub fn value_depth(&self, step: u64) -> Result<u32, Refusal> {
        let (chunk, index) = self.find(step)?;
        Ok(chunk.steps[index].depth)
    }

    /// The last step that was kept whose test, file and statement are wanted. It reads the log from its end.
    pub fn last_step(&self, is_wanted: impl Fn(&TestContext, &str, Site) -> bool) -> Result<Option<u64>, Refusal> {
        for at in (0..self.chunks.len()).rev() {
            let chunk = self.chunk(at)?;
            let found = chunk.steps.iter().rfind(|step| {
                let (site, part) = chunk.site(step.frame, step.site);
                is_wanted(&step.test, &part.file, site)
            });
            if let Some(step) = found {
                return Ok(Some(step.number));
            }
        }
        Ok(None)
    }

    /// The statement of a step.
    pub fn statement(&self, step: u64) -> Result<Site, Refusal> {
        let (chunk, index) = self.find(step)?;
        let (site, _) = chunk.site(chunk.steps[index].frame, chunk.steps[index].site);
        Ok(Site { kind: SiteKind::Step, ..site })
    }
}
