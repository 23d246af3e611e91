//! What every command needs: the common flags, standard output and the signal to stop.

use std::cell::OnceCell;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Serializer;
use serde_json::ser::Formatter;
use tokio_util::sync::CancellationToken;

use super::signals::{self, Prints};
use crate::facts::{Refusal, printable};
use crate::process::RealPath;
use crate::replay::{Replay, store};
use crate::workspace::Workspace;

pub struct Context {
    pub json: bool,
    root: Option<PathBuf>,
    interrupt: OnceCell<CancellationToken>,
    prints: Prints,
}

impl Context {
    pub fn new(json: bool, root: Option<PathBuf>) -> Self {
        Self { json, root, interrupt: OnceCell::new(), prints: Prints::default() }
    }

    pub fn workspace(&self) -> Result<Workspace, Refusal> {
        self.root.as_deref().map_or_else(|| Workspace::enclosing(Path::new(".")), Workspace::at)
    }

    /// Opens the named replay, else the workspace's latest.
    pub fn open_replay(&self, path: Option<&Path>) -> Result<Replay, Refusal> {
        match path {
            // A refusal names the path as it was given.
            Some(path) => Replay::open(path).map(|mut replay| {
                replay.path = path.real_path().unwrap_or(replay.path);
                replay
            }),
            None => {
                let workspace = self.workspace()?;
                Replay::open(&store::latest(workspace.root())?)
                    .map_err(|refusal| workspace.with_relative_paths(refusal))
            }
        }
    }

    /// From the first call on, Ctrl-C, SIGTERM and SIGHUP cancel this token and no longer kill the process.
    pub fn interrupt(&self) -> CancellationToken {
        // If nothing can listen, a signal kills the process, and each group's watchdog cleans up.
        self.interrupt.get_or_init(|| signals::listen(self.prints.clone()).unwrap_or_default()).clone()
    }

    pub fn was_interrupted(&self) -> bool {
        self.interrupt.get().is_some_and(CancellationToken::is_cancelled)
    }

    /// Writes to standard output, dropping styles unless it is a terminal. A closed pipe is no error.
    pub fn print(&self, write: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>) -> anyhow::Result<()> {
        self.prints.during(|| to_stream(anstream::stdout().lock(), write))
    }

    /// Prints a command's result: the document with `--json`, else what `write` says of it.
    pub fn answer(
        &self,
        document: &impl Serialize,
        write: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        if self.json { self.print_json(document) } else { self.print(write) }
    }

    pub fn print_json(&self, document: &impl Serialize) -> anyhow::Result<()> {
        let write = |out: &mut dyn Write| {
            document.serialize(&mut Serializer::with_formatter(&mut *out, TerminalSafe)).map_err(io::Error::from)?;
            Ok(writeln!(out)?)
        };
        self.prints.during(|| to_stream(io::stdout().lock(), write))
    }
}

/// Writes a message to standard error. If that fails, there is nowhere left to say so.
pub fn tell(message: &str) {
    message.lines().for_each(|line| _ = writeln!(io::stderr(), "{}", printable(line)));
}

fn to_stream(stream: impl Write, write: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, stream);
    match write(&mut out).and_then(|()| Ok(out.flush()?)) {
        Err(error) if error.downcast_ref().is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe) => Ok(()),
        outcome => outcome,
    }
}

/// Also escapes the characters that JSON allows as they are, but that could drive a terminal.
struct TerminalSafe;

impl Formatter for TerminalSafe {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, mut text: &str) -> io::Result<()> {
        let is_unsafe = |&(_, c): &(usize, char)| c > '~' && printable(c.encode_utf8(&mut [0; 4])).is_ascii();
        if !text.is_ascii() || text.contains('\x7f') {
            while let Some((at, c)) = text.char_indices().find(is_unsafe) {
                write!(out, "{}\\u{:04x}", &text[..at], c as u32)?;
                text = &text[at + c.len_utf8()..];
            }
        }
        out.write_all(text.as_bytes())
    }

    fn write_raw_fragment<W: Write + ?Sized>(&mut self, out: &mut W, json: &str) -> io::Result<()> {
        self.write_string_fragment(out, json)
    }
}
