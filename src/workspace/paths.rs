//! The workspace's root, and paths within it.

use std::io;
use std::path::{self, Component, Path, PathBuf};

use crate::facts::{Reason, Refusal};
use crate::process::{HAS_CMD, RealPath, posix};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workspace {
    root: PathBuf,
}

impl Workspace {
    /// The workspace at this folder.
    pub fn at(folder: &Path) -> Result<Self, Refusal> {
        let root = canonical(folder, || folder.display().to_string())?;
        if !root.is_dir() {
            let message = format!("{} is not a folder. Name the workspace's folder.", folder.display());
            return Err(Refusal::new(Reason::Usage, message));
        }
        Ok(Self { root })
    }

    /// The enclosing git work tree, else the outermost enclosing folder with a `package.json`, else `folder`.
    pub fn enclosing(folder: &Path) -> Result<Self, Refusal> {
        let folder = canonical(folder, || folder.display().to_string())?;
        let work_tree = folder.ancestors().find(|above| above.join(".git").exists());
        let package = || folder.ancestors().filter(|above| above.join("package.json").is_file()).last();
        Ok(Self { root: work_tree.or_else(package).unwrap_or(&folder).to_owned() })
    }

    /// The canonical path of the workspace.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The canonical form of a path that must exist and lie in the workspace.
    pub fn resolve(&self, path: &Path) -> Result<PathBuf, Refusal> {
        let real = canonical(path, || self.shown(path))?;
        if self.contains(&real) {
            return Ok(real);
        }
        let shown = self.shown(path);
        let message = format!(
            "{shown} is outside the workspace {}. Name a path inside it, or choose another workspace with --root.",
            self.root.display()
        );
        Err(Refusal::new(Reason::OutsideWorkspace, message).with("path", shown))
    }

    pub fn contains(&self, canonical: &Path) -> bool {
        canonical.starts_with(&self.root)
    }

    /// Whether a file is the workspace's own code, and not a dependency's.
    pub fn owns(&self, canonical: &Path) -> bool {
        canonical.strip_prefix(&self.root).is_ok_and(|inside| inside.iter().all(|part| part != "node_modules"))
    }

    /// A path as output shows it: with forward slashes, and relative to the workspace if it lies there.
    pub fn relative(&self, path: &Path) -> String {
        match path.strip_prefix(&self.root) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".into(),
            Ok(inside) => posix(inside).into(),
            Err(_) => posix(path).into(),
        }
    }

    /// Like [`Self::relative`], for a path as a user gave it. It need not be canonical, or exist.
    pub fn shown(&self, given: &Path) -> String {
        let real = real_place(given);
        if self.contains(&real) { self.relative(&real) } else { posix(given).into() }
    }

    /// Shortens the paths in a refusal that was made with no knowledge of the workspace.
    pub fn with_relative_paths(&self, mut refusal: Refusal) -> Refusal {
        let start = format!("{}{}", self.root.display(), path::MAIN_SEPARATOR);
        refusal.message = refusal.message.replace(&start, "");
        refusal
    }

    /// A folder as a sentence names it, where a lone `.` would be hard to read.
    pub fn folder_name(&self, folder: &Path) -> String {
        if folder == self.root { "the workspace".into() } else { self.relative(folder) }
    }

    /// `folder` and each one above it, up to the workspace.
    pub fn upwards<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
        folder.ancestors().take_while(|above| self.contains(above))
    }
}

fn canonical(path: &Path, shown: impl FnOnce() -> String) -> Result<PathBuf, Refusal> {
    path.real_path().map_err(|error| {
        let shown = shown();
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Refusal::new(
                Reason::FileMissing,
                format!("{shown} does not exist. Check the path{}.", if HAS_CMD { "" } else { " and its letter case" }),
            ),
            io::ErrorKind::InvalidFilename if HAS_CMD => Refusal::new(
                Reason::FileMissing,
                format!("{shown} is no valid path. Name a folder in place of a wildcard, and put no backslash before a closing quote."),
            ),
            io::ErrorKind::PermissionDenied => Refusal::new(
                Reason::FolderUnreadable,
                format!("A folder above {shown} cannot be read: {error}. Check its permissions."),
            ),
            _ => Refusal::new(Reason::FileUnreadable, format!("{shown} cannot be read: {error}. Check the path.")),
        }
        .with("path", shown)
    })
}

/// Resolves links and `..` in the folders of a path, as far as they exist. The result is absolute.
pub fn real_place(path: &Path) -> PathBuf {
    let mut real = PathBuf::new();
    for part in path::absolute(path).unwrap_or_default().components() {
        // A drive with no root would mean its current folder.
        if real.has_root() {
            real = real.real_path().unwrap_or(real);
        }
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
        }
    }
    real
}
