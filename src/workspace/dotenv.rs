//! Reads `.env` text as npm's `dotenv` does. Nothing is expanded unasked, and our own environment is never looked at.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;

/// A quoted value may span lines. Whatever follows its closing quote, other than a comment, makes it a bare value.
static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = ['\'', '"', '`'].map(|quote| format!(r"\s*{quote}(?:\\{quote}|[^{quote}])*{quote}")).join("|");
    let entry = format!(r"(?m)^\s*(?:export\s+)?([A-Za-z0-9_.-]+)(?:\s*=\s*?|:\s+?)({quoted}|[^#\n]+)?\s*(?:#.*)?$");
    Regex::new(&entry).expect("the pattern is fixed")
});

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?:^|[^\\])(\$\{([^{}]+?)(?:(:?[-+])([^{}]*))?\}|\$([A-Za-z_][A-Za-z0-9_]*))";
    Regex::new(pattern).expect("the pattern is fixed")
});
/// Variables may refer to each other in a circle, or double in size at each step.
const MAX_EXPANSIONS: usize = 256;
const MAX_EXPANDED_BYTES: usize = 128 << 10;

/// A line that `dotenv` would pass over or misread. It never holds any of the line's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} {problem}")]
pub struct BadLine {
    pub line: usize,
    problem: &'static str,
}

/// The variables in the order of their first mention, each with its last value. Other lines are passed over.
pub fn parse(text: &str) -> Vec<(String, String)> {
    scan(text).0
}

/// Like [`parse`], but every line must be blank, a comment or part of a well-formed entry.
pub fn parse_strictly(text: &str) -> Result<Vec<(String, String)>, BadLine> {
    let (variables, first_bad_line) = scan(text);
    first_bad_line.map_or(Ok(variables), Err)
}

/// Every value that `dotenv`, Node, Docker or a shell gives a name, with those that a later line overrides.
/// The values of [`parse`] come last.
pub fn readings(text: &str) -> Vec<(String, String)> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
    let assignment = |text: &str| {
        let (name, value) = text.trim_start().split_once('=').filter(|(name, _)| is_name(name))?;
        Some((name.to_owned(), value.to_owned()))
    };
    let lines = || text.split(['\r', '\n']);
    // Docker knows no comment after a value.
    let by_docker =
        lines().filter_map(assignment).filter(|(_, value)| value.contains('#') && !value.starts_with(QUOTES));
    let by_shell = lines().chain([text]).filter_map(shlex::split).flatten().filter_map(|word| assignment(&word));
    by_docker
        .chain(by_shell)
        .chain(lines().chain([text]).flat_map(parse))
        .filter(|(_, value)| !value.is_empty())
        .collect()
}

/// A value as `dotenv-expand` gives it: with `$NAME`, `${NAME}`, `${NAME:-default}` and `${NAME:+other}` replaced.
/// An empty variable counts as unset, and `\$` is a dollar sign.
pub fn expand(value: &str, look_up: impl Fn(&str) -> Option<String>) -> String {
    let (mut value, mut seen) = (value.to_owned(), Vec::new());
    while seen.len() < MAX_EXPANSIONS
        && value.len() < MAX_EXPANDED_BYTES
        && let Some(found) = REFERENCE.captures(&value)
    {
        seen.push(value.clone());
        let group = |index| found.get(index).map_or("", |group| group.as_str());
        let held = look_up(&[group(2), group(5)].concat()).filter(|held| !held.is_empty());
        let replacement = match held {
            None if group(3).ends_with('+') => String::new(),
            Some(held) if !group(3).ends_with('+') && !seen.contains(&held) => held,
            _ => group(4).to_owned(),
        };
        value.replace_range(found.get(1).expect("it is not optional").range(), &replacement);
    }
    value.replace(r"\$", "$")
}

fn scan(text: &str) -> (Vec<(String, String)>, Option<BadLine>) {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let mut variables = IndexMap::new();
    let mut first_fault = None;
    let mut read_to = 0;
    for entry in ENTRY.captures_iter(&text) {
        let (whole, name) = (entry.get_match(), entry.get(1).expect("the name is not optional"));
        let raw = entry.get(2).map_or("", |value| value.as_str().trim());
        first_fault = first_fault
            .or_else(|| stray_line(&text[..whole.start()], read_to))
            .or_else(|| value_fault(raw).map(|problem| (name.start(), problem)));
        variables.insert(name.as_str().to_owned(), unquote(raw));
        read_to = whole.end();
    }
    let bad_line = first_fault
        .or_else(|| stray_line(&text, read_to))
        .map(|(offset, problem)| BadLine { line: text[..offset].matches('\n').count() + 1, problem });
    (variables.into_iter().collect(), bad_line)
}

/// The offset of the first line after `from` that is neither blank nor a comment.
fn stray_line(text: &str, mut from: usize) -> Option<(usize, &'static str)> {
    for line in text[from..].split_inclusive('\n') {
        if !line.trim().is_empty() && !line.trim_start().starts_with('#') {
            return Some((from, "is not NAME=VALUE. Correct it, or start it with # to make it a comment"));
        }
        from += line.len();
    }
    None
}

fn value_fault(raw: &str) -> Option<&'static str> {
    if raw.contains('\0') {
        Some("holds a NUL character, which no variable can. Remove it")
    } else if raw.starts_with(QUOTES) && inside_quotes(raw).is_none() {
        Some("has a value that starts with a quote and does not end with it. Close the quote")
    } else {
        None
    }
}

const QUOTES: [char; 3] = ['\'', '"', '`'];

fn inside_quotes(raw: &str) -> Option<&str> {
    QUOTES.iter().find_map(|&quote| raw.strip_prefix(quote)?.strip_suffix(quote))
}

fn unquote(raw: &str) -> String {
    let value = inside_quotes(raw).unwrap_or(raw);
    if raw.starts_with('"') { value.replace("\\n", "\n").replace("\\r", "\r") } else { value.to_owned() }
}
