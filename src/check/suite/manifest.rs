//! What all kinds of manifest share: the keys of a run, and the environment from the files beside them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::future::LocalBoxFuture;

use super::{Findings, yaml};
use crate::capture::Control;
use crate::facts::EnvironmentKind;
use crate::vitest::RunOptions;
use crate::workspace::{Workspace, dotenv};

pub trait Manifest {
    /// An error, such as a refusal, fails this manifest alone.
    fn run<'a>(&'a self, context: &'a ManifestContext) -> LocalBoxFuture<'a, anyhow::Result<Findings>>;
}

/// What the command line says about every run. It beats what a manifest says.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub environment: Option<EnvironmentKind>,
    pub script: Option<String>,
    pub env: Vec<(String, String)>,
    pub reveal: Vec<String>,
    pub timeout: Option<Duration>,
    pub node: Option<PathBuf>,
    pub adapter: Option<PathBuf>,
}

/// Where and how one manifest runs.
pub struct ManifestContext<'a> {
    pub workspace: &'a Workspace,
    /// The manifest's real folder, which its paths are relative to.
    pub folder: &'a Path,
    pub overrides: &'a Overrides,
    pub control: Control,
}

impl ManifestContext<'_> {
    /// Puts the `.env` files beneath a manifest's own options, and the command line over them.
    pub fn complete(&self, own: RunOptions) -> anyhow::Result<RunOptions> {
        let mut env = Vec::new();
        // Python users have a folder named `.env`.
        for path in [".env", ".env.local"].map(|name| self.folder.join(name)).iter().filter(|path| path.is_file()) {
            let shown = self.workspace.relative(path);
            let text = yaml::read_text(path, &shown).map_err(anyhow::Error::msg)?;
            env.extend(dotenv::parse_strictly(&text).map_err(|bad| anyhow::anyhow!("{shown}: {bad}."))?);
        }
        // A bare name is looked up on `PATH`.
        let node = own.node.map(|node| if node.components().count() > 1 { self.folder.join(node) } else { node });
        let script = self.overrides.script.clone().or(own.script);
        let environment = self.overrides.environment.unwrap_or(own.environment.for_script(script.as_deref()));
        Ok(RunOptions {
            environment,
            script: script.filter(|_| environment != EnvironmentKind::Fixed),
            env: [env, own.env, self.overrides.env.clone()].concat(),
            reveal: [own.reveal, self.overrides.reveal.clone()].concat(),
            timeout: self.overrides.timeout.or(own.timeout),
            node: self.overrides.node.clone().or(node),
            config: own.config.map(|config| self.folder.join(config)),
            ..own
        })
    }
}

/// Declares a kind of manifest: its own keys, then those of a run, which `run_options` reads.
///
/// `#[serde(flatten)]` cannot do this, since it lets unknown keys through and loses the places of errors.
macro_rules! manifest_kind {
    ($(#[$attribute:meta])* struct $name:ident = $kind:literal { $($own_keys:tt)* }) => {
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields, rename_all = "camelCase")]
        $(#[$attribute])*
        pub struct $name {
            #[serde(rename = "kind")]
            #[schemars(extend("const" = $kind))]
            _kind: String,
            #[serde(rename = "metadata")]
            _metadata: Option<super::yaml::Metadata>,
            $($own_keys)*
            /// Runs only the tests whose name, `a > b`, contains this plain text.
            test_name: Option<String>,
            /// Of a folder of tests, runs only these kinds.
            #[serde(default)]
            test_kinds: Vec<crate::workspace::layout::Kind>,
            /// Runs only in this Vitest project.
            project: Option<String>,
            /// Uses this config, with its folder as the Vitest root.
            config: Option<std::path::PathBuf>,
            /// Inherits the variables of whoever runs the suite, and follows the package's script.
            #[serde(default)]
            inherit_env: bool,
            /// Takes variables and Vitest's flags from this script of the package. It implies `inheritEnv`.
            script: Option<String>,
            /// Starts Vitest through this tool, in the manifest's folder.
            command: Option<String>,
            /// Variables for the run. They beat `.env` and `.env.local`.
            #[serde(default)]
            #[schemars(extend("additionalProperties" = { "type": ["string", "number", "boolean"] }))]
            env: indexmap::IndexMap<String, String>,
            /// The names of variables whose values are not redacted.
            #[serde(default)]
            reveal: super::yaml::OneOrMany<String>,
            /// The deadline for each test file, in seconds.
            timeout: Option<crate::vitest::Seconds>,
            /// The Node to run Vitest with.
            node: Option<std::path::PathBuf>,
            /// The most test files that run at once.
            jobs: Option<std::num::NonZeroUsize>,
            /// Further arguments for Vitest.
            #[serde(default)]
            vitest_args: Vec<String>,
        }

        impl $name {
            pub const KIND: &str = $kind;

            fn run_options(&self, context: &super::manifest::ManifestContext) -> anyhow::Result<crate::vitest::RunOptions> {
                let defaults = crate::vitest::RunOptions::default();
                context.complete(crate::vitest::RunOptions {
                    test_name: self.test_name.clone(),
                    test_line: None,
                    kinds: self.test_kinds.clone(),
                    project: self.project.clone(),
                    config: self.config.clone(),
                    environment: match self.inherit_env {
                        true => crate::facts::EnvironmentKind::Inherited,
                        false => crate::facts::EnvironmentKind::Fixed,
                    },
                    script: self.script.clone(),
                    command: self.command.clone().map(|line| crate::vitest::ToolCommand { line, folder: context.folder.into() }),
                    env: self.env.clone().into_iter().collect(),
                    reveal: self.reveal.as_slice().to_vec(),
                    timeout: self.timeout.map(|seconds| seconds.0),
                    node: self.node.clone(),
                    jobs: self.jobs.map_or(defaults.jobs, usize::from),
                    vitest_args: self.vitest_args.clone(),
                })
            }
        }
    };
}
pub(super) use manifest_kind;
