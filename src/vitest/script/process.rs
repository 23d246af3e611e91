//! The state that a process passes to its children, and its exit status.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::call::Wrapper;
use super::managers::Manager;
use super::unknown::find_construct;
use crate::process::spelling_in;
use crate::workspace::real_place;

pub type Variables = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    Code(u8),
    /// Known only at run time. Holds the construct that determines it.
    Unknown(String),
    /// An unknown status that the current path assumes to be nonzero.
    Nonzero(String),
}

impl Status {
    pub const SUCCESS: Self = Self::Code(0);
    pub const FAILURE: Self = Self::Code(1);

    pub fn from_bool(is_success: bool) -> Self {
        Self::Code(u8::from(!is_success))
    }

    pub fn from_program(program: &str) -> Self {
        Self::Unknown(format!("the exit status of `{program}`"))
    }

    pub fn is_failure(&self) -> bool {
        !matches!(self, Self::Code(0) | Self::Unknown(_))
    }

    pub fn negate(self) -> Self {
        if let Self::Unknown(_) = self { self } else { Self::from_bool(self.is_failure()) }
    }

    /// Returns the status of a job that fails if `self` or `other` does.
    pub fn combine(self, other: Self) -> Self {
        if other.is_failure() || self == Self::SUCCESS { other } else { self }
    }
}

/// A package script that is being evaluated.
#[derive(Clone, Debug)]
pub struct ScriptFrame {
    pub package: PathBuf,
    pub name: String,
    pub manager: Manager,
    /// The number of Vitest calls before this script started.
    pub earlier_call_count: usize,
    /// Whether it got no variables or arguments from its caller, so that running it directly is equivalent.
    pub is_standalone: bool,
}

#[derive(Clone, Debug)]
pub struct Process<'a> {
    /// The user's environment.
    pub base: &'a Variables,
    /// The canonical working directory.
    pub directory: PathBuf,
    /// The variables that scripts exported, with `None` for those that they unset.
    pub variables: BTreeMap<String, Option<String>>,
    /// The variables that package managers set.
    pub manager_variables: Variables,
    pub env_files: Vec<PathBuf>,
    pub wrappers: Vec<Wrapper>,
    /// The enclosing scripts, outermost first.
    pub frames: Vec<ScriptFrame>,
    /// The first construct with an unknown effect on this process.
    pub unsupported: Option<String>,
    pub is_directory_unknown: bool,
    /// Whether it is one of the jobs that a command such as `pnpm -r` starts.
    pub is_workspace_job: bool,
}

impl<'a> Process<'a> {
    pub fn new(base: &'a Variables, directory: &Path) -> Self {
        Self {
            base,
            directory: directory.to_owned(),
            variables: BTreeMap::new(),
            manager_variables: Variables::new(),
            env_files: Vec::new(),
            wrappers: Vec::new(),
            frames: Vec::new(),
            unsupported: None,
            is_directory_unknown: false,
            is_workspace_job: false,
        }
    }

    pub fn get_variable(&self, name: &str) -> Option<&str> {
        match self.variables.get(&spelling_in(&self.variables, name)) {
            Some(value) => value.as_deref(),
            None => [&self.manager_variables, self.base]
                .into_iter()
                .find_map(|variables| variables.get(&spelling_in(variables, name)).map(String::as_str)),
        }
    }

    /// Exports `name`, or unsets it if `value` is `None`.
    pub fn set_variable(&mut self, name: &str, value: Option<&str>) {
        if let Some(construct) = find_construct(name) {
            return self.mark_unsupported(construct);
        }
        self.variables.insert(spelling_in(&self.variables, name), value.map(String::from));
        self.wrappers.push(Wrapper::Set(name.into(), value.map(String::from)));
    }

    /// Undoes all changes to the variable `name` since `earlier`.
    pub fn restore_variable(&mut self, name: &str, earlier: &Self) {
        self.forget_variable(name);
        if let Some(value) = earlier.variables.get(name) {
            self.set_variable(name, value.as_deref());
        }
    }

    /// Reverts `name` to the value that the package manager or the user gave it.
    pub fn forget_variable(&mut self, name: &str) {
        self.variables.remove(name);
        self.wrappers.retain(|wrapper| !matches!(wrapper, Wrapper::Set(assigned, _) if assigned == name));
    }

    pub fn set_manager_variable(&mut self, name: &str, value: &str) {
        self.forget_variable(name);
        self.manager_variables.insert(name.into(), value.into());
    }

    pub fn mark_unsupported(&mut self, construct: impl Into<String>) {
        self.unsupported.get_or_insert_with(|| construct.into());
    }

    pub fn change_directory(&mut self, path: &str) {
        let directory = real_place(&self.directory.join(path));
        let missing = || (!directory.is_dir()).then(|| "a change to a directory that does not exist".into());
        match find_construct(path).or_else(missing) {
            Some(construct) => {
                self.mark_unsupported(construct);
                self.is_directory_unknown = true;
            }
            None => self.directory = directory,
        }
    }
}
