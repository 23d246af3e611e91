//! What the user can say about a run.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::facts::{EnvironmentKind, Reason, Refusal};
use crate::workspace::layout::Kind;

/// How long a run with no `timeout` may make no progress.
pub const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Debug)]
pub struct RunOptions {
    /// Runs only the tests whose full name, `a > b`, contains this plain text.
    pub test_name: Option<String>,
    /// Runs only the test or suite at this line of the one test file.
    pub test_line: Option<u32>,
    pub project: Option<String>,
    pub config: Option<PathBuf>,
    /// The kinds of test file to take from a folder. Empty means all.
    pub kinds: Vec<Kind>,
    pub environment: EnvironmentKind,
    /// The package's script to take variables and Vitest's flags from. By default it is the first that selects the test.
    pub script: Option<String>,
    /// A tool that starts Vitest itself, in place of any script or config that vitrace would choose.
    pub command: Option<ToolCommand>,
    /// Added to the environment. A later value beats an earlier one, and all beat the script's.
    pub env: Vec<(String, String)>,
    /// The names of variables whose values are not redacted.
    pub reveal: Vec<String>,
    /// The deadline for each test file. With `None`, a run ends once it has made no progress for 120 s.
    pub timeout: Option<Duration>,
    pub node: Option<PathBuf>,
    /// The most test files that run at once, over all Vitest roots.
    pub jobs: usize,
    pub vitest_args: Vec<String>,
}

/// A line for the shell, and the folder to run it in.
#[derive(Clone, Debug)]
pub struct ToolCommand {
    pub line: String,
    pub folder: PathBuf,
}

impl RunOptions {
    /// Returns the timeout of a step that reports no progress, such as loading a config.
    pub(crate) fn get_step_timeout(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_IDLE_TIMEOUT)
    }

    /// Refuses a Vitest argument that would take the run away from its plan.
    pub(super) fn check(&self) -> Result<(), Refusal> {
        if self.script.is_some() && self.environment == EnvironmentKind::Fixed {
            return Err(Refusal::new(
                Reason::Usage,
                "The fixed environment takes nothing from a script. Leave out one of the two.",
            ));
        }
        if self.command.is_some() && (self.script.is_some() || self.config.is_some()) {
            let message = "A command chooses its own config and variables. Leave out the script and the config.";
            return Err(Refusal::new(Reason::Usage, message));
        }
        for name in self.vitest_args.iter().filter_map(|argument| argument.split('=').next()) {
            let problem = match name {
                "--config" | "-c" | "--root" | "-r" => {
                    "would change the Vitest root. Give --config FILE before the `--`, and its folder is the root"
                }
                "--watch" | "-w" | "--standalone" => "would keep Vitest from ending. Leave it out",
                _ => continue,
            };
            return Err(Refusal::new(Reason::Usage, format!("{name} after `--` {problem}.")).with("argument", name));
        }
        Ok(())
    }
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            test_name: None,
            test_line: None,
            project: None,
            config: None,
            kinds: Vec::new(),
            environment: EnvironmentKind::Inherited,
            script: None,
            command: None,
            env: Vec::new(),
            reveal: Vec::new(),
            timeout: None,
            node: None,
            jobs: std::thread::available_parallelism().map_or(1, usize::from),
            vitest_args: Vec::new(),
        }
    }
}

/// A deadline as the user gives it.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(inline, with = "f64", extend("minimum" = 0.001))]
pub struct Seconds(pub Duration);

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let is_sane = (0.001..=1e7).contains(&seconds);
        is_sane.then(|| Self(Duration::from_secs_f64(seconds))).ok_or("expected seconds from 0.001 to 10000000")
    }
}

impl FromStr for Seconds {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().unwrap_or(f64::NAN).try_into()
    }
}
