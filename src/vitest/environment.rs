//! The environment of a run.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use super::script::Program;
use super::{Invocation, RunOptions};
use crate::facts::EnvironmentKind;
use crate::process::{HAS_CMD, is_needed_to_start, is_same_variable, spelling_in};

pub(super) const FIXED: [(&str, &str); 2] = [("CI", "true"), ("NODE_ENV", "test")];

/// An editor's terminal sets this to attach its own debugger to every Node, which would keep ours out.
const AUTO_ATTACH: &str = "VSCODE_INSPECTOR_OPTIONS";

/// The config and the tests both get exactly this.
pub fn environment(invocation: &Invocation, options: &RunOptions) -> BTreeMap<OsString, OsString> {
    let mut all: BTreeMap<_, _> = from_user(options.environment).collect();
    // Beside Vitest, so that it goes when the dependencies do.
    let cache = invocation.vitest.folder.with_file_name(".cache").join("vitrace");
    all.entry(spelling_in(&all, OsStr::new("NODE_COMPILE_CACHE"))).or_insert(cache.into());
    if options.environment == EnvironmentKind::Fixed {
        FIXED.into_iter().for_each(|(name, value)| set(&mut all, name, value));
    } else {
        add_script(invocation, &mut all);
    }
    options.env.iter().for_each(|(name, value)| set(&mut all, name, value));
    all
}

fn set(all: &mut BTreeMap<OsString, OsString>, name: &str, value: impl Into<OsString>) {
    all.insert(spelling_in(all, OsStr::new(name)), value.into());
}

/// Those of the user's variables that such a run gets.
pub(super) fn from_user(kind: EnvironmentKind) -> impl Iterator<Item = (OsString, OsString)> {
    env::vars_os().filter(move |(name, _)| match kind {
        EnvironmentKind::Inherited => !is_same_variable(name, AUTO_ATTACH),
        EnvironmentKind::Restricted if is_same_variable(name, "CI") => true,
        _ => is_needed_to_start(name),
    })
}

/// What a script's `$NAME` can stand for.
pub fn before_script(options: &RunOptions) -> BTreeMap<String, String> {
    let mut all = from_user(options.environment).collect();
    options.env.iter().for_each(|(name, value)| set(&mut all, name, value));
    all.iter().map(|(name, value)| (name.display().to_string(), value.display().to_string())).collect()
}

/// The folders of installed programs that a package manager puts on `PATH`, nearest first.
pub(super) fn program_folders(invocation: &Invocation) -> impl Iterator<Item = PathBuf> {
    let package = invocation
        .setup
        .call
        .as_ref()
        .map(|call| &call.package)
        .filter(|package| !invocation.root.starts_with(package));
    let folders = package.into_iter().chain([&invocation.root]).flat_map(|folder| folder.ancestors());
    folders.map(|folder| folder.join("node_modules").join(".bin")).filter(|folder| folder.is_dir())
}

fn add_script(invocation: &Invocation, all: &mut BTreeMap<OsString, OsString>) {
    set(all, "PWD", &invocation.root);
    if let Some(call) = &invocation.setup.call {
        call.npm_variables.iter().for_each(|(name, value)| set(all, name, value));
        for (name, value) in &call.variables {
            match value {
                Some(value) => set(all, name, value),
                None => drop(all.remove(&spelling_in(all, OsStr::new(name)))),
            }
        }
    }
    let mut prepend = |name: &str, first: Vec<PathBuf>| {
        let name = spelling_in(all, OsStr::new(name));
        let rest = all.get(&name).filter(|rest| !rest.is_empty());
        let joined = env::join_paths(first.iter().cloned().chain(rest.into_iter().flat_map(env::split_paths)));
        all.extend(joined.ok().filter(|_| !first.is_empty()).map(|joined| (name, joined)));
    };
    prepend("PATH", program_folders(invocation).collect());
    prepend("NODE_PATH", pnpm_module_folders(invocation).unwrap_or_default());
}

/// pnpm's shell script for a program lets `require` find the packages that it hides.
fn pnpm_module_folders(invocation: &Invocation) -> Option<Vec<PathBuf>> {
    let names: &[&str] = match invocation.setup.call.as_ref().map(|call| &call.program) {
        None => &["vitest", "vp"],
        Some(Program::Vitest) => &["vitest"],
        Some(Program::VitePlus) => &["vp"],
        Some(Program::Node(_) | Program::Tool(_) | Program::Unknown) => return None,
    };
    let mut shims = program_folders(invocation).flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    shims.find_map(|shim| {
        let folders = if HAS_CMD {
            let text = std::fs::read_to_string(shim.with_extension("cmd")).ok()?;
            text.split_once("SET \"NODE_PATH=")?.1.split('"').next()?.replace("%~dp0", r"$basedir_abs\")
        } else {
            shlex::Shlex::new(std::fs::read_to_string(&shim).ok()?.split_once("export NODE_PATH=")?.1).next()?
        };
        let resolve = |folder: PathBuf| match folder.strip_prefix("$basedir_abs") {
            Ok(rest) => shim.with_file_name(rest),
            Err(_) => folder,
        };
        Some(env::split_paths(&folders).map(resolve).collect())
    })
}
