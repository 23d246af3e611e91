//! `vitrace status`.

use std::path::PathBuf;

use super::Context;
use crate::check::status;
use crate::facts::Exit;
use crate::report;

/// Say whether this workspace is ready
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vitrace status --json")]
pub struct Args {
    /// The Node to check [default: the one on PATH]
    #[arg(long, value_name = "PATH")]
    node: Option<PathBuf>,
    /// The js-debug to check [default: VITRACE_JS_DEBUG, else an editor's copy]
    #[arg(long, value_name = "PATH")]
    adapter: Option<PathBuf>,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let status = status::run(&context.workspace()?, args.node.as_deref(), args.adapter.as_deref()).await;
    context.answer(&status, |out| Ok(report::status(out, &status)?))?;
    Ok(Exit::success_if(status.ready))
}
