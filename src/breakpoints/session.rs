//! The debugger of a capture: it binds the stops in each script that one worker loads.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::Instant;

use super::bind::{self, Binder};
use super::facts::FactReader;
use super::install::{file_index_of, install_probe, succeeded};
use super::plan::BreakpointPlan;
use super::probe::{Call, PAUSE_URL};
use super::scripts::{Script, Scripts};
use super::watched;
use super::worker::{self, Debugger, Worker, WorkerEvent, explain_closing};
use crate::cdp::protocol::*;
use crate::cdp::{self, Connection};
use crate::engine::{CheckedStop, RunState};
use crate::facts::EventKind;

/// What a pause costs the worker beyond the time that we take to answer it.
pub const PAUSE_ALLOWANCE_MS: f64 = 10.0;

/// Connects to a waiting worker, and keeps the facts that arrived even if `run` fails.
pub async fn with_session<'a>(
    state: &'a RunState<'a>,
    binder: Rc<Binder>,
    address: String,
    run: impl AsyncFnOnce(&mut Session<'a>) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut connection = Connection::open(&address).await?;
    let file_index = file_index_of(state, &mut connection).await?;
    let mut session = Session {
        state,
        binder: binder.clone(),
        worker: Worker {
            state,
            connection,
            scripts: Scripts::default(),
            facts: FactReader::new(state, binder, file_index),
        },
        newest: None,
        unbound: Vec::new(),
        bound: Vec::new(),
        defined: HashSet::new(),
        breakpoints: Vec::new(),
    };
    let outcome = run(&mut session).await;
    // What came in while a reply was awaited is still good.
    while let Some(event) = session.worker.connection.queued_event() {
        if let Event::BindingCalled(payload) = event {
            session.worker.facts.take(&payload, &session.worker.scripts)?;
        }
    }
    if outcome.is_err() {
        state.broken_file.replace(session.worker.facts.file);
    }
    outcome.map_err(explain_closing)
}

pub struct Session<'a> {
    pub state: &'a RunState<'a>,
    pub binder: Rc<Binder>,
    pub worker: Worker<'a>,
    /// The script that was parsed last, if that was since the last pause.
    newest: Option<Rc<Script>>,
    /// Scripts that were parsed since the last pause. Binding waits for a pause, since it is a race without one.
    unbound: Vec<Rc<Script>>,
    /// The scripts that have breakpoints.
    bound: Vec<Rc<Script>>,
    /// The plans that the probe knows.
    defined: HashSet<usize>,
    pub breakpoints: Vec<ActiveBreakpoint>,
}

pub struct ActiveBreakpoint {
    pub id: String,
    pub location: Location,
    pub plan_id: usize,
    pub plan: Rc<BreakpointPlan>,
}

impl<'a> Debugger<'a> for Session<'a> {
    fn worker(&mut self) -> &mut Worker<'a> {
        &mut self.worker
    }

    async fn handle(&mut self, event: WorkerEvent) -> anyhow::Result<()> {
        match event {
            WorkerEvent::NewScript(script) => self.add_script(script),
            WorkerEvent::Paused(paused) => self.paused(&paused).await?,
        }
        Ok(())
    }
}

impl Session<'_> {
    pub async fn run(&mut self) -> anyhow::Result<()> {
        self.prepare().await?;
        worker::run(self).await?;
        self.check_none_ran_unbound();
        Ok(())
    }

    pub async fn prepare(&mut self) -> anyhow::Result<()> {
        let state = self.state;
        let watched = watched::pattern(state.settings.stops, state.invocation.tool().is_some());
        let is_first =
            install_probe(self.state, self.worker.facts.file_index, &mut self.worker.connection, &watched).await?;
        // V8 does not pause before a blackboxed script, so this narrows the pauses to scripts that may have a stop.
        let patterns = vec![format!("^(?!{PAUSE_URL}$)(?!.*(?:{watched}))")];
        let narrowed = self.worker.connection.send(SetBlackboxPatterns { patterns, skip_anonymous: true }).await?;
        if state.settings.stops.iter().any(|stop| stop.place.is_some()) {
            self.worker
                .connection
                .call(SetInstrumentationBreakpoint { instrumentation: "beforeScriptExecution" })
                .await?;
        }
        self.worker.connection.reply(narrowed).await?;

        // A worker that is used again has its modules already.
        while let Some(event) = self.worker.connection.queued_event() {
            if matches!(event, Event::ScriptParsed(_))
                && let Some(WorkerEvent::NewScript(script)) = self.worker.take(event).await?
            {
                self.add_script(script);
            }
        }
        for script in &self.unbound {
            script.paused_on_load.set(true);
            if is_first || !self.binder.knows(script) {
                let reason = "a stop's file was loaded before the debugger could attach";
                let stops = bind::stops_in(state.settings, script).into_iter().map(|(stop, ..)| stop);
                self.binder.missed_hits.report_stops(stops, reason, state.sink);
            }
        }
        self.bind_new_scripts().await?;
        state.sink.log(EventKind::Attached, "A worker is attached.");
        Ok(())
    }

    pub fn add_script(&mut self, script: Rc<Script>) {
        self.newest = Some(script.clone());
        let is_copied =
            |stop: &CheckedStop| stop.place.as_ref().is_some_and(|(source, _)| script.is_unnamed_copy_of(source));
        let copied = self.state.settings.stops.iter().enumerate().filter(|(_, stop)| is_copied(stop));
        let reason = "a custom environment runs a stop's file where no debugger sees it";
        self.binder.missed_hits.report_stops(copied.map(|(index, _)| index), reason, self.state.sink);
        if script.may_matter(self.state.settings) {
            self.unbound.push(script);
        }
    }

    pub async fn paused(&mut self, paused: &Paused) -> anyhow::Result<()> {
        let since = Instant::now();
        if let Some(script) = self.newest.take().filter(|_| self.worker.is_load_pause(paused)) {
            script.paused_on_load.set(true);
        }
        self.bind_new_scripts().await?;
        let top = paused.call_frames.first().filter(|_| paused.hit_breakpoints.is_empty());
        if let Some(script) = top.and_then(|top| self.worker.scripts.get(&top.location.script_id)) {
            script.paused_on_load.set(true);
        }
        let is_spent =
            |set: &mut ActiveBreakpoint| set.plan.stops().all(|stop| self.worker.facts.capped.contains(&stop));
        for set in self.breakpoints.extract_if(.., is_spent).collect::<Vec<_>>() {
            self.worker.connection.post(RemoveBreakpoint { breakpoint_id: set.id }).await?;
        }
        let cost = since.elapsed().as_secs_f64() * 1000.0 + PAUSE_ALLOWANCE_MS;
        self.worker.connection.post(Call::Paused(cost).evaluate()).await?;
        Ok(())
    }

    async fn bind_new_scripts(&mut self) -> anyhow::Result<()> {
        for script in std::mem::take(&mut self.unbound) {
            match self.bind(&script).await {
                // V8 has already collected the script, so it will not run again.
                Err(error)
                    if matches!(error.downcast_ref(), Some(cdp::Error::Refused { .. }))
                        && script.paused_on_load.get() => {}
                outcome => outcome?,
            }
        }
        Ok(())
    }

    async fn bind(&mut self, script: &Rc<Script>) -> anyhow::Result<()> {
        let state = self.state;
        let ids = bind::plans_of(state, &self.binder, &mut self.worker.connection, script).await?;
        let plans: Vec<_> = ids.filter_map(|id| Some((id, self.binder.plan(id)?))).collect();
        if plans.is_empty() {
            return Ok(());
        }
        self.set_breakpoints(&script.parsed.script_id, plans).await?;
        self.bound.push(script.clone());
        Ok(())
    }

    async fn set_breakpoints(
        &mut self,
        script_id: &str,
        plans: Vec<(usize, Rc<BreakpointPlan>)>,
    ) -> anyhow::Result<()> {
        let location_of = |plan: &BreakpointPlan| Location {
            script_id: script_id.to_owned(),
            line_number: plan.position.line,
            column_number: plan.position.column,
        };
        let new = plans.iter().filter(|(id, _)| self.defined.insert(*id));
        let define = Call::Define(new.map(|(id, plan)| (*id, &plan.for_probe)).collect());
        let defined = self.worker.connection.send(define.evaluate()).await?;
        let mut asked = Vec::new();
        for (id, plan) in &plans {
            let condition = Some(Call::Hit(*id, &plan.for_probe).script());
            let breakpoint = SetBreakpoint { location: location_of(plan), condition };
            asked.push(self.worker.connection.send(breakpoint).await?);
        }
        succeeded(self.worker.connection.reply(defined).await?)?;
        for ((plan_id, plan), pending) in plans.into_iter().zip(asked) {
            let Breakpoint { breakpoint_id: id, actual_location: location } =
                self.worker.connection.reply(pending).await?;
            if location == location_of(&plan) {
                self.breakpoints.push(ActiveBreakpoint { id, location, plan_id, plan });
            } else {
                self.worker.connection.post(RemoveBreakpoint { breakpoint_id: id }).await?;
                self.binder.missed_hits.report_stops(plan.stops(), "V8 moved a breakpoint elsewhere", self.state.sink);
            }
        }
        Ok(())
    }

    /// A script that V8 did not pause before may have run before its breakpoints were set, and that must not pass in silence.
    pub fn check_none_ran_unbound(&self) {
        for script in self.bound.iter().chain(&self.unbound).filter(|script| !script.paused_on_load.get()) {
            let state = self.state;
            let stops = bind::stops_in(state.settings, script);
            if stops.is_empty() {
                continue;
            }
            let loaded = script.path().map(|path| state.settings.workspace.relative(path)).unwrap_or_default();
            let problem = match script.map() {
                None => format!("{loaded} was loaded with no source map, and could not be paused to set breakpoints"),
                Some(_) => {
                    format!("a stop's file was loaded as {loaded}, which could not be paused to set breakpoints")
                }
            };
            self.binder.missed_hits.report_stops(stops.into_iter().map(|(stop, ..)| stop), &problem, state.sink);
        }
    }
}
