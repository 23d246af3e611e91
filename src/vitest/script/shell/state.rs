//! The state of one shell process.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;

use brush_parser::ParserOptions;
use brush_parser::ast::FunctionBody;

use crate::process::RealPath;
use crate::vitest::script::process::{Process, Status, Variables};
use crate::vitest::script::unknown::create_placeholder;

/// A loop can double a value in each iteration.
const MAX_VALUE_BYTES: usize = 128 << 10;
/// Bash sets these itself.
const BASH_VARIABLES: &str = "BASH BASHPID BASH_REMATCH BASH_VERSINFO BASH_VERSION EPOCHREALTIME EPOCHSECONDS EUID \
    FUNCNAME GROUPS HOSTNAME HOSTTYPE MACHTYPE OSTYPE PIPESTATUS RANDOM SECONDS SHELLOPTS SHLVL SRANDOM UID";
/// Package managers set these to details of their own installation.
const INSTALLATION_VARIABLES: &str = "NODE npm_config_cache npm_config_global_prefix npm_config_globalconfig \
    npm_config_node_gyp npm_config_npm_version npm_config_prefix npm_config_user_agent npm_config_userconfig \
    npm_execpath npm_node_execpath";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// Dash, or another shell without Bash's extensions.
    Posix,
    Bash,
    /// The shell built into Yarn 2 and later, which pnpm's `shellEmulator` also uses.
    Yarn,
}

impl Dialect {
    /// Returns the dialect of the shell `program`, or `None` if it is not modelled.
    pub fn from_program(program: &str) -> Option<Self> {
        match program.rsplit(['/', '\\']).next()?.trim_end_matches(".exe") {
            "sh" => Some(Self::detect_system()),
            "dash" | "ash" => Some(Self::Posix),
            "bash" => Some(Self::Bash),
            _ => None,
        }
    }

    /// Returns the dialect of `sh`, which is Bash on macOS and in Git for Windows.
    pub fn detect_system() -> Self {
        let is_bash =
            !cfg!(target_os = "linux") || Path::new("/bin/sh").real_path().is_ok_and(|path| path.ends_with("bash"));
        if is_bash { Self::Bash } else { Self::Posix }
    }

    pub fn get_parser_options(self) -> ParserOptions {
        ParserOptions { sh_mode: self == Self::Posix, enable_extended_globbing: false, ..ParserOptions::default() }
    }
}

/// A pending transfer of control.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Jump {
    Exit,
    Return,
    /// Holds the number of loops to leave.
    Break(usize),
    Continue(usize),
}

#[derive(Clone, Default)]
pub struct Options {
    pub allexport: bool,
    pub errexit: bool,
    pub noglob: bool,
    pub nounset: bool,
    pub pipefail: bool,
}

/// The state of a variable, to be restored at the end of a scope.
#[derive(Clone)]
pub struct SavedVariable<'a> {
    name: String,
    unexported_value: Option<String>,
    is_exported: bool,
    array: Option<Vec<String>>,
    process: Process<'a>,
}

#[derive(Clone)]
pub struct Shell<'a> {
    pub process: Process<'a>,
    pub dialect: Dialect,
    pub options: Options,
    pub unexported: Variables,
    /// The names that are marked for export and have no value yet.
    exported_names: BTreeSet<String>,
    pub arrays: BTreeMap<String, Vec<String>>,
    /// `$0`.
    pub name: String,
    pub positionals: Vec<String>,
    pub functions: BTreeMap<String, Rc<FunctionBody>>,
    /// For each active function call, the variables that `local` shadows.
    pub scopes: Vec<Vec<SavedVariable<'a>>>,
    /// The names that are assigned only for the duration of an active command, as in `NAME=value function`.
    pub temporary_names: Vec<String>,
    pub directory_stack: Vec<String>,
    /// `$?`.
    pub status: Status,
    pub jump: Option<Jump>,
    /// Whether `errexit` is suspended.
    pub is_in_condition: bool,
    /// A command that was assumed to succeed, because its failure would only end this shell.
    pub possible_failure: Option<String>,
    /// The standard output so far, for command substitution.
    pub output: String,
}

impl<'a> Shell<'a> {
    pub fn new(mut process: Process<'a>, dialect: Dialect, name: &str, positionals: &[String]) -> Self {
        // Dash does not pass on a variable whose name is not an identifier.
        if dialect == Dialect::Posix && cfg!(unix) {
            process.manager_variables.retain(|name, _| is_variable_name(name));
            let invalid_names =
                Vec::from_iter(process.variables.keys().filter(|name| !is_variable_name(name)).cloned());
            invalid_names.iter().for_each(|name| process.set_variable(name, None));
        }
        let unexported = [("PWD", &*process.directory.to_string_lossy()), ("IFS", " \t\n")];
        Self {
            unexported: unexported.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
            process: process.clone(),
            dialect,
            options: Options { allexport: dialect == Dialect::Yarn, ..Options::default() },
            exported_names: BTreeSet::new(),
            arrays: BTreeMap::from_iter((dialect == Dialect::Bash).then(|| ("BASH_SOURCE".into(), vec![name.into()]))),
            name: name.into(),
            positionals: positionals.to_vec(),
            functions: BTreeMap::new(),
            scopes: Vec::new(),
            temporary_names: Vec::new(),
            directory_stack: Vec::new(),
            status: Status::SUCCESS,
            jump: None,
            is_in_condition: false,
            possible_failure: None,
            output: String::new(),
        }
    }

    pub fn create_subshell(&self) -> Self {
        Self { output: String::new(), possible_failure: None, ..self.clone() }
    }

    pub fn get_exit_status(&self) -> Status {
        self.possible_failure.clone().map_or(Status::SUCCESS, Status::Unknown).combine(self.status.clone())
    }

    pub fn get_variable(&self, name: &str) -> Option<String> {
        if let Some(array) = self.arrays.get(name) {
            return array.first().cloned();
        }
        let is_listed = |names: &str| names.split(' ').any(|listed| listed == name);
        let is_unknown = ["LINENO", "OPTARG", "OPTIND", "PPID"].contains(&name)
            || self.dialect != Dialect::Posix && is_listed(BASH_VARIABLES)
            || is_listed(INSTALLATION_VARIABLES);
        match self.unexported.get(name) {
            Some(value) => Some(value.clone()),
            None if is_unknown && !self.process.variables.contains_key(name) => {
                Some(create_placeholder(&format!("the variable `{name}`")))
            }
            None => self.process.get_variable(name).map(String::from),
        }
    }

    pub fn assign_variable(&mut self, name: &str, mut value: String) {
        if value.len() > MAX_VALUE_BYTES {
            value = create_placeholder(&format!("a value of more than {MAX_VALUE_BYTES} bytes"));
        }
        self.arrays.remove(name);
        let is_exported = self.exported_names.contains(name) || self.process.get_variable(name).is_some();
        if name != "PWD" && (is_exported || self.options.allexport) {
            self.unexported.remove(name);
            self.process.set_variable(name, Some(&value));
        } else {
            self.unexported.insert(name.into(), value);
        }
    }

    pub fn export_variable(&mut self, name: &str) {
        self.exported_names.insert(name.into());
        if let Some(value) = self.unexported.get(name).cloned() {
            self.assign_variable(name, value);
        }
    }

    pub fn unset_variable(&mut self, name: &str) {
        self.unexported.remove(name);
        self.exported_names.remove(name);
        self.arrays.remove(name);
        if self.process.get_variable(name).is_some() {
            self.process.set_variable(name, None);
        }
    }

    /// Whether `name` is local or temporary.
    pub fn is_shadowing(&self, name: &str) -> bool {
        let local_names = self.scopes.iter().flatten().map(|saved| &saved.name);
        local_names.chain(&self.temporary_names).any(|shadowing| shadowing == name)
    }

    pub fn save_variable(&self, name: &str) -> SavedVariable<'a> {
        SavedVariable {
            name: name.into(),
            unexported_value: self.unexported.get(name).cloned(),
            is_exported: self.exported_names.contains(name),
            array: self.arrays.get(name).cloned(),
            process: self.process.clone(),
        }
    }

    pub fn restore_variables(&mut self, saved_variables: Vec<SavedVariable<'a>>) {
        for SavedVariable { name, unexported_value, is_exported, array, process } in saved_variables.into_iter().rev() {
            self.unset_variable(&name);
            self.process.restore_variable(&name, &process);
            self.unexported.extend(unexported_value.map(|value| (name.clone(), value)));
            self.arrays.extend(array.map(|array| (name.clone(), array)));
            self.exported_names.extend(is_exported.then_some(name));
        }
    }

    /// Makes each variable that has changed since `earlier` depend on `construct`.
    pub fn invalidate_changes(&mut self, earlier: &Self, construct: &str) {
        let names = self.unexported.keys().chain(self.process.variables.keys());
        let changed =
            Vec::from_iter(names.filter(|name| self.get_variable(name) != earlier.get_variable(name)).cloned());
        changed.iter().for_each(|name| self.assign_variable(name, create_placeholder(construct)));
        for (_, array) in self.arrays.iter_mut().filter(|(name, array)| earlier.arrays.get(*name) != Some(array)) {
            *array = vec![create_placeholder(construct)];
        }
        if self.positionals != earlier.positionals {
            self.positionals = vec![create_placeholder(construct)];
        }
        if self.process.directory != earlier.process.directory {
            self.process.change_directory(&create_placeholder(construct));
        }
    }
}

pub fn is_variable_name(text: &str) -> bool {
    text.starts_with(|character: char| !character.is_ascii_digit())
        && text.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}

/// Quotes `text` as one word of a POSIX shell.
pub fn quote_literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
