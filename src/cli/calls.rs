//! `vitrace calls`.

use std::path::PathBuf;

use super::{Context, show};
use crate::facts::Exit;
use crate::replay::calls::{CallFilter, CallsDocument};
use crate::report::{self, ShowOptions};

/// Print the calls of a recording, with their arguments and results
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  vitrace calls -t 'adds tax'\n  vitrace calls --call 7 --depth 1\n  \
    vitrace calls --function price --json")]
pub struct Args {
    /// The replay [default: the latest]
    replay: Option<PathBuf>,
    /// Only the tests whose name (`a > b`) contains this plain text
    #[arg(short, long, alias = "test-name", value_name = "NAME", allow_hyphen_values = true)]
    test: Option<String>,
    /// Only what ran outside any test: import, collection and hooks
    #[arg(long, conflicts_with = "test")]
    outside: bool,
    /// Only this call, and those that it led to
    #[arg(long, value_name = "N")]
    call: Option<u64>,
    /// Only the calls of this function: `price`, `Till.add` or `src/cart.ts#price`
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Only so many levels below the topmost calls [default: all, and 0 with --function]
    #[arg(long, value_name = "N")]
    depth: Option<u32>,
    /// Leave out no test or call
    #[arg(long)]
    all: bool,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let Args { replay: path, test, outside, call, function, depth, all } = args;
    let replay = context.open_replay(path.as_deref())?;
    let (filter, options) = (CallFilter { test, outside, call, function, depth }, show::options(context));
    if context.json {
        context.print_json(&CallsDocument::new(&replay, options.replay_name(&replay), &filter)?)?;
        return Ok(Exit::Success);
    }
    let [calls, show] = ["calls", "show"].map(|name| report::command(name, path.as_deref()));
    let rest = format!("For what was left out, run `{calls}` with --call N, --function NAME, -t NAME or --all.\n");
    let rest = if all && filter.depth.is_none() && filter.function.is_none() { "" } else { &rest };
    let advice = format!("{rest}For the lines and values of one call, run `{show} --call N`.");
    let options = ShowOptions { advice, ..if all { options.unlimited() } else { options } };
    context.print(|out| report::calls(out, &replay, &filter, &options))?;
    Ok(Exit::Success)
}
