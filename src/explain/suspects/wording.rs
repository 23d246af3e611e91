//! Picks the line of a suspect, and says in plain words what speaks against it.

use super::candidates::{Candidate, Occurrence};
use super::score::{Clues, nearness};
use super::words::words;
use crate::explain::changes::Changes;
use crate::explain::origin::heading;
use crate::explain::run::{At, Run};
use crate::facts::Suspect;
use crate::replay::recording::log::EntryKind;
use crate::source::flow::{Cursor, Syntax};

const QUOTED_CODE: usize = 50;
/// Skipped code that is farther from the failure than this is not named.
const NAMED_DISTANCE: u32 = 24;
const REASONS: usize = 2;

pub fn suspect<'a>(run: &Run<'a>, candidate: &Candidate<'a>, clues: &Clues<'_, 'a>, changes: &Changes) -> Suspect {
    let holds = |one: &Occurrence<'a>, node: &Cursor<'a>| node.statement() == one.node;
    let made_it = |one: &Occurrence<'a>| clues.origin.last().is_some_and(|node| holds(one, node));
    let threw = |one: &Occurrence<'a>| clues.stack.first().is_some_and(|node| holds(one, node));
    let kept_from = |one: &Occurrence<'a>| one.kept_from.filter(|(distance, _)| *distance <= NAMED_DISTANCE);
    let weight = |one: &Occurrence<'a>| {
        one.from_change.map_or(0.0, |lines| 20.0 / f64::from(1 + lines))
            + 1.5 * f64::from(made_it(one))
            + f64::from(threw(one))
            + 3.0 * (f64::from(one.is_disturbed) + one.piece.unwrap_or_default())
            + 2.0 * nearness(kept_from(one).map(|(distance, _)| distance))
            + nearness(one.by_values.or(one.by_any))
            + 2.0 * clues.spectrum.rarity(one.coverage)
            // A branch's outcome says more than its statement.
            + 0.01 * f64::from(!one.node.is_statement())
    };
    let one = candidate.occurrences.iter().max_by(|a, b| weight(a).total_cmp(&weight(b))).expect("a candidate has run");
    let (head, coverage, all) = (run.before(one.time).head, one.coverage, clues.spectrum.all);
    // One operand of a condition stands for all of it.
    let is_part = |above: &Cursor| matches!(above.syntax(), Syntax::Logical { .. }) || above.text().starts_with('!');
    let is_branch = run.kind(one.time) == EntryKind::Branch;
    let node = one.node.ancestors().take_while(is_part).last().filter(|_| is_branch).unwrap_or(one.node);
    let node = if let Syntax::If { test, .. } = *node.syntax() { node.to(test) } else { node };
    let at = if node.statement().is_loop() && is_branch { At { head, until: one.time + 1 } } else { run.whole(head) };
    let outcome =
        run.logged(node, at).filter(|&time| run.kind(time) == EntryKind::Branch).and_then(|time| run.log.seen(time));

    let quoted = |code: Cursor| {
        let line = heading(code).lines().next().unwrap_or_default();
        let end = line.floor_char_boundary(QUOTED_CODE);
        format!("`{}{}` on line {}", &line[..end], if end < heading(code).len() { "…" } else { "" }, code.line())
    };
    let was = if clues.is_origin_inferred { "was probably" } else { "was" };
    let test = run.log.entries[head].test;
    let is_in_other_test = test.test.is_some() && Some(test.key()) != clues.test;
    let verb = if is_branch { "took this branch" } else { "ran this line" };
    let shared: Vec<_> = words(clues.title).intersection(&words(candidate.name)).cloned().collect();
    let reasons = [
        (clues.diverged == Some(candidate.unit))
            .then(|| format!("With the same arguments it behaved otherwise in {}.", changes.since)),
        one.from_change.map(|lines| {
            format!(
                "{} has changed since {}.",
                if lines == 0 { "This line" } else { "The code around it" },
                changes.since
            )
        }),
        one.is_disturbed.then(|| "Something was taken out of the list while this went through it.".into()),
        one.piece.map(|_| "It returned the piece of the text that differs.".into()),
        made_it(one).then(|| format!("The wrong value {was} made here.")),
        threw(one).then(|| clues.on_top.into()),
        kept_from(one).map(|(_, code)| format!("It kept {} from running.", quoted(code))),
        (!run.has_spawns() && all.passing > 0 && coverage.passing == 0 && coverage.failing > 0)
            .then(|| format!("No passing test {verb}.")),
        (!made_it(one) && clues.origin.iter().any(|node| holds(one, node)))
            .then(|| "The wrong value passed through here.".into()),
        (!threw(one) && clues.stack.iter().any(|node| holds(one, node)))
            .then(|| "It led to the failing statement.".into()),
        (!run.has_spawns() && coverage.passing > 0 && coverage.passing * 5 <= all.passing)
            .then(|| format!("Only {} of {} passing tests {verb}.", coverage.passing, all.passing)),
        one.by_any.filter(|_| !threw(one) && !clues.origin.iter().any(|node| holds(one, node))).map(|_| {
            match one.by_values {
                // The way leads through an object that both tests used, which this one need not have changed.
                _ if is_in_other_test => "It ran in an earlier test, and the failure may depend on it.".into(),
                Some(_) if clues.origin.is_empty() => "The failing statement used what this gave.".into(),
                Some(_) => "The wrong value was computed from what this gave.".into(),
                None => "It took part in deciding which code ran.".into(),
            }
        }),
        (!shared.is_empty()).then(|| "The test's name speaks of it.".into()),
    ];
    let reasons: Vec<String> = reasons.into_iter().flatten().take(REASONS).collect();
    let fallback =
        if one.is_recent { "It ran shortly before the failure." } else { "It ran earlier in the failing test." };
    let read = if let Syntax::Throw(thrown) = *node.syntax() { node.to(thrown) } else { node };
    let read = read
        .children()
        .next()
        .filter(|only| matches!(read.syntax(), Syntax::Statement) && only.callee().is_some())
        .unwrap_or(read);
    let operands = if read.is_statement() || read.children().next().is_some() {
        run.operands(read, at)
    } else {
        Vec::from_iter(outcome.is_none().then_some(read))
    };
    Suspect {
        file: candidate.file.into(),
        line: node.line(),
        function: candidate.name.into(),
        step: run.log.step_number(head),
        call: run.log.call(head).number,
        reason: if reasons.is_empty() { fallback.into() } else { reasons.join(" ") },
        expression: heading(node).into(),
        outcome: outcome.map(|seen| run.log.value(seen)),
        values: run.bindings(operands, at),
    }
}
