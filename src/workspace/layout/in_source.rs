//! Source files that hold their own tests, behind `import.meta.vitest`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::workspace::Workspace;

pub(super) fn can_hold_tests(file: &Path) -> bool {
    let endings = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte"];
    file.extension().is_some_and(|ending| endings.iter().any(|known| ending == *known))
}

/// Those of a folder's files that do. Reading them all takes time, so that is done only where a config asks for such tests.
pub(super) fn with_tests(workspace: &Workspace, folder: &Path, files: Vec<PathBuf>) -> Vec<PathBuf> {
    let (configs, mut sources): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| is_config(file));
    let above = workspace.upwards(folder).skip(1).flat_map(|above| above.read_dir().into_iter().flatten().flatten());
    let mut configs =
        configs.into_iter().chain(above.map(|entry| entry.path()).filter(|file| is_config(file) && file.is_file()));
    let is_asked = configs.any(|config| holds(&config, "includeSource"));
    sources.retain(|source| {
        is_asked && !source.to_string_lossy().ends_with(".d.ts") && holds(source, "import.meta.vitest")
    });
    sources
}

/// A config may take its settings from a file such as `vitest.shared.ts`.
fn is_config(file: &Path) -> bool {
    file.file_name()
        .and_then(|name| name.to_str())
        .is_some_and(|name| name.starts_with("vite.") || name.starts_with("vitest."))
}

fn holds(file: &Path, text: &str) -> bool {
    fs::read(file).is_ok_and(|bytes| memchr::memmem::find(&bytes, text.as_bytes()).is_some())
}
