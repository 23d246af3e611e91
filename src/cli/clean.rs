//! `vitrace clean`.

use anyhow::Context as _;

use super::Context;
use crate::facts::Exit;
use crate::replay::store;
use crate::workspace::DiskCache;

/// Delete the replays under .vitrace/, and the instrumentation cache
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vitrace clean")]
pub struct Args {}

pub async fn run(_args: Args, context: &Context) -> anyhow::Result<Exit> {
    let deleted = store::clean(context.workspace()?.root())
        .context("Cannot delete every replay in .vitrace/runs. Check the folder's permissions")?;
    DiskCache::default().clear().context("Cannot delete the instrumentation cache. Check its permissions")?;
    context.answer(&serde_json::json!({ "deleted": deleted }), |out| {
        Ok(writeln!(out, "Deleted {}.", crate::report::count(deleted, "replay"))?)
    })?;
    Ok(Exit::Success)
}
