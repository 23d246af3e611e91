//! What the debug console says when a replay opens: how the tests went, and what was not recorded.

use crate::facts::{EventKind, StopKind, TestState};
use crate::replay::Replay;
use crate::report;

const LISTED_FAILURES: usize = 20;

pub fn on_opening(replay: &Replay, name: &str) -> String {
    let (passed, failed) = (replay.tests_in(TestState::Passed).count(), replay.tests_in(TestState::Failed).count());
    let size = replay
        .recording()
        .map_or_else(|| format!("Facts: {}", replay.fact_count()), |log| format!("Steps: {}", log.steps));
    let mut lines = vec![format!("Replay {name}. {size}. Tests: {passed} passed, {failed} failed.")];
    if !replay.complete {
        lines.push("The replay is incomplete: its run broke or was interrupted, or the file was cut.".into());
    }
    lines.extend(replay.tests_in(TestState::Failed).take(LISTED_FAILURES).map(|test| {
        format!("Failed: {}: {}", test.name, test.errors.first().map_or("no error was given", |error| &error.message))
    }));
    let told = [EventKind::Notice, EventKind::Error, EventKind::Broken];
    lines.extend(replay.messages(&told).cloned());
    lines.extend(replay.stops.iter().filter(|_| replay.recording().is_none()).map(report::stop_outcome));
    if replay.stops.iter().any(|stop| stop.kind == StopKind::At) {
        lines.push(
            "Only the stops were recorded, not the lines between them: a step goes from one hit to the next.".into(),
        );
    }
    lines.join("\n")
}
