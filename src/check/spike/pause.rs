//! Sets a breakpoint by URL pattern over raw CDP before the module loads, and waits for V8 to pause there.

use std::cell::{OnceCell, RefCell};
use std::path::Path;
use std::time::{Duration, Instant};

use super::Verdict;
use super::load::Load;
use super::result::{Finding, quoted};
use super::subject::Subject;
use crate::breakpoints::scripts::script_name;
use crate::breakpoints::watched::file_pattern;
use crate::breakpoints::worker::{Worker, WorkerEvent};
use crate::capture::Control;
use crate::cdp::protocol::{CallFrame, GetProperties, RemoveBreakpoint, SetBreakpointByUrl};
use crate::check::observe::{self, faults};
use crate::engine::{Engine, Needs, RunState, WorkerSession};
use crate::facts::Frame;
use crate::source::{Position, ScriptMap};

const PAUSE_WAIT: Duration = Duration::from_secs(60);

/// Where a debugger stopped, and what it could see.
pub struct PauseState {
    /// `None` where the place is not in the workspace's source.
    pub frame: Option<Frame>,
    pub variables: Vec<String>,
}

impl PauseState {
    /// `stopped` starts the sentence, as "The test stopped" does.
    pub fn finding(&self, subject: &Subject, stopped: &str) -> Finding {
        let Some(frame) = &self.frame else {
            return Finding::fail(format!("{stopped} in compiled code that leads back to no source file."));
        };
        let (place, stop) = (format!("{}:{}", frame.file, frame.line), &subject.stop.stop);
        let finding = match (subject.is_at_stop(frame), self.variables.is_empty()) {
            (false, _) => Finding::fail(format!("{stopped} at `{place}`, and not at `{}:{}`.", stop.file, stop.line)),
            (true, true) => Finding::fail(format!(
                "{stopped} at `{place}`, but no variable is in scope. Choose a line that has one."
            )),
            (true, false) => Finding::new(Verdict::Pass, format!("{stopped} at `{place}`, in `{}`.", frame.function))
                .noting([format!("The variables there are {}.", quoted(&self.variables))]),
        };
        finding.with("file", &frame.file).with("line", frame.line).with("variables", &self.variables)
    }
}

/// Runs the test under a debugger that waits for a pause. Without one in time, the run is ended.
pub async fn wait_for(
    subject: &Subject<'_>,
    engine: &dyn Engine,
    has_paused: impl Fn() -> bool,
) -> anyhow::Result<Vec<String>> {
    let control = Control { cancel: subject.control.cancel.child_token(), ..subject.control.clone() };
    let give_up = async {
        tokio::time::sleep(PAUSE_WAIT).await;
        if !has_paused() {
            control.cancel.cancel();
        }
        std::future::pending().await
    };
    let replay = tokio::select! {
        replay = subject.observe(engine, &control) => replay?,
        never = give_up => never,
    };
    let mut notes = match control.cancel.is_cancelled() {
        true => vec![format!("The run was ended after {} s.", PAUSE_WAIT.as_secs())],
        false if replay.complete => vec!["The test ran to its end.".into()],
        false => faults(&replay),
    };
    notes.extend(replay.describe_spawns());
    Ok(notes)
}

struct PauseCheck<'a> {
    subject: &'a Subject<'a>,
    load: &'a Load,
    started: Instant,
    pause: OnceCell<(PauseState, Position, Duration)>,
    breakpoints: RefCell<Vec<String>>,
}

impl Engine for PauseCheck<'_> {
    fn needs(&self) -> Needs {
        observe::needs()
    }

    fn attach<'a>(&'a self, state: &'a RunState<'a>, address: String) -> WorkerSession<'a> {
        Box::pin(async move {
            if self.pause.get().is_some() {
                return observe::run_to_end(state, &address).await;
            }
            let mut worker = observe::attach(state, &address).await?;
            self.set_breakpoints(&mut worker).await?;
            observe::follow(worker, async |worker, event| {
                let WorkerEvent::Paused(paused) = event else { return Ok(()) };
                let is_ours = paused.hit_breakpoints.iter().any(|id| self.breakpoints.borrow().contains(id));
                let Some(top) = paused.call_frames.first().filter(|_| is_ours) else { return Ok(()) };
                self.look(worker, top).await
            })
            .await
        })
    }
}

impl PauseCheck<'_> {
    async fn set_breakpoints(&self, worker: &mut Worker<'_>) -> anyhow::Result<()> {
        for planned in &self.load.positions {
            let breakpoint = SetBreakpointByUrl {
                url_regex: file_pattern(Path::new(&script_name(&planned.url))),
                line_number: planned.position.line,
                column_number: Some(planned.position.column),
                condition: None,
            };
            let id = worker.connection.call(breakpoint).await?.breakpoint_id;
            self.breakpoints.borrow_mut().push(id);
        }
        Ok(())
    }

    async fn look(&self, worker: &mut Worker<'_>, top: &CallFrame) -> anyhow::Result<()> {
        let time = self.started.elapsed();
        // The blocks around the line come before their function's own scope. A module's top level counts as one.
        let own = top.scope_chain.iter().position(|scope| matches!(scope.kind.as_str(), "local" | "module"));
        let mut variables = Vec::new();
        for object_id in
            top.scope_chain[..own.map_or(0, |own| own + 1)].iter().filter_map(|scope| scope.object.object_id.clone())
        {
            let properties = worker.connection.call(GetProperties { object_id, own_properties: true }).await?.result;
            variables.extend(
                properties.into_iter().map(|property| property.name).filter(|name| self.subject.declares(name)),
            );
        }
        let position = Position { line: top.location.line_number, column: top.location.column_number };
        let frame =
            worker.scripts.get(&top.location.script_id).and_then(|script| script.frame(position, worker.state).ok());
        let _ = self.pause.set((PauseState { frame, variables }, position, time));
        for breakpoint_id in self.breakpoints.take() {
            worker.connection.post(RemoveBreakpoint { breakpoint_id }).await?;
        }
        Ok(())
    }
}

pub async fn observe(subject: &Subject<'_>, load: &Load) -> anyhow::Result<Finding> {
    let Some(planned) = load.positions.first() else {
        return Ok(Finding::fail("The code that ran has no place for this breakpoint.").noting(load.miss.clone()));
    };
    let check =
        PauseCheck { subject, load, started: Instant::now(), pause: OnceCell::new(), breakpoints: RefCell::default() };
    let ending = wait_for(subject, &check, || check.pause.get().is_some()).await?;
    let script =
        ScriptMap::script_path(&planned.url).map(|script| subject.workspace.relative(&script)).unwrap_or_default();
    let set_at = |Position { line, column }| {
        format!("In the compiled code of `{script}`, the breakpoint is at line {}, column {}", line + 1, column + 1)
    };
    Ok(match check.pause.get() {
        Some((pause, position, time)) => pause
            .finding(subject, "The test stopped")
            .noting([format!("{}. It was hit {:.2} s after Vitest started.", set_at(*position), time.as_secs_f64())])
            .with("generatedLine", position.line + 1)
            .with("pausedAfterMs", time.as_millis() as u64),
        None => Finding::fail("The test did not stop. Choose a line that this test runs in its own thread.")
            .noting([set_at(planned.position) + "."])
            .noting(ending),
    })
}
