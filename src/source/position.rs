//! The three ways to name a place in a text: byte offsets, V8's positions and people's.

use memchr::memchr3_iter;

/// As V8 and source maps count: from 0, in UTF-16 units. Columns are negative within a module's wrapper.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub line: u32,
    pub column: i32,
}

/// As people and editors count: from 1, in UTF-16 units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LineColumn {
    pub line: u32,
    pub column: u32,
}

/// A byte offset into a source file, as its author wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceOffset(pub u32);

/// A byte offset into a script, as a compiler generated it and V8 runs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GeneratedOffset(pub u32);

/// Converts between the byte offsets of one text and its positions.
#[derive(Debug)]
pub struct Lines {
    editor_starts: Vec<u32>,
    /// JavaScript also ends a line at U+2028 and U+2029.
    script_starts: Vec<u32>,
    /// The byte and UTF-16 offsets just after each character outside ASCII.
    wide: Vec<(u32, u32)>,
    length: u32,
    /// The position of the text's first character.
    origin: Position,
}

impl Lines {
    pub fn new(text: &str) -> Self {
        Self::starting_at(text, Position::default())
    }

    pub fn starting_at(text: &str, origin: Position) -> Self {
        let bytes = text.as_bytes();
        let (mut editor_starts, mut script_starts) = (vec![0], vec![0]);
        for at in memchr3_iter(b'\n', b'\r', 0xe2, bytes) {
            match bytes[at..] {
                [b'\r', b'\n', ..] => {}
                [b'\n' | b'\r', ..] => {
                    editor_starts.push(at as u32 + 1);
                    script_starts.push(at as u32 + 1);
                }
                [_, 0x80, 0xa8 | 0xa9, ..] => script_starts.push(at as u32 + 3),
                _ => {}
            }
        }
        let mut wide = Vec::new();
        if !text.is_ascii() {
            let mut units = 0;
            for (at, c) in text.char_indices() {
                units += c.len_utf16() as u32;
                if !c.is_ascii() {
                    wide.push(((at + c.len_utf8()) as u32, units));
                }
            }
        }
        Self { editor_starts, script_starts, wide, length: bytes.len() as u32, origin }
    }

    /// How many lines an editor shows, not counting the empty one after a final line break.
    pub fn count(&self) -> u32 {
        self.editor_starts.len() as u32 - u32::from(self.editor_starts.last() == Some(&self.length))
    }

    /// The bytes of a line as editors number it, with its line break.
    pub fn range(&self, line: u32) -> Option<std::ops::Range<u32>> {
        let start = *self.editor_starts.get(line.checked_sub(1)? as usize)?;
        Some(start..self.editor_starts.get(line as usize).copied().unwrap_or(self.length))
    }

    pub fn line_column(&self, offset: u32) -> LineColumn {
        let (line, column) = self.locate(&self.editor_starts, offset);
        LineColumn { line: line + 1, column: column + 1 }
    }

    pub fn position(&self, offset: u32) -> Position {
        let (line, column) = self.locate(&self.script_starts, offset);
        let shift = if line == 0 { self.origin.column } else { 0 };
        Position { line: line + self.origin.line, column: column as i32 + shift }
    }

    /// `None` if the position is outside the text, or past the end of its line.
    pub fn offset(&self, position: Position) -> Option<u32> {
        let line = position.line.checked_sub(self.origin.line)?;
        let column = position.column.checked_sub(if line == 0 { self.origin.column } else { 0 })?;
        self.offset_in(&self.script_starts, line, column.try_into().ok()?)
    }

    pub fn offset_of(&self, place: LineColumn) -> Option<u32> {
        self.offset_in(&self.editor_starts, place.line.checked_sub(1)?, place.column.checked_sub(1)?)
    }

    fn locate(&self, starts: &[u32], offset: u32) -> (u32, u32) {
        let line = starts.partition_point(|&start| start <= offset) - 1;
        (line as u32, self.units_before(offset) - self.units_before(starts[line]))
    }

    fn offset_in(&self, starts: &[u32], line: u32, column: u32) -> Option<u32> {
        let units = self.units_before(*starts.get(line as usize)?).checked_add(column)?;
        let offset = self.offset_after(units)?;
        (offset < starts.get(line as usize + 1).copied().unwrap_or(self.length + 1)).then_some(offset)
    }

    /// The byte offset that has this many UTF-16 units before it.
    pub fn offset_after(&self, units: u32) -> Option<u32> {
        let (bytes_then, units_then) = self.last_wide(|&(_, after)| after <= units);
        bytes_then.checked_add(units - units_then)
    }

    /// How many UTF-16 units come before a byte offset.
    pub fn units_before(&self, offset: u32) -> u32 {
        let (bytes_then, units_then) = self.last_wide(|&(after, _)| after <= offset);
        units_then + (offset - bytes_then)
    }

    fn last_wide(&self, is_passed: impl Fn(&(u32, u32)) -> bool) -> (u32, u32) {
        self.wide.partition_point(is_passed).checked_sub(1).map_or((0, 0), |index| self.wide[index])
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn positions_agree_with_counting_by_character(text in "(a|ö|€|🙂|\n|\r\n|\u{2028}){0,40}", shift in -9..1) {
            let lines = Lines::starting_at(&text, Position { line: 0, column: shift });
            let (mut position, mut place) = (Position { line: 0, column: shift }, LineColumn { line: 1, column: 1 });
            for (at, c) in text.char_indices() {
                let at = at as u32;
                prop_assert_eq!((lines.position(at), lines.offset(position)), (position, Some(at)));
                prop_assert_eq!((lines.line_column(at), lines.offset_of(place)), (place, Some(at)));
                position.column += c.len_utf16() as i32;
                place.column += c.len_utf16() as u32;
                if matches!(c, '\n' | '\u{2028}') {
                    prop_assert_eq!(lines.offset(position), None);
                    position = Position { line: position.line + 1, column: 0 };
                }
                if c == '\n' {
                    place = LineColumn { line: place.line + 1, column: 1 };
                }
            }
        }
    }
}
