//! Finds test files without starting Node.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use ignore::{WalkBuilder, WalkState};
use schemars::JsonSchema;
use serde::Serialize;

use super::place::{owning_package, verdict};
use super::{Kind, Verdict, check_applies, in_source};
use crate::workspace::Workspace;

/// The document that `tests --json` prints.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Inventory {
    pub tests: Vec<TestFile>,
    /// False where `check-test-path` would give no verdict because of the workspace's config.
    pub layout_applies: bool,
    /// With `--vitest`: why some Vitest roots could not be asked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct TestFile {
    pub file: String,
    /// The nearest folder above the file with a `package.json`, if there is one.
    pub package: Option<String>,
    pub kind: Kind,
    /// Where the file lies in its package. Null without a package.
    pub layout: Option<Verdict>,
    /// Only with `--vitest`.
    #[serde(flatten)]
    pub selection: Option<Selection>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Selection {
    /// Whether some config runs the file. Null if a Vitest root that might could not be asked.
    pub selected: Option<bool>,
    pub selected_by: Vec<Selector>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Selector {
    pub vitest_root: String,
    pub project: String,
}

/// The test files of these kinds (all, if none is named) below a canonical folder of the workspace, sorted.
/// A source file with tests in it counts as a unit test.
///
/// Links, `node_modules` and what git ignores are left out.
pub fn test_files(workspace: &Workspace, folder: &Path, kinds: &[Kind]) -> Vec<PathBuf> {
    let (sender, found) = mpsc::channel();
    WalkBuilder::new(folder)
        .hidden(false)
        .ignore(false)
        .git_global(false)
        .parents(folder != workspace.root())
        .filter_entry(|entry| entry.file_name() != "node_modules" && entry.file_name() != ".git")
        .build_parallel()
        .run(|| {
            Box::new(|entry| {
                if let Ok(entry) = entry
                    && entry.file_type().is_some_and(|kind| kind.is_file())
                    && in_source::can_hold_tests(entry.path())
                {
                    let _ = sender.send(entry.into_path());
                }
                WalkState::Continue
            })
        });
    let (mut files, others): (Vec<_>, Vec<_>) = found.try_iter().partition(|file| Kind::of(file).is_some());
    files.retain(|file| Kind::of(file).is_some_and(|kind| kind.is_among(kinds)));
    if Kind::Unit.is_among(kinds) {
        files.extend(in_source::with_tests(workspace, folder, others));
    }
    files.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    files
}

/// The package, kind and place of each file. One that is not named like a test counts as a unit test.
pub fn inventory(workspace: &Workspace, files: &[PathBuf]) -> Inventory {
    let mut is_package = HashMap::new();
    let describe = |file| {
        let package = owning_package(workspace, file, |folder| {
            *is_package.entry(folder.as_os_str()).or_insert_with(|| super::place::is_package(folder))
        });
        TestFile {
            file: workspace.relative(file),
            package: package.map(|package| workspace.relative(package)),
            kind: Kind::of(file).unwrap_or(Kind::Unit),
            layout: package.map(|package| verdict(package, file)),
            selection: None,
        }
    };
    let tests = files.iter().map(PathBuf::as_path).map(describe).collect();
    Inventory { tests, layout_applies: check_applies(workspace).is_ok(), problems: Vec::new() }
}
