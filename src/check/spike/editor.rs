//! Sets a breakpoint by source path through js-debug, as an editor does, and waits for it to stop there.

use std::cell::{OnceCell, RefCell};
use std::path::Path;

use anyhow::Context;

use super::pause::{PauseState, wait_for};
use super::result::Finding;
use super::subject::Subject;
use crate::breakpoints::adapter::Adapter;
use crate::check::observe;
use crate::dap::{Attach, Notice, Server, Session, wire};
use crate::engine::{Engine, Needs, RunState, WorkerSession};
use crate::facts::Frame;

struct Editor<'a> {
    subject: &'a Subject<'a>,
    server: &'a Server,
    pause: OnceCell<PauseState>,
    /// What js-debug last said of the breakpoint.
    breakpoint: RefCell<Option<wire::Breakpoint>>,
}

impl Engine for Editor<'_> {
    fn needs(&self) -> Needs {
        observe::needs()
    }

    fn attach<'a>(&'a self, state: &'a RunState<'a>, address: String) -> WorkerSession<'a> {
        Box::pin(async move {
            match self.pause.get() {
                Some(_) => observe::run_to_end(state, &address).await,
                None => self.debug(address).await,
            }
        })
    }
}

impl Editor<'_> {
    async fn debug(&self, websocket_address: String) -> anyhow::Result<()> {
        let (file, stop) = (&self.subject.source().path, &self.subject.stop.stop);
        let line = wire::SourceBreakpoint { line: stop.line, column: Some(stop.column), ..Default::default() };
        let breakpoints = vec![wire::SetBreakpoints::in_file(file, vec![line])];
        let attach =
            Attach { websocket_address, cwd: self.subject.workspace.root().into(), breakpoints, ..Attach::default() };
        let mut session = self.server.attach(&attach).await?;
        loop {
            let event = match session.next().await? {
                Notice::Event(event) if event.is::<wire::Terminated>() => return Ok(()),
                Notice::Event(event) => event,
                // A thread that the test started waits until it has had a session.
                Notice::Child(child) => {
                    drop(child.open(&[]).await);
                    continue;
                }
            };
            if let Some(changed) = event.body::<wire::BreakpointChanged>()? {
                self.breakpoint.replace(Some(changed.breakpoint));
            }
            let Some(stopped) = event.body::<wire::Stopped>()? else { continue };
            let thread_id = stopped.thread_id.unwrap_or_default();
            let is_hit = stopped.hit_breakpoint_ids.is_some_and(|ids| !ids.is_empty());
            if is_hit {
                let _ = self.pause.set(self.look(&session, thread_id).await?);
                session.client.request(&wire::SetBreakpoints::in_file(file, Vec::new())).await?;
            }
            session.client.request(&wire::Continue { thread_id }).await?;
            if is_hit {
                return Ok(());
            }
        }
    }

    async fn look(&self, Session { client, .. }: &Session, thread_id: i64) -> anyhow::Result<PauseState> {
        let stack = client.request(&wire::StackTrace { thread_id, start_frame: None, levels: Some(1) }).await?;
        let top = stack.stack_frames.into_iter().next().context("js-debug stopped with no frame")?;
        let scopes = client.request(&wire::Scopes { frame_id: top.id }).await?.scopes;
        let variables_reference = scopes.first().context("js-debug stopped with no scope")?.variables_reference;
        let variables = client.request(&wire::Variables { variables_reference, ..Default::default() }).await?.variables;
        let file =
            top.source.and_then(|source| source.path).map(|path| self.subject.workspace.relative(Path::new(&path)));
        // js-debug lists `this` in every function, also where there is none.
        let is_real = |variable: &wire::Variable| {
            self.subject.declares(&variable.name) || (variable.name == "this" && variable.variables_reference > 0)
        };
        Ok(PauseState {
            frame: file.map(|file| Frame {
                function: top.name,
                file,
                line: top.line,
                column: top.column,
                is_async: false,
            }),
            variables: variables.into_iter().filter(is_real).map(|variable| variable.name).collect(),
        })
    }
}

pub async fn observe(subject: &Subject<'_>, adapter: &Adapter) -> anyhow::Result<Finding> {
    let started = subject.control.cancel.run_until_cancelled(Server::start(&subject.node.path, &adapter.path)).await;
    let server = started.context("It was interrupted.")??;
    let editor = Editor { subject, server: &server, pause: OnceCell::new(), breakpoint: RefCell::default() };
    let ending = wait_for(subject, &editor, || editor.pause.get().is_some()).await;
    let Editor { pause, breakpoint, .. } = editor;
    server.end().await?;
    Ok(match pause.get() {
        Some(pause) => pause.finding(subject, "js-debug, the debugger of VS Code and other editors, stopped"),
        None => {
            let bound =
                match breakpoint.take().filter(|breakpoint| breakpoint.verified).and_then(|breakpoint| breakpoint.line)
                {
                    Some(line) => format!("It put the breakpoint at line {line}."),
                    None => "It never found a place for the breakpoint.".into(),
                };
            Finding::fail("js-debug did not stop.").noting([bound]).noting(ending?)
        }
    })
}
