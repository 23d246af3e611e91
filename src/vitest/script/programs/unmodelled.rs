//! Programs without a model. They cannot change their parent's state, but they can write files and start Vitest.

use super::dispatch::get_program_name;
use crate::vitest::script::evaluator::{Evaluator, mentions_vitest};
use crate::vitest::script::process::{Process, Status};
use crate::vitest::script::unknown::{elide_placeholders, find_construct, has_placeholder};

/// These run none of their arguments, and write to none.
const READ_ONLY_UTILITIES: &str = "cat cmp cut date diff grep head jq ls sleep sort stat tail tr uname wc";
/// These run none of their arguments, and can write to any.
const FILE_UTILITIES: &str = "chmod del del-cli mkdir mv premove rimraf rm rmdir sed tee touch";
/// These write to their last argument.
const COPY_UTILITIES: &str = "cp cpy install ln rsync";
/// Their arguments name files to check or packages to install, such as a directory `vitest`.
const DEVELOPMENT_TOOLS: &str = "biome depcheck eslint git knip ncu oxfmt oxlint prettier sherif syncpack taze tsc";
/// If an argument is one of these, the remaining arguments may be a command.
const LAUNCHERS: &str = "bash bun bunx concurrently cross-env dotenv dotenvx env-cmd ng node npm npm-run-all npx pnpm \
    run-p run-s sh turbo vitest vitest.mjs vp yarn";
/// Their arguments are names of package scripts.
const SCRIPT_RUNNERS: &str = "is-ci is-ci-cli server-test start-server-and-test start-test";
/// Maps a program to the files that define its tasks.
const TASK_FILES: [(&str, &str); 7] = [
    ("grunt", "Gruntfile.js"),
    ("gulp", "gulpfile.js gulpfile.mjs gulpfile.ts"),
    ("just", "justfile Justfile"),
    ("make", "Makefile makefile GNUmakefile"),
    ("mise", "mise.toml .mise.toml"),
    ("nps", "package-scripts.js package-scripts.cjs package-scripts.yml"),
    ("task", "Taskfile.yml Taskfile.yaml"),
];

fn is_listed(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

impl<'a> Evaluator<'a> {
    pub fn run_unmodelled(&mut self, path: &str, arguments: &[String], process: Process<'a>) -> Status {
        let name = elide_placeholders(&get_program_name(path));
        self.add_written_arguments(&name, arguments, &process);
        if ![READ_ONLY_UTILITIES, FILE_UTILITIES, COPY_UTILITIES, DEVELOPMENT_TOOLS]
            .iter()
            .any(|names| is_listed(names, &name))
        {
            let construct = find_construct(path).unwrap_or_else(|| format!("the program `{name}`"));
            if has_placeholder(path) {
                self.add_possible_start(&construct, &process);
            }
            let earlier_program = self.unknown_program.take();
            self.find_nested_starts(&name, arguments, &construct, &process);
            self.find_mention_in_code(path, &name, arguments, &process);
            self.unknown_program = earlier_program.or(Some(name.clone()));
        }
        Status::from_program(&name)
    }

    fn add_written_arguments(&mut self, name: &str, arguments: &[String], process: &Process) {
        let read = |file: &String| self.read_workspace_file(&process.directory.join(file));
        let written = match arguments {
            _ if is_listed(READ_ONLY_UTILITIES, name) || name == "chmod" => &[],
            _ if name == "sed" && !arguments.iter().any(|argument| argument.starts_with("-i")) => &[],
            _ if is_listed(FILE_UTILITIES, name) => arguments,
            // The destination is already what the copy would make it.
            [flags @ .., source, destination]
                if name == "cp"
                    && read(destination).is_some()
                    && (read(source) == read(destination) || flags == ["-n"]) =>
            {
                &[]
            }
            // The value of an option, as in `--env-file .env`, is an input.
            [.., flag, _] if flag.starts_with('-') && !is_listed(COPY_UTILITIES, name) => &[],
            _ => &arguments[arguments.len().saturating_sub(1)..],
        };
        for file in written.iter().filter(|file| !file.starts_with('-') && !has_placeholder(file)) {
            // An interpreter only reads its script.
            if is_listed(COPY_UTILITIES, name) || is_listed(FILE_UTILITIES, name) || arguments.len() > 1 {
                self.add_written_file(file, &format!("`{name}`"), process);
            }
        }
    }

    /// Evaluates each part of `arguments` that looks like a command, and marks its starts of Vitest as unsupported.
    fn find_nested_starts(&mut self, name: &str, arguments: &[String], construct: &str, process: &Process<'a>) {
        let mut child = process.clone();
        child.mark_unsupported(construct);
        let package = self.workspace.package_holding(&process.directory).ok().flatten();
        let script_names = package.iter().flat_map(|package| package.scripts().into_keys());
        let (script_name, manager) =
            process.frames.last().map(|frame| (format!("{}:", frame.name), frame.manager)).unzip();
        for script in script_names {
            // These two choose among the scripts `NAME:*`, by the platform or by `NODE_ENV`.
            let is_variant = ["run-script-os", "per-env"].contains(&name)
                && script_name.as_ref().is_some_and(|prefix| script.starts_with(prefix));
            let is_named = is_listed(SCRIPT_RUNNERS, name) && arguments.iter().any(|argument| argument == script);
            if let Some(manager) = manager.filter(|_| is_variant || is_named) {
                self.run_nearest_script(manager, script, &[], child.clone());
            }
        }
        let is_launcher = |word: &str| {
            is_listed(LAUNCHERS, &get_program_name(word)) || word.ends_with(".sh") || is_vitest_cli_module(word)
        };
        for (index, argument) in arguments.iter().enumerate() {
            let start_count = self.starts.len();
            if argument.contains(' ') && argument.split([' ', ';', '&', '|', '(']).any(is_launcher) {
                self.run_system_shell(argument, child.clone());
            } else if is_vitest_cli_module(argument) {
                self.add_unknown_start(construct, process);
            } else if is_launcher(argument) || index > 0 && arguments[index - 1] == "--" {
                self.run_program(&arguments[index..], child.clone());
                if self.starts.len() > start_count {
                    return;
                }
            }
        }
    }

    /// Records a possible start if the program runs code of the workspace that mentions Vitest.
    fn find_mention_in_code(&mut self, path: &str, name: &str, arguments: &[String], process: &Process<'a>) {
        let task_files =
            TASK_FILES.iter().filter(|(program, _)| *program == name).flat_map(|(_, files)| files.split(' '));
        let is_interpreter =
            is_listed("bun deno esno jiti node nub perl python python3 ruby ts-node tsx vite-node zsh zx", name);
        // `node --test` runs files that may import Vitest's assertions.
        let operands = arguments
            .iter()
            .map(String::as_str)
            .filter(|_| is_interpreter && !arguments.iter().any(|word| word == "--test" || word == "test"));
        let mut files =
            [path].into_iter().filter(|path| !path.contains("node_modules")).chain(task_files).chain(operands.clone());
        let read = |file: &str| {
            let path = process.directory.join(file).to_string_lossy().into_owned();
            ["", ".js", ".ts", "/index.js", ".cmd", ".bat"]
                .iter()
                .find_map(|suffix| self.read_workspace_file(format!("{path}{suffix}").as_ref()))
        };
        let wireit_tasks =
            || Some(self.workspace.package_holding(&process.directory).ok()??.fields["wireit"].to_string());
        let construct = match files.find(|file| read(file).is_some_and(|code| mentions_vitest(&code))) {
            Some(file) => format!(
                "the code in {}",
                self.workspace.relative(&crate::workspace::real_place(&process.directory.join(file)))
            ),
            None if operands.clone().any(mentions_vitest) => format!("the inline code of `{name}`"),
            None if name == "wireit" && wireit_tasks().is_some_and(|tasks| mentions_vitest(&tasks)) => {
                "the program `wireit`".into()
            }
            None => return,
        };
        self.add_possible_start(&construct, process);
    }
}

fn is_vitest_cli_module(word: &str) -> bool {
    crate::process::posix(word).ends_with("vitest/dist/cli.js")
}
