//! Looks downwards for any usable Vitest. No run waits for this search or obeys it.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};

use super::{VitestPackage, Workspace};
use crate::facts::Refusal;

const MAX_FOLDERS: usize = 256;
const MAX_DEPTH: usize = 2;

pub enum Found {
    Usable(VitestPackage),
    Unusable(Refusal),
    Nothing,
    Incomplete(String),
}

/// Breadth first, so that the answer is the same on every machine, and bounded, so that it is quick on any workspace.
pub fn search(workspace: &Workspace) -> Found {
    let mut queue = VecDeque::from([(workspace.root().to_owned(), 0)]);
    let mut room = MAX_FOLDERS - 1;
    let mut gap = None;
    let mut first_fault = None;
    while let Some((folder, depth)) = queue.pop_front() {
        match workspace.vitest_in(&folder) {
            Some(Ok(vitest)) => return Found::Usable(vitest),
            Some(Err(fault)) => first_fault = first_fault.or(Some(fault)),
            None => {}
        }
        let is_settled = room == 0 && gap.is_some();
        let below = if depth < MAX_DEPTH && !is_settled { subfolders(&folder) } else { Ok(Vec::new()) };
        match below.and_then(|below| folder.join("node_modules/vitest").try_exists().or_else(not_there).map(|_| below))
        {
            Ok(mut below) => {
                if below.len() > room {
                    gap.get_or_insert_with(|| format!("it ends after {MAX_FOLDERS} folders"));
                    below.truncate(room);
                }
                room -= below.len();
                queue.extend(below.into_iter().map(|folder| (folder, depth + 1)));
            }
            Err(error) => {
                gap.get_or_insert_with(|| format!("it cannot read {}: {error}", workspace.relative(&folder)));
            }
        }
    }
    let Some(gap) = gap else { return first_fault.map_or(Found::Nothing, Found::Unusable) };
    let unusable = first_fault.and_then(|fault| Some(format!(" {} is unusable.", fault.cause["vitest"].as_str()?)));
    Found::Incomplete(format!(
        "The search found no usable Vitest, but {gap}.{} A run does not depend on it: try `vitrace plan TEST`.",
        unusable.unwrap_or_default()
    ))
}

/// Only a lack of permission can hide a Vitest.
fn not_there(error: io::Error) -> io::Result<bool> {
    if error.kind() == io::ErrorKind::PermissionDenied { Err(error) } else { Ok(false) }
}

/// The folders to search inside one, sorted by UTF-16 code unit.
fn subfolders(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = folder.read_dir()?.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let mut names: Vec<_> = entries.map(|entry| entry.file_name()).collect();
    names.retain(|name| name != "node_modules" && !name.as_encoded_bytes().starts_with(b"."));
    names.sort_by_cached_key(|name| name.to_string_lossy().encode_utf16().collect::<Vec<_>>());
    Ok(names.into_iter().take(MAX_FOLDERS).map(|name| folder.join(name)).collect())
}
