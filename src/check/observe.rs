//! What spikes and source-map checks share: a capture that keeps no replay, and a debugger that binds nothing.

use std::rc::Rc;

use crate::breakpoints::facts::FactReader;
use crate::breakpoints::install::install_probe;
use crate::breakpoints::scripts::Scripts;
use crate::breakpoints::worker::{self, Debugger, Worker, WorkerEvent, explain_closing};
use crate::capture::{self, Control, Request};
use crate::cdp::Connection;
use crate::cdp::protocol::Enable;
use crate::engine::{Engine, Needs, RunState};
use crate::facts::{EventKind, TestState};
use crate::process::TemporaryDirectory;
use crate::replay::Replay;
use crate::workspace::Workspace;

/// V8 does not pause before a script runs, so it must keep the text of those that it collects.
const SCRIPT_CACHE_BYTES: u32 = 64 << 20;

/// Runs the tests with a check's own engine. The replay's file is already deleted.
pub async fn observe(
    workspace: &Workspace,
    request: &Request,
    control: &Control,
    engine: &dyn Engine,
) -> anyhow::Result<Replay> {
    let directory = TemporaryDirectory::new()?;
    let request = Request { output: Some(directory.path().join("replay.jsonl")), ..request.clone() };
    capture::run_with(workspace, &request, control, engine).await?.seal(control)
}

/// What broke the run or failed in it, each in a sentence.
pub fn faults(replay: &Replay) -> Vec<String> {
    let tests = replay.tests_in(TestState::Failed).map(|test| {
        let error = test.errors.first().and_then(|error| error.message.lines().next()).unwrap_or("no error was given");
        format!("The test `{}` in {} failed: {error}", test.name, test.file)
    });
    replay.messages(EventKind::FAULTS).cloned().chain(tests).collect()
}

/// What an engine that calls [`attach`] needs of its run.
pub fn needs() -> Needs {
    Needs { inspector: true, one_file_at_a_time: true, ..Needs::default() }
}

/// Puts the probe into a waiting worker, so that snapshots and timeouts behave as in a capture. It goes on waiting.
pub async fn attach<'a>(state: &'a RunState<'a>, address: &str) -> anyhow::Result<Worker<'a>> {
    let mut connection = Connection::open(address).await?;
    install_probe(state, 0, &mut connection, "(?!)").await?;
    connection.post(Enable { max_scripts_cache_size: SCRIPT_CACHE_BYTES }).await?;
    Ok(Worker { state, connection, scripts: Scripts::default(), facts: FactReader::new(state, Rc::default(), 0) })
}

/// Lets a worker run to its end, and calls `handle` for each new script and each pause.
pub async fn follow<'a>(
    worker: Worker<'a>,
    handle: impl AsyncFnMut(&mut Worker<'a>, WorkerEvent) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    worker::run(&mut Observer { worker, handle }).await.map_err(explain_closing)
}

pub async fn run_to_end<'a>(state: &'a RunState<'a>, address: &str) -> anyhow::Result<()> {
    follow(attach(state, address).await?, async |_, _| Ok(())).await
}

struct Observer<'a, F> {
    worker: Worker<'a>,
    handle: F,
}

impl<'a, F: AsyncFnMut(&mut Worker<'a>, WorkerEvent) -> anyhow::Result<()>> Debugger<'a> for Observer<'a, F> {
    fn worker(&mut self) -> &mut Worker<'a> {
        &mut self.worker
    }

    async fn handle(&mut self, event: WorkerEvent) -> anyhow::Result<()> {
        (self.handle)(&mut self.worker, event).await
    }
}
