//! `vitrace show`.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use super::Context;
use crate::facts::Exit;
use crate::replay::history::History;
use crate::replay::lookup::first_value;
use crate::replay::query::{Filter, hit_range};
use crate::replay::{Document, Replay, StepDocument};
use crate::report::{self, Reader, ShowOptions, command};

/// Print a replay
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  vitrace show -t 'adds tax'\n  vitrace show --hit 3 --value 'cart.items[0]'\n  \
    vitrace show --step 12\n  vitrace show --call 7")]
pub struct Args {
    /// The replay [default: the latest]
    replay: Option<PathBuf>,
    /// Only the tests whose name (`a > b`) contains this plain text
    #[arg(short, long, alias = "test-name", value_name = "NAME", allow_hyphen_values = true)]
    test: Option<String>,
    /// Only this stop: its FILE:LINE, its file, the text that it was given as, or its index from 0.
    /// In a recording, any FILE or FILE:LINE
    #[arg(long)]
    stop: Option<String>,
    /// Only this hit of a stop, or a range such as 7-12 or 7-
    #[arg(long, value_name = "N", value_parser = hit_range)]
    hit: Option<RangeInclusive<u64>>,
    /// Only what ran outside any test: import, collection and hooks
    #[arg(long, conflicts_with = "test")]
    outside: bool,
    /// One step of a recording, with every frame's variables and what its statement did
    #[arg(long, value_name = "N", conflicts_with_all = ["test", "stop", "hit", "outside", "call", "history"])]
    step: Option<u64>,
    /// The story of one call of a recording
    #[arg(long, value_name = "N", conflicts_with_all = ["test", "outside"])]
    call: Option<u64>,
    /// Print one value in full, such as `cart.items[0]` or the text of a watch
    #[arg(long, value_name = "PATH", allow_hyphen_values = true)]
    value: Option<String>,
    /// List each change of a variable or member, with the line that made it
    #[arg(long, value_name = "NAME", conflicts_with = "value")]
    history: Option<String>,
    /// Leave out no test, hit or step
    #[arg(long)]
    all: bool,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let replay = context.open_replay(args.replay.as_deref())?;
    let Args { test, stop, hit: hits, outside, step, call, .. } = args;
    let (filter, reader) = (Filter { test, stop, hits, outside, step, call }, Reader::Person(args.replay.clone()));
    let mut options = ShowOptions { filter, reader, ..options(context) };
    if replay.recording().is_some() {
        let flags = match (step, call) {
            (Some(step), _) => format!("--step {step} and --value PATH or --all"),
            (_, Some(_)) => "--call N, --step N or --all, or with either number and --value PATH".into(),
            _ => "-t NAME, --call N, --step N, --hit N-M or --all".into(),
        };
        options.advice =
            format!("For what was left out, run `{}` with {flags}.", command("show", args.replay.as_deref()));
    }
    let options = if args.all || args.value.is_some() {
        ShowOptions {
            advice: "For a value in full, run `vitrace show` with --value PATH.".into(),
            ..options.unlimited()
        }
    } else {
        options
    };
    match (args.value.as_deref(), args.history.as_deref(), context.json) {
        (Some(path), _, true) => context.print_json(&first_value(&replay, &options.filter, path)?),
        (Some(path), _, false) => context.print(|out| report::value(out, &replay, path, &options)),
        (_, Some(path), true) => context.print_json(&History::of(&replay, &options.filter.select(&replay)?, path)?),
        (_, Some(path), false) => context.print(|out| report::history(out, &replay, path, &options)),
        (None, None, _) => print_with(&replay, context, &options),
    }?;
    Ok(Exit::Success)
}

/// The default options, with replays named relative to the workspace.
pub(super) fn options(context: &Context) -> ShowOptions {
    ShowOptions {
        workspace: context.workspace().ok().map(|workspace| workspace.root().into()),
        ..ShowOptions::default()
    }
}

/// Prints a whole replay, as text or as the JSON document.
pub(super) fn print(replay: &Replay, context: &Context) -> anyhow::Result<()> {
    print_with(replay, context, &options(context))
}

pub(super) fn print_with(replay: &Replay, context: &Context, options: &ShowOptions) -> anyhow::Result<()> {
    match options.filter.step {
        _ if !context.json => context.print(|out| report::replay(out, replay, options)),
        Some(step) => context.print_json(&StepDocument::new(replay, options.replay_name(replay), step)?),
        None => context.print_json(&Document::filtered(replay, options.replay_name(replay), &options.filter)?),
    }
}

/// For a replay that a command has just saved.
pub(super) fn options_for(replay: &Replay, context: &Context) -> anyhow::Result<ShowOptions> {
    let path = replay.path.strip_prefix(std::env::current_dir()?).unwrap_or(&replay.path);
    let advice = format!("For what was left out, run `{}` with -t NAME, and with --all.", command("show", Some(path)));
    Ok(ShowOptions { advice, reader: Reader::Person(Some(path.into())), ..options(context) })
}
