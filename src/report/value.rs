//! One value in full.

use std::io::Write;

use super::ShowOptions;
use super::fit::fit;
use super::page::Page;
use super::style::{DIM, NAME, PLAIN};
use super::text::one_line;
use crate::facts::{Detail, Value};
use crate::replay::Replay;
use crate::replay::diff::values::MAX_DEPTH;
use crate::replay::lookup::first_value;

/// The value at `path` in the first admitted fact that has one, with all that was recorded of it.
pub fn value(out: &mut dyn Write, replay: &Replay, path: &str, options: &ShowOptions) -> anyhow::Result<()> {
    let found = first_value(replay, &options.filter, path)?;
    let origin = |page: &mut Page| {
        let hit = found.hit.map_or("the failure".into(), |hit| format!("hit {hit}"));
        let test = found.test.as_ref().map(|test| format!(" in {test}")).unwrap_or_default();
        let later =
            if found.later > 0 { format!(" ({} more match; choose by hit or test)", found.later) } else { "".into() };
        Ok(page.line(0, &[(DIM, &format!("At {}:{}, {hit}{test}{later}", found.file, found.line))])?)
    };
    fit(out, options, &[&|page| tree(page, 0, path, &found.value), &origin])
}

/// The answer of `eval`. `source` says where it is from.
pub fn evaluated(
    out: &mut dyn Write,
    expression: &str,
    value: &Value,
    source: &str,
    options: &ShowOptions,
) -> anyhow::Result<()> {
    fit(
        out,
        options,
        &[&|page| tree(page, 0, &one_line(expression), value), &|page| Ok(page.line(0, &[(DIM, source)])?)],
    )
}

fn tree(page: &mut Page, depth: usize, name: &str, value: &Value) -> anyhow::Result<()> {
    let (indent, link) = (2 * depth, if depth == 0 { " = " } else { ": " });
    let detail = value.detail().unwrap_or_default();
    let members = value.members();
    let is_text = detail.kind.is_shown_as_text();
    let is_flat = || !is_text && members.iter().all(|member| member.value.members().is_empty());
    let fits = || !value.preview(page.width.saturating_sub(indent + name.len() + 3).max(1)).ends_with('…');
    if members.is_empty() || depth == MAX_DEPTH || (!detail.cut && is_flat() && fits()) {
        let preview = page.preview(value, page.limit(600));
        return Ok(page.line(indent, &[(NAME, name), (DIM, link), (PLAIN, &preview)])?);
    }
    let (is_cut, length) = (detail.cut, detail.length);
    let from = if detail.secrets.is_empty() { String::new() } else { format!(" ({})", detail.secrets.join(", ")) };
    let shell = Detail { items: None, entries: None, fields: None, cut: false, secrets: Vec::new(), ..detail };
    let shell = Value::from(shell).preview(page.limit(600));
    let (open, close) = if is_text { (format!("{shell} {{"), "}") } else { split_brackets(&shell) };
    page.line(indent, &[(NAME, name), (DIM, link), (PLAIN, &open)])?;
    page.list(indent + 2, &members, (page.limit(20), "member"), |page, member| {
        tree(page, depth + 1, &member.name, &member.value)
    })?;
    if is_cut {
        let size = length.map(|length| format!("; its true size is {length}")).unwrap_or_default();
        page.line(indent + 2, &[(DIM, &format!("… the rest was not recorded{size}"))])?;
    }
    Ok(page.line(indent, &[(PLAIN, close), (PLAIN, &from)])?)
}

/// Splits the preview of an empty collection, such as `Till {}`, before its closing bracket.
fn split_brackets(shell: &str) -> (String, &'static str) {
    match shell.strip_suffix(']') {
        Some(open) => (open.into(), "]"),
        None => (shell.trim_end_matches('}').into(), "}"),
    }
}
