//! The command line of each package manager: which script or program it runs, where, and with which arguments.

use super::lifecycle::set_initial_directory;
use super::manager::Manager;
use super::selection::Selection;
use super::settings::{find_project_root, format_config_variable};
use crate::vitest::script::evaluator::Evaluator;
use crate::vitest::script::process::{Process, Status};
use crate::vitest::script::programs::{CommandOption, skip_separator, split_options};
use crate::vitest::script::unknown::find_construct;

const NPM_VALUE_OPTIONS: &str = "-C -c -w --cache --call --include --location --loglevel --node-options --omit \
    --package --prefix --registry --script-shell --tag --userconfig --workspace";
const NPM_ALIASES: [(&str, &str); 12] = [
    ("-C", "--prefix"),
    ("-c", "--call"),
    ("-d", "--loglevel=info"),
    ("-q", "--loglevel=warn"),
    ("-s", "--loglevel=silent"),
    ("-w", "--workspace"),
    ("-ws", "--workspaces"),
    ("-y", "--yes"),
    ("--quiet", "--loglevel=warn"),
    ("--silent", "--loglevel=silent"),
    ("--verbose", "--loglevel=verbose"),
    ("--ws", "--workspaces"),
];
/// Of pnpm, Yarn and Bun.
const VALUE_OPTIONS: &str = "-C -F --changed-files-ignore-pattern --cwd --dir --elide-lines --env-file --filter \
    --filter-prod --loglevel --package --reporter --resume-from --shell --test-pattern --workspace-concurrency";
/// These change only the output, or the order of jobs.
const NEUTRAL_OPTIONS: &str = "-s --aggregate-output --bail --color --elide-lines --fail-if-no-match --if-present \
    --ignore-engines --include-workspace-root --loglevel --no-bail --no-color --no-install --no-progress --no-sort \
    --non-interactive --report-summary --reporter --reporter-hide-prefix --reverse --sequential --silent --sort \
    --stream --use-stderr --verbose --workspace-concurrency";
/// Subcommands that take precedence over a script of the same name, and run none.
const BUILTIN_SUBCOMMANDS: &str = "add audit bin cache config dedupe i import info init install link list ls outdated \
    pack prune publish remove unlink up update upgrade why";

enum Action {
    Script(String),
    /// The script of this name, or else the program.
    ScriptOrProgram(String),
    /// The arguments are the whole command.
    Program,
    ShellCode(String),
}

/// What one command line of a package manager does.
struct Request {
    action: Action,
    arguments: Vec<String>,
    /// `None` for the package that contains the working directory.
    selection: Option<Selection>,
}

impl<'a> Evaluator<'a> {
    /// Returns `None` if `name` is not a package manager or one of their program runners.
    pub fn run_manager_program(&mut self, name: &str, arguments: &[String], process: &Process<'a>) -> Option<Status> {
        let prepend = |subcommand: &str| [&[subcommand.into()], arguments].concat();
        let mut process = process.clone();
        Some(match name {
            "npx" => {
                // Its own options end at the first operand, and `-p` is `--package`.
                let (_, command) = split_options(arguments, &format!("{NPM_VALUE_OPTIONS} -p"));
                let options = arguments[..arguments.len() - command.len()]
                    .iter()
                    .map(|word| if word == "-p" { "--package" } else { word });
                let words = ["exec"]
                    .into_iter()
                    .chain(options)
                    .chain(["--"])
                    .map(String::from)
                    .chain(skip_separator(command).iter().cloned());
                self.run_manager(Manager::Npm, &Vec::from_iter(words), process)
            }
            "pnpx" | "pnx" | "vpx" => self.run_manager(Manager::Pnpm, &prepend("dlx"), process),
            "bunx" => self.run_manager(Manager::Bun, &prepend("x"), process),
            // Vite+ has pnpm's syntax for these.
            "vp" if ["run", "exec", "dlx"].contains(&arguments.first()?.as_str()) => {
                let manager = Manager::detect(self.workspace, &process.directory);
                let request = self.parse_request(Manager::Pnpm, arguments, &mut process);
                self.run_request(manager, request, process)
            }
            // Without `--node`, Nub preloads its own runtime.
            "nub"
                if let [subcommand, flag, command @ ..] = arguments
                    && subcommand == "exec"
                    && flag == "--node" =>
            {
                self.run_program(command, process)
            }
            "nub" if arguments.first()? == "run" => {
                process.mark_unsupported("the program `nub`");
                self.run_manager(Manager::Pnpm, arguments, process)
            }
            _ => self.run_manager(Manager::from_program(name, self.workspace, &process.directory)?, arguments, process),
        })
    }

    pub fn run_manager(&mut self, manager: Manager, arguments: &[String], mut process: Process<'a>) -> Status {
        set_initial_directory(manager, &mut process);
        let request = match manager {
            Manager::Npm => parse_npm_request(arguments, &mut process),
            _ => self.parse_request(manager, arguments, &mut process),
        };
        self.run_request(manager, request, process)
    }

    fn run_request(&mut self, manager: Manager, request: Option<Request>, mut process: Process<'a>) -> Status {
        let unknown_status = Status::from_program(manager.get_program());
        let Some(Request { action, arguments, selection }) = request else { return unknown_status };
        let Some(selection) = selection else { return self.run_action(manager, action, &arguments, process) };
        if let Some(target) = self.target
            && self.is_selected(target, &selection, &process)
        {
            process.directory.clone_from(&target.folder);
            process.is_workspace_job = true;
            if matches!(manager, Manager::YarnClassic | Manager::YarnBerry) {
                set_initial_directory(manager, &mut process);
            }
            self.run_action(manager, action, &arguments, process);
        }
        unknown_status
    }

    fn run_action(
        &mut self,
        manager: Manager,
        action: Action,
        arguments: &[String],
        mut process: Process<'a>,
    ) -> Status {
        let Ok(Some(package)) = self.workspace.package_holding(&process.directory) else {
            return self.run_unmodelled(manager.get_program(), arguments, process);
        };
        let command = match action {
            Action::Script(pattern)
                if manager == Manager::Pnpm
                    && let Some(regex) = parse_script_regex(&pattern) =>
            {
                for script in package.scripts().into_keys().filter(|script| regex.is_match(script)) {
                    self.run_script(manager, &package, script, arguments, process.clone());
                }
                return Status::from_program("pnpm");
            }
            Action::Script(script) => return self.run_script(manager, &package, &script, arguments, process),
            Action::ScriptOrProgram(script) if package.scripts().contains_key(&*script) => {
                return self.run_script(manager, &package, &script, arguments, process);
            }
            // Yarn runs a script with a colon in its name from whichever workspace defines it.
            Action::ScriptOrProgram(script) if manager == Manager::YarnBerry && script.contains(':') => {
                process.directory = find_project_root(self.workspace, manager, &package.folder);
                return self.run_nearest_script(manager, &script, arguments, process);
            }
            Action::ScriptOrProgram(file)
                if manager == Manager::Bun && process.directory.join(&file).is_file() && !file.ends_with(".sh") =>
            {
                return self.run_unmodelled("bun", &[&[file], arguments].concat(), process);
            }
            Action::ScriptOrProgram(program) => {
                if manager == Manager::YarnClassic {
                    process.directory.clone_from(&package.folder);
                    process.set_manager_variable("npm_lifecycle_event", &program);
                }
                [&[program], arguments].concat()
            }
            Action::Program => arguments.to_vec(),
            Action::ShellCode(code) => {
                self.apply_settings(manager, &package, &mut process);
                return self.run_system_shell(&code, process);
            }
        };
        self.apply_settings(manager, &package, &mut process);
        self.run_program(&command, process)
    }

    /// Parses the command line of pnpm, Yarn or Bun, whose options end at the name of the script.
    fn parse_request(&self, manager: Manager, arguments: &[String], process: &mut Process) -> Option<Request> {
        // Yarn 1 removes the first `--`, wherever it is. It still ends Yarn's own options.
        let mut arguments = arguments.to_vec();
        if manager == Manager::YarnClassic
            && let Some(index) = arguments.iter().position(|word| word == "--")
        {
            arguments.remove(index);
        }
        let (mut options, mut words) = split_options(&arguments, VALUE_OPTIONS);
        let mut filters = None::<Vec<String>>;
        let is_yarn = matches!(manager, Manager::YarnClassic | Manager::YarnBerry);
        match words {
            [subcommand, name, remaining @ ..] if is_yarn && subcommand == "workspace" => {
                (filters, words) = (Some(vec![name.clone()]), remaining)
            }
            [subcommand, kind, remaining @ ..] if is_yarn && subcommand == "workspaces" && kind == "foreach" => {
                let (foreach_options, remaining) = split_options(remaining, "-j --exclude --from --include --jobs");
                let to_filter = |option: &CommandOption| match option.name {
                    "--include" => option.value.map(String::from),
                    "--exclude" => option.value.map(|name| format!("!{name}")),
                    "--from" => option.value.map(|name| format!("{name}...")),
                    _ => None,
                };
                (filters, words) = (Some(foreach_options.iter().filter_map(to_filter).collect()), remaining);
            }
            [subcommand, remaining @ ..]
                if is_yarn && subcommand == "workspaces"
                    || manager == Manager::Pnpm && ["recursive", "multi", "m"].contains(&subcommand.as_str()) =>
            {
                (filters, words) = (Some(Vec::new()), remaining);
            }
            _ => {}
        }
        let subcommand = words.split_off_first()?.as_str();
        let is_run = ["run", "run-script"].contains(&subcommand);
        let is_exec = ["exec", "dlx"].contains(&subcommand) || manager == Manager::Bun && subcommand == "x";
        if is_run || is_exec {
            let (subcommand_options, remaining) = split_options(words, VALUE_OPTIONS);
            options.extend(subcommand_options);
            words = skip_separator(remaining);
        }
        let mut is_shell_mode = manager == Manager::Bun && subcommand == "exec";
        for option in options {
            match (option.name, option.value) {
                ("-C" | "--cwd" | "--dir", Some(path)) => process.change_directory(path),
                ("-F" | "--filter" | "--filter-prod", Some(filter)) => {
                    filters.get_or_insert_default().push(filter.into())
                }
                ("--parallel", _) if manager == Manager::Bun => process.mark_unsupported("`bun --parallel`"),
                ("-r" | "--recursive" | "--parallel" | "--workspaces", _) => _ = filters.get_or_insert_default(),
                ("-w" | "--workspace-root" | "-T" | "--top-level", _) => {
                    process.directory = find_project_root(self.workspace, manager, &process.directory)
                }
                ("-c" | "--shell-mode", _) if manager == Manager::Pnpm => is_shell_mode = true,
                _ if option.is_among(NEUTRAL_OPTIONS) => {}
                (name, _) => process
                    .mark_unsupported(find_construct(name).unwrap_or(format!("`{} {name}`", manager.get_program()))),
            }
        }
        let action = match subcommand {
            _ if is_exec && is_shell_mode => Action::ShellCode(words.join(" ")),
            _ if is_exec => Action::Program,
            _ if is_run && manager == Manager::Pnpm => Action::Script(words.split_off_first()?.clone()),
            _ if is_run => Action::ScriptOrProgram(words.split_off_first()?.clone()),
            "test" | "build" if manager == Manager::Bun => return None,
            "t" | "tst" if manager == Manager::Pnpm => Action::Script("test".into()),
            _ if BUILTIN_SUBCOMMANDS.split(' ').any(|builtin| builtin == subcommand) => return None,
            name => Action::ScriptOrProgram(name.into()),
        };
        let forwarded = if manager == Manager::Bun && !is_exec { skip_separator(words) } else { words };
        Some(Request { action, arguments: forwarded.to_vec(), selection: filters.map(Selection::Filters) })
    }
}

/// npm takes every option before `--` for its own, and exports it as `npm_config_*`.
fn parse_npm_request(arguments: &[String], process: &mut Process) -> Option<Request> {
    let (own, forwarded) =
        arguments.split_at(arguments.iter().position(|word| word == "--").unwrap_or(arguments.len()));
    let resolve_alias = |word: &String| {
        let (name, value) = word.split_at(word.find('=').unwrap_or(word.len()));
        NPM_ALIASES
            .iter()
            .find(|(alias, _)| *alias == name)
            .map_or(word.clone(), |(_, option)| format!("{option}{value}"))
    };
    let own = Vec::from_iter(own.iter().map(resolve_alias));
    let (mut words, mut operands) = (&own[..], Vec::new());
    let (mut workspaces, mut shell_code) = (None::<Vec<String>>, None);
    while !words.is_empty() {
        let (options, remaining) = split_options(words, NPM_VALUE_OPTIONS);
        words = remaining;
        for (index, option) in options.iter().enumerate() {
            // An option without a value takes a following `true` or `false`.
            let takes_boolean = index + 1 == options.len()
                && option.value.is_none()
                && words.first().is_some_and(|word| word == "true" || word == "false");
            let value = if takes_boolean { words.split_off_first().map(String::as_str) } else { option.value };
            match (option.name, value) {
                ("--workspace", Some(selector)) => workspaces.get_or_insert_default().push(selector.into()),
                ("--workspaces", None | Some("true")) => _ = workspaces.get_or_insert_default(),
                ("--prefix", Some(path)) => process.change_directory(path),
                ("--call", Some(code)) => shell_code = Some(code.to_owned()),
                ("--if-present" | "--include-workspace-root" | "--no" | "--workspaces", _) => {}
                (name, _) if let Some(construct) = find_construct(name) => process.mark_unsupported(construct),
                (name, value) if let Some(setting) = name.strip_prefix("--") => {
                    let (setting, value) =
                        setting.strip_prefix("no-").map_or((setting, value.unwrap_or("true")), |setting| (setting, ""));
                    process.set_manager_variable(
                        &format_config_variable("npm_config_", setting),
                        if value == "false" { "" } else { value },
                    );
                }
                (name, _) => process.mark_unsupported(format!("`npm {name}`")),
            }
        }
        operands.extend(words.split_off_first().cloned());
    }
    operands.extend(skip_separator(forwarded).iter().cloned());
    let mut operands = operands.into_iter();
    let action = match operands.next()?.as_str() {
        "run" | "run-script" | "rum" | "urn" => Action::Script(operands.next()?),
        "test" | "t" | "tst" | "install-test" | "it" | "install-ci-test" | "cit" => Action::Script("test".into()),
        script @ ("start" | "stop" | "restart") => Action::Script(script.into()),
        "exec" | "x" => {
            process.set_manager_variable("npm_lifecycle_event", "npx");
            shell_code.map_or(Action::Program, Action::ShellCode)
        }
        _ => return None,
    };
    Some(Request { action, arguments: operands.collect(), selection: workspaces.map(Selection::Workspaces) })
}

/// pnpm runs all scripts that match a name of the form `/regex/`.
fn parse_script_regex(name: &str) -> Option<regex::Regex> {
    regex::Regex::new(name.strip_prefix('/')?.strip_suffix('/')?).ok()
}
