//! Temporary folders that only this user can enter.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::paths::RealPath;
use super::system::files::create_private_folder;

/// It is private from its start, and is deleted when this is dropped.
pub struct PrivateFolder(PathBuf);

impl PrivateFolder {
    pub fn new(prefix: &str) -> io::Result<Self> {
        let name = format!("{prefix}{:012x}", getrandom::u64().map_err(io::Error::other)? >> 16);
        let path = std::env::temp_dir().real_path()?.join(name);
        create_private_folder(&path)?;
        Ok(Self(path))
    }

    /// It is canonical, as the paths are by which Node knows the modules in it.
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for PrivateFolder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// Each `.path` file in this folder holds the path of a file or folder elsewhere, which goes with the scratch folder.
pub(super) fn leftovers(scratch: &Path) -> PathBuf {
    scratch.join("leftovers")
}

/// Half of a path would name another folder, so the note appears whole.
pub(super) fn add_leftover(scratch: &Path, path: &Path) -> io::Result<()> {
    let note = leftovers(scratch).join(path.file_name().ok_or(io::ErrorKind::InvalidFilename)?);
    fs::write(&note, path.as_os_str().as_encoded_bytes())?;
    fs::rename(&note, note.with_added_extension("path"))
}

pub(super) fn remove_leftovers(scratch: &Path) {
    let notes = leftovers(scratch).read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    for path in
        notes.filter(|note| note.extension().is_some_and(|ending| ending == "path")).flat_map(fs::read_to_string)
    {
        let _ = fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path));
    }
}
