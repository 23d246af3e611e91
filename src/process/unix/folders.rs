//! Where programs keep a user's files.

use std::env;
use std::path::PathBuf;

fn xdg_folder(variable: &str, in_home: &str) -> Option<PathBuf> {
    let named = env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
    named.or_else(|| Some(env::home_dir()?.join(in_home)))
}

pub fn state_folder() -> Option<PathBuf> {
    xdg_folder("XDG_STATE_HOME", ".local/state")
}

pub fn get_cache_directory() -> Option<PathBuf> {
    xdg_folder("XDG_CACHE_HOME", if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" })
}

/// `name` is `nvim` unless the user has chosen another.
pub fn neovim_data_folder(name: &str) -> Option<PathBuf> {
    Some(xdg_folder("XDG_DATA_HOME", ".local/share")?.join(name))
}

pub fn zed_data_folder() -> Option<PathBuf> {
    if cfg!(target_os = "macos") {
        return Some(env::home_dir()?.join("Library/Application Support/Zed"));
    }
    Some(xdg_folder("XDG_DATA_HOME", ".local/share")?.join("zed"))
}
