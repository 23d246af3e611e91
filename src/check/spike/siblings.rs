//! The other packages of the workspace that the test's package depends on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use crate::process::RealPath;
use crate::workspace::{Package, Workspace};

const BUILD_FOLDERS: [&str; 4] = ["dist", "build", "out", "lib"];

#[derive(Serialize)]
pub struct Sibling {
    pub name: String,
    pub state: SiblingState,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SiblingState {
    LoadedFromSource,
    LoadedFromBuild,
    NotLoaded,
    /// It was not loaded, and its entry point does not exist.
    NotBuilt,
}

/// `loaded` are the files that the test loaded.
pub fn siblings(package: &Package, workspace: &Workspace, loaded: &BTreeSet<PathBuf>) -> Vec<Sibling> {
    let sibling = |name: &str| {
        let mut above = workspace.upwards(&package.folder);
        let folder = above.find_map(|above| above.join("node_modules").join(name).real_path().ok())?;
        let other = workspace.package_in(&folder).ok()??;
        let is_sibling = workspace.owns(&folder) && !package.folder.starts_with(&folder);
        is_sibling.then(|| Sibling { name: name.into(), state: state(&other, loaded) })
    };
    BTreeSet::from_iter(package.dependencies()).into_iter().filter_map(sibling).collect()
}

fn state(package: &Package, loaded: &BTreeSet<PathBuf>) -> SiblingState {
    let inside: Vec<_> = loaded.iter().filter_map(|file| file.strip_prefix(&package.folder).ok()).collect();
    let has_build = package.scripts().contains_key("build");
    let is_built = |file: &&Path| has_build && BUILD_FOLDERS.iter().any(|folder| file.starts_with(folder));
    let entries = entries(&package.fields);
    match inside.is_empty() {
        false if inside.iter().any(is_built) => SiblingState::LoadedFromBuild,
        false => SiblingState::LoadedFromSource,
        true if !entries.is_empty() && !entries.iter().any(|entry| package.folder.join(entry).exists()) => {
            SiblingState::NotBuilt
        }
        true => SiblingState::NotLoaded,
    }
}

/// The files that importing the package by its name may give, with no custom condition.
fn entries(fields: &Value) -> Vec<&str> {
    fn targets(value: &Value) -> Vec<&str> {
        let keys = [".", "node", "import", "require", "default"];
        value
            .as_str()
            .map_or_else(|| keys.iter().filter_map(|key| value.get(key)).flat_map(targets).collect(), |file| vec![file])
    }
    if fields["exports"].is_null() {
        ["module", "main"].iter().flat_map(|key| targets(&fields[key])).collect()
    } else {
        targets(&fields["exports"])
    }
}
