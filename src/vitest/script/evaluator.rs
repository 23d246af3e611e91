//! The state of one execution path through a script. `shell`, `programs` and `managers` add the evaluation methods.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::arguments::Arguments;
use super::call::Program;
use super::process::{Process, Status};
use crate::workspace::{EnvFiles, Package, Workspace, real_place};

/// Bounds loops and scripts that each call the next one twice.
pub const MAX_COMMAND_COUNT: usize = 5_000;
/// Bounds the recursion of scripts, functions and compound commands.
const MAX_DEPTH: usize = 64;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// The text of each env file that has been read. A FIFO must not be read once per path.
pub type EnvFileCache = RefCell<HashMap<PathBuf, String>>;

/// A start of Vitest, with the state of its process.
#[derive(Clone)]
pub struct VitestStart<'a> {
    pub process: Process<'a>,
    pub program: Program,
    pub arguments: Arguments,
}

pub struct Evaluator<'a> {
    pub workspace: &'a Workspace,
    /// The only package in which commands such as `pnpm -r` are evaluated.
    pub target: Option<&'a Package>,
    /// If `None`, an env file that is a FIFO is treated as empty.
    pub env_file_cache: Option<&'a EnvFileCache>,
    /// The outcomes of the first branches on unknown statuses. All later ones succeed.
    pub forced_outcomes: Vec<bool>,
    /// The construct of each branch on an unknown status so far.
    pub branches: Vec<String>,
    pub starts: Vec<VitestStart<'a>>,
    /// The first code that could not be evaluated and may start Vitest. It counts only if `starts` is empty.
    pub possible_start: Option<Process<'a>>,
    /// The first program whose behaviour is not modelled.
    pub unknown_program: Option<String>,
    /// Whether a shell that mentions Vitest is known to fail.
    pub has_early_failure: bool,
    /// Maps each file that the script may have written to the construct that wrote it.
    pub written_files: HashMap<PathBuf, String>,
    pub command_count: usize,
    depth: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(workspace: &'a Workspace, target: Option<&'a Package>, cache: Option<&'a EnvFileCache>) -> Self {
        Self {
            workspace,
            target,
            env_file_cache: cache,
            forced_outcomes: Vec::new(),
            branches: Vec::new(),
            starts: Vec::new(),
            possible_start: None,
            unknown_program: None,
            has_early_failure: false,
            written_files: HashMap::new(),
            command_count: 0,
            depth: 0,
        }
    }

    /// Returns whether `status` is a success on this path. An unknown status is a branch, and becomes known.
    pub fn resolve_status(&mut self, status: &mut Status) -> bool {
        if let Status::Unknown(construct) = status {
            let is_success = self.forced_outcomes.get(self.branches.len()).copied().unwrap_or(true);
            self.branches.push(construct.clone());
            *status = if is_success { Status::SUCCESS } else { Status::Nonzero(construct.clone()) };
        }
        !status.is_failure()
    }

    /// Counts a command and calls `evaluate` one level deeper. Returns the exceeded limit instead, as a construct.
    pub fn run_nested<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> Result<T, String> {
        self.command_count += 1;
        if self.command_count > MAX_COMMAND_COUNT {
            return Err(format!("more than {MAX_COMMAND_COUNT} commands"));
        }
        if self.depth == MAX_DEPTH {
            return Err(format!("more than {MAX_DEPTH} levels of nested commands"));
        }
        self.depth += 1;
        let result = evaluate(self);
        self.depth -= 1;
        Ok(result)
    }

    pub fn add_start(&mut self, program: Program, arguments: Arguments, mut process: Process<'a>) {
        // Vite loads these itself.
        let is_vite_env_file = |path: &Path| {
            path.parent() == Some(&process.directory)
                && path.file_name().is_some_and(|name| name == ".env" || name.as_encoded_bytes().starts_with(b".env."))
        };
        let writers = self.written_files.iter().filter(|(path, _)| is_vite_env_file(path));
        if let Some(construct) = writers.map(|(_, construct)| construct).min() {
            process.mark_unsupported(construct);
        }
        self.starts.push(VitestStart { process, program, arguments });
    }

    /// Records that `construct` starts Vitest in an unknown way.
    pub fn add_unknown_start(&mut self, construct: &str, process: &Process<'a>) {
        let mut process = process.clone();
        process.mark_unsupported(construct);
        self.add_start(Program::Unknown, Arguments::default(), process);
    }

    /// Records that `construct` may start Vitest.
    pub fn add_possible_start(&mut self, construct: &str, process: &Process<'a>) {
        self.possible_start.get_or_insert_with(|| Process::clone(process)).mark_unsupported(construct);
    }

    pub fn add_written_file(&mut self, path: &str, writer: &str, process: &Process) {
        let path = real_place(&process.directory.join(path));
        let construct = format!("what {writer} writes to {}", self.workspace.relative(&path));
        self.written_files.insert(path, construct);
    }

    /// Returns the construct that may have changed the file `path` earlier in the script.
    pub fn find_writer(&self, path: &Path) -> Option<String> {
        if self.written_files.is_empty() { None } else { self.written_files.get(&real_place(path)).cloned() }
    }

    /// Returns the text of `path`, if it is a small regular UTF-8 file in the workspace.
    pub fn read_workspace_file(&self, path: &Path) -> Option<String> {
        let is_small = path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_FILE_BYTES);
        std::fs::read_to_string((is_small && self.workspace.contains(&real_place(path))).then_some(path)?).ok()
    }

    /// Returns the text of the env file `path`, and adds the file to `process`.
    pub fn read_env_file(&self, path: &Path, process: &mut Process) -> String {
        if let Some(construct) = self.find_writer(path) {
            process.mark_unsupported(construct);
        }
        process.env_files.push(path.to_owned());
        match self.env_file_cache {
            Some(cache) => {
                cache.borrow_mut().entry(path.to_owned()).or_insert_with(|| EnvFiles::read_text(path)).clone()
            }
            None if path.is_file() => EnvFiles::read_text(path),
            None => String::new(),
        }
    }
}

/// Whether `text` names the Vitest program or package, as opposed to a file such as `vitest.config.ts`.
pub fn mentions_vitest(text: &str) -> bool {
    text.match_indices("vitest").any(|(index, name)| {
        let is_name_character = |character: char| character.is_alphanumeric() || "-_.@".contains(character);
        let suffix = &text[index + name.len()..];
        !text[..index].ends_with(is_name_character)
            && (!suffix.starts_with(is_name_character) || suffix.starts_with(".mjs"))
    })
}
