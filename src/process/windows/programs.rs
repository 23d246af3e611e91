//! Starting a shell or a browser, and reading what a program prints.

use std::io::{self, PipeWriter};
use std::os::windows::io::OwnedHandle;
use std::path::Path;
use std::{panic, thread};

use tokio::process::{ChildStdout, Command};

/// The words before a line for the system's shell.
pub const SHELL: &[&str] = &["cmd", "/d", "/s", "/c"];
/// Whether that shell is `cmd`, and not a POSIX one.
pub const HAS_CMD: bool = true;

/// As npm does it: with `/s`, `cmd` drops the outer quotes and leaves the rest as it is.
pub fn shell_command(line: &str) -> Command {
    let mut command = Command::new(std::env::var_os("ComSpec").unwrap_or_else(|| SHELL[0].into()));
    command.args(&SHELL[1..]).raw_arg(format!("\"{line}\""));
    command
}

/// One word of a line for that shell, by the rules that programs split their arguments by.
pub fn quote_word(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || r"-_=./\:".contains(c)) {
        return word.into();
    }
    let (mut quoted, mut backslashes) = (String::new(), 0);
    for c in word.chars() {
        match c {
            // A doubled quote leaves `cmd` within quotes too.
            '"' => quoted += &format!("{}\"\"", r"\".repeat(backslashes)),
            // `cmd` expands variables even within quotes.
            '%' => quoted += &format!("{}\"^%\"", r"\".repeat(backslashes)),
            c => quoted.push(c),
        }
        backslashes = if c == '\\' { backslashes + 1 } else { 0 };
    }
    format!("\"{quoted}{}\"", r"\".repeat(backslashes))
}

/// Writes nothing: a `node.cmd` would pass every argument through `cmd` again, and so change some.
pub fn write_node_shim(
    _directory: &std::path::Path,
    _node_path: &std::path::Path,
    _option: &str,
) -> std::io::Result<()> {
    Ok(())
}

pub fn output_pipe() -> io::Result<(ChildStdout, PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    Ok((ChildStdout::from_std(OwnedHandle::from(reader).into())?, writer))
}

pub async fn open_in_browser(page: &Path) -> Result<(), String> {
    open::that_detached(page).map_err(|error| error.to_string())
}

/// Runs the main work with a stack of 8 MiB, for which the limits on nesting are set. The main thread has 1 MiB.
pub fn with_usual_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work).expect("a thread can start");
        thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}
