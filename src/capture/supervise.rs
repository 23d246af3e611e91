//! Sees one Vitest through its tests: one loop orders its reports, its workers, the deadline and the signal to stop.

use std::cell::{Cell, OnceCell, RefCell};
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{anyhow, bail};
use futures::stream::{Fuse, FuturesUnordered, LocalBoxStream};
use futures::{FutureExt, StreamExt};
use tokio::time::{Instant, MissedTickBehavior, interval, sleep_until, timeout};

use super::Control;
use super::grace_period::{GracePeriod, Stage as GraceStage};
use super::reported::failures_in;
use super::running_files::RunningFiles;
use super::sink::ReplaySink;
use crate::engine::{Engine, IdleTimer, RunState, Settings, Sources, Tally, WorkerLost, WorkerSession};
use crate::facts::{EventKind, TestState, first_of};
use crate::replay::Record;
use crate::vitest::{Launch, LaunchEvent, Outcome, Report, Resolver, Results, Run, Stage, WorkerSetup};

/// How often the replay is flushed and progress is shown.
const TICK: Duration = Duration::from_millis(100);
/// How long the facts that a dead worker had already sent may take to read.
const DRAIN: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Summary {
    pub hits: Vec<u64>,
    /// The run ended well, and `-t` left out every test.
    pub ran_nothing: bool,
    /// The first tests that `-t` left out.
    pub left_out: Vec<String>,
    /// If no test was at the line that was asked for: the lines that Vitest has tests at.
    pub test_lines: Vec<u32>,
}

/// What the supervisors of a capture's Vitests have in common.
pub struct Supervision<'a> {
    pub settings: &'a Settings<'a>,
    pub sources: &'a Sources,
    pub sink: &'a RefCell<ReplaySink>,
    pub engine: &'a dyn Engine,
    pub control: &'a Control,
    pub resolver: &'a Resolver<'a>,
    /// For each test file. With `None`, the deadline measures time without progress.
    pub timeout: Option<Duration>,
    /// For each Vitest.
    pub max_workers: usize,
    /// They are to be explained. Naming their frames means parsing each file on their stacks.
    pub keeps_failures: bool,
}

/// `first_run` is the first of the replay's runs that are this Vitest's: it has one for each file index.
pub async fn supervise(
    common: &Supervision<'_>,
    index: usize,
    first_run: usize,
    mut run: Run,
    setup: WorkerSetup,
) -> Summary {
    let &Supervision { settings, sources, sink, engine, control, resolver, .. } = common;
    let is_wanted = !control.cancel.is_cancelled() && !sink.borrow().has_failed();
    let mut outcome = if is_wanted { resolver.ready(&mut run, &setup).await } else { Ok(()) };
    let launch = run.take_launch();
    let tally = RefCell::new(Tally::new(first_run, settings.stops));
    let state = RunState {
        settings,
        sources,
        sink,
        index,
        invocation: &run.invocation,
        update_snapshot: &run.update_snapshot,
        workers: run.workers().min(common.max_workers).max(1),
        file_indices: run.file_index_bound(),
        hooks: OnceCell::new(),
        tally,
        running: RefCell::default(),
        broken_file: RefCell::default(),
        idle_timer: IdleTimer::new(Instant::now()),
        is_cut_short: Cell::new(false),
    };
    let mut supervisor = Supervisor {
        state: &state,
        common,
        arrivals: engine.sessions(&state).fuse(),
        results: Results::new(settings.workspace, settings.redactor),
        workers: FuturesUnordered::new(),
        running_files: RunningFiles::new(&run.files),
        spare_address: None,
        has_attached: false,
        has_ended: false,
        needs_teardown: true,
        summary: Summary { ran_nothing: true, ..Summary::default() },
    };
    if let Some(mut launch) = launch {
        if is_wanted && outcome.is_ok() {
            outcome = supervisor.watch(&mut launch).await;
            if supervisor.needs_teardown {
                supervisor.shut_down(&mut launch).await;
            }
        }
        if !supervisor.has_ended {
            launch.ask_to_end().await;
        }
        outcome = outcome.and(launch.end().await);
    }
    let mut summary = supervisor.finish(outcome).await;
    summary.hits = state.tally.borrow_mut().finish(sink);
    summary
}

struct Supervisor<'a> {
    state: &'a RunState<'a>,
    common: &'a Supervision<'a>,
    /// The workers that reach the engine with no inspector.
    arrivals: Fuse<LocalBoxStream<'a, WorkerSession<'a>>>,
    results: Results<'a>,
    workers: FuturesUnordered<WorkerSession<'a>>,
    running_files: RunningFiles,
    /// An address that came while every worker had its debugger.
    spare_address: Option<String>,
    has_attached: bool,
    /// Vitest has sent all its results.
    has_ended: bool,
    /// Vitest has neither exited nor had all the time that it may take for that.
    needs_teardown: bool,
    summary: Summary,
}

impl<'a> Supervisor<'a> {
    async fn watch(&mut self, launch: &mut Launch) -> anyhow::Result<()> {
        let Supervision { settings, control, sink, .. } = self.common;
        let root = settings.workspace.folder_name(&self.state.invocation.root);
        self.event(EventKind::Launched, &format!("Vitest {} started in {root}.", self.state.invocation.vitest.version));
        launch.proceed(self.state.workers).await;
        let mut clock = interval(TICK);
        clock.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                () = control.cancel.cancelled() => return Ok(()),
                () = sleep_until(self.get_deadline()) => return self.past_deadline(),
                _ = clock.tick() => {
                    sink.borrow_mut().flush();
                    control.progress.send_modify(|_| {});
                    if sink.borrow().has_failed() {
                        return Ok(());
                    }
                }
                Some(outcome) = self.workers.next() => self.worker_ended(outcome)?,
                Some(session) = self.arrivals.next() => self.add_worker(session),
                event = launch.next() => match event? {
                    LaunchEvent::Inspector(address) => self.attach(address),
                    LaunchEvent::Report(report) => self.take(&report),
                    LaunchEvent::Exited(status) => return self.exited(status, launch).await,
                },
            }
        }
    }

    /// Serves the workers of a run that was cut short until Vitest has run its teardown, or the grace period ends.
    async fn shut_down(&mut self, launch: &mut Launch) {
        self.state.is_cut_short.set(true);
        let mut grace_period = GracePeriod::new(Instant::now());
        loop {
            tokio::select! {
                biased;
                () = sleep_until(grace_period.get_deadline()) => {
                    self.common.sink.borrow_mut().flush();
                    match grace_period.advance_stage(Instant::now()) {
                        GraceStage::Cancelling => launch.cancel_tests().await,
                        GraceStage::Closing => launch.close_vitest().await,
                        GraceStage::Draining | GraceStage::Expired => break,
                    }
                }
                Some(_) = self.workers.next() => {}
                Some(session) = self.arrivals.next() => self.add_worker(session),
                event = launch.next() => match event {
                    Ok(LaunchEvent::Inspector(address)) => self.attach(address),
                    Ok(LaunchEvent::Report(Report::HookStarted { is_teardown: true })) => grace_period.record_teardown_hook(),
                    // Vitest reports a cancelled test as skipped or failed, but it is unfinished.
                    Ok(LaunchEvent::Report(report)) => {
                        if grace_period.stage == GraceStage::Draining || matches!(report, Report::RunError { stage: Stage::Teardown, .. }) {
                            self.take(&report);
                        }
                    }
                    Ok(LaunchEvent::Exited(_)) | Err(_) => return,
                },
            }
        }
        self.event(EventKind::Notice, "Vitest's teardown did not finish within the grace period.");
    }

    async fn exited(&mut self, status: ExitStatus, launch: &mut Launch) -> anyhow::Result<()> {
        self.needs_teardown = false;
        let root = self.state.settings.workspace.folder_name(&self.state.invocation.root);
        // A `globalSetup` may end the run. No fact can be lost before the first worker.
        let is_early = !self.has_ended;
        if is_early && (self.has_attached || status.code().is_none()) {
            bail!("{} broke: Vitest ended early with {status}.{}", self.subject(None), it_printed(launch).await);
        }
        self.common.engine.exited(status);
        self.settle(Some(status.success()));
        let message = format!("Vitest in {root} ended with {status}.");
        let is_unexplained = !status.success() && !self.results.has_failure();
        if is_unexplained || is_early {
            let kind = if is_unexplained { EventKind::Error } else { EventKind::Notice };
            self.event(kind, &format!("{message}{}", it_printed(launch).await));
            self.summary.ran_nothing = false;
        }
        self.event(EventKind::Exited, &message);
        Ok(())
    }

    /// Records the errors that are failures only if Vitest's exit code says so.
    fn settle(&mut self, has_passed: Option<bool>) {
        for (kind, message) in self.results.settle(has_passed) {
            self.summary.ran_nothing &= kind != EventKind::Error;
            self.event(kind, &message);
        }
    }

    /// An address that comes while every worker has its debugger is of a process that a test started,
    /// unless one of those workers turns out to be dead.
    fn attach(&mut self, address: String) {
        if self.workers.len() >= self.state.workers {
            self.spare_address = Some(address);
            return;
        }
        self.add_worker(self.common.engine.attach(self.state, address));
    }

    fn add_worker(&mut self, session: WorkerSession<'a>) {
        self.has_attached = true;
        self.workers.push(session);
    }

    /// After a lost worker Vitest goes on to the other files, and so do we.
    fn worker_ended(&mut self, outcome: anyhow::Result<()>) -> anyhow::Result<()> {
        let next = self.spare_address.take();
        let Err(error) = outcome else { return Ok(()) };
        if !error.is::<WorkerLost>() {
            return Err(self.broke(error));
        }
        self.event(EventKind::Broken, &format!("{:#}", self.broke(error)));
        self.summary.ran_nothing = false;
        self.state.broken_file.take().into_iter().for_each(|file| self.running_files.lose(file));
        next.into_iter().for_each(|address| self.attach(address));
        Ok(())
    }

    fn take(&mut self, report: &Report) {
        let Supervision { engine, control, sink, .. } = self.common;
        self.running_files.take(report);
        // An endless loop can log and import, too.
        if !matches!(report, Report::Log { .. } | Report::Transformed { .. }) {
            self.state.idle_timer.record_progress(Instant::now());
        }
        match report {
            Report::Ended {} => self.has_ended = true,
            Report::NoTestAtLine { lines } => self.summary.test_lines.extend(lines),
            Report::Test { test, .. } => self.state.running.borrow_mut().retain(|running| running != test),
            _ => {}
        }
        engine.reported(report);
        if self.common.keeps_failures {
            sink.borrow_mut().reported.extend(failures_in(
                report,
                self.running_files.oldest(),
                &self.results,
                self.state,
            ));
        }
        match self.results.take(report) {
            Some(Outcome::Test { result, is_match: true }) => {
                self.summary.ran_nothing = false;
                control.progress.send_modify(|progress| progress.tests_done += 1);
                let mut sink = sink.borrow_mut();
                if result.state == TestState::Failed {
                    result.errors.iter().filter_map(|error| error.file.as_ref()).for_each(|file| sink.cite(file));
                }
                sink.record(&Record::Test(result));
            }
            Some(Outcome::Test { result, .. }) if self.summary.left_out.len() < 10 => {
                self.summary.left_out.push(result.name)
            }
            Some(Outcome::Notice(message)) => self.event(EventKind::Notice, &message),
            Some(Outcome::Error(message)) => {
                self.summary.ran_nothing = false;
                self.event(EventKind::Error, &message);
            }
            _ => {}
        }
    }

    fn get_deadline(&self) -> Instant {
        match self.common.timeout {
            Some(timeout) => self.running_files.get_oldest_start() + timeout,
            None => self.state.idle_timer.get_deadline(),
        }
    }

    fn past_deadline(&mut self) -> anyhow::Result<()> {
        if self.has_ended {
            self.needs_teardown = false;
            self.event(EventKind::Notice, "Vitest did not exit after its tests, and was ended at the deadline.");
            return Ok(());
        }
        match self.common.timeout {
            Some(timeout) => bail!(
                "{} was still running at the deadline of {} s. Raise --timeout if it needs longer.",
                self.subject(Some(self.running_files.oldest())),
                timeout.as_secs_f64()
            ),
            None => bail!(
                "{} made no progress for {} s: no test or hook started or ended. Give --timeout if it needs longer.",
                self.subject(None),
                self.state.idle_timer.get_timeout().as_secs()
            ),
        }
    }

    fn broke(&self, error: anyhow::Error) -> anyhow::Error {
        anyhow!(
            "{} broke: {error:#}.",
            self.subject(self.state.broken_file.borrow().as_ref().map(|broken| &*broken.file))
        )
    }

    fn subject(&self, file: Option<&Path>) -> String {
        self.running_files.subject(file, &self.state.running.borrow(), self.state.settings.workspace)
    }

    async fn finish(mut self, mut outcome: anyhow::Result<()>) -> Summary {
        while let Some(Some(session)) = self.arrivals.next().now_or_never() {
            self.workers.push(session);
        }
        let drained = timeout(DRAIN, async { self.workers.by_ref().collect::<Vec<_>>().await }).await;
        if self.has_ended {
            let drained = drained.map_err(|_| anyhow!("a worker's last facts could not be read"));
            let drained = drained.and_then(|outcomes| outcomes.into_iter().collect());
            outcome = outcome.and(drained.map_err(|error| self.broke(error)));
        }
        if let Some(error) = outcome.as_ref().err().filter(|_| !self.common.control.cancel.is_cancelled()) {
            self.event(EventKind::Broken, &format!("{error:#}"));
        }
        self.settle(None);
        for test in self.state.running.take() {
            if !self.has_ended || self.running_files.is_lost(&test.file, &test.project) {
                self.common.sink.borrow_mut().record(&Record::Test(self.results.unfinished(&test)));
            }
        }
        // A run that `bail` ends leaves files out too.
        let files =
            first_of(self.running_files.not_started().map(|file| self.state.settings.workspace.relative(file)), 10);
        if !files.is_empty() {
            self.event(EventKind::Notice, &format!("The run ended before it came to {files}."));
        }
        self.summary.ran_nothing &= self.has_ended && outcome.is_ok();
        self.summary
    }

    fn event(&self, kind: EventKind, message: &str) {
        self.common.sink.borrow_mut().event(kind, message);
    }
}

async fn it_printed(launch: &mut Launch) -> String {
    let printed = launch.printed().await;
    if printed.is_empty() { printed } else { format!(" It printed:\n{printed}") }
}
