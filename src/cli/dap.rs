//! `vitrace dap`.

use std::path::PathBuf;

use super::Context;
use crate::editor;
use crate::facts::Exit;

/// Serve replays to an editor, on stdio
///
/// Your editor starts this as a debug adapter and speaks the Debug Adapter Protocol to it, so --json changes nothing.
#[derive(clap::Args)]
#[command(after_help = r#"Example:
  Give your editor the adapter command `vitrace dap`, and one of these launch configurations:
  {"test": "src/cart.test.ts"}   record the test, then step through it
  {"replay": "latest"}           step through the newest replay, or name its file"#)]
pub struct Args {
    #[arg(from_global)]
    root: Option<PathBuf>,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    Ok(editor::serve(tokio::io::stdin(), tokio::io::stdout(), args.root, context.interrupt()).await)
}
