//! What to show of a replay, and how much.

use std::path::PathBuf;

use super::opening::Reader;
use crate::process::posix;
use crate::replay::query::Filter;

#[derive(Clone, Debug)]
pub struct ShowOptions {
    pub filter: Filter,
    /// The most rows in a table. The limits on tests, steps and lines of text grow with it.
    pub rows: usize,
    /// The columns that a line should fit in.
    pub width: usize,
    /// The most bytes of text, styles aside. `rows` shrinks until the text fits.
    pub budget: Option<usize>,
    /// Printed once if anything was left out: how to get the rest.
    pub advice: String,
    pub reader: Reader,
    /// A replay's path is shown relative to this folder, if it lies inside.
    pub workspace: Option<PathBuf>,
}

impl Default for ShowOptions {
    fn default() -> Self {
        Self {
            filter: Filter::default(),
            rows: 12,
            width: 120,
            budget: Some(20_000),
            advice: "For what was left out, run `vitrace show` with --all, -t NAME, --hit N or --value PATH.".into(),
            reader: Reader::Person(None),
            workspace: None,
        }
    }
}

impl ShowOptions {
    /// Leaves out no test, hit, step or line of text.
    pub fn unlimited(self) -> Self {
        Self { rows: usize::MAX, budget: None, ..self }
    }

    /// How the output names a replay.
    pub fn replay_name(&self, replay: &crate::replay::Replay) -> String {
        let inside = self.workspace.as_ref().and_then(|workspace| replay.path.strip_prefix(workspace).ok());
        posix(inside.unwrap_or(&replay.path)).into()
    }
}
