//! Asks Vitest's own `list` what the test's path selects, as someone at a terminal or an editor's runner would.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::Deserialize;
use tokio::process::Command;

use super::Verdict;
use super::program::{self, ending};
use super::result::{Finding, quoted};
use super::subject::Subject;
use crate::process::{RealPath, TemporaryDirectory, posix};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    file: PathBuf,
    #[serde(default)]
    project_name: String,
}

pub async fn observe(subject: &Subject<'_>) -> anyhow::Result<Finding> {
    let entries = list(subject, &BTreeSet::new()).await?;
    let times = |project: &str| {
        entries.iter().filter(|entry| entry.file == subject.test() && entry.project_name == project).count()
    };
    let projects = &subject.plan().projects;
    let (missing, repeated): (Vec<_>, Vec<_>) = (
        projects.iter().filter(|project| times(project) == 0).collect(),
        projects.iter().filter(|project| times(project) > 1).collect(),
    );
    let command = format!("`vitest list --filesOnly {}`", from_root(subject, subject.test()));
    let finding = match projects.as_slice() {
        _ if !missing.is_empty() => Finding::fail(format!("{command} does not select the test{}.", within(&missing))),
        _ if !repeated.is_empty() => {
            Finding::new(Verdict::Pass, format!("{command} selects the test in each project.")).noting([format!(
                "It is listed again{} for typechecking, which that config keeps on and vitrace leaves out.",
                within(&repeated)
            )])
        }
        _ => Finding::new(Verdict::Pass, format!("{command} selects the test once{}.", within(projects))),
    };
    let finding = finding.with("projects", projects);

    let others = others(subject, &entries);
    let shown =
        |files: &BTreeSet<PathBuf>| files.iter().map(|file| subject.workspace.relative(file)).collect::<Vec<_>>();
    let finding = finding.with("others", shown(&others));
    if others.is_empty() {
        return Ok(finding.noting(["That path selects no other file.".into()]));
    }
    let kept = self::others(subject, &list(subject, &others).await?);
    let exclusion = match kept.is_empty() {
        true => "`--exclude` drops them.".into(),
        false => format!(
            "`--exclude` does not drop {}. vitrace runs only the named file all the same.",
            quoted(shown(&kept))
        ),
    };
    Ok(finding
        .noting([format!("That path also selects {}.", quoted(shown(&others))), exclusion])
        .with("excludeDropsOthers", kept.is_empty()))
}

fn others(subject: &Subject, entries: &[Entry]) -> BTreeSet<PathBuf> {
    entries.iter().map(|entry| entry.file.clone()).filter(|file| file != subject.test()).collect()
}

fn within(projects: &[impl AsRef<str>]) -> String {
    match projects {
        [only] if only.as_ref().is_empty() => String::new(),
        [_] => format!(" in the project {}", quoted(projects)),
        _ => format!(" in each of the projects {}", quoted(projects)),
    }
}

/// It starts with `./`, so that no name is taken for an option.
fn from_root(subject: &Subject, file: &Path) -> String {
    posix(&Path::new(".").join(file.strip_prefix(&subject.run.invocation.root).unwrap_or(file))).into()
}

async fn list(subject: &Subject<'_>, excluded: &BTreeSet<PathBuf>) -> anyhow::Result<Vec<Entry>> {
    let invocation = &subject.run.invocation;
    let directory = TemporaryDirectory::new()?;
    let answer = directory.path().join("list.json");
    let exclude =
        |file: &PathBuf| format!("--exclude={}", globset::escape(from_root(subject, file).trim_start_matches("./")));
    let mut command = Command::new(&subject.node.path);
    command
        .current_dir(&invocation.root)
        .args(invocation.node_flags())
        .arg(invocation.vitest.program())
        .args(["list", &from_root(subject, subject.test()), "--filesOnly"])
        .args(invocation.arguments(&subject.request.run).into_iter().skip(1))
        .args(invocation.empty_config_argument(subject.workspace, directory.path())?)
        .args(excluded.iter().map(exclude))
        .arg(format!("--json={}", answer.display()));
    let ended = program::run(subject, command).await.context("`vitest list` gave no answer")?;
    let entries = std::fs::read(answer).ok().and_then(|json| serde_json::from_slice::<Vec<Entry>>(&json).ok());
    let entries = entries.with_context(|| {
        format!("`vitest list` ended with {} and no list. It printed:\n{}", ending(ended.status), ended.printed)
    })?;
    Ok(entries.into_iter().map(|entry| Entry { file: entry.file.real_path().unwrap_or(entry.file), ..entry }).collect())
}
