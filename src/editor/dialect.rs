//! What this editor can take, and how it spells lines, columns and paths.
//! Everywhere else, lines and columns count from 1.

use std::path::{Path, PathBuf};

use url::Url;

use crate::dap::wire;

#[derive(Clone, Copy, Default)]
pub struct Dialect {
    lines_from_zero: bool,
    columns_from_zero: bool,
    uses_uris: bool,
    pub shows_types: bool,
    /// Helix 25.07 makes a session its current one only after handling a stop, so it shows nothing for the first.
    pub misses_first_stop: bool,
    /// VS Code opens again, at every stop, each value that was open at the one before.
    pub reopens_values: bool,
}

impl Dialect {
    pub fn of(editor: &wire::Initialize) -> Self {
        Self {
            lines_from_zero: editor.lines_start_at1 == Some(false),
            columns_from_zero: editor.columns_start_at1 == Some(false),
            uses_uris: editor.path_format.as_deref() == Some("uri"),
            shows_types: editor.supports_variable_type == Some(true),
            misses_first_stop: editor.client_id.as_deref() == Some("hx"),
            reopens_values: editor.client_id.as_deref() == Some("vscode"),
        }
    }

    pub fn read_line(self, line: u32) -> u32 {
        line.saturating_add(self.lines_from_zero.into())
    }

    pub fn read_column(self, column: u32) -> u32 {
        column.saturating_add(self.columns_from_zero.into())
    }

    pub fn write_line(self, line: u32) -> u32 {
        line.saturating_sub(self.lines_from_zero.into())
    }

    pub fn write_column(self, column: u32) -> u32 {
        column.saturating_sub(self.columns_from_zero.into())
    }

    pub fn read_path(self, text: &str) -> PathBuf {
        let from_uri = Url::parse(text).ok().filter(|_| self.uses_uris).and_then(|url| url.to_file_path().ok());
        from_uri.unwrap_or_else(|| text.into())
    }

    pub fn write_path(self, path: &Path) -> String {
        let uri = Url::from_file_path(path).ok().filter(|_| self.uses_uris);
        uri.map_or_else(|| path.to_string_lossy().into(), String::from)
    }
}
