//! What a test file's name says about it.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Any other `*.test.*` or `*.spec.*`
    Unit,
    /// `*.int.test.*`
    Int,
    /// `*.e2e.test.*`
    E2e,
}

/// Whether a POSIX path says that its file is there for the tests alone, in any layout.
pub fn is_test_code(relative: &str) -> bool {
    const FOLDERS: [&str; 5] = ["test", "tests", "__tests__", "__mocks__", "__fixtures__"];
    let (folders, name) = relative.rsplit_once('/').unwrap_or(("", relative));
    let is_setup = name.to_lowercase().contains("setup") && name.to_lowercase().contains("test");
    Kind::of(relative.as_ref()).is_some() || is_setup || folders.split('/').any(|folder| FOLDERS.contains(&folder))
}

impl Kind {
    /// `None` unless the file is a script that is named like a test. `tsconfig.spec.json` is not one.
    pub fn of(file: &Path) -> Option<Self> {
        let (stem, ending) = file.file_name()?.to_str()?.rsplit_once('.')?;
        if !matches!(ending.strip_prefix(['c', 'm']).unwrap_or(ending), "js" | "jsx" | "ts" | "tsx") {
            return None;
        }
        [(".e2e.test", Self::E2e), (".int.test", Self::Int), (".test", Self::Unit), (".spec", Self::Unit)]
            .into_iter()
            .find_map(|(suffix, kind)| stem.ends_with(suffix).then_some(kind))
    }

    /// Whether `--kind` lets this kind through. With no kinds named, it lets all through.
    pub fn is_among(self, kinds: &[Self]) -> bool {
        kinds.is_empty() || kinds.contains(&self)
    }
}
