//! Takes each test file to the Vitest that runs it: its package's scripts, the root claim and the fallback.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::Resolver;
use super::attempts::{Attempt, Attempts};
use super::claim::{root_claim, root_reason};
use super::files::{Files, Origin};
use crate::facts::{Reason, Refusal, RootClaim, RootReason, first_of};
use crate::process::posix;
use crate::vitest::Selected;
use crate::vitest::invocation::Setup;
use crate::vitest::run::Route;
use crate::vitest::script::create_refusal;
use crate::workspace::{Walk, layout};

pub(super) type Routed = Result<(Setup, Route), Refusal>;
/// The error is a Vitest that must be asked first.
type Asked<'a, T> = Result<T, &'a Setup>;

/// Whether `refusal` is for an unsupported construct in a script other than `test`.
fn is_of_other_script(refusal: &Refusal) -> bool {
    refusal.reason == Reason::UnsupportedScript && refusal.cause.get("script").is_some_and(|script| script != "test")
}

impl Resolver<'_> {
    /// The routes that end at each Vitest.
    pub(super) async fn routes(&mut self, files: Files) -> anyhow::Result<BTreeMap<Setup, Vec<Route>>> {
        let routed = self.route_all(files.keys()).await?;
        let has_script = routed.values().flatten().any(|(setup, _)| setup.call.is_some());
        let mut routes: BTreeMap<Setup, Vec<Route>> = BTreeMap::new();
        let (mut left_out, mut unscripted) = (Vec::new(), Vec::new());
        for ((file, origin), routed) in files.into_iter().zip(routed.into_values()) {
            let test = self.workspace.relative(&file);
            match routed {
                Ok((setup, route)) => {
                    let is_unscripted = setup.call.is_none() && !self.attempts_of(&file).scripts.is_empty();
                    if is_unscripted && has_script && origin == Origin::InFolder {
                        self.notices.push(format!("{test} was left out, since no script of its package selects it."));
                        continue;
                    }
                    unscripted.extend(is_unscripted.then_some(test));
                    routes.entry(setup).or_default().push(route);
                }
                Err(refusal) if origin != Origin::Named && refusal.reason == Reason::TestNotSelected => {
                    self.notices.push(format!("{test} was left out, since Vitest does not select it."));
                    left_out.push(refusal);
                }
                Err(refusal)
                    if origin == Origin::Imports || origin == Origin::InFolder && is_of_other_script(&refusal) =>
                {
                    self.notices.push(format!("{test} was left out: {}", refusal.message));
                    left_out.push(refusal);
                }
                Err(refusal) => return Err(refusal.into()),
            }
        }
        if routes.is_empty() && !left_out.is_empty() {
            return Err(left_out.swap_remove(0).into());
        }
        if !unscripted.is_empty() {
            let tests = first_of(unscripted.into_iter(), 10);
            self.notices.push(format!("No script selects {tests}, so no script's variables or flags were used there."));
        }
        self.notices.extend(BTreeSet::from_iter(routes.keys().filter_map(|setup| self.planner.shortfall(setup))));
        Ok(routes)
    }

    /// Each round asks, side by side, the Vitests that some file's next attempt needs.
    pub(super) async fn route_all(
        &mut self,
        files: impl Iterator<Item = &PathBuf>,
    ) -> anyhow::Result<BTreeMap<PathBuf, Routed>> {
        let (mut waiting, mut routed) = (Vec::from_iter(files), BTreeMap::new());
        waiting.iter().try_for_each(|file| self.plan_folder_of(file).map(drop))?;
        while !waiting.is_empty() {
            let mut needed = BTreeSet::new();
            for file in std::mem::take(&mut waiting) {
                match self.route(file) {
                    Ok(outcome) => drop(routed.insert(file.clone(), outcome)),
                    Err(setup) => {
                        needed.insert(setup.clone());
                        waiting.push(file);
                    }
                }
            }
            self.listings.ask(needed).await?;
        }
        Ok(routed)
    }

    pub(super) fn plan_folder_of(&mut self, file: &Path) -> Result<&Attempts, Refusal> {
        let folder = file.parent().unwrap_or(file);
        if !self.attempts.contains_key(folder) {
            self.attempts.insert(folder.to_owned(), self.planner.attempts(folder)?);
        }
        Ok(self.attempts_of(file))
    }

    pub(super) fn attempts_of(&self, file: &Path) -> &Attempts {
        &self.attempts[file.parent().unwrap_or(file)]
    }

    fn route(&self, file: &Path) -> Asked<'_, Routed> {
        let Attempts { walk, all, .. } = self.attempts_of(file);
        let mut refusals = Vec::new();
        // The listing of a script with an unsupported construct may lack the file only because of that construct.
        let mut script_refusal = None;
        for (attempt, is_final) in all {
            let outcome = self.attempt(file, attempt, walk)?;
            if let Attempt::Direct(setup) = attempt
                && setup.call.as_ref().is_some_and(|call| call.name() == "test" && call.arguments.may_select(file))
            {
                script_refusal = script_refusal.or_else(|| self.check_script(setup).err());
            }
            match outcome {
                Err(refusal) if refusal.reason == Reason::UnsupportedScript => return Ok(Err(refusal)),
                Ok((Setup { call: None, .. }, _)) if let Some(refusal) = script_refusal => return Ok(Err(refusal)),
                Err(refusal)
                    if !is_final || matches!(refusal.reason, Reason::TestNotSelected | Reason::UnsupportedRunner) =>
                {
                    refusals.push(refusal)
                }
                outcome => return Ok(outcome),
            }
        }
        if let Some(refusal) = script_refusal {
            return Ok(Err(refusal));
        }
        // A Vitest that selects the test has more to say than one that does not.
        let telling = refusals.iter().position(|refusal| refusal.reason == Reason::UnsupportedRunner);
        Ok(Err(refusals.swap_remove(telling.unwrap_or(0))))
    }

    fn attempt<'s>(&'s self, file: &Path, attempt: &'s Attempt, walk: &Walk) -> Asked<'s, Routed> {
        let selections =
            |setup: &'s Setup| self.listings.has(setup).then(|| self.listings.selections(setup, file)).ok_or(setup);
        let (setup, reason, claim) = match attempt {
            Attempt::Direct(setup) => (setup, self.direct_reason(setup, walk), RootClaim::NotApplicable),
            Attempt::Claim { workspace, nearest } => {
                let claim = root_claim(selections(workspace)?.ok().map(<[Selected]>::len));
                // A fault of the package's other than these two is for the user to mend, and not to be routed around.
                let package_fails = claim == RootClaim::SeveralProjects
                    && selections(nearest)?
                        .map_or_else(|refusal| refusal.reason == Reason::ConfigFailed, <[Selected]>::is_empty);
                let reason = root_reason(claim, || package_fails);
                (if reason == RootReason::NearestConfig { nearest } else { workspace }, reason, claim)
            }
        };
        let selected = match selections(setup)? {
            Ok([]) => return Ok(Err(self.not_selected(file, setup, claim))),
            _ if let Err(refusal) = self.check_script(setup) => return Ok(Err(refusal)),
            Ok(selected) => selected.to_vec(),
            Err(fault) => return Ok(Err(self.in_context(fault, file, claim))),
        };
        if let Some(foreign) = selected.iter().find(|one| !self.can_run(one)) {
            return Ok(Err(self.unsupported_pool(foreign)));
        }
        Ok(Ok((setup.clone(), Route { file: file.to_owned(), reason, claim, walk: walk.clone(), selected })))
    }

    /// Refuses `setup` if its script has an unsupported construct.
    fn check_script(&self, setup: &Setup) -> Result<(), Refusal> {
        setup.call.as_ref().and_then(|call| create_refusal(self.workspace, call)).map_or(Ok(()), Err)
    }

    fn direct_reason(&self, setup: &Setup, walk: &Walk) -> RootReason {
        let names_config = setup
            .call
            .as_ref()
            .is_some_and(|call| call.tool().is_some() || call.config().is_some() || call.config_folder() != setup.root);
        match setup.root == self.workspace.root() {
            _ if self.options.command.is_some()
                || self.planner.given_config.is_some()
                || self.planner.given_root.is_some() =>
            {
                RootReason::GivenConfig
            }
            _ if names_config || setup.root != walk.folder => RootReason::PackageScript,
            true if walk.has_config => RootReason::RootConfig,
            true => RootReason::NoConfig,
            false => RootReason::NearestConfig,
        }
    }

    /// A package that is only ever run from the workspace may not load alone. Then the lost claim is the real news.
    fn in_context(&self, mut fault: Refusal, file: &Path, claim: RootClaim) -> Refusal {
        if claim == RootClaim::NotSelected && fault.reason == Reason::ConfigFailed {
            let (test, within) = (self.workspace.relative(file), self.within_project());
            fault.message = format!("The workspace's config does not select {test}{within}, and {}", fault.message);
        }
        fault
    }

    fn within_project(&self) -> String {
        self.options.project.as_ref().map(|project| format!(" within the project `{project}`")).unwrap_or_default()
    }

    fn unsupported_pool(&self, Selected { file, project, pool, runtime, .. }: &Selected) -> Refusal {
        let test = self.workspace.relative(file);
        let message = match runtime.web_name() {
            Some(runtime) => format!(
                "{test} runs in {runtime}, where only the recorder works, and this needs Node's debugger. \
                 Leave out --via, or choose a Node project with --project."
            ),
            None => format!(
                "{test} runs in `{pool}`, and vitrace runs tests only in Node's four pools, in Chromium, in Firefox \
                 and in Cloudflare's pool. Choose another project with --project, or another config with --config."
            ),
        };
        Refusal::new(Reason::UnsupportedRunner, message).with("test", test).with("project", project).with("pool", pool)
    }

    fn not_selected(&self, file: &Path, Setup { root, call, .. }: &Setup, claim: RootClaim) -> Refusal {
        let (test, shown_root) = (self.workspace.relative(file), self.workspace.relative(root));
        let within = self.within_project();
        let check = if within.is_empty() { "`include`" } else { "the project's name, and `include`" };
        let layout = layout::explain(self.workspace, file).map(|sentence| format!(" {sentence}")).unwrap_or_default();
        let script = call
            .as_ref()
            .filter(|call| !call.is_plain())
            .map(|call| match call.tool() {
                Some(tool) => format!(", as `{}` starts it,", tool.line),
                None => format!(", as the script `{}` starts it,", call.name()),
            })
            .unwrap_or_default();
        let message = format!(
            "Vitest in {}{script} does not select {test}{within}. Check {check} and `exclude` in its config, \
             or name another config with --config.{layout}",
            self.workspace.folder_name(root)
        );
        Refusal::new(Reason::TestNotSelected, message)
            .with("test", test)
            .with("vitestRoot", shown_root)
            .with("rootClaim", claim)
            .with("filter", posix(file.strip_prefix(root).unwrap_or(file)))
            .with("project", &self.options.project)
    }
}
