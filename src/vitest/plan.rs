//! The plan for one test file, with nothing run.

use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::{Resolver, RunOptions, Tests, WorkerSetup};
use crate::facts::{Plan, Reason, Refusal};
use crate::workspace::Workspace;

/// Loads the configs that it must ask, and runs no test. The error is a [`Refusal`] where a run would be refused.
pub async fn plan(
    workspace: &Workspace,
    test: &Path,
    options: &RunOptions,
    cancel: &CancellationToken,
) -> anyhow::Result<Plan> {
    let test = workspace.resolve(test)?;
    if test.is_dir() {
        let message =
            format!("{} is a folder, and a plan is for one test. Name a test file.", workspace.relative(&test));
        return Err(Refusal::new(Reason::Usage, message).into());
    }
    let mut resolver = Resolver::new(workspace, options, cancel)?;
    let mut run = resolver.resolve(Tests::Named(&[test])).await?.swap_remove(0);
    resolver.ready(&mut run, &WorkerSetup::default()).await?;
    if let Some(launch) = run.take_launch() {
        launch.end().await?;
    }
    Ok(run.plans.swap_remove(0))
}
