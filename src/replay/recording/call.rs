//! One call of a recording.

use std::sync::Arc;

use super::values::Observed;
use crate::facts::{RETURNED, RecordedFunction, Site, THROWN, TestContext, Value};

/// A call whose start was kept.
pub struct RecordedCall {
    pub call: u64,
    /// The call that it was made from, or that set going the timer or promise that made it.
    pub parent: Option<u64>,
    /// How many calls were on the stack as it started. If any were, its parent is the innermost.
    pub depth: u32,
    /// How many calls that were kept it led to, directly or not.
    pub descendants: u64,
    /// Its first part names it, and its site 0 is where it starts.
    pub function: Arc<RecordedFunction>,
    pub test: Arc<TestContext>,
    /// Its first step. For a call with no step of its own, the latest step at that time.
    pub step: u64,
    /// The latest step of any call when it started.
    pub after_step: u64,
    /// No function of a library or built-in is between it and the call below it.
    pub is_direct: bool,
    /// `None` if it never ended.
    pub end: Option<CallEnd>,
    /// The chunk and event of its start, and of what gave it its outcome.
    pub(super) start: (usize, usize),
    pub(super) outcome: Option<(usize, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CallEnd {
    /// The latest step of any call at that time.
    pub after_step: u64,
    /// How many calls were below it on the stack.
    pub depth: u32,
    /// The `return` that it left by, or its last character. `None` if it did not return.
    pub site: Option<Site>,
    /// It is an async function that returned a promise, and its outcome is what settled that.
    pub settles_later: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// For an async function, the value that fulfilled its promise, or else the promise that it waits for.
    Returned(Observed),
    Thrown(Observed),
    /// A generator was closed before its end.
    Closed,
}

impl Outcome {
    /// The value, under the name that starts its path.
    pub fn named(&self) -> Option<(&'static str, &Value)> {
        match self {
            Self::Returned(observed) => Some((RETURNED, &observed.value)),
            Self::Thrown(observed) => Some((THROWN, &observed.value)),
            Self::Closed => None,
        }
    }
}

impl RecordedCall {
    pub fn name(&self) -> &str {
        &self.function.parts[0].name
    }

    pub fn file(&self) -> &Arc<str> {
        &self.function.parts[0].file
    }

    pub fn site(&self) -> Site {
        self.function.sites[0]
    }
}
