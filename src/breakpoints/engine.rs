//! The engine that speaks CDP to each worker.

use std::rc::Rc;

use super::bind::Binder;
use super::session::{Session, with_session};
use crate::engine::{Engine, Needs, RunState, WorkerSession};

#[derive(Default)]
pub struct Cdp(Rc<Binder>);

impl Cdp {
    /// Returns why the run missed hits that the recorder would see, as a subordinate clause.
    pub fn get_missed_hits_reason(&self) -> Option<&str> {
        self.0.missed_hits.get_reason()
    }
}

impl Engine for Cdp {
    fn needs(&self) -> Needs {
        Needs { inspector: true, ..Needs::default() }
    }

    fn attach<'a>(&'a self, state: &'a RunState<'a>, address: String) -> WorkerSession<'a> {
        Box::pin(with_session(state, self.0.clone(), address, Session::run))
    }
}
