//! The replay of a run that has ended. More can be added to it until it is sealed.

use std::cell::RefCell;
use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, anyhow};

use super::Control;
use super::sink::ReplaySink;
use crate::facts::{EventKind, Refusal};
use crate::process::RealPath;
use crate::replay::{Replay, store};
use crate::workspace::Workspace;

pub struct Draft {
    pub(super) sink: RefCell<ReplaySink>,
    pub(super) path: PathBuf,
    /// The start of the message for a write that fails.
    pub(super) unwritable: String,
    /// The file that was at `path` before.
    pub(super) replaced: Option<File>,
    /// Each stop's, over all Vitests.
    pub(super) hits: Vec<u64>,
    /// Present if `-t` left out every test.
    pub(super) refusal: Option<Refusal>,
    /// The replay that [`Self::report_overhead`] opened, for the next [`Self::read`].
    pub(super) opened_replay: Option<Replay>,
}

impl Draft {
    /// Returns what has been written so far. It may lack the notices about overhead.
    pub fn read(&mut self) -> anyhow::Result<Replay> {
        self.sink.get_mut().flush_all();
        Ok(self.opened_replay.take().map_or_else(|| Replay::open(&self.path), Ok)?)
    }

    /// Returns whether tests ran, and the run reached its end.
    pub fn is_complete(&self) -> bool {
        self.refusal.is_none() && self.sink.borrow().is_complete()
    }

    /// Returns whether the run reached its end with no failed test and no error, without reading the replay.
    pub(super) fn has_passed(&self) -> bool {
        let sink = self.sink.borrow();
        self.is_complete() && !sink.overhead.has_failure && sink.reported.is_empty()
    }

    /// Adds a notice for each failure that the engine's overhead could explain.
    pub(super) fn report_overhead(&mut self, workspace: &Workspace) {
        if !self.sink.get_mut().overhead.may_explain_failure() {
            return;
        }
        // `seal` reports a replay that cannot be read.
        let Ok(replay) = self.read() else { return };
        let sink = self.sink.get_mut();
        for notice in sink.overhead.get_notices(&replay, workspace, sink.sources()).unwrap_or_default() {
            sink.event(EventKind::Notice, &notice);
        }
        self.opened_replay = Some(replay);
    }

    pub fn discard(self) -> anyhow::Result<()> {
        // It flushes as it goes, which must not touch the file that is put back.
        drop((self.sink, self.opened_replay));
        store::restore(&self.path, self.replaced).context(self.unwritable)
    }

    pub fn seal(mut self, control: &Control) -> anyhow::Result<Replay> {
        if control.cancel.is_cancelled() {
            self.sink.get_mut().event(EventKind::Interrupted, "The run was interrupted.");
        } else if let Some(refusal) = self.refusal.take() {
            self.discard()?;
            return Err(refusal.into());
        }
        let Self { sink, path, unwritable, hits, .. } = self;
        sink.into_inner().seal(&hits).map_err(|error| {
            anyhow!("{unwritable}: {error}. The run was ended, and the replay holds the facts before that.")
        })?;
        Ok(Replay::open(&path.real_path()?)?)
    }
}
