//! The `diff` tool.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::Size;
use super::replays::open_replay;
use super::{Answer, Call, Effect, Tool};
use crate::facts::Refusal;
use crate::replay::query::not_found;
use crate::replay::{Replay, diff};
use crate::report;

/// Find where two runs first differ: the test, hit, variable and both values. Capture the same stops before and after a
/// change, then compare them.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["a", "b"]))]
pub struct Diff {
    /// A run's id, or a replay file in the workspace.
    a: String,
    /// The run or replay to compare it with.
    b: String,
    /// Variables, watches or members to pass over, such as `order.items[*].id` or `**.createdAt`.
    ignore: Vec<String>,
    #[serde(flatten)]
    size: Size,
}

impl Tool for Diff {
    const NAME: &str = "diff";
    const TITLE: &str = "Compare two runs";
    const EFFECT: Effect = Effect::ReadsOnly;

    async fn call(self, call: &Call) -> anyhow::Result<Answer> {
        let advice = "For what was left out, call `diff` with a greater maxTokens, or `show` with a value.".into();
        let options = self.size.budget()?.options(&call.host.workspace, advice);
        let (left, right) = (replay_of(call, &self.a).await?, replay_of(call, &self.b).await?);
        let diff = diff::compare(&left, &right, &self.ignore)?;
        report::plain(|out| report::diff(out, [&left, &right], &diff, &options)).map(Answer::of)
    }
}

async fn replay_of(call: &Call, name: &str) -> Result<Replay, Refusal> {
    let run = match call.host.runs.find(name) {
        Ok(run) => run,
        Err(_) if name.contains(['/', '.']) => return open_replay(&call.host.workspace, Path::new(name)),
        Err(no_run) => return Err(no_run),
    };
    call.wait_for(&run).await;
    match run.finished().and_then(|finished| finished.replay.as_ref()) {
        Some(path) => Replay::open(path),
        None => Err(not_found(format!("Run {name} saved no replay. Call `show` with that run to see why."))),
    }
}
