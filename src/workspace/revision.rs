//! The workspace's files as git has them in a revision. The work tree and the index are only read.

use std::path::Path;
use std::process::{Command, Stdio};

use super::Workspace;
use crate::facts::{Reason, Refusal};

pub struct Revision<'a> {
    workspace: &'a Workspace,
    commit: String,
}

fn git(folder: &Path, arguments: &[&str]) -> Option<String> {
    let mut command = Command::new("git");
    command.args(["--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false"]).args(arguments);
    let output = command.current_dir(folder).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

impl<'a> Revision<'a> {
    pub fn find(workspace: &'a Workspace, name: &str) -> Result<Self, Refusal> {
        let commit =
            git(workspace.root(), &["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]);
        let message =
            format!("git finds no commit `{name}` in the workspace. Name a branch, a tag or a commit, such as HEAD.");
        let commit = commit.ok_or_else(|| Refusal::new(Reason::NotFound, message).with("against", name))?;
        Ok(Self { workspace, commit: commit.trim().into() })
    }

    /// The files that the work tree has otherwise, has anew or lacks, relative to the workspace.
    pub fn changed_files(&self) -> Vec<String> {
        // `git diff` would refresh the index.
        let tracked = ["diff-index", "-z", "--name-only", "--relative", "--no-renames", &self.commit, "--"];
        let lists = [&tracked[..], &["ls-files", "-z", "--others", "--exclude-standard"]];
        let lists = lists.into_iter().filter_map(|arguments| git(self.workspace.root(), arguments));
        lists.flat_map(|list| list.split_terminator('\0').map(String::from).collect::<Vec<_>>()).collect()
    }

    /// `None` if the revision has no such file.
    pub fn text(&self, file: &str) -> Option<String> {
        git(self.workspace.root(), &["cat-file", "blob", &format!("{}:./{file}", self.commit)])
    }
}
