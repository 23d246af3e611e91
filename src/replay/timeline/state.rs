//! What one moment shows: its frames, and their values.

use super::{Source, Timeline};
use crate::facts::{Bindings, Fact, Failure, FailureFrame, Frame, RETURNED, Refusal, THROWN};
use crate::replay::recording::{FrameState, OwnFrame};

pub const NO_KEPT_STEP: &str = "no step of this call was kept";
const NOT_TRACED: &str = "only the innermost frame's variables are recorded at a stop";

pub struct State {
    /// Innermost first. A failure that was not seen being thrown may have none.
    pub frames: Vec<FrameView>,
    /// The stack was deeper than what is recorded.
    pub is_cut: bool,
}

#[derive(Clone, Default)]
pub struct FrameView {
    pub at: Frame,
    /// In a recording or a trace: its call, where that is known.
    pub call: Option<u64>,
    /// What is being returned or thrown, or the part of an assertion that is wrong.
    pub outcome: Bindings,
    pub variables: Option<Bindings>,
    pub watches: Bindings,
    /// The variables are those of this earlier step.
    pub as_of: Option<u64>,
    /// What the reader must know, such as why there are no variables.
    pub note: Option<String>,
}

impl FrameView {
    /// Each value, under the name that starts its path.
    pub fn values(&self) -> impl Iterator<Item = (&str, &crate::facts::Value)> {
        let all = self.outcome.iter().chain(self.variables.iter().flatten()).chain(&self.watches);
        all.map(|(name, value)| (&**name, value))
    }

    fn earlier(at: Frame, variables: Option<Bindings>, as_of: Option<u64>) -> Self {
        let note = match variables {
            Some(_) => as_of.map(|step| format!("as they were at step {step}")),
            None => Some(NO_KEPT_STEP.into()),
        };
        Self { at, variables, as_of, note, ..Self::default() }
    }
}

impl Timeline {
    /// The innermost frame alone, which is quicker to read than [`Self::state`].
    pub fn own_frame(&self, at: usize) -> Result<FrameView, Refusal> {
        match self.moments[at].source {
            Source::Fact(index) => Ok(self.of_fact(at, self.replay.fact(index)?)),
            Source::Log(point) => {
                let OwnFrame { variables, outcome } = self.replay.recorded()?.own_frame(point)?;
                let outcome = outcome.into_iter().map(|(name, value)| (name.into(), value)).collect();
                let (call, variables) = (self.moments[at].call, Some(variables));
                Ok(FrameView { at: self.frame(at), call, outcome, variables, ..FrameView::default() })
            }
            Source::Failure { .. } => Ok(self.state(at)?.frames.into_iter().next().unwrap_or_default()),
        }
    }

    pub fn state(&self, at: usize) -> Result<State, Refusal> {
        match self.moments[at].source {
            Source::Fact(index) => self.of_stack(at, self.replay.fact(index)?),
            Source::Log(point) => {
                let (frames, is_cut) = self.replay.recorded()?.frames_at(point)?;
                let outer = frames.into_iter().skip(1).map(|FrameState { frame, call, variables, as_of }| FrameView {
                    call,
                    ..FrameView::earlier(Frame::clone(&frame), variables, as_of)
                });
                Ok(State { frames: std::iter::once(self.own_frame(at)?).chain(outer).collect(), is_cut })
            }
            Source::Failure { .. } => {
                self.moments.check_integrity()?;
                Ok(State { frames: self.failure(at).map(of_failure).unwrap_or_default(), is_cut: false })
            }
        }
    }

    fn frame(&self, at: usize) -> Frame {
        let (place, function) = (&self.moments[at].place, self.moments[at].function.to_string());
        Frame { function, file: place.file.to_string(), line: place.line, column: place.column, is_async: false }
    }

    fn of_fact(&self, at: usize, fact: Fact) -> FrameView {
        let outcome = [(RETURNED, fact.returned), (THROWN, fact.thrown)];
        FrameView {
            at: self.frame(at),
            call: self.moments[at].call,
            outcome: outcome.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect(),
            variables: Some(fact.variables),
            watches: fact.watches,
            as_of: None,
            note: fact.condition_error.map(|error| format!("the stop's condition failed: {}", error.preview(200))),
        }
    }

    /// An outer frame that is traced has the variables of its own call's latest step.
    fn of_stack(&self, at: usize, fact: Fact) -> Result<State, Refusal> {
        let stack = fact.stack.clone();
        let bare = |at: &Frame| FrameView { at: at.clone(), note: Some(NOT_TRACED.into()), ..FrameView::default() };
        let outer = stack.frames.iter().skip(1).map(|frame| bare(frame));
        let mut frames: Vec<_> = std::iter::once(self.of_fact(at, fact)).chain(outer).collect();
        let mut next = 1;
        for caller in std::iter::successors(self.caller(at), |&at| self.caller(at)) {
            let (moment, Source::Fact(index)) = (&self.moments[caller], &self.moments[caller].source) else { break };
            let is_its = |frame: &FrameView| {
                !frame.at.is_async && frame.at.function == *moment.function && frame.at.file == *moment.place.file
            };
            let Some(found) = frames[next..].iter().position(is_its).filter(|_| moment.call.is_some()) else { break };
            let frame = &mut frames[next + found];
            *frame = FrameView::earlier(frame.at.clone(), Some(self.replay.fact(*index)?.variables), Some(moment.step));
            frame.call = moment.call;
            next += found + 1;
        }
        Ok(State { frames, is_cut: stack.is_cut })
    }
}

fn of_failure(failure: &Failure) -> Vec<FrameView> {
    let view = |FailureFrame { function, file, line, column, variables, note }| FrameView {
        at: Frame { function, file, line, column, is_async: false },
        note: note.or_else(|| variables.is_none().then(|| "this frame was not recorded".into())),
        variables,
        ..FrameView::default()
    };
    let mut frames: Vec<_> = failure.frames.iter().cloned().map(view).collect();
    if let Some((frame, assertion)) = frames.first_mut().zip(failure.assertion.as_ref())
        && frame.variables.as_ref().is_none_or(|variables| !variables.contains_key(&*assertion.part))
    {
        frame.outcome.insert(assertion.part.as_str().into(), assertion.actual.clone());
    }
    frames
}
