//! One call of a recording, in a line.

use std::sync::Arc;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::page::Page;
use super::style::{BAD, BOLD, DIM, NAME, PLAIN, WARN};
use super::text::count;
use crate::facts::{Refusal, TOP_LEVEL, Value};
use crate::replay::recording::{Outcome, RecordedCall, Recording};

/// Calls that lie deeper are not indented further.
pub const INDENTED_LEVELS: usize = 10;
const SHOWN_ARGUMENTS: usize = 6;
const LEAST_VALUE_WIDTH: usize = 24;

pub fn indent(level: usize) -> usize {
    2 + 2 * level.min(INDENTED_LEVELS)
}

/// What a line says of a level that its indent no longer shows.
pub fn depth_remark(level: usize) -> String {
    if level > INDENTED_LEVELS { format!(", depth {level}") } else { String::new() }
}

/// `(net: 100, country: "NO")`, in about `width` columns. Arguments that were left out at the end are not shown.
pub fn argument_list(mut arguments: Vec<(Arc<str>, Value)>, width: usize, keys: &[&str]) -> String {
    while arguments.pop_if(|(_, value)| is_undefined(value)).is_some() {}
    let more = arguments.split_off(SHOWN_ARGUMENTS.min(arguments.len())).len();
    let (mut room, mut parts) = (width, Vec::new());
    for (index, (name, value)) in arguments.iter().enumerate() {
        let share = (room / (arguments.len() - index)).saturating_sub(name.width() + 4).max(LEAST_VALUE_WIDTH);
        let part = parts.push_mut(format!("{name}: {}", value.preview_around(share, keys)));
        room = room.saturating_sub(part.width() + 2);
    }
    parts.extend((more > 0).then(|| format!("… {more} more")));
    format!("({})", parts.join(", "))
}

pub fn arguments(page: &mut Page, recording: &Recording, call: &RecordedCall, width: usize) -> anyhow::Result<String> {
    if call.name() == TOP_LEVEL {
        return Ok(String::new());
    }
    let values = recording.arguments(call)?.into_iter().map(|(name, observed)| (name, observed.value));
    let list = argument_list(values.collect(), width, &[]);
    page.left_out |= list.contains('…');
    Ok(list)
}

pub fn is_undefined(value: &Value) -> bool {
    value.json() == r#"{"type":"undefined"}"#
}

/// `returned 125`, `threw Error: no` or what else became of a call. `returned` is the word for a return.
pub fn outcome(page: &mut Page, outcome: Option<&Outcome>, returned: &str, width: usize) -> (Style, String) {
    outcome_text(outcome, returned, &mut |value, least| page.preview(value, width.max(least)))
}

/// `preview` is given the least width that a value needs.
fn outcome_text(
    outcome: Option<&Outcome>,
    returned: &str,
    preview: &mut dyn FnMut(&Value, usize) -> String,
) -> (Style, String) {
    match outcome {
        Some(Outcome::Returned(observed)) => (NAME, format!("{returned} {}", preview(&observed.value, 0))),
        Some(Outcome::Thrown(observed)) => (BAD, format!("threw {}", preview(&observed.value, 80))),
        Some(Outcome::Closed) => (DIM, "was closed".into()),
        None => (WARN, "did not end".into()),
    }
}

/// `price(net: 100) → 125  src/cart.ts:9, call 7`. `hidden` counts the calls below it that are not shown.
pub fn write_line(
    page: &mut Page,
    recording: &Recording,
    call: &RecordedCall,
    (level, hidden): (usize, u64),
) -> anyhow::Result<()> {
    let arguments = arguments(page, recording, call, page.width / 2)?;
    let (style, result) = outcome(page, recording.outcome(call)?.as_ref(), "→", page.width / 3);
    let mut about = format!("  {}:{}, call {}{}", call.file(), call.site().line, call.call, depth_remark(level));
    about.extend(call.parent.filter(|_| call.depth == 0).map(|parent| format!(", scheduled by call {parent}")));
    about.extend((hidden > 0).then(|| format!(" (+{})", count(hidden, "call"))));
    if hidden > 0 {
        page.leave_out();
    }
    let parts = [(BOLD, call.name()), (PLAIN, &arguments), (PLAIN, " "), (style, &result), (DIM, &about)];
    Ok(page.line(indent(level), &parts)?)
}

/// `price(net: 100) → 125`, with no styles.
pub fn call_summary(recording: &Recording, call: &RecordedCall) -> Result<String, Refusal> {
    const WIDTH: usize = 80;
    if call.name() == TOP_LEVEL {
        return Ok(TOP_LEVEL.into());
    }
    let values = recording.arguments(call)?.into_iter().map(|(name, observed)| (name, observed.value));
    let (_, end) = outcome_text(recording.outcome(call)?.as_ref(), "→", &mut |value, _| value.preview(WIDTH));
    Ok(format!("{}{} {end}", call.name(), argument_list(values.collect(), WIDTH, &[])))
}
