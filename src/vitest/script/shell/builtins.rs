//! Shell builtins, and the utilities whose output a command substitution commonly needs.

use std::path::{Component, Path, PathBuf};

use super::state::{Dialect, Jump, Shell, is_variable_name};
use crate::vitest::script::evaluator::{Evaluator, mentions_vitest};
use crate::vitest::script::process::Status;
use crate::vitest::script::unknown::{
    create_placeholder, elide_placeholders, find_construct, find_first_construct, has_placeholder,
};
use crate::workspace::real_place;

impl<'a> Evaluator<'a> {
    pub(super) fn run_builtin_or_program(&mut self, argv: &[String], shell: &mut Shell<'a>) -> Status {
        let Some((name, arguments)) = argv.split_first() else { return Status::SUCCESS };
        let first = arguments.first().map_or("", String::as_str);
        let is_bash_only =
            ["[[", "declare", "let", "popd", "pushd", "shopt", "source", "typeset"].contains(&name.as_str());
        if is_bash_only && shell.dialect != Dialect::Bash {
            shell.process.mark_unsupported(format!("Bash's `{name}` in another shell"));
        }
        match name.as_str() {
            ":" | "true" => {}
            "false" => return Status::FAILURE,
            "test" => return self.evaluate_test(arguments, shell),
            "[" if let [arguments @ .., _] = arguments => return self.evaluate_test(arguments, shell),
            "export" | "readonly" | "local" | "declare" | "typeset" => declare_variables(name, arguments, shell),
            "unset" if first == "-f" => shell.functions.retain(|name, _| !arguments.contains(name)),
            "unset" if let Some(construct) = find_first_construct(arguments) => {
                shell.process.mark_unsupported(construct)
            }
            "unset" if arguments.iter().any(|name| shell.is_shadowing(name)) && shell.dialect == Dialect::Bash => {
                shell.process.mark_unsupported("`unset` of a variable that shadows another");
            }
            "unset" => arguments.iter().for_each(|name| shell.unset_variable(name)),
            "set" => set_options(arguments, shell),
            "shift" => return shift_positionals(arguments, shell),
            "cd" => change_directory(arguments, shell),
            "pushd" if !first.is_empty() => {
                shell.directory_stack.extend(shell.get_variable("PWD"));
                change_directory(arguments, shell);
            }
            "popd" if let Some(directory) = shell.directory_stack.pop() => change_directory(&[directory], shell),
            "." | "source" if !first.is_empty() => return self.source_file(first, &arguments[1..], shell),
            "eval" => {
                let code = arguments.join(" ");
                find_construct(&code).into_iter().for_each(|construct| shell.process.mark_unsupported(construct));
                self.run_code(&code, shell, false);
                return shell.status.clone();
            }
            "exit" | "return" => {
                shell.jump = Some(if name == "exit" { Jump::Exit } else { Jump::Return });
                let parse = || first.parse().map_or(shell.status.clone(), Status::Code);
                return find_construct(first).map_or_else(parse, Status::Unknown);
            }
            "break" => shell.jump = Some(Jump::Break(first.parse().unwrap_or(1))),
            "continue" => shell.jump = Some(Jump::Continue(first.parse().unwrap_or(1))),
            "exec" if arguments.is_empty() => {}
            "exec" => {
                shell.jump = Some(Jump::Exit);
                return self.run_external(arguments, shell);
            }
            "command" | "builtin" if !first.starts_with('-') => return self.run_builtin_or_program(arguments, shell),
            "command" | "hash" | "jobs" | "kill" | "type" | "wait" | "which" => {
                shell.output += &create_placeholder(&format!("the output of `{name}`"));
                return Status::from_program(name);
            }
            "read" | "getopts" | "mapfile" | "readarray" => {
                let names = arguments.iter().map(String::as_str).chain(["REPLY"]).filter(|name| is_variable_name(name));
                names.for_each(|variable| {
                    shell.assign_variable(variable, create_placeholder(&format!("the input of `{name}`")))
                });
                return Status::Unknown(format!("the input of `{name}`"));
            }
            "trap" if mentions_vitest(first) => self.add_unknown_start("`trap`", &shell.process),
            "trap" => {}
            "printf" if first == "-v" => shell.process.mark_unsupported("`printf -v`"),
            "alias" | "let" | "popd" | "pushd" | "shopt" | "ulimit" | "umask" => {
                shell.process.mark_unsupported(format!("`{name}`"))
            }
            _ if let Some(output) = self.compute_output(name, arguments, shell) => shell.output += &output,
            _ => return self.run_external(argv, shell),
        }
        Status::SUCCESS
    }

    fn run_external(&mut self, argv: &[String], shell: &mut Shell<'a>) -> Status {
        let program = elide_placeholders(argv[0].rsplit('/').next().unwrap_or_default());
        shell.output += &create_placeholder(&format!("the output of `{program}`"));
        self.run_program(argv, shell.process.clone())
    }

    /// Returns the standard output of a utility that has no other effect, or `None` for any other command.
    fn compute_output(&self, name: &str, arguments: &[String], shell: &Shell) -> Option<String> {
        let arguments = Vec::from_iter(
            arguments.iter().map(String::as_str).skip_while(|argument| *argument == "--" && name != "echo"),
        );
        let is_plain = |text: &str| !text.starts_with('-') && !text.contains('\\');
        let is_known_path = |path: &str| !path.is_empty() && !path.starts_with('-') && !has_placeholder(path);
        let get_real_path = |path: &str| real_place(&shell.process.directory.join(path)).to_string_lossy().into_owned();
        let line = match (name, &arguments[..]) {
            ("echo", words)
                if words.iter().all(|word| is_plain(word) || word.starts_with("--") && !word.contains('\\')) =>
            {
                words.join(" ")
            }
            ("printf", ["%s", words @ ..]) => return Some(words.concat()),
            ("printf", [text]) if is_plain(text) && !text.contains('%') => return Some((*text).into()),
            ("echo" | "printf", _) => create_placeholder(&format!("the output of `{name}`")),
            ("pwd", []) => shell.get_variable("PWD")?,
            ("pwd", ["-P"]) => get_real_path("."),
            ("realpath", [path]) | ("readlink", ["-f", path]) if is_known_path(path) => get_real_path(path),
            ("dirname", [path]) if is_known_path(path) => match path.trim_end_matches('/').rsplit_once('/') {
                Some((parent, _)) if !parent.trim_end_matches('/').is_empty() => parent.trim_end_matches('/').into(),
                _ => (if path.starts_with('/') { "/" } else { "." }).into(),
            },
            ("basename", [path]) if is_known_path(path) => {
                path.rsplit('/').find(|name| !name.is_empty()).unwrap_or("/").into()
            }
            ("cat", [path]) if is_known_path(path) => {
                let path = shell.process.directory.join(path);
                return self.read_workspace_file(&path).filter(|_| self.find_writer(&path).is_none());
            }
            _ => return None,
        };
        Some(line + "\n")
    }

    fn source_file(&mut self, file: &str, arguments: &[String], shell: &mut Shell<'a>) -> Status {
        let path = shell.process.directory.join(file);
        let unknown_content = find_construct(file).or_else(|| self.find_writer(&path));
        let Some(code) = self.read_workspace_file(&path).filter(|_| unknown_content.is_none()) else {
            let describe = || format!("sourcing {file}, since that is not a regular file in the workspace");
            shell.process.mark_unsupported(unknown_content.unwrap_or_else(describe));
            return Status::SUCCESS;
        };
        // Only Bash passes arguments, and looks in the working directory after `PATH`.
        if shell.dialect != Dialect::Bash && (!file.contains('/') || !arguments.is_empty()) {
            shell.process.mark_unsupported(format!("sourcing {file} in a way that only Bash supports"));
        }
        let positionals =
            (!arguments.is_empty()).then(|| std::mem::replace(&mut shell.positionals, arguments.to_vec()));
        shell.arrays.entry("BASH_SOURCE".into()).or_default().insert(0, file.into());
        shell.status = Status::SUCCESS;
        // Git Bash ignores carriage returns.
        self.run_code(&if cfg!(windows) { code.replace("\r\n", "\n") } else { code }, shell, false);
        shell.arrays.entry("BASH_SOURCE".into()).and_modify(|files| drop(files.drain(..files.len().min(1))));
        positionals.into_iter().for_each(|positionals| shell.positionals = positionals);
        shell.jump.take_if(|jump| *jump == Jump::Return);
        shell.status.clone()
    }
}

fn declare_variables(builtin: &str, arguments: &[String], shell: &mut Shell) {
    let (flags, operands) =
        arguments.split_at(arguments.iter().take_while(|argument| argument.starts_with('-')).count());
    let letters = flags.concat().replace('-', "");
    if let Some(letter) = letters.chars().find(|letter| !"agprx".contains(*letter)) {
        shell.process.mark_unsupported(format!("`{builtin} -{letter}`"));
    }
    for operand in operands {
        let (name, value) =
            operand.split_once('=').map_or((operand.as_str(), None), |(name, value)| (name, Some(value)));
        if !is_variable_name(name) {
            shell.process.mark_unsupported(find_construct(name).unwrap_or(format!("`{builtin}` with an invalid name")));
            continue;
        }
        // Whether the value then outlives the command depends on Bash's version and mode.
        if shell.dialect == Dialect::Bash && shell.temporary_names.iter().any(|temporary| temporary == name) {
            shell.process.mark_unsupported(format!("`{builtin}` of the temporary variable `{name}`"));
        }
        if !["export", "readonly"].contains(&builtin) && !letters.contains('g') {
            let saved_variable = shell.save_variable(name);
            shell.scopes.last_mut().into_iter().for_each(|scope| scope.push(saved_variable.clone()));
            // Dash keeps the outer value.
            if value.is_none() && shell.dialect == Dialect::Bash && !shell.scopes.is_empty() {
                shell.unexported.remove(name);
            }
        }
        value.into_iter().for_each(|value| shell.assign_variable(name, value.into()));
        if builtin == "export" || letters.contains('x') {
            shell.export_variable(name);
        }
    }
}

fn set_options(arguments: &[String], shell: &mut Shell) {
    let count = shell.apply_option_flags(arguments);
    match &arguments[count..] {
        [] => {}
        [separator, positionals @ ..] if separator == "--" => shell.positionals = positionals.to_vec(),
        positionals => shell.positionals = positionals.to_vec(),
    }
}

impl Shell<'_> {
    /// Applies the leading flags of `set` or of a shell's command line. Returns the number of `arguments` consumed.
    pub fn apply_option_flags(&mut self, arguments: &[String]) -> usize {
        let mut index = 0;
        while let Some(flag) = arguments.get(index).filter(|flag| flag.starts_with(['-', '+']) && *flag != "--") {
            index += 1;
            if flag.starts_with("--") {
                self.process.mark_unsupported(format!("the shell option `{flag}`"));
                continue;
            }
            for letter in flag[1..].chars() {
                let name =
                    if letter == 'o' { arguments.get(index).cloned().unwrap_or_default() } else { letter.into() };
                index = arguments.len().min(index + usize::from(letter == 'o'));
                let is_enabled = flag.starts_with('-');
                match name.as_str() {
                    "a" | "allexport" => self.options.allexport = is_enabled,
                    "e" | "errexit" => self.options.errexit = is_enabled,
                    "f" | "noglob" => self.options.noglob = is_enabled,
                    "u" | "nounset" => self.options.nounset = is_enabled,
                    "pipefail" => self.options.pipefail = is_enabled,
                    "c" | "E" | "errtrace" | "m" | "monitor" | "v" | "verbose" | "x" | "xtrace" => {}
                    _ => self.process.mark_unsupported(format!("the shell option `{name}`")),
                }
            }
        }
        index
    }
}

fn shift_positionals(arguments: &[String], shell: &mut Shell) -> Status {
    let count = arguments.first().map_or(Some(1), |count| count.parse::<usize>().ok());
    match (count, find_first_construct(arguments.iter().chain(&shell.positionals))) {
        (_, Some(construct)) => shell.positionals = vec![create_placeholder(&construct)],
        (Some(count), None) if count <= shell.positionals.len() => drop(shell.positionals.drain(..count)),
        _ => {
            // In a POSIX shell, an error of a special builtin is fatal.
            shell.jump = (shell.dialect == Dialect::Posix).then_some(Jump::Exit);
            return Status::FAILURE;
        }
    }
    Status::SUCCESS
}

fn change_directory(arguments: &[String], shell: &mut Shell) {
    let operand = match arguments.iter().find(|argument| !["--", "-L", "-P"].contains(&argument.as_str())) {
        Some(operand) if operand == "-" => shell.unexported.get("OLDPWD").cloned(),
        Some(operand) => Some(operand.clone()),
        None => shell.get_variable("HOME"),
    };
    let operand = operand.unwrap_or_else(|| create_placeholder("`cd` without a directory"));
    let previous = shell.get_variable("PWD").unwrap_or_default();
    // `..` removes a component of the logical path, even one that is a symbolic link.
    let mut logical = PathBuf::new();
    for component in Path::new(&previous).join(&operand).components() {
        if component == Component::ParentDir { _ = logical.pop() } else { logical.push(component) }
    }
    shell.process.change_directory(&logical.to_string_lossy());
    let current = if arguments.iter().any(|argument| argument == "-P") { &shell.process.directory } else { &logical };
    shell.unexported.extend([("PWD".into(), current.to_string_lossy().into_owned()), ("OLDPWD".into(), previous)]);
}
