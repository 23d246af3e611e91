//! A test's heading, and its console output.

use std::collections::{HashMap, HashSet};
use std::io;

use super::page::Page;
use super::style::{BAD, BOLD, DIM, GOOD, PLAIN, WARN};
use crate::facts::{EventKind, TestResult, TestState};
use crate::replay::Replay;
use crate::replay::query::TestRun;

/// Follows the number of steps or calls of a recording that are kept out of the way.
pub const OUTSIDE: &str = "outside any test left out (import, collection and hooks; --outside shows them)";

/// How each test fared, for the headings of what was recorded of them.
pub struct Results<'a> {
    /// In a replay without test ids, tests of one name share an entry, and a failure of any of them counts.
    by_test: HashMap<TestRun<'a>, Vec<&'a TestResult>>,
    recorded: HashSet<TestRun<'a>>,
    /// With an error outside tests: the files that got as far as having tests.
    loaded_files: Option<HashSet<&'a str>>,
}

impl<'a> Results<'a> {
    /// `recorded` are the attempts that there is something to show of.
    pub fn of<'r>(replay: &'a Replay, recorded: impl Iterator<Item = &'r TestRun<'a>>) -> Self
    where
        'a: 'r,
    {
        let mut by_test = HashMap::<_, Vec<_>>::new();
        replay.tests.iter().for_each(|test| by_test.entry(TestRun::of_result(test)).or_default().push(test));
        let has_error_outside = replay.has_event(EventKind::Error);
        let loaded_files = has_error_outside.then(|| replay.tests.iter().map(|test| test.file.as_str()).collect());
        Self { by_test, recorded: recorded.copied().collect(), loaded_files }
    }

    fn namesakes(&self, run: &TestRun<'a>) -> &[&'a TestResult] {
        self.by_test.get(&TestRun { attempt: None, ..*run }).map_or(&[], Vec::as_slice)
    }

    pub fn has_failed(&self, run: &TestRun<'a>) -> bool {
        let is_bad = |test: &&TestResult| matches!(test.state, TestState::Failed | TestState::Unfinished);
        let failed_to_load = self.loaded_files.as_ref().is_some_and(|loaded| !loaded.contains(run.file));
        self.namesakes(run).iter().any(is_bad) || (run.test.is_none() && failed_to_load)
    }

    /// Returns the result of the test, if this was its last attempt and it passed.
    pub fn heading(&self, page: &mut Page, run: &TestRun<'a>) -> io::Result<Option<&'a TestResult>> {
        let next_attempt = TestRun { attempt: run.attempt.map(|attempt| attempt.saturating_add(1)), ..*run };
        let was_repeated = run.attempt.is_some() && self.recorded.contains(&next_attempt);
        let shown = TestRun { attempt: run.attempt.filter(|&attempt| attempt > 1 || was_repeated), ..*run };
        let tests = self.namesakes(run);
        let state = tests.first().map(|test| test.state).filter(|_| !was_repeated);
        heading(page, &shown, state.filter(|&state| tests.iter().all(|other| other.state == state)))?;
        if tests.len() > 1 {
            let text = format!("{} tests have this name, and their hits are shown together.", tests.len());
            page.line(2, &[(DIM, &text)])?;
        }
        let passed = tests.iter().rfind(|test| test.state == TestState::Passed);
        Ok(passed.copied().filter(|_| !was_repeated && !self.has_failed(run)))
    }
}

pub fn heading(page: &mut Page, run: &TestRun, state: Option<TestState>) -> io::Result<()> {
    let (style, mark) = match state {
        Some(TestState::Passed) => (GOOD, "PASS "),
        Some(TestState::Failed) => (BAD, "FAIL "),
        Some(TestState::Unfinished) => (WARN, "UNFINISHED "),
        Some(TestState::Skipped) => (DIM, "SKIP "),
        None => (DIM, ""),
    };
    let project = if run.project.is_empty() { String::new() } else { format!(", project {}", run.project) };
    let attempt = run.attempt.map(|attempt| format!(", attempt {attempt}")).unwrap_or_default();
    let name = run.test.unwrap_or("Outside any known test");
    page.line(0, &[(style.bold(), mark), (BOLD, name), (DIM, &format!("  ({}{project}{attempt})", run.file))])
}

pub fn console(page: &mut Page, test: &TestResult) -> anyhow::Result<()> {
    if !test.output.is_empty() {
        page.line(
            2,
            &[(DIM, if test.output_cut { "console output (not all was recorded):" } else { "console output:" })],
        )?;
        page.text(4, &test.output, |_| PLAIN)?;
    }
    Ok(())
}
