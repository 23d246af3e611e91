//! Judges where a test file lies, for projects that keep tests in `src/` or in a `__test__/` folder beside it.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Kind, NoVerdict, check_applies};
use crate::workspace::{Workspace, real_place};

const TEST_FOLDER: &str = "__test__";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Under the package's `src/` or `__test__/`.
    Valid,
    /// Under `fixtures`, `snapshots` or `utils` directly beneath the package's `__test__/`.
    Excluded,
    /// Anywhere else.
    Invalid,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Judgement {
    pub verdict: Verdict,
    /// The package that owns the path.
    #[serde(rename = "workspace")]
    pub package: String,
    /// Where an invalid file belongs. Null for any other.
    pub suggested_path: Option<String>,
}

/// Judges a path, which need not exist.
pub fn judge(workspace: &Workspace, path: &Path) -> Result<Judgement, NoVerdict> {
    let path = real_place(path);
    let package = owning_package(workspace, &path, is_package).filter(|_| workspace.owns(&path));
    let package =
        package.ok_or_else(|| NoVerdict(format!("no package of the workspace owns {}", workspace.relative(&path))))?;
    check_applies(workspace)?;
    let verdict = verdict(package, &path);
    Ok(Judgement {
        verdict,
        package: workspace.relative(package),
        suggested_path: (verdict == Verdict::Invalid).then(|| workspace.relative(&suggestion(package, &path))),
    })
}

/// A sentence for the refusal of a test that Vitest does not select, if its name or place may be the cause.
pub fn explain(workspace: &Workspace, test: &Path) -> Option<String> {
    if Kind::of(test).is_none() {
        return Some("By default Vitest selects only scripts named like `*.test.ts` or `*.spec.js`.".into());
    }
    let package = owning_package(workspace, test, is_package)?;
    let why = match verdict(package, test) {
        Verdict::Excluded => "It lies in a folder of __test__/ that is kept for support files",
        Verdict::Invalid if package.join(TEST_FOLDER).is_dir() || check_applies(workspace).is_ok() => {
            "It lies outside its package's src/ and __test__/"
        }
        _ => return None,
    };
    let suggestion = workspace.relative(&suggestion(package, test));
    Some(format!("{why}; if the config follows that layout, move it to {suggestion}."))
}

/// Whether a POSIX path is a fixture, snapshot or helper of tests.
pub fn is_support_file(relative: &str) -> bool {
    let folders: Vec<_> = relative.split('/').collect();
    let folders = &folders[..folders.len() - 1];
    (0..folders.len()).any(|start| match folders[start..] {
        ["__fixtures__" | "__snapshots__", ..] => true,
        [TEST_FOLDER, "integration" | "e2e", folder, ..] | [TEST_FOLDER, folder, ..] => is_support_folder(folder),
        _ => false,
    })
}

fn is_support_folder(name: &str) -> bool {
    matches!(name, "fixtures" | "snapshots" | "utils")
}

pub(super) fn is_package(folder: &Path) -> bool {
    folder.join("package.json").is_file()
}

pub(super) fn owning_package<'a>(
    workspace: &'a Workspace,
    file: &'a Path,
    mut is_package: impl FnMut(&'a Path) -> bool,
) -> Option<&'a Path> {
    workspace.upwards(file.parent()?).find(|folder| is_package(folder))
}

pub(super) fn verdict(package: &Path, file: &Path) -> Verdict {
    let inside = file.parent().and_then(|folder| folder.strip_prefix(package).ok());
    let mut folders = inside.into_iter().flatten().map(|name| name.to_str().unwrap_or_default());
    match (folders.next(), folders.next()) {
        (Some(TEST_FOLDER), Some(folder)) if is_support_folder(folder) => Verdict::Excluded,
        (Some("src" | TEST_FOLDER), _) => Verdict::Valid,
        _ => Verdict::Invalid,
    }
}

fn suggestion(package: &Path, file: &Path) -> PathBuf {
    let folder = match Kind::of(file) {
        Some(Kind::Int) => "integration",
        Some(Kind::E2e) => "e2e",
        Some(Kind::Unit) | None => "",
    };
    package.join(TEST_FOLDER).join(folder).join(file.file_name().unwrap_or_default())
}
