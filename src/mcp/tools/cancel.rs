//! The `cancel` tool.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Answer, Call, Effect, Tool};
use crate::mcp::run::State;

/// End a run and its processes, and get what it recorded up to then.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["run"]))]
pub struct Cancel {
    /// The run's id.
    run: String,
}

impl Tool for Cancel {
    const NAME: &str = "cancel";
    const TITLE: &str = "Cancel a run";
    const EFFECT: Effect = Effect::EndsRun;

    async fn call(self, call: &Call) -> anyhow::Result<Answer> {
        let run = call.host.runs.find(&self.run)?;
        if run.state() == State::Running {
            run.control.cancel.cancel();
        }
        run.ending.wait().await;
        let answer = run.answer();
        Ok(match run.state() {
            State::Cancelled => Answer::of(answer.text),
            _ => Answer { text: format!("The run had already ended.\n{}", answer.text), ..answer },
        })
    }
}
