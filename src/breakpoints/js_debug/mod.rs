//! Debugs one Vitest worker through js-debug, as an editor would.
//!
//! A CDP session works beside js-debug. It keeps each script paused until js-debug has bound it, and it knows
//! of every pass over a stop, so a pass that js-debug misses is never missed in silence.

pub mod adapter;
mod breakpoints;
mod engine;
mod gate;
mod session;

pub use engine::JsDebug;
