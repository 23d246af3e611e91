//! `Test.Capture`: a capture, and what it must show.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::ensure;
use futures::future::LocalBoxFuture;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Findings;
use super::expect::Expectation;
use super::manifest::{Manifest, ManifestContext, manifest_kind};
use super::yaml::OneOrMany;
use crate::capture::{self, Request, StopRequest, Target, Via};
use crate::facts::{EventKind, TestResult, TestState};
use crate::process::RealPath;
use crate::replay::Replay;

manifest_kind! {
    /// Runs tests, records the facts at each stop and checks them. Paths are relative to this file.
    struct Capture = "Test.Capture" {
        /// Test files or folders. With none, the tests that import the stops' files.
        #[serde(default)]
        test: OneOrMany<PathBuf>,
        stops: Stops,
        /// The full names of the tests that must fail. Any other test must not.
        #[serde(default)]
        failing_tests: OneOrMany<String>,
        /// Forces one engine.
        via: Option<Route>,
        /// With `via: dap`, where js-debug is.
        adapter: Option<PathBuf>,
        /// Where to save the replay, instead of under `.vitrace/`.
        output: Option<PathBuf>,
        /// Also records the frames at each throw that fails a test.
        #[serde(default)]
        why: bool,
    }
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Route {
    Cdp,
    Dap,
    Recorder,
}

#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "Vec<StopEntry>")]
#[schemars(inline, extend("minItems" = 1))]
struct Stops(Vec<StopEntry>);

#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "StopKeys")]
#[schemars(inline, with = "StopKeys")]
struct StopEntry {
    request: StopRequest,
    expect: Expectation,
}

/// One stop. It has exactly one of `at`, `trace` and `onThrow`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "Stop")]
struct StopKeys {
    /// `FILE:LINE[:COLUMN]`, `FILE#name` or `FILE:/text/`.
    at: Option<String>,
    /// Every statement of `FILE` or `FILE#name`.
    trace: Option<String>,
    /// With `trace`, also every return value.
    #[serde(default)]
    returns: bool,
    /// Every throw in the workspace's code.
    #[serde(default)]
    on_throw: bool,
    /// Expressions to record at each hit.
    #[serde(default)]
    watch: OneOrMany<String>,
    /// A pass where this expression is false is no hit.
    #[serde(rename = "if")]
    condition: Option<String>,
    /// Levels of members under a variable.
    depth: Option<u32>,
    /// The most facts to record.
    max_facts: Option<u64>,
    /// Keeps the last facts, not the first.
    #[serde(default)]
    last: bool,
    /// Counts every hit, however many.
    #[serde(default)]
    count_all: bool,
    expect: Option<Expectation>,
}

impl TryFrom<Vec<StopEntry>> for Stops {
    type Error = &'static str;

    fn try_from(stops: Vec<StopEntry>) -> Result<Self, Self::Error> {
        if stops.is_empty() { Err("`stops` needs at least one stop") } else { Ok(Self(stops)) }
    }
}

impl TryFrom<StopKeys> for StopEntry {
    type Error = &'static str;

    fn try_from(keys: StopKeys) -> Result<Self, Self::Error> {
        let target = match (keys.at, keys.trace, keys.on_throw) {
            (None, Some(scope), false) => Target::Trace { scope, returns: keys.returns },
            (_, None, _) if keys.returns => return Err("`returns` goes only with `trace`"),
            (Some(at), None, false) => Target::At(at),
            (None, None, true) => Target::Throws,
            _ => return Err("a stop needs exactly one of `at`, `trace` and `onThrow`"),
        };
        let request = StopRequest {
            target,
            watches: keys.watch.as_slice().to_vec(),
            condition: keys.condition,
            depth: keys.depth.unwrap_or(StopRequest::DEFAULT_DEPTH),
            max_facts: keys.max_facts,
            last: keys.last,
            count_all: keys.count_all,
        };
        Ok(Self { request, expect: keys.expect.unwrap_or_default() })
    }
}

impl Manifest for Capture {
    fn run<'a>(&'a self, context: &'a ManifestContext) -> LocalBoxFuture<'a, anyhow::Result<Findings>> {
        Box::pin(async move {
            let replay = capture::run(context.workspace, &self.request(context)?, &context.control).await?;
            Ok(Findings {
                problems: self.check(&replay)?,
                output: account(&replay),
                replay: Some(context.workspace.relative(&replay.path.real_path()?)),
            })
        })
    }
}

impl Capture {
    pub fn request(&self, context: &ManifestContext) -> anyhow::Result<Request> {
        let beside = |path: &Option<PathBuf>| path.as_ref().map(|path| context.folder.join(path));
        Ok(Request {
            base: context.folder.to_owned(),
            tests: self.test.as_slice().to_vec(),
            stops: self.stops.0.iter().map(|stop| stop.request.clone()).collect(),
            run: self.run_options(context)?,
            via: match self.via {
                None => Via::Auto,
                Some(Route::Cdp) => Via::Cdp,
                Some(Route::Recorder) => Via::Recorder,
                Some(Route::Dap) => Via::Dap { adapter: context.overrides.adapter.clone().or(beside(&self.adapter)) },
            },
            output: beside(&self.output),
            explain_failures: self.why,
            ..Request::default()
        })
    }

    /// Everything in a replay of this manifest that is not as expected.
    pub fn check(&self, replay: &Replay) -> anyhow::Result<Vec<String>> {
        let mut problems: Vec<_> = replay.messages(EventKind::FAULTS).cloned().collect();
        if !replay.complete {
            problems.push("The run did not finish, so no expectation was checked.".into());
            return Ok(problems);
        }
        problems.extend(self.check_tests(&replay.tests));
        ensure!(replay.stops.len() >= self.stops.0.len(), "The replay {} lacks a stop.", replay.path.display());
        for (index, stop) in self.stops.0.iter().enumerate() {
            problems.extend(stop.expect.check(replay, index)?);
        }
        Ok(problems)
    }

    fn check_tests(&self, tests: &[TestResult]) -> Vec<String> {
        let must_fail = self.failing_tests.as_slice();
        let failed = || tests.iter().filter(|test| test.state == TestState::Failed);
        let (allowed, seen): (HashSet<_>, HashSet<_>) =
            (must_fail.iter().collect(), failed().map(|test| &test.name).collect());
        let surprises = failed().filter(|test| !allowed.contains(&test.name)).map(|test| {
            let errors = test.errors.iter().flat_map(|error| [Some(&error.message), error.diff.as_ref()]).flatten();
            errors.fold(format!("The test \"{}\" in {} failed.", test.name, test.file), |text, more| text + "\n" + more)
        });
        let missed = must_fail.iter().filter(|name| !seen.contains(name));
        surprises.chain(missed.map(|name| format!("\"{name}\" is under `failingTests`, and did not fail."))).collect()
    }
}

/// What the tests printed, and how each stop fared.
fn account(replay: &Replay) -> String {
    let notices = replay.messages(&[EventKind::Notice]).cloned();
    let printed = replay.tests.iter().filter(|test| !test.output.is_empty()).map(|test| {
        let end = if test.output_cut { "\n…" } else { "" };
        format!("\"{}\" printed:\n{}{end}", test.name, test.output.trim_end())
    });
    let stops = replay.stops.iter().map(|stop| {
        let more = if stop.hits_capped { " or more" } else { "" };
        format!("{}: {}{more} hit{}", stop.at, stop.hits, if stop.hits == 1 { "" } else { "s" })
    });
    notices.chain(printed).chain(stops).map(|line| line + "\n").collect()
}
