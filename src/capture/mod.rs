//! Runs tests with one engine and writes the replay. It knows nothing of terminals.

mod control;
mod draft;
mod engine_choice;
mod engines;
mod files;
mod grace_period;
mod overhead;
mod recapture;
mod reported;
mod request;
mod run;
mod running_files;
mod second_run;
mod sink;
pub(crate) mod stops;
mod supervise;
mod until_fail;
mod why;

pub use control::{Control, Progress};
pub use engines::{record, run, why};
pub use request::{Request, Sequence, Via};
pub(crate) use run::run_with;
pub use second_run::{Evaluated, Question, Reopened, Rerun};
pub use stops::expression as parse_expression;
pub use until_fail::{Repeated, until_fail};
pub use why::WhyDocument;

pub use crate::facts::{StopRequest, Target};
