//! The settings of a package manager, from its variables and its configuration files.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::manager::{Manager, find_pnpm_major};
use crate::vitest::script::process::{Process, Variables};
use crate::vitest::script::unknown::create_placeholder;
use crate::workspace::{Package, Workspace};

/// The settings that change how a script is evaluated, in the spelling of `.npmrc` and of `pnpm-workspace.yaml`.
const SCRIPT_SETTINGS: [(&str, &str); 5] = [
    ("enable-pre-post-scripts", "enablePrePostScripts"),
    ("ignore-scripts", "ignoreScripts"),
    ("node-options", "nodeOptions"),
    ("script-shell", "scriptShell"),
    ("shell-emulator", "shellEmulator"),
];

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([^${}?]+?)(\?|:?-([^}]*))?\}").expect("the pattern is valid"));

pub struct Settings {
    /// By the names in `.npmrc`.
    values: Variables,
    /// The project's `.npmrc` settings, if the manager exports them as `npm_config_*`.
    pub exported: Variables,
    /// The root of the monorepo, or else of the package.
    pub project_root: PathBuf,
}

impl Settings {
    pub fn load(workspace: &Workspace, manager: Manager, package: &Package, process: &Process) -> Self {
        let project_root = find_project_root(workspace, manager, &package.folder);
        let user_npmrc = process.get_variable("npm_config_userconfig").map(PathBuf::from).or_else(|| {
            Some(Path::new(process.get_variable("HOME").or(process.get_variable("USERPROFILE"))?).join(".npmrc"))
        });
        let mut npmrc = read_npmrc(&project_root.join(".npmrc"), process);
        if manager == Manager::Pnpm {
            npmrc.extend(read_npmrc(&package.folder.join(".npmrc"), process));
        }
        // Later sources take precedence.
        let mut npm_values = user_npmrc.map(|path| read_npmrc(&path, process)).unwrap_or_default();
        npm_values.extend(npmrc.clone());
        npm_values.extend(read_variables("npm_config_", process));
        let (values, is_exported) = match manager {
            Manager::Npm => (npm_values, true),
            Manager::Pnpm => {
                // Since version 11, pnpm reads only registry and authentication settings from npm's sources.
                let major = find_pnpm_major(workspace, &package.folder);
                let reads_npmrc = major.is_some_and(|major| major <= 10);
                let mut values = if reads_npmrc { npm_values.clone() } else { Variables::new() };
                if major.is_none() {
                    let create_unknown = |name: &str| {
                        (
                            name.into(),
                            create_placeholder(&format!("npm's setting `{name}` under an unknown version of pnpm")),
                        )
                    };
                    values.extend(
                        ["node-options", "script-shell"]
                            .into_iter()
                            .filter(|name| npm_values.contains_key(*name))
                            .map(create_unknown),
                    );
                    values.extend(npm_values.remove_entry("shell-emulator"));
                }
                let config = read_yaml(&project_root.join("pnpm-workspace.yaml"));
                for (name, key) in SCRIPT_SETTINGS {
                    let text = config.get(key).map(|value| {
                        value.as_str().map_or_else(|| value.to_string(), |text| expand_references(text, process))
                    });
                    values.extend(text.map(|text| (name.into(), text)));
                }
                values.extend(read_variables("pnpm_config_", process).filter(|_| !reads_npmrc));
                (values, reads_npmrc)
            }
            Manager::YarnClassic => {
                npm_values.remove("node-options");
                let yarnrc = std::fs::read_to_string(project_root.join(".yarnrc")).unwrap_or_default();
                let entries = yarnrc.lines().filter_map(|line| <[String; 2]>::try_from(shlex::split(line)?).ok());
                npm_values
                    .extend(entries.filter(|[name, _]| name == "script-shell").map(|[name, value]| (name, value)));
                (npm_values, true)
            }
            Manager::YarnBerry | Manager::Bun | Manager::Node => (Variables::new(), false),
        };
        npmrc.retain(|name, _| is_exported && !name.starts_with(['/', '@', '_']));
        Self { values, exported: npmrc, project_root }
    }

    pub fn get_value(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }
}

/// Returns the nearest directory from `directory` upwards that defines workspaces, or else `directory`.
pub fn find_project_root(workspace: &Workspace, manager: Manager, directory: &Path) -> PathBuf {
    let is_root = |parent: &&Path| match manager {
        Manager::Pnpm => parent.join("pnpm-workspace.yaml").is_file(),
        _ => workspace
            .package_in(parent)
            .ok()
            .flatten()
            .is_some_and(|package| package.fields.get("workspaces").is_some()),
    };
    workspace.upwards(directory).find(is_root).unwrap_or(directory).to_owned()
}

/// A missing or invalid file is `null`.
pub fn read_yaml(path: &Path) -> Value {
    let text = path.is_file().then(|| std::fs::read_to_string(path).ok()).flatten().unwrap_or_default();
    serde_saphyr::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

/// Returns the variable in which a manager passes the setting `name` on.
pub fn format_config_variable(prefix: &str, name: &str) -> String {
    format!("{prefix}{}", name.replace('-', "_").to_lowercase())
}

fn read_variables<'a>(prefix: &'a str, process: &'a Process) -> impl Iterator<Item = (String, String)> {
    SCRIPT_SETTINGS.into_iter().filter_map(move |(name, _)| {
        let variable = format_config_variable(prefix, name);
        let value = process.get_variable(&variable).or(process.get_variable(&variable.to_uppercase()));
        Some((name.into(), value.filter(|value| !value.is_empty())?.into()))
    })
}

fn read_npmrc(path: &Path, process: &Process) -> Variables {
    let text = path.is_file().then(|| std::fs::read_to_string(path).ok()).flatten().unwrap_or_default();
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).take_while(|line| !line.starts_with('['));
    let parse = |line: &str| {
        let (name, value) = line.split_once('=').unwrap_or((line, "true"));
        let value = value.trim();
        let single_quoted = || Some(value.strip_prefix('\'')?.strip_suffix('\'')?.to_owned());
        let unquoted = || value.split([';', '#']).next().unwrap_or_default().trim().to_owned();
        let value = serde_json::from_str::<String>(value).ok().or_else(single_quoted).unwrap_or_else(unquoted);
        (name.trim().to_owned(), expand_references(&value, process))
    };
    lines.filter(|line| !line.is_empty() && !line.starts_with([';', '#'])).map(parse).collect()
}

/// Replaces `${NAME}`, npm's `${NAME?}` and pnpm's `${NAME:-default}`.
fn expand_references(text: &str, process: &Process) -> String {
    if !text.contains("${") {
        return text.into();
    }
    let replace = |reference: &Captures| {
        let operator = reference.get(2).map(|operator| operator.as_str());
        let value = process
            .get_variable(&reference[1])
            .filter(|value| !value.is_empty() || !operator.is_some_and(|operator| operator.starts_with(':')));
        let default = operator.map(|_| reference.get(3).map_or("", |default| default.as_str()));
        value.or(default).unwrap_or(&reference[0]).to_owned()
    };
    REFERENCE.replace_all(text, replace).into_owned()
}
