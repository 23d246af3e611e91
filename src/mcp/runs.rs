//! The runs of one server.

use std::sync::Arc;

use tokio::sync::{SetOnce, watch};
use tokio_util::sync::CancellationToken;

use super::arguments::Object;
use super::run::{Run, State};
use crate::capture::Control;
use crate::facts::{Reason, Refusal};
use crate::replay::query::{not_found, some_of};

const MAX_RUNNING: usize = 8;
/// Older runs that have ended are forgotten. Their replays stay on disk.
const MAX_KEPT: usize = 100;

pub struct Runs {
    /// Oldest first.
    list: watch::Sender<Vec<Arc<Run>>>,
    /// Cancels every run.
    pub closing: CancellationToken,
}

impl Runs {
    pub fn new(closing: CancellationToken) -> Self {
        Self { list: watch::Sender::default(), closing }
    }

    pub fn add(&self, tool: &'static str, arguments: Object) -> Result<Arc<Run>, Refusal> {
        // Random, so that an id from before a restart of the server names no other run.
        let id = format!("r{:08x}", fastrand::u32(..));
        let control = Control { cancel: self.closing.child_token(), ..Control::default() };
        let run = Arc::new(Run { id, tool, arguments, control, ending: SetOnce::new() });
        let mut running = Vec::new();
        let is_added = self.list.send_if_modified(|list| {
            running = list.iter().filter(|run| run.state() == State::Running).map(|run| run.id.clone()).collect();
            if running.len() == MAX_RUNNING {
                return false;
            }
            if list.len() == MAX_KEPT {
                list.extract_if(.., |run| run.state() != State::Running).next();
            }
            list.push(run.clone());
            true
        });
        if !is_added {
            let ids = running.join(", ");
            let message = format!("At most {MAX_RUNNING} runs go on at once. Wait for one of {ids}, or cancel it.");
            return Err(Refusal::new(Reason::TooLarge, message));
        }
        Ok(run)
    }

    pub fn newest_first(&self) -> Vec<Arc<Run>> {
        self.list.borrow().iter().rev().cloned().collect()
    }

    pub fn find(&self, id: &str) -> Result<Arc<Run>, Refusal> {
        let runs = self.newest_first();
        runs.iter().find(|run| run.id == id).cloned().ok_or_else(|| {
            let known = some_of(runs.iter().map(|run| run.id.clone()));
            not_found(format!("There is no run `{id}`. This server's runs, newest first: {known}.")).with("run", id)
        })
    }

    /// Changes whenever a run is added. It starts changed if there is a run, which the client may have begun just now.
    pub fn subscribe(&self) -> watch::Receiver<Vec<Arc<Run>>> {
        let mut added = self.list.subscribe();
        if !added.borrow().is_empty() {
            added.mark_changed();
        }
        added
    }
}
