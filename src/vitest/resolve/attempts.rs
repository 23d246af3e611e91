//! The ways in which the tests of a folder may be run, in the order in which they are tried.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::facts::{EnvironmentKind, Reason, Refusal};
use crate::vitest::invocation::Setup;
use crate::vitest::script::{Program, Tool};
use crate::vitest::{RunOptions, ScriptCall, ScriptReader, ToolCommand, before_script};
use crate::workspace::{Package, Walk, Workspace};

type Calls = Vec<Arc<ScriptCall>>;

#[derive(Clone, PartialEq)]
pub(super) enum Attempt {
    Direct(Setup),
    /// From the workspace if its Vitest claims the test, and otherwise from the nearest config.
    Claim {
        workspace: Setup,
        nearest: Setup,
    },
}

impl Attempt {
    pub fn first_asked(&self) -> &Setup {
        let (Self::Direct(setup) | Self::Claim { workspace: setup, .. }) = self;
        setup
    }
}

pub(super) struct Attempts {
    pub walk: Walk,
    /// Each with whether its failing to start ends the search, since `npm test` would fail in the same way.
    pub all: Vec<(Attempt, bool)>,
    /// The names of the scripts that say how this folder's tests run.
    pub scripts: Vec<String>,
}

pub(super) struct Planner<'a> {
    workspace: &'a Workspace,
    options: &'a RunOptions,
    pub given_config: Option<PathBuf>,
    /// The Vitest root of every test, where it is not ours to choose.
    pub given_root: Option<PathBuf>,
    /// Whether the workspace has a config and a Vitest.
    has_claimant: bool,
    /// By the folder of their package.
    calls: HashMap<PathBuf, Calls>,
}

impl<'a> Planner<'a> {
    pub fn new(workspace: &'a Workspace, options: &'a RunOptions, given_config: Option<PathBuf>) -> Self {
        let has_claimant = workspace.can_claim();
        Self { workspace, options, given_config, given_root: None, has_claimant, calls: HashMap::new() }
    }

    pub fn attempts(&mut self, folder: &Path) -> Result<Attempts, Refusal> {
        if let Some(command) = &self.options.command {
            return self.by_command(command, folder);
        }
        let given = self.given_root.as_deref().or(self.given_config.as_deref().and_then(Path::parent));
        let walk = match given {
            Some(root) => Walk { folder: root.to_owned(), has_config: true, skipped: Vec::new() },
            None => self.workspace.walk(folder)?,
        };
        let is_given = given.is_some();
        let mut calls = self.calls_above(if self.given_config.is_some() { &walk.folder } else { folder })?;
        calls.retain(|call| call.tool().is_none_or(|tool| folder.starts_with(&tool.scope)));
        if is_given || (self.options.script.is_some() && !calls.is_empty()) {
            let setups =
                if is_given { self.with_given(&walk.folder, &calls) } else { calls.iter().map(Setup::of).collect() };
            let all = setups.into_iter().map(|setup| (Attempt::Direct(setup), true)).collect();
            return Ok(Attempts { walk, all, scripts: Vec::new() });
        }

        // A script further up, with a config further up, speaks of this folder only by way of the root claim.
        let own_package = self.workspace.upwards(folder).find(|above| above.join("package.json").is_file());
        let (near, far): (Calls, Calls) = calls.iter().cloned().partition(|call| {
            Some(&*call.package) == own_package
                || call.config().unwrap_or(call.config_folder()).starts_with(&walk.folder)
        });
        let root_call = calls.iter().find(|call| call.folder == self.workspace.root() && call.name() == "test");
        let mut all = Vec::new();
        for call in &near {
            let is_final = call.name() == "test";
            if call.is_plain() && walk.has_config {
                let at = |folder: &Path| {
                    [Some(call), root_call]
                        .into_iter()
                        .flatten()
                        .find(|call| call.folder == folder)
                        .map_or_else(|| Setup::bare(folder), Setup::of)
                };
                all.push((self.usual(&walk, at), is_final));
            }
            all.push((Attempt::Direct(Setup::of(call)), is_final));
        }
        // A plain script further up adds nothing to the root rule.
        let far = far.iter().filter(|call| !call.is_plain());
        let (tests, others): (Vec<_>, Vec<_>) = far.partition(|call| call.name() == "test");
        all.extend(tests.into_iter().map(|call| (Attempt::Direct(Setup::of(call)), false)));
        let plain_root = calls.iter().find(|call| call.folder == self.workspace.root() && call.is_plain());
        let at = |folder: &Path| {
            plain_root.filter(|call| call.folder == folder).map_or_else(|| Setup::bare(folder), Setup::of)
        };
        all.push((self.usual(&walk, at), false));
        all.extend(others.into_iter().map(|call| (Attempt::Direct(Setup::of(call)), false)));
        Ok(Attempts { walk, all, scripts: near.iter().map(|call| call.name().to_owned()).collect() })
    }

    fn by_command(&self, command: &ToolCommand, folder: &Path) -> Result<Attempts, Refusal> {
        let start = self.workspace.resolve(&command.folder)?;
        // The tool finds the test's own Vitest, which the folder that it is started in may lack.
        let package = self.workspace.upwards(folder).find(|above| self.workspace.vitest_in(above).is_some());
        let call = ScriptCall {
            package: package.unwrap_or(&start).to_owned(),
            scripts: vec![command.line.clone()],
            program: Program::Tool(Tool { line: command.line.clone(), scope: self.workspace.root().to_owned() }),
            folder: start,
            ..ScriptCall::default()
        };
        let all = vec![(Attempt::Direct(Setup::of(&Arc::new(call))), true)];
        Ok(Attempts { walk: self.workspace.walk(folder)?, all, scripts: Vec::new() })
    }

    /// The root rule, with the setup that `at` gives for each folder.
    fn usual(&self, walk: &Walk, at: impl Fn(&Path) -> Setup) -> Attempt {
        if self.has_claimant && walk.folder != self.workspace.root() {
            Attempt::Claim { workspace: at(self.workspace.root()), nearest: at(&walk.folder) }
        } else {
            Attempt::Direct(at(&walk.folder))
        }
    }

    /// The scripts that use this config or root; else its folder, then its package's, with the first script's variables.
    fn with_given(&self, root: &Path, calls: &Calls) -> Vec<Setup> {
        let default_config =
            |call: &ScriptCall| self.workspace.config_files(&call.config_folder()).ok()?.usable.into_iter().next();
        let uses_it = |call: &&Arc<ScriptCall>| {
            self.given_root.as_ref().is_none_or(|root| call.folder == *root)
                && (call.tool().is_none() || self.given_config.is_none())
                && self
                    .given_config
                    .as_ref()
                    .is_none_or(|given| call.config().or_else(|| default_config(call)).as_ref() == Some(given))
        };
        let package = self.workspace.upwards(root).find(|above| above.join("package.json").is_file());
        let lender = calls.first().filter(|call| {
            self.given_root.is_none() && (self.options.script.is_some() || Some(&*call.package) == package)
        });
        let in_folder = |folder: &Path| Setup {
            root: folder.to_owned(),
            given_config: self.given_config.clone(),
            call: lender.map(|call| Arc::new(call.for_another_config(folder))),
        };
        let others =
            package.or(Some(self.workspace.root())).filter(|package| self.given_root.is_none() && *package != root);
        calls.iter().filter(uses_it).map(Setup::of).chain([root].into_iter().chain(others).map(in_folder)).collect()
    }

    /// Of each package from this folder up to the workspace. With `--script`, of the first that has that script.
    pub fn calls_above(&mut self, folder: &Path) -> Result<Calls, Refusal> {
        let mut all = Calls::new();
        for above in self.workspace.upwards(folder).filter(|_| self.options.environment != EnvironmentKind::Fixed) {
            if !self.calls.contains_key(above) {
                let calls = self.workspace.package_in(above)?.map(|package| self.calls_in(&package)).transpose()?;
                self.calls.insert(above.to_owned(), calls.unwrap_or_default());
            }
            all.extend(self.calls[above].iter().cloned());
            if self.options.script.is_some() && !all.is_empty() {
                break;
            }
        }
        match &self.options.script {
            Some(script) if all.is_empty() => {
                let message = format!(
                    "No package.json from {} up to the workspace has a script `{script}`. Name one of its scripts.",
                    self.workspace.folder_name(folder)
                );
                Err(Refusal::new(Reason::Usage, message).with("script", script))
            }
            _ => Ok(all),
        }
    }

    /// Where a run by this setup falls short of `npm test`.
    pub fn shortfall(&self, setup: &Setup) -> Option<String> {
        let folder = setup.call.as_ref().map_or(&setup.root, |call| &call.package);
        let calls = self.calls.get(folder).filter(|_| self.options.script.is_none())?;
        let mut of_test = calls.iter().filter(|call| call.name() == "test").peekable();
        if of_test.peek().is_none() {
            let package = self.workspace.package_in(folder).ok()??;
            let base = before_script(self.options);
            return ScriptReader::new(self.workspace, &package, &base, &self.options.env).explain_missing_call("test");
        }
        let used = setup.call.as_ref().filter(|call| call.name() == "test")?;
        let selection = |call: &ScriptCall| {
            (
                call.config_folder(),
                call.config(),
                call.arguments.filters.clone(),
                call.arguments.value("project").map(String::from),
            )
        };
        let again = of_test.find(|call| !call.runs_like(used) && selection(call) == selection(used))?;
        let how = again.scripts.get(1).map_or("--env and flags after `--`".into(), |name| format!("--script {name}"));
        Some(format!(
            "The script `test` runs these tests again in another way, which was not done. Use {how} for that."
        ))
    }

    /// `test` comes first, then the scripts whose names start so, and those that update snapshots last.
    fn calls_in(&self, package: &Package) -> Result<Calls, Refusal> {
        let (scripts, base) = (package.scripts(), before_script(self.options));
        let wanted = self.options.script.as_deref();
        let names = scripts.keys().filter(|name| wanted.is_none_or(|wanted| wanted == **name));
        let reader = ScriptReader::new(self.workspace, package, &base, &self.options.env);
        let mut found: Vec<_> = names.flat_map(|name| reader.find_calls(name)).collect();
        found.extend(reader.find_exec_calls().filter(|_| wanted.is_none()));
        if let Some(script) = wanted.filter(|wanted| scripts.contains_key(wanted) && found.is_empty()) {
            let file = self.workspace.relative(&package.folder.join("package.json"));
            let message = format!(
                "The script `{script}` of {file} does not start Vitest's tests, as far as its text shows. Name another."
            );
            return Err(Refusal::new(Reason::Usage, message).with("script", script));
        }
        let project = self.options.project.as_deref().filter(|_| wanted.is_none());
        found.retain(|call| project.is_none_or(|project| call.arguments.admits_project(project)));
        found.sort_by_key(|call| {
            let is_other = call.name() != "test";
            let is_deferred = is_other && call.unsupported.is_some() || call.is_in_pre_script();
            (is_other, call.arguments.updates_snapshots(), !call.name().starts_with("test"), is_deferred)
        });
        let mut calls = Calls::new();
        for call in found {
            if !calls.iter().any(|earlier| earlier.runs_like(&call)) {
                calls.push(Arc::new(call));
            }
        }
        Ok(calls)
    }
}
