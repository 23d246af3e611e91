//! One step of a recording: every frame's variables, and what the statement then did.

use std::io::Write;

use unicode_width::UnicodeWidthStr;

use super::fit::fit;
use super::page::Page;
use super::sources::Sources;
use super::style::{BAD, BOLD, DIM, NAME, PLAIN, WARN};
use super::test::Results;
use super::text::{clip, one_line};
use super::{ShowOptions, summary};
use crate::facts::{Bindings, SiteKind, Value};
use crate::replay::Replay;
use crate::replay::query::TestRun;
use crate::replay::recording::FrameState;
use crate::replay::step::{Step, StepOperation};

const EXPRESSION_WIDTH: usize = 56;
const OUTLINES: &str = "Objects show no members here, since much had been recorded by then. \
    To see them, record this test alone, or open the step with `vitrace eval`.";

pub fn write(out: &mut dyn Write, replay: &Replay, number: u64, options: &ShowOptions) -> anyhow::Result<()> {
    let (step, sources) = (Step::read(replay, number)?, Sources::of(replay));
    let run = TestRun::of(&step.place);
    let results = Results::of(replay, [&run].into_iter());
    let body = |page: &mut Page| {
        results.heading(page, &run)?;
        let Some((own, outer)) = step.stack.split_first() else { return Ok(()) };
        frame(page, &sources, own, None)?;
        effects(page, &step)?;
        let outer: Vec<_> = outer.iter().zip(&step.stack).collect();
        page.list(2, &outer, (page.rows.max(3), "frame"), |page, (each, inner)| {
            frame(page, &sources, each, Some(inner))
        })?;
        if step.stack_cut {
            page.line(2, &[(DIM, "(the stack is deeper than what was recorded)")])?;
        }
        Ok(page.blank()?)
    };
    let ending = |page: &mut Page| {
        summary::incomplete(page, replay)?;
        if step.value_depth == 0 {
            page.line(0, &[(WARN, OUTLINES)])?;
        }
        let mut text = format!("Step {number} of {}.", replay.recorded()?.steps);
        text.extend(step.previous_step.map(|step| format!(" Before it in its call: step {step}.")));
        text.extend(step.next_step.map(|step| format!(" After it: step {step}.")));
        Ok(page.line(0, &[(PLAIN, &text)])?)
    };
    fit(out, options, &[&body, &ending])
}

/// `inner` is the frame that this one called.
fn frame(page: &mut Page, sources: &Sources, state: &FrameState, inner: Option<&FrameState>) -> anyhow::Result<()> {
    let FrameState { frame, call, variables, as_of } = state;
    let mut about: String = call.iter().map(|call| format!(", call {call}")).collect();
    about.extend(frame.is_async.then_some(", awaiting"));
    about.extend(as_of.map(|step| format!(", variables as of step {step}")));
    page.line(2, &[(BOLD, &format!("{}:{} in {}", frame.file, frame.line, frame.function)), (DIM, &about)])?;
    page.excerpt(2, sources, &frame.file, frame.line, if inner.is_none() && page.rows > 3 { 2 } else { 0 })?;
    let Some(variables) = variables else { return Ok(page.line(4, &[(DIM, "No step of this call was kept.")])?) };
    let above = inner.and_then(|inner| inner.variables.as_ref());
    let is_repeated =
        |name: &str, value: &Value| value.json().len() > 40 && above.and_then(|all| all.get(name)) == Some(value);
    let (mut shown, mut repeated, mut unset) = (Bindings::new(), Vec::new(), Vec::new());
    for (name, value) in variables {
        if value.is_in_dead_zone() {
            unset.push(&**name);
        } else if is_repeated(name, value) && !value.is_code() {
            repeated.push(&**name);
        } else {
            shown.insert(name.clone(), value.clone());
        }
    }
    page.variables(4, &shown)?;
    for (label, names) in [("as in the frame above: ", repeated), ("not initialised yet: ", unset)] {
        if !names.is_empty() {
            page.line(4, &[(DIM, label), (DIM, &names.join(", "))])?;
        }
    }
    Ok(())
}

fn effects(page: &mut Page, step: &Step) -> anyhow::Result<()> {
    if step.operations.is_empty() && step.caught.is_none() && step.outcome.is_none() {
        return Ok(());
    }
    page.line(4, &[(DIM, "then:")])?;
    page.list(6, &step.operations, (page.limit(3), "operation"), |page, each| operation(page, each, step.place.line))?;
    if step.operations_cut {
        page.line(6, &[(DIM, "… and more, which is not read")])?;
    }
    let (returned, thrown) = step.outcome.as_ref().map_or((&None, &None), |ended| (&ended.returned, &ended.thrown));
    for (label, style, value) in
        [("caught ", BAD, &step.caught), ("the call returned ", NAME, returned), ("the call threw ", BAD, thrown)]
    {
        if let Some(value) = value {
            let preview = page.preview(value, page.width.saturating_sub(24).max(40));
            page.line(6, &[(DIM, label), (style, &preview)])?;
        }
    }
    Ok(())
}

fn operation(page: &mut Page, operation: &StepOperation, line: u32) -> anyhow::Result<()> {
    let verb = match operation.kind {
        SiteKind::Result => "got   ",
        SiteKind::Branch => "chose ",
        SiteKind::Write => "wrote ",
        _ => "read  ",
    };
    let link = if operation.kind == SiteKind::Write { " = " } else { " → " };
    let expression = clip(&one_line(&operation.expression), EXPRESSION_WIDTH);
    let value = page.preview(&operation.value, page.width.saturating_sub(expression.width() + 15).max(40));
    let place = if operation.line == line { String::new() } else { format!("  (line {})", operation.line) };
    Ok(page.line(6, &[(DIM, verb), (PLAIN, &expression), (DIM, link), (NAME, &value), (DIM, &place)])?)
}
