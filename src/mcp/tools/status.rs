//! The `status` tool.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Answer, Call, Effect, Tool};
use crate::check::status;
use crate::report;

/// Say whether the workspace has the Node and the Vitest that a run needs, and what is missing. There is no need to
/// call it first: a run that cannot start says why.
#[derive(Deserialize, JsonSchema)]
pub struct Status {}

impl Tool for Status {
    const NAME: &str = "status";
    const TITLE: &str = "Check the workspace";
    const EFFECT: Effect = Effect::ReadsOnly;

    async fn call(self, call: &Call) -> anyhow::Result<Answer> {
        let status = status::run(&call.host.workspace, call.host.options.node.as_deref(), None).await;
        report::plain(|out| Ok(report::status(out, &status)?)).map(Answer::of)
    }
}
