//! What an engine is, what it is given, and where it sends what it sees. It knows no engine and no replay.

mod interface;
mod run_state;
mod settings;
mod sink;
mod sources;
mod tally;
mod timing;

pub use interface::{Engine, Needs, WorkerLost, WorkerSession};
pub use run_state::RunState;
pub use settings::{CheckedStop, Mode, Settings};
pub use sink::{Sink, SinkEvent};
pub use sources::Sources;
pub use tally::Tally;
pub use timing::{IdleTimer, Timing};
