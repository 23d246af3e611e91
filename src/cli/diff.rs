//! `vitrace diff`.

use std::path::PathBuf;

use super::{Context, show};
use crate::facts::Exit;
use crate::replay::{Replay, diff};
use crate::report::{self, ShowOptions};

/// Find where two replays first differ
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vitrace diff good.jsonl bad.jsonl --ignore 'order.items[*].id'")]
pub struct Args {
    /// One replay
    a: PathBuf,
    /// The replay to compare it with
    b: PathBuf,
    /// Pass over this variable, watch or member; `*` stands for any one step, and a leading `**.` for any start
    #[arg(long, value_name = "PATH")]
    ignore: Vec<String>,
    /// Leave out no test that differs
    #[arg(long)]
    all: bool,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let (left, right) = (context.open_replay(Some(&args.a))?, context.open_replay(Some(&args.b))?);
    let diff = diff::compare(&left, &right, &args.ignore)?;
    if context.json {
        context.print_json(&diff)?;
    } else {
        print_text([&left, &right], &diff, args.all, context)?;
    }
    Ok(Exit::success_if(diff.same))
}

/// Prints a comparison for people. With `all`, nothing is left out.
pub(super) fn print_text(replays: [&Replay; 2], diff: &diff::Diff, all: bool, context: &Context) -> anyhow::Result<()> {
    let advice = "For what was left out, run `vitrace diff` with --all or --json.".into();
    let options = ShowOptions { advice, ..show::options(context) };
    let options = if all { options.unlimited() } else { options };
    context.print(|out| report::diff(out, replays, diff, &options))
}
