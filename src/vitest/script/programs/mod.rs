//! Evaluates the programs that a script runs.

mod dispatch;
mod loaders;
mod options;
mod task_runners;
mod unmodelled;
mod wrappers;

pub use options::{CommandOption, skip_separator, split_options};
