//! What changed between two facts, in few words.

use super::page::Page;
use crate::facts::{Fact, Value};
use crate::replay::diff::values::{Change, Comparison};
use crate::replay::query::named_values;

/// A value this short is easier to read whole than member by member.
const SHORT_VALUE: usize = 32;

/// What is new in `after`. A name that has gone out of scope is no change.
pub fn between(before: Option<&Fact>, after: &Fact) -> Vec<Change> {
    let before = before.map(named_values).unwrap_or_default();
    named_values(after).into_iter().flat_map(|(name, value)| of_value(name, before.get(name).copied(), value)).collect()
}

pub fn of_value(name: &str, before: Option<&Value>, after: &Value) -> Vec<Change> {
    let mut comparison = Comparison { follows_items: true, ..Comparison::default() };
    comparison.compare(name, before, Some(after));
    let members = comparison.changes;
    let is_short = || !after.preview(SHORT_VALUE).ends_with('…');
    // A preview leaves out some members, such as an error's fields.
    let shows_it = || before.is_none_or(|before| before.preview(SHORT_VALUE) != after.preview(SHORT_VALUE));
    let is_removal = members.iter().all(|change| change.right.is_none());
    if !is_removal && is_short() && shows_it() {
        return vec![Change { path: name.into(), left: before.cloned(), right: Some(after.clone()) }];
    }
    members
}

/// `total = 3, cart.items[1] = "pen"`, in about `width` columns.
pub fn describe(page: &mut Page, changes: &[Change], width: usize) -> String {
    let shown = &changes[..changes.len().min(page.rows.max(4))];
    let each = (width / shown.len().max(1)).max(SHORT_VALUE + 8);
    let describe = |change: &Change| match &change.right {
        Some(value) => format!("{} = {}", change.path, page.preview(value, each)),
        None => format!("{} removed", change.path),
    };
    let mut parts: Vec<_> = shown.iter().map(describe).collect();
    if shown.len() < changes.len() {
        parts.push(format!("… {} more", changes.len() - shown.len()));
    }
    parts.join(", ")
}
