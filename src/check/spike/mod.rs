//! Proves step by step that a breakpoint binds.

mod cleaner;
mod editor;
mod listing;
mod load;
mod pause;
mod plain;
mod program;
mod request;
mod result;
mod run;
mod script;
mod siblings;
mod subject;

pub use request::Request;
pub use result::{Observation, Spike, Verdict};
pub use run::run;
