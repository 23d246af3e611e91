//! The differences between two replays, which it calls A and B.

use std::io::Write;

use anstyle::Style;

use super::ShowOptions;
use super::fit::fit;
use super::page::Page;
use super::sources::Sources;
use super::style::{BAD, BOLD, DIM, GOOD, NAME, PLAIN, WARN};
use super::test::heading;
use super::text::count;
use crate::facts::Value;
use crate::replay::Replay;
use crate::replay::diff::{ABSENT, Diff, Difference, DifferenceKind, Gap, GapReason, LineHit};
use crate::replay::query::{TestRun, some_of};

const SIDES: [(Style, &str); 2] = [(GOOD, "A: "), (BAD, "B: ")];

pub fn diff(out: &mut dyn Write, replays: [&Replay; 2], diff: &Diff, options: &ShowOptions) -> anyhow::Result<()> {
    let sources = replays.map(Sources::of);
    let body = |page: &mut Page| {
        page.list(0, &diff.differences, (page.rows, "difference"), |page, difference| {
            write_difference(page, &sources, difference)?;
            write_rest(page, difference)?;
            Ok(page.blank()?)
        })
    };
    let summary = |page: &mut Page| {
        let facts = count(diff.facts_compared, "fact");
        let (style, verdict) = match (diff.same, diff.not_compared.is_empty()) {
            (false, _) => (BAD, format!("The replays differ. {facts} compared.")),
            (true, true) => (GOOD, format!("The replays are the same. {facts} compared.")),
            (true, false) => {
                (WARN, format!("The replays are the same as far as they can be compared. {facts} compared."))
            }
        };
        page.line(0, &[(style, &verdict)])?;
        page.list(2, &diff.not_compared, (page.rows, "more gap"), |page, each| {
            Ok(page.line(2, &[(DIM, "not compared: "), (PLAIN, &gap(each))])?)
        })?;
        for (label, names) in [("Ignored: ", &diff.ignored), ("Edited between the two: ", &diff.changed_files)] {
            if !names.is_empty() {
                page.line(0, &[(DIM, label), (PLAIN, &some_of(names.iter().cloned()))])?;
            }
        }
        for ((_, side), replay) in SIDES.into_iter().zip(replays) {
            page.line(0, &[(DIM, side), (PLAIN, &options.replay_name(replay))])?;
        }
        Ok(())
    };
    fit(out, options, &[&body, &summary])
}

fn write_difference(page: &mut Page, sources: &[Sources; 2], difference: &Difference) -> anyhow::Result<()> {
    let Difference { test, test_file: file, project, attempt, left, right, left_at, right_at, .. } = difference;
    if !file.is_empty() {
        heading(
            page,
            &TestRun { file, project, test: test.as_deref(), task_path: "", attempt: attempt.filter(|&n| n > 1) },
            None,
        )?;
    }
    let spots = [left_at.as_ref(), right_at.as_ref()];
    let title = match difference.kind {
        DifferenceKind::Value => format!("{} differs", difference.path.as_deref().unwrap_or_default()),
        DifferenceKind::Path => "The runs go different ways".into(),
        DifferenceKind::Outcome if file.is_empty() => "The errors outside tests differ".into(),
        DifferenceKind::Outcome => "The outcome differs".into(),
        DifferenceKind::Hits => "The number of hits differs".into(),
        DifferenceKind::Stop => "Only one replay has this stop".into(),
    };
    page.line(2, &[(BOLD, &title)])?;
    if let Some([a, b]) = &difference.after {
        write_places(page, sources, "after", [Some(a), Some(b)])?;
    }
    if difference.kind == DifferenceKind::Path {
        for (side, spot) in spots.into_iter().enumerate() {
            let way = spot.map_or("has nothing more here".into(), |spot| format!("goes on to {}", place(spot)));
            page.line(2, &[SIDES[side], (PLAIN, &way)])?;
            spot.map(|spot| page.excerpt(4, &sources[side], &spot.file, spot.line, 0)).transpose()?;
        }
        return Ok(());
    }
    write_places(page, sources, "at", spots)?;
    let skipped = shared_start(left, right);
    for (side, value) in SIDES.into_iter().zip([left, right]) {
        let text = match value.as_string() {
            _ if value.json() == ABSENT => "(absent)".into(),
            Some(text) if difference.kind != DifferenceKind::Value => text,
            Some(text) if skipped > 0 => format!("…{}", page.preview(&Value::string(&text[skipped..]), page.width)),
            _ => page.preview(value, page.width.saturating_sub(5).max(40)),
        };
        let name = difference.path.as_ref().map(|path| format!("{path} = ")).unwrap_or_default();
        page.line(2, &[side, (PLAIN, &name), (NAME, &text)])?;
    }
    if let [Some(a), Some(b)] = [left, right].map(|value| value.detail()?.fingerprint)
        && a != b
    {
        page.line(2, &[(DIM, "What is redacted is not the same in both.")])?;
    }
    Ok(())
}

/// The bytes to skip so that a preview of two long strings reaches the place where they differ.
fn shared_start(left: &Value, right: &Value) -> usize {
    let Some((left, right)) = left.as_string().zip(right.as_string()) else { return 0 };
    let shared = left.bytes().zip(right.bytes()).take_while(|(a, b)| a == b).count();
    if shared < 60 { 0 } else { left.floor_char_boundary(shared - 20) }
}

/// One place with its source, or each side's if its source was edited.
fn write_places(
    page: &mut Page,
    sources: &[Sources; 2],
    label: &str,
    spots: [Option<&LineHit>; 2],
) -> anyhow::Result<()> {
    let text = |side: usize| spots[side].map(|spot| sources[side].line(&spot.file, spot.line).map(str::trim));
    let is_alike = text(0) == text(1);
    for (side, spot) in spots.into_iter().enumerate().take(if is_alike { 1 } else { 2 }) {
        let Some(spot) = spot.filter(|spot| !spot.file.is_empty()) else { continue };
        let which = match spots[1].map(place) {
            _ if !is_alike => [" in A", " in B"][side].into(),
            Some(other) if other != place(spot) => format!(" in A, {other} in B"),
            _ => String::new(),
        };
        page.line(2, &[(DIM, &format!("{label} {}{which}", place(spot)))])?;
        page.excerpt(4, &sources[side], &spot.file, spot.line, 0)?;
    }
    Ok(())
}

fn place(spot: &LineHit) -> String {
    format!("{}:{}{}", spot.file, spot.line, spot.hit.map(|hit| format!(" (hit {hit})")).unwrap_or_default())
}

fn write_rest(page: &mut Page, difference: &Difference) -> anyhow::Result<()> {
    let rest = &difference.rest;
    if rest.values.values().sum::<usize>() > 1 {
        let values = rest.values.iter().map(|(path, facts)| format!("{path} ({})", count(facts, "fact")));
        let values: Vec<_> = values.chain(rest.more_values.then(|| "and more".into())).collect();
        page.text(2, &format!("In all, these differ: {}", values.join(", ")), |_| PLAIN)?;
    }
    if let Some(spots) = &rest.parted {
        let [a, b] = spots.each_ref().map(|spot| spot.as_ref().map_or("nothing more".into(), place));
        page.line(2, &[(PLAIN, &format!("Later the runs go different ways: A to {a}, B to {b}"))])?;
    }
    for (side, outcome) in ["A", "B"].into_iter().zip(rest.outcomes.iter().flatten()) {
        page.text(2, &format!("Outcome in {side}: {outcome}"), |_| PLAIN)?;
    }
    Ok(())
}

fn gap(Gap { reason, path, count: number }: &Gap) -> String {
    let facts = count(number, "fact");
    match reason {
        GapReason::Cut => format!("what was cut from {path} ({facts})"),
        GapReason::Redacted => format!("{path}, which is redacted ({facts})"),
        GapReason::Unavailable => format!("{path}, where it was unavailable ({facts})"),
        GapReason::OneSided => format!("{path}, which only one side has ({facts})"),
        GapReason::NotRecorded => format!("{} of {path}, where not all were recorded", count(number, "hit")),
        GapReason::NotCounted => format!("any hits of {path} beyond the {number} that were counted"),
        GapReason::Incomplete => format!("the end of {}, which is incomplete", if path == "left" { "A" } else { "B" }),
    }
}
