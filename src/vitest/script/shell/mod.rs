//! Evaluates shell code, as parsed by `brush-parser`.

mod arithmetic;
mod builtins;
mod commands;
mod conditions;
mod expansion;
mod parameters;
mod pattern;
mod state;

pub use state::{Dialect, Shell, quote_literal};
