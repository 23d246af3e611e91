//! The text that a report quotes.

use std::collections::HashMap;

use crate::facts::source_lines;
use crate::replay::Replay;

/// A replay's sources, split into lines.
pub struct Sources<'a>(HashMap<&'a str, Vec<&'a str>>);

impl<'a> Sources<'a> {
    pub fn of(replay: &'a Replay) -> Self {
        let lines = |text: &'a str| source_lines(text).collect();
        Self(replay.sources.iter().map(|(file, text)| (file.as_str(), lines(text))).collect())
    }

    pub fn line(&self, file: &str, line: u32) -> Option<&'a str> {
        self.0.get(file)?.get(line.checked_sub(1)? as usize).copied()
    }
}
