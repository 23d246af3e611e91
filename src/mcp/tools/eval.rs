//! The `eval` tool.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::replays::open_replay;
use super::{Answer, Call, Effect, Tool};
use crate::capture::Rerun;
use crate::facts::Exit;
use crate::mcp::arguments::refuse;
use crate::mcp::budget::Budget;
use crate::mcp::run::Finished;
use crate::replay::store;
use crate::report;

/// Evaluate any expression at a step of a recording. The test runs again if that takes more than was recorded.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["step", "watch"]))]
pub struct Eval {
    /// As `show` numbers it.
    step: u64,
    /// A JavaScript expression.
    watch: String,
    /// Default 1, the innermost.
    frame: Option<NonZeroUsize>,
    /// A run's id. Default: the newest replay.
    run: Option<String>,
    /// A replay file, in place of `run`.
    replay: Option<PathBuf>,
}

impl Tool for Eval {
    const NAME: &str = "eval";
    const TITLE: &str = "Evaluate at a step";
    const EFFECT: Effect = Effect::RunsCode;

    async fn call(self, call: &Call) -> anyhow::Result<Answer> {
        let saved = |id: &str| -> anyhow::Result<_> {
            let path = call.host.runs.find(id)?.finished().and_then(|finished| finished.replay.clone());
            Ok(path.ok_or_else(|| refuse("run", "has saved no replay, or is still going"))?)
        };
        let path = match (&self.run, self.replay) {
            (Some(_), Some(_)) => return Err(refuse("replay", "cannot go with `run`. Give one of them").into()),
            (Some(id), None) => saved(id)?,
            (None, path) => path.map_or_else(|| store::latest(call.host.workspace.root()), Ok)?,
        };
        let (options, at) = (call.host.options.clone(), (self.step, self.frame.map_or(0, |frame| frame.get() - 1)));
        call.run(true, async move |workspace, control, _| {
            let replay = open_replay(workspace, &path)?;
            // Only whoever started the server chooses how tests are run.
            let rerun = Rerun { workspace, options: &options, may_take_flags: false, control };
            let found = rerun.evaluate(&replay, &self.watch, at, None).await?;
            let shown = Budget::default().options(workspace, "For what was left out, ask for a member.".into());
            let text = report::plain(|out| report::evaluated(out, &self.watch, &found.value, &found.source(), &shown))?;
            Ok(Finished { exit: Exit::Success, text, replay: Some(replay.path), details: json!(found) })
        })
        .await
    }
}
