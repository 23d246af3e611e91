//! Puts the probe and the runner's hooks into a worker that waits for its debugger.

use anyhow::bail;

use super::facts::HOT_LINE_COUNT;
use super::probe::{self, EVALUATION, wire};
use super::watched::file_pattern;
use crate::cdp::Connection;
use crate::cdp::protocol::{
    AddBinding, Enable, Evaluate, Evaluation, NotifyWhenWaitingForDisconnect, SetBreakpointByUrl,
};
use crate::engine::RunState;
use crate::probe::runner_hooks::Hook;

/// The largest count that JavaScript holds exactly.
const UNLIMITED: u64 = 1 << 53;

/// The worker's place in the order in which Vitest hands out its files. Files that run one at a time all have 0.
pub async fn file_index_of(state: &RunState<'_>, connection: &mut Connection) -> anyhow::Result<usize> {
    if state.workers == 1 {
        return Ok(0);
    }
    let expression = format!("+process.env.VITEST_WORKER_ID{EVALUATION}");
    let number = connection.call(Evaluate { expression, silent: true }).await?.result.description;
    Ok(number.and_then(|number| number.parse().ok()).filter(|&file_index| file_index < state.file_indices).unwrap_or(0))
}

/// Also enables the debugger. The probe pauses before each CommonJS file that matches the pattern `watched`.
/// Returns whether this is the worker's first debugger.
pub async fn install_probe(
    state: &RunState<'_>,
    file_index: usize,
    connection: &mut Connection,
    watched: &str,
) -> anyhow::Result<bool> {
    let quotas = (0..state.settings.stops.len()).map(|stop| quota(state, stop, file_index)).collect();
    let (watched, update_snapshot) = (watched.to_owned(), state.update_snapshot.to_owned());
    let expression =
        probe::start_expression(&wire::Settings { quotas, watched, update_snapshot, hot_passes: HOT_LINE_COUNT });
    connection.post(NotifyWhenWaitingForDisconnect { enabled: true }).await?;
    connection.post(AddBinding { name: probe::BINDING }).await?;
    let started = connection.send(Evaluate { expression, silent: true }).await?;
    let enabled = connection.send(Enable { max_scripts_cache_size: 0 }).await?;
    for hook in state.runner_hooks() {
        connection.post(hook_breakpoint(hook)).await?;
    }
    let started = connection.reply(started).await?;
    let is_first = started.result.description.as_deref() == Some("0");
    succeeded(started)?;
    connection.reply(enabled).await?;
    Ok(is_first)
}

fn hook_breakpoint(Hook { file, line, code }: &Hook) -> SetBreakpointByUrl {
    let condition = Some(format!("{code}{EVALUATION}"));
    SetBreakpointByUrl { url_regex: file_pattern(file), line_number: *line, column_number: None, condition }
}

fn quota(state: &RunState, stop: usize, file_index: usize) -> wire::Quota {
    let (left, checked) = (state.tally.borrow().quota(stop, file_index), &state.settings.stops[stop]);
    wire::Quota {
        depth: checked.request.depth,
        to_record: left.to_record.min(UNLIMITED),
        to_count: left.to_count.min(UNLIMITED),
    }
}

/// Fails if a call to the probe threw.
pub fn succeeded(evaluation: Evaluation) -> anyhow::Result<()> {
    match evaluation.exception_details {
        Some(_) => bail!("the probe failed: {}", evaluation.result.description.unwrap_or_default()),
        None => Ok(()),
    }
}
