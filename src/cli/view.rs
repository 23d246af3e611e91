//! `vitrace view`.

use std::path::PathBuf;

use serde_json::json;

use super::{Context, tell};
use crate::facts::{Exit, printable};
use crate::process::{RealPath, open_in_browser};
use crate::replay::timeline::Timeline;
use crate::viewer;

/// Write a page that steps through a replay
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vitrace view -o replay.html --open")]
pub struct Args {
    /// The replay [default: the latest]
    replay: Option<PathBuf>,
    /// Where to write the page; only an earlier page is replaced
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,
    /// Open the page in the default browser
    #[arg(long)]
    open: bool,
    /// How much work to spend on the origins of a recording's values; more makes a larger page
    #[arg(long, value_name = "N", default_value_t = 20)]
    origin_budget: u16,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let workspace = context.workspace()?;
    let timeline = Timeline::new(crate::explain::with_failures(context.open_replay(args.replay.as_deref())?)?)?;
    viewer::save(&timeline, &args.output, args.origin_budget)?;
    let replay = &timeline.replay;
    let path = args.output.real_path()?;
    let open_error = if args.open { open_in_browser(&path).await.err() } else { None };

    let (page, source) = (workspace.relative(&path), workspace.relative(&replay.path));
    let document = json!({
        "page": page,
        "replay": source,
        "complete": replay.complete,
        "facts": replay.fact_count(),
        "failures": replay.failures.len(),
        "openError": open_error,
    });
    let caveat = if replay.complete { "" } else { ", which is incomplete" };
    context.answer(&document, |out| {
        Ok(writeln!(out, "Wrote {} from {}{caveat}.", printable(&page), printable(&source))?)
    })?;
    if let Some(error) = open_error.as_ref().filter(|_| !context.json) {
        tell(&format!("vitrace: Cannot open {page} ({error}). Open it in a browser."));
    }
    Ok(Exit::success_if(open_error.is_none()))
}
