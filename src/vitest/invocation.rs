//! One way to start Vitest: a folder, its config, its script and its Vitest, and the arguments that follow from them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::RunOptions;
use super::script::{Program, ScriptCall, Tool, create_refusal};
use crate::facts::{EnvironmentKind, Reason, Refusal};
use crate::process::posix;
use crate::workspace::{ConfigFiles, VitestPackage, Workspace};

/// The choices that decide an invocation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Setup {
    /// The Vitest root.
    pub root: PathBuf,
    pub given_config: Option<PathBuf>,
    pub call: Option<Arc<ScriptCall>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invocation {
    pub setup: Setup,
    /// The Vitest root.
    pub root: PathBuf,
    /// The first is the one that is used.
    pub configs: Vec<PathBuf>,
    pub vitest: VitestPackage,
}

impl Setup {
    /// With whatever config the folder holds, and nothing from a script.
    pub fn bare(root: &Path) -> Self {
        Self { root: root.to_owned(), given_config: None, call: None }
    }

    pub fn of(call: &Arc<ScriptCall>) -> Self {
        Self { call: Some(call.clone()), ..Self::bare(&call.folder) }
    }
}

impl Invocation {
    pub fn new(workspace: &Workspace, setup: &Setup) -> Result<Self, Refusal> {
        let Setup { root, given_config, call } = setup;
        let unknown_call = call.as_ref().filter(|call| !call.has_known_arguments());
        if let Some(refusal) = unknown_call.and_then(|call| create_refusal(workspace, call)) {
            return Err(refusal);
        }
        let configs = match given_config.clone().or_else(|| call.as_ref()?.config()) {
            Some(config) => vec![config],
            None if call.as_ref().is_some_and(|call| call.tool().is_some()) => Vec::new(),
            None => {
                let found = workspace.config_files(&call.as_ref().map_or(root.clone(), |call| call.config_folder()))?;
                // Vitest would try to load these. It passes over a dangling link, as we do.
                if let Some(impostor) = found.skipped.iter().find(|path| path.exists()) {
                    return Err(not_a_config(workspace, impostor));
                }
                found.usable
            }
        };
        let vitest = match call {
            Some(call) if call.program == Program::VitePlus => workspace.find_vitest_of_vite_plus(root)?,
            Some(call) if call.tool().is_some() => workspace.find_vitest(&call.package)?,
            _ => workspace.find_vitest(root)?,
        };
        Ok(Self { setup: setup.clone(), root: root.clone(), configs, vitest })
    }

    /// Refuses if a fresh look at the disk would give another invocation.
    pub(super) fn check_unchanged(&self, workspace: &Workspace) -> Result<(), Refusal> {
        let is_same = Self::new(workspace, &self.setup).is_ok_and(|now| now == *self);
        if is_same && self.configs.iter().all(|config| config.is_file()) {
            Ok(())
        } else {
            Err(plan_changed(workspace, &self.root))
        }
    }

    /// A path as it is written in the Vitest root. It starts with a dot, so that it is never taken for a flag.
    pub(super) fn path_from_root(&self, path: &Path) -> String {
        let way = pathdiff::diff_paths(path, &self.root).unwrap_or_else(|| path.to_owned());
        posix(&if way.starts_with("..") { way } else { Path::new(".").join(way) }).into()
    }

    pub fn tool(&self) -> Option<&Tool> {
        self.setup.call.as_ref()?.tool()
    }

    pub fn node_flags(&self) -> &[String] {
        self.setup.call.as_ref().map_or(&[], |call| call.node_flags())
    }

    /// Returns the script's arguments from `--` on, which must follow all others.
    pub(super) fn get_trailing_arguments(&self) -> impl Iterator<Item = String> {
        self.setup.call.iter().flat_map(|call| call.arguments.trailing.clone())
    }

    /// Vitest's arguments, without the files. Each option carries its value, so that none can take a path for one.
    pub fn arguments(&self, options: &RunOptions) -> Vec<String> {
        let mut arguments =
            Vec::from(["run", "--coverage.enabled=false", "--typecheck.enabled=false"].map(String::from));
        arguments.extend((options.environment == EnvironmentKind::Fixed).then(|| "--allowOnly=true".into()));
        arguments
            .extend(self.setup.given_config.iter().map(|config| format!("--config={}", self.path_from_root(config))));
        arguments.extend(
            options.project.iter().filter(|name| !name.is_empty()).map(|project| format!("--project={project}")),
        );
        arguments.extend(options.test_name.iter().map(|name| format!("--testNamePattern={}", name_pattern(name))));
        let given = [&arguments[..], &options.vitest_args].concat();
        arguments.extend(self.setup.call.iter().flat_map(|call| call.arguments.beneath(&given)));
        arguments.extend(options.vitest_args.iter().cloned());
        arguments
    }

    /// These keep Vitest from writing to the caches that later runs read. `inside/caches.js` does the rest.
    pub(super) fn cache_arguments(&self, scratch: &Path) -> impl Iterator<Item = String> {
        let modules = format!("--fsModuleCachePath={}", scratch.join("modules").display());
        ["--cache=false".into()].into_iter().chain((self.vitest.major >= 5).then_some(modules))
    }

    /// With no config of its own, Vitest 4 takes one from above the workspace unless it is given an empty one.
    pub fn empty_config_argument(&self, workspace: &Workspace, scratch: &Path) -> std::io::Result<Option<String>> {
        let has_config = |folder: &Path| ConfigFiles::names().any(|name| folder.join(name).exists());
        let nearest = self.root.ancestors().skip(1).find(|folder| has_config(folder));
        if !self.configs.is_empty() || self.tool().is_some() || nearest.is_none_or(|folder| workspace.contains(folder))
        {
            return Ok(None);
        }
        let config = scratch.join("empty.mjs");
        std::fs::write(&config, "export default {}")?;
        Ok(Some(format!("--config={}", config.display())))
    }
}

pub(super) fn not_a_config(workspace: &Workspace, path: &Path) -> Refusal {
    let shown = workspace.relative(path);
    let message = format!(
        "{shown} is named like a config, but is a folder or a link to outside the workspace. Remove it, or make it a file."
    );
    Refusal::new(Reason::ConfigNotAFile, message).with("config", shown)
}

pub(super) fn plan_changed(workspace: &Workspace, root: &Path) -> Refusal {
    let message = format!(
        "The config files or the Vitest of {} changed while the run was being prepared. Run the command again.",
        workspace.folder_name(root)
    );
    Refusal::new(Reason::PlanChanged, message).with("vitestRoot", workspace.relative(root))
}

/// Vitest 3 and 4 match against names joined by spaces, and Vitest 5 against names joined by ` > `.
fn name_pattern(name: &str) -> String {
    let parts: Vec<_> = name.split("> ").map(|part| escape(part, r"\^$.*+?()[]{}|/")).collect();
    // The group keeps Vitest's argument parser from reading the name as a number.
    format!("(?:{})", parts.join("(?:> )?"))
}

/// Puts a backslash before each of the special characters.
pub(super) fn escape(text: &str, special: &str) -> String {
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}
