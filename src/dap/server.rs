//! js-debug's DAP server, as a process of ours.

use std::fs::{self, File};
use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, BufReader};

use super::{Attach, Error, Session};
use crate::process::{Group, is_needed_to_start, output_pipe};

const START_WAIT: Duration = Duration::from_secs(30);

/// One server can attach to any number of programs. Dropping it kills it and deletes its temp folder.
pub struct Server {
    group: Group,
    address: SocketAddr,
}

impl Server {
    /// Starts the server on a free port of the loopback interface.
    pub async fn start(node: &Path, program: &Path) -> Result<Self, Error> {
        let started = tokio::time::timeout(START_WAIT, Self::spawn(node, program)).await;
        let started = started.unwrap_or_else(|_| Err(io::Error::other(format!("it named no port in {START_WAIT:?}"))));
        started.map_err(|error| Error::Start(format!("{}: {error}", program.display())))
    }

    async fn spawn(node: &Path, program: &Path) -> io::Result<Self> {
        let mut group = Group::new()?;
        let errors = group.scratch().join("stderr");
        let mut command = tokio::process::Command::new(node);
        command.arg(program).args(["0", "127.0.0.1"]).current_dir(group.scratch());
        // js-debug looks for a `node` on PATH, and never deletes what it puts in the temp folder.
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let folders = node.parent().map(Path::to_owned).into_iter().chain(std::env::split_paths(&inherited));
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| is_needed_to_start(name)));
        command.env("PATH", std::env::join_paths(folders).map_err(io::Error::other)?);
        command.envs(["TMPDIR", "TMP", "TEMP"].map(|name| (name, group.scratch())));
        let (output, printed) = output_pipe()?;
        command.stdin(Stdio::null()).stdout(printed).stderr(File::create(&errors)?);
        group.spawn(command)?;
        let mut lines = BufReader::new(output).lines();
        while let Some(line) = lines.next_line().await? {
            if let Some(address) = line.split_once("listening at ").and_then(|(_, address)| address.parse().ok()) {
                tokio::spawn(async move { tokio::io::copy(&mut lines.into_inner(), &mut tokio::io::sink()).await });
                return Ok(Self { group, address });
            }
        }
        let errors = String::from_utf8_lossy(&fs::read(errors)?).into_owned();
        // Node prints the offending line first, which in a bundle is the whole program.
        let said: Vec<_> = errors.lines().filter(|line| (1..300).contains(&line.len())).take(8).collect();
        Err(io::Error::other(format!("it ended without listening. Is it dapDebugServer.js?\n{}", said.join("\n"))))
    }

    /// Attaches as an editor does, with the breakpoints set before the program runs.
    pub async fn attach(&self, attach: &Attach) -> Result<Session, Error> {
        Session::attach(self.address, attach).await
    }

    /// Kills the server, and fails unless it is then seen to be gone.
    pub async fn end(self) -> io::Result<()> {
        self.group.end().await
    }
}
