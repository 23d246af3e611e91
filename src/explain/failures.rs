//! Explains each failure of a recording.

use std::ops::RangeInclusive;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::assertion::Symptom;
use super::changes::Changes;
use super::divergence::{Side, divergence};
use super::reported::{Reported, fold};
use super::run::{Run, Trees};
use super::suspects::{Case, KnownWords, Spectrum};
use super::test_index::{TestIndex, get_selector, list_selectors};
use super::throws::FailurePoint;
use crate::facts::{EventKind, Failure, Refusal, TestContext, TestKey, TestState};
use crate::replay::recording::log::EventIndex;
use crate::replay::recording::{Recording, Survey};
use crate::replay::{Replay, TestPairing};
use crate::workspace::layout::is_test_code;

/// The steps before a test, and from its worker's start, in which values are followed.
const MARGIN: u64 = 100_000;
/// The dependences that the slices of all failures share, and the fewest and most for one.
const SLICE_BUDGET: usize = 60_000;
const SLICE_SIZES: RangeInclusive<usize> = 100..=6000;
/// Each thread indexes the log and parses the sources for itself, which fewer failures than this do not repay.
const MIN_FAILURES_PER_THREAD: usize = 32;
const NOT_SEEN: &str =
    "The throw itself was not recorded, so these frames come from the error's stack and have no variables.";
const PARTLY_KEPT: &str =
    "So much had been recorded that some steps of this test were only counted, or kept without their objects.";
const NOWHERE: &str = "It was not seen being thrown in the workspace's code.";

/// What is known besides the recording.
pub struct Background<'b> {
    pub changes: &'b Changes,
    /// A recording of the same tests on the code that `changes` compares with.
    pub baseline: Option<&'b Replay>,
}

/// Failures that repeat are folded into one.
pub fn failures(replay: &Replay, reported: Vec<Reported>, background: &Background) -> Result<Vec<Failure>, Refusal> {
    let mut reported = fold(reported);
    if reported.is_empty() {
        return Ok(Vec::new());
    }
    let recording = replay.recorded()?;
    let survey = recording.survey()?;
    let mut test_files: FxHashSet<_> = replay.plans.iter().flat_map(|plan| &plan.files).map(String::as_str).collect();
    // A small project may keep all its code beside its tests.
    if replay.sources.keys().any(|file| !is_test_code(file) && !test_files.contains(&**file)) {
        let files = std::iter::once(replay).chain(background.baseline).flat_map(|replay| replay.sources.keys());
        let files = files.map(String::as_str).chain(survey.files.iter().map(|file| &**file));
        test_files.extend(files.filter(|file| is_test_code(file)));
    }
    let baseline = background
        .baseline
        .map(|baseline| {
            let pairing = TestPairing::new(&replay.tests, &baseline.tests);
            Ok::<_, Refusal>((baseline, baseline.recorded()?.survey()?, pairing))
        })
        .transpose()?;
    let explainer = Explainer {
        replay,
        spectrum: Spectrum::new(replay, &survey),
        changes: background.changes,
        is_test_file: &|file| test_files.contains(file),
        budget: (SLICE_BUDGET / reported.len()).clamp(*SLICE_SIZES.start(), *SLICE_SIZES.end()),
        baseline,
    };
    for Reported { failure, .. } in &mut reported {
        let unseen = if failure.frames.is_empty() { NOWHERE } else { NOT_SEEN };
        failure.note = Some(unseen.into());
    }
    let mut chunks_by_test = FxHashMap::<_, Vec<_>>::default();
    for (test, (chunks, _)) in &survey.tests {
        list_selectors(test).for_each(|selector| chunks_by_test.entry(selector).or_default().push(chunks.clone()));
    }
    let find_chunks =
        |Reported { failure, .. }: &Reported| merge_chunks(recording, chunks_by_test.get(&get_selector(failure))?);
    let chunks: Vec<_> = reported.iter().map(find_chunks).collect();
    let mut jobs: Vec<_> =
        chunks.into_iter().zip(&mut reported).filter_map(|(chunks, reported)| Some((chunks?, reported))).collect();
    share_windows(recording, &mut jobs);
    let thread_count = (jobs.len() / MIN_FAILURES_PER_THREAD).clamp(1, rayon::current_num_threads());
    let batch_size = jobs.len().div_ceil(thread_count).max(1);
    jobs.par_chunks_mut(batch_size).try_for_each(|batch| explainer.explain_batch(batch))?;
    Ok(reported.into_iter().map(|reported| reported.failure).collect())
}

/// A failure, and the chunks of the window in which it is explained.
type Job<'r> = (RangeInclusive<usize>, &'r mut Reported);

/// Sorts `jobs`, and gives those that lie close together the same chunks.
fn share_windows(recording: &Recording, mut jobs: &mut [Job]) {
    jobs.sort_by_key(|(chunks, _)| *chunks.start());
    while let Some((first, _)) = jobs.first() {
        let start = *first.start();
        let is_close = |chunks: &RangeInclusive<usize>| {
            recording.is_one_worker(start, *chunks.end()) && recording.steps_in(start..=*chunks.end()) <= MARGIN
        };
        let count = jobs.iter().take_while(|(chunks, _)| is_close(chunks)).count().max(1);
        let (group, later) = jobs.split_at_mut(count);
        let end = group.iter().map(|(chunks, _)| *chunks.end()).max().unwrap_or(start);
        group.iter_mut().for_each(|(chunks, _)| *chunks = start..=end);
        jobs = later;
    }
}

/// Returns the chunks that cover those of a test's `ranges` that lie in the worker of the first.
fn merge_chunks(recording: &Recording, ranges: &[RangeInclusive<usize>]) -> Option<RangeInclusive<usize>> {
    let mut own = ranges.iter();
    let first = own.next()?;
    let same_worker = own.filter(|chunks| recording.is_one_worker(*first.start(), *chunks.end()));
    let (start, end) = same_worker.fold((*first.start(), *first.end()), |(start, end), chunks| {
        (start.min(*chunks.start()), end.max(*chunks.end()))
    });
    // Its last throw may come after its last step.
    Some(start..=if recording.is_one_worker(end, end + 1) { end + 1 } else { end })
}

struct Explainer<'e> {
    replay: &'e Replay,
    spectrum: Spectrum<'e>,
    changes: &'e Changes,
    is_test_file: &'e (dyn Fn(&str) -> bool + Sync),
    budget: usize,
    baseline: Option<(&'e Replay, Survey, TestPairing<'e>)>,
}

/// The entries of one attempt at a test, before a time.
fn list_times(run: &Run, tests: &TestIndex, test: &TestContext, end: EventIndex) -> Vec<EventIndex> {
    let ranges = list_selectors(test).take(1).flat_map(|selector| tests.list_ranges(&run.log, selector, end));
    ranges.filter(|&(_, own)| own == test).flat_map(|(times, _)| times).collect()
}

impl Explainer<'_> {
    fn explain_batch(&self, jobs: &mut [Job]) -> Result<(), Refusal> {
        let trees = Trees::of(self.replay);
        let baseline_trees = self.baseline.as_ref().map(|(baseline, ..)| Trees::of(baseline));
        for group in jobs.chunk_by_mut(|first, second| first.0 == second.0) {
            let window = self.replay.recorded()?.window(group[0].0.clone(), MARGIN)?;
            let run = Run::new(&window, &trees);
            let (tests, mut words) = (TestIndex::new(&run.log), KnownWords::default());
            for (_, reported) in group {
                self.explain(&run, &tests, baseline_trees.as_ref(), reported, &mut words)?;
            }
        }
        Ok(())
    }

    fn explain<'a>(
        &self,
        run: &Run<'a>,
        tests: &TestIndex,
        baseline_trees: Option<&Trees>,
        reported: &mut Reported,
        words: &mut KnownWords<'a>,
    ) -> Result<(), Refusal> {
        let Some(failure_point) = run.failure_point(reported, tests) else { return Ok(()) };
        let at = run.before(failure_point.time);
        let parameter = run.throwing_parameter(&reported.failure, at).filter(|_| !failure_point.is_late);
        let symptom = match &parameter {
            Some(parameter) => Symptom { wrong: parameter.argument(run, at), ..Symptom::default() },
            None => run.symptom(&failure_point, reported),
        };
        let failure = &mut reported.failure;
        run.describe(failure, &failure_point);
        let links = symptom.wrong.clone().map(|wrong| run.follow(wrong)).unwrap_or_default();
        failure.origin =
            run.worded(&links, symptom.wrong.as_ref().and_then(|wrong| wrong.wanted()).or(symptom.redacted));
        failure.assertion = symptom.assertion.clone();

        let head = at.head;
        let end = if failure_point.time == head { run.whole(head).until } else { failure_point.time + 1 };
        let (times, is_test_file) = (list_times(run, tests, run.log.entries[head].test, end), self.is_test_file);
        if times.first().is_some_and(|&first| run.log.has_gap(first, end)) || !run.log.is_detailed(&times) {
            remark(failure, PARTLY_KEPT);
        }
        let recent = run.since_last_assertion(&times, head, is_test_file);
        let diverged = self.compare(run, baseline_trees, failure, &failure_point, &times, parameter.is_none())?;
        let Self { ref spectrum, changes, budget, .. } = *self;
        let case = Case {
            run,
            failure,
            failure_point: &failure_point,
            symptom: &symptom,
            origin: &links,
            times: &times,
            recent: recent.clone(),
            diverged,
            spectrum,
            changes,
            is_test_file,
            budget,
        };
        failure.suspects = case.suspects(parameter.map(|parameter| parameter.suspect(run, at)), words);
        let by_origin = failure.origin.iter().rev().map(|link| link.call);
        let mut by_suspects = failure.suspects.iter().map(|suspect| suspect.call);
        let first = by_suspects.next().into_iter().chain([run.log.call(head).number]);
        let important: Vec<_> = first.chain(by_origin.clone().take(3)).chain(by_suspects).chain(by_origin).collect();
        failure.calls = run.path(&times, &recent, &important, is_test_file);
        Ok(())
    }

    /// Gives the failure its divergence from the baseline, and returns that call.
    fn compare(
        &self,
        run: &Run,
        baseline_trees: Option<&Trees>,
        failure: &mut Failure,
        failure_point: &FailurePoint,
        times: &[EventIndex],
        has_every_call: bool,
    ) -> Result<Option<usize>, Refusal> {
        let Some(((replay, survey, pairing), trees)) = self.baseline.as_ref().zip(baseline_trees) else {
            return Ok(None);
        };
        let (recording, since) = (replay.recorded()?, &self.changes.since);
        let current = run.log.entries[failure_point.time].test;
        let key = TestKey { task_path: pairing.get_task_path(current.key()), ..current.key() };
        let result = replay.tests.iter().find(|result| result.key() == key);
        let state = result.map(|result| result.state);
        let test_id = result.and_then(|result| result.id.as_deref()).map(Into::into);
        let test = TestContext { test_id, attempt: current.attempt.map(|_| 1), ..current.clone() };
        let Some((chunks, _)) = survey.tests.get(&test).filter(|_| state.is_some() || test.test.is_none()) else {
            let problem = replay
                .messages(EventKind::FAULTS)
                .next()
                .and_then(|problem| problem.lines().next())
                .unwrap_or_default();
            remark(failure, format!("This test does not get to run on the code of {since}. {problem}").trim_end());
            return Ok(None);
        };
        if state == Some(TestState::Failed) {
            remark(failure, &format!("This test fails on the code of {since} too."));
        }
        let window = recording.window(chunks.clone(), 1)?;
        let earlier = Run::new(&window, trees);
        let before = Side::new(
            &earlier,
            &list_times(&earlier, &TestIndex::new(&earlier.log), &test, earlier.log.entries.len()),
            self.is_test_file,
        );
        let found = divergence(&before, &Side::new(run, times, self.is_test_file));
        if found.is_none() && has_every_call && state != Some(TestState::Failed) {
            remark(failure, &format!("No call with the same arguments behaved otherwise on the code of {since}."));
        }
        let (call, divergence) = found.unzip();
        failure.divergence = divergence;
        Ok(call)
    }
}

fn remark(failure: &mut Failure, text: &str) {
    failure.note = Some(failure.note.take().map_or_else(|| text.into(), |note| format!("{note} {text}")));
}
