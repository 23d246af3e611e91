//! What a worker reports about time: the overhead of each test, and the timeouts that tests declare.

use std::cell::Cell;
use std::time::Duration;

use serde::Deserialize;
use tokio::time::Instant;

use crate::vitest::{DEFAULT_IDLE_TIMEOUT, TestId};

/// A declared timeout extends the idle timeout to at most this, since a larger one stands for "never".
const MAX_IDLE_TIMEOUT: Duration = Duration::from_hours(1);
/// How long the idle timeout outlasts a declared timeout, so that Vitest reports the failure first.
const TIMEOUT_MARGIN: Duration = Duration::from_secs(60);

/// A message of `probe/timing.js`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Timing {
    /// A test or hook has ended: its test and attempt, if any, and the milliseconds that the engine added to it.
    Overhead(Option<(TestId, u32)>, f64),
    /// A test or hook has a timeout of this many milliseconds.
    Timeout(f64),
}

/// Measures how long one Vitest has made no progress.
pub struct IdleTimer {
    last_progress: Cell<Instant>,
    timeout: Cell<Duration>,
}

impl IdleTimer {
    pub fn new(start: Instant) -> Self {
        Self { last_progress: Cell::new(start), timeout: Cell::new(DEFAULT_IDLE_TIMEOUT) }
    }

    pub fn record_progress(&self, now: Instant) {
        self.last_progress.set(now);
    }

    /// Extends the idle timeout past a test's or hook's own timeout of `timeout_ms`.
    pub fn cover_timeout(&self, timeout_ms: f64) {
        let declared = Duration::try_from_secs_f64(timeout_ms / 1000.0).unwrap_or(MAX_IDLE_TIMEOUT);
        self.timeout.update(|timeout| timeout.max(declared.saturating_add(TIMEOUT_MARGIN).min(MAX_IDLE_TIMEOUT)));
    }

    pub fn get_timeout(&self) -> Duration {
        self.timeout.get()
    }

    pub fn get_deadline(&self) -> Instant {
        self.last_progress.get() + self.timeout.get()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deadline_follows_the_last_progress() {
        let start = Instant::now();
        let timer = IdleTimer::new(start);
        assert_eq!(timer.get_deadline() - start, Duration::from_secs(120));
        timer.record_progress(start + Duration::from_secs(100));
        assert_eq!(timer.get_deadline() - start, Duration::from_secs(220));
    }

    #[test]
    fn the_longest_declared_timeout_extends_the_deadline_up_to_an_hour() {
        let timer = IdleTimer::new(Instant::now());
        for (timeout_ms, expected_seconds) in [(5000.0, 120), (300_000.0, 360), (90_000.0, 360), (1e300, 3600)] {
            timer.cover_timeout(timeout_ms);
            assert_eq!(timer.get_timeout().as_secs(), expected_seconds);
        }
    }
}
