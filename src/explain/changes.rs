//! The lines in which the code differs from a revision's.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use similar::{DiffTag, TextDiff};

use crate::source::flow::{Cursor, Syntax};

#[derive(Default)]
pub struct Changes {
    /// What the code is compared with, as it completes "It was changed since".
    pub since: String,
    /// By file. Lines that were only taken out count as the empty range after the line before them.
    lines: HashMap<String, Vec<RangeInclusive<u32>>>,
}

impl Changes {
    pub fn since(revision: &str) -> Self {
        Self { since: revision.into(), ..Self::default() }
    }

    /// Blank lines, comments and indentation are no change.
    pub fn add(&mut self, file: &str, before: &str, now: &str) {
        fn code(text: &str) -> (Vec<u32>, Vec<&str>) {
            let lines = (1..).zip(crate::facts::source_lines(text.trim_start_matches('\u{feff}')).map(str::trim));
            let is_comment =
                |line: &str| ["//", "/*", "* ", "*/"].iter().any(|mark| line.starts_with(mark)) || line == "*";
            lines.filter(|(_, line)| !line.is_empty() && !is_comment(line)).unzip()
        }
        let ((_, old), (numbers, new)) = (code(before), code(now));
        let diff = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_slices(&old, &new);
        let edits = diff.ops().iter().filter(|edit| edit.tag() != DiffTag::Equal).map(|edit| edit.new_range());
        let line = |index: Option<usize>| index.and_then(|index| numbers.get(index)).copied().unwrap_or(0);
        let range = |edit: std::ops::Range<usize>| match (edit.is_empty(), line(edit.end.checked_sub(1))) {
            (true, before) => before + 1..=before,
            (false, last) => line(Some(edit.start))..=last,
        };
        self.lines.insert(file.into(), edits.map(range).collect());
    }

    pub fn touches(&self, file: &str) -> bool {
        self.lines.get(file).is_some_and(|lines| !lines.is_empty())
    }

    /// How many lines a node is from the nearest change in its function or top-level statement, outside those within it.
    pub fn distance(&self, file: &str, node: Cursor, unit: Cursor) -> Option<u32> {
        let lines_of = |node: Cursor| (node.line(), node.tree.lines.line_column(node.span().end).line);
        let ((start, end), line) = (lines_of(unit), node.line());
        let is_inside =
            |edit: &RangeInclusive<u32>, (start, end): (u32, u32)| start <= *edit.end() && *edit.start() <= end;
        let is_whole =
            |edit: &RangeInclusive<u32>, (start, end): (u32, u32)| start < *edit.start() && *edit.end() < end;
        let inner = || unit.descendants().skip(1).filter(|inner| matches!(inner.syntax(), Syntax::Function { .. }));
        let own = self.lines.get(file)?.iter().filter(|edit| is_inside(edit, (start, end)));
        let own = own.filter(|edit| !inner().any(|inner| is_whole(edit, lines_of(inner))));
        let last = if node.children().any(Cursor::is_statement) { line } else { lines_of(node).1 };
        own.map(|edit| edit.start().saturating_sub(last).max(line.saturating_sub(*edit.end()))).min()
    }
}
