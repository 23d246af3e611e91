//! The end of a report: how the run, each stop and the tests fared.

use indexmap::IndexSet;

use super::ShowOptions;
use super::page::Page;
use super::style::{BAD, DIM, GOOD, PLAIN, WARN};
use super::text::count;
use crate::facts::{EventKind, Stop, StopKind, StopStatus, TestState};
use crate::replay::Replay;
use crate::replay::query::some_of;
use crate::replay::recording::Recording;

/// How to see what a recording only counted.
pub const COUNTED: &str = "To see those, record fewer tests, or capture the line with --at and --if.";

pub fn incomplete(page: &mut Page, replay: &Replay) -> std::io::Result<()> {
    if !replay.complete {
        page.line(0, &[(BAD, "Incomplete: the run did not reach its end, so hits and results may be missing.")])?;
    }
    Ok(())
}

pub fn write(page: &mut Page, replay: &Replay, options: &ShowOptions) -> anyhow::Result<()> {
    incomplete(page, replay)?;
    events(page, replay)?;
    let stops = replay.stops.iter().enumerate().filter(|(index, stop)| options.filter.admits_stop(*index, stop));
    let stops = stops.filter(|_| replay.recording().is_none());
    let (satisfied, missed): (Vec<_>, Vec<_>) = stops.map(|(_, stop)| stop).partition(|stop| stop.is_satisfied());
    for (stops, style) in [(satisfied, PLAIN), (missed, WARN)] {
        page.list(0, &stops, (page.limit(4), "stop"), |page, stop| page.text(0, &stop_outcome(stop), |_| style))?;
    }
    if let Some(&Recording { steps, call_count, .. }) = replay.recording() {
        let text = format!("Recorded {} in {}.", count(steps, "step"), count(call_count, "call"));
        page.line(0, &[(PLAIN, &text)])?;
    }
    tests(page, replay)?;
    // After a failure, `bail` may have left out a file that has no results.
    let may_have_bailed = replay.tests.iter().any(|test| test.state == TestState::Failed);
    let with_results: IndexSet<_> = replay.tests.iter().map(|test| &test.file).collect();
    page.list(0, &replay.plans, (page.rows, "Vitest root"), |page, plan| {
        let lacks_a_file = may_have_bailed && plan.files.iter().any(|file| !with_results.contains(file));
        let ran = if replay.complete && !lacks_a_file { "ran" } else { "was to run" };
        let files = some_of(plan.files.iter().cloned());
        let script = plan.script.as_ref().map(|name| format!(", as the script `{name}` does"));
        let script = plan.tool.as_ref().map(|tool| format!(", started by `{tool}`")).or(script).unwrap_or_default();
        Ok(page.line(
            0,
            &[(DIM, &format!("Vitest {} in {} {ran} {files}{script}", plan.vitest_version, plan.vitest_root))],
        )?)
    })?;
    Ok(page.line(0, &[(DIM, "Replay: "), (PLAIN, &options.replay_name(replay))])?)
}

fn events(page: &mut Page, replay: &Replay) -> anyhow::Result<()> {
    let kinds = [
        (EventKind::Broken, "The run broke", BAD),
        (EventKind::Interrupted, "Interrupted", BAD),
        (EventKind::Error, "Outside any test", BAD),
        (EventKind::Notice, "Note", WARN),
    ];
    for (kind, label, style) in kinds {
        let messages: Vec<_> = replay.messages(&[kind]).collect::<IndexSet<_>>().into_iter().collect();
        page.list(0, &messages, (page.rows, "message"), |page, message| {
            page.text(0, &format!("{label}: {message}"), |_| style)
        })?;
    }
    Ok(())
}

/// One stop's result as a sentence.
pub fn stop_outcome(stop: &Stop) -> String {
    let noun = match stop.kind {
        StopKind::At => "hit",
        StopKind::Trace => "step",
        StopKind::Throw => "throw",
    };
    let mut text = stop.at.clone();
    if stop.kind == StopKind::At
        && stop.status >= StopStatus::NotReached
        && !stop.at.ends_with(&format!(":{}", stop.line))
    {
        text += &format!(" (line {})", stop.line);
    }
    if let Some(condition) = &stop.condition {
        text += &format!(" if {condition}");
    }
    text += &match stop.status {
        StopStatus::Hit if stop.hits_capped => {
            format!(": at least {} (counting stopped there)", count(stop.hits, noun))
        }
        StopStatus::Hit => format!(": {}", count(stop.hits, noun)),
        _ if stop.kind == StopKind::Throw => ": none".into(),
        StopStatus::NotReached | StopStatus::NotLoaded if stop.partial => ": no hit was seen".into(),
        StopStatus::NotReached => ": no hit (not reached)".into(),
        StopStatus::NotLoaded => ": no hit (not loaded)".into(),
        StopStatus::Unmapped => ": no hit (unmapped)".into(),
    };
    if stop.recorded < stop.hits && stop.kind == StopKind::Trace && stop.file.is_empty() {
        text += &format!(", {} of them kept. Statements that had run very often were only counted", stop.recorded);
    } else if stop.recorded < stop.hits {
        text += &format!(", the {} {} recorded", if stop.last { "last" } else { "first" }, stop.recorded);
    }
    if stop.partial {
        text += ", and some may be missing";
    }
    stop.message.as_ref().map(|message| format!("{text}. {message}")).unwrap_or(text)
}

fn tests(page: &mut Page, replay: &Replay) -> std::io::Result<()> {
    let states = [
        (TestState::Failed, "failed"),
        (TestState::Unfinished, "unfinished"),
        (TestState::Passed, "passed"),
        (TestState::Skipped, "skipped"),
    ];
    let counts = states.map(|(state, word)| (replay.tests_in(state).count(), word));
    let counts = counts.iter().filter(|(number, _)| *number > 0).map(|(number, word)| format!("{number} {word}"));
    let style = if replay.has_failure() || !replay.complete { BAD } else { GOOD };
    page.line(0, &[(PLAIN, "Tests: "), (style, &some_of(counts))])
}
