//! One editor's session: the way from `launch` to an open replay, and the requests that need none.

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::bail;
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use tokio_util::sync::CancellationToken;

use super::breakpoints::{Breakpoints, exception_filters};
use super::dialect::Dialect;
use super::launch::{Launch, Start, Subject};
use super::notices;
use super::player::{Player, THREAD};
use super::requests::{Exchange, arguments, say};
use super::rerun_context::RerunContext;
use crate::capture::{self, Control};
use crate::dap::{Command, Failure, Outbox, Request, wire};
use crate::replay::timeline::{Direction, Timeline};

pub struct Session {
    outbox: Outbox,
    root: Option<PathBuf>,
    dialect: Dialect,
    breakpoints: Breakpoints,
    /// The editor has sent its first breakpoints.
    is_configured: bool,
    stage: Stage,
}

enum Stage {
    New,
    Initialized,
    Launched(Box<Launch>),
    Recording { run: LocalBoxFuture<'static, Recorded>, cancel: CancellationToken, start: Start },
    Open(Box<Player>),
    Ended,
}

#[derive(Debug, thiserror::Error)]
#[error("The test is still being recorded. Wait, or end the session.")]
struct StillRecording;

pub type Recorded = anyhow::Result<(Timeline, RerunContext)>;

impl Session {
    pub fn new(outbox: Outbox, root: Option<PathBuf>) -> Self {
        let (dialect, breakpoints) = Default::default();
        Self { outbox, root, dialect, breakpoints, is_configured: false, stage: Stage::New }
    }

    /// Answers one request. It breaks when the editor has disconnected. `control` ends any second run that it takes.
    pub async fn handle(&mut self, request: &Request, control: &Control) -> ControlFlow<()> {
        let command = request.command.as_str();
        if command == wire::Disconnect::NAME {
            self.end().await;
            self.outbox.reply(request, wire::Empty {});
            return ControlFlow::Break(());
        }
        if matches!(self.stage, Stage::New) != (command == wire::Initialize::NAME) {
            self.outbox.refuse(request, "`initialize` must be the first request, and comes only once.", Failure::Quiet);
        } else if command == wire::Terminate::NAME {
            self.end().await;
            self.outbox.reply(request, wire::Empty {});
            self.outbox.event(wire::Terminated {});
        } else if let Err(error) = self.answer(request, control).await {
            let failure = match command {
                wire::Launch::NAME | wire::Attach::NAME => Failure::Shown,
                _ if error.is::<StillRecording>() => Failure::NotStopped,
                _ => Failure::Quiet,
            };
            self.outbox.refuse(request, &format!("{error:#}"), failure);
        } else if let Err(error) = self.start_when_ready(control).await {
            self.fail(&format!("{error:#}")).await;
        }
        ControlFlow::Continue(())
    }

    async fn answer(&mut self, request: &Request, control: &Control) -> anyhow::Result<()> {
        match request.command.as_str() {
            wire::Initialize::NAME => {
                self.reply(request, |session, editor: wire::Initialize| {
                    (session.dialect, session.stage) = (Dialect::of(&editor), Stage::Initialized);
                    Ok(capabilities())
                })?;
                self.outbox.event(wire::Initialized {});
                Ok(())
            }
            wire::Launch::NAME => self.reply(request, Self::launch),
            wire::SetBreakpoints::NAME => self.reply(request, Self::set_breakpoints),
            wire::SetDataBreakpoints::NAME => self.reply(request, |session, asked: wire::SetDataBreakpoints| {
                let breakpoints = session.breakpoints.set_data(asked.breakpoints);
                session.stage.player().iter().try_for_each(|player| session.breakpoints.data.bind(&player.timeline))?;
                breakpoints
                    .iter()
                    .flat_map(|one| &one.message)
                    .for_each(|text| say(&session.outbox, "console", &format!("Data breakpoint: {text}")));
                Ok(wire::Breakpoints { breakpoints })
            }),
            wire::SetExceptionBreakpoints::NAME => {
                self.reply(request, |session, asked: wire::SetExceptionBreakpoints| {
                    Ok(wire::ExceptionBreakpoints { breakpoints: Some(session.breakpoints.set_filters(asked.filters)) })
                })
            }
            wire::ConfigurationDone::NAME => self.reply(request, |session, _: wire::ConfigurationDone| {
                session.is_configured = true;
                Ok(wire::Empty {})
            }),
            wire::Threads::NAME => self.reply(request, |session, _: wire::Threads| {
                let name = session.stage.player().map_or("vitrace".into(), |player| player.title());
                Ok(wire::ThreadList { threads: vec![wire::Thread { id: THREAD, name }] })
            }),
            wire::Attach::NAME => bail!("vitrace attaches to nothing. Use `launch`, with `test` or `replay`."),
            _ => {
                let (outbox, breakpoints) = (&self.outbox, &mut self.breakpoints);
                Exchange { request, outbox, player: self.stage.player()?, breakpoints, control }.answer().await
            }
        }
    }

    fn reply<C: Command>(
        &mut self,
        request: &Request,
        answer: impl FnOnce(&mut Self, C) -> anyhow::Result<C::Reply>,
    ) -> anyhow::Result<()> {
        let reply = answer(self, arguments(request)?)?;
        self.outbox.reply(request, reply);
        Ok(())
    }

    /// It is answered before anything is recorded, since editors allow it only seconds.
    fn launch(&mut self, request: wire::Launch) -> anyhow::Result<wire::Empty> {
        if !matches!(self.stage, Stage::Initialized) {
            bail!("This session has already been launched. Start another one.");
        }
        self.stage = Stage::Launched(Box::new(Launch::new(request, self.root.as_deref())?));
        Ok(wire::Empty {})
    }

    fn set_breakpoints(&mut self, request: wire::SetBreakpoints) -> anyhow::Result<wire::Breakpoints> {
        let origin = self.breakpoints.set(request, self.dialect)?;
        match &self.stage {
            Stage::Open(player) => self.breakpoints.bind(&origin, &player.timeline, &player.rerun_context.workspace),
            Stage::Launched(launch) if let Subject::Replay(timeline) = &launch.subject => {
                self.breakpoints.bind(&origin, timeline, &launch.rerun_context.workspace);
            }
            _ => {}
        }
        Ok(wire::Breakpoints { breakpoints: self.breakpoints.describe(&origin, self.dialect) })
    }

    /// `launch` and `configurationDone` come in either order, and the later one starts the session.
    async fn start_when_ready(&mut self, control: &Control) -> anyhow::Result<()> {
        match std::mem::replace(&mut self.stage, Stage::Ended) {
            Stage::Launched(launch) if self.is_configured => match *launch {
                Launch { rerun_context, subject: Subject::Replay(timeline), start } => {
                    self.open(*timeline, rerun_context, start, control).await?
                }
                Launch { rerun_context, subject: Subject::Test(path), start } => {
                    self.record(path, rerun_context, start)
                }
            },
            other => self.stage = other,
        }
        Ok(())
    }

    fn record(&mut self, test: PathBuf, rerun_context: RerunContext, start: Start) {
        let verb = if start == Start::Nowhere { "Running" } else { "Recording" };
        say(&self.outbox, "console", &format!("{verb} {} …", rerun_context.workspace.relative(&test)));
        let request = capture::Request {
            base: rerun_context.workspace.root().into(),
            tests: vec![test],
            run: rerun_context.options.clone(),
            explain_failures: start != Start::Nowhere,
            ..capture::Request::default()
        };
        let control = Control::default();
        let cancel = control.cancel.clone();
        let run = async move {
            Ok((
                Timeline::open_lazily(capture::run(&rerun_context.workspace, &request, &control).await?)?,
                rerun_context,
            ))
        };
        self.stage = Stage::Recording { run: run.boxed_local(), cancel, start };
    }

    /// Waits for the capture, for ever if none is running. It is safe to cancel.
    pub async fn recorded(&mut self) -> Recorded {
        match &mut self.stage {
            Stage::Recording { run, .. } => run.await,
            _ => std::future::pending().await,
        }
    }

    pub async fn open_recorded(&mut self, recorded: Recorded, control: &Control) {
        let Stage::Recording { start, .. } = std::mem::replace(&mut self.stage, Stage::Ended) else { return };
        let opened = async {
            let (timeline, rerun_context) = recorded?;
            self.open(timeline, rerun_context, start, control).await
        };
        if let Err(error) = opened.await {
            self.fail(&format!("{error:#}")).await;
        }
    }

    async fn open(
        &mut self,
        timeline: Timeline,
        rerun_context: RerunContext,
        start: Start,
        control: &Control,
    ) -> anyhow::Result<()> {
        let name = rerun_context.workspace.relative(&timeline.replay.path);
        say(&self.outbox, "console", &notices::on_opening(&timeline.replay, &name));
        if start == Start::Nowhere {
            self.outbox.event(wire::Exited { exit_code: timeline.replay.exit() as i64 });
            self.outbox.event(wire::Terminated {});
            return Ok(());
        }
        if timeline.is_empty() {
            bail!("{name} holds no fact and no failure to step through. Record code that the test runs.");
        }
        for breakpoint in self.breakpoints.bind_all(&timeline, &rerun_context.workspace, self.dialect) {
            breakpoint.message.iter().for_each(|problem| say(&self.outbox, "console", problem));
            self.outbox.event(wire::BreakpointChanged { reason: "changed".into(), breakpoint });
        }
        let mut first = timeline.first_failure().filter(|_| start == Start::Failure);
        if first.is_none() && start != Start::Entry {
            let problems = self
                .breakpoints
                .prepare(&timeline, rerun_context.is_own_run.then_some((&rerun_context, control)))
                .await;
            first = self.breakpoints.first_halt(&timeline);
            let logs = self.breakpoints.logs(0..=first.unwrap_or(timeline.start()));
            problems.iter().chain(&logs).for_each(|line| say(&self.outbox, "console", line));
        }
        let at = first.unwrap_or_else(|| timeline.start());
        let player = Player::new(timeline, rerun_context, at, self.dialect)?;
        let stopped =
            player.stopped(if first.is_some() { "breakpoint" } else { "entry" }, &self.breakpoints, Direction::Forward);
        if self.dialect.misses_first_stop {
            self.outbox.event(stopped.clone());
        }
        self.outbox.event(stopped);
        self.stage = Stage::Open(Box::new(player));
        Ok(())
    }

    /// Ends the session's work. A capture is cancelled, and awaited so that its processes are gone.
    pub async fn end(&mut self) {
        if let Stage::Recording { run, cancel, .. } = std::mem::replace(&mut self.stage, Stage::Ended) {
            cancel.cancel();
            let _ = run.await;
        }
    }

    /// Tells the editor why the session is over.
    pub async fn fail(&mut self, why: &str) {
        self.end().await;
        say(&self.outbox, "important", why);
        self.outbox.event(wire::Terminated {});
    }
}

impl Stage {
    fn player(&mut self) -> anyhow::Result<&mut Player> {
        match self {
            Self::Open(player) => Ok(player),
            Self::Recording { .. } => bail!(StillRecording),
            Self::Ended => bail!("This session has ended. Start another one."),
            _ => bail!("No replay is open. Send `launch` and `configurationDone` first."),
        }
    }
}

fn capabilities() -> wire::Capabilities {
    wire::Capabilities {
        supports_configuration_done_request: Some(true),
        supports_step_back: Some(true),
        supports_stepping_granularity: Some(true),
        supports_evaluate_for_hovers: Some(true),
        supports_clipboard_context: Some(true),
        supports_exception_info_request: Some(true),
        supports_delayed_stack_trace_loading: Some(true),
        supports_terminate_request: Some(true),
        supports_conditional_breakpoints: Some(true),
        supports_hit_conditional_breakpoints: Some(true),
        supports_log_points: Some(true),
        supports_data_breakpoints: Some(true),
        exception_breakpoint_filters: Some(exception_filters()),
    }
}
