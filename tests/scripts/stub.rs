//! Runs a script for real with a stub `vitest`, and compares what the stub received with the calls that vitrace finds.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use vitrace::vitest::{ScriptCall, ScriptReader};
use vitrace::workspace::Workspace;

use crate::support::{Ran, Sandbox, node, tool};

/// Appends its directory, arguments and environment to `$STUB_LOG`, separated by control characters.
const STUB: &str = r#"#!/bin/sh
{ pwd -P; printf '\1'; for argument; do printf '%s\0' "$argument"; done; printf '\1'; env -0; printf '\2'; } >>"$STUB_LOG"
"#;
const SCRIPT_PREFIXES: [&str; 3] = ["V_", "NODE_OPTIONS", "TZ"];
const MANAGER_PREFIXES: [&str; 6] =
    ["npm_config_v_", "npm_package_config", "npm_package_name", "npm_package_version", "INIT_CWD", "NODE_RUN_"];

/// The program that runs the `test` script.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Runner {
    Sh,
    Npm,
    Pnpm,
    Pnpm10,
    YarnClassic,
    YarnBerry,
}

#[derive(Debug, PartialEq)]
pub struct Invocation {
    directory: PathBuf,
    arguments: Vec<String>,
    pub variables: BTreeMap<String, String>,
}

pub struct Project {
    pub sandbox: Sandbox,
    runner: Runner,
    environment: BTreeMap<String, String>,
}

impl Project {
    /// Creates a monorepo with the packages `packages/a` and `packages/b`.
    pub fn new(runner: Runner) -> Self {
        let sandbox = Sandbox::empty();
        let mut tools = ["dev", "script-runners"].map(|name| tool(&format!("{name}/node_modules/.bin")));
        if matches!(runner, Runner::Pnpm10 | Runner::YarnBerry) {
            tools.reverse();
        }
        let directories = [sandbox.path("node_modules/.bin"), node().parent().unwrap().into()].into_iter().chain(tools);
        let path = std::env::join_paths(directories.chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())));
        let environment = [
            ("PATH", path.unwrap().into_string().unwrap()),
            ("HOME", sandbox.path("home").display().to_string()),
            ("STUB_LOG", sandbox.path(".stub-log").display().to_string()),
            ("NODE_COMPILE_CACHE", tool("").join("compile-cache").display().to_string()),
            ("npm_config_update_notifier", "false".into()),
            ("YARN_ENABLE_TELEMETRY", "0".into()),
            ("V_OWN", "my own".into()),
            ("V_DOLLAR", "a$V_OWN".into()),
            ("V_EMPTY", String::new()),
        ];
        let project =
            Self { sandbox, runner, environment: environment.map(|(name, value)| (name.into(), value)).into() };
        project.write_executable("node_modules/.bin/vitest", STUB);
        project.write_executable("node_modules/.bin/succeed", "#!/bin/sh\necho output\n");
        project.write_executable("node_modules/.bin/fail", "#!/bin/sh\nexit 3\n");
        for file in ["home/.keep", "src/a.test.js", "src/b c.test.js", "src/.hidden.test.js", "src/deep/d.test.js"] {
            project.sandbox.write(file, "");
        }
        project
            .sandbox
            .write("one.vars", "V_A=one\nV_B=\"${V_A}-$V_C\"\nV_OWN=file\n")
            .write("two.vars", "V_A=two\nV_C=three\n");
        project.write_scripts("", json!({}));
        ["packages/a", "packages/b"].into_iter().for_each(|directory| project.write_scripts(directory, json!({})));
        match runner {
            Runner::Sh | Runner::Npm => {}
            Runner::Pnpm | Runner::Pnpm10 => {
                project.write_pnpm_workspace("");
                let major = if runner == Runner::Pnpm { 12 } else { 10 };
                project.sandbox.write("node_modules/.modules.yaml", format!("packageManager: pnpm@{major}.0.0\n"));
            }
            Runner::YarnClassic => drop(project.sandbox.write("yarn.lock", "")),
            Runner::YarnBerry => {
                project.sandbox.write("yarn.lock", "").write(".yarnrc.yml", "nodeLinker: pnp\nenableNetwork: false\n");
                Ran::of(project.create_command("yarn").arg("install")).exits(0);
                project.write_executable("node_modules/.bin/vitest", STUB);
            }
        }
        project
    }

    pub fn write_pnpm_workspace(&self, settings: &str) {
        self.sandbox
            .write("pnpm-workspace.yaml", format!("packages: [packages/*]\nverifyDepsBeforeRun: false\n{settings}\n"));
    }

    pub fn write_executable(&self, path: &str, text: &str) {
        self.sandbox.write(path, text);
        fs::set_permissions(self.sandbox.path(path), Permissions::from_mode(0o755)).unwrap();
    }

    /// Replaces the manifest in `directory`, which is empty for the root.
    pub fn write_scripts(&self, directory: &str, scripts: Value) {
        let name = directory.strip_prefix("packages/").unwrap_or("root");
        let mut manifest = json!({ "name": name, "version": "1.2.3", "private": true, "scripts": scripts });
        if directory.is_empty() {
            manifest["workspaces"] = json!(["packages/*"]);
            manifest["config"] = json!({ "port": 81, "nested": { "a-b": true } });
        }
        self.sandbox.write(&format!("./{directory}/package.json"), manifest.to_string());
    }

    fn create_command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.sandbox.root()).env_clear().envs(&self.environment).stdin(Stdio::null());
        command
    }

    fn filter_variables(&self, mut variables: BTreeMap<String, String>) -> BTreeMap<String, String> {
        let prefixes = || SCRIPT_PREFIXES.iter().chain(MANAGER_PREFIXES.iter().filter(|_| self.runner != Runner::Sh));
        variables.retain(|name, value| prefixes().any(|prefix| name.starts_with(prefix)) && !value.contains(".pnp."));
        variables
    }

    /// Runs the root's `test` script, and returns what the stub received.
    pub fn run_test_script(&self) -> Vec<Invocation> {
        let manifest: Value = serde_json::from_str(&self.sandbox.read("package.json")).unwrap();
        let (program, arguments) = match self.runner {
            Runner::Sh => ("sh", ["-c", manifest["scripts"]["test"].as_str().unwrap()]),
            Runner::Npm => ("npm", ["run", "test"]),
            Runner::Pnpm | Runner::Pnpm10 => ("pnpm", ["run", "test"]),
            Runner::YarnClassic | Runner::YarnBerry => ("yarn", ["run", "test"]),
        };
        self.sandbox.write(".stub-log", "");
        self.create_command(program).args(arguments).output().unwrap();
        let parse_record = |record: &str| {
            let [directory, arguments, variables] = Vec::from_iter(record.split('\u{1}')).try_into().unwrap();
            let variables = variables.split('\0').filter_map(|entry| entry.split_once('='));
            Invocation {
                directory: directory.trim_end_matches('\n').into(),
                arguments: arguments.split_terminator('\0').map(String::from).collect(),
                variables: self.filter_variables(variables.map(|(name, value)| (name.into(), value.into())).collect()),
            }
        };
        self.sandbox.read(".stub-log").split_terminator('\u{2}').map(parse_record).collect()
    }

    /// Returns the calls that vitrace finds for the `test` script of the package in `directory`.
    pub fn find_calls(&self, directory: &str) -> Vec<ScriptCall> {
        let workspace = Workspace::at(self.sandbox.root()).unwrap();
        let directory = workspace.resolve(&self.sandbox.path(directory)).unwrap();
        let package = workspace.package_in(&directory).unwrap().unwrap();
        let reader = ScriptReader::new(&workspace, &package, &self.environment, &[]);
        reader.find_calls("test").into_iter().chain(reader.find_exec_calls()).collect()
    }

    /// Returns what vitrace would start for the package in `directory`, or the construct that it refuses.
    pub fn predict_invocations(&self, directory: &str) -> Result<Vec<Invocation>, String> {
        let convert = |call: ScriptCall| {
            if let Some(unsupported) = call.unsupported {
                return Err(unsupported.construct);
            }
            let mut variables = self.environment.clone();
            variables.extend(call.npm_variables);
            variables.retain(|name, _| !call.variables.contains_key(name));
            variables.extend(call.variables.into_iter().filter_map(|(name, value)| Some((name, value?))));
            Ok(Invocation {
                directory: call.folder,
                arguments: call.arguments.words,
                variables: self.filter_variables(variables),
            })
        };
        self.find_calls(directory).into_iter().map(convert).collect()
    }

    /// Requires that the root's `test` script starts Vitest in the package in `directory`, exactly as predicted.
    #[track_caller]
    pub fn assert_predicted(&self, directory: &str) {
        let mut expected = self.run_test_script();
        expected.retain(|invocation| invocation.directory.starts_with(self.sandbox.path(directory)));
        let context = format!("{:?}: {}", self.runner, self.sandbox.read("package.json"));
        assert!(!expected.is_empty(), "the stub did not run under {context}");
        assert_eq!(self.predict_invocations(directory), Ok(expected), "{context}");
    }
}
