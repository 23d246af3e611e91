//! How each package manager runs a script: its variables, its shell, and its `pre` and `post` scripts.

use serde_json::Value;

use super::manager::Manager;
use super::settings::{Settings, format_config_variable, read_yaml};
use crate::process::{HAS_CMD, quote_word};
use crate::vitest::script::evaluator::Evaluator;
use crate::vitest::script::process::{Process, ScriptFrame, Status};
use crate::vitest::script::shell::{Dialect, Shell, quote_literal};
use crate::vitest::script::unknown::{create_placeholder, find_construct};
use crate::workspace::{Package, dotenv};

impl<'a> Evaluator<'a> {
    /// Evaluates `script` as the user runs it from the directory of `package`.
    pub fn run_entry_script(&mut self, manager: Manager, package: &Package, script: &str, mut process: Process<'a>) {
        set_initial_directory(manager, &mut process);
        self.run_script(manager, package, script, &[], process);
    }

    /// Evaluates `script` of the package that contains the working directory.
    pub fn run_nearest_script(
        &mut self,
        manager: Manager,
        script: &str,
        arguments: &[String],
        process: Process<'a>,
    ) -> Status {
        match self.workspace.package_holding(&process.directory) {
            Ok(Some(package)) => self.run_script(manager, &package, script, arguments, process),
            _ => Status::from_program(manager.get_program()),
        }
    }

    pub(super) fn run_script(
        &mut self,
        manager: Manager,
        package: &Package,
        script: &str,
        arguments: &[String],
        mut process: Process<'a>,
    ) -> Status {
        if let Some(construct) = find_construct(script) {
            self.add_possible_start(&construct, &process);
        }
        let is_same_script = |frame: &&ScriptFrame| frame.package == package.folder && frame.name == script;
        // A script can call itself once with other variables, as behind a guard.
        if !package.scripts().contains_key(script) || process.frames.iter().filter(is_same_script).count() > 1 {
            return Status::from_program(manager.get_program());
        }
        let has_config = process
            .manager_variables
            .keys()
            .any(|name| name.starts_with("npm_config_") && name != "npm_config_local_prefix");
        let frame = ScriptFrame {
            package: package.folder.clone(),
            name: script.into(),
            manager,
            earlier_call_count: self.starts.len(),
            is_standalone: arguments.is_empty()
                && process.variables.is_empty()
                && process.unsupported.is_none()
                && !has_config,
        };
        let settings = self.apply_settings(manager, package, &mut process);
        let runs_hooks = match manager {
            Manager::Npm | Manager::YarnClassic | Manager::Bun => settings.get_value("ignore-scripts") != Some("true"),
            Manager::Pnpm => settings.get_value("enable-pre-post-scripts") != Some("false"),
            Manager::YarnBerry | Manager::Node => false,
        };
        process.directory.clone_from(&package.folder);
        process.frames.push(frame);
        let run_hook = |evaluator: &mut Self, prefix: &str| {
            if runs_hooks {
                evaluator.run_event(package, &format!("{prefix}{script}"), &[], &settings, process.clone());
            }
        };
        // The user is expected to have done what a `pre` script does, so its failure is ignored.
        run_hook(self, "pre");
        let status = self.run_event(package, script, arguments, &settings, process.clone());
        if !status.is_failure() {
            run_hook(self, "post");
        }
        status
    }

    /// Sets the variables that `manager` derives from its settings, for a script or for `exec`.
    pub(super) fn apply_settings(&self, manager: Manager, package: &Package, process: &mut Process) -> Settings {
        let settings = Settings::load(self.workspace, manager, package, process);
        if let Some(options) = settings.get_value("node-options") {
            process.set_variable("NODE_OPTIONS", Some(options));
        }
        for (name, value) in &settings.exported {
            let variable = format_config_variable("npm_config_", name);
            if process.get_variable(&variable).is_none() {
                process.set_manager_variable(&variable, if value == "false" { "" } else { value });
            }
        }
        let root = settings.project_root.to_string_lossy();
        match manager {
            Manager::Npm | Manager::Bun => process.set_manager_variable("npm_config_local_prefix", &root),
            Manager::YarnBerry => {
                process.set_manager_variable("PROJECT_CWD", &root);
                self.inject_yarn_env_files(&settings, process);
            }
            _ => {}
        }
        settings
    }

    fn inject_yarn_env_files(&self, settings: &Settings, process: &mut Process) {
        let config = read_yaml(&settings.project_root.join(".yarnrc.yml"));
        let configured = config["injectEnvironmentFiles"]
            .as_array()
            .map(|files| Vec::from_iter(files.iter().filter_map(Value::as_str)));
        for file in configured.unwrap_or(vec![".env.yarn?"]) {
            let path = settings.project_root.join(file.trim_end_matches('?'));
            if file.contains("${") {
                process.mark_unsupported("a variable in Yarn's `injectEnvironmentFiles`");
            } else if path.exists() {
                for (name, value) in dotenv::parse(&self.read_env_file(&path, process)) {
                    let value = if value.contains("${") {
                        create_placeholder("a reference in a file that Yarn injects")
                    } else {
                        value
                    };
                    process.set_variable(&name, Some(&value));
                }
            }
        }
    }

    /// Evaluates the text of the script `event`, with `arguments` appended.
    fn run_event(
        &mut self,
        package: &Package,
        event: &str,
        arguments: &[String],
        settings: &Settings,
        mut process: Process<'a>,
    ) -> Status {
        let (Some(&code), Some(frame)) = (package.scripts().get(event), process.frames.last()) else {
            return Status::SUCCESS;
        };
        let manager = frame.manager;
        set_script_variables(manager, package, event, code, &mut process);
        let configured_shell = settings.get_value("script-shell");
        let dialect = match (manager, configured_shell) {
            (Manager::YarnBerry, _) => Dialect::Yarn,
            // Only pnpm has this setting. On Windows, it is a sign that the script is not written for `cmd`.
            _ if (manager == Manager::Pnpm || HAS_CMD) && settings.get_value("shell-emulator") == Some("true") => {
                Dialect::Yarn
            }
            (Manager::Bun, _) => Dialect::Bash,
            (_, Some(program)) if let Some(dialect) = Dialect::from_program(program) => dialect,
            (_, Some(program)) if !program.to_lowercase().trim_end_matches(".exe").ends_with("cmd") => {
                // One plain command means the same in every shell.
                if code.contains(|character: char| !character.is_ascii_alphanumeric() && !" -_./:".contains(character))
                {
                    process
                        .mark_unsupported(find_construct(program).unwrap_or(format!("the script shell `{program}`")));
                }
                Dialect::Bash
            }
            _ if HAS_CMD => {
                let line =
                    arguments.iter().fold(code.to_owned(), |line, argument| format!("{line} {}", quote_word(argument)));
                return self.run_cmd(&line, process);
            }
            _ => Dialect::detect_system(),
        };
        // Yarn's shell takes the arguments as parameters if the script refers to them.
        let uses_parameters = manager == Manager::YarnBerry
            && ["$@", "${@}", "$*", "$#"].iter().any(|parameter| code.contains(parameter));
        let (positionals, appended) = if uses_parameters { (arguments, &[][..]) } else { (&[][..], arguments) };
        let code =
            appended.iter().fold(code.to_owned(), |code, argument| format!("{code} {}", quote_literal(argument)));
        self.run_shell(&code, &mut Shell::new(process, dialect, "sh", positionals))
    }
}

pub fn set_initial_directory(manager: Manager, process: &mut Process) {
    let is_kept = manager == Manager::YarnClassic && process.get_variable("INIT_CWD").is_some();
    if !is_kept && !matches!(manager, Manager::Bun | Manager::Node) {
        process.set_manager_variable("INIT_CWD", &process.directory.clone().to_string_lossy());
    }
}

fn set_script_variables(manager: Manager, package: &Package, event: &str, code: &str, process: &mut Process) {
    let manifest = package.folder.join("package.json").to_string_lossy().into_owned();
    let mut variables = Vec::<(String, String)>::new();
    let mut add = |name: &str, value: &str| variables.push((name.into(), value.into()));
    if manager == Manager::Node {
        add("NODE_RUN_SCRIPT_NAME", event);
        add("NODE_RUN_PACKAGE_JSON_PATH", &manifest);
    } else {
        add("npm_lifecycle_event", event);
    }
    if !matches!(manager, Manager::Node | Manager::YarnBerry) {
        add("npm_lifecycle_script", code);
    }
    if !matches!(manager, Manager::Node | Manager::YarnClassic) {
        add("npm_package_json", &manifest);
    }
    if manager == Manager::Pnpm {
        add("PNPM_SCRIPT_SRC_DIR", &package.folder.to_string_lossy());
        process.manager_variables.retain(|name, _| !name.starts_with("npm_package_"));
    }
    let is_exported = |field: &str| match manager {
        Manager::Npm | Manager::Pnpm => ["bin", "config", "engines", "name", "version"].contains(&field),
        // Yarn exports `scripts` too, but another script can hold a secret that is not known to be one.
        Manager::YarnClassic => !["readme", "scripts"].contains(&field) && !field.starts_with('_'),
        Manager::YarnBerry | Manager::Bun => ["name", "version"].contains(&field),
        Manager::Node => false,
    };
    for (field, value) in package.fields.as_object().into_iter().flatten().filter(|(field, _)| is_exported(field)) {
        flatten_field(format!("npm_package_{field}"), value, &mut variables);
    }
    for (name, value) in variables {
        let name = if manager == Manager::Npm {
            name
        } else {
            name.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
        };
        process.set_manager_variable(&name, &value);
    }
}

fn flatten_field(name: String, value: &Value, variables: &mut Vec<(String, String)>) {
    match value {
        Value::Null | Value::Bool(false) => variables.push((name, String::new())),
        Value::String(text) => variables.push((name, text.clone())),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| flatten_field(format!("{name}_{index}"), item, variables))
        }
        Value::Object(members) => {
            members.iter().for_each(|(key, member)| flatten_field(format!("{name}_{key}"), member, variables))
        }
        _ => variables.push((name, value.to_string())),
    }
}
