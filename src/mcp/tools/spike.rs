//! The `spike` tool.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::common::RunArguments;
use super::{Answer, Call, Effect, Tool};
use crate::check::spike::{self, Request};
use crate::mcp::budget::{Budget, shortened};
use crate::mcp::run::Finished;
use crate::report;

/// Check step by step that a breakpoint binds at one stop, and name the step that fails. It starts Vitest several times,
/// so use it only when a stop that surely runs got no hit.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["test", "at"]))]
pub struct Spike {
    /// The test file.
    test: PathBuf,
    /// One place that the test runs: `FILE:LINE[:COLUMN]`, `FILE#name` or `FILE:/text/`.
    at: String,
    #[serde(flatten)]
    run: RunArguments,
}

impl Tool for Spike {
    const NAME: &str = "spike";
    const TITLE: &str = "Check that a stop binds";
    const EFFECT: Effect = Effect::RunsCode;

    async fn call(self, call: &Call) -> anyhow::Result<Answer> {
        let request = Request {
            base: call.host.workspace.root().into(),
            test: self.test,
            at: self.at,
            baseline: None,
            adapter: None,
            require_dap: false,
            run_script: false,
            run: self.run.options(call),
        };
        call.run(self.run.waits(), async move |workspace, control, _| {
            let spike = spike::run(workspace, &request, control).await?;
            control.progress.send_modify(|progress| progress.plans = spike.plan.iter().cloned().collect());
            let text = report::plain(|out| Ok(report::spike(out, &spike)?))?;
            let text = shortened(&text, Budget::default().bytes());
            Ok(Finished { exit: spike.exit(), text, replay: None, details: json!(spike) })
        })
        .await
    }
}
