//! A replay as text.

use std::io::Write;

use super::fit::fit;
use super::page::{Page, Section};
use super::recording::openings;
use super::sources::Sources;
use super::style::{BOLD, DIM};
use super::test::Results;
use super::{ShowOptions, by_test, failure, step, story, summary};
use crate::replay::query::TestRun;
use crate::replay::{Replay, query};

/// The facts by test, the failures, and how the run fared. If the filter names a step or a call, only that.
pub fn replay(out: &mut dyn Write, replay: &Replay, options: &ShowOptions) -> anyhow::Result<()> {
    if let Some(number) = options.filter.step {
        return step::write(out, replay, number, options);
    }
    if let Some(number) = options.filter.call {
        return call(out, replay, number, options);
    }
    let groups = query::by_test(replay, &options.filter.select(replay)?);
    let sources = Sources::of(replay);
    let facts = |page: &mut Page| by_test::write_all(page, replay, &sources, &groups, &options.filter);
    let failures = |page: &mut Page| failure::write_all(page, replay, &sources, options);
    let summary = |page: &mut Page| summary::write(page, replay, options);
    let sections: [Section; 3] = [&facts, &failures, &summary];
    fit(out, options, &sections[usize::from(groups.is_empty())..])
}

fn call(out: &mut dyn Write, replay: &Replay, number: u64, options: &ShowOptions) -> anyhow::Result<()> {
    let (recording, facts, sources) = (replay.recorded()?, options.filter.select(replay)?, Sources::of(replay));
    let call = recording.call(number)?;
    let run = TestRun::of_context(&call.test);
    let results = Results::of(replay, [&run].into_iter());
    let body = |page: &mut Page| {
        results.heading(page, &run)?;
        page.line(2, &[(BOLD, call.name()), (DIM, &format!("  {}:{}, call {number}", call.file(), call.site().line))])?;
        if let Some(parent) = call.parent {
            let verb = if call.depth > 0 { "called from" } else { "scheduled by" };
            let name = recording.call(parent).map_or("a call that was only counted", |parent| parent.name());
            page.line(4, &[(DIM, &format!("{verb} {name}, call {parent}"))])?;
        }
        for (name, observed) in recording.arguments(call)? {
            page.binding(4, &name, &observed.value)?;
        }
        story::write(page, replay, &sources, &facts, Some(call))
    };
    fit(out, options, &[&body, &|page| Ok(summary::incomplete(page, replay)?)])
}

/// The failures with their explanations, and how the run fared.
pub fn failures(out: &mut dyn Write, replay: &Replay, options: &ShowOptions) -> anyhow::Result<()> {
    let sources = Sources::of(replay);
    let body = |page: &mut Page| failure::write_all(page, replay, &sources, options);
    fit(out, options, &[&body, &|page| summary::write(page, replay, options)])
}

/// As [`failures`], and then how to read the recording.
pub fn new_recording(out: &mut dyn Write, replay: &Replay, options: &ShowOptions) -> anyhow::Result<()> {
    let (sources, openings) = (Sources::of(replay), openings(replay)?);
    let body = |page: &mut Page| failure::write_all(page, replay, &sources, options);
    let ending = |page: &mut Page| {
        summary::write(page, replay, options)?;
        Ok(openings.iter().try_for_each(|opening| options.reader.write(page, 2, opening))?)
    };
    fit(out, options, &[&body, &ending])
}

/// What `write` prints, without its styles.
pub fn plain(write: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>) -> anyhow::Result<String> {
    let mut out = anstream::StripStream::new(Vec::new());
    write(&mut out)?;
    Ok(String::from_utf8(out.into_inner())?)
}
