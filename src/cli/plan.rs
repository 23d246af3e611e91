//! `vitrace plan`.

use std::path::PathBuf;

use super::Context;
use super::run_args::RunArgs;
use crate::facts::{EnvironmentKind, Exit};
use crate::{report, vitest};

/// Say which Vitest root, config and command a run would use, and why
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vitrace plan packages/cart/src/cart.test.ts")]
pub struct Args {
    /// The test file
    test: PathBuf,
    #[command(flatten)]
    run: RunArgs,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let (workspace, options) = (context.workspace()?, args.run.into_options(EnvironmentKind::Inherited)?);
    let plan = vitest::plan(&workspace, &args.test, &options, &context.interrupt()).await?;
    context.answer(&plan, |out| report::plan(out, &plan))?;
    Ok(Exit::Success)
}
