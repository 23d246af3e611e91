//! The hits of one place in one test: the first in full, then what changed.

use indexmap::IndexSet;
use unicode_width::UnicodeWidthStr;

use super::changes::{between, describe};
use super::page::{Page, middle};
use super::sources::Sources;
use super::style::{BAD, BOLD, DIM, NAME, PLAIN};
use super::text::{count, pad};
use crate::facts::{Fact, Frame, Stack};
use crate::replay::Replay;
use crate::replay::query::{named_values, path_below, value_at};

const INDENT: usize = 4;
/// A table is laid out whole, so a long one is written in parts.
const TABLE_ROWS: usize = 500;
const CELL_WIDTH: usize = 48;

pub fn write(page: &mut Page, replay: &Replay, sources: &Sources, facts: &[usize]) -> anyhow::Result<()> {
    let first = replay.fact(facts[0])?;
    let hits = match facts {
        [_, .., last] => format!("{} ({} to {})", count(facts.len(), "hit"), first.hit, replay.hit(*last)),
        _ => format!("hit {}", first.hit),
    };
    page.line(2, &[(BOLD, &location(&first)), (DIM, "  "), (DIM, &hits)])?;
    page.excerpt(2, sources, &first.place.file, first.place.line, if page.rows > 3 { 2 } else { 0 })?;
    let values: Vec<_> = named_values(&first).into_iter().collect();
    page.list(INDENT, &values, (page.limit(4).max(12), "value"), |page, (name, value)| {
        Ok(page.binding(INDENT, name, value)?)
    })?;
    if let Some(error) = condition_error(&first) {
        page.line(INDENT, &[(BAD, &error)])?;
    }
    stack(page, &first.stack)?;
    if facts.len() == 1 {
        return Ok(());
    }
    let gap = middle(facts.len(), page.rows.max(3));
    let shown: Vec<_> = facts[..gap.start].iter().chain(&facts[gap.end..]).copied().collect();
    for (part, indexes) in shown.chunks(TABLE_ROWS).enumerate() {
        let rows = indexes.iter().map(|&index| replay.fact(index)).collect::<Result<Vec<_>, _>>()?;
        let before = if part == 0 { first.clone() } else { replay.fact(shown[part * TABLE_ROWS - 1])? };
        let gap_row = gap.start.checked_sub(part * TABLE_ROWS);
        repeats(page, &before, &rows, |page, row| {
            page.omit(INDENT, if Some(row) == gap_row { gap.len() } else { 0 }, "hit")
        })?;
    }
    Ok(())
}

/// `src/cart.ts:12 in price`.
fn location(Fact { place, stack, .. }: &Fact) -> String {
    let function = stack.function().map(|function| format!(" in {function}")).unwrap_or_default();
    format!("{}:{}{function}", place.file, place.line)
}

fn condition_error(fact: &Fact) -> Option<String> {
    fact.condition_error.as_ref().map(|error| format!("the condition failed: {}", error.preview(200)))
}

fn stack(page: &mut Page, stack: &Stack) -> anyhow::Result<()> {
    let callers = stack.frames.get(1..).unwrap_or_default();
    let recursions: Vec<_> = callers.chunk_by(PartialEq::eq).collect();
    page.list(INDENT, &recursions, ((page.rows / 2).max(2), "frame"), |page, frames| {
        let times = if frames.len() > 1 { format!(", {} times", frames.len()) } else { String::new() };
        Ok(page.line(INDENT, &[(DIM, &caller(&frames[0])), (DIM, &times)])?)
    })?;
    if stack.is_cut {
        page.line(INDENT, &[(DIM, "(the stack is deeper than what was recorded)")])?;
    }
    Ok(())
}

fn caller(frame: &Frame) -> String {
    let verb = if frame.is_async { "awaited by" } else { "called from" };
    format!("{verb} {}, {}:{}", frame.function, frame.file, frame.line)
}

/// What a row says besides its values: a failed condition, or another caller than the row above had.
fn remark(before: &Fact, fact: &Fact) -> String {
    let new_caller = fact.stack.frames.get(1).filter(|&frame| before.stack.frames.get(1) != Some(frame));
    condition_error(fact).into_iter().chain(new_caller.map(|frame| caller(frame))).collect::<Vec<_>>().join("; ")
}

/// A table with a column for each value that changes, or a list of changes where no such table fits.
fn repeats(
    page: &mut Page,
    before: &Fact,
    rows: &[Fact],
    before_row: impl Fn(&mut Page, usize) -> std::io::Result<()>,
) -> anyhow::Result<()> {
    let earlier = || std::iter::once(before).chain(rows);
    let changes: Vec<_> = earlier().zip(rows).map(|(before, fact)| between(Some(before), fact)).collect();
    let paths: IndexSet<_> = changes.iter().flatten().map(|change| change.path.as_str()).collect();
    let table = table(rows, paths, page.width.saturating_sub(INDENT));
    if let Some(table) = &table {
        page.line(INDENT, &[(NAME, &table[0])])?;
    }
    for (row, (above, fact)) in earlier().zip(rows).enumerate() {
        before_row(page, row)?;
        let text = match &table {
            Some(table) => table[row + 1].clone(),
            None if fact.hit == above.hit => continue,
            None if changes[row].is_empty() => format!("hit {}: no change", fact.hit),
            None => format!("hit {}: {}", fact.hit, describe(page, &changes[row], page.width.saturating_sub(24))),
        };
        let remark = remark(above, fact);
        page.line(INDENT, &[(PLAIN, &text), (DIM, if remark.is_empty() { "" } else { "  " }), (DIM, &remark)])?;
    }
    Ok(())
}

/// The heading and the rows, or `None` if nothing changed or the values do not fit whole.
fn table(rows: &[Fact], paths: IndexSet<&str>, width: usize) -> Option<Vec<String>> {
    if paths.is_empty() || paths.len() > width / 3 {
        return None;
    }
    // The watch `item.net * 2` only looks like a member of `item`.
    let is_inside = |path: &str, parent: &str| {
        let is_later_watch = |watch: &str| watch.len() > parent.len() && path_below(path, watch).is_some();
        path != parent
            && path_below(path, parent).is_some()
            && !rows[0].watches.keys().any(|watch| is_later_watch(watch))
    };
    let is_inside_another = |path: &str| paths.iter().any(|parent| is_inside(path, parent));
    let paths: Vec<_> = paths.iter().copied().filter(|path| !is_inside_another(path)).collect();
    let mut cells = vec![["hit"].iter().chain(&paths).map(ToString::to_string).collect::<Vec<_>>()];
    for fact in rows {
        let values = named_values(fact);
        let cell = |path: &&str| value_at(&values, path).map_or("-".into(), |value| value.preview(CELL_WIDTH));
        cells.push([fact.hit.to_string()].into_iter().chain(paths.iter().map(cell)).collect());
    }
    let widths: Vec<_> =
        (0..=paths.len()).flat_map(|column| cells.iter().map(|row| row[column].width() + 2).max()).collect();
    let fits = widths.iter().sum::<usize>() <= width && !cells.iter().flatten().any(|cell| cell.ends_with('…'));
    let join = |row: &Vec<String>| row.iter().zip(&widths).map(|(cell, &width)| pad(cell, width)).collect::<String>();
    fits.then(|| cells.iter().map(|row| join(row).trim_end().to_owned()).collect())
}
