//! The `record` tool.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::RunArguments;
use super::replays::recorded;
use super::{Answer, Call, Effect, Tool};
use crate::capture::{self, Request};
use crate::mcp::arguments::refuse;
use crate::report;

/// Run Vitest tests and record every call and statement, when you do not know where to look. Then read it with `show`.
/// Example: {"tests": ["src/cart.test.ts"], "testName": "adds tax"}
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["tests"]))]
pub struct Record {
    /// Test files, or folders of them.
    #[schemars(length(min = 1))]
    tests: Vec<PathBuf>,
    #[serde(flatten)]
    run: RunArguments,
}

impl Tool for Record {
    const NAME: &str = "record";
    const TITLE: &str = "Record whole tests";
    const EFFECT: Effect = Effect::RunsCode;

    async fn call(self, call: &Call) -> anyhow::Result<Answer> {
        if self.tests.is_empty() {
            return Err(refuse("tests", "is empty. Name a test file, or a folder of them").into());
        }
        let base = call.host.workspace.root().into();
        let request = Request { base, tests: self.tests, run: self.run.options(call), ..Request::default() };
        call.run(self.run.waits(), async move |workspace, control, id| {
            recorded(workspace, id, &capture::record(workspace, &request, control).await?, report::new_recording)
        })
        .await
    }
}
