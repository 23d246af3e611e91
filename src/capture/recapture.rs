//! A second run with the recorder, for the values that the breakpoints of the first run missed.

use std::collections::HashMap;

use super::run::run_with;
use super::{Control, Progress, Request, Sequence, Via};
use crate::facts::{Event, EventKind, TestResult};
use crate::recorder::Recorder;
use crate::replay::{Record, Replay};
use crate::workspace::Workspace;

pub const UNFINISHED_NOTICE: &str =
    "A second run for the missing hits did not finish, so these values are from the first.";

/// Tells whoever follows `control` that the tests are about to run again because of `reason`.
pub async fn announce_rerun(reason: &str, control: &Control) {
    let notice = format!("The tests run again with the recorder to get every hit, since {reason}.");
    control.progress.send_replace(Progress { rerun_notice: Some(notice), ..Progress::default() });
    tokio::task::yield_now().await;
}

/// Replaces `first` with a replay that has the facts of a second run and the verdicts of `first`. Returns `first`
/// unchanged if the second run does not finish.
pub async fn recapture_hits(
    first: Replay,
    reason: &str,
    workspace: &Workspace,
    request: &Request,
    control: &Control,
) -> anyhow::Result<Replay> {
    announce_rerun(reason, control).await;
    let (output, sequence) = (Some(first.path.clone()), Sequence::of_replay(&first));
    let request = Request { via: Via::Recorder, output, sequence, ..request.clone() };
    let mut draft = match run_with(workspace, &request, control, &Recorder::default()).await {
        Ok(draft) if draft.is_complete() && !control.cancel.is_cancelled() => draft,
        unfinished => {
            unfinished.map_or(Ok(()), |draft| draft.discard())?;
            let mut first = Replay::open(&first.path)?;
            let (at_ms, message) =
                (first.events.last().map_or(0, |event| event.at_ms), "The second run was interrupted.".into());
            first.events.extend(control.cancel.is_cancelled().then_some(Event {
                spawned: None,
                at_ms,
                kind: EventKind::Interrupted,
                message,
            }));
            return Ok(first);
        }
    };
    let second = draft.read()?;
    let sink = draft.sink.get_mut();
    let notice = format!(
        "The tests ran twice, since {reason}. The verdicts are from the first run, and the values from a second one with the recorder."
    );
    sink.event(EventKind::Notice, &notice);
    let second_results: HashMap<_, _> = second.tests.iter().map(|test| (test.key(), test)).collect();
    let has_changed = |test: &&TestResult| {
        second_results.get(&test.key()).is_none_or(|other| (other.state, &other.errors) != (test.state, &test.errors))
    };
    let tests: Vec<_> = first.tests.iter().filter(has_changed).cloned().collect();
    for test in &tests {
        let notice = format!(
            "`{}` in {} ended differently in the second run, so its values may differ too.",
            test.name, test.file
        );
        sink.event(EventKind::Notice, &notice);
        test.errors.iter().filter_map(|error| error.file.as_ref()).for_each(|file| sink.cite(file));
    }
    let errors: Vec<_> = first.messages(&[EventKind::Error]).cloned().collect();
    if !tests.is_empty() || !errors.iter().eq(second.messages(&[EventKind::Error])) {
        sink.record(&Record::Verdicts { tests, errors });
    }
    first.failures.into_iter().for_each(|failure| sink.failure(failure));
    draft.seal(control)
}
