//! What a spike is asked to prove.

use std::path::PathBuf;

use crate::capture::{StopRequest, Target};
use crate::vitest::RunOptions;

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The folder that relative paths in this request start from.
    pub base: PathBuf,
    pub test: PathBuf,
    /// `FILE:LINE[:COLUMN]`, `FILE#name` or `FILE:/text/`.
    pub at: String,
    /// A file from `check-maps --save-baseline`, whose form the stop's module must have.
    pub baseline: Option<PathBuf>,
    /// Where js-debug is, if not in the usual places.
    pub adapter: Option<PathBuf>,
    /// Makes it a failure that there is no js-debug.
    pub require_dap: bool,
    /// Also runs the package's test script.
    pub run_script: bool,
    pub run: RunOptions,
}

impl Request {
    pub(super) fn stop(&self) -> StopRequest {
        StopRequest::new(Target::At(self.at.clone()))
    }
}
