//! Failures as Vitest reports them.

use crate::facts::{Failure, get_task_path};

#[derive(Default)]
pub struct Reported {
    /// With the frames of the error's own stack.
    pub failure: Failure,
    /// Which of its test's errors it is, over all attempts.
    pub index: usize,
    /// Vitest's comparison of the expected and the received value.
    pub diff: Option<String>,
    pub source: ReportedBy,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ReportedBy {
    /// The run that was recorded.
    #[default]
    Recorded,
    /// That run, which was ended before the test had finished.
    Unfinished,
}

/// Keeps one of each failure that comes again in a retry, a later pass of a loop or another project.
pub fn fold(all: Vec<Reported>) -> Vec<Reported> {
    let mut folded = indexmap::IndexMap::<_, Reported>::new();
    for reported in all {
        let Failure { test, test_id, test_file, message, frames, project, .. } = &reported.failure;
        let place = frames.first().map(|frame| (frame.file.clone(), frame.line, frame.column));
        let task_path = get_task_path(test_id.as_deref()).to_owned();
        match folded.entry((test.clone(), task_path, test_file.clone(), message.clone(), place)) {
            indexmap::map::Entry::Vacant(entry) => drop(entry.insert(reported)),
            indexmap::map::Entry::Occupied(entry) => {
                let first = &mut entry.into_mut().failure;
                first.repeats += 1;
                if first.project != *project && !first.other_projects.contains(project) {
                    first.other_projects.push(project.clone());
                }
            }
        }
    }
    folded.into_values().collect()
}
