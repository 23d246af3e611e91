//! The calls of a recording in the order in which they start, indented by what was on the stack.

use std::collections::VecDeque;
use std::io::Write;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::call::{INDENTED_LEVELS, depth_remark, indent, write_line};
use super::fit::fit;
use super::page::{Page, middle};
use super::style::{BOLD, DIM};
use super::test::{OUTSIDE, Results};
use super::text::count;
use super::{ShowOptions, summary};
use crate::replay::Replay;
use crate::replay::calls::CallFilter;
use crate::replay::query::TestRun;
use crate::replay::recording::{RecordedCall, Recording, call_position};

/// Where a tree does not fit, so many of the first calls that one call makes of one function are kept, and the last.
const KEPT_REPEATS: usize = 2;

pub fn calls(out: &mut dyn Write, replay: &Replay, filter: &CallFilter, options: &ShowOptions) -> anyhow::Result<()> {
    let (recording, selected) = (replay.recorded()?, filter.select(replay)?);
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for stretch in selected.chunk_by(|a, b| std::sync::Arc::ptr_eq(&a.test, &b.test)) {
        groups.entry(TestRun::of_context(&stretch[0].test)).or_default().extend(stretch);
    }
    let results = Results::of(replay, groups.keys());
    let is_whole = options.rows == usize::MAX || filter.call.is_some();
    let rank = |run: &TestRun| (!results.has_failed(run), run.test.is_none());
    let best = groups.keys().map(rank).min();
    let (shown, others): (Vec<_>, Vec<_>) = groups.iter().partition(|(run, _)| is_whole || Some(rank(run)) == best);
    let trees: Vec<_> = shown.into_iter().map(|(run, calls)| (run, Tree::new(recording, calls))).collect();
    let body = |page: &mut Page| {
        let (trees, surplus) = trees.split_at(trees.len().min(page.rows));
        let limit = (page.limit(8) / trees.len().max(1)).max(page.rows.min(8));
        for (run, tree) in trees {
            results.heading(page, run)?;
            tree.write(page, limit)?;
            page.blank()?;
        }
        let others = others.iter().map(|(run, calls)| (*run, calls.len()));
        let others = others.chain(surplus.iter().map(|(run, tree)| (*run, tree.calls.len())));
        let (tests, outside): (Vec<_>, Vec<_>) = others.partition(|(run, _)| run.test.is_some());
        let total = |groups: &[(_, usize)]| count(groups.iter().map(|(_, calls)| calls).sum::<usize>(), "call");
        if !tests.is_empty() {
            page.omit_as(0, &format!("{} with {} left out", count(tests.len(), "test"), total(&tests)))?;
        }
        if !outside.is_empty() {
            page.omit_as(0, &format!("{} {OUTSIDE}", total(&outside)))?;
        }
        Ok(())
    };
    let ending = |page: &mut Page| {
        summary::incomplete(page, replay)?;
        let counted = recording.counted_calls()?;
        // A run that breaks may leave calls that have started and logged nothing yet.
        let advice = if recording.kept_steps < recording.steps { summary::COUNTED } else { "" };
        let counted = (counted > 0).then(|| format!(" In all, {counted} were only counted. {advice}"));
        let all = count(recording.call_count, "call");
        let is_narrowed = selected.len() < recording.calls()?.len();
        let chosen = if is_narrowed {
            format!("That is {} of the recording's", selected.len())
        } else {
            "The recording has".into()
        };
        let text = format!("{chosen} {all}.{}", counted.unwrap_or_default());
        Ok(page.line(0, &[(DIM, text.trim_end())])?)
    };
    fit(out, options, &[&body, &ending])
}

/// The chosen calls of one test. Each number is an index into `calls`.
struct Tree<'a> {
    recording: &'a Recording,
    calls: &'a [&'a RecordedCall],
    roots: Vec<usize>,
    /// Each other call after its parent, in order.
    edges: Vec<(usize, usize)>,
}

enum Row {
    Call,
    /// This call and later ones of its function from the same parent.
    Repeats(usize),
    /// This call and later ones beside it.
    Others(usize),
}

impl<'a> Tree<'a> {
    fn new(recording: &'a Recording, calls: &'a [&'a RecordedCall]) -> Self {
        let mut tree = Self { recording, calls, roots: Vec::new(), edges: Vec::new() };
        for (index, call) in calls.iter().enumerate() {
            match call.parent.and_then(|parent| tree.position(parent)).filter(|&parent| parent < index) {
                Some(parent) => tree.edges.push((parent, index)),
                None => tree.roots.push(index),
            }
        }
        tree.edges.sort_by_key(|(parent, _)| *parent);
        tree
    }

    fn children(&self, call: usize) -> impl Iterator<Item = usize> {
        let later = &self.edges[self.edges.partition_point(|(parent, _)| *parent < call)..];
        later.iter().take_while(move |(parent, _)| *parent == call).map(|(_, child)| *child)
    }

    fn position(&self, call: u64) -> Option<usize> {
        call_position(self.calls, call)
    }

    /// About `limit` rows, in order. The tree is opened level by level, and a call is either opened or counted.
    fn rows(&self, limit: usize) -> Vec<(usize, Row)> {
        if self.calls.len() <= limit {
            return (0..self.calls.len()).map(|call| (call, Row::Call)).collect();
        }
        let as_rows = |calls: &[usize]| calls.iter().map(|&call| (call, Row::Call)).collect();
        let mut rows = shorten(as_rows(&self.roots), limit);
        let opened = |rows: &[(usize, Row)]| -> Vec<_> {
            rows.iter().filter(|(_, row)| matches!(row, Row::Call)).map(|(call, _)| *call).collect()
        };
        let mut waiting = VecDeque::from(opened(&rows));
        while let Some(call) = waiting.pop_front() {
            let below = shorten(self.fold(self.children(call)), limit * 2 / 3);
            if rows.len() + below.len() <= limit {
                waiting.extend(opened(&below));
                rows.extend(below);
            }
        }
        rows.sort_by_key(|(call, _)| *call);
        rows
    }

    /// Folds the repeated calls of each function. The first that did not return is kept too.
    fn fold(&self, siblings: impl Iterator<Item = usize>) -> Vec<(usize, Row)> {
        let mut by_function = FxHashMap::<_, Vec<_>>::default();
        for call in siblings {
            by_function.entry(std::sync::Arc::as_ptr(&self.calls[call].function)).or_default().push(call);
        }
        let mut rows = Vec::new();
        for mut repeats in by_function.into_values() {
            if repeats.len() > KEPT_REPEATS + 3 {
                let mut folded: Vec<_> = repeats.drain(KEPT_REPEATS..repeats.len() - 1).collect();
                let odd = folded.iter().position(|&call| self.calls[call].end.is_none_or(|end| end.site.is_none()));
                repeats.extend(odd.map(|odd| folded.remove(odd)));
                rows.push((folded[0], Row::Repeats(folded.len())));
            }
            rows.extend(repeats.into_iter().map(|call| (call, Row::Call)));
        }
        rows.sort_by_key(|(call, _)| *call);
        rows
    }

    fn write(&self, page: &mut Page, limit: usize) -> anyhow::Result<()> {
        let rows = self.rows(limit);
        self.recording.prepare(rows.iter().map(|(index, _)| self.calls[*index]));
        let has_row = |call: &usize| rows.binary_search_by_key(call, |(call, _)| *call).is_ok();
        let mut stack = Vec::new();
        for (index, row) in &rows {
            let call = self.calls[*index];
            self.show_callers(page, call, &mut stack)?;
            let text = match row {
                Row::Repeats(number) => format!("{} of {} folded", count(number, "more call"), call.name()),
                Row::Others(number) => format!("{} left out", count(number, "call")),
                Row::Call => {
                    let is_open = self.children(*index).next().is_some_and(|first| has_row(&first));
                    write_line(page, self.recording, call, (stack.len(), if is_open { 0 } else { call.descendants }))?;
                    stack.push(*index);
                    continue;
                }
            };
            page.omit_as(indent(stack.len()), &format!("{text} (from call {})", call.call))?;
        }
        Ok(())
    }

    /// `stack` has the calls that the rows so far put the reader inside of. One that resumed is named again.
    fn show_callers(&self, page: &mut Page, call: &RecordedCall, stack: &mut Vec<usize>) -> anyhow::Result<()> {
        // Comparing whole stacks would make a deep recursion quadratic, and their indent shows nothing.
        if stack.len() > 6 * INDENTED_LEVELS
            && call.depth > 0
            && let Some(parent) = stack.iter().rposition(|&open| Some(self.calls[open].call) == call.parent)
        {
            stack.truncate(parent + 1);
            return Ok(());
        }
        let callers = self.recording.callers(call)?;
        let callers: Vec<_> = callers.into_iter().rev().filter_map(|caller| self.position(caller)).collect();
        stack.truncate(stack.iter().zip(&callers).take_while(|(open, caller)| open == caller).count());
        for &caller in &callers[stack.len()..] {
            let (call, level) = (self.calls[caller], stack.len());
            let about = format!("  {}, call {}{}, continued", call.file(), call.call, depth_remark(level));
            page.line(indent(level), &[(BOLD, call.name()), (DIM, &about)])?;
            stack.push(caller);
        }
        Ok(())
    }
}

/// Keeps the start and the end of a list of calls that lie side by side.
fn shorten(mut rows: Vec<(usize, Row)>, limit: usize) -> Vec<(usize, Row)> {
    let gap = middle(rows.len(), limit.max(2));
    if !gap.is_empty() {
        let size = |(_, row): &(usize, Row)| if let Row::Repeats(number) = row { *number } else { 1 };
        let others = (rows[gap.start].0, Row::Others(rows[gap.clone()].iter().map(size).sum()));
        rows.splice(gap, [others]);
    }
    rows
}
