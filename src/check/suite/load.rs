//! Reads the suite file and the manifests that it names.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::discover::{Found, discover};
use super::manifest::Manifest;
use super::settings::{self, Settings};
use super::{Label, Skipped, kinds, yaml};
use crate::facts::{Reason, Refusal};
use crate::workspace::Workspace;

/// Which manifests to run.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The suite file, instead of `vitrace.yaml` in the workspace. A file of manifests alone is a suite of those.
    pub file: Option<PathBuf>,
    /// Beats the suite's own filter.
    pub filter: Option<String>,
    pub shard: Option<Shard>,
}

/// `I/N`: every Nth manifest, starting with number I.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    number: usize,
    count: usize,
}

pub struct Suite {
    pub(super) entries: Vec<Entry>,
    pub(super) in_other_shards: usize,
    pub(super) skipped: Vec<Skipped>,
    pub(super) include: Vec<String>,
    pub(super) exclude: Vec<String>,
    pub(super) filter: Option<String>,
    pub(super) concurrency: NonZeroUsize,
}

pub(super) struct Entry {
    pub label: Label,
    pub folder: PathBuf,
    /// A broken manifest fails when its turn comes.
    pub manifest: Result<Box<dyn Manifest>, String>,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read =
            |(number, count): (&str, &str)| Some(Self { number: number.parse().ok()?, count: count.parse().ok()? });
        let shard = text.split_once('/').and_then(read).filter(|shard| (1..=shard.count).contains(&shard.number));
        shard.ok_or("expected I/N with I from 1 to N, such as 2/4")
    }
}

impl Suite {
    /// Only a fault in the suite file is refused.
    pub fn load(workspace: &Workspace, selection: &Selection) -> Result<Self, Refusal> {
        let default_file = Some(workspace.root().join("vitrace.yaml")).filter(|file| file.symlink_metadata().is_ok());
        let file = selection.file.clone().or(default_file).map(|file| workspace.resolve(&file)).transpose()?;
        let shown = file.as_deref().map(|file| workspace.relative(file)).unwrap_or_default();
        let refuse = |problem| Refusal::new(Reason::BadManifest, problem).with("file", &shown);

        let settings = file.as_deref().map(|file| read_settings(file, &shown)).transpose().map_err(refuse)?;
        let settings = settings.flatten().unwrap_or_else(|| match selection.file {
            Some(_) => Settings::without_globs(),
            None => Settings::default(),
        });
        let (include, exclude) = (settings.include.as_slice().to_vec(), settings.exclude.as_slice().to_vec());
        let base = file.as_deref().and_then(Path::parent).unwrap_or(workspace.root());
        let Found { mut files, mut skipped } = discover(workspace, base, &include, &exclude)
            .map_err(|problem| refuse(format!("{shown}: {problem}. Correct the glob.")))?;
        files.extend(file.clone());

        let filter = selection.filter.clone().or(settings.filter);
        let is_wanted = |shown: &str| shown.contains(filter.as_deref().unwrap_or_default().trim_start_matches("./"));
        skipped.retain(|skipped| is_wanted(&skipped.file));
        let mut entries = Vec::new();
        for path in files.iter().filter(|path| is_wanted(&workspace.relative(path))) {
            let found = read_entries(workspace, path);
            if found.is_empty() && Some(path) != file.as_ref() {
                skipped.insert(Skipped { file: workspace.relative(path), reason: "it holds no Test.* manifest" });
            }
            entries.extend(found);
        }
        entries.sort_by(|a, b| a.label.file.cmp(&b.label.file));

        let total = entries.len();
        let Shard { number, count } = selection.shard.unwrap_or(Shard { number: 1, count: 1 });
        let entries: Vec<_> = entries.into_iter().skip(number - 1).step_by(count).collect();
        Ok(Self {
            in_other_shards: total - entries.len(),
            entries,
            skipped: skipped.into_iter().collect(),
            include,
            exclude,
            filter,
            concurrency: settings.concurrency,
        })
    }

    pub fn manifest_count(&self) -> usize {
        self.entries.len()
    }
}

/// `None` if the file holds only manifests.
fn read_settings(path: &Path, shown: &str) -> Result<Option<Settings>, String> {
    let mut settings = None;
    let mut has_manifest = false;
    let mut first_fault = None;
    for document in yaml::split(shown, &yaml::read_text(path, shown)?) {
        match document.head().as_ref().map(yaml::Head::test_kind) {
            Ok(Some(settings::KIND)) if settings.is_some() => {
                return Err(format!("{shown}:{} starts a second Test.Suite. Keep one.", document.line));
            }
            Ok(Some(settings::KIND)) => settings = Some(document.read()?),
            Ok(kind) => has_manifest |= kind.is_some(),
            Err(fault) => first_fault = first_fault.or(Some(fault.clone())),
        }
    }
    match first_fault {
        _ if settings.is_some() => Ok(settings),
        Some(fault) => Err(fault),
        None if has_manifest => Ok(None),
        None => Err(format!("{shown} holds no suite. Start it with `kind: Test.Suite`.")),
    }
}

fn read_entries(workspace: &Workspace, path: &Path) -> Vec<Entry> {
    let file = workspace.relative(path);
    let entry = |line, kind, name, manifest| Entry {
        label: Label { file: file.clone(), line, kind, name },
        folder: path.parent().unwrap_or(workspace.root()).to_owned(),
        manifest,
    };
    let read = |document: &yaml::Document| match document.head() {
        Ok(head) => {
            let kind = head.test_kind().filter(|&kind| kind != settings::KIND)?;
            Some(entry(document.line, Some(kind.into()), head.name(), kinds::read(kind, document)))
        }
        Err(fault) => Some(entry(document.line, None, None, Err(fault))),
    };
    match yaml::read_text(path, &file) {
        Ok(text) => yaml::split(&file, &text).iter().filter_map(read).collect(),
        Err(fault) => vec![entry(1, None, None, Err(fault))],
    }
}
