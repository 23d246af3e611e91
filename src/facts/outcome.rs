//! How a command ends: its exit code, and the catalogue of refusals.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Ordered by severity, so the outcome of several parts is their maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Exit {
    /// Done, and all is as it should be.
    Success = 0,
    /// Done, and a test, a stop or a check failed.
    Failed = 1,
    /// Refused, and no test ran.
    Refused = 2,
    /// The run broke.
    Broken = 3,
    Interrupted = 130,
}

impl Exit {
    pub fn of_run(was_interrupted: bool, is_complete: bool, succeeded: bool) -> Self {
        match (was_interrupted, is_complete) {
            (true, _) => Self::Interrupted,
            (_, false) => Self::Broken,
            _ => Self::success_if(succeeded),
        }
    }

    /// The `code` and `reason` of an error that ends a command in this way, and is no [`Refusal`].
    pub fn error_names(self) -> [&'static str; 2] {
        if self == Self::Interrupted { ["INTERRUPTED", "interrupted"] } else { ["RUN_BROKEN", "run-broken"] }
    }

    pub fn success_if(succeeded: bool) -> Self {
        if succeeded { Self::Success } else { Self::Failed }
    }
}

/// Why nothing was run. The message names the path, what is wrong and what to do next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: RefusalCode,
    pub reason: Reason,
    pub message: String,
    /// The particulars, for programs.
    pub cause: Box<serde_json::Map<String, serde_json::Value>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum RefusalCode {
    PrerequisiteMissing,
    InvalidConfiguration,
    InvalidInput,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    NodeMissing,
    NodeTooOld,
    VitestMissing,
    VitestTooOld,
    VitestUnreadable,
    VitestProgramMissing,
    VitestOutside,
    ConfigNotAFile,
    FolderUnreadable,
    AdapterMissing,

    TestNotSelected,
    NoMatchingTest,
    ConfigFailed,
    PlanChanged,
    UnsupportedRunner,
    UnsupportedScript,

    Usage,
    FileMissing,
    FileUnreadable,
    OutsideWorkspace,
    BadStop,
    BadExpression,
    BadManifest,
    TooLarge,
    OutputRefused,
    NotFound,
    NotAReplay,
    ReplayDamaged,
    ReplayTooNew,
    SourceChanged,
    RunDiffers,
}

impl Refusal {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        use Reason::*;
        let code = match reason {
            NodeMissing | NodeTooOld | VitestMissing | VitestTooOld | VitestUnreadable | VitestProgramMissing
            | VitestOutside | ConfigNotAFile | FolderUnreadable | AdapterMissing => RefusalCode::PrerequisiteMissing,
            TestNotSelected | NoMatchingTest | ConfigFailed | PlanChanged | UnsupportedRunner | UnsupportedScript => {
                RefusalCode::InvalidConfiguration
            }
            _ => RefusalCode::InvalidInput,
        };
        Self { code, reason, message: message.into(), cause: Box::default() }
    }

    /// Adds one particular to `cause`.
    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.cause.insert(name.into(), serde_json::json!(value));
        self
    }
}
