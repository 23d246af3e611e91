//! The JavaScript that every engine runs inside a worker: it encodes values, names tests and keeps timeouts fair.

pub mod runner_hooks;

/// The global that code in a worker calls. It is not enumerable.
pub const PROBE: &str = "__vitrace";
