//! The one trait between a capture and whatever looks into its workers.

use std::path::PathBuf;
use std::process::ExitStatus;

use futures::future::LocalBoxFuture;
use futures::stream::{self, LocalBoxStream};

use super::{CheckedStop, RunState, Sink};
use crate::facts::Refusal;
use crate::vitest::{Report, Run, WorkerSetup};
use crate::workspace::Node;

/// Follows one worker to its end. It succeeds only if none of the worker's facts was lost.
pub type WorkerSession<'a> = LocalBoxFuture<'a, anyhow::Result<()>>;

/// What an engine needs of a run.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// Each worker waits for a debugger, and [`Engine::attach`] gets its address.
    pub inspector: bool,
    /// Each Vitest runs its test files one after another.
    pub one_file_at_a_time: bool,
    /// A Vitest root to use, whatever the resolver would choose.
    pub vitest_root: Option<PathBuf>,
}

/// The methods are in the order in which a capture calls them. It may have several Vitests, side by side.
pub trait Engine {
    fn needs(&self) -> Needs;

    /// Refuses what the engine cannot do, before anything is launched.
    fn check(&self, _stops: &[CheckedStop]) -> Result<(), Refusal> {
        Ok(())
    }

    /// Runs while the tests are being resolved.
    fn start<'a>(&'a self, _node: &'a Node) -> LocalBoxFuture<'a, anyhow::Result<()>> {
        Box::pin(async { Ok(()) })
    }

    /// Adds its own JavaScript to the workers of one Vitest. `index` will be its [`RunState::index`].
    fn set_up_workers(&self, _index: usize, _run: &Run, _setup: &mut WorkerSetup) -> anyhow::Result<()> {
        Ok(())
    }

    /// The sessions of the workers that reach the engine by themselves, through its preload.
    fn sessions<'a>(&'a self, _state: &'a RunState<'a>) -> LocalBoxStream<'a, WorkerSession<'a>> {
        Box::pin(stream::pending())
    }

    /// The session of a worker that waits for its debugger at this address.
    fn attach<'a>(&'a self, _state: &'a RunState<'a>, _address: String) -> WorkerSession<'a> {
        Box::pin(async { Ok(()) })
    }

    /// Sees each of Vitest's reports.
    fn reported(&self, _report: &Report) {}

    /// A Vitest has sent all its results and ended by itself.
    fn exited(&self, _status: ExitStatus) {}

    /// Every Vitest has ended, and the replay is still open.
    fn end<'a>(self: Box<Self>, _sink: &'a dyn Sink) -> LocalBoxFuture<'a, ()> {
        Box::pin(async {})
    }
}

/// A worker ended without its last pause, so its last facts may be lost. Other workers are not harmed.
#[derive(Debug, thiserror::Error)]
pub enum WorkerLost {
    #[error("its worker died")]
    Died,
    #[error("its worker exited")]
    Exited,
}
