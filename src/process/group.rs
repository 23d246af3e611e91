//! A program and all that it starts, which are always ended, even if this process is killed.

use std::io;
use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use tokio::process::Command;

use super::scratch::{PrivateFolder, add_leftover, leftovers, remove_leftovers};
use super::system::tree::Tree;

const DEATH_WAIT: Duration = Duration::from_secs(5);

/// The order of its fields is that in which they must be dropped.
pub struct Group {
    tree: Tree,
    scratch: PrivateFolder,
}

impl Group {
    pub fn new() -> io::Result<Self> {
        let scratch = PrivateFolder::new("vitrace-")?;
        std::fs::create_dir(leftovers(scratch.path()))?;
        Ok(Self { tree: Tree::new(scratch.path())?, scratch })
    }

    /// A private folder that is deleted with the group, as are the paths that its folder `leftovers` lists.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Has a file or folder elsewhere deleted with the group.
    pub fn adopt(&self, path: &Path) -> io::Result<()> {
        add_leftover(self.scratch(), path)
    }

    /// Starts the group's one program.
    pub fn spawn(&mut self, command: Command) -> io::Result<()> {
        self.tree.spawn(command)
    }

    /// Waits for that program alone. It is safe to cancel.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.tree.wait().await
    }

    /// Where the system has a way to ask, lets every member clean up before [`Self::end`].
    pub async fn ask_to_end(&mut self, patience: Duration) {
        if self.tree.ask_to_end() {
            let _ = tokio::time::timeout(patience, self.wait()).await;
        }
    }

    /// Kills every member and whatever they started, and fails unless all are then seen to be gone.
    pub async fn end(mut self) -> io::Result<()> {
        let started = Instant::now();
        while self.tree.kill()? {
            if started.elapsed() > DEATH_WAIT {
                return Err(io::Error::other(format!("some are still alive {DEATH_WAIT:?} after they were killed")));
            }
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        Ok(())
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.tree.abandon();
        remove_leftovers(self.scratch.path());
    }
}
