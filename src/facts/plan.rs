//! How some test files are run, and why that way.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub files: Vec<String>,
    /// The working folder of the run.
    pub vitest_root: String,
    pub vitest_root_reason: RootReason,
    pub root_claim: RootClaim,
    /// The names of the config files in the Vitest root, in Vitest's order of preference.
    pub vitest_config_files: Vec<String>,
    /// Folders, dangling links and outside links that are named like a config.
    pub skipped_config_files: Vec<String>,
    pub vitest_version: String,
    /// The real folder of the Vitest package.
    pub vitest_path: String,
    /// The projects that select the files.
    pub projects: Vec<String>,
    /// The browsers and pools outside Node that run the files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runtimes: Vec<String>,
    /// The command that runs these files by hand from the Vitest root, with no debugger.
    pub argv: Vec<String>,
    /// The same as a line for a POSIX shell in the workspace, with the run's environment.
    #[serde(default)]
    pub command: String,
    /// The names in the run's environment. Values are never recorded.
    pub env: Vec<String>,
    #[serde(default)]
    pub environment: EnvironmentKind,
    /// The command that started Vitest, where that is another tool's: from `--command`, or from the script.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// The package's script that gave the run its variables and Vitest's flags.
    #[serde(default)]
    pub script: Option<String>,
    /// The `package.json` of that script.
    #[serde(default)]
    pub script_file: Option<String>,
    /// The names in `env` that the script sets or loads.
    #[serde(default)]
    pub script_env: Vec<String>,
    /// In a replay: the seed with which Vitest shuffled files or tests, if it did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<serde_json::Number>,
}

/// What a run's environment starts from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum EnvironmentKind {
    /// All of the user's variables, and then the script's.
    Inherited,
    /// The user's `CI` and a short list that holds no credential, and then the script's variables.
    Restricted,
    /// That list, `CI=true` and `NODE_ENV=test`. No script is read.
    #[default]
    Fixed,
}

impl EnvironmentKind {
    /// Naming a script leaves a fixed environment that is only the default.
    pub(crate) fn for_script(self, script: Option<&str>) -> Self {
        if self == Self::Fixed && script.is_some() { Self::Inherited } else { self }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RootReason {
    #[default]
    NoConfig,
    RootConfig,
    RootClaim,
    NearestConfig,
    RootFallback,
    GivenConfig,
    PackageScript,
}

/// What the workspace's own Vitest said when asked whether it selects the test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RootClaim {
    #[default]
    NotApplicable,
    SelectedOnce,
    NotSelected,
    SeveralProjects,
    ListingFailed,
}
