//! The frames of the failures of a capture with stops. Only a recording has them, so their files run again.

use crate::capture::run::run_with;
use crate::capture::{Control, Request};
use crate::explain::{self, Background, Changes};
use crate::facts::{EventKind, Failure, TestKey, TestState};
use crate::process::TemporaryDirectory;
use crate::recorder::Recorder;
use crate::replay::Replay;
use crate::workspace::Workspace;

const FROM_ANOTHER_RUN: &str = "These frames are from a second run, which recorded the whole test.";

pub async fn failures(
    first: &Replay,
    workspace: &Workspace,
    request: &Request,
    control: &Control,
) -> anyhow::Result<Vec<Failure>> {
    let directory = TemporaryDirectory::new()?;
    let request = request.recording_failed_files(first, workspace, directory.path());
    let mut draft = run_with(workspace, &request, control, &Recorder::default()).await?;
    let reported = std::mem::take(&mut draft.sink.get_mut().reported);
    let background = Background { changes: &Changes::default(), baseline: None };
    let mut failures = explain::failures(&draft.seal(control)?, reported, &background)?;
    let has_failed = |key: TestKey| first.tests_in(TestState::Failed).any(|test| test.key() == key);
    let has_others = first.has_event(EventKind::Error);
    failures.retain(|failure| if failure.test.is_none() { has_others } else { failure.tests().any(has_failed) });
    for failure in &mut failures {
        *failure = frames_only(std::mem::take(failure));
        failure.note.get_or_insert_with(|| FROM_ANOTHER_RUN.into());
    }
    Ok(failures)
}

/// Steps and calls are those of a recording that is not kept.
fn frames_only(failure: Failure) -> Failure {
    let cause = failure.cause.map(|cause| Box::new(frames_only(*cause)));
    Failure { step: None, origin: Vec::new(), suspects: Vec::new(), calls: Vec::new(), cause, ..failure }
}
