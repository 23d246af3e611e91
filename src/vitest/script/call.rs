//! What a script gives Vitest.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::arguments::Arguments;
use crate::process::RealPath;
use crate::workspace::EnvFiles;

/// One place where a script starts Vitest, with all that the script gives it there.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ScriptCall {
    /// The folder of the `package.json`.
    pub package: PathBuf,
    /// The script's name, then those of the scripts that it goes through.
    pub scripts: Vec<String>,
    /// The working folder.
    pub folder: PathBuf,
    /// What the script sets, and with `None` what it unsets.
    pub variables: BTreeMap<String, Option<String>>,
    /// The variables that the package manager sets.
    pub npm_variables: BTreeMap<String, String>,
    /// The files that the script loads variables from, or has Node load them from.
    pub env_files: Vec<PathBuf>,
    /// How to get its variables by hand: each is a command that runs the rest of the line.
    pub wrappers: Vec<Wrapper>,
    pub program: Program,
    pub arguments: Arguments,
    /// If set, the other fields are incomplete, and no test may run with this call.
    pub unsupported: Option<Unsupported>,
}

/// A construct that can affect a call and is not modelled.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unsupported {
    /// A noun phrase, such as "the output of `git`".
    pub construct: String,
    /// The variables with unknown values, if `--env` for each would complete the call. Otherwise empty.
    pub variables: Vec<String>,
    /// The command line that runs the real script, and its working directory.
    pub command: String,
    pub directory: PathBuf,
    /// Whether `command` can start another Vitest before this one.
    pub has_earlier_vitest: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wrapper {
    Set(String, Option<String>),
    /// A program that loads files of variables, with its arguments.
    Loader(Vec<LoaderArgument>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LoaderArgument {
    Text(String),
    /// An absolute path.
    File(PathBuf),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Program {
    #[default]
    Vitest,
    VitePlus,
    /// Node, with these flags before Vitest's file.
    Node(Vec<String>),
    Tool(Tool),
    /// Vitest, with unknown arguments or in an unknown directory, so it cannot even list its tests.
    Unknown,
}

/// A program that starts Vitest itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tool {
    /// For the shell.
    pub line: String,
    /// It runs no test outside this folder.
    pub scope: PathBuf,
}

impl ScriptCall {
    pub fn tool(&self) -> Option<&Tool> {
        if let Program::Tool(tool) = &self.program { Some(tool) } else { None }
    }

    /// Whether a `pre` script such as `pretest` makes this call.
    pub fn is_in_pre_script(&self) -> bool {
        let event = self.npm_variables.get("npm_lifecycle_event").and_then(|event| event.strip_prefix("pre"));
        event.is_some_and(|script| self.scripts.last().is_some_and(|last| last == script))
    }

    pub fn has_known_arguments(&self) -> bool {
        self.program != Program::Unknown
    }

    fn get_construct(&self) -> Option<&str> {
        Some(&self.unsupported.as_ref()?.construct)
    }

    pub fn name(&self) -> &str {
        &self.scripts[0]
    }

    /// The names of the variables that it sets or loads.
    pub fn names(&self) -> BTreeSet<String> {
        let set = self.variables.iter().filter(|(_, value)| value.is_some()).map(|(name, _)| name.clone());
        // Node reads its own files, so a pipe must be left to it.
        let loaded = self.env_files.iter().filter(|file| file.is_file()).flat_map(|file| EnvFiles::load(file));
        set.chain(loaded.map(|(name, _)| name)).collect()
    }

    pub fn node_flags(&self) -> &[String] {
        if let Program::Node(flags) = &self.program { flags } else { &[] }
    }

    /// Whether it says nothing that bare `vitest` in its package would not.
    pub fn is_plain(&self) -> bool {
        self.runs_like(&Self { folder: self.package.clone(), ..Self::default() })
    }

    pub fn runs_like(&self, other: &Self) -> bool {
        self.tool() == other.tool()
            && self.arguments.trailing == other.arguments.trailing
            && (self.has_known_arguments(), self.get_construct())
                == (other.has_known_arguments(), other.get_construct())
            && (&self.folder, &self.variables, self.node_flags(), &self.arguments.flags, &self.arguments.filters)
                == (
                    &other.folder,
                    &other.variables,
                    other.node_flags(),
                    &other.arguments.flags,
                    &other.arguments.filters,
                )
    }

    /// With its variables and its other flags, for a config that it does not use.
    pub fn for_another_config(&self, folder: &Path) -> Self {
        let program = match &self.program {
            // Its flags may name files from the folder that it runs in.
            Program::Node(_) if folder != self.folder => Program::Vitest,
            Program::Tool(_) => Program::Vitest,
            program => program.clone(),
        };
        Self { folder: folder.to_owned(), program, arguments: self.arguments.for_another_config(), ..self.clone() }
    }

    /// The folder that Vitest looks for its config in.
    pub fn config_folder(&self) -> PathBuf {
        let folder = self.folder.join(self.arguments.value("root").unwrap_or_default());
        folder.real_path().unwrap_or(folder)
    }

    /// The config that it names.
    pub fn config(&self) -> Option<PathBuf> {
        let config = self.config_folder().join(self.arguments.value("config")?);
        Some(config.real_path().unwrap_or(config))
    }
}
