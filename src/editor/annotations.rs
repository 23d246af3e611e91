//! What the editor writes into a source: inline values, and the statements that never ran.

use std::path::Path;

use super::custom::{InlineValues, LineText, NotRun, Range};
use super::player::Player;
use crate::facts::{Value, printable};
use crate::replay::timeline::named_by_lines;
use crate::source::Source;

const LINE_WIDTH: usize = 120;
const LEAST_VALUE_WIDTH: usize = 24;

impl Player {
    fn parsed(&self, file: &str) -> Option<Source> {
        Some(Source::new(Path::new(file), self.timeline.replay.sources.get(file)?))
    }

    pub fn inline_values(&self, asked: &InlineValues) -> anyhow::Result<Vec<LineText>> {
        let frame = &self.state.frames[self.frame(Some(asked.frame_id))?.frame];
        let lines = self.parsed(&frame.at.file).map(|source| named_by_lines(frame, &source)).unwrap_or_default();
        let line_text = |(line, named): (u32, Vec<(&str, &Value)>)| {
            let width = (LINE_WIDTH / named.len()).max(LEAST_VALUE_WIDTH);
            let parts: Vec<_> = named
                .iter()
                .map(|(name, value)| format!("{:.40} = {}", printable(name), value.preview(width)))
                .collect();
            LineText { line: self.dialect.write_line(line), text: parts.join(", ") }
        };
        Ok(lines.into_iter().map(line_text).collect())
    }

    /// Nothing for a file on disk that has changed since.
    pub fn not_run(&self, asked: &NotRun) -> Vec<Range> {
        let (sources, dialect) = (self.sources(), self.dialect);
        let file = match asked.source.source_reference.filter(|&reference| reference > 0) {
            Some(reference) => sources.recorded(reference).map(|(file, _)| file.clone()),
            None => asked
                .source
                .path
                .as_ref()
                .map(|path| sources.name_of(&dialect.read_path(path)))
                .filter(|file| sources.describe(file, dialect).is_some_and(|source| source.path.is_some())),
        };
        let ranges = file.and_then(|file| Some(self.timeline.statements_not_run(&file, &self.parsed(&file)?)));
        let range = |[start, end]: [crate::source::LineColumn; 2]| Range {
            line: dialect.write_line(start.line),
            column: dialect.write_column(start.column),
            end_line: dialect.write_line(end.line),
            end_column: dialect.write_column(end.column),
        };
        ranges.into_iter().flatten().map(range).collect()
    }
}
