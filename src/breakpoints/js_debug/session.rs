//! js-debug and the CDP session on one worker. Both hear of every pause, and a second resume would end the pause after it.
//! So nothing is done until js-debug says that it has stopped, and then one of the two resumes.

use std::rc::Rc;
use std::time::Instant;

use anyhow::{Context, bail};
use serde_json::json;

use super::breakpoints::{self, Breakpoints};
use super::gate;
use crate::breakpoints::bind::Binder;
use crate::breakpoints::install::succeeded;
use crate::breakpoints::session::{PAUSE_ALLOWANCE_MS, Session as CdpSession, with_session};
use crate::breakpoints::worker::WorkerEvent;
use crate::cdp::protocol::{Evaluate, Evaluation, Event, Paused, RemoveBreakpoint, Resume};
use crate::dap::{self, Attach, Notice, wire};
use crate::engine::RunState;
use crate::facts::EventKind;

pub async fn debug<'a>(
    state: &'a RunState<'a>,
    binder: Rc<Binder>,
    server: &dap::Server,
    address: String,
) -> anyhow::Result<()> {
    let attach = Attach {
        websocket_address: address.clone(),
        cwd: state.settings.workspace.root().to_owned(),
        breakpoints: Vec::new(),
        options: options(),
    };
    with_session(state, binder, address, async |cdp| {
        cdp.prepare().await?;
        succeeded(evaluate(cdp, gate::install()).await?)?;
        // js-debug lets the worker run.
        let adapter = server.attach(&attach).await?;
        state.sink.log(EventKind::Attached, "js-debug is attached to the worker.");
        let (breakpoints, pause) = Default::default();
        Session { state, cdp, adapter, breakpoints, pause }.run().await
    })
    .await
}

/// None of these bears on where a breakpoint binds.
fn options() -> serde_json::Map<String, serde_json::Value> {
    let options = [
        // These would change the environment of the processes that a test starts.
        ("autoAttachChildProcesses", json!(false)),
        ("attachExistingChildren", json!(false)),
        // It would step on from a pause that is the CDP session's.
        ("smartStep", json!(false)),
        // What we evaluate has the script's names already.
        ("sourceMapRenames", json!(false)),
        // These cost time, and nothing of them is read.
        ("showAsyncStacks", json!(false)),
        ("outputCapture", json!("std")),
        ("outFiles", json!([])),
    ];
    options.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

async fn evaluate(cdp: &mut CdpSession<'_>, expression: String) -> anyhow::Result<Evaluation> {
    Ok(cdp.worker.connection.call(Evaluate { expression, silent: true }).await?)
}

struct Session<'s, 'a> {
    state: &'a RunState<'a>,
    cdp: &'s mut CdpSession<'a>,
    adapter: dap::Session,
    breakpoints: Breakpoints,
    /// The latest pause that is not dealt with, and when it began.
    pause: Option<(Box<Paused>, Instant)>,
}

impl Session<'_, '_> {
    async fn run(&mut self) -> anyhow::Result<()> {
        self.renew_breakpoints().await?;
        loop {
            self.take_queued().await?;
            let notice = tokio::select! {
                biased;
                event = self.cdp.worker.connection.next_event() => {
                    self.take(event?).await?;
                    continue;
                }
                notice = self.adapter.next() => notice?,
            };
            match notice {
                // A thread that a test starts waits for a session. It is not debugged, as it is not over CDP.
                Notice::Child(child) => drop(tokio::spawn(async { child.open(&[]).await.map(drop) })),
                Notice::Event(event) if event.is::<wire::Terminated>() => {
                    // If it left because the worker died, this says so.
                    self.catch_up().await?;
                    bail!("js-debug left its worker")
                }
                Notice::Event(event) => {
                    if let Some(stopped) = event.body::<wire::Stopped>()?
                        && !self.stopped(&stopped).await?
                    {
                        return Ok(());
                    }
                }
            }
        }
    }

    async fn take(&mut self, event: Event) -> anyhow::Result<()> {
        match self.cdp.worker.take(event).await? {
            None => {}
            Some(WorkerEvent::NewScript(script)) => self.cdp.add_script(script),
            Some(WorkerEvent::Paused(paused)) => {
                if let Some((passed, _)) = self.pause.replace((paused, Instant::now()))
                    && let Some(index) = self.hit_breakpoint(&passed)
                {
                    self.missed(index, "js-debug went on from the line without saying that it had stopped");
                }
            }
        }
        Ok(())
    }

    async fn take_queued(&mut self) -> anyhow::Result<()> {
        while let Some(event) = self.cdp.worker.connection.queued_event() {
            self.take(event).await?;
        }
        Ok(())
    }

    /// Takes all that the worker has sent so far. The two connections keep no common order.
    async fn catch_up(&mut self) -> anyhow::Result<()> {
        evaluate(self.cdp, gate::charge(0.0)).await?;
        self.take_queued().await
    }

    /// Returns whether the worker has more to do.
    async fn stopped(&mut self, stopped: &wire::Stopped) -> anyhow::Result<bool> {
        let thread_id = stopped.thread_id.unwrap_or_default();
        // js-debug answers this only once it has read the script's source map.
        let stack = self.adapter.client.request(&wire::StackTrace { thread_id, start_frame: None, levels: Some(1) });
        self.catch_up().await?;
        let frame = stack.await?.stack_frames.into_iter().next();
        let (paused, since) = self.pause.take().context("js-debug stopped, but its worker had not paused")?;

        if self.cdp.worker.is_last_pause(&paused) {
            self.cdp.check_none_ran_unbound();
            // The worker goes on once both have left, so it closes an inspector that nobody uses.
            return Ok(false);
        }

        let is_its_breakpoint = stopped.hit_breakpoint_ids.as_ref().is_some_and(|ids| !ids.is_empty());
        let collecting = Instant::now();
        if let Some(index) = self.hit_breakpoint(&paused)
            && self.collect(index, frame.as_ref().filter(|_| is_its_breakpoint)).await?
        {
            self.adapter.client.request(&wire::Continue { thread_id }).await?;
            self.charge(collecting, -PAUSE_ALLOWANCE_MS).await?;
        } else {
            self.bind(&paused).await?;
            self.charge(since, PAUSE_ALLOWANCE_MS).await?;
            // Only the session that asked to pause before a script can resume from there.
            self.cdp.worker.connection.post(Resume {}).await?;
        }
        Ok(true)
    }

    async fn charge(&mut self, since: Instant, further_ms: f64) -> anyhow::Result<()> {
        let expression = gate::charge(since.elapsed().as_secs_f64() * 1000.0 + further_ms);
        Ok(self.cdp.worker.connection.post(Evaluate { expression, silent: true }).await?)
    }

    /// The index of the CDP session's breakpoint that paused the worker.
    fn hit_breakpoint(&self, paused: &Paused) -> Option<usize> {
        self.cdp.breakpoints.iter().position(|set| paused.hit_breakpoints.contains(&set.id))
    }

    /// Binds the scripts that are new, first for the CDP session and then in js-debug.
    async fn bind(&mut self, paused: &Paused) -> anyhow::Result<()> {
        let earlier: Vec<_> = self.cdp.breakpoints.iter().map(|set| set.id.clone()).collect();
        self.cdp.paused(paused).await?;
        if self.cdp.breakpoints.iter().any(|set| !earlier.contains(&set.id)) {
            self.renew_breakpoints().await?;
        }
        Ok(())
    }

    async fn renew_breakpoints(&mut self) -> anyhow::Result<()> {
        Ok(self.breakpoints.renew(&self.adapter.client, self.state, self.cdp).await?)
    }

    /// Reads the pass that is due in js-debug's frame, if js-debug has stopped for it and names the right line.
    async fn collect(&mut self, index: usize, frame: Option<&wire::StackFrame>) -> anyhow::Result<bool> {
        let set = &self.cdp.breakpoints[index];
        let Some(position) = breakpoints::source_position(self.state, self.cdp, set) else { return Ok(false) };
        let (file, place) = &position;
        let path = frame.and_then(|frame| frame.source.as_ref()?.path.as_deref()).unwrap_or("no file").as_ref();
        let problem = match frame {
            Some(frame) if file.as_path() == path && frame.line == place.line => {
                let expression = gate::collect(set);
                let request = wire::Evaluate { expression, frame_id: Some(frame.id), context: Some("watch".into()) };
                self.adapter.client.request(&request).await?;
                // Further hits are only counted, which needs no breakpoint of js-debug's.
                if breakpoints::facts_to_record(self.state, set) <= 1 {
                    self.catch_up().await?;
                    self.renew_breakpoints().await?;
                }
                return Ok(true);
            }
            Some(frame) => {
                let shown = self.state.settings.workspace.relative(path);
                format!("js-debug took line {} for {shown}:{}", place.line, frame.line)
            }
            None => format!(
                "js-debug did not stop at line {}, column {}; {}",
                place.line,
                place.column,
                self.breakpoints.fate(&position)
            ),
        };
        // The CDP session also pauses when a stop has passed its last count, and then nothing is due.
        if evaluate(self.cdp, gate::dismiss()).await?.result.description.as_deref() != Some("0") {
            self.missed(index, &problem);
            let breakpoint_id = self.cdp.breakpoints.remove(index).id;
            self.cdp.worker.connection.post(RemoveBreakpoint { breakpoint_id }).await?;
        }
        Ok(false)
    }

    fn missed(&self, index: usize, problem: &str) {
        for stop in self.cdp.breakpoints[index].plan.stops() {
            self.state
                .sink
                .missed(stop, format!("Hits may be missing: {problem}. Leave out --via dap to record this line."));
        }
    }
}
