//! Pattern matching and pathname expansion. In a pattern, a backslash makes the next character literal.

use std::path::Path;

use brush_parser::pattern::{pattern_has_glob_metacharacters, pattern_to_regex_str};
use regex::Regex;

use crate::vitest::script::unknown::find_construct;

pub fn escape_pattern(text: &str) -> String {
    let escape = |character: char| r"\*?[]!^-".contains(character).then_some('\\').into_iter().chain([character]);
    text.chars().flat_map(escape).collect()
}

pub fn has_wildcard(pattern: &str) -> bool {
    pattern.contains(['*', '?', '[']) && pattern_has_glob_metacharacters(pattern, false)
}

fn unescape_pattern(pattern: &str) -> String {
    let mut characters = pattern.chars();
    std::iter::from_fn(|| {
        characters.next().map(|first| if first == '\\' { characters.next().unwrap_or(first) } else { first })
    })
    .collect()
}

/// Returns a regular expression that matches a whole string, or the construct that prevents it.
pub fn compile_pattern(pattern: &str) -> Result<Regex, String> {
    if let Some(construct) = find_construct(pattern) {
        return Err(construct);
    }
    let regex =
        pattern_to_regex_str(pattern, false).ok().and_then(|regex| Regex::new(&format!("(?s)^(?:{regex})$")).ok());
    regex.ok_or_else(|| "an unsupported pattern".into())
}

/// The error is the construct that makes the result unknown.
pub fn matches_pattern(pattern: &str, text: &str) -> Result<bool, String> {
    match find_construct(text) {
        _ if pattern == "*" => Ok(true),
        Some(construct) => Err(construct),
        None => Ok(compile_pattern(pattern)?.is_match(text)),
    }
}

/// Returns the sorted paths that match `pattern` from `directory`. With `has_globstar`, `**` matches any depth.
pub fn expand_pathnames(pattern: &str, directory: &Path, has_globstar: bool) -> Result<Vec<String>, String> {
    let mut paths = vec![String::new()];
    let mut segments = pattern.split('/').peekable();
    while let Some(segment) = segments.next() {
        let separator = if segments.peek().is_some() { "/" } else { "" };
        if segment == "**" && has_globstar && !separator.is_empty() {
            let mut index = 0;
            while let Some(parent) = paths.get(index).cloned() {
                let children = list_directory(&directory.join(&parent)).filter(|name| !name.starts_with('.'));
                let is_directory = |path: &String| directory.join(path).symlink_metadata().is_ok_and(|it| it.is_dir());
                paths.extend(children.map(|name| parent.clone() + &name).filter(is_directory).map(|path| path + "/"));
                index += 1;
            }
        } else if has_wildcard(segment) {
            let regex = compile_pattern(segment)?;
            let is_match = |name: &String| regex.is_match(name) && (!name.starts_with('.') || segment.starts_with('.'));
            let expand = |parent: &String| {
                let names = list_directory(&directory.join(parent)).filter(is_match);
                Vec::from_iter(names.map(|name| format!("{parent}{name}{separator}")))
            };
            paths = paths.iter().flat_map(expand).collect();
        } else {
            paths.iter_mut().for_each(|path| *path += &(unescape_pattern(segment) + separator));
        }
    }
    paths.retain(|path| directory.join(path).symlink_metadata().is_ok());
    paths.sort();
    Ok(paths)
}

fn list_directory(directory: &Path) -> impl Iterator<Item = String> + use<> {
    directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name().to_string_lossy().into_owned())
}
