//! A headless debugger for Vitest: name a test and a line, get what the variables held.
//!
//! [`capture::run`] runs tests and saves a replay, and [`replay::Replay`] reads one. The model that both
//! speak is in [`facts`]. `docs/architecture.md` maps the rest.

pub mod capture;
pub mod check;
pub mod explain;
pub mod facts;
pub mod replay;
pub mod report;
pub mod vitest;
pub mod workspace;

mod breakpoints;
mod engine;
mod probe;
mod recorder;
mod transport;

// No part of the API: these are public only for the binary, the tests and the benchmarks.
#[doc(hidden)]
pub use breakpoints::adapter;
#[doc(hidden)]
pub mod cdp;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod dap;
#[doc(hidden)]
pub mod editor;
#[doc(hidden)]
pub mod mcp;
#[doc(hidden)]
pub mod process;
#[doc(hidden)]
pub mod source;
#[doc(hidden)]
pub mod viewer;
