//! Why tests failed: their errors and output, and the frames at the throw.

use std::collections::HashSet;

use anstyle::Style;
use indexmap::IndexMap;

use super::opening::Reader;
use super::page::Page;
use super::sources::Sources;
use super::style::{BAD, BOLD, DIM, GOOD, NAME, PLAIN, WARN};
use super::test::{console, heading};
use super::text::{clip, count};
use super::{ShowOptions, explanation};
use crate::facts::{Failure, FailureFrame, TestResult, TestState, Value, first_of};
use crate::replay::Replay;
use crate::replay::query::{TestRun, throws};

/// What a failed test may take, so that it fits 6 kB with the end of the report.
const TEST_BYTES: usize = 5400;

type Failed<'a> = (Vec<&'a TestResult>, Vec<&'a Failure>);

/// Each failed test once, with what failed it, and then the failures outside any test.
pub fn write_all(page: &mut Page, replay: &Replay, sources: &Sources, options: &ShowOptions) -> anyhow::Result<()> {
    let mut failed = IndexMap::<_, Failed>::new();
    let own: HashSet<_> = replay.failures.iter().filter_map(|failure| failure.tests().next()).collect();
    let folded: HashSet<_> = replay.failures.iter().flat_map(Failure::tests).filter(|key| !own.contains(key)).collect();
    for test in replay.tests.iter().filter(|test| matches!(test.state, TestState::Failed | TestState::Unfinished)) {
        if !folded.contains(&test.key()) {
            failed.entry(TestRun::of_result(test)).or_default().0.push(test);
        }
    }
    for failure in &replay.failures {
        failed.entry(TestRun::of_failure(failure)).or_default().1.push(failure);
    }
    let failed: Vec<_> = failed.iter().filter(|(run, _)| options.filter.admits_test(run.test)).collect();
    let is_explained = replay.failures.iter().any(|failure| failure.step.is_some());
    let (whole, brief) =
        failed.split_at(if is_explained { failed.len().min(page.rows.div_ceil(4)) } else { failed.len() });
    page.list(0, whole, (page.rows, "failed test"), |page, (run, failed)| {
        page.within(TEST_BYTES, &|page| write_test(page, sources, run, failed, &options.reader))?;
        Ok(page.blank()?)
    })?;
    page.list(0, brief, (page.rows, "failed test"), |page, (run, failed)| write_briefly(page, run, failed))?;
    if !brief.is_empty() {
        page.omit_as(0, &format!("the explanations of {} left out", count(brief.len(), "failed test")))?;
        page.blank()?;
    }
    Ok(())
}

fn write_briefly(page: &mut Page, run: &TestRun, (results, failures): &Failed) -> anyhow::Result<()> {
    heading(page, run, Some(results.first().map_or(TestState::Failed, |test| test.state)))?;
    let Some(failure) = failures.first() else { return Ok(()) };
    page.line(2, &[(BAD, &clip(failure.message.lines().next().unwrap_or_default(), page.width))])?;
    let first = failure.suspects.first().map(|first| format!("{}:{} in {}", first.file, first.line, first.function));
    Ok(first.iter().try_for_each(|first| page.line(2, &[(DIM, "First suspect: "), (PLAIN, first)]))?)
}

fn write_test(
    page: &mut Page,
    sources: &Sources,
    run: &TestRun,
    (results, failures): &Failed,
    reader: &Reader,
) -> anyhow::Result<()> {
    heading(page, run, Some(results.first().map_or(TestState::Failed, |test| test.state)))?;
    let mut errors: Vec<_> = results.iter().flat_map(|test| &test.errors).collect();
    let mut seen = HashSet::new();
    errors.retain(|error| seen.insert((&error.message, &error.file, error.line)));
    let mut unexplained = failures.clone();
    page.list(2, &errors, (page.rows, "error"), |page, error| {
        let found = unexplained.iter().position(|failure| error.message.ends_with(&failure.message));
        let found = found.map(|found| unexplained.remove(found));
        page.text(2, &error.message, |_| BAD)?;
        write_diff(page, error.diff.as_deref().unwrap_or_default(), found.is_some_and(|found| found.step.is_some()))?;
        // A cause that was seen being thrown is shown below, with its frames.
        let is_seen =
            |cause: &&String| found.into_iter().flat_map(throws).skip(1).any(|seen| cause.ends_with(&seen.message));
        for cause in error.causes.iter().filter(|cause| !is_seen(cause)) {
            page.text(2, &format!("caused by {cause}"), |_| BAD)?;
        }
        if let Some(failure) = found {
            return write_failure(page, sources, failure, reader);
        }
        if let Some((file, line)) = error.file.as_ref().zip(error.line) {
            page.line(2, &[(BOLD, &format!("{file}:{line}"))])?;
            page.excerpt(2, sources, file, line, 0)?;
        }
        Ok(())
    })?;
    page.list(2, &unexplained, (page.rows, "failure"), |page, failure| {
        page.text(2, &failure.message, |_| BAD)?;
        write_failure(page, sources, failure, reader)
    })?;
    results.iter().try_for_each(|test| console(page, test))
}

/// With `is_brief`, only the lines that differ and those next to them.
fn write_diff(page: &mut Page, diff: &str, is_brief: bool) -> anyhow::Result<()> {
    if !is_brief || page.rows == usize::MAX {
        return page.text(4, diff, diff_style);
    }
    let lines: Vec<_> = diff.lines().filter(|line| !line.is_empty()).collect();
    let is_near = |index: usize| {
        lines[index.saturating_sub(1)..lines.len().min(index + 2)].iter().any(|line| !line.starts_with(' '))
    };
    let mut kept: Vec<_> = (0..lines.len()).map(|index| if is_near(index) { lines[index] } else { "  …" }).collect();
    kept.dedup_by(|a, b| *a == "  …" && *b == "  …");
    page.list(4, &kept, (page.rows.max(6), "line"), |page, line| page.text(4, line, diff_style))
}

fn diff_style(line: &str) -> Style {
    match line.chars().next() {
        Some('-') => GOOD,
        Some('+') => BAD,
        _ => PLAIN,
    }
}

fn write_failure(page: &mut Page, sources: &Sources, failure: &Failure, reader: &Reader) -> anyhow::Result<()> {
    if failure.repeats > 0 {
        let projects: String =
            failure.other_projects.iter().map(|project| format!(", also in project {project}")).collect();
        page.text(2, &format!("It came {} times{projects}.", failure.repeats.saturating_add(1)), |_| DIM)?;
    }
    explanation::write(page, sources, failure)?;
    let keys = explanation::keys_of(failure);
    for (depth, failure) in throws(failure).enumerate() {
        if depth > 0 {
            page.text(2, &format!("caused by {}", failure.message), |_| BAD)?;
        }
        page.text(2, failure.note.as_deref().unwrap_or_default(), |_| WARN)?;
        page.list(2, &failure.frames, ((page.rows / 2).max(2), "frame"), |page, each| {
            frame(page, sources, each, &keys)
        })?;
    }
    explanation::write_commands(page, failure, reader)
}

fn frame(page: &mut Page, sources: &Sources, frame: &FailureFrame, keys: &[&str]) -> anyhow::Result<()> {
    page.line(2, &[(BOLD, &format!("{}:{} in {}", frame.file, frame.line, frame.function))])?;
    page.excerpt(2, sources, &frame.file, frame.line, if page.rows > 8 { 2 } else { 0 })?;
    let named: Vec<_> = explanation::names_in(sources.line(&frame.file, frame.line).unwrap_or_default()).collect();
    let is_data = |value: &Value| !value.is_code() && !value.is_in_dead_zone();
    let mut variables: Vec<_> = frame.variables.iter().flatten().filter(|(_, value)| is_data(value)).collect();
    // Those that the line names are the last to be left out.
    let mut room = page.rows.saturating_sub(variables.iter().filter(|(name, _)| named.contains(&&***name)).count());
    let left_out: Vec<_> = variables
        .extract_if(.., |(name, _)| !named.contains(&&***name) && room.checked_sub(1).map(|less| room = less).is_none())
        .collect();
    let keys = [keys, &named].concat();
    for (name, value) in variables {
        let preview = value.preview_around(page.width.saturating_sub(name.len() + 7).max(40), &keys);
        page.line(4, &[(NAME, name), (DIM, " = "), (PLAIN, &preview)])?;
    }
    if !left_out.is_empty() {
        page.omit_as(4, &format!("{} left out", first_of(left_out.iter().map(|(name, _)| name.to_string()), 8)))?;
    }
    let unread = frame.variables.is_none().then_some("Its variables could not be read.");
    page.text(4, frame.note.as_deref().or(unread).unwrap_or_default(), |_| DIM)
}
