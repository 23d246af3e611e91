//! Where replays are kept: `.vitrace/runs` in the workspace, or a path of the user's.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::output::{check_output, refuse_unwritable, replace_file};
use super::record::SIGNATURE;
use crate::facts::{Reason, Refusal};
use crate::process::create_private;

const KIND: &str = "a replay";

fn is_replay(start: &[u8]) -> bool {
    start.starts_with(SIGNATURE)
}

fn runs_folder(workspace: &Path) -> PathBuf {
    workspace.join(".vitrace/runs")
}

/// Refuses a path that [`create`] would refuse to replace.
pub fn check(output: &Path) -> Result<(), Refusal> {
    check_output(output, KIND, is_replay)
}

/// Creates a replay at `output`, or else under a new name in `workspace`, and returns its path and the result of `write`.
///
/// `write` must write at least the header. The file gets its name after that, and `write` may keep it to append to.
pub fn create<T>(
    workspace: &Path,
    output: Option<&Path>,
    write: impl FnOnce(File) -> anyhow::Result<T>,
) -> anyhow::Result<(PathBuf, T)> {
    if let Some(path) = output {
        check(path)?;
        return Ok((path.to_owned(), replace_file(path, write)?));
    }
    let directory = runs_folder(workspace);
    let reserved_path = reserve_path(&directory).map_err(|error| refuse_unwritable(&directory, &error))?;
    let value = replace_file(&reserved_path, write)?;
    Ok((reserved_path.keep()?, value))
}

/// Creates an empty file with a unique name in `directory`, so that no concurrent run takes that name.
fn reserve_path(directory: &Path) -> io::Result<TempPath> {
    fs::create_dir_all(directory)?;
    let ignore_file = directory.with_file_name(".gitignore");
    if ignore_file.symlink_metadata().is_err() {
        // An empty file that a failed write left would never be written again.
        fs::write(&ignore_file, "*\n").inspect_err(|_| _ = fs::remove_file(&ignore_file))?;
    }
    let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S-").to_string();
    let file =
        tempfile::Builder::new().prefix(&time).rand_bytes(4).suffix(".jsonl").make_in(directory, create_private)?;
    Ok(file.into_temp_path())
}

/// Undoes [`create`]: restores `previous`, the file that was at `path` before, or else deletes `path`.
pub(crate) fn restore(path: &Path, previous: Option<File>) -> anyhow::Result<()> {
    match previous {
        Some(mut previous) => replace_file(path, |mut file| {
            io::copy(&mut previous, &mut file)?;
            Ok(file.set_permissions(previous.metadata()?.permissions())?)
        }),
        None => Ok(fs::remove_file(path)?),
    }
}

fn saved(workspace: &Path) -> impl Iterator<Item = PathBuf> {
    let paths = fs::read_dir(runs_folder(workspace)).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "jsonl") && check(path).is_ok())
}

/// The workspace's replays, newest first.
pub fn list(workspace: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = saved(workspace).collect();
    paths.sort_by_cached_key(|path| std::cmp::Reverse((path.metadata().and_then(|m| m.modified()).ok(), path.clone())));
    paths
}

pub fn latest(workspace: &Path) -> Result<PathBuf, Refusal> {
    list(workspace).into_iter().next().ok_or_else(|| {
        Refusal::new(Reason::NotFound, "There is no replay in .vitrace/runs. Run `vitrace capture` first, or name one.")
    })
}

/// Deletes the workspace's replays and nothing else, and returns how many there were.
pub fn clean(workspace: &Path) -> io::Result<usize> {
    saved(workspace).try_fold(0, |count, path| fs::remove_file(path).map(|()| count + 1))
}
