//! The test files that one Vitest runs, and the last check before it does.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::invocation::plan_changed;
use super::starter::{Starter, Waiting};
use super::{Invocation, Launch, ProjectSettings, Runtime, Selected, WorkerSetup, by_hand, environment};
use crate::facts::{EnvironmentKind, Plan, Reason, Redactor, Refusal, RootClaim, RootReason};
use crate::process::posix;
use crate::workspace::{Walk, Workspace};

/// How one test file came to its Vitest root.
pub(super) struct Route {
    pub file: PathBuf,
    pub reason: RootReason,
    pub claim: RootClaim,
    pub walk: Walk,
    pub selected: Vec<Selected>,
}

pub struct Run {
    pub invocation: Invocation,
    pub files: Vec<PathBuf>,
    /// One for each way that files came to this root.
    pub plans: Vec<Plan>,
    /// Which snapshots Vitest would write, and so lets pass: `none`, `new` or `all`.
    pub update_snapshot: String,
    /// The seed with which Vitest would shuffle files or tests, or `None` if it does not shuffle.
    pub seed: Option<serde_json::Number>,
    /// The projects that select its files.
    pub projects: Vec<ProjectSettings>,
    routes: Vec<Route>,
    launch: Option<Launch>,
    is_ready: bool,
    is_inspected: bool,
}

impl Run {
    pub(super) fn new(starter: &Starter, waiting: Waiting, routes: Vec<Route>, redactor: &Redactor) -> Self {
        let mut alike: Vec<Vec<&Route>> = Vec::new();
        for route in &routes {
            let key = |route: &Route| (route.reason, route.claim, route.walk.skipped.clone());
            match alike.iter_mut().find(|group| key(group[0]) == key(route)) {
                Some(group) => group.push(route),
                None => alike.push(vec![route]),
            }
        }
        let plans = alike.iter().map(|routes| plan(starter, &waiting, routes, redactor)).collect();
        let files = routes.iter().map(|route| route.file.clone()).collect();
        let Waiting { invocation, launch, listing } = waiting;
        let update_snapshot = match (starter.options.environment, listing.update_snapshot) {
            // Its `CI=true` is not the user's word.
            (EnvironmentKind::Fixed, _) => "new".into(),
            (_, plain) => plain,
        };
        let (seed, mut projects) = (listing.seed, listing.projects);
        projects
            .retain(|project| routes.iter().flat_map(|route| &route.selected).any(|file| file.project == project.name));
        Self {
            invocation,
            files,
            plans,
            update_snapshot,
            seed,
            projects,
            routes,
            launch,
            is_ready: false,
            is_inspected: false,
        }
    }

    /// Whether its Vitest is already started, so that readying it costs nothing.
    pub fn is_waiting(&self) -> bool {
        self.launch.is_some()
    }

    /// Each file, once for each project that runs it. A ready Vitest has confirmed that it runs nothing else.
    pub fn selected(&self) -> impl Iterator<Item = &Selected> {
        self.routes.iter().flat_map(|route| &route.selected)
    }

    /// How many files may run at once. Files that share modules would have other facts in every run, so they take turns.
    pub fn workers(&self) -> usize {
        let allowed = self.selected().map(|one| one.workers).max().filter(|_| self.selected().all(|one| one.isolated));
        // A worker of Vitest 3 learns the number of its file only after its debugger has attached.
        let allowed = allowed.filter(|_| !self.is_inspected || self.invocation.vitest.major > 3);
        allowed.unwrap_or(1).min(self.selected().count())
    }

    /// Exclusive upper bound of `VITEST_WORKER_ID`. Vitest gives each file a new one, from 0 or from 1.
    pub fn file_index_bound(&self) -> usize {
        self.selected().count() + 1
    }

    /// The Vitest, to [`Launch::proceed`] with once the run is ready, or to end.
    pub fn take_launch(&mut self) -> Option<Launch> {
        self.launch.take()
    }

    pub(super) async fn ready(&mut self, starter: &Starter<'_>, setup: &WorkerSetup) -> anyhow::Result<()> {
        if self.is_ready {
            return Ok(());
        }
        if self.launch.is_none() {
            self.launch = starter.list(self.invocation.clone()).await??.launch;
        }
        self.check_unchanged(starter.workspace)?;
        let launch = self.launch.as_mut().ok_or_else(|| plan_changed(starter.workspace, &self.invocation.root))?;
        let Some(mut selected) = starter.in_time(&self.invocation, launch.select(&self.files, setup)).await? else {
            return Err(starter.gave_up(&self.invocation, &launch.printed().await).into());
        };
        let mut planned: Vec<_> = self.selected().cloned().collect();
        selected.sort();
        planned.sort();
        if selected != planned {
            let root = &self.invocation.root;
            let files: Vec<_> = self.files.iter().map(|file| starter.workspace.relative(file)).collect();
            let message = format!(
                "Vitest in {} would not run exactly {}. Remove the Vitest argument or option that narrows the run, such as --shard.",
                starter.workspace.folder_name(root),
                files.join(", ")
            );
            return Err(Refusal::new(Reason::TestNotSelected, message)
                .with("test", &files[0])
                .with("vitestRoot", starter.workspace.relative(root))
                .with("rootClaim", self.routes[0].claim)
                .with("filter", posix(self.files[0].strip_prefix(root).unwrap_or(&self.files[0])))
                .into());
        }
        (self.is_ready, self.is_inspected) = (true, setup.inspect);
        Ok(())
    }

    fn check_unchanged(&self, workspace: &Workspace) -> Result<(), Refusal> {
        self.invocation.check_unchanged(workspace)?;
        let walked = self.routes.iter().filter(|route| route.reason != RootReason::GivenConfig);
        let walks: BTreeMap<_, _> = walked.filter_map(|route| Some((route.file.parent()?, &route.walk))).collect();
        let is_same = walks.into_iter().all(|(folder, walk)| workspace.walk(folder).is_ok_and(|now| now == *walk));
        if is_same { Ok(()) } else { Err(plan_changed(workspace, &self.invocation.root)) }
    }
}

fn plan(starter: &Starter, waiting: &Waiting, routes: &[&Route], redactor: &Redactor) -> Plan {
    let (Starter { workspace, options, .. }, Waiting { invocation, .. }) = (starter, waiting);
    let relative = |paths: &[PathBuf]| paths.iter().map(|path| workspace.relative(path)).collect();
    let files: Vec<_> = routes.iter().map(|route| route.file.clone()).collect();
    let mut projects: Vec<_> = routes.iter().flat_map(|route| &route.selected).map(|one| one.project.clone()).collect();
    projects.sort();
    projects.dedup();
    let outside_node = routes.iter().flat_map(|route| &route.selected).filter(|one| one.runtime != Runtime::Node);
    let config_name = |config: &PathBuf| invocation.path_from_root(config).trim_start_matches("./").to_owned();
    let call = invocation.setup.call.as_deref();
    let workspace_file = workspace.workspace_file(&invocation.root);
    let script = call.filter(|_| options.command.is_none());
    let script_env = call.map(|call| call.names()).unwrap_or_default();
    let env = environment(invocation, options).into_keys().map(|name| name.display().to_string());
    let vitest_path = pathdiff::diff_paths(&invocation.vitest.folder, workspace.root()).unwrap_or_default();
    let mut argv = by_hand::argv(starter, waiting, &files);
    argv.iter_mut().for_each(|word| *word = redactor.source(word).into_owned());
    Plan {
        command: by_hand::shell_line(starter, invocation, &argv, redactor),
        files: relative(&files),
        vitest_root: workspace.relative(&invocation.root),
        vitest_root_reason: routes[0].reason,
        root_claim: routes[0].claim,
        vitest_config_files: invocation.configs.iter().chain(&workspace_file).map(config_name).collect(),
        skipped_config_files: relative(&routes[0].walk.skipped),
        vitest_version: invocation.vitest.version.clone(),
        vitest_path: posix(&vitest_path).into(),
        projects,
        runtimes: BTreeSet::from_iter(outside_node.map(|one| one.pool.clone())).into_iter().collect(),
        argv,
        env: BTreeSet::from_iter(env.chain(script_env.clone())).into_iter().collect(),
        environment: options.environment,
        tool: call.and_then(|call| call.tool()).map(|tool| redactor.source(&tool.line).into_owned()),
        script: script.map(|call| call.name().into()),
        script_file: script.map(|call| workspace.relative(&call.package.join("package.json"))),
        script_env: script_env.into_iter().collect(),
        seed: None,
    }
}
