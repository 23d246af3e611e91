//! What a session needs to run its test again.

use crate::capture::{Control, Rerun};
use crate::vitest::RunOptions;
use crate::workspace::Workspace;

pub struct RerunContext {
    pub workspace: Workspace,
    pub options: RunOptions,
    /// The session ran the test itself, so it may run it again without being told to.
    pub is_own_run: bool,
    /// Expressions to show at every step.
    pub watches: Vec<String>,
}

impl RerunContext {
    pub fn rerun<'a>(&'a self, control: &'a Control) -> Rerun<'a> {
        Rerun { workspace: &self.workspace, options: &self.options, may_take_flags: true, control }
    }
}
