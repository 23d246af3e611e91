//! Writes a page that steps through a replay: one file that needs no server and no network.

mod calls;
mod frames;
mod html;
mod index;
mod moments;
mod origins;
mod table;

use std::io::Write;
use std::path::Path;

use self::table::Table;
use crate::explain;
use crate::replay::graph::{Shapes, ValueGraph};
use crate::replay::timeline::Timeline;
use crate::replay::write_output;

const WORK_PER_BUDGET_UNIT: u64 = 1_000_000;

/// Writes the page to `path`, replacing only an earlier page. On an error, `path` is unchanged.
pub fn save(timeline: &Timeline, path: &Path, origin_budget: u16) -> anyhow::Result<()> {
    write_output(path, "a vitrace page", html::is_page, |out| write(timeline, origin_budget, out))
}

fn write(timeline: &Timeline, origin_budget: u16, out: &mut impl Write) -> anyhow::Result<()> {
    html::write_start(out)?;
    let mut graph = ValueGraph::default();
    let (origins, written) = std::thread::scope(|scope| {
        let origins = scope.spawn(|| explain::origins(timeline, u64::from(origin_budget) * WORK_PER_BUDGET_UNIT));
        let written = write_moments(timeline, &mut graph, out);
        (origins.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), written)
    });
    written?;
    let origins = origins?;
    // The page only compares these nodes with those that it shows, so it needs no row for a new one.
    let primitives: Vec<_> = origins.primitives.iter().map(|json| graph.add_json(json)).collect();
    origins::write(&origins, &primitives, out)?;
    Ok(html::write_end(out)?)
}

/// Writes all tables except those of the origins.
fn write_moments(timeline: &Timeline, graph: &mut ValueGraph, out: &mut impl Write) -> anyhow::Result<()> {
    let (columns, mut shapes) = (moments::write(timeline, graph, out)?, Shapes::default());
    Table::of("nodes", (0..graph.get_node_count()).map(|node| shapes.format_node(graph, node)))?.write(out)?;
    Table::of("shapes", shapes.list_shapes())?.write(out)?;
    Table::of("bodies", shapes.list_bodies())?.write(out)?;
    Ok(Table::of("index", [index::Index::new(timeline, columns)])?.write(out)?)
}
