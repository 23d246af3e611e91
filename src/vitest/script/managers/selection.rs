//! Decides whether a command such as `pnpm --filter` selects a package of a monorepo.

use std::path::Path;

use globset::GlobBuilder;

use super::manager::Manager;
use super::settings::{find_project_root, read_yaml};
use crate::process::posix;
use crate::vitest::script::arguments::matches_wildcard;
use crate::vitest::script::evaluator::Evaluator;
use crate::vitest::script::process::{Process, Status};
use crate::vitest::script::unknown::find_first_construct;
use crate::workspace::{Package, real_place};

/// An empty list selects every member.
pub enum Selection {
    /// The values of npm's `--workspace`: names, directories or parent directories.
    Workspaces(Vec<String>),
    /// Globs of names or of directories, in pnpm's syntax. A leading `!` excludes.
    Filters(Vec<String>),
}

impl Evaluator<'_> {
    /// A selector that depends on git or on the dependency graph is a branch.
    pub fn is_selected(&mut self, package: &Package, selection: &Selection, process: &Process) -> bool {
        let name = package.fields["name"].as_str().unwrap_or_default();
        let (Selection::Workspaces(selectors) | Selection::Filters(selectors)) = selection;
        if !self.is_member(package, &process.directory) {
            return false;
        }
        if let Some(construct) = find_first_construct(selectors) {
            return self.resolve_status(&mut Status::Unknown(construct));
        }
        if let Selection::Workspaces(selectors) = selection {
            let is_match = |selector: &String| {
                let directory = real_place(&process.directory.join(selector));
                selector == name
                    || package.folder == directory
                    || package.folder.parent() == Some(&directory)
                    || matches_directory(selector, &process.directory, package)
            };
            return selectors.is_empty() || selectors.iter().any(is_match);
        }
        let mut is_match = |selector: &str| {
            let pattern = selector.trim_start_matches("...").trim_end_matches("...");
            let pattern = pattern.strip_prefix('{').and_then(|pattern| pattern.strip_suffix('}')).unwrap_or(pattern);
            let unscoped_name = name.rsplit('/').next().unwrap_or(name);
            let is_direct_match = [name, unscoped_name].iter().any(|name| matches_wildcard(pattern, name))
                || matches_directory(pattern, &process.directory, package);
            let is_dynamic = selector.contains("...") || selector.contains('[') || selector.starts_with("tag:");
            is_direct_match
                || is_dynamic && self.resolve_status(&mut Status::Unknown(format!("the package selector `{selector}`")))
        };
        let (excluding, including): (Vec<_>, Vec<_>) = selectors.iter().partition(|selector| selector.starts_with('!'));
        (including.is_empty() || including.iter().any(|selector| is_match(selector)))
            && !excluding.iter().any(|selector| is_match(&selector[1..]))
    }

    /// Whether the monorepo around `directory` lists `package`.
    fn is_member(&self, package: &Package, directory: &Path) -> bool {
        let manager = Manager::detect(self.workspace, directory);
        let root = find_project_root(self.workspace, manager, directory);
        let read_manifest =
            || self.workspace.package_in(&root).ok().flatten().map(|package| package.fields["workspaces"].clone());
        let config = if manager == Manager::Pnpm {
            read_yaml(&root.join("pnpm-workspace.yaml"))
        } else {
            read_manifest().unwrap_or_default()
        };
        // Without a list, pnpm and Nx search all directories.
        let Some(patterns) = config.get("packages").unwrap_or(&config).as_array() else { return true };
        let (excluding, including): (Vec<_>, Vec<_>) =
            patterns.iter().filter_map(|pattern| pattern.as_str()).partition(|pattern| pattern.starts_with('!'));
        including.iter().any(|pattern| matches_directory(pattern, &root, package))
            && !excluding.iter().any(|pattern| matches_directory(&pattern[1..], &root, package))
    }
}

/// Whether the glob `pattern`, relative to `base`, matches the directory of `package`.
fn matches_directory(pattern: &str, base: &Path, package: &Package) -> bool {
    let Some(path) = pathdiff::diff_paths(&package.folder, base) else { return false };
    // With the file name, `a/**` matches `a` too.
    let pattern = format!("{}/package.json", pattern.trim_start_matches("./").trim_end_matches('/'));
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
    glob.is_ok_and(|glob| glob.compile_matcher().is_match(&*posix(&path.join("package.json"))))
}
