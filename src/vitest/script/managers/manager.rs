//! Identifies the package manager of a project.

use std::path::Path;

use crate::process::quote_word;
use crate::workspace::Workspace;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Manager {
    Npm,
    Pnpm,
    YarnClassic,
    /// Yarn 2 and later.
    YarnBerry,
    Bun,
    /// `node --run`.
    Node,
}

impl Manager {
    /// Returns the manager that the nearest `package.json` declares, else the owner of the nearest lock file, else npm.
    pub fn detect(workspace: &Workspace, directory: &Path) -> Self {
        const MARKER_FILES: [(&str, &str); 7] = [
            ("pnpm-lock.yaml", "pnpm"),
            ("pnpm-workspace.yaml", "pnpm"),
            ("yarn.lock", "yarn"),
            (".yarnrc.yml", "yarn"),
            ("bun.lock", "bun"),
            ("bun.lockb", "bun"),
            ("package-lock.json", "npm"),
        ];
        let declared = || Self::from_program(&find_declared_manager(workspace, directory)?.0, workspace, directory);
        let find_marker = |parent: &Path| MARKER_FILES.iter().find(|(name, _)| parent.join(name).exists());
        let marked = || Self::from_program(workspace.upwards(directory).find_map(find_marker)?.1, workspace, directory);
        declared().or_else(marked).unwrap_or(Self::Npm)
    }

    /// Returns the manager that the program `name` is when it runs in `directory`.
    pub fn from_program(name: &str, workspace: &Workspace, directory: &Path) -> Option<Self> {
        let is_berry = || match find_declared_manager(workspace, directory) {
            Some((name, Some(major))) if name == "yarn" => major > 1,
            _ => workspace.upwards(directory).any(|parent| parent.join(".yarnrc.yml").exists()),
        };
        match name {
            "npm" => Some(Self::Npm),
            "pnpm" | "pn" => Some(Self::Pnpm),
            "yarn" | "yarnpkg" => Some(if is_berry() { Self::YarnBerry } else { Self::YarnClassic }),
            "bun" => Some(Self::Bun),
            _ => None,
        }
    }

    pub fn get_program(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pnpm => "pnpm",
            Self::YarnClassic | Self::YarnBerry => "yarn",
            Self::Bun => "bun",
            Self::Node => "node",
        }
    }

    /// Returns the command line that runs `script`.
    pub fn format_command(self, script: &str) -> String {
        let subcommand = if self == Self::Node { "--run" } else { "run" };
        let is_plain = script.chars().all(|character| character.is_ascii_alphanumeric() || "-_:./".contains(character));
        format!("{} {subcommand} {}", self.get_program(), if is_plain { script.into() } else { quote_word(script) })
    }
}

/// Returns the name and major version in the nearest `packageManager` or `devEngines.packageManager` field.
fn find_declared_manager(workspace: &Workspace, directory: &Path) -> Option<(String, Option<u32>)> {
    workspace.upwards(directory).filter_map(|parent| workspace.package_in(parent).ok()?).find_map(|package| {
        let engine = &package.fields["devEngines"]["packageManager"];
        let from_engine = || Some((engine["name"].as_str()?, engine["version"].as_str().unwrap_or_default()));
        let (name, version) =
            package.fields["packageManager"].as_str().and_then(|field| field.split_once('@')).or_else(from_engine)?;
        Some((name.to_owned(), parse_major(version)))
    })
}

/// Returns the major version of pnpm that the project declares, else of the one that installed it.
pub fn find_pnpm_major(workspace: &Workspace, directory: &Path) -> Option<u32> {
    let declared = find_declared_manager(workspace, directory).filter(|(name, _)| name == "pnpm");
    let read_installed = |parent: &Path| {
        parse_major(
            std::fs::read_to_string(parent.join("node_modules/.modules.yaml"))
                .ok()?
                .split_once("packageManager")?
                .1
                .split_once("pnpm@")?
                .1,
        )
    };
    declared.and_then(|(_, major)| major).or_else(|| workspace.upwards(directory).find_map(read_installed))
}

fn parse_major(version: &str) -> Option<u32> {
    version.trim_start_matches(['^', '~']).split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}
