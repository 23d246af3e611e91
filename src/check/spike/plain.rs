//! Runs the test with no debugger, from the Vitest root and from the root that was not chosen.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Instant;

use serde::Serialize;

use super::Verdict;
use super::result::{Finding, folder};
use super::subject::Subject;
use crate::check::observe::{self, faults};
use crate::engine::{Engine, Needs, RunState, WorkerSession};
use crate::facts::{Refusal, RootReason, TestState};

const SHOWN_FAULTS: usize = 3;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PlainRun {
    root: String,
    pub passed: bool,
    #[serde(skip)]
    pub broke: bool,
    exit_code: Option<i32>,
    wall_ms: u64,
    tests_passed: usize,
    tests_failed: usize,
    #[serde(skip)]
    notes: Vec<String>,
}

/// The same test from the other root that could have been chosen: the package's or the workspace's.
pub struct Contrast {
    root: String,
    outcome: anyhow::Result<PlainRun>,
}

struct Runner<'a> {
    root: Option<&'a Path>,
    has_probe: bool,
    status: Cell<Option<ExitStatus>>,
}

impl Engine for Runner<'_> {
    fn needs(&self) -> Needs {
        Needs { inspector: self.has_probe, vitest_root: self.root.map(Path::to_owned), ..observe::needs() }
    }

    fn attach<'a>(&'a self, state: &'a RunState<'a>, address: String) -> WorkerSession<'a> {
        // With no inspector of ours, the address is of a process that a test started.
        Box::pin(async move { if self.has_probe { observe::run_to_end(state, &address).await } else { Ok(()) } })
    }

    fn exited(&self, status: ExitStatus) {
        self.status.set(Some(status));
    }
}

/// With no `root`, the resolver chooses.
pub async fn run(subject: &Subject<'_>, root: Option<&Path>) -> anyhow::Result<PlainRun> {
    let run = run_once(subject, root, false).await?;
    if run.passed || run.broke || !run.notes.iter().any(|note| note.to_lowercase().contains("snapshot")) {
        return Ok(run);
    }
    // Vitest can only write a new snapshot or fail it. The probe lets one pass unwritten.
    let probed = run_once(subject, root, true).await?;
    let note =
        "A snapshot is new or obsolete, which fails under CI, so this run had a debugger to let it pass unwritten.";
    Ok(if probed.passed { PlainRun { notes: vec![note.into()], ..probed } } else { run })
}

async fn run_once(subject: &Subject<'_>, root: Option<&Path>, has_probe: bool) -> anyhow::Result<PlainRun> {
    let (runner, started) = (Runner { root, has_probe, status: Cell::new(None) }, Instant::now());
    let replay = subject.observe(&runner, subject.control).await?;
    let count = |state| replay.tests_in(state).count();
    let status = runner.status.get();
    Ok(PlainRun {
        root: subject.workspace.relative(root.unwrap_or(&subject.run.invocation.root)),
        passed: replay.complete && !replay.has_failure() && status.is_none_or(|status| status.success()),
        broke: !replay.complete,
        exit_code: status.and_then(|status| status.code()),
        wall_ms: started.elapsed().as_millis() as u64,
        tests_passed: count(TestState::Passed),
        tests_failed: count(TestState::Failed),
        notes: faults(&replay).into_iter().take(SHOWN_FAULTS).collect(),
    })
}

/// `None` if there is no other root to choose.
pub async fn contrast(subject: &Subject<'_>) -> anyhow::Result<Option<Contrast>> {
    let Some(root) = other_root(subject)? else { return Ok(None) };
    let outcome = run(subject, Some(&root)).await;
    Ok(Some(Contrast { root: subject.workspace.relative(&root), outcome }))
}

fn other_root(subject: &Subject) -> Result<Option<PathBuf>, Refusal> {
    let (workspace, chosen) = (subject.workspace, &subject.run.invocation.root);
    if subject.plan().vitest_root_reason == RootReason::GivenConfig {
        return Ok(None);
    }
    let package = workspace.walk(subject.test().parent().unwrap_or(chosen))?.folder;
    Ok([package, workspace.root().to_owned()].into_iter().find(|root| root != chosen))
}

/// A lone `.` is the workspace, and ends no sentence.
fn first_sentence(text: &str) -> &str {
    let end = text.match_indices(". ").map(|(at, _)| at).find(|&at| !text[..at].ends_with(' '));
    end.map_or(text, |end| &text[..=end])
}

impl PlainRun {
    /// Completes "From this root".
    fn describe(&self) -> String {
        let outcome = match (self.passed, self.broke) {
            (true, _) => "passes",
            (_, true) => "does not finish",
            _ => "fails",
        };
        let code = self.exit_code.map_or_else(|| "no exit code".into(), |code| format!("exit code {code}"));
        let seconds = self.wall_ms as f64 / 1000.0;
        format!(
            "the run {outcome}: {code}, {} passed, {} failed, {seconds:.2} s.",
            self.tests_passed, self.tests_failed
        )
    }
}

impl Contrast {
    fn passed(&self) -> bool {
        self.outcome.as_ref().is_ok_and(|run| run.passed)
    }

    fn describe(&self) -> String {
        let first_line = |text: &str| text.lines().next().unwrap_or_default().to_owned();
        let outcome = match &self.outcome {
            Ok(run) => {
                run.notes.iter().take(1).fold(run.describe(), |text, note| format!("{text} {}", first_line(note)))
            }
            // The rest of a refusal is advice, and nothing needs mending here.
            Err(error) => format!("the test cannot run: {}", first_sentence(&error.to_string())),
        };
        format!("For comparison, from {} {outcome}", folder(&self.root))
    }
}

pub fn plain_finding(subject: &Subject, run: &PlainRun, contrast: Option<&Contrast>) -> Finding {
    let typecheck_ran = subject.run.selected().any(|selected| selected.pool == "typescript");
    let typecheck = if typecheck_ran { "Typechecking ran." } else { "No typechecking ran." };
    Finding::new(Verdict::pass_if(run.passed), format!("From {} {}", folder(&run.root), run.describe()))
        .noting(run.notes.iter().cloned().chain([typecheck.into()]).chain(contrast.map(Contrast::describe)))
        .with("run", run)
        .with("typecheckRan", typecheck_ran)
        .with("contrast", contrast.and_then(|contrast| contrast.outcome.as_ref().ok()))
}

pub fn mode_finding(subject: &Subject, run: &PlainRun, contrast: Option<&Contrast>) -> Finding {
    let plan = subject.plan();
    let Some(contrast) = contrast else {
        let reason = match plan.vitest_root_reason {
            RootReason::GivenConfig => "--config chooses the folder.",
            _ => "No config lies between the test and the workspace root, so there is no other folder to try.",
        };
        return Finding::new(Verdict::NotApplicable, reason);
    };
    let (chosen, other) = (folder(&run.root), folder(&contrast.root));
    let outcome = match (run.passed, contrast.passed()) {
        (true, true) => format!("It passes there, and from {other} too"),
        (true, false) => format!("It passes there, and not from {other}"),
        (false, false) => format!("It passes neither there nor from {other}"),
        (false, true) => format!("It passes only from {other}. Name the config there with --config"),
    };
    let reason = match plan.vitest_root_reason {
        RootReason::NoConfig => "no config was found",
        RootReason::RootConfig | RootReason::NearestConfig => "the config nearest to the test is there",
        RootReason::RootClaim => "the config there includes the test",
        RootReason::RootFallback => "the config nearest to the test cannot run it",
        RootReason::GivenConfig => "--config names a config there",
        RootReason::PackageScript => "a script of the package runs Vitest there",
    };
    let text = format!("vitrace runs the test from {chosen}, because {reason}. {outcome}.");
    Finding::new(Verdict::pass_if(run.passed || !contrast.passed()), text)
        .with("mode", if run.root == "." { "root" } else { "package" })
        .with("otherModePasses", contrast.passed())
}
