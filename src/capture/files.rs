//! The source files that a folder or a glob names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use ignore::WalkBuilder;

use crate::process::posix;
use crate::source::is_script;

/// Splits a path into the folder that exists, and the glob below it. `None` if it is neither a folder nor a glob.
pub fn split<'a>(base: &Path, text: &'a str) -> Option<(PathBuf, &'a str)> {
    if base.join(text).is_dir() {
        return Some((base.join(text), ""));
    }
    // A folder's own name may look like a glob, as `[id]` does.
    let mut splits =
        text.rmatch_indices(std::path::is_separator).map(|(at, _)| text.split_at(at + 1)).chain([("", text)]);
    let (folder, glob) = splits.find(|(folder, _)| folder.is_empty() || base.join(folder).is_dir())?;
    glob.contains(['*', '?', '[', '{']).then(|| (base.join(folder).join("."), glob))
}

/// Dependencies and hidden folders below `folder` are left out. An empty glob matches every script.
pub fn matching(folder: &Path, glob: &str) -> Result<BTreeSet<PathBuf>, globset::Error> {
    let glob = GlobBuilder::new(if glob.is_empty() { "**".into() } else { posix(glob) }.as_ref())
        .literal_separator(true)
        .build()?;
    let matcher = glob.compile_matcher();
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false).hidden(true).filter_entry(|entry| entry.file_name() != "node_modules");
    let files = walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    // A glob that matches a folder means all that is in it.
    let is_match = |file: &Path| {
        let inside = file.strip_prefix(folder).unwrap_or(file);
        inside.ancestors().any(|path| !path.as_os_str().is_empty() && matcher.is_match(path))
    };
    Ok(files.map(ignore::DirEntry::into_path).filter(|file| is_script(file) && is_match(file)).collect())
}
