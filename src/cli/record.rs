//! `vitrace record`.

use std::path::PathBuf;

use super::run_args::RunArgs;
use super::{Context, progress, show};
use crate::capture::{self, Request};
use crate::facts::{EnvironmentKind, Exit};
use crate::replay::RecordDocument;
use crate::report;

/// Run tests, record all that they do in the workspace's code, and save a replay
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  vitrace record src/cart.test.ts -t 'adds tax'\n  vitrace record src --json")]
pub struct Args {
    /// Test files, or folders of them
    #[arg(value_name = "TEST", default_value = ".")]
    tests: Vec<PathBuf>,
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
        ..Request::default()
    };
    let replay = progress::shown(context, async |control| capture::record(&workspace, &request, control).await).await?;
    let options = show::options_for(&replay, context)?;
    let document = RecordDocument::new(&replay, options.replay_name(&replay));
    context.answer(&document, |out| report::new_recording(out, &replay, &options))?;
    Ok(replay.exit())
}
