//! Finds Node, and checks that a Vitest supports it.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use nodejs_semver::{Range, Version};

use super::VitestPackage;
use crate::facts::{Reason, Refusal};

const ANSWER_WAIT: Duration = Duration::from_secs(20);
const OLDEST_MAJOR: u64 = 26;

#[derive(Clone, Debug)]
pub struct Node {
    pub path: PathBuf,
    version: Shared<BoxFuture<'static, Result<Version, Refusal>>>,
}

impl Node {
    /// The given program, else the `node` on `PATH`. It is asked for its version, and the answer is not waited for.
    pub fn find(given: Option<&Path>) -> Result<Self, Refusal> {
        let name = given.unwrap_or(Path::new("node"));
        let missing = |problem: &str| {
            let message = format!("{} {problem}. Install Node, or name it with --node.", name.display());
            Refusal::new(Reason::NodeMissing, message).with("node", name.to_string_lossy())
        };
        let path = which::which(name).map_err(|_| missing("was not found"))?;
        let mut command = tokio::process::Command::new(&path);
        let answer =
            command.arg("--version").env_remove("NODE_OPTIONS").stdin(Stdio::null()).kill_on_drop(true).output();
        let silent = missing("did not give a Node version");
        let version = async {
            let answer = tokio::time::timeout(ANSWER_WAIT, answer).await.ok().and_then(Result::ok);
            answer.and_then(|answer| Version::parse(String::from_utf8_lossy(&answer.stdout).trim()).ok()).ok_or(silent)
        };
        Ok(Self { path, version: version.boxed().shared() })
    }

    pub async fn version(&self) -> Result<Version, Refusal> {
        self.version.clone().await
    }

    /// Refuses a Node that is too old for vitrace, or older than any that this Vitest supports.
    /// A release between two that Vitest supports is let through.
    pub async fn check_runs(&self, vitest: Option<&VitestPackage>) -> Result<(), Refusal> {
        let version = self.version().await?;
        let refuse = |who: &str, range: &str| {
            let message = format!(
                "{} is Node {version}, and {who} needs {range}. Install a newer Node, or name one with --node.",
                self.path.display()
            );
            Err(Refusal::new(Reason::NodeTooOld, message).with("version", version.to_string()).with("needs", range))
        };
        if version.major() < OLDEST_MAJOR {
            return refuse("vitrace", &format!(">={OLDEST_MAJOR}"));
        }
        if let Some(VitestPackage { version: vitest, node_range: Some(range), .. }) = vitest
            && Range::parse(range).ok().and_then(|range| range.min_version()).is_some_and(|oldest| version < oldest)
        {
            return refuse(&format!("Vitest {vitest}"), range);
        }
        Ok(())
    }
}
