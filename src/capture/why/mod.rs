//! `vitrace why`: records the tests, and saves the explanation of each failure with the recording.

mod baseline;
mod document;
mod frames;

use std::collections::{HashMap, HashSet};

pub use self::baseline::Baseline;
pub use self::document::WhyDocument;
use super::draft::Draft;
use super::{Control, Request};
use crate::engine::Sources;
use crate::explain::{self, Background, Changes, Reported, ReportedBy};
use crate::facts::{EventKind, Failure, TestState};
use crate::replay::Replay;
use crate::workspace::{Revision, Workspace};

const NOT_REPEATED: &str = "The failure did not repeat in a second run, which was to read its frames.";

/// Where this fails, a notice says so and the replay stays whole.
pub async fn explain(
    draft: &mut Draft,
    workspace: &Workspace,
    request: &Request,
    control: &Control,
    baseline: Option<Baseline<'_>>,
) {
    if draft.has_passed() {
        return;
    }
    let failures = async {
        let replay = draft.read()?;
        let reported = collect_failures(std::mem::take(&mut draft.sink.get_mut().reported), &replay);
        if reported.is_empty() {
            return anyhow::Ok(Vec::new());
        }
        if replay.recording().is_none() {
            let mut failures = frames::failures(&replay, workspace, request, control).await?;
            let others = failed_besides(&replay, &failures).into_iter();
            failures.extend(others.map(|failure| Failure { note: Some(NOT_REPEATED.into()), ..failure }));
            return Ok(failures);
        }
        let (revision, name, earlier) = match baseline {
            Some(baseline) => {
                let earlier = baseline.record(&replay, request, control).await;
                let earlier =
                    earlier.map_err(|error| draft.sink.get_mut().event(EventKind::Notice, &format!("{error:#}")));
                (Some(baseline.revision), baseline.name, earlier.ok())
            }
            None => (Revision::find(workspace, "HEAD").ok(), "the last commit", None),
        };
        let sources = draft.sink.get_mut().sources();
        let changes =
            revision.map(|revision| changes_since(&revision, name, &replay, sources, workspace)).unwrap_or_default();
        Ok(explain::failures(&replay, reported, &Background { changes: &changes, baseline: earlier.as_ref() })?)
    };
    match failures.await {
        Ok(failures) => failures.into_iter().for_each(|failure| draft.sink.get_mut().failure(failure)),
        Err(error) => {
            draft.sink.get_mut().event(EventKind::Notice, &format!("The failures are not explained: {error:#}"))
        }
    }
}

/// Returns the failures in `reported` that failed the run, and one for each unfinished test, in the order of the tests.
fn collect_failures(mut reported: Vec<Reported>, replay: &Replay) -> Vec<Reported> {
    // Vitest may ignore an unhandled error.
    let has_error_outside_tests = replay.has_event(EventKind::Error);
    reported.retain(|Reported { failure, .. }| failure.test.is_some() || has_error_outside_tests);
    let is_cut_short = replay.has_event(EventKind::Broken);
    let hangs = replay
        .tests_in(TestState::Unfinished)
        .filter(|_| is_cut_short)
        .map(|test| Failure { message: "It had not finished when the run ended.".into(), ..Failure::of(test) });
    reported.extend(hangs.map(|failure| Reported {
        failure,
        index: usize::MAX,
        diff: None,
        source: ReportedBy::Unfinished,
    }));
    let others = failed_besides(replay, reported.iter().map(|one| &one.failure));
    reported.extend(others.into_iter().map(|failure| Reported { failure, index: usize::MAX, ..Reported::default() }));
    let order: HashMap<_, _> = replay.tests.iter().enumerate().rev().map(|(index, test)| (test.key(), index)).collect();
    reported.sort_by_cached_key(|one| {
        one.failure.tests().next().and_then(|key| order.get(&key).copied()).unwrap_or(usize::MAX)
    });
    reported
}

/// A bare failure for each failed test that has none of these.
fn failed_besides<'a>(replay: &Replay, failures: impl IntoIterator<Item = &'a Failure>) -> Vec<Failure> {
    let known: HashSet<_> = failures.into_iter().flat_map(Failure::tests).collect();
    replay.tests_in(TestState::Failed).filter(|test| !known.contains(&test.key())).map(Failure::of).collect()
}

/// Of the files that ran.
fn changes_since(
    revision: &Revision,
    name: &str,
    replay: &Replay,
    sources: &Sources,
    workspace: &Workspace,
) -> Changes {
    let mut changes = Changes::since(name);
    for file in revision.changed_files().iter().filter(|file| replay.sources.contains_key(*file)) {
        if let Some(now) = sources.get(&workspace.root().join(file)) {
            changes.add(file, &revision.text(file).unwrap_or_default(), &now.text);
        }
    }
    changes
}
