//! Starts a Vitest and leaves it waiting with its listing, or says why it did not get that far.

use anyhow::{anyhow, bail};
use tokio_util::sync::CancellationToken;

use super::{Invocation, Launch, Listing, RunOptions};
use crate::facts::{Reason, Refusal};
use crate::workspace::{Node, Workspace};

/// All that starting a Vitest needs, besides the invocation.
pub(super) struct Starter<'a> {
    pub workspace: &'a Workspace,
    pub node: Node,
    pub options: &'a RunOptions,
    pub cancel: &'a CancellationToken,
}

pub(super) struct Waiting {
    pub invocation: Invocation,
    pub listing: Listing,
    /// `None` once it has been ended to save memory, and for a Vitest that has no project to run.
    pub launch: Option<Launch>,
}

impl Starter<'_> {
    /// The outer error ends the command: the listing was cancelled or timed out, or its processes would not die.
    pub async fn list(&self, invocation: Invocation) -> anyhow::Result<Result<Waiting, Refusal>> {
        // Vitest starts while Node is still being asked for its version.
        let launch = Launch::start(self.workspace, &self.node, &invocation, self.options);
        if let Err(refusal) = self.node.check_runs(Some(&invocation.vitest)).await {
            if let Ok(launch) = launch {
                launch.end().await?;
            }
            return Ok(Err(refusal));
        }
        let mut launch = launch?;
        let listing = self.in_time(&invocation, launch.listing()).await;
        if let Ok(Some(listing)) = listing {
            return Ok(Ok(Waiting { invocation, listing, launch: Some(launch) }));
        }
        let printed = if listing.is_ok() { launch.printed().await } else { String::new() };
        launch.end().await?;
        listing?;
        if self.options.project.is_some() && printed.contains("No projects") {
            return Ok(Ok(Waiting { invocation, listing: Listing::default(), launch: None }));
        }
        Ok(Err(self.did_not_start(&invocation, &printed)))
    }

    /// Holds a step before the tests to the deadline, and lets the user cancel it.
    pub async fn in_time<T>(
        &self,
        invocation: &Invocation,
        step: impl Future<Output = anyhow::Result<T>>,
    ) -> anyhow::Result<T> {
        let timed = self.cancel.run_until_cancelled(tokio::time::timeout(self.options.get_step_timeout(), step)).await;
        let Ok(outcome) = timed.ok_or_else(|| anyhow!("Interrupted before any test ran."))? else {
            let waiter = invocation.tool().map_or("its config".into(), |tool| format!("`{}`", tool.line));
            bail!(
                "Vitest in {} did not list its tests within {} s, so no test ran. Look for what {waiter} waits on, or raise --timeout.",
                self.workspace.folder_name(&invocation.root),
                self.options.get_step_timeout().as_secs_f64()
            );
        };
        outcome
    }

    /// For a Vitest that ended after its listing, and before any test.
    pub fn gave_up(&self, invocation: &Invocation, printed: &str) -> Refusal {
        let root = self.workspace.folder_name(&invocation.root);
        let message = format!("Vitest in {root} ended before it ran a test. Fix the error below.");
        self.quoting(Reason::ConfigFailed, &message, invocation, printed)
    }

    /// For a Vitest that ended before its listing.
    fn did_not_start(&self, invocation: &Invocation, printed: &str) -> Refusal {
        if let Some((_, complaint)) = printed.lines().find_map(|line| line.split_once("CACError: ")) {
            let of_script =
                invocation.setup.call.as_ref().map(|call| format!(", and those of the script `{}`", call.name()));
            let message = format!(
                "Vitest rejects its arguments: {complaint}. Check those after `--`{}.",
                of_script.unwrap_or_default()
            );
            return Refusal::new(Reason::Usage, message);
        }
        if let Some(tool) = invocation.tool() {
            let message =
                format!("`{}` ended before it started Vitest. Fix the error below, or the command.", tool.line);
            return self.quoting(Reason::ConfigFailed, &message, invocation, printed);
        }
        let subject = match invocation.configs.first() {
            Some(config) => self.workspace.relative(config),
            None => format!("Vitest in {}", self.workspace.folder_name(&invocation.root)),
        };
        let message = format!("{subject} does not load. Fix the error below, or name another config with --config.");
        self.quoting(Reason::ConfigFailed, &message, invocation, printed)
    }

    fn quoting(&self, reason: Reason, message: &str, invocation: &Invocation, printed: &str) -> Refusal {
        let is_library_frame = |line: &str| {
            let is_frame = line.trim_start().starts_with("at ") || line.trim_start().starts_with("❯ ");
            is_frame && (line.contains("node_modules") || line.contains("node:"))
        };
        let said = printed.lines().filter(|line| !is_library_frame(line)).collect::<Vec<_>>().join("\n");
        let script = invocation.setup.call.as_ref().filter(|call| !call.is_plain() && call.tool().is_none());
        let script = script
            .map(|call| format!(" It was started as the script `{}` starts it.", call.name()))
            .unwrap_or_default();
        let speaker = if invocation.tool().is_some() { "It" } else { "Vitest" };
        Refusal::new(reason, format!("{message}{script} {speaker} said:\n{said}"))
            .with("vitestRoot", self.workspace.relative(&invocation.root))
            .with("config", invocation.configs.first().map(|config| self.workspace.relative(config)))
    }
}
