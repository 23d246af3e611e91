//! Answers what a recording cannot, by running its test again. The second run must be the same run, or it is refused.

mod refusals;
mod request;

use std::collections::BTreeMap;
use std::rc::Rc;

use indexmap::IndexSet;

pub use self::request::Rerun;
use super::run::run_with;
use super::{Control, stops};
use crate::facts::{Refusal, Value, redact_dependent_value};
use crate::process::TemporaryDirectory;
use crate::recorder::{self, Recorder, SecondRun};
use crate::replay::Replay;
use crate::replay::evaluate::{from_recorded, has_levels};
use crate::replay::recording::{Point, PointKind, Viewpoint, Worker};
use crate::source::{Expression, LineColumn};

/// So many steps on each side of one that is opened are kept in full.
const FOCUS_STEPS: u64 = 1000;

/// An expression in one frame at one point.
pub struct Question<'a> {
    pub viewpoint: Viewpoint,
    /// `None` asks for what is being returned or thrown.
    pub expression: Option<&'a Expression>,
    /// Levels of members.
    pub depth: u32,
}

/// A second run's own recording, which has only the test file in question. It is deleted with this.
pub struct Reopened {
    pub replay: Replay,
    pub folder: TemporaryDirectory,
}

#[derive(serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Evaluated {
    /// If the expression threw, its `type` is `thrown`.
    pub value: Value,
    pub step: u64,
    pub function: String,
    pub file: String,
    pub line: u32,
    /// The recording was not enough, so the test ran again.
    pub ran_again: bool,
}

impl Evaluated {
    /// Where it was evaluated, and how.
    pub fn source(&self) -> String {
        let how = if self.ran_again { "a second run" } else { "the recording" };
        format!("At {}:{} in {}, step {}, from {how}.", self.file, self.line, self.function, self.step)
    }
}

impl Rerun<'_> {
    /// An expression at a step, even one that was only counted. `frame` counts from 0, the innermost.
    ///
    /// The value has at least `depth` levels of members, and by default one.
    pub async fn evaluate(
        &self,
        replay: &Replay,
        text: &str,
        (step, frame): (u64, usize),
        depth: Option<u32>,
    ) -> anyhow::Result<Evaluated> {
        let expression = stops::expression("watch", text)?;
        depth.map(stops::check_depth).transpose()?;
        let reopened = if replay.recorded()?.is_kept(step)? { None } else { Some(self.reopen(replay, step).await?) };
        let replay = reopened.as_ref().map_or(replay, |reopened| &reopened.replay);
        let recording = replay.recorded()?;
        let viewpoint = recording.viewpoint(recording.point_of(step)?, frame)?;
        let at = viewpoint.frame.frame.clone();
        let variables = viewpoint.frame.variables.as_ref().filter(|_| viewpoint.frame.as_of.is_none());
        let recorded = from_recorded(&expression, variables.unwrap_or(&Default::default()));
        let recorded = recorded.filter(|value| has_levels(value, depth.unwrap_or(1)));
        let ran_again = reopened.is_some() || recorded.is_none();
        let value = match recorded {
            Some(value) => value,
            None => {
                let depth = depth.unwrap_or(crate::facts::StopRequest::DEFAULT_DEPTH);
                self.answer(replay, &[Question { viewpoint, expression: Some(&expression), depth }]).await?.remove(0)
            }
        };
        Ok(Evaluated { value, step, function: at.function.clone(), file: at.file.clone(), line: at.line, ran_again })
    }

    /// A recording in which the steps around this one are kept in full, under the same numbers.
    pub async fn reopen(&self, replay: &Replay, step: u64) -> anyhow::Result<Reopened> {
        let recording = replay.recorded()?;
        let worker = recording.worker_of_step(step)?;
        // What was only counted can be checked by what was kept after it.
        let last_step = recording.next_kept_step(&worker, step + FOCUS_STEPS)?;
        let last = recording.point_of(last_step).unwrap_or_else(|_| worker.end());
        let own = step - worker.step_base;
        let plan = SecondRun { focus: [own.saturating_sub(FOCUS_STEPS), own + FOCUS_STEPS], ..SecondRun::default() };
        Ok(self.repeat(replay, &worker, (last, last_step), plan).await?.0)
    }

    /// One value for each question. It takes one run for each test file that is asked about.
    pub async fn answer(&self, replay: &Replay, questions: &[Question<'_>]) -> anyhow::Result<Vec<Value>> {
        let recording = replay.recorded()?;
        let mut by_worker = BTreeMap::new();
        for (index, question) in questions.iter().enumerate() {
            let worker = recording.worker_at(question.viewpoint.point);
            by_worker.entry(worker.step_base).or_insert((worker, Vec::new())).1.push((index, question));
        }
        let mut values = BTreeMap::new();
        for (worker, own) in by_worker.into_values() {
            let last = own.iter().map(|(_, question)| (question.viewpoint.point, question.viewpoint.after_step)).max();
            let (_, plan) = self
                .repeat(replay, &worker, last.unwrap_or((worker.end(), 0)), plan_for(replay, &worker, &own)?)
                .await?;
            let mut answers = plan.answers.take();
            for (index, question) in own {
                let answer =
                    answers.remove(&index).flatten().ok_or_else(|| refusals::unanswered(&question.viewpoint))?;
                values.insert(index, redact_dependent_answer(question, answer));
            }
        }
        Ok(values.into_values().collect())
    }

    async fn repeat(
        &self,
        replay: &Replay,
        worker: &Worker,
        (last, last_step): (Point, u64),
        plan: SecondRun,
    ) -> anyhow::Result<(Reopened, Rc<SecondRun>)> {
        let recording = replay.recorded()?;
        let history = recording.history(worker, last_step)?;
        refusals::check_sources(replay, &history.sources, self.workspace)?;
        let folder = TemporaryDirectory::new()?;
        let request = self.request(replay, &history, folder.path())?;
        let control = Control { cancel: self.control.cancel.child_token(), progress: self.control.progress.clone() };
        // A test is left to clean up after itself, unless it is known not to end.
        let passed = if replay.complete { Default::default() } else { control.cancel.clone() };
        let plan =
            Rc::new(SecondRun { inputs: history.inputs, last_step: last_step - worker.step_base, passed, ..plan });
        let mut second =
            run_with(self.workspace, &request, &control, &Recorder::repeating(plan.clone())).await?.seal(&control)?;
        anyhow::ensure!(!self.control.cancel.is_cancelled(), "The second run was interrupted.");
        second.get_recording_mut().into_iter().for_each(|second| second.number_as(worker));
        match recording.mismatch(worker, second.recorded()?, last)? {
            Some(mismatch) => Err(refusals::run_differs(replay, &second, mismatch, self.takes_flags_of(replay)).into()),
            None => Ok((Reopened { replay: second, folder }, plan)),
        }
    }
}

/// Redacts `answer` if `question` reads a piece of a secret. The recorder redacts each answer in isolation, so it cannot
/// recognize a single character.
fn redact_dependent_answer(question: &Question, mut answer: Value) -> Value {
    let variables = question.viewpoint.frame.variables.as_ref();
    let names = question.expression.into_iter().flat_map(Expression::get_free_names);
    names.filter_map(|name| variables?.get(name)).for_each(|input| redact_dependent_value(input, &mut answer));
    answer
}

fn plan_for(replay: &Replay, worker: &Worker, questions: &[(usize, &Question)]) -> Result<SecondRun, Refusal> {
    let (mut plan, mut texts) = (SecondRun::default(), IndexSet::new());
    for &(index, Question { viewpoint, expression, depth }) in questions {
        let (file, start) = replay.recorded()?.function_at(viewpoint)?;
        let function = (file, LineColumn { line: start.line, column: start.column });
        plan.functions.extend(Some(function).filter(|function| !plan.functions.contains(function)));
        let expression = expression.map(|expression| {
            let (index, is_new) = texts.insert_full(&expression.text);
            plan.expressions.extend(is_new.then(|| expression.clone()));
            index
        });
        plan.questions.push(recorder::Question {
            index,
            kind: match viewpoint.kind {
                PointKind::Step => "step",
                PointKind::Return => "return",
                PointKind::Throw => "throw",
            },
            step: viewpoint.after_step - worker.step_base,
            running: viewpoint.running - worker.call_base,
            call: viewpoint.call - worker.call_base,
            expression,
            depth: *depth,
        });
    }
    if let [only] = &plan.questions[..] {
        plan.focus = [only.step; 2];
    }
    Ok(plan)
}
