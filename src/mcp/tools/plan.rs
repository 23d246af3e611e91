//! The `plan` tool.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Answer, Call, Effect, Tool};
use crate::report;
use crate::vitest::{self, RunOptions};

/// Say which Vitest root, config, version and command would run a test file, and why. It loads Vitest configs, and runs
/// no test. Use it when a run is refused, or uses a config that you did not expect.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["test"]))]
pub struct Plan {
    /// The test file.
    test: PathBuf,
    /// Plan for this Vitest project only.
    project: Option<String>,
}

impl Tool for Plan {
    const NAME: &str = "plan";
    const TITLE: &str = "Plan a test file";
    const EFFECT: Effect = Effect::RunsCode;

    async fn call(self, call: &Call) -> anyhow::Result<Answer> {
        let (workspace, options) =
            (&call.host.workspace, RunOptions { project: self.project, ..call.host.options.clone() });
        let plan = vitest::plan(workspace, &workspace.root().join(self.test), &options, &call.cancel).await?;
        report::plain(|out| report::plan(out, &plan)).map(Answer::of)
    }
}
