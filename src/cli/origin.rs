//! `vitrace origin`.

use std::path::PathBuf;

use super::{Context, show};
use crate::explain;
use crate::facts::Exit;
use crate::report::{self, Reader, ShowOptions};

/// Follow a value of a recording back to the line that made it
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  vitrace origin --value sum --step 40\n  vitrace origin --value 'cart.items[0].price' --step 12 --json"
)]
pub struct Args {
    /// The replay [default: the latest]
    replay: Option<PathBuf>,
    /// A variable, an expression of the step's statement or `return`, and any path from there
    #[arg(long, value_name = "PATH", allow_hyphen_values = true)]
    value: String,
    /// The step, as `show` and `why` number it
    #[arg(long, value_name = "N")]
    step: u64,
    /// Leave out no link
    #[arg(long)]
    all: bool,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let found = explain::origin(&context.open_replay(args.replay.as_deref())?, &args.value, args.step)?;
    let advice = "For the links that were left out add --all, and for whole values --json.".into();
    let options = ShowOptions { advice, reader: Reader::Person(args.replay), ..show::options(context) };
    let options = if args.all { options.unlimited() } else { options };
    context.answer(&found, |out| report::origin(out, &args.value, found.value.as_ref(), &found.origin, &options))?;
    Ok(Exit::Success)
}
