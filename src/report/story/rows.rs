//! Chooses the rows of a story: it folds what repeats, and adds what only a recording knows.

use std::collections::{BTreeMap, HashMap};

use crate::facts::Refusal;
use crate::replay::Replay;
use crate::replay::recording::{RecordedCall, Recording};
use crate::replay::trace::Trace;
use crate::report::page::middle;

pub enum Row<'a> {
    Step(usize),
    /// Passes of a loop, from the step that starts the first of them to the step that follows the last.
    Passes {
        from: usize,
        to: usize,
        number: usize,
    },
    /// Calls of one function from one statement.
    Calls {
        first: usize,
        number: usize,
    },
    /// So many steps of a recording were only counted.
    Counted(u64),
    /// The end of a call of a recording.
    Ended(&'a RecordedCall),
    /// In the story of one call, a call that it made or scheduled.
    Callee(&'a RecordedCall),
    /// This one and later ones that the same step made.
    Callees(&'a RecordedCall, usize),
}

/// Keeps the first `keep` and the last of a loop's passes, and of the calls that one statement makes of one function.
pub fn fold(replay: &Replay, trace: &Trace, keep: usize) -> Vec<Row<'static>> {
    let kin = |&call: &usize| {
        let place = replay.place(trace.steps[trace.calls[call].first].fact);
        (trace.calls[call].caller, place.stop, place.line, place.column)
    };
    let hidden_of = |all: usize| all.saturating_sub(keep).checked_sub(1).filter(|&hidden| hidden > 1);
    let mut calls: Vec<_> = (0..trace.calls.len())
        .filter(|&call| trace.calls[call].id.is_some() && !trace.calls[call].follows_gap)
        .collect();
    calls.sort_by_key(kin);
    let mut hidden_until = vec![0; trace.calls.len()];
    let mut folded_from = HashMap::new();
    for siblings in calls.chunk_by(|a, b| kin(a) == kin(b)) {
        if let Some(number) = hidden_of(siblings.len()) {
            siblings[keep..][..number].iter().for_each(|&call| hidden_until[call] = usize::MAX);
            folded_from.insert(siblings[keep], number);
        }
    }
    let mut rows = Vec::new();
    for (index, step) in trace.steps.iter().enumerate() {
        let call = &trace.calls[step.call];
        if call.first == index {
            if call.caller.is_some_and(|caller| caller < hidden_until[trace.steps[caller].call]) {
                hidden_until[step.call] = usize::MAX;
            } else if let Some(&number) = folded_from.get(&step.call) {
                rows.push(Row::Calls { first: index, number });
            }
        }
        if index < hidden_until[step.call] {
            continue;
        }
        if let Some((looped, _)) = step.pass.filter(|&(_, pass)| pass == keep)
            && let passes = &trace.loops[looped].passes
            && let Some(number) = hidden_of(passes.len())
        {
            hidden_until[step.call] = passes[passes.len() - 1];
            rows.push(Row::Passes { from: index, to: hidden_until[step.call], number });
        } else {
            rows.push(Row::Step(index));
        }
    }
    rows
}

/// When a row that is no step is told: after which step, and then in which order.
type Time = (u64, u8, u64);

/// Adds the end of each call that is told, and the steps that were only counted. With `only`, the story is that of
/// this call's own steps, and at most about `callees` of the calls that each step makes get a row.
pub fn weave<'a>(
    rows: Vec<Row<'a>>,
    (replay, recording): (&Replay, &'a Recording),
    trace: &Trace,
    (only, callees): (Option<&'a RecordedCall>, usize),
) -> Result<Vec<Row<'a>>, Refusal> {
    let hit = |step: usize| replay.hit(trace.steps[step].fact);
    let calls = recording.calls()?;
    let mut waiting = BTreeMap::<Time, Row>::new();
    let ended = |call: &'a RecordedCall, after| ((after, 1, u64::MAX - call.call), Row::Ended(call));
    let mut made = Vec::new();
    if let Some(own) = only {
        waiting.extend([ended(own, own.end.map_or(u64::MAX, |end| end.after_step))]);
        let scheduled;
        (made, scheduled) = calls.iter().filter(|call| call.parent == Some(own.call)).partition(|call| call.depth > 0);
        waiting.extend(callee_rows(&scheduled, callees, 2));
    }
    let made_between = |from: u64, to: u64| {
        let start = |step| made.partition_point(|call| call.after_step < step);
        callee_rows(&made[start(from)..start(to).max(start(from))], callees, 0)
    };
    let last = trace.steps.len().checked_sub(1).map(hit);
    if trace.steps.is_empty() {
        waiting.extend(made_between(0, u64::MAX));
    }
    let mut woven = Vec::with_capacity(rows.len());
    for row in rows {
        let (Row::Step(step) | Row::Passes { from: step, .. } | Row::Calls { first: step, .. }) = row else { continue };
        while let Some(due) = waiting.first_entry().filter(|due| due.key().0 < hit(step)) {
            woven.push(due.remove());
        }
        let fact = trace.steps[step].fact;
        let counted = step.checked_sub(1).map_or(0, |before| replay.counted_between(trace.steps[before].fact, fact));
        woven.extend((counted > 0).then_some(Row::Counted(counted)));
        if matches!(woven.push_mut(row), Row::Step(_)) {
            let next = Some(step + 1).filter(|&next| next < trace.steps.len());
            waiting.extend(made_between(hit(step), next.map_or(u64::MAX, hit)));
            let id =
                trace.calls[trace.steps[step].call].id.filter(|_| only.is_none() && trace.steps[step].next.is_none());
            let call = id.and_then(|id| calls.binary_search_by_key(&id, |call| call.call).ok()).map(|at| &calls[at]);
            let end = call.and_then(|call| call.end).map(|end| end.after_step).filter(|&end| Some(end) <= last);
            waiting.extend(call.zip(end).map(|(call, end)| ended(call, end)));
        }
    }
    woven.extend(waiting.into_values());
    Ok(woven)
}

fn callee_rows<'a>(calls: &[&'a RecordedCall], limit: usize, order: u8) -> Vec<(Time, Row<'a>)> {
    let gap = middle(calls.len(), limit);
    let timed = |call: &RecordedCall, row| ((call.after_step, order, call.call), row);
    let shown = calls[..gap.start].iter().chain(&calls[gap.end..]).map(|call| timed(call, Row::Callee(call)));
    shown.chain(calls[gap.clone()].first().map(|first| timed(first, Row::Callees(first, gap.len())))).collect()
}
