//! `vitrace completions`.

use clap_complete::Shell;
use serde_json::json;

use super::Context;
use crate::facts::Exit;

/// Print shell completions
#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(vitrace completions bash)
  vitrace completions fish > ~/.config/fish/completions/vitrace.fish")]
pub struct Args {
    /// The shell to complete in
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub async fn run(args: Args, mut command: clap::Command, context: &Context) -> anyhow::Result<Exit> {
    // The generator panics on a failed write, so it does not write to the pipe itself.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "vitrace", &mut script);
    context.answer(&json!({ "shell": args.shell.to_string(), "script": str::from_utf8(&script)? }), |out| {
        Ok(out.write_all(&script)?)
    })?;
    Ok(Exit::Success)
}
