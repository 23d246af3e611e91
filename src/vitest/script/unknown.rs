//! Placeholders for text that is only known at run time, such as the output of a command.
//!
//! A placeholder is an ordinary substring, so it propagates through variables and arguments like any other text. It
//! holds the name of its construct in hexadecimal, so that field splitting, globbing and quoting leave it intact.

/// Unicode noncharacters, which are reserved for internal use.
const START: char = '\u{fdd0}';
const END: char = '\u{fdd1}';

/// `construct` is a noun phrase for the refusal, such as "the output of `git`". It must not contain a variable's value.
pub fn create_placeholder(construct: &str) -> String {
    format!("{START}{}{END}", hex::encode(construct))
}

pub fn has_placeholder(text: &str) -> bool {
    text.contains(START)
}

/// Returns the construct of the first placeholder in `text`.
pub fn find_construct(text: &str) -> Option<String> {
    let encoded = text.split_once(START)?.1.split(END).next()?;
    Some(hex::decode(encoded).map_or("a run-time value".into(), |bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

/// Returns the construct of the first placeholder in any of `words`.
pub fn find_first_construct<'a>(words: impl IntoIterator<Item = &'a String>) -> Option<String> {
    words.into_iter().find_map(|word| find_construct(word))
}

/// Replaces each placeholder in `text` with an ellipsis.
pub fn elide_placeholders(text: &str) -> String {
    let mut parts = text.split(START);
    let prefix = parts.next().unwrap_or_default().to_owned();
    parts.fold(prefix, |elided, part| elided + "…" + part.split_once(END).map_or("", |(_, suffix)| suffix))
}
