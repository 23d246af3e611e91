//! `vitrace why`.

use std::path::PathBuf;

use super::run_args::RunArgs;
use super::{Context, progress, show};
use crate::capture::{self, Request, WhyDocument};
use crate::facts::{EnvironmentKind, Exit};
use crate::report;

/// Run tests, and lead from each failure to its cause: the wrong value's origin, suspects, calls and frames
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  vitrace why src/cart.test.ts\n  vitrace why src/cart.test.ts -t 'adds tax' --json\n  vitrace why src --against main"
)]
pub struct Args {
    /// Test files, or folders of them
    #[arg(value_name = "TEST", required = true)]
    tests: Vec<PathBuf>,
    /// Also run the failed tests on this git revision's code, and find the call that behaves differently
    #[arg(long, value_name = "REV")]
    against: Option<String>,
    /// Save the replay here, not under .vitrace/
    #[arg(short, long, value_name = "REPLAY")]
    output: Option<PathBuf>,
    #[command(flatten)]
    run: RunArgs,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let workspace = context.workspace()?;
    let request = Request {
        tests: args.tests,
        run: args.run.into_options(EnvironmentKind::Inherited)?,
        output: args.output,
        against: args.against,
        ..Request::default()
    };
    let replay = progress::shown(context, async |control| capture::why(&workspace, &request, control).await).await?;
    let options = show::options_for(&replay, context)?;
    context.answer(&WhyDocument::new(&replay, options.replay_name(&replay)), |out| {
        report::failures(out, &replay, &options)
    })?;
    Ok(replay.exit())
}
