//! The recorder as a capture sees it.

use std::cell::RefCell;
use std::collections::HashMap;

use anyhow::Context;
use futures::StreamExt;
use futures::future::LocalBoxFuture;
use futures::stream::{self, LocalBoxStream};

use super::files;
use super::listener::PipeListener;
use super::shared::Shared;
use super::worker::Worker;
use crate::engine::{Engine, Needs, RunState, WorkerSession};
use crate::vitest::{Report, Run, Runtime, WorkerSetup};
use crate::workspace::Node;

/// With no stops, it records everything.
#[derive(Default)]
pub struct Recorder {
    /// By the index of each Vitest.
    listeners: RefCell<HashMap<usize, PipeListener>>,
    shared: Shared,
}

impl Recorder {
    pub fn new(is_for_failures: bool) -> Self {
        Self { shared: Shared { is_for_failures, ..Shared::default() }, ..Self::default() }
    }

    pub fn repeating(plan: std::rc::Rc<super::SecondRun>) -> Self {
        Self { shared: Shared { second_run: Some(plan), ..Shared::default() }, ..Self::default() }
    }
}

impl Engine for Recorder {
    fn needs(&self) -> Needs {
        Needs::default()
    }

    /// A capture may start again, and its new replay has none of the functions that were sent to the first.
    fn start<'a>(&'a self, _: &'a Node) -> LocalBoxFuture<'a, anyhow::Result<()>> {
        self.shared.scripts.take();
        self.shared.script_server.clear_scripts();
        self.shared.ended_files.take();
        Box::pin(async { Ok(()) })
    }

    fn set_up_workers(&self, index: usize, run: &Run, setup: &mut WorkerSetup) -> anyhow::Result<()> {
        let unwritable = "Cannot write to the temporary folder";
        let runtime = self.shared.script_server.get_runtime().context("Cannot start the recorder's thread")?;
        let listener = PipeListener::new(runtime.clone()).context(unwritable)?;
        setup.folder = Some(listener.folder().to_owned());
        setup.preload = Some(files::write_preload(listener.folder()).context(unwritable)?);
        setup.reports_transforms = true;
        if run.selected().any(|one| one.runtime != Runtime::Node) {
            setup.bridge = Some(files::write_bridge(listener.folder()).context(unwritable)?);
        }
        self.listeners.borrow_mut().insert(index, listener);
        Ok(())
    }

    fn sessions<'a>(&'a self, state: &'a RunState<'a>) -> LocalBoxStream<'a, WorkerSession<'a>> {
        let listener = self.listeners.borrow_mut().remove(&state.index);
        let arrivals = stream::iter(listener).flat_map(PipeListener::arrivals);
        Box::pin(arrivals.map(move |pipes| -> WorkerSession<'a> {
            Box::pin(async move {
                let pipes = pipes.await.context("cannot open its pipes")?;
                Worker::new(&self.shared, state).follow(pipes).await
            })
        }))
    }

    fn reported(&self, report: &Report) {
        match report {
            Report::FileEnded { file, project } => {
                self.shared.ended_files.borrow_mut().insert((file.clone(), project.clone()));
            }
            Report::Transformed { id, code, map } => {
                self.shared.script_server.prefetch_module(id, code, map.as_deref())
            }
            _ => {}
        }
    }
}
