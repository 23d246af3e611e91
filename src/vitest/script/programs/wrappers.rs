//! Programs that run the rest of their command line: `env`, `cross-env`, `timeout` and the like.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::options::{skip_separator, split_options};
use crate::process::HAS_CMD;
use crate::vitest::script::evaluator::Evaluator;
use crate::vitest::script::process::{Process, Status};

const COVERAGE_VALUE_OPTIONS: &str = "-c -e -n -o -r -x --branches --config --exclude --extension --functions \
    --include --lines --reporter --reports-dir --src --statements --temp-directory";

static CROSS_ENV_ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([A-Za-z0-9_]+)=(?:'(.*)'|"(.*)"|(.*))"#).expect("the pattern is valid"));
static CROSS_ENV_REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\\*)(\$([A-Za-z0-9_]+)|\$\{([A-Za-z0-9_]+)\})").expect("the pattern is valid"));

impl<'a> Evaluator<'a> {
    /// Returns `None` if `name` is not a wrapper.
    pub(super) fn run_wrapper(&mut self, name: &str, arguments: &[String], process: &Process<'a>) -> Option<Status> {
        let (value_options, operand_count) = match name {
            "env" => return Some(self.run_env(arguments, process.clone())),
            "cross-env" | "cross-env-shell" => return Some(self.run_cross_env(name, arguments, process.clone())),
            "corepack" | "nohup" => ("", 0),
            "nice" => ("-n --adjustment", 0),
            "time" => ("-f -o --format --output", 0),
            "timeout" => ("-k -s --kill-after --signal", 1),
            // They only collect coverage, which is off in every run.
            "c8" | "nyc" => (COVERAGE_VALUE_OPTIONS, 0),
            _ => return None,
        };
        let command = skip_separator(split_options(arguments, value_options).1).get(operand_count..)?;
        Some(self.run_program(command, process.clone()))
    }

    fn run_env(&mut self, arguments: &[String], mut process: Process<'a>) -> Status {
        let (options, operands) = split_options(arguments, "-u --unset -C --chdir");
        for option in options {
            match (option.name, option.value) {
                ("-u" | "--unset", Some(name)) => process.set_variable(name, None),
                ("-C" | "--chdir", Some(path)) => process.change_directory(path),
                (name, _) => process.mark_unsupported(format!("`env {name}`")),
            }
        }
        let mut command = skip_separator(operands);
        while let Some((name, value)) = command.first().and_then(|word| word.split_once('=')) {
            process.set_variable(name, Some(value));
            command = &command[1..];
        }
        self.run_program(command, process)
    }

    fn run_cross_env(&mut self, name: &str, mut arguments: &[String], mut process: Process<'a>) -> Status {
        let parent = process.clone();
        while let Some(assignment) = arguments.first().and_then(|word| CROSS_ENV_ASSIGNMENT.captures(word)) {
            let value = (2..=4).find_map(|group| assignment.get(group)).map_or("", |value| value.as_str());
            let is_path_list = HAS_CMD && ["PATH", "NODE_PATH"].contains(&&assignment[1]);
            let value = if is_path_list { value.replace(':', ";").replace(r"\;", ":") } else { value.into() };
            process.set_variable(&assignment[1], Some(&expand_references(&value, &parent)));
            arguments = &arguments[1..];
        }
        let convert = |word: &String| {
            if HAS_CMD { expand_references(&remove_escapes(word), &process) } else { remove_escapes(word) }
        };
        let command = Vec::from_iter(arguments.iter().map(convert).filter(|word| !word.is_empty()));
        if name == "cross-env" {
            self.run_program(&command, process)
        } else {
            self.run_system_shell(&command.join(" "), process)
        }
    }
}

/// Replaces `$NAME` and `${NAME}` as `cross-env` does.
fn expand_references(text: &str, process: &Process) -> String {
    let replace = |reference: &Captures| {
        let backslashes = &reference[1];
        let name = reference.get(3).or(reference.get(4)).map_or("", |name| name.as_str());
        let directory = process.directory.to_string_lossy();
        let value = if name == "PWD" { &directory } else { process.get_variable(name).unwrap_or_default() };
        if backslashes.len() % 2 == 1 {
            reference[2].to_owned()
        } else {
            backslashes[..backslashes.len() / 2].to_owned() + value
        }
    };
    CROSS_ENV_REFERENCE.replace_all(text, replace).into_owned()
}

/// `cross-env` removes single quotes and some backslashes from the words of its command.
fn remove_escapes(word: &str) -> String {
    let (mut text, mut characters) = (String::new(), word.chars().peekable());
    while let Some(character) = characters.next() {
        match character {
            '\\' => text.push(characters.next_if(|next| "\\'$\"".contains(*next)).unwrap_or('\\')),
            '\'' => {}
            _ => text.push(character),
        }
    }
    text
}
