//! Runs a program to its end in a process group of its own, with the run's environment and deadline.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::process::{ExitStatus, Stdio};

use anyhow::{Context, bail};
use tokio::process::Command;
use tokio::time::timeout;

use super::subject::Subject;
use crate::process::Group;
use crate::vitest::environment;

const KEPT_BYTES: u64 = 16 << 10;
const KEPT_LINES: usize = 12;

pub struct Ended {
    pub status: ExitStatus,
    /// The last lines that it printed.
    pub printed: String,
}

/// What the command sets in its environment beats the run's.
pub async fn run(subject: &Subject<'_>, mut command: Command) -> anyhow::Result<Ended> {
    let (options, mut group) = (&subject.request.run, Group::new()?);
    let own: Vec<_> =
        command.as_std().get_envs().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned()))).collect();
    let log = group.scratch().join("output");
    let output = File::create(&log)?;
    command.env_clear().envs(environment(&subject.run.invocation, options)).envs(own);
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
    group.spawn(command).context("It did not start")?;
    let mut log = File::open(log)?;
    let waited = subject.control.cancel.run_until_cancelled(timeout(options.get_step_timeout(), group.wait())).await;
    group.end().await?;
    let Ok(status) = waited.context("It was interrupted.")? else {
        bail!(
            "It was still running at the deadline of {} s. Raise --timeout.",
            options.get_step_timeout().as_secs_f64()
        );
    };

    let start = log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(KEPT_BYTES)))?;
    let mut tail = Vec::new();
    log.read_to_end(&mut tail)?;
    let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&tail)).to_string();
    // A line whose start is gone may hold the end of a secret.
    let lines: Vec<_> = text.lines().skip(usize::from(start > 0)).filter(|line| !line.trim().is_empty()).collect();
    Ok(Ended { status: status?, printed: lines[lines.len().saturating_sub(KEPT_LINES)..].join("\n") })
}

/// `exit code 1`, within a sentence.
pub fn ending(status: ExitStatus) -> String {
    status.code().map_or_else(|| status.to_string(), |code| format!("exit code {code}"))
}
