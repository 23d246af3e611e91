//! Programs that run several scripts or commands: `npm-run-all`, `concurrently`, `turbo`, `nx` and `lerna`.

use std::sync::LazyLock;

use globset::GlobBuilder;
use regex::{Captures, Regex};
use serde_json::Value;

use super::options::{CommandOption, split_options};
use crate::vitest::script::arguments::matches_wildcard;
use crate::vitest::script::evaluator::Evaluator;
use crate::vitest::script::managers::{Manager, Selection};
use crate::vitest::script::process::{Process, Status};
use crate::vitest::script::shell::quote_literal;
use crate::vitest::script::unknown::create_placeholder;
use crate::workspace::Package;

const CONCURRENTLY_VALUE_OPTIONS: &str = "-c -l -m -n -p -s -t --default-input-target --hide --kill-signal \
    --kill-timeout --ks --max-processes --name-separator --names --prefix --prefix-colors --prefix-length \
    --restart-after --restart-tries --shell --show --success --teardown --timestamp-format";
const MONOREPO_VALUE_OPTIONS: &str = "-F --base --cache-dir --concurrency --configuration --env-mode --exclude \
    --filter --head --ignore --log-order --output-logs --output-style --scope --ui";
/// The variables that Turborepo's strict mode always passes.
const TURBO_PASS_THROUGH: &str = "APPDATA AZURE_CLIENT_ID AZURE_FEDERATED_TOKEN_FILE AZURE_TENANT_ID BUILDKIT_* CI \
    COLORTERM COMPOSE_* COMSPEC COREPACK_* DBUS_SESSION_BUS_ADDRESS DISPLAY DOCKER_* DYLD_FALLBACK_LIBRARY_PATH \
    DYLD_INSERT_LIBRARIES ELECTRON_RUN_AS_NODE FORCE_COLOR GITHUB_* HOME LANG LD_LIBRARY_PATH LD_PRELOAD LIBPATH \
    LOCALAPPDATA NEXT_* NIX_* NODE_EXTRA_CA_CERTS NODE_OPTIONS NODE_USE_SYSTEM_CA NO_COLOR PATH PNPM_HOME RUNNER_* \
    SHELL TEMP TERM TERM_PROGRAM TMP TURBO_* TZ USER USERPROFILE VERCEL VERCEL_* XAUTHORITY XDG_DATA_* XDG_RUNTIME_DIR";
/// Turborepo passes these if it detects the corresponding framework.
const FRAMEWORK_VARIABLES: &str = "EXPO_PUBLIC_* GATSBY_* NITRO_* NUXT_* PUBLIC_* REACT_APP_* REDWOOD_ENV_* \
    REMIX_* SANITY_STUDIO_* SERVER_* VITE_* VUE_APP_*";

static ARGUMENT_PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{([*@]|[0-9]+)([^}]*)\}").expect("the pattern is valid"));

impl<'a> Evaluator<'a> {
    /// Returns `None` if `name` is not a task runner.
    pub(super) fn run_task_runner(
        &mut self,
        name: &str,
        arguments: &[String],
        process: &Process<'a>,
    ) -> Option<Status> {
        let manager = process.frames.last()?.manager;
        match name {
            "run-s" | "run-p" | "npm-run-all" | "npm-run-all2" => {
                self.run_npm_run_all(name, manager, arguments, process.clone())
            }
            "concurrently" | "conc" => self.run_concurrently(arguments, process.clone()),
            "turbo" | "nx" | "lerna" => self.run_monorepo_tool(name, manager, arguments, process.clone()),
            _ => return None,
        }
        Some(Status::from_program(name))
    }

    fn run_npm_run_all(&mut self, name: &str, mut manager: Manager, arguments: &[String], mut process: Process<'a>) {
        let Ok(Some(package)) = self.workspace.package_holding(&process.directory) else { return };
        let (options, tasks, forwarded) = split_interleaved(arguments, "--color-mode --max-parallel --npm-path");
        let is_letter_group =
            |option: &CommandOption| option.name[1..].chars().all(|letter| "clnprsx".contains(letter));
        for option in &options {
            if option.name == "--node-run" || is_letter_group(option) && option.name.contains('x') {
                manager = Manager::Node;
            } else if !is_letter_group(option)
                && !option.is_among("--aggregate-output --color --color-mode --continue-on-error --max-parallel --no-color --parallel --print-label --print-name --race --sequential --serial --silent")
            {
                process.mark_unsupported(format!("`{name} {}`", option.name));
            }
        }
        if package.fields["npm-run-all2"]["nodeRun"] == true {
            manager = Manager::Node;
        }
        for task in tasks {
            let task = substitute_arguments(task, forwarded);
            let Some((pattern, task_arguments)) = shlex::split(&task)
                .and_then(|words| words.split_first().map(|(pattern, words)| (pattern.clone(), words.to_vec())))
            else {
                continue;
            };
            // In a pattern, `:` separates segments as `/` does in a path.
            let swap_separators = |text: &str| text.replace('/', "\0").replace(':', "/");
            let Ok(glob) = GlobBuilder::new(&swap_separators(&pattern)).literal_separator(true).build() else {
                continue;
            };
            let matcher = glob.compile_matcher();
            for script in package.scripts().into_keys().filter(|script| matcher.is_match(swap_separators(script))) {
                let command = if manager == Manager::Node { ["node", "--run"] } else { [manager.get_program(), "run"] };
                let argv = Vec::from_iter(
                    command.into_iter().chain([script]).map(String::from).chain(task_arguments.iter().cloned()),
                );
                self.run_program(&argv, process.clone());
            }
        }
    }

    fn run_concurrently(&mut self, arguments: &[String], mut process: Process<'a>) {
        let (options, mut commands, forwarded) = split_interleaved(arguments, CONCURRENTLY_VALUE_OPTIONS);
        if options.iter().any(|option| option.name == "--shell") {
            process.mark_unsupported("`concurrently --shell`");
        }
        let forwards = options.iter().any(|option| option.is_among("-P --passthrough-arguments"));
        commands.extend(forwarded.iter().filter(|_| !forwards));
        let package = self.workspace.package_holding(&process.directory).ok().flatten();
        for command in commands {
            let command = if forwards { substitute_arguments(command, forwarded) } else { command.clone() };
            let shortcut =
                command.split_once(':').filter(|(program, _)| ["bun", "node", "npm", "pnpm", "yarn"].contains(program));
            let Some((program, task)) = shortcut else {
                self.run_system_shell(&command, process.clone());
                continue;
            };
            let (pattern, task_arguments) = task.split_once(' ').unwrap_or((task, ""));
            let (pattern, omitted) = pattern.split_once("(!").map_or((pattern, None), |(pattern, omitted)| {
                (pattern, Regex::new(omitted.trim_end_matches(')')).ok())
            });
            let is_selected = |script: &&str| {
                matches_wildcard(pattern, script) && omitted.as_ref().is_none_or(|omitted| !omitted.is_match(script))
            };
            for script in package.iter().flat_map(|package| package.scripts().into_keys()).filter(is_selected) {
                let subcommand = if program == "node" { "--run" } else { "run" };
                self.run_system_shell(&format!("{program} {subcommand} {script} {task_arguments}"), process.clone());
            }
        }
    }

    /// If the tool gets no variables or arguments, the package's own script already describes the run.
    fn run_monorepo_tool(&mut self, name: &str, manager: Manager, arguments: &[String], mut process: Process<'a>) {
        let value_options = format!("{MONOREPO_VALUE_OPTIONS} -t --target --targets -p --projects");
        let (options, operands, forwarded) = split_interleaved(arguments, &value_options);
        let Some(target) = self
            .target
            .filter(|_| !process.variables.is_empty() || !forwarded.is_empty() || process.unsupported.is_some())
        else {
            return;
        };
        let get_values = |names: &'static str| {
            options.iter().filter(move |option| option.is_among(names)).filter_map(|option| option.value)
        };
        let mut selectors = Vec::from_iter(
            get_values("-F --filter --scope -p --projects").flat_map(|list| list.split(',')).map(String::from),
        );
        selectors.extend(
            get_values("--exclude --ignore").flat_map(|list| list.split(',')).map(|selector| format!("!{selector}")),
        );
        let mut tasks = Vec::from_iter(get_values("-t --target --targets").flat_map(|list| list.split(',')));
        match (name, &Vec::from_iter(operands.iter().map(|operand| operand.as_str()))[..]) {
            ("nx", ["run-many" | "affected", further_tasks @ ..]) => tasks.extend(further_tasks),
            ("nx", ["run", task]) if let Some((project, task)) = task.split_once(':') => {
                selectors.push(project.into());
                tasks.push(task);
            }
            ("nx", [task, project]) => {
                selectors.push((*project).into());
                tasks.push(task);
            }
            (_, ["run", operands @ ..]) | ("turbo", operands) => tasks.extend(operands),
            _ => {}
        }
        process.is_workspace_job = true;
        if self.is_selected(target, &Selection::Filters(selectors), &process) {
            for task in tasks.into_iter().filter(|task| target.scripts().contains_key(task)) {
                let mut job = process.clone();
                if name == "turbo"
                    && !options.iter().any(|option| option.name == "--env-mode" && option.value == Some("loose"))
                {
                    self.apply_turbo_strict_mode(target, task, &mut job);
                }
                job.directory.clone_from(&target.folder);
                self.run_nearest_script(manager, task, forwarded, job);
            }
        }
    }

    /// Removes the script's variables that `turbo.json` does not declare for `task`.
    fn apply_turbo_strict_mode(&self, target: &Package, task: &str, process: &mut Process) {
        let read = |directory: &std::path::Path| {
            ["turbo.json", "turbo.jsonc"].iter().find_map(|name| self.read_workspace_file(&directory.join(name)))
        };
        let texts = self.workspace.upwards(&target.folder).filter_map(read);
        let Ok(configs) = texts.map(|text| serde_json::from_str(&text)).collect::<Result<Vec<Value>, _>>() else {
            return process.mark_unsupported("a `turbo.json` that is not plain JSON");
        };
        // Turborepo 1, whose tasks are in `pipeline`, is loose by default.
        if configs.iter().any(|config| config["envMode"] == "loose" || config.get("pipeline").is_some()) {
            return;
        }
        let package_task = format!("{}#{task}", target.fields["name"].as_str().unwrap_or_default());
        let definitions =
            configs.iter().map(|config| config["tasks"].get(&package_task).unwrap_or(&config["tasks"][task]));
        let task_lists = ["env", "passThroughEnv"]
            .into_iter()
            .filter_map(|key| definitions.clone().find_map(|definition| definition.get(key)));
        let global_lists = configs.iter().flat_map(|config| {
            [
                &config["globalEnv"],
                &config["globalPassThroughEnv"],
                &config["global"]["env"],
                &config["global"]["passThroughEnv"],
            ]
        });
        let declared = Vec::from_iter(
            task_lists.chain(global_lists).filter_map(Value::as_array).flatten().filter_map(Value::as_str),
        );
        for name in Vec::from_iter(process.variables.keys().cloned()) {
            let is_match = |pattern: &str| pattern == name || pattern.contains('*') && matches_wildcard(pattern, &name);
            let is_excluded = declared.iter().any(|pattern| pattern.strip_prefix('!').is_some_and(is_match));
            if !is_excluded && declared.iter().copied().any(is_match) || TURBO_PASS_THROUGH.split(' ').any(is_match) {
                continue;
            }
            let is_inferred = FRAMEWORK_VARIABLES.split(' ').any(is_match);
            process.set_variable(
                &name,
                is_inferred.then(|| create_placeholder("the framework inference of `turbo`")).as_deref(),
            );
        }
    }
}

/// Returns the options and the operands before `--`, in any order, and the words after it.
fn split_interleaved<'a>(
    mut words: &'a [String],
    value_options: &str,
) -> (Vec<CommandOption<'a>>, Vec<&'a String>, &'a [String]) {
    let (mut options, mut operands) = (Vec::new(), Vec::new());
    loop {
        let (leading_options, remaining) = split_options(words, value_options);
        options.extend(leading_options);
        words = remaining;
        match words.split_off_first() {
            Some(operand) if operand != "--" => operands.push(operand),
            _ => return (options, operands, words),
        }
    }
}

/// Replaces `{1}`, `{1:-default}`, `{@}` and `{*}` in `task` with quoted `arguments`.
fn substitute_arguments(task: &str, arguments: &[String]) -> String {
    let replace = |placeholder: &Captures| match (&placeholder[1], &placeholder[2]) {
        ("@", "") => Vec::from_iter(arguments.iter().map(|argument| quote_literal(argument))).join(" "),
        ("*", "") => quote_literal(&arguments.join(" ")),
        (number, default) if default.is_empty() || default.starts_with(":-") => {
            let argument = number.parse::<usize>().ok().and_then(|number| arguments.get(number.checked_sub(1)?));
            argument.map(String::as_str).or(default.strip_prefix(":-")).map(quote_literal).unwrap_or_default()
        }
        _ => create_placeholder("an argument placeholder with an assigned default"),
    };
    ARGUMENT_PLACEHOLDER.replace_all(task, replace).into_owned()
}
