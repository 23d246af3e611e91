//! Where an engine sends what it sees.

use std::sync::Arc;

use crate::facts::{ChunkHeader, EventKind, Fact, RecordedFunction, SpawnKind};
use crate::source::LineColumn;
use crate::vitest::TestId;

/// A stop is named by its index. The sink hides the secrets in messages and values.
pub enum SinkEvent {
    /// A line for the run's log.
    Log(EventKind, String),
    /// The name of the test that started last, free of secrets.
    TestStarted(Option<String>),
    /// A test started a thread or process.
    Spawned(SpawnKind),
    /// A stop is bound in some load of its file.
    Bound { stop: usize, place: LineColumn },
    /// Some load of a stop's file could not be bound, or a hit was lost.
    Missed { stop: usize, message: String },
    /// Counting has ended, so the stop may have had more hits.
    Capped { stop: usize },
    /// Some stop was hit, whether or not that gives a fact.
    Hit,
    /// The names in the fact's place and of its watches must be free of secrets already.
    Fact { run: usize, fact: Fact },
    /// How often a stop was hit in one of the replay's runs.
    Hits { run: usize, stop: usize, count: u64 },
    /// A function that a recording's log is about to name.
    Function { id: usize, function: Arc<RecordedFunction> },
    /// Encoded `TraceEvent`s of a recording, which must be free of secrets already.
    Chunk { header: ChunkHeader, log: Vec<u8> },
    /// A recording has this many more steps.
    Steps(u64),
    /// The engine added `overhead_ms` to `test` or one of its hooks. `test` is `None` for a hook of a suite.
    Overhead { test: Option<TestId>, overhead_ms: f64 },
}

pub trait Sink {
    fn send(&self, event: SinkEvent);

    fn log(&self, kind: EventKind, message: &str) {
        self.send(SinkEvent::Log(kind, message.to_owned()));
    }

    fn missed(&self, stop: usize, message: String) {
        self.send(SinkEvent::Missed { stop, message });
    }
}
