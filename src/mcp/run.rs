//! One run of tests: its state, and how it is told as an answer and as a resource.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::SetOnce;

use super::answer::Answer;
use super::arguments::Object;
use super::fault::Fault;
use crate::capture::Control;
use crate::facts::{Exit, printable};
use crate::report::count;

pub const URI_PREFIX: &str = "vitrace://runs/";

pub struct Run {
    pub id: String,
    pub tool: &'static str,
    pub arguments: Object,
    pub control: Control,
    pub ending: SetOnce<Result<Finished, Fault>>,
}

pub struct Finished {
    pub exit: Exit,
    pub text: String,
    pub replay: Option<PathBuf>,
    /// The result for programs, as an object.
    pub details: Value,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Running,
    Held,
    Failed,
    Refused,
    Broken,
    Cancelled,
}

impl Run {
    pub fn uri(&self) -> String {
        format!("{URI_PREFIX}{}", self.id)
    }

    pub fn state(&self) -> State {
        let exit = match self.ending.get() {
            None => return State::Running,
            Some(Ok(finished)) => finished.exit,
            Some(Err(fault)) if fault.is_refusal => Exit::Refused,
            Some(Err(_)) if self.control.cancel.is_cancelled() => Exit::Interrupted,
            Some(Err(_)) => Exit::Broken,
        };
        match exit {
            Exit::Success => State::Held,
            Exit::Failed => State::Failed,
            Exit::Refused => State::Refused,
            Exit::Broken => State::Broken,
            Exit::Interrupted => State::Cancelled,
        }
    }

    pub fn finished(&self) -> Option<&Finished> {
        self.ending.get()?.as_ref().ok()
    }

    fn heading(&self) -> String {
        let verdict = match self.state() {
            State::Running => "running",
            State::Held => "held",
            State::Failed => "failed: it ran to its end, and something did not hold",
            State::Refused => "refused: no test ran",
            State::Broken => "broken: it did not reach its end",
            State::Cancelled => "cancelled: it did not reach its end",
        };
        format!("Run {} ({}) {verdict}.", self.id, self.tool)
    }

    pub fn progress(&self) -> String {
        let progress = self.control.progress.borrow();
        let notice = progress.rerun_notice.as_ref().map(|notice| format!("{notice} ")).unwrap_or_default();
        if progress.plans.is_empty() {
            return format!("{notice}Starting Vitest");
        }
        let test =
            progress.test.as_deref().map(|name| format!(", now in {:.200}", printable(name))).unwrap_or_default();
        format!("{notice}{}, {} done{test}", count(progress.hits, "hit"), count(progress.tests_done, "test"))
    }

    pub fn answer(&self) -> Answer {
        let body = match self.ending.get() {
            Some(Ok(finished)) => finished.text.clone(),
            Some(Err(fault)) => fault.to_string(),
            None => format!(
                "{}. To wait for the result call `show` with run \"{}\", or to end it `cancel`. Its resource is {}\n",
                self.progress(),
                self.id,
                self.uri()
            ),
        };
        self.answer_with(&body)
    }

    /// Whatever is told of a run that did not reach its end is marked as an error.
    pub fn answer_with(&self, body: &str) -> Answer {
        let is_error = matches!(self.state(), State::Refused | State::Broken | State::Cancelled);
        Answer { text: format!("{}\n{body}", self.heading()), is_error }
    }

    pub fn document(&self) -> Value {
        let (ending, progress) = (self.ending.get(), self.control.progress.borrow().clone());
        let mut document = json!({
            "run": self.id,
            "tool": self.tool,
            "arguments": self.arguments,
            "state": if ending.is_some() { self.state() } else { State::Running },
            "plans": progress.plans,
        });
        match ending {
            None => {
                document["progress"] =
                    json!({ "hits": progress.hits, "testsDone": progress.tests_done, "test": progress.test });
            }
            Some(Ok(finished)) => {
                document["result"] = finished.details.clone();
                document["result"]["text"] = finished.text.as_str().into();
            }
            Some(Err(fault)) => document["error"] = json!(fault),
        }
        document
    }
}
