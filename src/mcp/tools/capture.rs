//! The `capture` tool.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::RunArguments;
use super::replays::recorded;
use super::{Answer, Call, Effect, Tool};
use crate::capture::{self, Request, StopRequest, Target};
use crate::facts::{COUNTED_HITS, DEFAULT_MAX_FACTS, DEFAULT_MAX_TRACE_FACTS};
use crate::mcp::arguments::refuse;
use crate::report;

/// Run Vitest tests and get what the variables held each time a source line was about to run, with the test's name and
/// the stack. One call does it all, and no file is edited. Give at least one of `at`, `trace` and `onThrow`. Example:
/// {"tests": ["src/cart.test.ts"], "at": ["src/cart.ts:12"], "watch": ["net * vat"]}
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Capture {
    /// Test files, or folders of them. Default: the tests that import the stops' files.
    tests: Vec<PathBuf>,
    /// Stops: `FILE:LINE[:COLUMN]`, `FILE#name` (entry of a function or `Class.method`), or `FILE:/text/` (the one line
    /// that holds this plain text). Values are from just before the line runs.
    at: Vec<String>,
    /// Record every statement of `FILE#name`, `FILE`, a folder or a glob, and tell what each one changed.
    trace: Vec<String>,
    /// With `trace`, also record what each call returns.
    returns: bool,
    /// Record every throw in the workspace's code, caught or not.
    on_throw: bool,
    /// JavaScript expressions to record at every stop, besides the variables.
    watch: Vec<String>,
    /// A JavaScript expression. A pass where it is false is no hit.
    #[serde(rename = "if")]
    condition: Option<String>,
    /// Levels of members to record under each variable. Default 3.
    depth: Option<u32>,
    #[schemars(description = format!(
        "The most hits to record for each stop. Default {DEFAULT_MAX_FACTS}, and {DEFAULT_MAX_TRACE_FACTS} for a trace."
    ))]
    max_facts: Option<u64>,
    /// Keep the last hits, not the first.
    last: bool,
    #[schemars(description = format!("Go on counting hits past {COUNTED_HITS}."))]
    count_all: bool,
    #[serde(flatten)]
    run: RunArguments,
}

impl Tool for Capture {
    const NAME: &str = "capture";
    const TITLE: &str = "Capture values at a line";
    const EFFECT: Effect = Effect::RunsCode;

    async fn call(self, call: &Call) -> anyhow::Result<Answer> {
        if self.returns && self.trace.is_empty() {
            return Err(refuse("returns", "needs `trace`").into());
        }
        let targets = Target::all(self.at, self.trace, self.returns, self.on_throw);
        let stops = targets.map(|target| StopRequest {
            target,
            watches: self.watch.clone(),
            condition: self.condition.clone(),
            depth: self.depth.unwrap_or(StopRequest::DEFAULT_DEPTH),
            max_facts: self.max_facts,
            last: self.last,
            count_all: self.count_all,
        });
        let request = Request {
            base: call.host.workspace.root().into(),
            tests: self.tests,
            stops: stops.collect(),
            run: self.run.options(call),
            ..Request::default()
        };
        if request.stops.is_empty() {
            return Err(
                refuse("at", "names no stop. Give one such as `src/cart.ts:12`, or `trace` or `onThrow`").into()
            );
        }
        call.run(self.run.waits(), async move |workspace, control, id| {
            recorded(workspace, id, &capture::run(workspace, &request, control).await?, report::replay)
        })
        .await
    }
}
