//! What was true at one moment of a run.

use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Value, is_default};

/// The names under which a path reaches what a call returned or threw. No variable can have them.
pub const RETURNED: &str = "return";
pub const THROWN: &str = "throw";
/// The name of the function that a module's own statements count as.
pub const TOP_LEVEL: &str = "(top level)";

/// Values by their name in the source, or by the text of a watch.
pub type Bindings = IndexMap<Arc<str>, Value>;

/// The state just before a line ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Fact {
    #[serde(flatten)]
    pub place: Arc<Place>,
    #[serde(flatten)]
    pub stack: Stack,
    /// Which hit of its stop this is, from 1.
    pub hit: u64,
    /// In a recording: its number among all steps, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<u64>,
    pub variables: Bindings,
    pub watches: Bindings,
    /// In a trace: the call that this step belongs to.
    #[serde(flatten)]
    pub call: Option<Call>,
    /// What `--if` threw. Such a pass counts as a hit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition_error: Option<Value>,
    /// With `--returns`: the value that the call is returning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub returned: Option<Value>,
    /// At a throw: the value that is being thrown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thrown: Option<Value>,
}

/// Where and for whom a fact was recorded. Many facts share one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Place {
    /// An index into the stops.
    pub stop: usize,
    pub file: Arc<str>,
    pub line: u32,
    pub column: u32,
    /// The test's full name, `a > b`. Null outside a test, and wherever the test cannot be known for sure.
    pub test: Option<Arc<str>>,
    /// The `id` of that test's result. Absent outside a test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test_id: Option<Arc<str>>,
    /// The test file that was running.
    pub test_file: Arc<str>,
    pub project: Arc<str>,
    /// Which run of the test this is, from 1, counting retries and repeats. Absent outside a test.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
}

/// It is no part of a [`Place`], since a recursion gives nearly every fact a stack of its own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct Stack {
    /// The workspace's frames, innermost first.
    #[serde(rename = "stack")]
    pub frames: Vec<Arc<Frame>>,
    /// The stack was deeper than what is recorded.
    #[serde(default, rename = "stackCut", skip_serializing_if = "is_default")]
    pub is_cut: bool,
}

impl Stack {
    /// The function that the fact was recorded in.
    pub fn function(&self) -> Option<&str> {
        self.frames.first().map(|frame| frame.function.as_str())
    }
}

impl FromIterator<Frame> for Stack {
    fn from_iter<T: IntoIterator<Item = Frame>>(frames: T) -> Self {
        Self { frames: frames.into_iter().map(Arc::new).collect(), is_cut: false }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Frame {
    /// The name in the source: `price`, `Till.add`, `(anonymous)` or `(top level)`.
    pub function: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// The frame is waiting at an `await`, and is not on the stack itself.
    #[serde(default, rename = "async", skip_serializing_if = "is_default")]
    pub is_async: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Call {
    /// Tells this call from every other in its test file and project. Null where that cannot be known for sure.
    #[serde(rename = "call")]
    pub id: Option<u64>,
    /// How many traced calls enclose this one.
    pub depth: u32,
}
