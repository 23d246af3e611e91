//! A trace as a story: each line that ran, and what it changed.

mod rows;

use std::collections::HashSet;

use unicode_width::UnicodeWidthStr;

use self::rows::{Row, fold, weave};
use super::call::{self, depth_remark, indent};
use super::changes::{between, describe};
use super::page::{Page, middle};
use super::sources::Sources;
use super::style::{BOLD, DIM, NAME, PLAIN};
use super::text::{clip, count, one_line, pad};
use crate::facts::{Fact, Frame, Refusal, SiteKind, Value};
use crate::replay::Replay;
use crate::replay::diff::values::Change;
use crate::replay::query::{RETURNED, path_below};
use crate::replay::recording::{Operation, Outcome, RecordedCall};
use crate::replay::step::{StepOperation, site_text};
use crate::replay::trace::Trace;

const SOURCE_WIDTH: usize = 60;

struct Story<'a> {
    replay: &'a Replay,
    sources: &'a Sources<'a>,
    trace: Trace,
    /// The one call of a recording that it tells of.
    only: Option<&'a RecordedCall>,
    /// The file and name of each function that has steps.
    traced: HashSet<(&'a str, &'a str)>,
    /// The call that the reader takes each level to belong to.
    open_calls: Vec<OpenCall>,
    /// The last step that was told, if its call is not known.
    stray: Option<Fact>,
    digits: usize,
}

struct OpenCall {
    level: usize,
    id: Option<u64>,
    function: String,
    /// How many frames its stack has.
    depth: u32,
}

/// With `only`, the facts are the steps of that call, and each call that it makes is one line.
pub fn write(
    page: &mut Page,
    replay: &Replay,
    sources: &Sources,
    facts: &[usize],
    only: Option<&RecordedCall>,
) -> anyhow::Result<()> {
    let trace = Trace::of(replay, facts);
    let mut rows = fold(replay, &trace, (page.rows / 6).max(1));
    if let Some(recording) = replay.recording() {
        rows = weave(rows, (replay, recording), &trace, (only, (page.rows / 2).max(2)))?;
    }
    let digits = facts.iter().map(|&fact| replay.hit(fact)).max().unwrap_or(0).to_string().len();
    let function = |step: usize| (&*replay.place(facts[step]).file, replay.function(facts[step]).unwrap_or_default());
    let traced = trace.calls.iter().map(|call| function(call.first)).collect();
    let mut story = Story { replay, sources, trace, only, traced, open_calls: Vec::new(), stray: None, digits };
    let gap = middle(rows.len(), page.limit(10));
    rows[..gap.start].iter().try_for_each(|row| story.row(page, row))?;
    let steps = rows[gap.clone()].iter().filter_map(|row| if let Row::Step(step) = row { Some(*step) } else { None });
    match steps.clone().next().zip(steps.clone().next_back()).filter(|_| replay.recording().is_some()) {
        Some((first, last)) => {
            let rows = count(gap.len(), "row");
            page.omit_as(2, &format!("{rows} left out (#{} to #{})", story.hit(first), story.hit(last)))?
        }
        None => page.omit(2, gap.len(), "row")?,
    }
    story.open_calls.clear();
    rows[gap.end..].iter().try_for_each(|row| story.row(page, row))
}

impl Story<'_> {
    fn row(&mut self, page: &mut Page, row: &Row) -> anyhow::Result<()> {
        match *row {
            Row::Step(step) => self.step(page, step),
            Row::Passes { from, to, number } => {
                let mut changes = self.changes(from, to)?;
                let counters = self.counters(to)?;
                changes.retain(|change| !is_of(change, &counters));
                let effect = describe(page, &changes, page.width / 2);
                let effect = if effect.is_empty() { effect } else { format!(", ending with {effect}") };
                let text = format!("{number} passes folded (from #{}){effect}", self.hit(from));
                let level = self.introduce(page, from, &self.fact(from)?)?;
                Ok(page.omit_as(indent(level), &text)?)
            }
            Row::Calls { first, number } => {
                let calls = count(number, "more call");
                let text = format!("{calls} of {} folded (from #{})", self.function(first), self.hit(first));
                let level = self.level(&self.fact(first)?);
                Ok(page.omit_as(indent(level), &text)?)
            }
            Row::Counted(steps) => {
                Ok(page.line(2, &[(DIM, &format!("… {} counted, and not kept", count(steps, "step")))])?)
            }
            Row::Ended(call) => self.ending(page, call),
            Row::Callee(callee) => {
                let level = usize::from(callee.depth > 0);
                call::write_line(page, self.replay.recorded()?, callee, (level, callee.descendants))
            }
            Row::Callees(first, number) => {
                let text = format!("{} left out (from call {})", count(number, "call"), first.call);
                Ok(page.omit_as(indent(usize::from(first.depth > 0)), &text)?)
            }
        }
    }

    fn ending(&mut self, page: &mut Page, call: &RecordedCall) -> anyhow::Result<()> {
        let outcome = self.replay.recorded()?.outcome(call)?;
        let depth = call.end.map_or(0, |end| end.depth);
        let is_open = self.open_calls.iter().any(|open| open.id == Some(call.call) && open.depth == depth);
        self.open_calls.retain(|open| open.depth < depth);
        let is_void = matches!(&outcome, Some(Outcome::Returned(observed)) if call::is_undefined(&observed.value));
        if is_void && self.only.is_none() {
            return Ok(());
        }
        let unknown = if is_open || self.only.is_some() { 0 } else { depth as usize };
        let indent = indent(self.open_calls.last().map_or(unknown, |open| open.level + 1));
        let which = if is_open || self.only.is_some() {
            String::new()
        } else {
            format!("{}, call {}, ", call.name(), call.call)
        };
        let width = page.width.saturating_sub(indent + which.width() + 10).max(40);
        let (style, text) = call::outcome(page, outcome.as_ref(), "returned", width);
        let later = if call.end.is_some_and(|end| end.settles_later) { "through a promise, later " } else { "" };
        Ok(page.line(indent, &[(DIM, &which), (DIM, later), (style, &text)])?)
    }

    fn step(&mut self, page: &mut Page, index: usize) -> anyhow::Result<()> {
        let fact = self.fact(index)?;
        let indent = indent(self.introduce(page, index, &fact)?);
        let step = &self.trace.steps[index];
        if let Some((looped, pass)) = step.pass {
            let is_counted = self.trace.loops[looped].header.is_some();
            let label = if is_counted { format!("pass {}", pass + 1) } else { "next pass".into() };
            let counters = self.counters(index)?;
            let state = between(None, &fact).into_iter().filter(|change| is_of(change, &counters));
            let state = describe(page, &state.collect::<Vec<_>>(), page.width / 2);
            let colon = if state.is_empty() { "" } else { ": " };
            page.line(indent, &[(DIM, &label), (DIM, colon), (NAME, &state)])?;
        }
        let number = pad(&format!("#{}", fact.hit), self.digits + 2);
        if let Some(value) = &fact.returned {
            let value = page.preview(value, page.width.saturating_sub(indent + 20).max(40));
            return Ok(page.line(indent, &[(DIM, &number), (PLAIN, "returned "), (NAME, &value)])?);
        }
        let mut changes = step.next.map(|next| self.changes(index, next)).transpose()?.unwrap_or_default();
        let counters = step.next.map(|next| self.counters(next)).transpose()?.unwrap_or_default();
        changes.retain(|change| !is_of(change, &counters));
        if changes.is_empty() {
            changes = self.writes(&fact)?;
        }
        let gutter = format!("{number}{:>3} │ ", fact.place.line);
        let (source, outcome) = match self.condition(&fact)? {
            Some((condition, outcome)) => (clip(&condition, page.limit(100)), Some(outcome.preview_around(40, &[]))),
            None => (clip(&self.source(&fact)?, SOURCE_WIDTH), None),
        };
        let effect = describe(page, &changes, page.width.saturating_sub(indent + gutter.width() + source.width() + 5));
        let effect = Vec::from_iter(outcome.into_iter().chain((!effect.is_empty()).then_some(effect))).join(", ");
        let arrow = if effect.is_empty() { "" } else { "  → " };
        page.line(indent, &[(DIM, &gutter), (PLAIN, &source), (DIM, arrow), (NAME, &effect)])?;
        Ok(())
    }

    /// In a recording, an `if` or a `switch` up to the end of its condition, and what that gave.
    fn condition(&self, Fact { place, hit, .. }: &Fact) -> Result<Option<(String, Value)>, Refusal> {
        let Some(recording) = self.replay.recording() else { return Ok(None) };
        let statement = recording.statement(*hit)?;
        let text = site_text(self.replay, &place.file, statement);
        if !matches!(text.split(['(', ' ']).next(), Some("if" | "switch")) {
            return Ok(None);
        }
        let is_test = |one: &Operation| {
            one.site.kind == SiteKind::Branch && (statement.start..statement.end).contains(&one.site.start)
        };
        let Some(test) = recording.execution(*hit)?.operations.into_iter().rfind(is_test) else { return Ok(None) };
        let end = (test.site.end - statement.start) as usize;
        let closed =
            text.get(end..).map(|rest| end + rest.find(|c: char| c != ')' && !c.is_whitespace()).unwrap_or(rest.len()));
        Ok(closed.map(|closed| (one_line(text[..closed].trim_end()), test.observed.value)))
    }

    /// A step's line. A recording knows the statement itself, which is given as far as the first block that it opens.
    fn source(&self, Fact { place, hit, .. }: &Fact) -> Result<String, Refusal> {
        let Some(recording) = self.replay.recording() else {
            return Ok(self.sources.line(&place.file, place.line).unwrap_or_default().trim().into());
        };
        let mut lines = site_text(self.replay, &place.file, recording.statement(*hit)?).lines().map(str::trim);
        let mut text = String::new();
        while let Some(line) = lines.next().filter(|_| text.len() < 4 * SOURCE_WIDTH) {
            text.extend([if text.is_empty() { "" } else { " " }, line]);
            if line.ends_with('{') && text.contains(')') {
                break;
            }
        }
        Ok(text)
    }

    /// What a recording saw a statement assign. No later step may show it, or only in an object that was not opened.
    fn writes(&self, fact: &Fact) -> Result<Vec<Change>, Refusal> {
        let Some(recording) = self.replay.recording() else { return Ok(Vec::new()) };
        let writes = recording.writes(fact.hit)?.0.into_iter();
        let change = |StepOperation { expression, value, .. }| Change {
            path: clip(&one_line(&expression), SOURCE_WIDTH),
            left: None,
            right: Some(value),
        };
        Ok(writes.map(|operation| change(StepOperation::new(self.replay, operation))).collect())
    }

    /// The traced calls that are on the stack below a fact's, innermost first, each with its index in the stack.
    fn callers<'f>(&self, fact: &'f Fact) -> impl Iterator<Item = (usize, &'f Frame)> {
        let frames = fact.stack.frames.iter().map(|frame| &**frame).enumerate().skip(1);
        frames.filter(|(_, frame)| !frame.is_async && self.traced.contains(&(&frame.file, &frame.function)))
    }

    /// A call that only waits for this one, or that set its timer, is not below it.
    fn level(&self, fact: &Fact) -> usize {
        let depth = fact.call.filter(|_| self.only.is_none()).map_or(0, |call| call.depth as usize);
        if fact.stack.is_cut { depth } else { self.callers(fact).count().min(depth) }
    }

    /// Names a step's call, unless the reader is already inside it. Returns its level.
    fn introduce(&mut self, page: &mut Page, index: usize, fact: &Fact) -> anyhow::Result<usize> {
        let level = self.level(fact);
        let call = &self.trace.calls[self.trace.steps[index].call];
        let (id, is_first) = (call.id, call.first == index && !call.follows_gap);
        let stray = std::mem::replace(&mut self.stray, id.is_none().then(|| fact.clone()));
        self.open_calls.retain(|open| open.level <= level);
        let is_open = self.open_calls.last().is_some_and(|open| open.level == level && id.is_some() && open.id == id);
        if is_open || self.only.is_some() {
            return Ok(level);
        }
        let is_under_way = !self.open_calls.is_empty();
        self.open_calls.pop_if(|open| open.level == level);
        if is_under_way {
            self.show_caller(page, fact, level)?;
        }
        let depth = fact.call.map_or(0, |call| call.depth);
        self.open_calls.push(OpenCall { level, id, function: self.function(index).into(), depth });
        let recording = self.replay.recording();
        let recorded = recording.zip(id).and_then(|(recording, id)| Some((recording, recording.call(id).ok()?)));
        let is_first =
            if recording.is_some() { recorded.is_some_and(|(_, call)| call.step == fact.hit) } else { is_first };
        let which = id.map_or("call unknown".into(), |id| format!("call {id}"));
        let mut about = format!("  {}, {which}{}", fact.place.file, depth_remark(level));
        let (mut arguments, mut state) = (String::new(), String::new());
        match recorded {
            _ if !is_first => about += ", continued",
            Some((recording, call)) => {
                arguments = call::arguments(page, recording, call, page.width * 2 / 3)?;
                about.extend(call.parent.filter(|_| call.depth == 0).map(|id| format!(", scheduled by call {id}")));
            }
            None => {
                let news = news(stray.filter(|_| id.is_none()).as_ref(), fact);
                let (code, data): (Vec<_>, Vec<_>) =
                    news.into_iter().partition(|change| change.right.as_ref().is_some_and(Value::is_code));
                state = describe(page, &Vec::from_iter(data.into_iter().chain(code)), page.width * 2 / 3);
            }
        }
        let gap = if state.is_empty() { "" } else { "  " };
        // A call's first step may be of a callback that a compiler moved into it.
        let name = recorded.map_or(self.function(index), |(_, call)| call.name());
        let parts = [(BOLD, name), (PLAIN, &arguments), (DIM, &about), (PLAIN, gap), (NAME, &state)];
        page.line(indent(level), &parts)?;
        Ok(level)
    }

    /// A call can resume in the middle of a statement and call another, which must not seem to be inside a third.
    fn show_caller(&mut self, page: &mut Page, fact: &Fact, level: usize) -> anyhow::Result<()> {
        let Some(((index, frame), level)) = self.callers(fact).next().zip(level.checked_sub(1)) else { return Ok(()) };
        let calls = self.replay.recording().map(|recording| recording.calls_at(fact.hit)).transpose()?;
        let id = calls.and_then(|calls| calls.get(index).copied());
        let is_same = |open: &OpenCall| if id.is_some() { open.id == id } else { open.function == frame.function };
        if self.open_calls.last().is_some_and(|open| open.level == level && is_same(open)) {
            return Ok(());
        }
        self.open_calls.pop_if(|open| open.level == level);
        let depth = fact.call.map_or(0, |call| call.depth).saturating_sub(index as u32);
        self.open_calls.push(OpenCall { level, id, function: frame.function.clone(), depth });
        let which = id.map(|id| format!(", call {id}")).unwrap_or_default();
        let about = format!("  {}{which}{}, continued", frame.file, depth_remark(level));
        Ok(page.line(indent(level), &[(BOLD, &frame.function), (DIM, &about)])?)
    }

    fn changes(&self, from: usize, to: usize) -> Result<Vec<Change>, Refusal> {
        let mut changes = news(Some(&self.fact(from)?), &self.fact(to)?);
        let [from, to] = [from, to].map(|step| self.trace.steps[step].fact);
        changes.retain(|change| {
            !self.trace.shadowing.uncovers(self.replay, &change.path, self.replay.place(from), self.replay.place(to))
        });
        Ok(changes)
    }

    /// The variables that a loop's header sets just before this step.
    fn counters(&self, step: usize) -> Result<Vec<String>, Refusal> {
        let looped = self.trace.steps[step].pass.map(|(looped, _)| self.trace.counters(self.replay, looped));
        let mut names = looped.transpose()?.flatten().map(|(_, names)| names).unwrap_or_default();
        names.extend(self.trace.set_by_header(self.replay, step)?);
        Ok(names)
    }

    fn fact(&self, step: usize) -> Result<Fact, Refusal> {
        self.replay.fact(self.trace.steps[step].fact)
    }

    fn hit(&self, step: usize) -> u64 {
        self.replay.hit(self.trace.steps[step].fact)
    }

    fn function(&self, step: usize) -> &str {
        self.replay.function(self.trace.steps[step].fact).unwrap_or("(unknown)")
    }
}

/// A variable that waits to be set is no news, and a returned value has a row of its own.
fn news(before: Option<&Fact>, after: &Fact) -> Vec<Change> {
    let mut changes = between(before, after);
    changes.retain(|change| change.path != RETURNED && !change.right.as_ref().is_some_and(|new| new.is_unavailable()));
    changes
}

fn is_of(change: &Change, names: &[String]) -> bool {
    names.iter().any(|name| path_below(&change.path, name).is_some())
}
