//! Rules for users' text that every module must apply alike.

use std::borrow::Cow;

/// Spells out the characters that could drive a terminal, reorder its text or go unseen, line breaks included.
pub fn printable(text: &str) -> Cow<'_, str> {
    // Between other letters than ASCII's, a joiner is part of an emoji or a script.
    let is_joiner = |c: char| matches!(c, '\u{200c}' | '\u{200d}');
    let is_unsafe = |c: char| {
        c.is_control()
            || matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
    };
    if !text.contains(|c| is_unsafe(c) || is_joiner(c)) {
        return Cow::Borrowed(text);
    }
    let (mut safe, mut previous) = (String::with_capacity(text.len() + 8), ' ');
    for c in text.chars() {
        if is_unsafe(c) || (is_joiner(c) && previous.is_ascii()) {
            safe.extend(c.escape_default())
        } else {
            safe.push(c)
        }
        previous = c;
    }
    Cow::Owned(safe)
}

/// The lines of a source, as editors number them. Item 0 is line 1, without any byte order mark.
pub fn source_lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'))
}

/// Each run of white space, line breaks included, as one space, and none at the ends.
pub fn collapse_whitespace(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `a, b and 3 more`: the start of a list, for a message.
pub fn first_of(mut names: impl Iterator<Item = String>, shown: usize) -> String {
    let first = names.by_ref().take(shown).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// What JSON calls a plain variant of an enum, such as `not-reached`.
pub fn json_name(variant: impl serde::Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().into()
}
