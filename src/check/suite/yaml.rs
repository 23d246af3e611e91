//! Splits a YAML file into documents and reads each alone, so that a broken one spoils no other.

use std::fs;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_saphyr::{DuplicateKeyPolicy, Location, MessageFormatter, Spanned, UserMessageFormatter};
use unicode_width::UnicodeWidthStr;

use crate::facts::source_lines;

const MAX_BYTES: u64 = 4 << 20;
/// How much of a line is shown on each side of a fault.
const CONTEXT_CHARS: usize = 80;

pub struct Document {
    /// The file, as output names it.
    pub file: String,
    /// The line of the file on which the document's content starts.
    pub line: usize,
    lines_before: usize,
    text: String,
}

/// What is known about a document before its kind is.
#[derive(Default, Deserialize)]
pub struct Head {
    /// A misspelt key must lead to an error, and not make the document somebody else's.
    #[serde(alias = "Kind", alias = "KIND")]
    kind: Option<serde_json::Value>,
    #[serde(default)]
    metadata: serde_json::Value,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "the name is read through `Head`, which also works on a broken manifest")]
pub struct Metadata {
    /// What reports call this manifest.
    name: Option<String>,
    /// For the reader.
    description: Option<String>,
}

/// One value, or a list of them.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected text, or a list of texts")]
#[schemars(inline)]
pub enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> OneOrMany<T> {
    pub fn as_slice(&self) -> &[T] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::Many(many) => many,
        }
    }
}

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

/// Reads a file that a user typed. `shown` is its name in messages.
pub fn read_text(path: &Path, shown: &str) -> Result<String, String> {
    let unreadable = |error| format!("{shown} cannot be read: {error}. It must be a readable file in UTF-8.");
    let metadata = path.metadata().map_err(unreadable)?;
    if !metadata.is_file() || metadata.len() > MAX_BYTES {
        return Err(format!("{shown} is not a regular file of at most 4 MiB. Shorten it, or leave it out."));
    }
    fs::read_to_string(path).map_err(unreadable)
}

/// YAML lets nothing else start a line with `---` or `...`, not even a block scalar, so lines are enough to split on.
pub fn split(file: &str, text: &str) -> Vec<Document> {
    let new = |lines_before| Document { file: file.into(), line: 0, lines_before, text: String::new() };
    let mut documents = Vec::new();
    let mut current = new(0);
    let mut has_started = false;
    for (index, line) in source_lines(text).enumerate() {
        let line = line.trim_start_matches('\u{feff}');
        let after = |marker| line.strip_prefix(marker).filter(|rest| rest.is_empty() || rest.starts_with([' ', '\t']));
        let (start, end) = (after("---"), after("..."));
        if end.is_some() || (start.is_some() && has_started) {
            documents.push(std::mem::replace(&mut current, new(index + usize::from(end.is_some()))));
            has_started = false;
        }
        if end.is_none() {
            let content = start.unwrap_or(line).trim_start();
            if current.line == 0 && !content.is_empty() && !content.starts_with(['#', '%']) {
                current.line = index + 1;
            }
            has_started |= start.is_some() || current.line > 0;
            current.text.extend([line, "\n"]);
        }
    }
    documents.push(current);
    documents.retain(|document| document.line > 0);
    documents
}

impl Document {
    /// Fails only where the document may be a manifest: it is not YAML at all, or it seems to name a kind of ours.
    pub fn head(&self) -> Result<Head, String> {
        self.parse(false).or_else(|fault| {
            let seems_ours =
                self.text.to_ascii_lowercase().lines().any(|line| line.contains("kind") && line.contains("test."));
            if seems_ours { Err(fault) } else { self.parse::<IgnoredAny>(false).map(|_| Head::default()) }
        })
    }

    /// The error names the file and line, and underlines the place.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T, String> {
        self.parse(true)
    }

    /// Other tools' documents may have tags. In ours, a tag is an expression like `!done` that lacks its quotes.
    fn parse<T: DeserializeOwned>(&self, is_ours: bool) -> Result<T, String> {
        let options = serde_saphyr::options! {
            strict_booleans: true,
            duplicate_keys: if is_ours { DuplicateKeyPolicy::Error } else { DuplicateKeyPolicy::LastWins },
            reject_unsupported_tags: is_ours,
            with_snippet: false,
        };
        serde_saphyr::from_str_with_options(&self.text, options).map_err(|error| {
            let problem = UserMessageFormatter.format_message(&error);
            let problem = match &*problem {
                "invalid u32" | "invalid u64" | "invalid usize" => "expected a whole number",
                "expected mapping start" => "expected a mapping of keys to values",
                "expected sequence start" => "expected a list",
                tag if tag.starts_with("unsupported tag") => "text that starts with `!` needs quotes",
                other => other,
            };
            self.fault_at(error.location(), problem)
        })
    }

    /// Underlines the document's `kind`.
    pub fn fault_in_kind(&self, problem: &str) -> String {
        #[derive(Deserialize)]
        struct Kinded {
            kind: Spanned<IgnoredAny>,
        }
        self.fault_at(self.read::<Kinded>().ok().map(|document| document.kind.referenced), problem)
    }

    fn fault_at(&self, place: Option<Location>, problem: &str) -> String {
        let Some(place) = place.filter(|place| place.line() > 0) else {
            return format!("{}:{}: {problem}", self.file, self.line);
        };
        let (line, column) = (place.line() as usize, place.column().max(1) as usize);
        let text = self.text.lines().nth(line - 1).unwrap_or_default().replace('\t', " ");
        let hint =
            if text.contains('\u{a0}') { " (the line holds a no-break space, which is no space in YAML)" } else { "" };
        let before: String = text.chars().take(column - 1).skip(column.saturating_sub(CONTEXT_CHARS)).collect();
        let rest: String = text.chars().skip(column - 1).take(CONTEXT_CHARS).collect();
        let marked: String = rest.chars().take(place.span().len() as usize).collect();
        let underline = " ".repeat(before.width()) + &"^".repeat(marked.width().max(1));
        format!("{}:{}:{column}: {problem}{hint}\n  {before}{rest}\n  {underline}", self.file, self.lines_before + line)
    }
}

impl Head {
    /// The kind, if it is one of ours or looks meant to be.
    pub fn test_kind(&self) -> Option<&str> {
        let kind = self.kind.as_ref()?.as_str()?;
        kind.trim_start().get(..5)?.eq_ignore_ascii_case("test.").then_some(kind)
    }

    pub fn name(&self) -> Option<String> {
        let name = self.metadata.get("name").filter(|name| !name.is_null())?;
        Some(name.as_str().map_or_else(|| name.to_string(), str::to_owned))
    }
}
