//! The traffic log: a line of JSON for each protocol message, written at once so that it survives a hang or a crash.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

use serde::Serialize;
use serde_json::{Value, json};

use super::json::{LoneSurrogate, parse};
use super::summary::{Peer, Summary};
use crate::facts::{Reason, Redactor, Refusal};

const VARIABLE: &str = "VITRACE_LOG";
/// How the first line of each process starts.
const START: &str = r#"{"vitraceLog":"#;

static LOG: OnceLock<Log> = OnceLock::new();

struct Log {
    file: File,
    opened: Instant,
    connections: AtomicU32,
    /// The secrets of every run so far. `None` before the first.
    redactor: Mutex<Option<Redactor>>,
}

/// Opens the file that `VITRACE_LOG` names, if any. It is appended to, since an editor may start several adapters.
pub fn start() -> Result<(), Refusal> {
    let Some(path) = std::env::var_os(VARIABLE).filter(|path| !path.is_empty()) else { return Ok(()) };
    let file = open(path.as_ref()).map_err(|error| {
        let message = format!("Cannot write the log {}: {error}. Set {VARIABLE} to another file.", path.display());
        Refusal::new(Reason::OutputRefused, message)
    })?;
    LOG.get_or_init(|| Log { file, opened: Instant::now(), connections: 0.into(), redactor: None.into() });
    Ok(())
}

fn open(path: &Path) -> io::Result<File> {
    if path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) {
        let mut start = Vec::new();
        File::open(path)?.take(START.len() as u64).read_to_end(&mut start)?;
        if start != START.as_bytes() {
            return Err(io::Error::other("it holds something else"));
        }
    }
    let mut file = File::options().append(true).create(true).open(path)?;
    let first = json!({
        "vitraceLog": env!("CARGO_PKG_VERSION"),
        "pid": std::process::id(),
        "time": jiff::Timestamp::now().to_string(),
        "os": std::env::consts::OS,
        "arch": std::env::consts::ARCH,
    });
    file.write_all(format!("{first}\n").as_bytes())?;
    Ok(file)
}

/// Hides these secrets too, from now on.
pub fn add_secrets(redactor: &Redactor) {
    if let Some(log) = LOG.get() {
        log.redactor.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_default().extend(redactor);
    }
}

/// Logs the messages of one connection. It does nothing unless the log was started.
#[derive(Clone, Copy)]
pub struct Tap {
    peer: Peer,
    connection: u32,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Sent,
    Received,
}

impl Tap {
    pub fn new(peer: Peer) -> Self {
        Self { peer, connection: LOG.get().map_or(0, |log| log.connections.fetch_add(1, Ordering::Relaxed) + 1) }
    }

    pub fn text(self, direction: Direction, json: impl AsRef<[u8]>) {
        let json = json.as_ref();
        self.write(direction, || parse(json, LoneSurrogate::Replace).map_err(|_| json.len()));
    }

    pub fn message(self, direction: Direction, message: &impl Serialize) {
        self.write(direction, || serde_json::to_value(message).map_err(|_| 0));
    }

    /// `read` fails with the length of what is no JSON.
    fn write(self, direction: Direction, read: impl FnOnce() -> Result<Value, usize>) {
        let Some(log) = LOG.get() else { return };
        let read = read();
        // The lock also keeps the lines of several threads apart.
        let redactor = log.redactor.lock().unwrap_or_else(PoisonError::into_inner);
        let message = match read {
            Ok(message) => Summary { peer: self.peer, redactor: redactor.as_ref() }.of(&message),
            Err(length) => json!(format!("<{length} bytes of unreadable JSON>")),
        };
        let line = json!({
            "ms": log.opened.elapsed().as_millis() as u64,
            "pid": std::process::id(),
            "peer": self.peer,
            "connection": self.connection,
            "direction": direction,
            "message": message,
        });
        // A full disk must not change how the run ends.
        let _ = (&log.file).write_all(format!("{line}\n").as_bytes());
    }
}
