//! Paths in the forms that Node and Vite give them.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

pub trait RealPath {
    /// The canonical path. On Windows it has no `\\?\`, which neither Node's paths nor `cmd` have, however long it is.
    fn real_path(&self) -> io::Result<PathBuf>;
}

impl RealPath for Path {
    fn real_path(&self) -> io::Result<PathBuf> {
        #[expect(clippy::disallowed_methods, reason = "this is its one wrapper")]
        let real = self.canonicalize()?;
        Ok(match real.to_str().and_then(|text| text.strip_prefix(r"\\?\")) {
            Some(rest) if let Some(share) = rest.strip_prefix(r"UNC\") => format!(r"\\{share}").into(),
            Some(rest) if rest.get(1..2) == Some(":") => rest.into(),
            _ => real,
        })
    }
}

/// A path as it is compared with a typed one: with forward slashes, and on Windows in one letter case.
pub fn comparable(path: &str) -> Cow<'_, str> {
    if cfg!(windows) { posix(path).to_lowercase().into() } else { path.into() }
}

/// A path with forward slashes. Only on Windows is a backslash a separator.
pub fn posix(path: &(impl AsRef<Path> + ?Sized)) -> Cow<'_, str> {
    let text = path.as_ref().to_string_lossy();
    if cfg!(windows) && text.contains('\\') { text.replace('\\', "/").into() } else { text }
}

/// A regular expression for a path as the system, Vite, a URL or JSON writes it.
pub fn path_pattern(path: &Path) -> String {
    let spellings = |character: char| match character {
        '/' if cfg!(windows) => r"(?:/|\\{1,2})".into(),
        '/' | 'a'..='z' | 'A'..='Z' | '0'..='9' => character.to_string(),
        _ => {
            let text = character.to_string();
            let in_url: String = text.bytes().map(|byte| format!("%{byte:02X}")).collect();
            format!("(?:{}|{in_url})", regex::escape(&text))
        }
    };
    format!("(?{}:{})", if cfg!(windows) { "i" } else { "" }, posix(path).chars().map(spellings).collect::<String>())
}
