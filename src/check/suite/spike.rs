//! `Test.Spike`: a spike, none of whose observations may fail.

use std::path::{self, PathBuf};

use futures::future::LocalBoxFuture;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Findings;
use super::manifest::{Manifest, ManifestContext, manifest_kind};
use crate::check::spike::{self, Observation, Request, Verdict};

manifest_kind! {
    /// Proves step by step that a breakpoint binds. Paths are relative to this file.
    struct Spike = "Test.Spike" {
        /// One test file.
        test: PathBuf,
        /// A place that the test runs: `FILE:LINE[:COLUMN]`, `FILE#name` or `FILE:/text/`.
        at: String,
        /// Where the test must run from.
        mode: Option<Mode>,
        /// A file from `check-maps --save-baseline`, whose form the stop's module must have.
        baseline: Option<PathBuf>,
        /// Where js-debug is.
        adapter: Option<PathBuf>,
        /// Fails if there is no js-debug.
        #[serde(default)]
        require_dap: bool,
        /// Also runs the package's own test script.
        #[serde(default)]
        run_script: bool,
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    /// The Vitest root is below the workspace.
    Package,
    /// The Vitest root is the workspace.
    Root,
}

impl Manifest for Spike {
    fn run<'a>(&'a self, context: &'a ManifestContext) -> LocalBoxFuture<'a, anyhow::Result<Findings>> {
        Box::pin(async move {
            let request = Request {
                base: context.folder.to_owned(),
                test: self.test.clone(),
                at: self.at.clone(),
                baseline: self.baseline.clone(),
                adapter: context.overrides.adapter.as_ref().map(path::absolute).transpose()?.or(self.adapter.clone()),
                require_dap: self.require_dap,
                run_script: self.run_script,
                run: self.run_options(context)?,
            };
            let spike = spike::run(context.workspace, &request, &context.control).await?;
            let heading = |one: &Observation| format!("{}. {}: {}\n", one.id, one.title, one.verdict.in_words());
            let failed = spike.observations.iter().filter(|one| one.verdict == Verdict::Fail);
            let mut problems: Vec<_> = failed.map(|one| heading(one) + &one.evidence.join("\n")).collect();
            problems.extend(spike.interrupted.then(|| "The spike was interrupted.".into()));
            if let Some((mode, plan)) = self.mode.zip(spike.plan)
                && (plan.vitest_root == ".") != (mode == Mode::Root)
            {
                problems.push(format!("`mode` does not hold: the Vitest root is `{}`.", plan.vitest_root));
            }
            let output = spike.observations.iter().map(heading).chain([spike.summary + "\n"]).collect();
            Ok(Findings { problems, output, replay: None })
        })
    }
}
