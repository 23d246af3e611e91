//! Finds where two replays differ. Call ids, stacks, console output, durations and times are not compared.

mod bookkeeping;
mod ignore;
mod lines;
mod result;
mod stops;
pub mod values;
mod walk;

use indexmap::IndexMap;
pub use result::{ABSENT, Diff, Difference, DifferenceKind, Gap, GapReason, LineHit, Rest};
use walk::{Findings, Walk};

use super::query::{TestRun, by_test};
use super::{Replay, TestPairing};
use crate::facts::{EventKind, Failure, Refusal, TestResult, TestState, Value};

/// What one replay holds of one test. Its results and failures go with its last attempt.
#[derive(Default)]
struct Recorded<'a> {
    facts: Vec<usize>,
    results: Vec<&'a TestResult>,
    failures: Vec<&'a Failure>,
}

/// Compares two replays test by test, passing over the values at the paths in `ignore`.
pub fn compare(left: &Replay, right: &Replay, ignore: &[String]) -> Result<Diff, Refusal> {
    let replays = [left, right];
    replays.into_iter().try_for_each(Replay::check_log)?;
    let ignored = ignore::Ignored::new(ignore)?;
    let versions = lines::Versions::of(left, right);
    let pairing = stops::Pairing::of(replays, &versions);
    let mut walk = Walk::new(replays, &versions, &pairing, &ignored);
    let mut differences = Vec::new();
    for (run, [a, b]) in &gather(replays, &pairing) {
        let mut found = Findings::default();
        walk.facts(run, [&a.facts, &b.facts], &mut found)?;
        a.failures.iter().zip(&b.failures).for_each(|(a, b)| walk.failure(run, [a, b], &mut found));
        let is_known = |side: usize, results: &[&TestResult]| {
            replays[side].complete || results.iter().any(|test| test.state != TestState::Unfinished)
        };
        let outcomes = [outcome(&a.results), outcome(&b.results)];
        if walk.messages_differ(&outcomes) && is_known(0, &a.results) && is_known(1, &b.results) {
            match found.first {
                Some(_) => found.rest.outcomes = Some(outcomes),
                None => found.first = Some(outcome_difference(Some(run), &outcomes)),
            }
        }
        differences.extend(found.first.map(|first| Difference { rest: found.rest, ..first }));
    }
    // A difference in the facts is nearer to a cause than one in the outcome alone.
    differences.sort_by_key(|difference| difference.kind == DifferenceKind::Outcome);
    let errors = replays.map(errors_outside_tests);
    if walk.messages_differ(&errors) && left.complete && right.complete {
        differences.push(outcome_difference(None, &errors));
    }
    differences.extend(pairing.differences());

    let incomplete = ["left", "right"].into_iter().zip(replays).filter(|(_, replay)| !replay.complete);
    let incomplete = incomplete.map(|(side, _)| Gap { reason: GapReason::Incomplete, path: side.into(), count: 1 });
    Ok(Diff {
        same: differences.is_empty(),
        first: differences.first().cloned(),
        differences,
        facts_compared: walk.compared.iter().sum::<u64>() as usize,
        not_compared: incomplete.chain(pairing.gaps(&walk.compared)).chain(walk.gaps.into_values()).collect(),
        changed_files: versions.changed_files(),
        ignored: ignore.to_vec(),
    })
}

fn gather<'a>(replays: [&'a Replay; 2], pairing: &stops::Pairing) -> IndexMap<TestRun<'a>, [Recorded<'a>; 2]> {
    let mut tests = IndexMap::<_, [Recorded; 2]>::new();
    // Both sides use the task paths of the target, which is the replay without ids if there is one.
    let target = usize::from(replays[1].tests.iter().all(|test| test.id.is_none()));
    let test_pairing = TestPairing::new(&replays[1 - target].tests, &replays[target].tests);
    let translate_run = |side: usize, run: TestRun<'a>| {
        if side == target { run } else { TestRun { task_path: test_pairing.get_task_path(run.key()), ..run } }
    };
    for (side, replay) in replays.into_iter().enumerate() {
        for (run, facts) in by_test(replay, &pairing.comparable(side)) {
            tests.entry(translate_run(side, run)).or_default()[side].facts.extend(facts);
        }
    }
    let mut last_attempts = IndexMap::<_, Option<u32>>::new();
    for run in tests.keys() {
        let last = last_attempts.entry(TestRun { attempt: None, ..*run }).or_default();
        *last = run.attempt.max(*last);
    }
    let last_of = |run: TestRun<'a>| TestRun { attempt: last_attempts.get(&run).copied().flatten(), ..run };
    for (side, replay) in replays.into_iter().enumerate() {
        for test in replay.tests.iter().filter(|test| test.state != TestState::Skipped) {
            tests.entry(last_of(translate_run(side, TestRun::of_result(test)))).or_default()[side].results.push(test);
        }
        for failure in &replay.failures {
            tests.entry(last_of(translate_run(side, TestRun::of_failure(failure)))).or_default()[side]
                .failures
                .push(failure);
        }
    }
    tests
}

fn outcome(results: &[&TestResult]) -> String {
    let of_one = |test: &&TestResult| match (test.state, test.errors.first()) {
        (TestState::Failed, Some(error)) => format!("failed: {}", first_line(&error.message)),
        (TestState::Failed, None) => "failed".into(),
        (TestState::Unfinished, _) => "unfinished".into(),
        _ => "passed".into(),
    };
    if results.is_empty() { "not run".into() } else { results.iter().map(of_one).collect::<Vec<_>>().join("; ") }
}

fn errors_outside_tests(replay: &Replay) -> String {
    let mut errors: Vec<_> = replay.messages(&[EventKind::Error]).map(|message| first_line(message)).collect();
    errors.sort_unstable();
    if errors.is_empty() { "no error".into() } else { errors.join("; ") }
}

/// The lines that follow are often a stack, with one machine's paths.
fn first_line(message: &str) -> &str {
    message.lines().next().unwrap_or_default()
}

fn outcome_difference(run: Option<&TestRun>, outcomes: &[String; 2]) -> Difference {
    Difference::new(DifferenceKind::Outcome, run, outcomes.each_ref().map(|text| Some(Value::string(text))))
}
