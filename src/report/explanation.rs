//! What leads from a failure to its cause: the wrong value's origin, the suspects and the calls.

use super::call;
use super::opening::{Opening, Reader};
use super::origin::{next_question, write_links, write_values};
use super::page::Page;
use super::sources::Sources;
use super::style::{BAD, BOLD, DIM, NAME, PLAIN};
use super::text::{clip, count, one_line};
use crate::facts::{Assertion, CallLine, Divergence, Failure, Suspect, Value};
use crate::replay::diff::ABSENT;

/// The names in a piece of code, which may be those of members.
pub fn names_in(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '$' | '#')).filter(|name| !name.is_empty())
}

/// The keys on the way to the part that differs, the last first.
pub fn keys_of(failure: &Failure) -> Vec<&str> {
    let mut keys: Vec<_> = failure.assertion.iter().flat_map(|assertion| names_in(&assertion.part)).collect();
    keys.reverse();
    keys.truncate(3);
    keys
}

pub fn write(page: &mut Page, sources: &Sources, failure: &Failure) -> anyhow::Result<()> {
    let keys = keys_of(failure);
    failure.assertion.iter().try_for_each(|assertion| write_assertion(page, sources, assertion))?;
    if let Some(first) = failure.origin.first() {
        let value = first.value.preview_around(60, &keys);
        page.line(2, &[(BOLD, "Origin of "), (NAME, &value), (BOLD, ", newest first:")])?;
        write_links(page, 4, &failure.origin, (page.rows / 2).max(3), &keys)?;
    }
    failure.divergence.iter().try_for_each(|divergence| write_divergence(page, divergence, &keys))?;
    if !failure.suspects.is_empty() {
        page.line(2, &[(BOLD, "Suspects:")])?;
    }
    (1..).zip(&failure.suspects).try_for_each(|(rank, suspect)| write_suspect(page, rank, suspect, &keys))?;
    if !failure.calls.is_empty() {
        page.line(2, &[(BOLD, "Calls that led here:")])?;
    }
    page.list(4, &failure.calls, (page.rows.max(3), "call"), |page, line| write_call(page, line, &keys))
}

fn write_assertion(page: &mut Page, sources: &Sources, assertion: &Assertion) -> anyhow::Result<()> {
    let Assertion { file, line, part, actual, expected } = assertion;
    let code = clip(sources.line(file, *line).unwrap_or_default().trim(), page.width);
    page.line(2, &[(BOLD, &format!("{file}:{line}")), (PLAIN, "  "), (PLAIN, &code)])?;
    if actual.is_unavailable() {
        return Ok(());
    }
    let (part, actual) = (clip(&one_line(part), page.width), actual.preview_around(page.width / 2, &[]));
    let expected =
        expected.iter().map(|value| format!(", not {}", value.preview_around(page.width / 2, &[]))).collect::<String>();
    Ok(page.line(4, &[(NAME, &part), (DIM, " is "), (BAD, &actual), (DIM, &expected)])?)
}

fn write_divergence(page: &mut Page, divergence: &Divergence, keys: &[&str]) -> anyhow::Result<()> {
    page.line(2, &[(BOLD, "The first call that behaves differently:")])?;
    write_call(page, &divergence.call, keys)?;
    let preview = |value: &Value| if value.json() == ABSENT { "absent".into() } else { value.preview_around(60, keys) };
    let (before, now) = (preview(&divergence.before), preview(&divergence.now));
    Ok(page
        .line(6, &[(NAME, &divergence.path), (DIM, " was "), (PLAIN, &before), (DIM, ", and is now "), (BAD, &now)])?)
}

fn write_suspect(page: &mut Page, rank: usize, suspect: &Suspect, keys: &[&str]) -> anyhow::Result<()> {
    let Suspect { file, line, function, step, call, reason, expression, outcome, values } = suspect;
    page.line(
        4,
        &[(BOLD, &format!("{rank}. {file}:{line} in {function}")), (DIM, &format!("  #{step}, call {call}"))],
    )?;
    // A condition is never cut, since any part of it may be what decided.
    let code = one_line(expression);
    let code = if outcome.is_some() { code } else { clip(&code, page.width) };
    let outcome = outcome.iter().map(|value| format!("  → {}", value.preview_around(40, keys))).collect::<String>();
    page.line(7, &[(PLAIN, &code), (NAME, &outcome)])?;
    let keys: Vec<_> = keys.iter().copied().chain(names_in(expression)).collect();
    write_values(page, 7, "", values, &keys)?;
    Ok(page.line(7, &[(DIM, reason)])?)
}

fn write_call(page: &mut Page, line: &CallLine, keys: &[&str]) -> anyhow::Result<()> {
    let arguments = call::argument_list(line.arguments.clone().into_iter().collect(), page.width / 2, keys);
    let (style, outcome) = match (&line.returned, &line.thrown) {
        (Some(value), _) => (NAME, format!(" → {}", value.preview_around(page.width / 3, keys))),
        (_, Some(value)) => (BAD, format!(" threw {}", value.preview_around(page.width / 3, &[]))),
        _ => (DIM, " did not end".into()),
    };
    let folded = if line.folded > 0 { format!(" (+{})", count(line.folded, "call")) } else { String::new() };
    let about =
        format!("  {}:{}, call {}{folded}", line.file.rsplit('/').next().unwrap_or_default(), line.line, line.call);
    let parts = [(BOLD, &*line.function), (PLAIN, &arguments), (style, &outcome), (DIM, &about)];
    Ok(page.line(2 + call::indent(line.level as usize), &parts)?)
}

/// The commands that open each part.
pub fn write_commands(page: &mut Page, failure: &Failure, reader: &Reader) -> anyhow::Result<()> {
    let asserted = failure.assertion.as_ref().zip(failure.step).filter(|_| !failure.origin.is_empty());
    let asked = next_question(&failure.origin)
        .or(asserted.map(|(assertion, step)| (one_line(&assertion.part), step)))
        .filter(|(path, _)| path.len() < 80);
    let openings = [
        asked.as_ref().map(|(path, step)| Opening::Origin(path, *step)),
        failure.suspects.first().map(|suspect| Opening::Call(suspect.call)),
        failure.calls.first().map(|line| Opening::CallsBelow(line.call)),
        failure.step.map(Opening::Step),
    ];
    Ok(openings.iter().flatten().try_for_each(|opening| reader.write(page, 2, opening))?)
}
