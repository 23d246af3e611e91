//! Compares the package's own test script with our run. It is run only when that is asked for.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::Context;
use indexmap::IndexSet;
use regex::Regex;

use super::Verdict;
use super::program::{self, ending};
use super::result::{Finding, quoted};
use super::siblings::{Sibling, SiblingState, siblings};
use super::subject::Subject;
use crate::facts::EnvironmentKind;
use crate::facts::Redactor;
use crate::process::{HAS_CMD, shell_command};
use crate::vitest::{ScriptCall, ScriptReader, before_script};
use crate::workspace::Package;

/// `NAME=value` as a word of a shell command.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(^|[\s;&|("']|\benv\.)([A-Za-z_][A-Za-z0-9_]*)=((?:"[^"]*"|'[^']*'|\\.|[^\s;&|"'])*)"#)
        .expect("a valid pattern")
});

/// A script with those that it calls, as far as their text tells.
struct Reading {
    /// Each script's name and text, without the values of variables.
    scripts: Vec<(String, String)>,
    /// What is passed to Vitest. `None` if no script calls it.
    arguments: Option<Vec<String>>,
    variables: BTreeSet<String>,
    values: Vec<String>,
}

impl Reading {
    fn of(subject: &Subject, package: &Package, name: &str) -> Self {
        let (base, overrides) = (before_script(&subject.request.run), &subject.request.run.env);
        let mut calls = ScriptReader::new(subject.workspace, package, &base, overrides).find_calls(name);
        calls.retain(ScriptCall::has_known_arguments);
        let followed = calls.iter().flat_map(|call| &call.scripts).map(String::as_str);
        let names: IndexSet<_> =
            [name].into_iter().chain(followed).flat_map(|name| [name.into(), format!("pre{name}")]).collect();
        let texts: Vec<_> =
            names.into_iter().filter_map(|name| Some((package.scripts().get(&*name)?.trim(), name))).collect();
        let assignments = texts.iter().flat_map(|(text, _)| ASSIGNMENT.captures_iter(text));
        Self {
            values: assignments.map(|found| found[3].trim_matches(['"', '\'']).into()).collect(),
            scripts: texts
                .into_iter()
                .map(|(text, name)| (name, ASSIGNMENT.replace_all(text, "$1$2=…").into()))
                .collect(),
            arguments: (!calls.is_empty())
                .then(|| calls.iter().flat_map(|call| call.arguments.words.clone()).collect()),
            variables: calls.iter().flat_map(ScriptCall::names).collect(),
        }
    }

    fn compare(&self, subject: &Subject) -> Finding {
        let ours = subject.run.invocation.arguments(&subject.request.run);
        let theirs = self.arguments.as_deref().unwrap_or_default();
        let is_run = |word: &str| matches!(word, "run" | "--run");
        let only = |these: &[String], those: &[String]| -> Vec<String> {
            these
                .iter()
                .filter(|word| !is_run(word) && !those.contains(word))
                .map(|word| ASSIGNMENT.replace_all(word, "$1$2=…").into_owned())
                .collect()
        };
        let (only_theirs, only_ours) = (only(theirs, &ours), only(&ours, theirs));
        let names = &subject.plan().env;
        let unset: Vec<_> = self.variables.iter().filter(|name| !names.contains(name)).collect();
        let given = subject.request.run.env.iter().map(|(name, _)| name.as_str());
        let fixed = ["CI", "NODE_ENV"].into_iter().filter(|_| subject.plan().environment == EnvironmentKind::Fixed);
        let added: BTreeSet<_> = fixed.chain(given).filter(|name| !self.variables.contains(*name)).collect();

        let mut evidence: Vec<_> =
            self.scripts.iter().map(|(name, text)| format!("The script `{name}` is `{text}`.")).collect();
        evidence.push(match (&self.arguments, only_theirs.is_empty()) {
            (None, _) => "It does not call Vitest by name, so its options are not known.".into(),
            (_, true) => "It gives Vitest no option that vitrace does not.".into(),
            (_, false) => {
                format!("Only the script gives Vitest `{}`.", only_theirs.join(" "))
            }
        });
        evidence.push(format!("Only vitrace gives `{}`.", only_ours.join(" ")));
        evidence
            .extend((!unset.is_empty()).then(|| {
                format!("Only the script sets {}. To do so too, use --inherit-env or --env.", quoted(&unset))
            }));
        evidence.extend((!added.is_empty()).then(|| format!("Only vitrace sets {}.", quoted(&added))));
        Finding { verdict: Verdict::Pass, evidence, details: Default::default() }
            .with("script", &self.scripts[0].0)
            .with("optionsOnlyInScript", only_theirs)
            .with("optionsOnlyInRun", only_ours)
            .with("envOnlyInScript", unset)
            .with("envOnlyInRun", added)
    }
}

/// `loaded` are the files that the test loaded, and `passed` is the result of the plain run.
pub async fn observe(subject: &Subject<'_>, loaded: &BTreeSet<PathBuf>, passed: bool) -> anyhow::Result<Finding> {
    let Some(package) = subject.workspace.package_holding(subject.test())? else {
        return Ok(Finding::new(Verdict::NotApplicable, "There is no package.json from the test up to the workspace."));
    };
    let manifest = subject.workspace.relative(&package.folder.join("package.json"));
    let scripts = package.scripts();
    let stand_in = || {
        let names = scripts.keys().copied().filter(|name| name.starts_with("test"));
        names
            .filter(|name| Reading::of(subject, &package, name).arguments.is_some())
            .min_by_key(|name| (name.len(), *name))
    };
    let used = subject.plan().script.as_deref().filter(|name| scripts.contains_key(name));
    let mut finding = match used.or(scripts.contains_key("test").then_some("test")).or_else(stand_in) {
        None => Finding::new(Verdict::NotApplicable, format!("`{manifest}` has no `test` script.")),
        Some(name) => {
            let reading = Reading::of(subject, &package, name);
            let mut finding = reading.compare(subject);
            if !scripts.contains_key("test") {
                finding.evidence.insert(0, format!("`{manifest}` has no `test` script, so `{name}` stands in for it."));
            }
            if subject.request.run_script {
                run_script(subject, &package, &reading, finding).await?
            } else {
                finding.noting(["The script was not run. --run-script runs it.".into()])
            }
        }
    };

    let siblings = siblings(&package, subject.workspace, loaded);
    let unbuilt = named(&siblings, SiblingState::NotBuilt).filter(|_| !passed);
    if let Some(names) = &unbuilt {
        finding.verdict = Verdict::Fail;
        finding.evidence.insert(
            0,
            format!(
                "The test fails, and the entry point of the workspace package {names} does not exist. Build it first."
            ),
        );
    }
    let built = named(&siblings, SiblingState::LoadedFromBuild).map(|names| {
        format!("The test loads the build of the workspace package {names}, so that must be built first.")
    });
    let none = (unbuilt.is_none() && built.is_none())
        .then(|| "No other package of the workspace must be built first for this test.".to_owned());
    let from_source =
        named(&siblings, SiblingState::LoadedFromSource).map(|names| format!("It loads {names} from source."));
    Ok(finding.noting([built, none, from_source].into_iter().flatten()).with("siblings", siblings))
}

fn named(siblings: &[Sibling], state: SiblingState) -> Option<String> {
    let names = quoted(siblings.iter().filter(|sibling| sibling.state == state).map(|sibling| &sibling.name));
    (!names.is_empty()).then_some(names)
}

/// As a package manager would: in the package's folder, after its `pre` script, with the installed programs on `PATH`.
async fn run_script(
    subject: &Subject<'_>,
    package: &Package,
    reading: &Reading,
    mut finding: Finding,
) -> anyhow::Result<Finding> {
    let name = &reading.scripts[0].0;
    let texts = [format!("pre{name}"), name.clone()].map(|name| package.scripts().get(&*name).copied());
    // The line break ends a comment. `cmd` would end the whole line there.
    let end = if HAS_CMD { "" } else { "\n" };
    let steps: Vec<_> = texts.into_iter().flatten().map(|text| format!("({text}{end})")).collect();
    let installed = subject.workspace.upwards(&package.folder).map(|folder| folder.join("node_modules").join(".bin"));
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path = installed.chain(subject.node.path.parent().map(PathBuf::from)).chain(std::env::split_paths(&inherited));
    let mut command = shell_command(&steps.join(" && "));
    command.current_dir(&package.folder).env("PATH", std::env::join_paths(path)?);
    let ended = program::run(subject, command).await.with_context(|| format!("The script `{name}` did not end"))?;

    finding.verdict = Verdict::pass_if(ended.status.success());
    // Evidence is published, so each value counts as a secret. Text holds no fingerprint, and needs no key.
    let values = reading.values.iter().map(|value| ("SECRET", value.as_str(), false));
    let printed = Redactor::new(values, Default::default).text(&ended.printed).into_owned();
    let printed = if ended.status.success() { String::new() } else { format!(" It printed:\n{printed}") };
    finding.evidence.insert(0, format!("The script was run, and ended with {}.{printed}", ending(ended.status)));
    Ok(finding.with("exitCode", ended.status.code()))
}
