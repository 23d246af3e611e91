//! Where a value came from.

use std::io::Write;

use super::ShowOptions;
use super::fit::fit;
use super::opening::Opening;
use super::page::Page;
use super::style::{BOLD, DIM, NAME, PLAIN, WARN};
use super::text::{clip, one_line};
use crate::facts::{Bindings, OriginLink, Value};

/// The answer of `origin`.
pub fn origin(
    out: &mut dyn Write,
    path: &str,
    value: Option<&Value>,
    links: &[OriginLink],
    options: &ShowOptions,
) -> anyhow::Result<()> {
    let body = |page: &mut Page| {
        let Some(first) = links.first() else {
            return Ok(page.line(0, &[(WARN, &format!("The recording does not show where `{path}` came from."))])?);
        };
        page.binding(0, &one_line(path), value.unwrap_or(&first.value))?;
        write_links(page, 2, links, page.limit(3), &[])?;
        if let Some((input, step)) = next_question(links) {
            options.reader.write(page, 0, &Opening::Origin(&input, step))?;
        }
        Ok(())
    };
    fit(out, options, &[&body])
}

/// The first input of the last link, with its step.
pub fn next_question(links: &[OriginLink]) -> Option<(String, u64)> {
    let last = links.last()?;
    Some((one_line(last.inputs.as_ref()?.first()?.0), last.step))
}

/// `keys` name the members that matter most.
pub fn write_links(
    page: &mut Page,
    indent: usize,
    links: &[OriginLink],
    limit: usize,
    keys: &[&str],
) -> anyhow::Result<()> {
    // Where it was made matters more than its way from there.
    let older = links.len().saturating_sub(limit - limit / 3).max(limit / 3).min(links.len());
    let gap = if links.len() <= limit + 1 { 0..0 } else { limit / 3..older };
    for (index, link) in links.iter().enumerate() {
        if index == gap.start {
            page.omit(indent, gap.len(), "link")?;
        }
        if gap.contains(&index) {
            continue;
        }
        let place = format!("{}:{}", link.file, link.line);
        let code = clip(&one_line(&link.expression), page.width.saturating_sub(place.len() + indent + 12).max(50));
        let mark = if link.inferred { " (inferred)" } else { "" };
        page.line(
            indent,
            &[(BOLD, &place), (PLAIN, "  "), (PLAIN, &code), (DIM, &format!("  #{}", link.step)), (WARN, mark)],
        )?;
        link.note.iter().try_for_each(|note| page.line(indent + 2, &[(DIM, note)]))?;
        link.inputs.iter().try_for_each(|inputs| write_values(page, indent + 2, "from ", inputs, keys))?;
    }
    Ok(())
}

/// `a = 1, b.c = 2`, on as few lines as they fit in.
pub fn write_values(
    page: &mut Page,
    indent: usize,
    mut label: &str,
    values: &Bindings,
    keys: &[&str],
) -> anyhow::Result<()> {
    let (room, shown) = (page.width.saturating_sub(indent + 5), values.len().min(page.rows.div_ceil(2)));
    let mut lines: Vec<Vec<(String, String)>> = Vec::new();
    for (name, value) in values.iter().take(shown) {
        let name = clip(&one_line(name), 48);
        let preview = value.preview_around(room.saturating_sub(name.len() + 3).max(40), keys);
        let fits = |line: &&mut Vec<(String, String)>| {
            line.iter().map(|(a, b)| a.len() + b.len() + 5).sum::<usize>() + name.len() + preview.len() < room
        };
        match lines.last_mut().filter(fits) {
            Some(line) => line.push((name, preview)),
            None => lines.push(vec![(name, preview)]),
        }
    }
    for line in &lines {
        let parts = line.iter().flat_map(|(name, value)| [(DIM, ", "), (NAME, name), (DIM, " = "), (PLAIN, value)]);
        page.line(indent, &Vec::from_iter([(DIM, std::mem::take(&mut label))].into_iter().chain(parts.skip(1))))?;
    }
    Ok(page.omit(indent, values.len() - shown, "value")?)
}
