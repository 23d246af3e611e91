//! Starting a shell or a browser, and reading what a program prints.

use std::io::{self, PipeWriter, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::{ChildStdout, Command};

/// The words before a line for the system's shell.
pub const SHELL: &[&str] = &["sh", "-c"];
/// Whether that shell is `cmd`, and not a POSIX one.
pub const HAS_CMD: bool = false;

const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
/// An opener that fails does so at once. One that works may live as long as the browser.
const OPENER_PATIENCE: Duration = Duration::from_secs(2);

pub fn shell_command(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}

/// One word of a line for that shell.
pub fn quote_word(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into()
}

/// Writes a `node` in `directory` that runs `node_path`, and restores `option` if a script has replaced `NODE_OPTIONS`.
pub fn write_node_shim(directory: &Path, node_path: &Path, option: &str) -> io::Result<()> {
    let (option, node_path) = (quote_word(option), quote_word(&node_path.to_string_lossy()));
    let directory_entry = quote_word(&format!("{}:", directory.display()));
    // `node_path` can be a version manager's shim that searches `PATH`, and so executes this script again.
    let code = format!(
        "#!/bin/sh\n\
         if [ \"$VITRACE_SHIM_PID\" = $$ ]; then PATH=${{PATH#*{directory_entry}}}; exec node \"$@\"; fi\n\
         export VITRACE_SHIM_PID=$$\n\
         case $NODE_OPTIONS in *{option}*) ;; *) export NODE_OPTIONS={option}\"${{NODE_OPTIONS+ $NODE_OPTIONS}}\" ;; esac\n\
         exec {node_path} \"$@\"\n"
    );
    std::fs::create_dir_all(directory)?;
    let mut file = std::fs::File::options().write(true).create_new(true).mode(0o700).open(directory.join("node"))?;
    file.write_all(code.as_bytes())
}

pub fn output_pipe() -> io::Result<(ChildStdout, PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    Ok((ChildStdout::from_std(OwnedFd::from(reader).into())?, writer))
}

pub async fn open_in_browser(page: &Path) -> Result<(), String> {
    let mut command = Command::new(OPENER);
    command.arg(page).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    match tokio::time::timeout(OPENER_PATIENCE, command.status()).await {
        Ok(Err(error)) => Err(format!("{OPENER}: {error}")),
        Ok(Ok(status)) if !status.success() => Err(format!("{OPENER}: {status}")),
        _ => Ok(()),
    }
}

/// Runs the main work with a stack of 8 MiB, which the main thread has here.
pub fn with_usual_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    work()
}
