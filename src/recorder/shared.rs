//! What the workers of a capture share.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;

use super::SecondRun;
use super::scripts::{ScriptServer, Scripts};

#[derive(Default)]
pub struct Shared {
    /// The recording is made to explain failures, each of which says what its own test lacks.
    pub is_for_failures: bool,
    pub second_run: Option<Rc<SecondRun>>,
    pub scripts: RefCell<Scripts>,
    pub script_server: ScriptServer,
    pub worker_count: Cell<usize>,
    /// The test files that Vitest has finished, each with its project.
    pub ended_files: RefCell<HashSet<(PathBuf, String)>>,
}
