//! Says how much time the engine added to a failed test, where that could explain the failure.
//!
//! Overhead does not count towards Vitest's own timeouts, but the real clock and other timers include it.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::engine::Sources;
use crate::facts::{Event, EventKind, Refusal, TestKey, TestResult, TestState};
use crate::replay::query::TestRun;
use crate::replay::{Record, Replay};
use crate::source::{LineColumn, Source};
use crate::workspace::Workspace;

/// This much overhead can exceed a timeout in a library, whose code is not searched for timers.
const LARGE_OVERHEAD_MS: f64 = 250.0;

static TIMEOUT_MESSAGE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i-u)timed? ?out").expect("a valid pattern"));
static CLOCK_USE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?-u)new Date\(\)|hrtime|uptime\(|cpuUsage\(|Temporal\.Now|set(Timeout|Interval)|\b(now|timeout|sleep|delay|wait)\w*\(";
    Regex::new(pattern).expect("a valid pattern")
});

/// A file in the workspace, and a position within one of its functions.
type Location<'a> = (Cow<'a, str>, LineColumn);

#[derive(Default)]
pub struct Overhead {
    /// Maps a test's file and id to the milliseconds that were added to it and its hooks.
    by_test: HashMap<(String, String), f64>,
    total_ms: f64,
    pub has_failure: bool,
}

impl Overhead {
    /// `test` is a test's file and id, or `None` for a hook of a suite.
    pub fn add_overhead(&mut self, test: Option<(String, String)>, overhead_ms: f64) {
        self.total_ms += overhead_ms;
        test.into_iter().for_each(|test| *self.by_test.entry(test).or_default() += overhead_ms);
    }

    pub fn observe_record(&mut self, record: &Record) {
        self.has_failure |= matches!(
            record,
            Record::Test(TestResult { state: TestState::Failed, .. })
                | Record::Event(Event { kind: EventKind::Error, .. })
        );
    }

    /// Returns false if [`Self::get_notices`] would return none, without reading the replay.
    pub fn may_explain_failure(&self) -> bool {
        self.has_failure && self.total_ms > 0.0
    }

    /// Returns a notice for each failure in `replay` that may depend on real time.
    pub fn get_notices(
        &self,
        replay: &Replay,
        workspace: &Workspace,
        sources: &Sources,
    ) -> Result<Vec<String>, Refusal> {
        let failed = replay.tests_in(TestState::Failed);
        let delayed: Vec<_> = failed
            .filter_map(|test| Some((test, *self.by_test.get(&(test.file.clone(), test.id.clone()?))?)))
            .collect();
        let mut locations = find_function_locations(replay, delayed.iter().map(|(test, _)| test.key()))?;
        let mut notices = Vec::new();
        for (test, overhead_ms) in delayed {
            let mut locations = locations.remove(&test.key()).unwrap_or_default();
            let error_lines = test.errors.iter().filter_map(|error| error.file.as_deref().zip(error.line));
            locations.extend(error_lines.map(|(file, line)| (file.into(), LineColumn { line, column: 1 })));
            // Outside Node, Vitest's own timeouts include the overhead.
            let is_outside_node =
                replay.plans.iter().any(|plan| !plan.runtimes.is_empty() && plan.files.contains(&test.file));
            let mut messages = test.errors.iter().flat_map(|error| error.causes.iter().chain([&error.message]));
            if overhead_ms >= LARGE_OVERHEAD_MS
                || messages.any(|message| {
                    TIMEOUT_MESSAGE.is_match(message) && (is_outside_node || !is_vitest_timeout(message))
                })
                || uses_real_clock(&locations, workspace, sources)
            {
                notices.push(format!(
                    "vitrace added about {overhead_ms:.0} ms to the {:.0} ms of `{}` in {}. If the failure depends on real time, that could explain it.",
                    test.duration_ms, test.name, test.file
                ));
            }
        }
        let mut errors = replay.messages(&[EventKind::Error]);
        if errors.any(|message| self.total_ms >= LARGE_OVERHEAD_MS || TIMEOUT_MESSAGE.is_match(message)) {
            notices.push(format!(
                "vitrace added about {:.0} ms to the tests and hooks in all. If an error outside the tests depends on real time, that could explain it.",
                self.total_ms
            ));
        }
        Ok(notices)
    }
}

/// Returns whether `message` is for the timeout of a test or hook, which excludes the overhead.
fn is_vitest_timeout(message: &str) -> bool {
    message.contains("Error: Test timed out in ") || message.contains("Error: Hook timed out in ")
}

/// Maps each of `tests` to one location in each function that `replay` shows it to have run.
fn find_function_locations<'a>(
    replay: &'a Replay,
    tests: impl Iterator<Item = TestKey<'a>>,
) -> Result<HashMap<TestKey<'a>, BTreeSet<Location<'a>>>, Refusal> {
    let mut by_test: HashMap<_, _> = tests.map(|key| (key, BTreeSet::new())).collect();
    if by_test.is_empty() {
        return Ok(by_test);
    }
    if let Some(recording) = replay.recording() {
        for call in recording.calls()? {
            // A function's first character counts for the function around it.
            let position = LineColumn { line: call.site().line, column: call.site().column + 1 };
            by_test
                .get_mut(&call.test.key())
                .map(|locations| locations.insert((Cow::Borrowed(&**call.file()), position)));
        }
        return Ok(by_test);
    }
    let mut sampled = HashSet::new();
    for index in 0..replay.fact_count() {
        let place = replay.place(index);
        // Reading every fact would take as long as recording it.
        if let Some(locations) = by_test.get_mut(&TestRun::of(place).key())
            && sampled.insert((place, replay.stack_height(index)))
        {
            let frames = replay.fact(index)?.stack.frames;
            locations.extend(
                frames
                    .iter()
                    .map(|frame| (frame.file.clone().into(), LineColumn { line: frame.line, column: frame.column })),
            );
        }
    }
    Ok(by_test)
}

/// Returns whether a function at `locations` names a clock or a timer, and none installs fake timers.
fn uses_real_clock(locations: &BTreeSet<Location>, workspace: &Workspace, sources: &Sources) -> bool {
    let (mut uses_clock, mut fakes_clock) = (false, false);
    for (file, position) in locations {
        let source = sources.get(&workspace.root().join(&**file));
        let code = source.as_ref().and_then(|source| get_enclosing_code(source, *position)).unwrap_or_default();
        uses_clock |= CLOCK_USE.is_match(code);
        fakes_clock |= code.contains("useFakeTimers()");
    }
    uses_clock && !fakes_clock
}

/// Returns the text of the function that contains `position`, or at the top level that of its line.
fn get_enclosing_code(source: &Source, position: LineColumn) -> Option<&str> {
    let range = match source.outline.function_at(source.lines.offset_of(position)?) {
        0 => source.lines.range(position.line)?,
        function => source.outline.functions[function].span.start..source.outline.functions[function].span.end,
    };
    source.text.get(range.start as usize..range.end as usize)
}
