//! What a second run of a recording is given, and what it answers. Steps and calls count within one worker.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::facts::{Inputs, Redactor, Value, redact_single_value};
use crate::source::{Expression, LineColumn};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SecondRun {
    pub inputs: Inputs,
    /// The first and last of the steps that are logged in full, whatever the budget says.
    pub focus: [u64; 2],
    /// After it the run gets the real clock again.
    pub last_step: u64,
    /// In the order of their indexes.
    pub questions: Vec<Question>,
    #[serde(skip)]
    pub expressions: Vec<Expression>,
    /// The functions that are asked about, each by its file and its start.
    #[serde(skip)]
    pub functions: Vec<(Arc<str>, LineColumn)>,
    /// By the index of each question. `None` where its frame had no scope to evaluate it in.
    #[serde(skip)]
    pub answers: RefCell<BTreeMap<usize, Option<Value>>>,
    /// Is cancelled once the run is past its last step.
    #[serde(skip)]
    pub passed: CancellationToken,
}

#[derive(Serialize)]
pub struct Question {
    pub index: usize,
    /// It is asked at the `step`, `return` or `throw` of the call `running`, once there have been `step` steps.
    pub kind: &'static str,
    pub step: u64,
    pub running: u64,
    /// The call in whose frame it is evaluated.
    pub call: u64,
    /// An index into the expressions. `None` asks for what is being returned or thrown.
    pub expression: Option<usize>,
    pub depth: u32,
}

impl SecondRun {
    pub(super) fn answer(&self, index: usize, mut value: Option<Value>, redactor: &Redactor) {
        let question = self.questions.binary_search_by_key(&index, |question| question.index).ok();
        let expression = question.and_then(|at| self.expressions.get(self.questions[at].expression?));
        value.iter_mut().for_each(|value| {
            redact_single_value(redactor, expression.map_or("", |expression| &expression.text), value)
        });
        self.answers.borrow_mut().insert(index, value);
    }
}
