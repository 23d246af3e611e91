//! The Vitests that have been asked what they select. They wait here, so that the one that wins need not start again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use futures::{StreamExt, TryStreamExt, stream};

use crate::facts::Refusal;
use crate::vitest::invocation::Setup;
use crate::vitest::secrets::Secrets;
use crate::vitest::starter::{Starter, Waiting};
use crate::vitest::{Invocation, Selected};

/// More Vitests than this are not kept waiting, but started again in their turn.
const MAX_WAITING: usize = 6;

type Answer = Result<Waiting, Refusal>;
/// The tests that import some files.
type Importers = Result<Vec<PathBuf>, Refusal>;

pub(super) struct Listings<'a> {
    pub starter: Starter<'a>,
    pub secrets: Secrets,
    /// While there are any, each Vitest is also asked which tests import these files.
    pub sources: Vec<PathBuf>,
    pub importers: BTreeMap<Setup, Importers>,
    answers: BTreeMap<Setup, Answer>,
}

impl<'a> Listings<'a> {
    pub fn new(starter: Starter<'a>) -> Self {
        let (sources, importers, answers) = Default::default();
        Self { secrets: Secrets::of(starter.workspace), starter, sources, importers, answers }
    }

    /// Gets the listing of each of these that has not given one yet.
    pub async fn ask(&mut self, mut setups: BTreeSet<Setup>) -> anyhow::Result<()> {
        setups.retain(|setup| !self.has(setup));
        // A search transforms modules, and a test may yet write what they were made from.
        let (this, room) = (&*self, if self.sources.is_empty() { self.room() } else { 0 });
        let list = async |(index, setup): (usize, Setup)| {
            let mut answer = this.list(&setup).await?;
            let importers = if this.sources.is_empty() { None } else { Some(this.search(&mut answer).await?) };
            if index >= room {
                dismiss(&mut answer).await?;
            }
            anyhow::Ok((setup, answer, importers))
        };
        let answers =
            stream::iter(setups.into_iter().enumerate()).map(list).buffer_unordered(self.starter.options.jobs);
        for (setup, answer, importers) in answers.try_collect::<Vec<_>>().await? {
            self.importers.extend(importers.map(|importers| (setup.clone(), importers)));
            self.admit(setup, answer);
        }
        Ok(())
    }

    pub fn has(&self, setup: &Setup) -> bool {
        self.answers.contains_key(setup)
    }

    /// What one that has been asked selects, in order of file and project.
    pub fn listing(&self, setup: &Setup) -> Result<&[Selected], Refusal> {
        Ok(&self.answers[setup].as_ref().map_err(Clone::clone)?.listing.selected)
    }

    /// One entry for each of its projects that selects this file.
    pub fn selections(&self, setup: &Setup, file: &Path) -> Result<&[Selected], Refusal> {
        let listing = self.listing(setup)?;
        let from = &listing[listing.partition_point(|one| one.file.as_path() < file)..];
        Ok(&from[..from.partition_point(|one| one.file == file)])
    }

    /// Hands over a Vitest that has been asked.
    pub fn take(&mut self, setup: &Setup) -> Answer {
        self.answers.remove(setup).expect("it was asked")
    }

    /// Ends every Vitest that nobody took.
    pub async fn clear(&mut self) -> anyhow::Result<()> {
        for mut answer in std::mem::take(&mut self.answers).into_values() {
            dismiss(&mut answer).await?;
        }
        Ok(())
    }

    async fn list(&self, setup: &Setup) -> anyhow::Result<Answer> {
        match Invocation::new(self.starter.workspace, setup) {
            Ok(invocation) => self.starter.list(invocation).await,
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    async fn search(&self, answer: &mut Answer) -> anyhow::Result<Importers> {
        Ok(match answer {
            Ok(Waiting { launch: Some(launch), invocation, .. }) => {
                match self.starter.in_time(invocation, launch.related(&self.sources)).await? {
                    Some(tests) => Ok(tests),
                    None => Err(self.starter.gave_up(invocation, &launch.printed().await)),
                }
            }
            Ok(_) => Ok(Vec::new()),
            Err(refusal) => Err(refusal.clone()),
        })
    }

    fn admit(&mut self, setup: Setup, mut answer: Answer) {
        if let Some(call) = &setup.call {
            call.env_files.iter().for_each(|file| self.secrets.add_file(file));
            let set = call.variables.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?)));
            // A field such as the version of the dependency `jsonwebtoken` is not a secret.
            let is_metadata = |name: &str| name.starts_with("npm_package_") && !name.starts_with("npm_package_config_");
            let manager_variables = call.npm_variables.clone().into_iter().filter(|(name, _)| !is_metadata(name));
            self.secrets.add_variables(set.chain(manager_variables));
        }
        if let Ok(Waiting { listing, .. }) = &mut answer {
            listing.selected.sort();
            self.secrets.add_listing(listing);
        }
        self.answers.insert(setup, answer);
    }

    fn room(&self) -> usize {
        MAX_WAITING.saturating_sub(self.answers.values().flatten().filter(|waiting| waiting.launch.is_some()).count())
    }
}

/// Ends the processes and keeps the listing.
async fn dismiss(answer: &mut Answer) -> anyhow::Result<()> {
    match answer.as_mut().ok().and_then(|waiting| waiting.launch.take()) {
        Some(launch) => launch.end().await,
        None => Ok(()),
    }
}
