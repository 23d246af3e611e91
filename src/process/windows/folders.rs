//! Where programs keep a user's files.

use std::path::PathBuf;

pub fn state_folder() -> Option<PathBuf> {
    std::env::var_os("LOCALAPPDATA").map(PathBuf::from).filter(|folder| folder.is_absolute())
}

pub fn get_cache_directory() -> Option<PathBuf> {
    state_folder()
}

/// `name` is `nvim` unless the user has chosen another.
pub fn neovim_data_folder(name: &str) -> Option<PathBuf> {
    Some(state_folder()?.join(format!("{name}-data")))
}

pub fn zed_data_folder() -> Option<PathBuf> {
    Some(state_folder()?.join("Zed"))
}
