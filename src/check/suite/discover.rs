//! Finds the files that a suite's globs name.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobSet};
use ignore::WalkBuilder;

use super::Skipped;
use crate::process::RealPath;
use crate::workspace::Workspace;

#[derive(Default)]
pub struct Found {
    /// Real paths.
    pub files: BTreeSet<PathBuf>,
    pub skipped: BTreeSet<Skipped>,
}

/// The globs are relative to `base`. The error says which glob is malformed.
pub fn discover(workspace: &Workspace, base: &Path, include: &[String], exclude: &[String]) -> Result<Found, String> {
    let exclude = exclude.iter().map(|pattern| glob(pattern)).collect::<Result<Vec<_>, _>>()?;
    let exclude = GlobSet::new(exclude).map_err(|error| error.to_string())?;
    let mut found = Found::default();
    for pattern in include {
        let matcher = glob(pattern)?.compile_matcher();
        for entry in walk(workspace, base, matcher.glob().glob(), &exclude) {
            let (path, failed) = match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) => continue,
                Ok(entry) => (entry.into_path(), false),
                Err(ignore::Error::WithPath { path, .. }) => (path, true),
                Err(_) => continue,
            };
            let inside = path.strip_prefix(base).unwrap_or(&path);
            let is_unreadable_folder = failed && path.is_dir();
            if !(matcher.is_match(inside) || is_unreadable_folder) || is_excluded(&exclude, inside) {
                continue;
            }
            let reason = match path.real_path() {
                Ok(_) if is_unreadable_folder => "the folder cannot be read",
                Ok(real) if workspace.owns(&real) => {
                    found.files.insert(real);
                    continue;
                }
                Ok(_) => "it lies outside the workspace, or in node_modules",
                Err(_) => "it leads to no file",
            };
            found.skipped.insert(Skipped { file: workspace.relative(&path), reason });
        }
    }
    Ok(found)
}

fn glob(pattern: &str) -> Result<Glob, String> {
    if pattern.starts_with(['/', '!']) {
        return Err(format!("the glob `{pattern}` must be a relative path; what is to be left out goes in `exclude`"));
    }
    let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
    GlobBuilder::new(pattern).literal_separator(true).build().map_err(|error| error.to_string())
}

fn is_excluded(exclude: &GlobSet, inside: &Path) -> bool {
    inside.ancestors().any(|path| !path.as_os_str().is_empty() && exclude.is_match(path))
}

/// Walks only where the glob can match: from its last plain folder, and no deeper than it reaches.
fn walk(workspace: &Workspace, base: &Path, pattern: &str, exclude: &GlobSet) -> ignore::Walk {
    let parts: Vec<_> = pattern.split('/').collect();
    let (plain, wild) =
        parts.split_at(parts.iter().take_while(|part| !part.contains(['*', '?', '[', '{', '\\'])).count());
    let (workspace, folder, exclude) = (workspace.clone(), base.to_owned(), exclude.clone());
    WalkBuilder::new(base.join(plain.iter().collect::<PathBuf>()))
        .standard_filters(false)
        .hidden(!wild.iter().any(|part| part.starts_with('.')))
        .follow_links(true)
        .max_depth((!pattern.contains("**")).then_some(wild.len()))
        .filter_entry(move |entry| {
            let path = entry.path();
            let leads_away = || entry.path_is_symlink() && !path.real_path().is_ok_and(|real| workspace.owns(&real));
            let is_shut_out = || {
                entry.file_name() == "node_modules"
                    || exclude.is_match(path.strip_prefix(&folder).unwrap_or(path))
                    || leads_away()
            };
            !(entry.file_type().is_some_and(|kind| kind.is_dir()) && is_shut_out())
        })
        .build()
}
