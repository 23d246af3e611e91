//! The facts of each test.

use indexmap::IndexMap;

use super::page::Page;
use super::sources::Sources;
use super::test::{OUTSIDE, Results, console};
use super::text::count;
use super::{hits, story};
use crate::replay::Replay;
use crate::replay::query::{Filter, TestRun};
use crate::replay::trace::is_step;

pub type Groups<'a> = IndexMap<TestRun<'a>, Vec<usize>>;

pub fn write_all<'a>(
    page: &mut Page,
    replay: &'a Replay,
    sources: &Sources,
    groups: &Groups<'a>,
    filter: &Filter,
) -> anyhow::Result<()> {
    let results = Results::of(replay, groups.keys());
    let hides_outside = replay.recording().is_some()
        && page.rows < usize::MAX
        && filter.hits.is_none()
        && groups.keys().any(|run| run.test.is_some());
    let is_hidden = |run: &TestRun<'a>| hides_outside && run.test.is_none() && !results.has_failed(run);
    let (outside, mut order): (Vec<_>, Vec<_>) = groups.iter().enumerate().partition(|(_, (run, _))| is_hidden(run));
    order.sort_by_cached_key(|(_, (run, _))| !results.has_failed(run));
    // Every test of a recording has a long story, so those that passed must leave the room to those that failed.
    let failed = order.iter().filter(|(_, (run, _))| results.has_failed(run)).count();
    let limit = match replay.recording() {
        Some(_) if page.rows < usize::MAX && failed > 0 => failed.min(page.rows),
        Some(_) => page.rows,
        None => page.limit(2),
    };
    let left_out = order.split_off(limit.min(order.len()));
    order.sort_unstable_by_key(|(index, _)| *index);
    let is_one_line = filter.recorded_place(replay).is_some_and(|(_, line)| line.is_some());
    for (_, (run, facts)) in order {
        let passed = results.heading(page, run)?;
        write_facts(page, replay, sources, facts, is_one_line)?;
        if let Some(test) = passed.filter(|_| filter.test.is_some()) {
            console(page, test)?;
        }
        page.blank()?;
    }
    let noun = if replay.recording().is_some() { "step" } else { "hit" };
    let total =
        |groups: &[(_, (_, &Vec<_>))]| count(groups.iter().map(|(_, (_, facts))| facts.len()).sum::<usize>(), noun);
    if !left_out.is_empty() {
        page.omit_as(0, &format!("{} with {} left out", count(left_out.len(), "test"), total(&left_out)))?;
    }
    if !outside.is_empty() {
        page.omit_as(0, &format!("{} {OUTSIDE}", total(&outside)))?;
    }
    if left_out.len() + outside.len() > 0 {
        page.blank()?;
    }
    Ok(())
}

fn write_facts(
    page: &mut Page,
    replay: &Replay,
    sources: &Sources,
    facts: &[usize],
    is_one_line: bool,
) -> anyhow::Result<()> {
    // A single step has no story, and is shown in full. Neither have the passes of one line.
    let has_story = facts.len() > 1 && !is_one_line;
    let (steps, hits): (Vec<_>, Vec<_>) = facts.iter().partition(|&&fact| has_story && is_step(replay, fact));
    story::write(page, replay, sources, &steps, None)?;
    let mut places = IndexMap::<_, Vec<_>>::new();
    for index in hits {
        let place = replay.place(index);
        places.entry((place.stop, &place.file, place.line, place.column)).or_default().push(index);
    }
    let places: Vec<_> = places.into_values().collect();
    page.list(2, &places, (page.rows.max(4), "place"), |page, facts| hits::write(page, replay, sources, facts))
}
