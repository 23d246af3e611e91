//! Which test files some Vitest config really runs.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use crate::facts::{EnvironmentKind, Refusal};
use crate::vitest::{Resolver, RunOptions, ScriptReader, before_script};
use crate::workspace::layout::{self, Inventory, Kind, Selection, Selector};
use crate::workspace::{Package, Workspace};

/// The test files in a canonical folder, each with what selects it. A file that a config selects is listed
/// whatever its name.
pub async fn inventory(
    workspace: &Workspace,
    folder: &Path,
    options: &RunOptions,
    cancel: &CancellationToken,
) -> anyhow::Result<Inventory> {
    let mut files = BTreeSet::from_iter(layout::test_files(workspace, folder, &options.kinds));
    let mut roots = Roots::new(workspace, options);
    let mut to_ask = BTreeSet::from_iter(roots.claimant.map(Path::to_owned));
    for file in &files {
        to_ask.extend(roots.of(file)?);
    }

    let mut resolver = Resolver::new(workspace, options, cancel)?;
    let mut selections = HashMap::<PathBuf, Vec<(&PathBuf, String)>>::new();
    let mut faults = Vec::new();
    for root in &to_ask {
        match resolver.selected_at(root).await? {
            Ok(selected) => {
                selected.into_iter().for_each(|one| selections.entry(one.file).or_default().push((root, one.project)))
            }
            Err(refusal) => faults.push((root, refusal)),
        }
    }
    let is_wanted =
        |file: &&PathBuf| file.starts_with(folder) && Kind::of(file).unwrap_or(Kind::Unit).is_among(&options.kinds);
    files.extend(selections.keys().filter(is_wanted).cloned());

    let files = Vec::from_iter(files);
    let mut inventory = layout::inventory(workspace, &files);
    for (test, file) in inventory.tests.iter_mut().zip(&files) {
        let roots = roots.of(file)?;
        let selected_by: Vec<_> = (selections.remove(file).into_iter().flatten())
            .filter(|(root, _)| roots.contains(root))
            .map(|(root, project)| Selector { vitest_root: workspace.relative(root), project })
            .collect();
        let is_known = !selected_by.is_empty() || !faults.iter().any(|(root, _)| roots.contains(root));
        test.selection = Some(Selection { selected: is_known.then_some(!selected_by.is_empty()), selected_by });
    }
    inventory.tests.sort_by(|a, b| a.file.cmp(&b.file));
    let redactor = resolver.redactor();
    inventory.problems = faults.iter().map(|(_, refusal)| redactor.text(&refusal.message).into_owned()).collect();
    Ok(inventory)
}

/// The Vitest roots that can run a file: its nearest config's, its package if a script there starts Vitest,
/// and the workspace if that has a config and a Vitest.
struct Roots<'a> {
    workspace: &'a Workspace,
    claimant: Option<&'a Path>,
    options: &'a RunOptions,
    nearest: HashMap<PathBuf, Vec<PathBuf>>,
}

impl<'a> Roots<'a> {
    fn new(workspace: &'a Workspace, options: &'a RunOptions) -> Self {
        Self { workspace, options, claimant: workspace.can_claim().then(|| workspace.root()), nearest: HashMap::new() }
    }

    fn of(&mut self, file: &Path) -> Result<Vec<PathBuf>, Refusal> {
        let folder = file.parent().unwrap_or(file);
        if !self.nearest.contains_key(folder) {
            let package =
                self.workspace.package_holding(folder).ok().flatten().filter(|package| self.has_script(package));
            let roots = [self.workspace.walk(folder)?.folder].into_iter().chain(package.map(|package| package.folder));
            self.nearest.insert(folder.to_owned(), roots.collect());
        }
        Ok(self.claimant.map(Path::to_owned).into_iter().chain(self.nearest[folder].clone()).collect())
    }

    fn has_script(&self, package: &Package) -> bool {
        let base = before_script(self.options);
        let reader = ScriptReader::new(self.workspace, package, &base, &self.options.env);
        self.options.environment != EnvironmentKind::Fixed
            && package.scripts().keys().any(|name| !reader.find_calls(name).is_empty())
    }
}
