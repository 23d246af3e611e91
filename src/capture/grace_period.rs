//! The stages in which a run that is cut short gets time for its teardown.

use std::time::Duration;

use tokio::time::Instant;

/// The time to read the results and steps that are already on their way.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(100);
/// The time for the running tests to end once they are cancelled.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(3);
/// The time for `afterEach` and `afterAll`, and again for the teardown of `globalSetup`. It is Vitest's default
/// `hookTimeout` and `teardownTimeout`.
const TEARDOWN_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Vitest has not been told yet, so its reports still count.
    Draining,
    /// Vitest skips the remaining tests, runs their hooks, and then its teardown.
    Cancelling,
    /// Vitest runs the teardown of `globalSetup` without waiting for its workers.
    Closing,
    Expired,
}

pub struct GracePeriod {
    pub stage: Stage,
    stage_start: Instant,
    /// A teardown hook has started, which shows that a worker responds.
    has_teardown_hook: bool,
}

impl GracePeriod {
    pub fn new(start: Instant) -> Self {
        Self { stage: Stage::Draining, stage_start: start, has_teardown_hook: false }
    }

    /// Returns when the current stage ends.
    pub fn get_deadline(&self) -> Instant {
        self.stage_start
            + match self.stage {
                Stage::Draining => DRAIN_TIMEOUT,
                Stage::Cancelling if self.has_teardown_hook => CANCEL_TIMEOUT + TEARDOWN_TIMEOUT,
                Stage::Cancelling => CANCEL_TIMEOUT,
                Stage::Closing => TEARDOWN_TIMEOUT,
                Stage::Expired => Duration::ZERO,
            }
    }

    pub fn record_teardown_hook(&mut self) {
        self.has_teardown_hook = true;
    }

    /// Starts the next stage at `now`, and returns it.
    pub fn advance_stage(&mut self, now: Instant) -> Stage {
        self.stage_start = now;
        self.stage = match self.stage {
            Stage::Draining => Stage::Cancelling,
            Stage::Cancelling => Stage::Closing,
            Stage::Closing | Stage::Expired => Stage::Expired,
        };
        self.stage
    }
}
