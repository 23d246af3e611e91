//! The test files that one Vitest is running: when they started, and how to name them in a message.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tokio::time::Instant;

use crate::vitest::{Report, TestId};
use crate::workspace::Workspace;

pub struct RunningFiles {
    /// Each file that has started and not ended, oldest first, with its project and its start.
    files: Vec<(PathBuf, String, Instant)>,
    waiting: BTreeSet<PathBuf>,
    /// The files whose workers were lost, with their projects. Vitest reports no end for these.
    lost: BTreeSet<(PathBuf, String)>,
    /// The file that last started or ended, and when.
    latest: (PathBuf, Instant),
}

impl RunningFiles {
    pub fn new(files: &[PathBuf]) -> Self {
        Self {
            files: Vec::new(),
            waiting: files.iter().cloned().collect(),
            lost: BTreeSet::new(),
            latest: (files[0].clone(), Instant::now()),
        }
    }

    pub fn take(&mut self, report: &Report) {
        let (Report::FileStarted { file, project } | Report::FileEnded { file, project }) = report else { return };
        self.latest = (file.clone(), Instant::now());
        self.files.retain(|running| (&running.0, &running.1) != (file, project));
        if matches!(report, Report::FileStarted { .. }) && !self.is_lost(file, project) {
            self.waiting.remove(file);
            self.files.push((file.clone(), project.clone(), Instant::now()));
        }
    }

    pub fn lose(&mut self, TestId { file, project, .. }: TestId) {
        self.waiting.remove(&file);
        self.lost.insert((file.clone(), project.clone()));
        self.take(&Report::FileEnded { file, project });
    }

    pub fn is_lost(&self, file: &Path, project: &str) -> bool {
        self.lost.contains(&(file.to_owned(), project.to_owned()))
    }

    /// The files that have not started, other than one that `subject` names.
    pub fn not_started(&self) -> impl Iterator<Item = &PathBuf> {
        self.waiting.iter().filter(|file| *file != self.oldest())
    }

    /// The file that the deadline is for.
    pub fn oldest(&self) -> &Path {
        self.files.first().map_or(&self.latest.0, |(file, ..)| file)
    }

    /// Returns when the file of [`Self::oldest`] started, or with none running, when the last one ended.
    pub fn get_oldest_start(&self) -> Instant {
        self.files.first().map_or(self.latest.1, |&(.., started)| started)
    }

    /// The running tests of this file, or else of every running file, as the subject of a sentence.
    pub fn subject(&self, file: Option<&Path>, tests: &[TestId], workspace: &Workspace) -> String {
        let others = self.files.iter().skip(1).map(|(file, ..)| file.as_path()).filter(|_| file.is_none());
        let describe = |file: &Path| {
            let shown = workspace.relative(file);
            let names: Vec<_> =
                tests.iter().filter(|test| test.file == file).map(|test| format!("`{}`", test.name)).collect();
            if names.is_empty() { format!("run of {shown}") } else { format!("test {} in {shown}", names.join(" or ")) }
        };
        let subjects: Vec<_> = [file.unwrap_or(self.oldest())].into_iter().chain(others).map(describe).collect();
        format!("The {}", subjects.join(" or the "))
    }
}
