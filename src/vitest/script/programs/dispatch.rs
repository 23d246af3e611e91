//! Chooses the model of a program by its name, and evaluates Vitest, Node and shell scripts.

use super::options::{skip_separator, split_options};
use crate::process::{HAS_CMD, posix};
use crate::vitest::script::angular;
use crate::vitest::script::arguments::Arguments;
use crate::vitest::script::call::Program;
use crate::vitest::script::evaluator::Evaluator;
use crate::vitest::script::managers::Manager;
use crate::vitest::script::process::{Process, Status};
use crate::vitest::script::shell::{Dialect, Shell};
use crate::vitest::script::unknown::{create_placeholder, find_construct};

/// The options of Node that can take their value as the next word.
const NODE_VALUE_OPTIONS: &str = "-C -e -p -r --allow-fs-read --allow-fs-write --conditions --cpu-prof-dir \
    --disable-warning --dns-result-order --env-file --env-file-if-exists --eval --experimental-config-file \
    --experimental-loader --icu-data-dir --import --input-type --loader --localstorage-file --max-http-header-size \
    --print --require --run --title --unhandled-rejections";

impl<'a> Evaluator<'a> {
    /// Evaluates the command line `argv` as the child `process`.
    pub fn run_program(&mut self, argv: &[String], process: Process<'a>) -> Status {
        let Some((path, arguments)) = argv.split_first() else { return Status::SUCCESS };
        self.run_nested(|evaluator| evaluator.dispatch_program(path, arguments, process.clone())).unwrap_or_else(
            |construct| {
                self.add_possible_start(&construct, &process);
                Status::Unknown(construct)
            },
        )
    }

    fn dispatch_program(&mut self, path: &str, arguments: &[String], process: Process<'a>) -> Status {
        let is_variable = |name: &str| path == create_placeholder(&format!("the variable `{name}`"));
        if is_variable("npm_execpath")
            && let Some(frame) = process.frames.last()
        {
            return self.run_manager(frame.manager, arguments, process);
        }
        if is_variable("npm_node_execpath") || is_variable("NODE") {
            return self.run_node(arguments, process);
        }
        if let Some(status) = self.run_executable_file(path, arguments, &process) {
            return status;
        }
        let name = get_program_name(path);
        let first = arguments.first().map_or("", String::as_str);
        match name.as_str() {
            "vitest" | "vitest.mjs" => self.run_vitest(Program::Vitest, arguments, process),
            "vp" if first == "test" => self.run_vitest(Program::VitePlus, &arguments[1..], process),
            "ng" if first == "test" || first == "t" => {
                for tool in angular::test_tools(self.workspace, &process.directory, &arguments[1..]) {
                    self.add_start(Program::Tool(tool), Arguments::default(), process.clone());
                }
                Status::SUCCESS
            }
            "node" => self.run_node(arguments, process),
            _ if let Some(dialect) = Dialect::from_program(&name) => {
                self.run_shell_program(dialect, arguments, process)
            }
            _ if let Some(status) = self.run_manager_program(&name, arguments, &process) => status,
            _ if let Some(status) = self.run_wrapper(&name, arguments, &process) => status,
            _ if let Some(status) = self.run_loader(&name, arguments, &process) => status,
            _ if let Some(status) = self.run_task_runner(&name, arguments, &process) => status,
            _ => self.run_unmodelled(path, arguments, process),
        }
    }

    /// Vitest is assumed to succeed, because what follows its failure is not another way to run the tests.
    fn run_vitest(&mut self, program: Program, arguments: &[String], mut process: Process<'a>) -> Status {
        if let Some(Some(path)) = process.variables.get("PATH") {
            let base_path = std::env::var_os("PATH").unwrap_or_default();
            let mut added = std::env::split_paths(path)
                .take_while(|entry| !std::env::split_paths(&base_path).any(|known| known == *entry));
            if added.any(|entry| process.directory.join(entry).join("node").is_file()) {
                process.mark_unsupported("a `PATH` that selects another Node");
            }
        }
        match Arguments::parse(arguments) {
            Some(arguments) => self.add_start(program, arguments, process),
            None => return Status::from_program("vitest"),
        }
        Status::SUCCESS
    }

    fn run_node(&mut self, arguments: &[String], mut process: Process<'a>) -> Status {
        let (options, operands) = split_options(arguments, NODE_VALUE_OPTIONS);
        if let Some(script) = options.iter().find(|option| option.name == "--run").and_then(|option| option.value) {
            if options.len() > 1 {
                process.mark_unsupported("other options of `node --run`");
            }
            let forwarded =
                operands.iter().position(|word| word == "--").map_or(&[][..], |index| &operands[index + 1..]);
            return self.run_nearest_script(Manager::Node, script, forwarded, process);
        }
        let is_vitest = |file: &String| {
            ["/vitest.mjs", ".bin/vitest", "vitest/dist/cli.js"].iter().any(|suffix| posix(file).ends_with(suffix))
        };
        let Some((_, vitest_arguments)) = skip_separator(operands).split_first().filter(|(file, _)| is_vitest(file))
        else {
            return self.run_unmodelled("node", arguments, process);
        };
        for file in
            options.iter().filter(|option| option.name.starts_with("--env-file")).filter_map(|option| option.value)
        {
            let path = process.directory.join(file);
            self.find_writer(&path).into_iter().for_each(|construct| process.mark_unsupported(construct));
            process.env_files.push(path);
        }
        let flags = arguments[..arguments.len() - operands.len()].iter();
        let flags = flags.filter(|flag| !flag.starts_with("--inspect") && !flag.starts_with("--watch"));
        self.run_vitest(Program::Node(flags.cloned().collect()), vitest_arguments, process)
    }

    fn run_shell_program(&mut self, dialect: Dialect, arguments: &[String], process: Process<'a>) -> Status {
        let mut shell = Shell::new(process, dialect, "sh", &[]);
        let (flags, operands) = arguments.split_at(shell.apply_option_flags(arguments));
        let Some((operand, positionals)) = skip_separator(operands).split_first() else {
            self.add_possible_start("a shell that reads its standard input", &shell.process);
            return Status::from_program("sh");
        };
        let has_code = flags.iter().any(|flag| flag.starts_with('-') && !flag.starts_with("--") && flag.contains('c'));
        let (name, positionals) =
            if has_code { positionals.split_first().unwrap_or((&shell.name, &[])) } else { (operand, positionals) };
        let options = shell.options.clone();
        let mut shell = Shell::new(shell.process.clone(), dialect, name, positionals);
        shell.options = options;
        if has_code {
            find_construct(operand).into_iter().for_each(|construct| shell.process.mark_unsupported(construct));
            return self.run_shell(operand, &mut shell);
        }
        let path = shell.process.directory.join(operand);
        let Some(code) = self.read_workspace_file(&path) else {
            let construct = find_construct(operand)
                .unwrap_or(format!("{operand}, since that is not a regular file in the workspace"));
            self.add_possible_start(&construct, &shell.process);
            return self.run_unmodelled(operand, positionals, shell.process);
        };
        self.find_writer(&path).into_iter().for_each(|construct| shell.process.mark_unsupported(construct));
        // Git Bash ignores carriage returns. Other shells take them for part of a word.
        if code.contains("\r\n") && !cfg!(windows) {
            shell.process.mark_unsupported(format!("the CRLF line endings of {operand}"));
        }
        self.run_shell(&code.replace("\r\n", "\n"), &mut shell)
    }

    /// Returns `None` unless `path` is a text file of the workspace that is not an installed program.
    fn run_executable_file(&mut self, path: &str, arguments: &[String], process: &Process<'a>) -> Option<Status> {
        if !path.contains(std::path::is_separator) || path.contains("node_modules") {
            return None;
        }
        let code = self.read_workspace_file(&process.directory.join(path))?;
        let interpreter = match code.strip_prefix("#!").and_then(|code| code.lines().next()) {
            Some(line) => line.split_whitespace().filter(|word| *word != "-S").map(String::from).collect(),
            None if HAS_CMD && !path.ends_with(".sh") => return None,
            // The calling shell runs a file without a shebang.
            None => vec!["sh".into()],
        };
        Some(self.run_program(&[interpreter, vec![path.into()], arguments.to_vec()].concat(), process.clone()))
    }

    /// Evaluates `code` with the system's shell, as Node's `spawn` does with `shell: true`.
    pub fn run_system_shell(&mut self, code: &str, process: Process<'a>) -> Status {
        let mut shell = Shell::new(process, Dialect::detect_system(), "sh", &[]);
        find_construct(code).into_iter().for_each(|construct| shell.process.mark_unsupported(construct));
        if HAS_CMD { self.run_cmd(code, shell.process) } else { self.run_shell(code, &mut shell) }
    }
}

/// Returns the name of the program `path`, without its directory and without the version that `npx` accepts.
pub fn get_program_name(path: &str) -> String {
    let name = path.rsplit(std::path::is_separator).next().unwrap_or(path);
    let name = name.split('@').next().unwrap_or(name);
    if HAS_CMD { name.to_lowercase().trim_end_matches(".cmd").trim_end_matches(".exe").into() } else { name.into() }
}
