//! One js-debug for a whole capture: what it can be asked for, its start and its end.

use std::cell::OnceCell;
use std::path::Path;
use std::rc::Rc;

use anyhow::Context;
use futures::future::LocalBoxFuture;

use super::adapter::{self, Adapter};
use super::session::debug;
use crate::breakpoints::bind::Binder;
use crate::dap::Server;
use crate::engine::{CheckedStop, Engine, Needs, RunState, Sink, WorkerSession};
use crate::facts::{EventKind, Reason, Refusal, StopKind};
use crate::workspace::Node;

pub struct JsDebug {
    adapter: Result<Adapter, Refusal>,
    server: OnceCell<Server>,
    binder: Rc<Binder>,
}

impl JsDebug {
    /// Looks for js-debug at `place`, or in the usual ones.
    pub fn new(place: Option<&Path>) -> Self {
        // js-debug's breakpoints compile a module's next load as soon as it is parsed.
        let binder = Rc::new(Binder::keeping_plain_bytecode());
        Self { adapter: adapter::find(place), server: OnceCell::new(), binder }
    }

    pub fn unsupported(option: &str) -> Refusal {
        let message = format!("{option} does not work with --via dap, which takes only --at. Leave out --via dap.");
        Refusal::new(Reason::Usage, message)
    }
}

impl Engine for JsDebug {
    fn needs(&self) -> Needs {
        Needs { inspector: true, one_file_at_a_time: true, ..Needs::default() }
    }

    fn check(&self, stops: &[CheckedStop]) -> Result<(), Refusal> {
        stops.iter().try_for_each(|checked| match checked.stop.kind {
            StopKind::At => Ok(()),
            StopKind::Trace => Err(Self::unsupported("--trace")),
            StopKind::Throw => Err(Self::unsupported("--on-throw")),
        })?;
        self.adapter.clone().map(drop)
    }

    fn start<'a>(&'a self, node: &'a Node) -> LocalBoxFuture<'a, anyhow::Result<()>> {
        Box::pin(async {
            let Adapter { path, .. } = self.adapter.clone()?;
            let refusal = |error| {
                let message = format!("{error}\nName js-debug's dapDebugServer.js with --adapter.");
                Refusal::new(Reason::AdapterMissing, message).with("adapter", path.to_string_lossy())
            };
            let server = Server::start(&node.path, &path).await.map_err(refusal)?;
            self.server.get_or_init(|| server);
            Ok(())
        })
    }

    fn attach<'a>(&'a self, state: &'a RunState<'a>, address: String) -> WorkerSession<'a> {
        Box::pin(async {
            debug(state, self.binder.clone(), self.server.get().context("js-debug was not started")?, address).await
        })
    }

    fn end<'a>(self: Box<Self>, sink: &'a dyn Sink) -> LocalBoxFuture<'a, ()> {
        Box::pin(async {
            if let Some(server) = self.server.into_inner()
                && let Err(error) = server.end().await
            {
                sink.log(EventKind::Broken, &format!("js-debug could not be ended: {error}."));
            }
        })
    }
}
