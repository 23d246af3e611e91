//! What a run was asked to do, as its replay keeps it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::facts::{EnvironmentKind, StopRequest};

/// Paths are relative to the workspace, and secrets are redacted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct SavedRequest {
    /// Test files or folders of them. With none, the tests that import the stops' files.
    pub tests: Vec<String>,
    /// One for each of the replay's stops.
    pub stops: Vec<StopRequest>,
    /// The engine, as `--via` names it.
    pub via: String,
    /// Failures were explained.
    pub why: bool,
    pub test_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_line: Option<u32>,
    pub project: Option<String>,
    pub config: Option<String>,
    pub kinds: Vec<String>,
    pub environment: EnvironmentKind,
    /// The script that was named. Each plan has the one that was used.
    pub script: Option<String>,
    /// The tool that was named to start Vitest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The folder that it ran in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command_folder: Option<String>,
    /// The names of the variables that were added to the environment. Their values are never saved.
    pub env: Vec<String>,
    pub reveal: Vec<String>,
    /// The deadline for each test file, in seconds. Absent if none was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<f64>,
    pub jobs: usize,
    pub vitest_args: Vec<String>,
    /// In a recording: shows to its user and workspace that they made this request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
}

impl SavedRequest {
    pub fn signed(self, sign: impl FnOnce(&str) -> String) -> Self {
        let unsigned = Self { signature: None, ..self };
        Self { signature: Some(sign(&serde_json::json!(unsigned).to_string())), ..unsigned }
    }

    pub fn is_signed_by(&self, sign: impl FnOnce(&str) -> String) -> bool {
        self.clone().signed(sign) == *self
    }
}
