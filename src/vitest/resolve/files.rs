//! Which test files a command means.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::Resolver;
use crate::facts::{Reason, Refusal};
use crate::workspace::layout;

pub(super) type Files = BTreeMap<PathBuf, Origin>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Named,
    /// It is left out, and not refused, if no Vitest selects it.
    InFolder,
    /// It is left out if it cannot be run, unless none can.
    Imports,
}

impl Resolver<'_> {
    pub(super) async fn named(&mut self, paths: &[PathBuf]) -> anyhow::Result<Files> {
        let mut files = Files::new();
        let paths = paths.iter().map(|path| self.workspace.resolve(path)).collect::<Result<Vec<_>, _>>()?;
        for path in paths {
            if !path.is_dir() {
                files.insert(path, Origin::Named);
                continue;
            }
            let mut found = layout::test_files(self.workspace, &path, &self.options.kinds);
            if self.options.kinds.is_empty() {
                found.extend(self.selected_within(&path, &found).await?);
            }
            if found.is_empty() {
                let folder = self.workspace.relative(&path);
                let message =
                    format!("The folder {folder} holds no matching *.test.* or *.spec.* file. Name a test file.");
                return Err(Refusal::new(Reason::NoMatchingTest, message).with("folder", folder).into());
            }
            found.into_iter().for_each(|file| _ = files.entry(file).or_insert(Origin::InFolder));
        }
        Ok(files)
    }

    /// A config may select files of any name. Those that run these tests are asked, or else the folder's own.
    async fn selected_within(&mut self, folder: &Path, tests: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
        let routed = self.route_all(tests.iter()).await?;
        let mut setups: BTreeSet<_> = routed.into_values().flatten().map(|(setup, _)| setup).collect();
        if tests.is_empty() {
            setups.extend(self.planner.attempts(folder)?.all.first().map(|(attempt, _)| attempt.first_asked().clone()));
            self.listings.ask(setups.clone()).await?;
        }
        let selected = setups.iter().flat_map(|setup| self.listings.listing(setup).unwrap_or_default());
        let is_other = |file: &&PathBuf| file.starts_with(folder) && layout::Kind::of(file).is_none();
        let runnable = selected.filter(|one| self.can_run(one));
        Ok(runnable.map(|one| &one.file).filter(is_other).cloned().collect())
    }

    /// Asks every Vitest that runs some test of the workspace, since any package may import a file of any other.
    pub(super) async fn importing(&mut self, sources: &[PathBuf]) -> anyhow::Result<Files> {
        self.listings.sources = sources.to_vec();
        let candidates = layout::test_files(self.workspace, self.workspace.root(), &[]);
        // A folder whose package cannot be read is not to stop the search in all others.
        let mut faults = Vec::new();
        let candidates: Vec<_> = candidates
            .into_iter()
            .filter(|file| self.plan_folder_of(file).map_err(|fault| faults.push(fault)).is_ok())
            .collect();
        let routed = self.route_all(candidates.iter()).await?;
        // A config may select files of other names, so those around the sources are asked in any case.
        let mut nearest = BTreeSet::new();
        for source in sources {
            nearest.extend(self.plan_folder_of(source)?.all.first().map(|(attempt, _)| attempt.first_asked().clone()));
        }
        self.listings.ask(nearest.clone()).await?;
        self.listings.sources.clear();

        let importers = std::mem::take(&mut self.listings.importers);
        let found = importers.values().flatten().flatten().filter(|test| self.workspace.contains(test));
        let tests: Files = found.map(|test| (test.clone(), Origin::Imports)).collect();
        if tests.is_empty() {
            let files: Vec<_> = sources.iter().map(|source| self.workspace.relative(source)).collect();
            let message = format!("No test imports {}. Name a test file that loads it.", files.join(" or "));
            let of_sources = routed.iter().filter(|(test, _)| {
                sources.iter().any(|source| self.attempts_of(source).walk == self.attempts_of(test).walk)
            });
            let unsearched = of_sources.filter_map(|(_, routed)| {
                routed.as_ref().err().filter(|fault| fault.reason != Reason::TestNotSelected)
            });
            let fault =
                nearest.iter().filter_map(|setup| importers.get(setup)?.as_ref().err()).chain(unsearched).next();
            return Err(fault
                .cloned()
                .unwrap_or_else(|| Refusal::new(Reason::NoMatchingTest, message).with("files", files))
                .into());
        }
        let unsearched = routed.into_values().filter_map(|routed| match routed {
            Ok((setup, _)) => importers.get(&setup)?.clone().err(),
            // In the Vitest's own words, which are the same for all its tests.
            Err(fault) => {
                importers.values().filter_map(|found| found.clone().err()).find(|own| own.cause == fault.cause)
            }
        });
        let messages: BTreeSet<_> = unsearched.chain(faults).map(|fault| fault.message).collect();
        let first_line =
            |message: &str| message.lines().next().unwrap_or_default().trim_end_matches(" Vitest said:").to_owned();
        self.notices.extend(
            messages
                .iter()
                .map(|message| format!("Some tests could not be searched for imports: {}", first_line(message))),
        );
        Ok(tests)
    }
}
