//! A place that the user asked about, and how it fared.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_default;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stop {
    /// The stop as `--at` or `--trace` takes it, with the path relative to the workspace.
    pub at: String,
    pub kind: StopKind,
    /// Empty for a stop on every throw.
    pub file: String,
    /// The line really used. For a trace, its first line.
    pub line: u32,
    pub column: u32,
    pub status: StopStatus,
    pub hits: u64,
    pub recorded: u64,
    /// Counting was stopped, so there may have been more hits.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hits_capped: bool,
    /// The most facts to keep.
    pub max_facts: u64,
    /// The last facts are kept, not the first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub last: bool,
    #[serde(rename = "if", skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
    /// Why there was no hit, or why the hits may not be all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// Hits may be missing: some load of the file could not be bound, or there was no hit and a test started a
    /// thread or process. `message` says which.
    #[serde(default, skip_serializing_if = "is_default")]
    pub partial: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StopKind {
    /// One place.
    #[default]
    At,
    /// Every statement of a function or file.
    Trace,
    /// Every throw in the workspace's code.
    Throw,
}

/// Ordered by how far the stop got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StopStatus {
    /// No script in a test worker came from the file.
    #[default]
    NotLoaded,
    /// No code could be found for the line.
    Unmapped,
    /// Bound, but no hit was seen. The line never ran, unless the stop is `partial`.
    NotReached,
    Hit,
}

impl Stop {
    /// Whether the stop gave what was asked of it. Finding no throw is an answer, not a miss.
    pub fn is_satisfied(&self) -> bool {
        (self.status == StopStatus::Hit || self.kind == StopKind::Throw) && !self.partial
    }
}
