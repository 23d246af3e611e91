//! A running Vitest. It lists its tests and then waits, so that finding out what it selects costs no second process.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, bail};
use futures::future::{LocalBoxFuture, OptionFuture};
use futures::{SinkExt, StreamExt};
use tokio::process::Command;
use tokio::time::timeout;

use super::channel::{self, Connection};
use super::messages::{Listing, Order, Report, Selected, Settings, ToolSettings, WorkerSetup};
use super::output::Output;
use super::{Invocation, RunOptions, environment, inside};
use crate::facts::EnvironmentKind;
use crate::process::{Group, ODD_LOOPBACK, output_pipe, posix, shell_command, spelling_in, write_node_shim};
use crate::transport::Peer;
use crate::transport::log::{Direction, Tap};
use crate::workspace::{Node, Workspace};

/// How long Vitest gets to end by itself once asked to, and to finish printing once it has.
const GRACE: Duration = Duration::from_millis(300);
/// Spares Vitest's main process the garbage collections of a heap that grows from nothing.
const ROOMY_HEAP: &str = "--min-semi-space-size=16";

pub struct Launch {
    group: Group,
    /// Until the reporter has dialled in.
    connecting: Option<LocalBoxFuture<'static, std::io::Result<Connection>>>,
    /// From then until its end.
    reports: Option<Connection>,
    tap: Tap,
    output: Output,
    has_output: bool,
}

#[derive(Debug)]
pub enum LaunchEvent {
    Report(Report),
    /// A worker waits for a debugger at this address.
    Inspector(String),
    /// It comes after the last report.
    Exited(ExitStatus),
}

impl Launch {
    pub fn start(
        workspace: &Workspace,
        node: &Node,
        invocation: &Invocation,
        options: &RunOptions,
    ) -> anyhow::Result<Self> {
        let mut group = Group::new().context("Cannot make a temporary folder and a process group")?;
        let unwritable = "Cannot write to the temporary folder";
        let inside = inside::write(&group).context(unwritable)?;
        let mut arguments = invocation.arguments(options);
        arguments.extend(invocation.cache_arguments(group.scratch()));
        arguments.push(format!("--reporter={}", posix(&inside.reporter)));
        arguments.extend(invocation.empty_config_argument(workspace, group.scratch())?);
        arguments.extend(invocation.get_trailing_arguments());
        let mut variables = environment(invocation, options);
        let [options_name, path_name] = ["NODE_OPTIONS", "PATH"].map(|name| spelling_in(&variables, OsStr::new(name)));
        let hook = format!("--require {}", serde_json::to_string(&inside.tool)?);

        let mut command = match invocation.tool() {
            Some(tool) => {
                let suffix = variables.get(&options_name).map(|text| format!(" {}", text.display()));
                variables.insert(options_name, (hook.clone() + &suffix.unwrap_or_default()).into());
                if let Some(folder) = node.path.parent().filter(|_| options.node.is_some()) {
                    let path = variables.entry(path_name.clone()).or_default();
                    *path = std::env::join_paths([folder.to_owned()].into_iter().chain(std::env::split_paths(path)))?;
                }
                let directory = inside.tool.with_file_name("bin");
                write_node_shim(&directory, &node.path, &hook).context(unwritable)?;
                let path = variables.entry(path_name).or_default();
                *path = std::env::join_paths([directory].into_iter().chain(std::env::split_paths(path)))?;
                shell_command(&tool.line)
            }
            None => {
                let mut command = Command::new(&node.path);
                command.arg(ROOMY_HEAP).args(invocation.node_flags());
                command.args([&inside.start, &invocation.vitest.program()]).args(&arguments);
                command
            }
        };
        let (address, connecting) = channel::listen().context("Cannot open a loopback port")?;
        let settings = Settings {
            address: &address,
            inspector_host: ODD_LOOPBACK.0,
            filters: invocation.setup.call.as_ref().map_or(&[], |call| &call.arguments.filters),
            test_line: options.test_line,
            is_plain: options.environment == EnvironmentKind::Inherited && options.env.is_empty(),
            tool: invocation.tool().map(|_| ToolSettings {
                vitest: &invocation.vitest.folder,
                arguments: &arguments,
                hook: &hook,
            }),
        };
        std::fs::write(&inside.settings, serde_json::to_vec(&settings)?).context(unwritable)?;

        let (output, printed) = output_pipe()?;
        command.current_dir(&invocation.root).env_clear().envs(variables);
        command.stdin(Stdio::null()).stdout(printed.try_clone()?).stderr(printed);
        let program = command.as_std().get_program().display().to_string();
        group.spawn(command).with_context(|| format!("Cannot start {program}"))?;
        Ok(Self {
            group,
            connecting: Some(connecting),
            reports: None,
            tap: Tap::new(Peer::Reporter),
            output: Output::new(output),
            has_output: true,
        })
    }

    /// Waits for the listing. `None` means that Vitest ended first, and [`Self::printed`] says why.
    pub async fn listing(&mut self) -> anyhow::Result<Option<Listing>> {
        Ok(match self.next_report().await? {
            Some(Report::Listing(listing)) => Some(listing),
            _ => None,
        })
    }

    /// The test files that import any of these files.
    pub async fn related(&mut self, files: &[PathBuf]) -> anyhow::Result<Option<Vec<PathBuf>>> {
        self.order(&Order::Related(files)).await;
        Ok(match self.next_report().await? {
            Some(Report::Related(tests)) => Some(tests),
            _ => None,
        })
    }

    /// Narrows the run to these files, and returns what Vitest then selects. Nothing runs until [`Self::proceed`].
    pub(super) async fn select(
        &mut self,
        files: &[PathBuf],
        setup: &WorkerSetup,
    ) -> anyhow::Result<Option<Vec<Selected>>> {
        setup
            .folder
            .iter()
            .try_for_each(|folder| self.group.adopt(folder))
            .context("Cannot write to the temporary folder")?;
        self.order(&Order::Run { files, setup }).await;
        Ok(match self.next_report().await? {
            Some(Report::Selection(selected)) => Some(selected),
            _ => None,
        })
    }

    pub async fn proceed(&mut self, workers: usize) {
        self.order(&Order::Workers(workers)).await;
    }

    /// Makes Vitest skip its remaining tests, run its hooks and its teardown, and exit.
    pub async fn cancel_tests(&mut self) {
        self.order(&Order::Cancel {}).await;
    }

    /// Makes Vitest run the teardown of `globalSetup` without waiting for its workers, and exit.
    pub async fn close_vitest(&mut self) {
        self.order(&Order::Close {}).await;
    }

    /// It is safe to cancel.
    pub async fn next(&mut self) -> anyhow::Result<LaunchEvent> {
        loop {
            let has_reports = self.reports.is_some();
            tokio::select! {
                biased;
                Some(connection) = OptionFuture::from(self.connecting.as_mut()) => {
                    self.connecting = None;
                    self.reports = Some(connection.context("Cannot accept the reporter's connection")?);
                }
                Some(line) = OptionFuture::from(self.reports.as_mut().map(StreamExt::next)) => match line {
                    Some(Ok(line)) => {
                        self.tap.text(Direction::Received, &line);
                        return Ok(LaunchEvent::Report(serde_json::from_str(&line).context("Cannot read a report from Vitest")?));
                    }
                    Some(Err(tokio_util::codec::LinesCodecError::MaxLineLengthExceeded)) => bail!("Vitest sent a report of over 64 MiB"),
                    Some(Err(_)) | None => self.reports = None,
                },
                address = self.output.next_inspector(), if self.has_output => match address {
                    Some(address) => return Ok(LaunchEvent::Inspector(address)),
                    None => self.has_output = false,
                },
                status = self.group.wait(), if !has_reports => return Ok(LaunchEvent::Exited(status?)),
            }
        }
    }

    /// The end of what Vitest printed.
    pub async fn printed(&mut self) -> String {
        let _ = timeout(GRACE, async { while self.output.next_inspector().await.is_some() {} }).await;
        self.output.tail()
    }

    /// Asks Vitest to end, so that it can clean up before [`Self::end`].
    pub async fn ask_to_end(&mut self) {
        self.group.ask_to_end(GRACE).await;
    }

    /// Kills every process of the launch, and fails unless all are seen to be gone.
    pub async fn end(self) -> anyhow::Result<()> {
        self.group.end().await.context("Cannot end Vitest's processes")
    }

    /// A Vitest that has died says so through its next report.
    async fn order(&mut self, order: &Order<'_>) {
        if let Some(reports) = &mut self.reports {
            self.tap.message(Direction::Sent, order);
            let _ = reports.send(serde_json::to_string(order).unwrap_or_default()).await;
        }
    }

    async fn next_report(&mut self) -> anyhow::Result<Option<Report>> {
        loop {
            match self.next().await? {
                LaunchEvent::Report(report) => return Ok(Some(report)),
                LaunchEvent::Exited(_) => return Ok(None),
                LaunchEvent::Inspector(_) => {}
            }
        }
    }
}
