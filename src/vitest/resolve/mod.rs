//! The one resolver: from the tests that a command names to the Vitests that run them.

mod attempts;
mod claim;
mod files;
mod listings;
mod route;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use self::attempts::{Attempts, Planner};
use self::listings::Listings;
use super::invocation::{Setup, not_a_config};
use super::starter::Starter;
use super::{Run, RunOptions, Runtime, Selected, WorkerSetup};
use crate::facts::{Redactor, Refusal};
use crate::transport::log;
use crate::workspace::{Node, Workspace};

pub enum Tests<'a> {
    /// Files, or folders of them.
    Named(&'a [PathBuf]),
    /// The tests that import these canonical files.
    Importing(&'a [PathBuf]),
}

pub struct Resolver<'a> {
    workspace: &'a Workspace,
    options: &'a RunOptions,
    pub node: Node,
    planner: Planner<'a>,
    /// By the folder of the tests.
    attempts: HashMap<PathBuf, Attempts>,
    listings: Listings<'a>,
    /// What the user should know about the choice of tests.
    pub notices: Vec<String>,
    /// Tests in any other runtime are refused, or left out of a search.
    pub needs_node: bool,
}

impl<'a> Resolver<'a> {
    pub fn new(
        workspace: &'a Workspace,
        options: &'a RunOptions,
        cancel: &'a CancellationToken,
    ) -> Result<Self, Refusal> {
        options.check()?;
        let given_config = options.config.as_deref().map(|config| workspace.resolve(config)).transpose()?;
        if let Some(folder) = given_config.as_ref().filter(|config| !config.is_file()) {
            return Err(not_a_config(workspace, folder));
        }
        let node = Node::find(options.node.as_deref())?;
        Ok(Self {
            workspace,
            options,
            node: node.clone(),
            planner: Planner::new(workspace, options, given_config),
            attempts: HashMap::new(),
            listings: Listings::new(Starter { workspace, node, options, cancel }),
            notices: Vec::new(),
            needs_node: false,
        })
    }

    /// Runs every test from this canonical folder, with whatever config it holds.
    pub fn pin_root(&mut self, root: &Path) {
        self.planner.given_root = Some(root.to_owned());
    }

    /// One run for each Vitest, in a stable order. One refused file refuses them all, and no test has run.
    pub async fn resolve(&mut self, tests: Tests<'_>) -> anyhow::Result<Vec<Run>> {
        let runs = self.runs(tests).await;
        self.listings.clear().await?;
        runs.map_err(|error| self.redacted(error))
    }

    /// Readies a run's Vitest, starting it again if need be, and checks that it selects what was planned.
    pub async fn ready(&self, run: &mut Run, setup: &WorkerSetup) -> anyhow::Result<()> {
        run.ready(&self.listings.starter, setup).await.map_err(|error| self.redacted(error))
    }

    /// Hides the secrets in our environment, in `--env` and in `.env*` files. The traffic log learns them too.
    pub fn redactor(&self) -> Redactor {
        let redactor = self.listings.secrets.redactor(self.options);
        log::add_secrets(&redactor);
        redactor
    }

    /// What the Vitest in this folder selects, bare or as any script of its package starts it. Each is ended at once.
    pub async fn selected_at(&mut self, root: &Path) -> anyhow::Result<Result<BTreeSet<Selected>, Refusal>> {
        let calls = self.planner.calls_above(root)?;
        let mut setups: Vec<_> = calls.iter().filter(|call| call.package == root).map(Setup::of).collect();
        if !calls.iter().any(|call| call.package == root && call.is_plain()) {
            setups.push(Setup::bare(root));
        }
        self.listings.ask(setups.iter().cloned().collect()).await?;
        let listings: Vec<_> = setups.iter().map(|setup| self.listings.listing(setup)).collect();
        let selected = match &listings[0] {
            Err(fault) if listings.iter().all(Result::is_err) => Err(fault.clone()),
            _ => Ok(listings.into_iter().flatten().flatten().cloned().collect()),
        };
        self.listings.clear().await?;
        Ok(selected)
    }

    async fn runs(&mut self, tests: Tests<'_>) -> anyhow::Result<Vec<Run>> {
        let files = match tests {
            Tests::Named(paths) => self.named(paths).await?,
            Tests::Importing(sources) => self.importing(sources).await?,
        };
        let routes = self.routes(files).await?;
        let redactor = self.redactor();
        let mut runs = Vec::new();
        for (setup, routes) in routes {
            let waiting = self.listings.take(&setup)?;
            runs.push(Run::new(&self.listings.starter, waiting, routes, &redactor));
        }
        self.notices.extend(BTreeSet::from_iter(runs.iter().filter_map(|run| run.invocation.vitest.caveat())));
        runs.sort_by(|a, b| a.files.cmp(&b.files));
        Ok(runs)
    }

    fn can_run(&self, file: &Selected) -> bool {
        file.runtime == Runtime::Node || (!self.needs_node && file.runtime != Runtime::Unknown)
    }

    fn redacted(&self, mut error: anyhow::Error) -> anyhow::Error {
        if let Some(refusal) = error.downcast_mut::<Refusal>() {
            self.redactor().in_place(&mut refusal.message);
        }
        error
    }
}
