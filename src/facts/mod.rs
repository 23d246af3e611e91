//! The model: stops, facts, values, test results, plans and refusals. It knows no protocol and does no I/O.

mod content;
mod fact;
mod failure;
mod focus;
mod limits;
mod log;
mod nesting;
mod outcome;
mod plan;
mod preview;
mod program;
mod redact;
mod run;
mod spawn;
mod stop;
mod stop_request;
mod text;
mod text_log;
mod trace;
mod value;

pub use fact::{Bindings, Call, Fact, Frame, Place, RETURNED, Stack, THROWN, TOP_LEVEL};
pub use failure::{Assertion, CallLine, Divergence, Failure, FailureFrame, OriginLink, Suspect};
pub(crate) use limits::{COUNTED_HITS, DEFAULT_MAX_FACTS, DEFAULT_MAX_TRACE_FACTS, Limits, Quota};
pub use log::{ChunkHeader, Inputs, TestContext};
pub(crate) use log::{Mark, Waiter};
pub use outcome::{Exit, Reason, Refusal, RefusalCode};
pub use plan::{EnvironmentKind, Plan, RootClaim, RootReason};
pub(crate) use preview::{Piece, Style};
pub use program::{FunctionPart, RecordedFunction, Site, SiteKind, Variable};
pub use redact::Redactor;
pub(crate) use redact::{ChunkQueue, FactQueue, REDACTED, redact_dependent_value, redact_single_value};
pub use run::{Event, EventKind, TestError, TestKey, TestResult, TestState, get_task_path};
pub use spawn::SpawnKind;
pub(crate) use spawn::describe_spawns;
pub use stop::{Stop, StopKind, StopStatus};
pub use stop_request::{StopRequest, Target};
pub(crate) use text::{collapse_whitespace, first_of, json_name};
pub use text::{printable, source_lines};
pub use text_log::convert_text_log;
pub use trace::{EventCursor, TraceEvent, ValueRef};
pub(crate) use value::{
    BEFORE_SUPER, COMPILED_AWAY, NOT_INITIALISED, OUT_OF_REACH, entry_step, field_step, keep_null, key_step,
};
pub use value::{Detail, Kind, Member, Value};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
