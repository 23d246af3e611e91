//! Finds the Vitest that a folder would run.

use std::fs;
use std::path::{Path, PathBuf};

use nodejs_semver::Version;
use serde::Deserialize;

use super::Workspace;
use crate::facts::{Reason, Refusal};
use crate::process::RealPath;

const OLDEST_MAJOR: u64 = 3;
/// The newest that the tests run.
const NEWEST_MAJOR: u64 = 5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VitestPackage {
    /// The real folder of the package.
    pub folder: PathBuf,
    pub version: String,
    pub major: u64,
    /// The Node versions that it supports, as an npm range.
    pub node_range: Option<String>,
}

#[derive(Deserialize)]
struct Manifest {
    version: String,
    #[serde(default)]
    engines: Engines,
}

#[derive(Default, Deserialize)]
struct Engines {
    node: Option<String>,
}

impl VitestPackage {
    pub fn program(&self) -> PathBuf {
        self.folder.join("vitest.mjs")
    }

    /// What to tell the user of a major version that came out after this vitrace.
    pub fn caveat(&self) -> Option<String> {
        (self.major > NEWEST_MAJOR).then(|| {
            format!(
                "Vitest {} is newer than the versions that this vitrace was tested with, {OLDEST_MAJOR} to {NEWEST_MAJOR}. \
                 If something looks wrong, update vitrace.",
                self.version
            )
        })
    }
}

impl Workspace {
    /// The first Vitest from `start` upwards. A bad one is refused, never passed over.
    pub fn find_vitest(&self, start: &Path) -> Result<VitestPackage, Refusal> {
        self.first_vitest(start, |folder| self.vitest_in(folder))
    }

    /// The Vitest that `vp test` runs, even where the package has another.
    pub fn find_vitest_of_vite_plus(&self, start: &Path) -> Result<VitestPackage, Refusal> {
        self.first_vitest(start, |folder| Some(self.read_vitest(&behind_vite_plus(folder)?, folder)))
    }

    /// The Vitest in this very folder's `node_modules`, if there is an entry of that name or vite-plus brings one.
    pub fn vitest_in(&self, folder: &Path) -> Option<Result<VitestPackage, Refusal>> {
        let own = Some(folder.join("node_modules/vitest")).filter(|entry| entry.symlink_metadata().is_ok());
        Some(self.read_vitest(&own.or_else(|| behind_vite_plus(folder))?, folder))
    }

    fn first_vitest(
        &self,
        start: &Path,
        look_in: impl Fn(&Path) -> Option<Result<VitestPackage, Refusal>>,
    ) -> Result<VitestPackage, Refusal> {
        let mut folders = start.ancestors().take_while(|folder| self.contains(folder) || self.asks_for_vitest(start));
        folders.find_map(look_in).unwrap_or_else(|| Err(self.no_vitest(start)))
    }

    /// Whether the owner's own command would run a Vitest that lies outside the workspace, as one in the repository
    /// around a git worktree. Otherwise such a Vitest may be anybody's.
    fn asks_for_vitest(&self, start: &Path) -> bool {
        let is_asking = |package: super::Package| {
            package.dependencies().any(|name| ["vitest", "vite-plus"].contains(&name))
                || package.scripts().values().any(|text| text.contains("vitest"))
        };
        let is_nested = || self.root().join(".git").is_file();
        !self.contains(start)
            || is_nested()
            || self.upwards(start).filter_map(|folder| self.package_in(folder).ok()?).any(is_asking)
    }

    fn read_vitest(&self, entry: &Path, found_in: &Path) -> Result<VitestPackage, Refusal> {
        let is_allowed = |real: &Path| self.contains(real) || self.asks_for_vitest(found_in);
        let shown = self.relative(entry);
        let refuse = |reason, problem: &str| Refusal::new(reason, format!("{shown} {problem}")).with("vitest", &shown);
        let unreadable = |error: &dyn std::fmt::Display| {
            refuse(
                Reason::VitestUnreadable,
                &format!("has no readable package.json: {error}. Reinstall the dependencies."),
            )
        };
        let outside = || {
            refuse(
                Reason::VitestOutside,
                "leads outside the workspace. Install Vitest inside it, or widen it with --root.",
            )
        };

        let folder = entry.real_path().map_err(|error| unreadable(&error))?;
        if !is_allowed(&folder) {
            return Err(outside());
        }
        let text = fs::read_to_string(folder.join("package.json")).map_err(|error| unreadable(&error))?;
        let manifest: Manifest =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| unreadable(&error))?;
        let major = Version::parse(&manifest.version).map_err(|error| unreadable(&error))?.major();
        if major < OLDEST_MAJOR {
            let problem =
                format!("is Vitest {}, and vitrace needs {OLDEST_MAJOR} or later. Upgrade Vitest.", manifest.version);
            return Err(refuse(Reason::VitestTooOld, &problem).with("version", &manifest.version));
        }
        let package = VitestPackage { folder, version: manifest.version, major, node_range: manifest.engines.node };
        match package.program().real_path() {
            Ok(program) if !is_allowed(&program) => Err(outside()),
            Ok(program) if program.is_file() => Ok(package),
            _ => Err(refuse(Reason::VitestProgramMissing, "has no vitest.mjs. Reinstall the dependencies.")),
        }
    }

    fn no_vitest(&self, start: &Path) -> Refusal {
        let shown = self.relative(start);
        let searched = if start == self.root() { "in".into() } else { format!("from {shown} up to") };
        match self.upwards(start).map(|folder| folder.join(".pnp.cjs")).find(|loader| loader.exists()) {
            Some(loader) => Refusal::new(
                Reason::UnsupportedRunner,
                format!(
                    "{} shows that Yarn Plug'n'Play is in use, which vitrace cannot run. \
                     Set `nodeLinker: node-modules` in .yarnrc.yml and install again.",
                    self.relative(&loader)
                ),
            ),
            None => Refusal::new(
                Reason::VitestMissing,
                format!(
                    "There is no node_modules/vitest {searched} the workspace. \
                     Install the dependencies, or add Vitest with `npm install -D vitest`."
                ),
            ),
        }
        .with("vitestRoot", shown)
    }
}

/// pnpm puts a package's dependencies beside its real folder, and not in the `node_modules` that asked for it.
fn behind_vite_plus(folder: &Path) -> Option<PathBuf> {
    let vite_plus = folder.join("node_modules/vite-plus").real_path().ok()?;
    vite_plus.ancestors().map(|above| above.join("node_modules/vitest")).find(|entry| entry.exists())
}
