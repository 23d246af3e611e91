//! Config files, and the walk from a test up to the nearest one.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Workspace;
use crate::facts::{Reason, Refusal};
use crate::process::RealPath;

const ENDINGS: [&str; 6] = ["ts", "mts", "cts", "js", "mjs", "cjs"];

/// What one folder holds under the names of a config, in Vitest's order of preference.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ConfigFiles {
    /// Regular files whose real path is inside the workspace.
    pub usable: Vec<PathBuf>,
    /// Folders, dangling links and outside links.
    pub skipped: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Walk {
    /// The first folder with a config, else the workspace.
    pub folder: PathBuf,
    pub has_config: bool,
    /// What was passed over on the way, `folder` included.
    pub skipped: Vec<PathBuf>,
}

impl ConfigFiles {
    /// Every name that a config can have, in Vitest's order of preference.
    pub fn names() -> impl Iterator<Item = String> {
        ["vitest", "vite"].into_iter().flat_map(|tool| ENDINGS.map(|ending| format!("{tool}.config.{ending}")))
    }
}

impl Workspace {
    pub fn config_files(&self, folder: &Path) -> Result<ConfigFiles, Refusal> {
        let entries = folder.read_dir().map_err(|error| {
            let name = self.folder_name(folder);
            let message = format!("Cannot look for a Vitest config in {name}: {error}. Make that folder readable.");
            Refusal::new(Reason::FolderUnreadable, message).with("folder", self.relative(folder))
        })?;
        let names: HashSet<_> = entries.flatten().map(|entry| entry.file_name()).collect();
        let (usable, skipped) = ConfigFiles::names()
            .filter(|name| names.contains(std::ffi::OsStr::new(name)))
            .map(|name| folder.join(name))
            .partition(|path| path.real_path().is_ok_and(|real| real.is_file() && self.contains(&real)));
        Ok(ConfigFiles { usable, skipped })
    }

    /// Whether the workspace has a config and a usable Vitest, so that it can claim a package's test.
    pub fn can_claim(&self) -> bool {
        let has_config = self.config_files(self.root()).is_ok_and(|found| !found.usable.is_empty());
        (has_config || self.workspace_file(self.root()).is_some()) && self.find_vitest(self.root()).is_ok()
    }

    /// The file that lists a folder's projects. Vitest 3 reads it even where there is no config, and later ones never.
    pub fn workspace_file(&self, folder: &Path) -> Option<PathBuf> {
        let endings = || ENDINGS.into_iter().chain(["json"]);
        let names = ["workspace", "projects"]
            .into_iter()
            .flat_map(|kind| endings().map(move |ending| format!("vitest.{kind}.{ending}")));
        let file = names.map(|name| folder.join(name)).find(|file| file.is_file())?;
        self.find_vitest(folder).is_ok_and(|vitest| vitest.major == 3).then_some(file)
    }

    /// Walks from `start`, a canonical folder in the workspace, up to the first folder with a config.
    pub fn walk(&self, start: &Path) -> Result<Walk, Refusal> {
        let mut skipped = Vec::new();
        for folder in self.upwards(start) {
            let found = self.config_files(folder)?;
            skipped.extend(found.skipped);
            if !found.usable.is_empty() || self.workspace_file(folder).is_some() {
                return Ok(Walk { folder: folder.to_owned(), has_config: true, skipped });
            }
        }
        Ok(Walk { folder: self.root().to_owned(), has_config: false, skipped })
    }
}
