//! A process group, led by a watchdog that kills it if this process dies first.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, ExitStatus, Stdio};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use tokio::process::{Child, Command};

use super::mark::Mark;
use super::procfs;

/// Leads the group and waits for its standard input to close, which the kernel sees to however we die.
const WATCHDOG: &str = include_str!("watchdog.sh");

pub struct Tree {
    watchdog: process::Child,
    program: Option<Child>,
    mark: Mark,
    is_killed: bool,
}

impl Tree {
    pub fn new(scratch: &Path) -> io::Result<Self> {
        let mark = Mark::new();
        let watchdog = process::Command::new("/bin/sh")
            .args(["-c", WATCHDOG])
            .arg(scratch)
            .arg(mark.text())
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Self { watchdog, program: None, mark, is_killed: false })
    }

    pub fn spawn(&mut self, mut command: Command) -> io::Result<()> {
        self.mark.put_on(&mut command);
        self.program = Some(command.process_group(self.id().as_raw()).spawn()?);
        Ok(())
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.program.as_mut().ok_or(io::ErrorKind::NotFound)?.wait().await
    }

    /// Returns whether they could be asked.
    pub fn ask_to_end(&self) -> bool {
        killpg(self.id(), Signal::SIGTERM).is_ok()
    }

    /// Returns whether any process is still alive.
    pub fn kill(&mut self) -> io::Result<bool> {
        self.kill_group();
        // Until it is reaped, it counts as a member.
        self.program.as_mut().map(Child::try_wait).transpose()?;
        Ok(self.kill_marked() || procfs::group_is_alive(self.id()))
    }

    /// Kills without waiting, unless [`Self::kill`] has seen to it.
    pub fn abandon(&mut self) {
        if !self.is_killed {
            self.kill_group();
            self.kill_marked();
        }
    }

    /// Returns whether there were any.
    fn kill_marked(&self) -> bool {
        self.mark.bearers().into_iter().map(|id| kill(id, Signal::SIGKILL)).filter(Result::is_ok).count() > 0
    }

    fn id(&self) -> Pid {
        Pid::from_raw(self.watchdog.id() as i32)
    }

    /// Signals only while the watchdog is unreaped, since until then nobody else can have the group's id.
    fn kill_group(&mut self) {
        if !std::mem::replace(&mut self.is_killed, true) {
            let _ = killpg(self.id(), Signal::SIGKILL);
            let _ = self.watchdog.wait();
        }
    }
}
