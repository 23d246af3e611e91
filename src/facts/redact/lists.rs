//! Extracts the lists of literals that messages, diffs and console output print.

use std::ops::Range;

use indexmap::IndexMap;

use super::pattern::patterns;

patterns! {
    /// A short string literal, an unquoted key, or a number of the size of a byte.
    LITERAL = r#""(?:[^"\\\n]|\\.){1,32}"|""|\B'(?:[^'\\\n]|\\.){1,32}'|''|\b\w+: |\b\d{1,3}\b"#;
    /// What Vitest and Node print after the last item of a truncated list.
    OMITTED = r"^,\s*(?:…\(|\.\.\. )(-?\d+)";
}

#[derive(Clone)]
pub struct Literal<'a> {
    /// Range in the text, without the quotes.
    pub range: Range<usize>,
    pub content: &'a [u8],
    /// Number of items that the text omits after this one. `usize::MAX` if the printed count is negative, as
    /// Vitest's is for a typed array.
    pub omitted_count: Option<usize>,
}

/// Literals in the order of the text. Each list has only numbers or only strings.
pub struct List<'a> {
    pub literals: Vec<Literal<'a>>,
    pub has_numbers: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Group<'a> {
    Keys,
    Values,
    /// Every second value, as in a list of pairs.
    Alternate(usize),
    /// The values of one field of several objects.
    Field(&'a [u8]),
    /// The values under the numeric keys of the nth such object. A diff sorts those keys as strings.
    Indexed(usize),
}

/// Returns each way in which the literals of `text` can be consecutive. The two sides of a diff are read separately.
pub fn extract_lists(text: &[u8]) -> Vec<List<'_>> {
    let is_diff = text.split(|&byte| byte == b'\n').any(|line| line.starts_with(b"+ "));
    let excluded_prefixes: &[&[u8]] = if is_diff { &[b"- ", b"+ "] } else { &[b"+ "] };
    excluded_prefixes.iter().flat_map(|prefix| extract_side(text, prefix)).collect()
}

/// Ignores the lines that start with `excluded_prefix`.
fn extract_side<'a>(text: &'a [u8], excluded_prefix: &[u8]) -> Vec<List<'a>> {
    // Maps a group, and whether it has numbers, to its literals with their sort keys.
    let mut groups = IndexMap::<(Group, bool), Vec<(usize, Literal)>>::new();
    let (mut line_end, mut value_count, mut object_count) = (0, 0, 0);
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        let line_start = line_end;
        line_end += line.len();
        let mut key = None;
        for token in LITERAL.find_iter(line).filter(|_| !line.starts_with(excluded_prefix)) {
            let (start, end) = (line_start + token.start(), line_start + token.end());
            let (range, is_number) = match token.as_bytes() {
                [b'"' | b'\'', ..] => (start + 1..end - 1, false),
                [.., b':', b' '] => (start..end - 2, false),
                _ => (start..end, true),
            };
            let content = match &text[range.clone()] {
                [b'\\', character] => std::slice::from_ref(character),
                content => content,
            };
            let rest = &text[end..];
            let is_key = token.as_bytes().ends_with(b": ") || rest.starts_with(b":") || rest.starts_with(b" =>");
            let literal = Literal { range, content, omitted_count: parse_omitted_count(rest) };
            let mut add = |group, order| groups.entry((group, is_number)).or_default().push((order, literal.clone()));
            if is_key {
                add(Group::Keys, 0);
                key = Some(content);
                continue;
            }
            value_count += 1;
            add(Group::Values, 0);
            add(Group::Alternate(value_count % 2), 0);
            match key.take().map(|key| (key, parse_number(key))) {
                Some((_, Some(index))) => {
                    object_count += usize::from(index == 0);
                    add(Group::Indexed(object_count), index);
                }
                Some((name, None)) => add(Group::Field(name), 0),
                None => {}
            }
        }
    }
    let mut lists = Vec::new();
    for ((_, has_numbers), mut entries) in groups {
        entries.retain(|(_, literal)| !literal.content.is_empty());
        entries.sort_by_key(|(order, _)| *order);
        // A buffer can end with the prefix of a secret, so its end matters.
        let is_last = |literal: &Literal| {
            literal.omitted_count.is_some() || has_numbers && text[literal.range.end..].starts_with(b" ]")
        };
        for list in entries.split_inclusive(|(_, literal)| is_last(literal)) {
            lists.push(List { literals: list.iter().map(|(_, literal)| literal.clone()).collect(), has_numbers });
        }
    }
    lists
}

fn parse_omitted_count(rest: &[u8]) -> Option<usize> {
    // `is_match` is much cheaper than `captures`.
    let captures = OMITTED.is_match(rest).then(|| OMITTED.captures(rest))??;
    Some(parse_number(&captures[1]).unwrap_or(usize::MAX))
}

pub fn parse_number(digits: &[u8]) -> Option<usize> {
    str::from_utf8(digits).ok()?.parse().ok()
}
