//! How a caller follows and cancels a capture.

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::facts::Plan;

#[derive(Clone, Debug, Default)]
pub struct Control {
    /// Cancelling ends the run's processes, after a grace period for their teardown. The facts so far are saved.
    pub cancel: CancellationToken,
    /// Subscribe to this to follow the run.
    pub progress: watch::Sender<Progress>,
}

#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// Empty until Vitest has confirmed what it will run.
    pub plans: Vec<Plan>,
    /// The test that started last.
    pub test: Option<String>,
    pub tests_done: u64,
    pub hits: u64,
    /// Announces that the tests are about to run again. Show it to the user at once.
    pub rerun_notice: Option<String>,
}
