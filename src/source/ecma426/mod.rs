//! Judges a source map by ECMA-426. Every error that the standard lets a reader report is a problem here.

mod fields;
mod mappings;

use std::sync::Arc;

use serde_json::Value;
use sourcemap::{SourceMap, Token};
use url::Url;

const MAX_PROBLEMS: usize = 20;

/// A map with no problem. The sections of an index map are joined into one.
#[derive(Debug)]
pub struct ValidMap {
    pub sources: Vec<Source>,
    /// Holds the mappings and names.
    table: SourceMap,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// The `sources` entry, resolved against `sourceRoot` and the map's URL. `None` where the entry is null.
    pub url: Option<Url>,
    pub content: Option<String>,
    /// It is in `ignoreList`.
    pub ignored: bool,
}

/// Both count from 0, and columns are UTF-16 units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mapping<'a> {
    pub generated: Position,
    /// An index into the sources, and the place in that one. `None` for generated code that has no source.
    pub original: Option<(usize, Position)>,
    pub name: Option<&'a str>,
}

/// Reads a map, or says what is wrong with it. `url` is where the map lies; for an inline map, where its script does.
pub fn judge(json: &[u8], url: &Url) -> Result<ValidMap, Vec<String>> {
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let json: Value = serde_json::from_slice(json).map_err(|error| vec![format!("the map is not JSON: {error}")])?;
    let mut decoded = Decoded::default();
    decoded.read(&json, url);
    let Decoded { sources, names, tokens, mut problems, further_problems } = decoded;
    if problems.is_empty() {
        return Ok(ValidMap { sources, table: SourceMap::new(None, tokens, names, Vec::new(), None) });
    }
    if further_problems > 0 {
        problems.push(format!("and {further_problems} more"));
    }
    Err(problems)
}

impl ValidMap {
    /// In generated order.
    pub fn mappings(&self) -> impl Iterator<Item = Mapping<'_>> {
        self.table.tokens().map(Mapping::from)
    }
}

impl<'a> From<Token<'a>> for Mapping<'a> {
    fn from(token: Token<'a>) -> Self {
        let position = |(line, column)| Position { line, column };
        Self {
            generated: position(token.get_dst()),
            original: token.has_source().then(|| (token.get_src_id() as usize, position(token.get_src()))),
            name: token.get_name(),
        }
    }
}

/// What has been read so far, over all sections.
#[derive(Default)]
struct Decoded {
    sources: Vec<Source>,
    names: Vec<Arc<str>>,
    tokens: Vec<sourcemap::RawToken>,
    problems: Vec<String>,
    further_problems: usize,
}

impl Decoded {
    fn report(&mut self, problem: String) {
        if self.problems.len() < MAX_PROBLEMS { self.problems.push(problem) } else { self.further_problems += 1 }
    }
}
