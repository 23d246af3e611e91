//! How tools open replays and tell of them.

use std::io::Write;
use std::path::Path;

use serde_json::json;

use crate::facts::{Refusal, TestState};
use crate::mcp::budget::Budget;
use crate::mcp::run::Finished;
use crate::replay::Replay;
use crate::report::{self, Reader, ShowOptions};
use crate::workspace::Workspace;

pub fn open_replay(workspace: &Workspace, path: &Path) -> Result<Replay, Refusal> {
    Replay::open(&workspace.resolve(&workspace.root().join(path))?)
        .map_err(|refusal| workspace.with_relative_paths(refusal))
}

/// `subject` is the argument that names the replay.
pub fn show_advice(replay: &Replay, subject: &str) -> String {
    let arguments = if replay.recording().is_some() { "calls, call, step" } else { "stop, hit" };
    format!(
        "For what was left out, call `show` with {subject} and testName, {arguments}, value or a greater maxTokens."
    )
}

/// The result of a run that saved a replay.
pub fn recorded(
    workspace: &Workspace,
    run: &str,
    replay: &Replay,
    write: fn(&mut dyn Write, &Replay, &ShowOptions) -> anyhow::Result<()>,
) -> anyhow::Result<Finished> {
    let options = Budget::default().options(workspace, show_advice(replay, &format!("run \"{run}\"")));
    let options = ShowOptions { reader: Reader::Agent("run", run.into()), ..options };
    let tests = |state| replay.tests_in(state).count();
    Ok(Finished {
        exit: replay.exit(),
        text: report::plain(|out| write(out, replay, &options))?,
        replay: Some(replay.path.clone()),
        details: json!({
            "complete": replay.complete,
            "replay": options.replay_name(replay),
            "stops": replay.stops,
            "tests": {
                "passed": tests(TestState::Passed),
                "failed": tests(TestState::Failed),
                "skipped": tests(TestState::Skipped),
                "unfinished": tests(TestState::Unfinished),
            },
        }),
    })
}
