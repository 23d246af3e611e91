//! One of Vitest's workers as a debugger sees it, and the loop that follows it from its start to its last pause.

use std::rc::Rc;
use std::time::Duration;

use anyhow::bail;
use tokio::time::timeout;

use super::facts::FactReader;
use super::messages::Message;
use super::probe::PAUSE_URL;
use super::scripts::{Script, Scripts};
use crate::cdp::protocol::{Event, GetScriptSource, Paused, Resume, RunIfWaitingForDebugger};
use crate::cdp::{self, Connection};
use crate::engine::{RunState, WorkerLost};

/// A worker that is blocked in a system call answers nothing, and its facts must not wait for that.
const SOURCE_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Worker<'a> {
    pub state: &'a RunState<'a>,
    pub connection: Connection,
    pub scripts: Scripts,
    pub facts: FactReader<'a>,
}

/// What a debugger has to act on. The probe's messages are no part of it, since [`Worker::take`] reads those.
pub enum WorkerEvent {
    NewScript(Rc<Script>),
    Paused(Box<Paused>),
}

/// What [`run`] drives.
pub trait Debugger<'a> {
    fn worker(&mut self) -> &mut Worker<'a>;

    async fn next_event(&mut self) -> Result<Event, cdp::Error> {
        self.worker().connection.next_event().await
    }

    /// A pause ends when this returns.
    async fn handle(&mut self, event: WorkerEvent) -> anyhow::Result<()>;
}

/// Lets a waiting worker run. Ends well only at its last pause, which shows that none of its facts was lost.
pub async fn run<'a>(debugger: &mut impl Debugger<'a>) -> anyhow::Result<()> {
    debugger.worker().connection.post(RunIfWaitingForDebugger {}).await?;
    loop {
        let event = debugger.next_event().await?;
        match debugger.worker().take(event).await? {
            // Closing the connection resumes the worker.
            Some(WorkerEvent::Paused(paused)) if debugger.worker().is_last_pause(&paused) => return Ok(()),
            Some(pause @ WorkerEvent::Paused(_)) => {
                debugger.handle(pause).await?;
                debugger.worker().connection.post(Resume {}).await?;
            }
            Some(script) => debugger.handle(script).await?,
            None => {}
        }
    }
}

/// A connection that closes before the last pause means that the worker died.
pub fn explain_closing(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref() {
        Some(cdp::Error::Closed) => WorkerLost::Died.into(),
        _ => error,
    }
}

impl Worker<'_> {
    pub async fn take(&mut self, event: Event) -> anyhow::Result<Option<WorkerEvent>> {
        Ok(match event {
            Event::BindingCalled(payload) => {
                self.take_message(&payload).await?;
                None
            }
            // A vm pool runs a compiled script again, and V8 announces it again. It still has its breakpoints.
            Event::ScriptParsed(parsed) if self.scripts.get(&parsed.script_id).is_some() => None,
            Event::ScriptParsed(parsed) => Some(WorkerEvent::NewScript(self.scripts.add(*parsed))),
            Event::Paused(paused) => Some(WorkerEvent::Paused(paused)),
            Event::WaitingForDisconnect => bail!(WorkerLost::Exited),
        })
    }

    /// A frame's line is checked against its script's text, which is fetched for that.
    async fn take_message(&mut self, payload: &str) -> anyhow::Result<()> {
        let message = Message::parse(payload)?;
        if let Message::Stack(_, frames, _) = &message {
            for script in frames.iter().filter_map(|frame| self.scripts.named(&frame.script)) {
                if script.text.get().is_none() && script.may_matter(self.state.settings) && script.map().is_some() {
                    let asked = self.connection.call(GetScriptSource { script_id: script.parsed.script_id.clone() });
                    let answer = timeout(SOURCE_TIMEOUT, asked).await.ok().and_then(Result::ok);
                    script.text.get_or_init(|| answer.map(|answer| answer.script_source));
                }
            }
        }
        self.facts.take_parsed(message, &self.scripts)
    }

    /// Whether the probe paused because the worker is about to close its inspector.
    pub fn is_last_pause(&self, paused: &Paused) -> bool {
        self.is_paused_in("leave", paused)
    }

    /// Whether the probe paused because Node has compiled a CommonJS file, and not yet run it.
    pub fn is_load_pause(&self, paused: &Paused) -> bool {
        self.is_paused_in("load", paused)
    }

    fn is_paused_in(&self, function: &str, paused: &Paused) -> bool {
        let top = paused.call_frames.first().filter(|top| top.function_name == function);
        top.and_then(|top| self.scripts.get(&top.location.script_id))
            .is_some_and(|script| script.parsed.url == PAUSE_URL)
    }
}
