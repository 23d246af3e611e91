//! Verifies the source maps of the modules that tests load.

mod baseline;
mod collect;
mod judge;
mod result;
mod run;

pub(super) use baseline::Baseline;
pub use baseline::baseline_schema;
pub(super) use collect::{Collector, Wanted};
pub use result::{Form, MapCheck, Module, Problem, ProblemKind, Scheme, Statements};
pub use run::{Request, check_map_file, run};
