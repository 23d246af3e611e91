//! The engine that rewrites modules so that they log what they do, and reads that log. It knows no debugger and no replay.

mod engine;
mod files;
mod hits;
mod instrument;
mod listener;
mod log;
mod messages;
mod omissions;
mod scripts;
mod second_run;
mod shared;
mod wire;
mod worker;

pub use engine::Recorder;
pub use second_run::{Question, SecondRun};
