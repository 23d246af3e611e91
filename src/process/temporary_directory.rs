//! A temporary directory that does not outlive this process.

use std::io;
use std::path::Path;

use super::group::Group;

/// An owner-only directory that is deleted on drop, and also if this process is killed.
///
/// It is the scratch directory of a [`Group`] with no program, so the group's watchdog deletes it.
pub struct TemporaryDirectory(Group);

impl TemporaryDirectory {
    pub fn new() -> io::Result<Self> {
        Group::new().map(Self).map_err(|error| {
            let parent = std::env::temp_dir();
            io::Error::new(error.kind(), format!("Cannot write to temporary directory {}: {error}", parent.display()))
        })
    }

    pub fn path(&self) -> &Path {
        self.0.scratch()
    }
}
