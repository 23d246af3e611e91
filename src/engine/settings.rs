//! What is fixed for a whole capture.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::facts::{Redactor, Stop, StopKind, StopRequest};
use crate::source::{Expression, ResolvedLocation, Source};
use crate::workspace::Workspace;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// The hits of the stops become facts.
    Stops,
    /// Every statement is recorded. There are no stops.
    Recording,
}

pub struct Settings<'a> {
    pub mode: Mode,
    pub workspace: &'a Workspace,
    pub stops: &'a [CheckedStop],
    pub redactor: &'a Redactor,
}

/// A request for a stop, with its place found and its expressions parsed.
#[derive(Clone)]
pub struct CheckedStop {
    /// Its path is relative to the workspace.
    pub request: StopRequest,
    /// As the replay first describes it.
    pub stop: Stop,
    /// `None` for a stop on every throw, and for a trace of a folder or a glob.
    pub place: Option<(Arc<Source>, ResolvedLocation)>,
    /// The canonical path of each file that it names.
    pub files: BTreeSet<PathBuf>,
    pub watches: Vec<Expression>,
    pub condition: Option<Expression>,
}

impl CheckedStop {
    /// What the stop means in a file, if anything.
    pub fn location_in(&self, file: &Path, workspace: &Workspace) -> Option<&ResolvedLocation> {
        let is_in = if self.stop.kind == StopKind::Throw { workspace.owns(file) } else { self.files.contains(file) };
        is_in.then(|| self.place.as_ref().map_or(&ResolvedLocation::WHOLE_FILE, |(_, location)| location))
    }
}
