//! Reads what Vitest prints: the end of it for error messages, and the address of each worker's inspector.

use std::sync::LazyLock;

use regex::bytes::Regex;
use tokio::io::AsyncReadExt;
use tokio::process::ChildStdout;

use crate::process::ODD_LOOPBACK;

const KEPT_BYTES: usize = 16 << 10;

/// Only workers spell their host this way. See `inspector.js`.
static INSPECTOR: LazyLock<Regex> = LazyLock::new(|| {
    let host = regex::escape(ODD_LOOPBACK.0);
    Regex::new(&format!(r"(?-u)Debugger listening on ws://{host}:(\d+/[0-9a-f-]{{36}})")).expect("a valid pattern")
});

/// A line of a stack that lies in vitrace's own JavaScript, which is never where the user's fault is.
static OWN_FRAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:at|❯) .*(?:vitrace:\w+:\d|node_modules[/\\]vitrace[/\\]|[/\\]vitrace-recorder-)")
        .expect("a valid pattern")
});

pub(super) struct Output {
    pipe: ChildStdout,
    tail: Vec<u8>,
    /// No address is left to find before this offset of the tail.
    searched: usize,
    is_cut: bool,
}

impl Output {
    pub fn new(pipe: ChildStdout) -> Self {
        Self { pipe, tail: Vec::new(), searched: 0, is_cut: false }
    }

    /// Reads on to the next inspector's address. `None` means that all writers are gone. It is safe to cancel.
    pub async fn next_inspector(&mut self) -> Option<String> {
        loop {
            if let Some(address) = INSPECTOR.captures_at(&self.tail, self.searched).and_then(|found| found.get(1)) {
                self.searched = address.end();
                return Some(format!("ws://{}:{}", ODD_LOOPBACK.1, String::from_utf8_lossy(address.as_bytes())));
            }
            let excess = self.tail.len().saturating_sub(KEPT_BYTES);
            self.tail.drain(..excess);
            self.searched = self.searched.saturating_sub(excess);
            self.is_cut |= excess > 0;
            self.tail.reserve(KEPT_BYTES);
            if self.pipe.read_buf(&mut self.tail).await.unwrap_or(0) == 0 {
                return None;
            }
        }
    }

    /// The last lines, without styles, our own frames and the inspector's chatter, which holds its secret path.
    pub fn tail(&self) -> String {
        let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&self.tail)).to_string();
        let is_chatter = |line: &str| {
            line.contains("Debugger ")
                || line.contains("For help, see: https://nodejs.org")
                || OWN_FRAME.is_match(line.as_bytes())
        };
        // A line whose start is gone may hold the end of a secret.
        let lines =
            text.lines().skip(usize::from(self.is_cut)).filter(|line| !is_chatter(line) && !line.trim().is_empty());
        lines.collect::<Vec<_>>().join("\n")
    }
}
