//! The `show` tool.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::common::Size;
use super::replays::{open_replay, show_advice};
use super::{Answer, Call, Effect, Tool};
use crate::explain;
use crate::facts::Refusal;
use crate::mcp::arguments::refuse;
use crate::replay::calls::CallFilter;
use crate::replay::query::{Filter, hit_range};
use crate::replay::{Replay, store};
use crate::report::{self, Reader, ShowOptions};

/// Read more of a run without running it again: one test, one hit with all its variables, one value in full, its
/// history or its origin. It waits for a run that is still going. Default: this server's last run, else the newest
/// replay. Example: {"hit": "3", "value": "cart.items[0]"}
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Show {
    /// A run's id.
    run: Option<String>,
    /// A replay file, in place of `run`.
    replay: Option<PathBuf>,
    /// Only tests whose name (`a > b`) has this plain text.
    test_name: Option<String>,
    /// Only this stop: its `FILE:LINE`, its file, or its index from 0.
    #[schemars(with = "Option<String>")]
    stop: Option<Value>,
    /// Only this hit of a stop, from 1, or a range such as `7-12` or `7-`.
    #[schemars(with = "Option<String>")]
    hit: Option<Value>,
    /// Print one value in full: a path such as `cart.items[0]`, or the text of a watch.
    value: Option<String>,
    /// List each change of this variable or member, with the line that made it. Best on a trace.
    history: Option<String>,
    /// Of a recording: list the calls, with arguments and results. `call`, `function` and `depth` narrow them.
    calls: bool,
    /// Of a recording: the lines of this call, or with `calls` all that it led to.
    call: Option<u64>,
    /// Of a recording: this step (`#12`), with every frame's variables and what it read and wrote.
    step: Option<u64>,
    /// With `step`: follow this variable, expression or path back to the line that made its value.
    origin: Option<String>,
    /// List the calls of this function.
    function: Option<String>,
    /// List only so many levels of calls.
    depth: Option<u32>,
    /// Only what ran outside any test.
    outside: bool,
    /// False gives the progress of a run that is still going.
    wait: Option<bool>,
    #[serde(flatten)]
    size: Size,
}

impl Tool for Show {
    const NAME: &str = "show";
    const TITLE: &str = "Show a run";
    const EFFECT: Effect = Effect::ReadsOnly;

    async fn call(self, call: &Call) -> anyhow::Result<Answer> {
        let (workspace, runs, budget) = (&call.host.workspace, &call.host.runs, self.size.budget()?);
        let hits = self.hit.as_ref().map(|hit| hit_range(&text_of(hit))).transpose();
        let hits = hits.map_err(|problem| refuse("hit", &format!("is wrong: {problem}")))?;
        let Self { outside, step, call: number, depth, .. } = self;
        let (test, stop) = (self.test_name.clone(), self.stop.as_ref().map(text_of));
        let calls = CallFilter { test: test.clone(), outside, call: number, function: self.function.clone(), depth };
        let filter = Filter { test, stop, hits, outside, step, call: number };
        self.check_combination()?;
        let print = |replay: &Replay, argument: &'static str, name: String| {
            let advice = show_advice(replay, &format!("{argument} {}", json!(name)));
            let options =
                ShowOptions { filter, reader: Reader::Agent(argument, name), ..budget.options(workspace, advice) };
            report::plain(|out| match (&self.value, &self.history) {
                _ if let Some((path, step)) = self.origin.as_ref().zip(step) => {
                    let found = explain::origin(replay, path, step)?;
                    report::origin(out, path, found.value.as_ref(), &found.origin, &options)
                }
                _ if self.lists_calls() => report::calls(out, replay, &calls, &options),
                (Some(path), _) => report::value(out, replay, path, &options),
                (_, Some(path)) => report::history(out, replay, path, &options),
                (None, None) => report::replay(out, replay, &options),
            })
        };

        let run = match (&self.run, &self.replay) {
            (Some(_), Some(_)) => return Err(refuse("replay", "cannot go with `run`. Give one of them").into()),
            (Some(id), None) => Some(runs.find(id)?),
            (None, Some(_)) => None,
            (None, None) => runs.newest_first().into_iter().next(),
        };
        let Some(run) = run else {
            let replay =
                open_replay(workspace, &self.replay.clone().map_or_else(|| store::latest(workspace.root()), Ok)?)?;
            return print(&replay, "replay", workspace.relative(&replay.path)).map(Answer::of);
        };
        if self.wait.unwrap_or(true) {
            call.wait_for(&run).await;
        }
        let Some(path) = run.finished().and_then(|finished| finished.replay.as_ref()) else { return Ok(run.answer()) };
        let text = print(&Replay::open(path)?, "run", run.id.clone())?;
        Ok(run.answer_with(&text))
    }
}

impl Show {
    fn lists_calls(&self) -> bool {
        self.calls || self.function.is_some() || self.depth.is_some()
    }

    fn check_combination(&self) -> Result<(), Refusal> {
        let [value, history] = [("value", self.value.is_some()), ("history", self.history.is_some())];
        let [stop, hit] = [("stop", self.stop.is_some()), ("hit", self.hit.is_some())];
        let [step, call] = [("step", self.step.is_some()), ("call", self.call.is_some())];
        if self.origin.is_some() && self.step.is_none() {
            return Err(refuse("origin", "needs `step`, the step at which the value is meant"));
        }
        let rules: [(_, &[_]); 4] = [
            (("origin", self.origin.is_some()), &[value]),
            (value, &[history]),
            (step, &[call, stop, hit, history]),
            (("calls", self.lists_calls()), &[step, stop, hit, value, history]),
        ];
        for ((name, _), others) in rules.into_iter().filter(|((_, is_given), _)| *is_given) {
            if let Some((other, _)) = others.iter().find(|(_, is_given)| *is_given) {
                return Err(refuse(other, &format!("cannot go with `{name}`. Give one of them")));
            }
        }
        Ok(())
    }
}

/// Agents give a hit or an index as a number as often as in a string.
fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}
