//! Which text the editor is shown for a file: the one on disk while it is unchanged, else the recorded one.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp};

use super::dialect::Dialect;
use crate::dap::wire;
use crate::facts::source_lines;
use crate::process::RealPath;
use crate::replay::Replay;
use crate::workspace::Workspace;

const DIFF_WAIT: Duration = Duration::from_secs(1);

pub struct Sources<'a> {
    pub replay: &'a Replay,
    pub workspace: &'a Workspace,
}

impl<'a> Sources<'a> {
    pub fn describe(&self, file: &str, dialect: Dialect) -> Option<wire::Source> {
        let name = file.rsplit('/').next().map(String::from);
        let recorded = (1..).zip(&self.replay.sources).find(|(_, (name, _))| *name == file);
        let on_disk = self.path(file);
        match recorded {
            Some((reference, (_, text))) if on_disk.as_deref().is_none_or(|path| lines(&read(path)) != lines(text)) => {
                let origin = Some("as recorded; the file has changed since".into());
                Some(wire::Source { name, source_reference: Some(reference), origin, path: None })
            }
            _ => Some(wire::Source { name, path: Some(dialect.write_path(&on_disk?)), ..Default::default() }),
        }
    }

    /// A file on disk, as a replay names it.
    pub fn name_of(&self, path: &Path) -> String {
        self.workspace.relative(&path.real_path().unwrap_or_else(|_| path.into()))
    }

    /// The file and the text that a source reference stands for.
    pub fn recorded(&self, reference: i64) -> Option<(&'a String, &'a String)> {
        self.replay.sources.iter().nth(usize::try_from(reference).ok()?.checked_sub(1)?)
    }

    pub fn unchanged_lines(&self, file: &str) -> UnchangedLines {
        let (Some(recorded), Some(path)) = (self.replay.sources.get(file), self.path(file)) else {
            return UnchangedLines::all();
        };
        let deadline = Some(Instant::now() + DIFF_WAIT);
        let diff = similar::capture_diff_slices_deadline(
            Algorithm::Patience,
            &lines(recorded),
            &lines(&read(&path)),
            deadline,
        );
        let numbers = |indexes: Range<usize>| indexes.start as u32 + 1..indexes.end as u32 + 1;
        let equal = diff.iter().filter(|change| matches!(change, DiffOp::Equal { .. }));
        UnchangedLines(equal.map(|same| (numbers(same.new_range()), numbers(same.old_range()))).collect())
    }

    /// A replay may come from anywhere, so its paths lead only to files in the workspace.
    fn path(&self, file: &str) -> Option<PathBuf> {
        self.workspace.resolve(&self.workspace.root().join(file)).ok().filter(|path| path.is_file())
    }
}

/// Each stretch of a file that is as it was recorded: its lines now, and its lines then.
pub struct UnchangedLines(Vec<(Range<u32>, Range<u32>)>);

impl UnchangedLines {
    pub fn all() -> Self {
        Self(vec![(1..u32::MAX, 1..u32::MAX)])
    }

    pub fn as_recorded(&self, line: u32) -> Option<u32> {
        self.0.iter().find_map(|(now, then)| carry(line, now, then))
    }

    pub fn as_now(&self, recorded: u32) -> Option<u32> {
        self.0.iter().find_map(|(now, then)| carry(recorded, then, now))
    }
}

fn carry(line: u32, from: &Range<u32>, to: &Range<u32>) -> Option<u32> {
    from.contains(&line).then(|| line - from.start + to.start)
}

/// A file that cannot be read counts as changed.
fn read(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into()
}

fn lines(text: &str) -> Vec<&str> {
    source_lines(text).collect()
}
