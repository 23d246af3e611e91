//! Turns the editor's `launch` configuration into a replay, or into a test to record.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::rerun_context::RerunContext;
use crate::dap::wire;
use crate::explain;
use crate::facts::EnvironmentKind;
use crate::replay::timeline::Timeline;
use crate::replay::{Replay, store};
use crate::vitest::{RunOptions, Seconds, ToolCommand};
use crate::workspace::Workspace;

/// Editors add fields of their own, so unknown ones are passed over.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Configuration {
    replay: Option<PathBuf>,
    test: Option<PathBuf>,
    cwd: PathBuf,
    root: Option<PathBuf>,
    stop_on_entry: Option<bool>,
    stop_on_failure: bool,
    no_debug: bool,
    test_name: Option<String>,
    #[serde(deserialize_with = "deserialize_number")]
    line: Option<NonZeroU32>,
    project: Option<String>,
    config: Option<PathBuf>,
    script: Option<String>,
    command: Option<String>,
    fixed_env: bool,
    env: BTreeMap<String, String>,
    node: Option<PathBuf>,
    #[serde(deserialize_with = "deserialize_number")]
    timeout: Option<Seconds>,
    watch: Vec<String>,
}

/// Deserializes a number, or a string that contains one: an editor variable such as `${lineNumber}` expands to a string.
fn deserialize_number<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<Option<T>, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let parsed_number = value.as_str().and_then(|text| text.trim().parse().ok()).map(Value::Number);
    T::deserialize(parsed_number.unwrap_or(value)).map(Some).map_err(D::Error::custom)
}

impl Configuration {
    fn read(mut request: wire::Launch) -> anyhow::Result<Self> {
        // An empty answer to a prompt means none. Lua's JSON spells an empty table `[]`, also for an object.
        request.configuration.retain(|_, value| ![Value::Null, json!(""), json!([])].contains(value));
        serde_path_to_error::deserialize(Value::from(request.configuration))
            .context("The launch configuration has a field of the wrong type")
    }

    fn start(&self) -> Start {
        match (self.no_debug, self.stop_on_entry.unwrap_or(self.replay.is_some())) {
            (true, _) => Start::Nowhere,
            _ if self.stop_on_failure => Start::Failure,
            (false, true) => Start::Entry,
            (false, false) => Start::Breakpoint,
        }
    }

    fn into_setting(self, workspace: Workspace, cwd: &Path) -> RerunContext {
        let defaults = RunOptions::default();
        let options = RunOptions {
            test_name: self.test_name,
            test_line: self.line.map(u32::from),
            project: self.project,
            config: self.config.map(|config| cwd.join(config)),
            environment: if self.fixed_env { EnvironmentKind::Fixed } else { defaults.environment },
            script: self.script,
            command: self.command.map(|line| ToolCommand { line, folder: cwd.into() }),
            env: self.env.into_iter().collect(),
            // A bare name is looked for on PATH.
            node: self.node.map(|node| if node.components().count() > 1 { cwd.join(node) } else { node }),
            timeout: self.timeout.map(|seconds| seconds.0),
            ..defaults
        };
        RerunContext { workspace, options, is_own_run: self.test.is_some(), watches: self.watch }
    }
}

pub struct Launch {
    pub rerun_context: RerunContext,
    pub subject: Subject,
    pub start: Start,
}

pub enum Subject {
    Replay(Box<Timeline>),
    Test(PathBuf),
}

/// Where a replay opens.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Entry,
    Breakpoint,
    /// With no failure, as for `Breakpoint`.
    Failure,
    /// The editor runs without debugging, and is only told how the tests went.
    Nowhere,
}

impl Launch {
    /// Does all that needs no breakpoints, so that a wrong path fails the request itself.
    pub fn new(request: wire::Launch, root: Option<&Path>) -> anyhow::Result<Self> {
        let configuration = Configuration::read(request)?;
        let start = configuration.start();
        let cwd = std::env::current_dir()?.join(&configuration.cwd);
        let root = configuration.root.as_ref().map(|root| cwd.join(root)).or(root.map(Path::to_owned));
        let workspace_of = |folder: &Path| root.as_deref().map_or_else(|| Workspace::enclosing(folder), Workspace::at);
        match (&configuration.replay, &configuration.test) {
            (Some(_), Some(_)) => bail!("The launch configuration has both `replay` and `test`. Keep one of them."),
            (None, None) => {
                bail!("The launch configuration needs `test` (a test file) or `replay` (a file, or \"latest\").")
            }
            (Some(path), None) => {
                let is_latest = path == Path::new("latest");
                let path = if is_latest { store::latest(workspace_of(&cwd)?.root())? } else { cwd.join(path) };
                let timeline = Box::new(Timeline::open_lazily(explain::with_failures(Replay::open(&path)?)?)?);
                let home = path.ancestors().find(|folder| folder.ends_with(".vitrace")).and_then(Path::parent);
                let workspace = home.filter(|_| root.is_none()).map_or_else(|| workspace_of(&cwd), Workspace::at)?;
                Ok(Self {
                    rerun_context: configuration.into_setting(workspace, &cwd),
                    subject: Subject::Replay(timeline),
                    start,
                })
            }
            (None, Some(path)) => {
                let path = cwd.join(path);
                let workspace = workspace_of(path.ancestors().find(|above| above.is_dir()).unwrap_or(&cwd))?;
                let path = workspace.resolve(&path)?;
                Ok(Self {
                    rerun_context: configuration.into_setting(workspace, &cwd),
                    subject: Subject::Test(path),
                    start,
                })
            }
        }
    }
}
