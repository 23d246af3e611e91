//! The programs that load variables from files and then run a command: `dotenv`, `dotenvx run` and `env-cmd`.

use std::path::PathBuf;

use indexmap::IndexSet;

use super::options::{CommandOption, skip_separator, split_options};
use crate::vitest::script::call::{LoaderArgument, Wrapper};
use crate::vitest::script::evaluator::Evaluator;
use crate::vitest::script::process::{Process, Status};
use crate::vitest::script::unknown::{create_placeholder, find_first_construct};
use crate::workspace::{dotenv, real_place};

impl<'a> Evaluator<'a> {
    /// Returns `None` if `name` is not a loader.
    pub(super) fn run_loader(&mut self, name: &str, arguments: &[String], process: &Process<'a>) -> Option<Status> {
        match name {
            "dotenv" | "dotenv-cli" => Some(self.run_dotenv(name, arguments, process.clone())),
            "dotenvx" if arguments.first()? == "run" => Some(self.run_dotenvx(&arguments[1..], process.clone())),
            "env-cmd" => Some(self.run_env_cmd(arguments, process.clone())),
            _ => None,
        }
    }

    /// `dotenv-cli` takes every option before `--` for its own, and each option takes the next operand as its value.
    fn run_dotenv(&mut self, name: &str, arguments: &[String], mut process: Process<'a>) -> Status {
        let (mut files, mut assignments, mut command) = (Vec::new(), Vec::new(), Vec::new());
        let (mut suffixes, mut overrides, mut expands) = (vec![String::new()], false, true);
        let mut words = arguments.iter().peekable();
        while let Some(word) = words.next().filter(|word| *word != "--") {
            if !word.starts_with('-') {
                command.push(word.clone());
                continue;
            }
            let (flag, value) = word.split_once('=').map_or((word.as_str(), None), |(flag, value)| (flag, Some(value)));
            let value = value.or_else(|| {
                words.next_if(|next| !next.starts_with('-') && !flag.starts_with("--no-")).map(String::as_str)
            });
            match (flag, value) {
                ("-e", Some(file)) => files.push(file),
                ("-v", Some(assignment)) => assignments.push(assignment),
                ("-c", Some(mode)) => {
                    suffixes = vec![format!(".{mode}.local"), ".local".into(), format!(".{mode}"), String::new()]
                }
                ("-c", None) => suffixes = vec![".local".into(), String::new()],
                ("-o" | "--override", value) => overrides = value != Some("false"),
                ("--no-expand", _) => expands = false,
                ("-p" | "--debug" | "--help", _) => return Status::from_program(name),
                _ => {}
            }
        }
        command.extend(words.cloned());
        files.extend(files.is_empty().then_some(".env"));
        let files =
            Vec::from_iter(files.iter().flat_map(|file| suffixes.iter().map(move |suffix| format!("{file}{suffix}"))));
        find_first_construct(&files).into_iter().for_each(|construct| process.mark_unsupported(construct));

        let mut own_arguments = vec![LoaderArgument::Text(name.into())];
        // It expands every variable, including those that it inherits.
        let inherited_names = process.base.iter().filter(|(_, value)| value.contains('$')).map(|(name, _)| name);
        let mut names = IndexSet::<_>::from_iter(inherited_names.chain(process.variables.keys()).cloned());
        for file in &files {
            let path = real_place(&process.directory.join(file));
            for (name, value) in dotenv::parse(&self.read_env_file(&path, &mut process)) {
                if overrides || process.get_variable(&name).is_none() {
                    process.variables.insert(name.clone(), Some(value));
                    names.insert(name);
                }
            }
            own_arguments.extend(create_file_option("-e", path));
        }
        for name in names.into_iter().filter(|_| expands) {
            let value = process.get_variable(&name).map(|value| expand_value(&name, value, &process));
            if value.as_deref() != process.get_variable(&name) {
                process.variables.insert(name, value);
            }
        }
        let flags = [overrides.then_some("-o"), (!expands).then_some("--no-expand"), Some("--")];
        own_arguments.extend(flags.into_iter().flatten().map(|flag| LoaderArgument::Text(flag.into())));
        process.wrappers.push(Wrapper::Loader(own_arguments));
        for (name, value) in assignments.iter().filter_map(|assignment| assignment.split_once('=')) {
            process.set_variable(name, Some(value));
        }
        self.run_program(&command, process)
    }

    /// `dotenvx` applies its files and assignments in order. The first value wins, or the last with `--overload`.
    fn run_dotenvx(&mut self, arguments: &[String], mut process: Process<'a>) -> Status {
        let (mut options, command) =
            split_options(arguments, "-e --env -f --env-file --convention --ignore -l --log-level");
        find_first_construct(&arguments[..arguments.len() - command.len()])
            .into_iter()
            .for_each(|construct| process.mark_unsupported(construct));
        if !options.iter().any(|option| option.is_among("-f --env-file")) {
            options.insert(0, CommandOption { name: "-f", value: Some(".env") });
        }
        let overrides = options.iter().any(|option| option.is_among("-o --overload --override"));
        let mut own_arguments = Vec::from(["dotenvx", "run"].map(|word| LoaderArgument::Text(word.into())));
        for option in &options {
            let text = match (option.name, option.value) {
                ("-f" | "--env-file", Some(file)) => {
                    let path = real_place(&process.directory.join(file));
                    own_arguments.extend(create_file_option("-f", path.clone()));
                    self.read_env_file(&path, &mut process)
                }
                ("-e" | "--env", Some(assignment)) => {
                    own_arguments.extend(["-e", assignment].map(|word| LoaderArgument::Text(word.into())));
                    assignment.into()
                }
                _ if option.is_among(
                    "-o --overload --override -q --quiet -v --verbose --debug --strict --ignore -l --log-level",
                ) =>
                {
                    continue;
                }
                (name, _) => {
                    process.mark_unsupported(format!("`dotenvx run {name}`"));
                    continue;
                }
            };
            for (name, value) in dotenv::parse(&text) {
                let is_single_quoted = text.contains(&format!("'{value}'"));
                let value = match value {
                    _ if !overrides && process.get_variable(&name).is_some() => continue,
                    _ if value.starts_with("encrypted:") => create_placeholder("a value that `dotenvx` decrypts"),
                    _ if is_single_quoted => value,
                    _ if value.contains("$(") => create_placeholder("a command substitution in a `dotenvx` file"),
                    _ => dotenv::expand(&value, |name| process.get_variable(name).map(String::from)),
                };
                process.variables.insert(name, Some(value));
            }
        }
        own_arguments
            .extend(overrides.then_some("-o").into_iter().chain(["--"]).map(|word| LoaderArgument::Text(word.into())));
        process.wrappers.push(Wrapper::Loader(own_arguments));
        self.run_program(skip_separator(command), process)
    }

    fn run_env_cmd(&mut self, arguments: &[String], mut process: Process<'a>) -> Status {
        let (options, command) = split_options(arguments, "-f --file -e --environments");
        find_first_construct(&arguments[..arguments.len() - command.len()])
            .into_iter()
            .for_each(|construct| process.mark_unsupported(construct));
        let has_option = |name: &str| options.iter().any(|option| option.name == name);
        if let Some(option) = options
            .iter()
            .find(|option| !option.is_among("-f --file --fallback --no-override --silent --use-shell --verbose"))
        {
            process.mark_unsupported(format!("`env-cmd {}`", option.name));
        }
        let given_file = options.iter().rfind(|option| option.is_among("-f --file")).and_then(|option| option.value);
        let default_files =
            [".env", ".env.js", ".env.json"].into_iter().filter(|_| given_file.is_none() || has_option("--fallback"));
        match given_file
            .into_iter()
            .chain(default_files)
            .map(|file| real_place(&process.directory.join(file)))
            .find(|path| path.exists())
        {
            None if has_option("--silent") => {}
            None => process.mark_unsupported(format!("the missing file {}", given_file.unwrap_or(".env"))),
            Some(path)
                if path.extension().is_some_and(|extension| {
                    ["cjs", "cts", "js", "json", "mjs", "mts", "ts", "tsx"].iter().any(|module| extension == *module)
                }) =>
            {
                process
                    .mark_unsupported(format!("the module {} that `env-cmd` imports", self.workspace.relative(&path)));
            }
            Some(path) => {
                let (overrides, parent) = (!has_option("--no-override"), process.clone());
                let text = self.read_env_file(&path, &mut process);
                let variables = text
                    .lines()
                    .filter_map(parse_env_cmd_line)
                    .filter(|(name, _)| overrides || parent.get_variable(name).is_none());
                process.variables.extend(variables.map(|(name, value)| (name, Some(value))));
                let mut own_arguments = vec![LoaderArgument::Text("env-cmd".into())];
                own_arguments.extend(create_file_option("-f", path));
                own_arguments.extend(
                    (!overrides)
                        .then_some("--no-override")
                        .into_iter()
                        .chain(["--"])
                        .map(|word| LoaderArgument::Text(word.into())),
                );
                process.wrappers.push(Wrapper::Loader(own_arguments));
            }
        }
        let command = skip_separator(command);
        if has_option("--use-shell") {
            self.run_system_shell(&command.join(" "), process)
        } else {
            self.run_program(command, process)
        }
    }
}

fn create_file_option(flag: &str, path: PathBuf) -> [LoaderArgument; 2] {
    [LoaderArgument::Text(flag.into()), LoaderArgument::File(path)]
}

/// Expands the `value` of the variable `name` as `dotenv-expand` does.
fn expand_value(name: &str, value: &str, process: &Process) -> String {
    dotenv::expand(value, |reference| match reference {
        "PWD" => Some(process.directory.to_string_lossy().into_owned()),
        _ => process.get_variable(reference).filter(|_| reference != name).map(String::from),
    })
}

/// `env-cmd` has its own format, without `export`, multi-line values or references.
fn parse_env_cmd_line(line: &str) -> Option<(String, String)> {
    let (name, value) =
        line.split_once('=').filter(|(name, _)| !name.is_empty() && !name.trim_start().starts_with('#'))?;
    let value = value.trim();
    let value = match value.chars().next() {
        Some(quote @ ('"' | '\'')) => value[1..].rsplit_once(quote).map_or("", |(quoted, _)| quoted),
        _ => value.split('#').next().unwrap_or_default().trim(),
    };
    Some((name.trim_start_matches('\u{feff}').trim().into(), value.replace(r"\n", "\n")))
}
