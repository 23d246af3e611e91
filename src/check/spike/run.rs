//! A spike from start to end: resolve, make each observation, and conclude.

use std::time::{Duration, Instant};

use super::cleaner::Cleaner;
use super::result::{Finding, TITLES, Topic, folder};
use super::subject::Subject;
use super::{Observation, Request, Spike, Verdict, editor, listing, load, pause, plain, script};
use crate::breakpoints::adapter::{self, Adapter};
use crate::capture::{Control, stops};
use crate::check::maps::Baseline;
use crate::facts::{Reason, Refusal};
use crate::vitest::{Resolver, RunOptions, Tests};
use crate::workspace::Workspace;

/// Runs the test several times, one after another, and says what each run showed.
///
/// The error is a [`Refusal`] if no test ran. The future is not `Send`.
pub async fn run(workspace: &Workspace, request: &Request, control: &Control) -> anyhow::Result<Spike> {
    let test = workspace.resolve(&request.base.join(&request.test))?;
    if test.is_dir() {
        let message =
            format!("{} is a folder, and a spike is for one test. Name a test file.", workspace.relative(&test));
        return Err(Refusal::new(Reason::Usage, message).into());
    }
    let stop = stops::check(workspace, &request.base, &[request.stop()])?.swap_remove(0);
    let baseline =
        request.baseline.as_ref().map(|path| Baseline::read(workspace, &request.base.join(path))).transpose()?;
    let adapter = match adapter::find(request.adapter.as_ref().map(|path| request.base.join(path)).as_deref()) {
        Err(refusal) if refusal.cause.contains_key("adapter") => return Err(refusal.into()),
        found => found,
    };

    let mut log = Log::new(control);
    let options = RunOptions {
        config: request.run.config.as_ref().map(|config| request.base.join(config)),
        ..request.run.clone()
    };
    let mut resolver = Resolver::new(workspace, &options, &control.cancel)?;
    let plan = match resolver.resolve(Tests::Named(std::slice::from_ref(&test))).await {
        Ok(mut runs) => {
            if let Some(launch) = runs[0].take_launch() {
                launch.end().await?;
            }
            let subject = Subject { workspace, request, control, node: &resolver.node, run: &runs[0], stop: &stop };
            observe_all(&subject, baseline.as_ref(), adapter, &mut log).await?;
            Some(subject.plan().clone())
        }
        Err(error) => {
            let refusal = error.downcast::<Refusal>()?;
            let topic = match refusal.reason {
                Reason::VitestTooOld => Topic::Version,
                Reason::VitestOutside => Topic::RealPath,
                Reason::TestNotSelected => Topic::Listing,
                _ => return Err(refusal.into()),
            };
            log.add(topic, Ok(Finding::fail(&refusal.message).with("refusal", refusal)));
            None
        }
    };

    let (interrupted, complete) = (control.cancel.is_cancelled(), !log.has_broken);
    let cleaner = Cleaner::new(workspace.root(), resolver.redactor());
    let observations = log.into_observations(&cleaner);
    let (verdict, summary) = conclude(&observations, interrupted);
    let (test, stop) = (workspace.relative(&test), cleaner.text(&stop.stop.at));
    let node_version = resolver.node.version().await?.to_string();
    Ok(Spike {
        verdict,
        summary,
        test,
        stop,
        complete: complete && !interrupted,
        interrupted,
        node_version,
        plan,
        observations,
    })
}

async fn observe_all(
    subject: &Subject<'_>,
    baseline: Option<&Baseline>,
    adapter: Result<Adapter, Refusal>,
    log: &mut Log<'_>,
) -> anyhow::Result<()> {
    let plan = subject.plan();
    let version =
        Finding::new(Verdict::Pass, format!("Vitest {} runs from {}.", plan.vitest_version, folder(&plan.vitest_root)));
    log.add(Topic::Version, Ok(version.with("version", &plan.vitest_version)));
    let path = Finding::new(Verdict::Pass, format!("It is in `{}`.", plan.vitest_path));
    log.add(Topic::RealPath, Ok(path.with("path", &plan.vitest_path)));
    log.add(Topic::Listing, listing::observe(subject).await);
    if log.is_over() {
        return Ok(());
    }

    let run = match plain::run(subject, None).await {
        Err(_) if log.is_over() => return Ok(()),
        outcome => outcome?,
    };
    log.has_broken = run.broke;
    let contrast = if log.is_over() { None } else { plain::contrast(subject).await? };
    log.add(Topic::PlainRun, Ok(plain::plain_finding(subject, &run, contrast.as_ref())));
    if log.is_over() {
        return Ok(());
    }
    log.add(Topic::Mode, Ok(plain::mode_finding(subject, &run, contrast.as_ref())));

    let load = match load::run(subject).await {
        Err(_) if log.is_over() => return Ok(()),
        outcome => outcome?,
    };
    log.add(Topic::SourceMap, Ok(load.map_finding(baseline)));
    if !log.is_over() {
        log.add(Topic::Pause, pause::observe(subject, &load).await);
    }
    if !log.is_over() {
        let unavailable = if subject.request.require_dap { Verdict::Fail } else { Verdict::NotRun };
        let finding = match adapter {
            Ok(adapter) => editor::observe(subject, &adapter).await,
            Err(refusal) => Ok(Finding::new(unavailable, refusal.message)),
        };
        log.add(Topic::Editor, finding);
    }
    if !log.is_over() {
        log.add(Topic::Script, script::observe(subject, &load.files, run.passed).await);
    }
    Ok(())
}

/// The findings so far, each with the time since the one before.
struct Log<'a> {
    control: &'a Control,
    findings: [Option<(Finding, Duration)>; TITLES.len()],
    since: Instant,
    has_broken: bool,
}

impl<'a> Log<'a> {
    fn new(control: &'a Control) -> Self {
        Self { control, findings: Default::default(), since: Instant::now(), has_broken: false }
    }

    fn is_over(&self) -> bool {
        self.has_broken || self.control.cancel.is_cancelled()
    }

    /// What an interruption cut short was not observed.
    fn add(&mut self, topic: Topic, finding: anyhow::Result<Finding>) {
        if !self.control.cancel.is_cancelled() {
            let finding = finding.unwrap_or_else(|error| Finding::fail(format!("{error:#}")));
            self.findings[topic as usize] =
                Some((finding, std::mem::replace(&mut self.since, Instant::now()).elapsed()));
        }
    }

    fn into_observations(self, cleaner: &Cleaner) -> Vec<Observation> {
        let reason = match (self.control.cancel.is_cancelled(), self.has_broken) {
            (true, _) => "The spike was interrupted.",
            (_, true) => "The run without a debugger did not finish.",
            _ => "No Vitest can run the test.",
        };
        let observation = |(id, found): (usize, Option<(Finding, Duration)>)| {
            let (mut finding, time) = found.unwrap_or_else(|| (Finding::new(Verdict::NotRun, reason), Duration::ZERO));
            finding.evidence.iter_mut().for_each(|text| *text = cleaner.text(text));
            finding.details.values_mut().for_each(|value| cleaner.value(value));
            finding.into_observation(id, time)
        };
        self.findings.into_iter().enumerate().map(observation).collect()
    }
}

fn conclude(observations: &[Observation], interrupted: bool) -> (Verdict, String) {
    let failed = observations.iter().filter(|observation| observation.verdict == Verdict::Fail);
    let failed: Vec<_> = failed.map(|one| format!("{} ({})", one.id, one.title)).collect();
    let lacks_editor = observations[Topic::Editor as usize].verdict == Verdict::NotRun;
    let untried = if lacks_editor { " js-debug was not run, so nothing is known about editors." } else { "" };
    match failed.as_slice() {
        [] if interrupted => (Verdict::NotRun, "The spike was interrupted.".into()),
        [] if lacks_editor => (Verdict::Pass, format!("A breakpoint works here in vitrace.{untried}")),
        [] => (Verdict::Pass, "A breakpoint works here, in vitrace and in an editor that uses js-debug.".into()),
        failed => (Verdict::Fail, format!("Failed: {}.{untried}", failed.join(", "))),
    }
}
