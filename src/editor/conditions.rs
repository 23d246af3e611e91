//! What narrows a breakpoint's hits, or turns them into output: a condition, a hit count and a log message.

use std::collections::BTreeMap;

use oxc_allocator::Allocator;

use super::rerun_context::RerunContext;
use crate::capture::{Control, Question, parse_expression};
use crate::dap::wire;
use crate::facts::{Bindings, Kind, Value};
use crate::replay::evaluate::{Evaluator, is_truthy};
use crate::replay::timeline::Timeline;
use crate::source::Expression;

const LOGGED_WIDTH: usize = 1000;
const LOGGED_DEPTH: u32 = 3;

#[derive(Default)]
pub struct Conditions {
    condition: Option<Expression>,
    count: Option<HitCount>,
    /// Each text, and the expression after it.
    message: Option<Vec<(String, Option<Expression>)>>,
}

#[derive(Clone, Copy)]
struct HitCount(fn(u64, u64) -> bool, u64);

/// Where a breakpoint takes effect.
#[derive(Default)]
pub struct Effects {
    /// In order.
    pub halts: Vec<usize>,
    pub logs: BTreeMap<usize, String>,
    /// Why some value could not be got. A pass whose condition is not known counts as a hit.
    pub problem: Option<String>,
    /// No second run was allowed or came to its end, so the next move tries again.
    pub is_provisional: bool,
}

/// Who gives the values that a recording lacks. With `None`, nothing may run.
pub type Runner<'a> = Option<(&'a RerunContext, &'a Control)>;

impl Conditions {
    /// The error is a sentence.
    pub fn parse(asked: &wire::SourceBreakpoint) -> Result<Self, String> {
        let given = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
        let condition = given(&asked.condition).map(|text| parse_expression("condition", &text)).transpose();
        Ok(Self {
            condition: condition.map_err(|refusal| refusal.message)?,
            count: given(&asked.hit_condition).map(|text| HitCount::parse(&text)).transpose()?,
            message: given(&asked.log_message).map(|text| parse_message(&text)).transpose()?,
        })
    }

    pub fn counts_hits(&self) -> bool {
        self.count.is_some()
    }

    /// `passes` are the moments at the breakpoint's place, in order.
    pub async fn apply(&self, mut passes: Vec<usize>, timeline: &Timeline, runner: Runner<'_>) -> Effects {
        let mut effects = Effects::default();
        if let Some(condition) = &self.condition {
            let mut values =
                values_at(condition, &passes, (0, timeline), runner, &mut effects.problem).await.into_iter();
            passes.retain(|_| {
                let value = values.next().flatten();
                if let Some(thrown) =
                    value.as_ref().filter(|value| value.detail().is_some_and(|detail| detail.kind == Kind::Thrown))
                {
                    effects
                        .problem
                        .get_or_insert_with(|| format!("`{}` gave {}.", condition.text, thrown.preview(200)));
                }
                value.as_ref().and_then(is_truthy) != Some(false)
            });
        }
        if let Some(HitCount(holds, number)) = self.count {
            // No hit after steps that were only counted has a known number.
            let gap = timeline.find_gap(0..timeline.len()).unwrap_or(usize::MAX);
            passes = (1..).zip(passes).filter(|&(hit, at)| at < gap && holds(hit, number)).map(|(_, at)| at).collect();
        }
        let Some(message) = &self.message else { return Effects { halts: passes, ..effects } };
        let mut lines = vec![String::new(); passes.len()];
        for (text, expression) in message {
            lines.iter_mut().for_each(|line| line.push_str(text));
            let Some(expression) = expression else { continue };
            let values = values_at(expression, &passes, (LOGGED_DEPTH, timeline), runner, &mut effects.problem).await;
            for (line, value) in lines.iter_mut().zip(values) {
                *line += &value.map_or("<not recorded>".into(), |value| {
                    value.as_string().unwrap_or_else(|| value.preview(LOGGED_WIDTH))
                });
            }
        }
        Effects { logs: passes.into_iter().zip(lines).collect(), ..effects }
    }
}

/// What the recording cannot answer is asked of one second run, for all such moments at once.
async fn values_at(
    expression: &Expression,
    moments: &[usize],
    (depth, timeline): (u32, &Timeline),
    runner: Runner<'_>,
    problem: &mut Option<String>,
) -> Vec<Option<Value>> {
    let arena = Allocator::default();
    let evaluator = Evaluator::new(&arena, expression);
    let recorded = |&at: &usize| {
        let frame = timeline.own_frame(at).ok()?;
        frame
            .watches
            .get(&*expression.text)
            .cloned()
            .or_else(|| evaluator.value(&frame.variables.unwrap_or_else(Bindings::new)))
    };
    let mut values: Vec<_> = moments.iter().map(recorded).collect();
    let open: Vec<_> = (0..values.len()).filter(|&index| values[index].is_none()).collect();
    let asked = async {
        let (rerun_context, control) = runner.ok_or_else(|| anyhow::anyhow!("Opening a replay runs nothing."))?;
        let question = |&index: &usize| {
            Ok(Question { viewpoint: timeline.viewpoint(moments[index], 0)?, expression: Some(expression), depth })
        };
        rerun_context
            .rerun(control)
            .answer(&timeline.replay, &open.iter().map(question).collect::<anyhow::Result<Vec<_>>>()?)
            .await
    };
    if !open.is_empty() {
        match asked.await {
            Ok(answers) => open.iter().zip(answers).for_each(|(&index, answer)| values[index] = Some(answer)),
            Err(error) => *problem = Some(format!("`{}` needs more than was recorded. {error:#}", expression.text)),
        }
    }
    values
}

impl HitCount {
    fn parse(text: &str) -> Result<Self, String> {
        let (operator, digits) = text.split_at(text.find(|c: char| c.is_ascii_digit()).unwrap_or(text.len()));
        let holds: Option<fn(u64, u64) -> bool> = match operator.trim() {
            "" | "=" | "==" | "===" => Some(|hit, number| hit == number),
            ">" => Some(|hit, number| hit > number),
            ">=" => Some(|hit, number| hit >= number),
            "<" => Some(|hit, number| hit < number),
            "<=" => Some(|hit, number| hit <= number),
            "%" => Some(u64::is_multiple_of),
            _ => None,
        };
        let wrong = || {
            format!("The hit count `{text:.100}` is not understood. Write a number, alone or after >, >=, <, <= or %.")
        };
        holds.zip(digits.trim().parse().ok()).map(|(holds, number)| Self(holds, number)).ok_or_else(wrong)
    }
}

/// Each `{` starts an expression, which ends at the first `}` that leaves it whole.
fn parse_message(mut rest: &str) -> Result<Vec<(String, Option<Expression>)>, String> {
    let mut parts = Vec::new();
    while let Some((text, after)) = rest.split_once('{') {
        let mut ends = after.match_indices('}').map(|(end, _)| end);
        let found = ends.find_map(|end| Some((Expression::parse(&after[..end]).ok()?, end)));
        let (expression, end) = found.ok_or_else(|| {
            format!("In the log message, `{{{after:.100}` starts no JavaScript expression in braces.")
        })?;
        parts.push((text.into(), Some(expression)));
        rest = &after[end + 1..];
    }
    parts.push((rest.into(), None));
    Ok(parts)
}
