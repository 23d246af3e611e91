//! Finds how a package's scripts start Vitest. Scripts are evaluated symbolically: no program in them is run.

mod angular;
mod arguments;
mod call;
mod cmd;
mod evaluator;
mod managers;
mod process;
mod programs;
mod reader;
mod refusal;
mod shell;
mod unknown;

pub use call::{LoaderArgument, Program, ScriptCall, Tool, Wrapper};
pub use reader::ScriptReader;
pub use refusal::create_refusal;
