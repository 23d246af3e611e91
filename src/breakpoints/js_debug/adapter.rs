//! Finds the program of js-debug's DAP server.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::facts::{Reason, Refusal};
use crate::process::{RealPath, neovim_data_folder, zed_data_folder};

const VARIABLE: &str = "VITRACE_JS_DEBUG";
const RELEASES: &str = "https://github.com/microsoft/vscode-js-debug/releases";

/// Where the server lies below a folder: the unpacked release, a build from its sources, or a renamed copy.
const PROGRAMS: [&str; 5] = [
    "js-debug/src/dapDebugServer.js",
    "src/dapDebugServer.js",
    "dapDebugServer.js",
    "dist/src/dapDebugServer.js",
    "vsDebugServer.js",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Adapter {
    /// The canonical path of the server's JavaScript file.
    pub path: PathBuf,
    /// What named it: `--adapter`, `VITRACE_JS_DEBUG`, or the package manager that installed it.
    pub found_by: &'static str,
}

/// The given file or folder, else the one in `VITRACE_JS_DEBUG`, else an editor's copy.
///
/// A place that is named and holds no server is refused: the search never goes past it.
pub fn find(given: Option<&Path>) -> Result<Adapter, Refusal> {
    let named =
        given.map(|path| ("--adapter", path.to_owned())).or_else(|| Some((VARIABLE, variable(VARIABLE)?.into())));
    if let Some((found_by, place)) = named {
        return program_at(&place).map(|path| Adapter { path, found_by }).ok_or_else(|| {
            let problem = if place.exists() { "is not js-debug's DAP server" } else { "does not exist" };
            missing(&format!("{} (from {found_by}) {problem}", place.display()))
                .with("adapter", place.to_string_lossy())
        });
    }
    editors_folders()
        .into_iter()
        .find_map(|(found_by, folder)| Some(Adapter { path: program_at(&folder)?, found_by }))
        .ok_or_else(|| missing("js-debug was not found where Mason, Zed or dape install it"))
}

fn missing(problem: &str) -> Refusal {
    let message = format!(
        "{problem}. Unpack js-debug-dap-*.tar.gz from {RELEASES}, \
         and name the folder or its dapDebugServer.js with --adapter or {VARIABLE}."
    );
    Refusal::new(Reason::AdapterMissing, message)
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn program_at(place: &Path) -> Option<PathBuf> {
    let place = place.real_path().ok()?;
    if place.is_dir() {
        return PROGRAMS.iter().map(|program| place.join(program)).find(|path| path.is_file())?.real_path().ok();
    }
    matches!(place.extension()?.to_str()?, "js" | "cjs" | "mjs").then_some(place)
}

fn editors_folders() -> Vec<(&'static str, PathBuf)> {
    let Some(home) = env::home_dir() else { return Vec::new() };
    let config = variable("XDG_CONFIG_HOME").map_or_else(|| home.join(".config"), PathBuf::from);
    let neovim = neovim_data_folder(&variable("NVIM_APPNAME").map_or("nvim".into(), |name| name.display().to_string()));
    let mason = neovim.map(|data| ("Mason", data.join("mason/packages/js-debug-adapter")));
    let dape = [home.join(".emacs.d/debug-adapters"), config.join("emacs/debug-adapters")];
    let zed = zed_data_folder().into_iter().flat_map(|data| newest_first(&data.join("debug_adapters/JavaScript")));
    mason.into_iter().chain(dape.map(|folder| ("dape", folder))).chain(zed.map(|folder| ("Zed", folder))).collect()
}

/// Zed keeps a folder for each version, named like `JavaScript_v1.112.0`.
fn newest_first(parent: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut entries: Vec<_> = parent.read_dir().into_iter().flatten().flatten().collect();
    entries.sort_by_cached_key(|entry| {
        let name = entry.file_name();
        name.to_string_lossy().split(['v', '.']).filter_map(|part| part.parse().ok()).collect::<Vec<u32>>()
    });
    entries.into_iter().rev().map(|entry| entry.path())
}
