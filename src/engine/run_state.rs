//! What the workers of one Vitest share. They all run on one thread, and no borrow is held across an `await`.

use std::cell::{Cell, OnceCell, RefCell};

use tokio::time::Instant;

use super::{IdleTimer, Settings, Sink, SinkEvent, Sources, Tally, Timing};
use crate::facts::{EventKind, Fact};
use crate::probe::runner_hooks::{self, Hook};
use crate::vitest::{Invocation, TestId};

pub struct RunState<'a> {
    pub settings: &'a Settings<'a>,
    pub sources: &'a Sources,
    pub sink: &'a dyn Sink,
    /// Which of the capture's Vitests this is.
    pub index: usize,
    pub invocation: &'a Invocation,
    /// Which snapshots Vitest would write, and so lets pass.
    pub update_snapshot: &'a str,
    /// How many test files run at once, at most.
    pub workers: usize,
    /// Exclusive upper bound of a file index, which is `VITEST_WORKER_ID`, or 0 where files run one at a time.
    pub file_indices: usize,
    /// Filled by [`Self::runner_hooks`].
    pub hooks: OnceCell<Vec<Hook>>,
    pub tally: RefCell<Tally>,
    /// The tests that have started and have no result yet.
    pub running: RefCell<Vec<TestId>>,
    /// The test file of the worker whose session failed, if that is known.
    pub broken_file: RefCell<Option<TestId>>,
    pub idle_timer: IdleTimer,
    /// The run has been cut short, and the workers go on only for their teardown.
    pub is_cut_short: Cell<bool>,
}

impl RunState<'_> {
    /// Counts a hit, and records its fact as far as its stop's limits allow.
    pub fn fact(&self, fact: Fact, file_index: usize) {
        self.tally.borrow_mut().fact(fact, file_index, self.sink);
        self.sink.send(SinkEvent::Hit);
    }

    /// Counts a hit that is not recorded.
    pub fn count(&self, stop: usize, file_index: usize) {
        self.tally.borrow_mut().count(stop, file_index);
        self.sink.send(SinkEvent::Hit);
    }

    /// An attempt has started, and these are now all the running tests of its file.
    pub fn tests_running(&self, tests: Vec<TestId>) {
        self.idle_timer.record_progress(Instant::now());
        let name = tests.last().map(|test| self.settings.redactor.name(&test.name));
        self.sink.send(SinkEvent::TestStarted(name));
        let mut running = self.running.borrow_mut();
        running.retain(|old| tests.iter().all(|new| (&old.file, &old.project) != (&new.file, &new.project)));
        running.extend(tests);
    }

    pub fn take_timing(&self, timing: Timing) {
        match timing {
            Timing::Overhead(attempt, overhead_ms) => {
                self.sink.send(SinkEvent::Overhead { test: attempt.map(|(test, _)| test), overhead_ms })
            }
            Timing::Timeout(timeout_ms) => self.idle_timer.cover_timeout(timeout_ms),
        }
    }

    /// The places in this Vitest's own code that must call the probe.
    pub fn runner_hooks(&self) -> &[Hook] {
        let keep = |hook: Result<_, String>| hook.map_err(|notice| self.sink.log(EventKind::Notice, &notice)).ok();
        self.hooks.get_or_init(|| runner_hooks::find(&self.invocation.vitest).into_iter().filter_map(keep).collect())
    }
}
