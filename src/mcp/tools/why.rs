//! The `why` tool.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::RunArguments;
use super::replays::recorded;
use super::{Answer, Call, Effect, Tool};
use crate::capture::{self, Request};
use crate::mcp::arguments::refuse;
use crate::report;

/// Start here when a test fails. It runs the tests and gives, for each failure, the origin of the wrong value, five
/// suspect lines, the calls and the frames. Then read on with `show`. Example: {"tests": ["src/cart.test.ts"]}
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["tests"]))]
pub struct Why {
    /// Test files, or folders of them.
    #[schemars(length(min = 1))]
    tests: Vec<PathBuf>,
    /// A git revision on which the tests passed. The answer then has the call that behaves differently now.
    against: Option<String>,
    #[serde(flatten)]
    run: RunArguments,
}

impl Tool for Why {
    const NAME: &str = "why";
    const TITLE: &str = "Explain failed tests";
    const EFFECT: Effect = Effect::RunsCode;

    async fn call(self, call: &Call) -> anyhow::Result<Answer> {
        if self.tests.is_empty() {
            return Err(refuse("tests", "is empty. Name a test file, or a folder of them").into());
        }
        let base = call.host.workspace.root().into();
        let request = Request {
            base,
            tests: self.tests,
            run: self.run.options(call),
            against: self.against,
            ..Request::default()
        };
        call.run(self.run.waits(), async move |workspace, control, id| {
            recorded(workspace, id, &capture::why(workspace, &request, control).await?, report::failures)
        })
        .await
    }
}
