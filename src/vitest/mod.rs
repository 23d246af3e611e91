//! Running Vitest: the plan, argv, environment, launch, selection and results. It knows nothing of debuggers.

mod by_hand;
mod channel;
mod environment;
mod inside;
mod invocation;
mod launch;
mod messages;
mod options;
mod output;
mod plan;
mod resolve;
mod results;
mod run;
mod script;
mod secrets;
mod starter;

pub(crate) use environment::{before_script, environment};
pub(crate) use invocation::Invocation;
pub(crate) use launch::{Launch, LaunchEvent};
pub(crate) use messages::{
    Listing, ProjectSettings, Report, ReportedError, Runtime, Selected, Stage, TestId, WorkerSetup,
};
pub(crate) use options::{DEFAULT_IDLE_TIMEOUT, Seconds};
pub use options::{RunOptions, ToolCommand};
pub use plan::plan;
pub(crate) use resolve::{Resolver, Tests};
pub(crate) use results::{Outcome, Results};
pub(crate) use run::Run;
#[doc(hidden)]
pub use script::{ScriptCall, ScriptReader};
