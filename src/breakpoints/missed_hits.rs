//! The cases in which a breakpoint cannot see every hit.

use std::cell::OnceCell;

use crate::engine::{CheckedStop, Sink};

/// Returns whether the source alone shows that V8 has no break location for `stop`.
pub fn lacks_location(stop: &CheckedStop) -> bool {
    stop.place.as_ref().is_some_and(|(source, location)| {
        source.statements_for(location).iter().any(|&index| source.outline.statements[index].start.is_none())
    })
}

/// Keeps the first reason why a run's breakpoints missed hits that the recorder would see.
#[derive(Default)]
pub struct MissedHits(OnceCell<String>);

impl MissedHits {
    /// Returns the reason as a subordinate clause, or `None` if no hit was missed.
    pub fn get_reason(&self) -> Option<&str> {
        self.0.get().map(String::as_str)
    }

    pub(super) fn set_reason(&self, reason: &str) {
        self.0.get_or_init(|| reason.to_owned());
    }

    /// Marks the stops with the indexes in `stops` as possibly missing hits.
    pub(super) fn report_stops(&self, stops: impl IntoIterator<Item = usize>, reason: &str, sink: &dyn Sink) {
        for stop in stops {
            self.set_reason(reason);
            sink.missed(stop, format!("Hits may be missing: {reason}. The recorder sees them; give --via recorder."));
        }
    }
}
