//! Output files: each is written under a temporary name and renamed, and replaces only a file of its own kind.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::facts::{Reason, Refusal};
use crate::process::{create_private, rename_over};

const BUFFER_BYTES: usize = 1 << 16;

/// Refuses unless `path` is free, or is a regular file whose first kilobyte satisfies `is_own_kind`.
///
/// `kind` names the file type in the refusal, as in "a replay".
pub fn check_output(path: &Path, kind: &str, is_own_kind: impl Fn(&[u8]) -> bool) -> Result<(), Refusal> {
    let is_replaceable = match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => true,
        Err(error) => return Err(refuse_unwritable(path, &error)),
        Ok(existing) => {
            let mut start = Vec::new();
            existing.is_file()
                && File::open(path).and_then(|file| file.take(1024).read_to_end(&mut start)).is_ok()
                && is_own_kind(&start)
        }
    };
    if is_replaceable {
        return Ok(());
    }
    let message = format!("{} exists and is not {kind}, so it is left alone. Choose another path.", path.display());
    Err(Refusal::new(Reason::OutputRefused, message))
}

/// Replaces `path` with what `write` produces, subject to [`check_output`]. On an error, `path` is unchanged.
///
/// `write` fills an unnamed file, so a process that is killed during it leaves nothing in the directory.
pub fn write_output(
    path: &Path,
    kind: &str,
    is_own_kind: impl Fn(&[u8]) -> bool,
    write: impl FnOnce(&mut BufWriter<File>) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    check_output(path, kind, &is_own_kind)?;
    let spool = create_parent_directory(path).and_then(tempfile::tempfile_in);
    let mut spool = BufWriter::with_capacity(BUFFER_BYTES, spool.map_err(|error| refuse_unwritable(path, &error))?);
    let result = write(&mut spool).and_then(|()| {
        spool.flush()?;
        spool.rewind()?;
        // Another process may have created `path` while `write` ran.
        check_output(path, kind, &is_own_kind)?;
        replace_file(path, |mut file| Ok(io::copy(spool.get_mut(), &mut file).map(drop)?))
    });
    match result {
        Err(error) if error.is::<Refusal>() => Err(error),
        result => result.with_context(|| format!("Cannot write {}", path.display())),
    }
}

/// Passes a new owner-only file to `write`, then renames it to `path`. On an error, `path` is unchanged.
///
/// `write` may keep the file, to append to it after the rename.
pub(super) fn replace_file<T>(path: &Path, write: impl FnOnce(File) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let refuse = |error| refuse_unwritable(path, &error);
    let name = format!(".vitrace-{:016x}.tmp", getrandom::u64().map_err(io::Error::other)?);
    let temporary_path = create_parent_directory(path).map_err(refuse)?.join(name);
    let file = create_private(&temporary_path).map_err(refuse)?;
    let result = write(file).and_then(|value| {
        rename_over(&temporary_path, path).map_err(refuse)?;
        Ok(value)
    });
    result.inspect_err(|_| _ = fs::remove_file(&temporary_path))
}

/// Returns the absolute path of the directory that contains `path`, after creating it if needed.
fn create_parent_directory(path: &Path) -> io::Result<PathBuf> {
    let mut directory = std::path::absolute(path)?;
    directory.pop();
    fs::create_dir_all(&directory)?;
    Ok(directory)
}

pub(super) fn refuse_unwritable(path: &Path, error: &io::Error) -> Refusal {
    Refusal::new(Reason::OutputRefused, format!("Cannot write {}: {error}. Choose another path.", path.display()))
}
