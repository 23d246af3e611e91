//! The scripts that workers load: their instrumentation, its cache, and the way back from a script to its sources.
//!
//! [`ScriptServer`] answers the workers on threads of its own. [`Scripts`] has what the log's reader needs.

mod context;
mod diagnostics;
mod instrumentation;
mod request;
mod script;
mod server;
mod table;

pub use server::{ForwardedRequest, ScriptServer};
pub use table::Scripts;
