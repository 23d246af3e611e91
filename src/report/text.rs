//! Small pieces of text: counts, times and columns.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub fn count<N: ToString>(number: N, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

pub fn seconds(milliseconds: u64) -> String {
    format!("{:.2} s", milliseconds as f64 / 1000.0)
}

pub fn clip(text: &str, width: usize) -> String {
    let mut used = 0;
    let end = text.char_indices().find(|(_, c)| {
        used += c.width().unwrap_or(1).max(1);
        used >= width
    });
    match end {
        Some((end, c)) if end + c.len_utf8() < text.len() => format!("{}…", &text[..end]),
        _ => text.into(),
    }
}

pub fn pad(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

/// Source that may span lines, as it would be written on one.
pub fn one_line(text: &str) -> String {
    let mut joined = String::new();
    for line in text.lines().map(|line| without_comment(line).trim()).filter(|line| !line.is_empty()) {
        let is_tight = joined.is_empty() || joined.ends_with(['(', '[']) || line.starts_with([')', ']', '.']);
        joined.extend([if is_tight { "" } else { " " }, line]);
    }
    joined
}

fn without_comment(line: &str) -> &str {
    let is_in_code = |code: &&str| {
        code.chars().next_back().is_none_or(char::is_whitespace)
            && ['"', '\'', '`'].iter().all(|&quote| code.matches(quote).count() % 2 == 0)
    };
    line.match_indices("//").map(|(at, _)| &line[..at]).find(is_in_code).unwrap_or(line)
}
