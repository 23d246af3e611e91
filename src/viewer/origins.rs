//! A recording's origins as tables. `page/origins.js` looks a value up in them.

use std::io::{self, Write};

use serde_json::json;

use super::table::Table;
use crate::explain::{Histories, Origins, Version, VersionValue};
use crate::replay::graph::NodeId;

/// `primitives` has the node of each of `origins.primitives`.
pub fn write(origins: &Origins, primitives: &[NodeId], out: &mut impl Write) -> io::Result<()> {
    let links = origins.links.iter().enumerate().map(|(index, link)| {
        let older = link.older.map_or(0, |older| index as u32 - older);
        (link.step, link.passage, u8::from(link.is_inferred), older, link.inputs)
    });
    let inputs = origins.inputs.iter().map(|inputs| {
        let rows = inputs.iter().map(|input| (&input.expression, &input.preview, input.chain.map(number)));
        rows.collect::<Vec<_>>()
    });
    let encode = |histories| encode_histories(histories, primitives);
    let (history_tables, link_tables) = rayon::join(
        || {
            let objects = origins.objects.iter().map(|histories| histories.as_ref().map(encode));
            [Table::of("callOrigins", origins.calls.iter().map(encode)), Table::of("objectOrigins", objects)]
        },
        || [Table::of("links", links), Table::of("passages", &origins.passages), Table::of("inputs", inputs)],
    );
    Table::of("origins", [json!({ "spans": origins.spans, "failures": origins.failures })])?.write(out)?;
    history_tables.into_iter().chain(link_tables).try_for_each(|table| table?.write(out))
}

fn number(chain: Option<u32>) -> i64 {
    chain.map_or(-1, i64::from)
}

/// The first position, and for each name three numbers for each version: its distance from the one before, its
/// chain, and what it holds. That is a node from 0 up, -1 for a hidden value, or an object from -2 down.
fn encode_histories<'h>(histories: &'h Histories, primitives: &[NodeId]) -> (usize, Vec<(&'h str, Vec<i64>)>) {
    let first = histories.values().flatten().map(|version| version.from).min().unwrap_or_default();
    let history = |versions: &[Version]| {
        let mut previous = first;
        let numbers = versions.iter().flat_map(|&Version { from, chain, value }| {
            let value = match value {
                VersionValue::Primitive(index) => i64::from(primitives[index]),
                VersionValue::Hidden => -1,
                VersionValue::Object(object) => -2 - object as i64,
            };
            [(from - std::mem::replace(&mut previous, from)) as i64, number(chain), value]
        });
        numbers.collect()
    };
    (first, histories.iter().map(|(name, versions)| (&**name, history(versions))).collect())
}
