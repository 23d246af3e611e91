//! Private files, and reading at an offset.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, FileTypeExt, OpenOptionsExt};
use std::path::Path;

pub use super::fifo::borrow_fifo;

/// Creates a new file that only this user can read.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create_new(true).mode(0o600).open(path)
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

/// Renames `source` to `target`. A file that this replaces stays readable through its open handles.
pub fn rename_over(source: &Path, target: &Path) -> io::Result<()> {
    fs::rename(source, target)
}

pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

pub fn is_fifo(kind: fs::FileType) -> bool {
    kind.is_fifo()
}
