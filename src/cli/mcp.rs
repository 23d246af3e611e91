//! `vitrace mcp`.

use super::Context;
use super::run_args::HostArgs;
use crate::facts::{EnvironmentKind, Exit};
use crate::mcp;

/// Serve vitrace to a coding agent, on stdio
///
/// The agent starts this and speaks the Model Context Protocol to it, so --json changes nothing.
/// The flags apply to every run, and no tool call can change them.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude mcp add vitrace -- vitrace mcp")]
pub struct Args {
    #[command(flatten)]
    host: HostArgs,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let options = args.host.into_options(EnvironmentKind::Restricted)?;
    mcp::serve((tokio::io::stdin(), tokio::io::stdout()), context.workspace()?, options, context.interrupt()).await
}
