//! One call of a tool, and what it can do with runs.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::answer::Answer;
use super::arguments::Object;
use super::fault::Fault;
use super::run::{Finished, Run};
use super::runs::Runs;
use super::threads::Threads;
use crate::capture::Control;
use crate::vitest::RunOptions;
use crate::workspace::Workspace;

/// Progress is sent even when nothing changed, since a client may give up on a silent call.
const PROGRESS_EVERY: Duration = Duration::from_millis(500);

/// What all calls share.
pub struct Host {
    pub workspace: Workspace,
    /// What the user chose when starting the server. A call can change only the test name, project and timeout.
    pub options: RunOptions,
    pub runs: Runs,
    pub threads: Threads,
}

pub struct Call {
    pub host: Arc<Host>,
    pub tool: &'static str,
    pub arguments: Object,
    /// The client gave up on this call, or went away.
    pub cancel: CancellationToken,
    pub progress: watch::Sender<String>,
}

impl Call {
    /// Starts `work` as a run, and gives it the run's id. A call that waits takes the run along if it is cancelled.
    pub async fn run<W>(&self, wait: bool, work: W) -> anyhow::Result<Answer>
    where
        W: AsyncFnOnce(&Workspace, &Control, &str) -> anyhow::Result<Finished> + Send + 'static,
    {
        let run = self.host.runs.add(self.tool, self.arguments.clone())?;
        let (host, started) = (self.host.clone(), EndsRun(run.clone()));
        drop(self.host.threads.start(async move || {
            started.end(work(&host.workspace, &started.0.control, &started.0.id).await);
            Ok(())
        }));
        if wait && !self.wait_for(&run).await {
            run.control.cancel.cancel();
            run.ending.wait().await;
        }
        Ok(run.answer())
    }

    /// Reports the run's progress until it ends. Returns false if this call is cancelled first.
    pub async fn wait_for(&self, run: &Run) -> bool {
        let mut ticks = tokio::time::interval(PROGRESS_EVERY);
        loop {
            tokio::select! {
                biased;
                _ = run.ending.wait() => return true,
                () = self.cancel.cancelled() => return false,
                _ = ticks.tick() => drop(self.progress.send_replace(format!("Run {}: {}", run.id, run.progress()))),
            }
        }
    }
}

/// Ends a run whatever happens to its work, so that nobody waits for ever.
struct EndsRun(Arc<Run>);

impl EndsRun {
    fn end(&self, outcome: anyhow::Result<Finished>) {
        let ending = outcome.map_err(|error| match Fault::of(&error) {
            fault if !fault.is_refusal && self.0.control.cancel.is_cancelled() => Fault::interrupted(),
            fault => fault,
        });
        let _ = self.0.ending.set(ending);
    }
}

impl Drop for EndsRun {
    fn drop(&mut self) {
        self.end(Err(anyhow::anyhow!("vitrace crashed; its standard error says where.")));
    }
}
