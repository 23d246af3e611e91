//! Lines of text within a budget. Everything printed passes through here, and is made safe for a terminal.

use std::io::{self, Write};
use std::ops::Range;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::sources::Sources;
use super::style::{BOLD, DIM, NAME, PLAIN};
use super::text::{clip, count};
use crate::facts::{Bindings, Value, printable, source_lines};

pub struct Page<'a> {
    out: &'a mut dyn Write,
    pub rows: usize,
    pub width: usize,
    /// Bytes that may still be written. Lines past it are dropped.
    room: usize,
    overflowed: bool,
    pub left_out: bool,
}

/// A part of a report, which may be written several times to find a size that fits.
pub type Section<'a> = &'a dyn Fn(&mut Page) -> anyhow::Result<()>;

/// Returns how much of `room` the text takes, and whether anything was left out.
pub fn shrink(
    text: &mut Vec<u8>,
    (rows, width): (usize, usize),
    section: Section,
    room: usize,
) -> anyhow::Result<(usize, bool)> {
    const OVERFLOW: &str = "… the rest does not fit\n";
    let mut rows = rows.clamp(1, room.max(1));
    loop {
        text.clear();
        let mut page = Page::new(text, rows, width, room.saturating_sub(OVERFLOW.len()));
        section(&mut page)?;
        let Page { room: left, overflowed, left_out, .. } = page;
        if !overflowed || rows == 1 {
            text.extend(if overflowed { OVERFLOW } else { "" }.bytes());
            return Ok((room - left, left_out || overflowed));
        }
        rows = rows * 2 / 3;
    }
}

impl<'a> Page<'a> {
    pub fn new(out: &'a mut dyn Write, rows: usize, width: usize, room: usize) -> Self {
        Self { out, rows: rows.max(1), width, room, overflowed: false, left_out: false }
    }

    /// A limit that grows with the rows of a table.
    pub fn limit(&self, times: usize) -> usize {
        self.rows.saturating_mul(times)
    }

    pub fn line(&mut self, indent: usize, parts: &[(Style, &str)]) -> io::Result<()> {
        let parts: Vec<_> = parts.iter().map(|(style, text)| (style, printable(text))).collect();
        let bytes = indent + parts.iter().map(|(_, text)| text.len()).sum::<usize>() + 1;
        self.overflowed |= bytes > self.room;
        if self.overflowed {
            return Ok(());
        }
        self.room -= bytes;
        write!(self.out, "{:indent$}", "")?;
        for (style, text) in parts.iter().filter(|(_, text)| !text.is_empty()) {
            write!(self.out, "{style}{text}{style:#}")?;
        }
        writeln!(self.out)
    }

    /// Writes a part at the largest size that takes no more than `bytes`, unless nothing is to be left out.
    pub fn within(&mut self, bytes: usize, part: Section) -> anyhow::Result<()> {
        if self.rows == usize::MAX {
            return part(self);
        }
        let mut text = Vec::new();
        let (used, is_partial) = shrink(&mut text, (self.rows, self.width), part, bytes)?;
        self.left_out |= is_partial;
        self.overflowed |= used > self.room;
        if !self.overflowed {
            self.room -= used;
            self.out.write_all(&text)?;
        }
        Ok(())
    }

    pub fn blank(&mut self) -> io::Result<()> {
        self.line(0, &[])
    }

    /// Says that some things were left out, if any were.
    pub fn omit(&mut self, indent: usize, number: usize, noun: &str) -> io::Result<()> {
        if number == 0 { Ok(()) } else { self.omit_as(indent, &format!("{} left out", count(number, noun))) }
    }

    /// Has the advice printed, for something that the text itself shows to be left out.
    pub fn leave_out(&mut self) {
        self.left_out = true;
    }

    pub fn omit_as(&mut self, indent: usize, text: &str) -> io::Result<()> {
        self.left_out = true;
        self.line(indent, &[(DIM, "… "), (DIM, text)])
    }

    /// Writes the start and the end of a list, and says how much lies between.
    pub fn list<T>(
        &mut self,
        indent: usize,
        items: &[T],
        (limit, noun): (usize, &str),
        mut write: impl FnMut(&mut Self, &T) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let gap = middle(items.len(), limit);
        items[..gap.start].iter().try_for_each(|item| write(self, item))?;
        self.omit(indent, gap.len(), noun)?;
        items[gap.end..].iter().try_for_each(|item| write(self, item))
    }

    /// Text of any length, such as a message or console output.
    pub fn text(&mut self, indent: usize, text: &str, style: impl Fn(&str) -> Style) -> anyhow::Result<()> {
        let text = anstream::adapter::strip_str(text).to_string();
        let lines: Vec<_> = source_lines(text.trim_end()).collect();
        self.list(indent, &lines, (self.limit(3), "line"), |page, line| {
            let line = line.trim_end().replace('\t', "  ");
            let shown = clip(&line, page.limit(40).max(240));
            page.left_out |= shown != line;
            Ok(page.line(if line.is_empty() { 0 } else { indent }, &[(style(&line), &shown)])?)
        })
    }

    /// `name = value`, on one line.
    pub fn binding(&mut self, indent: usize, name: &str, value: &Value) -> io::Result<()> {
        let preview = self.preview(value, self.width.saturating_sub(indent + name.width() + 3).max(40));
        self.line(indent, &[(NAME, name), (DIM, " = "), (PLAIN, &preview)])
    }

    /// A frame's variables. Functions and modules seldom explain anything, so only their names are given.
    pub fn variables(&mut self, indent: usize, variables: &Bindings) -> anyhow::Result<()> {
        let (code, data): (Vec<_>, Vec<_>) = variables.iter().partition(|(_, value)| value.is_code());
        let limit = (self.limit(4).max(12), "value");
        self.list(indent, &data, limit, |page, (name, value)| Ok(page.binding(indent, name, value)?))?;
        if !code.is_empty() {
            let names: Vec<_> = code.iter().map(|(name, _)| name.as_ref()).collect();
            self.line(indent, &[(DIM, "functions and modules: "), (DIM, &names.join(", "))])?;
        }
        Ok(())
    }

    pub fn preview(&mut self, value: &Value, width: usize) -> String {
        let preview = value.preview(width);
        self.left_out |= preview.ends_with('…');
        preview
    }

    /// A line of source with `before` lines above it, marked and numbered.
    pub fn excerpt(&mut self, indent: usize, sources: &Sources, file: &str, line: u32, before: u32) -> io::Result<()> {
        let numbers = line.saturating_sub(before)..=line;
        let lines = numbers.filter_map(|number| Some((number, sources.line(file, number)?)));
        let lines: Vec<_> = lines.skip_while(|(_, text)| text.trim().is_empty()).collect();
        let margin = |text: &str| text.len() - text.trim_start_matches([' ', '\t']).len();
        let filled = lines.iter().filter(|(_, text)| !text.trim().is_empty());
        let margin = filled.map(|(_, text)| margin(text)).min().unwrap_or(0);
        let digits = line.to_string().len();
        for (number, text) in lines {
            let text = text.get(margin..).unwrap_or_default().trim_end().replace('\t', "  ");
            let text = clip(&text, self.width.saturating_sub(indent + digits + 5).max(40));
            let (mark, style) = if number == line { ('>', BOLD) } else { (' ', DIM) };
            let gutter = format!("{mark} {number:>digits$} │{}", if text.is_empty() { "" } else { " " });
            self.line(indent, &[(DIM, &gutter), (style, &text)])?;
        }
        Ok(())
    }
}

/// The part of a list to leave out so that `limit` items remain, most of them from its start.
pub fn middle(length: usize, limit: usize) -> Range<usize> {
    if length <= limit.saturating_add(1) { length..length } else { limit - limit / 3..length - limit / 3 }
}
