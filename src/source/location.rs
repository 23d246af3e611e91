//! What a stop means in its source file, before any script is known.

use oxc_span::Span;

use super::outline::{Statement, StatementKind, holds};
use super::{LineColumn, Source};

/// The part of a stop after its file, as the user wrote it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LocationSpec {
    Line(u32),
    Column(LineColumn),
    Function(String),
    Text(String),
    File,
}

/// What a [`LocationSpec`] means in the file's syntax tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ResolvedLocation {
    /// Just before this statement of the outline.
    Statement(usize),
    /// The entry of this function.
    Entry(usize),
    /// The first place that V8 can stop at within these bytes of one line.
    Within(Span),
    /// Every statement within these bytes.
    Trace(Span),
    /// A line with nothing to run.
    NoCode(u32),
}

impl ResolvedLocation {
    pub const WHOLE_FILE: Self = Self::Trace(Span::new(0, u32::MAX));
}

impl Source {
    /// The error says why the spec names no one place, and what to give instead.
    pub fn resolve(&self, spec: &LocationSpec) -> Result<ResolvedLocation, String> {
        match spec {
            LocationSpec::Line(line) => self.resolve_line(*line),
            LocationSpec::Text(text) => self.resolve_line(self.only_line_with(text)?),
            LocationSpec::Column(place) => self.resolve_column(*place),
            LocationSpec::Function(name) => self.only_function(name).map(ResolvedLocation::Entry),
            LocationSpec::File => Err("names no place. Add :LINE, #name or :/text/".into()),
        }
    }

    /// A line means the function that holds it.
    pub fn resolve_trace(&self, spec: &LocationSpec) -> Result<ResolvedLocation, String> {
        let function = match spec {
            LocationSpec::File => 0,
            _ => self.get_function_index(&self.resolve(spec)?),
        };
        Ok(ResolvedLocation::Trace(self.outline.functions[function].body))
    }

    /// Where a location is, as far as the source alone can tell.
    /// Returns the index of the function in which a stop at `location` runs.
    pub fn get_function_index(&self, location: &ResolvedLocation) -> usize {
        match *location {
            ResolvedLocation::Entry(function) => function,
            ResolvedLocation::Statement(statement) => self.outline.statements[statement].function,
            ref other => self.outline.function_at(self.offset_of(other)),
        }
    }

    pub fn offset_of(&self, location: &ResolvedLocation) -> u32 {
        match *location {
            ResolvedLocation::Statement(statement) => self.outline.statements[statement].span.start,
            ResolvedLocation::Entry(function) => {
                let first = self.outline.steps_of(function).next().map(|index| self.outline.statements[index].span);
                first.unwrap_or(self.outline.functions[function].body).start
            }
            ResolvedLocation::Within(span) | ResolvedLocation::Trace(span) => span.start,
            ResolvedLocation::NoCode(line) => self.lines.range(line).map_or(0, |range| range.start),
        }
    }

    /// The statements that a location means.
    pub fn statements_for(&self, location: &ResolvedLocation) -> Vec<usize> {
        let outline = &self.outline;
        match *location {
            ResolvedLocation::Statement(index) if outline.statements[index].runs() => vec![index],
            ResolvedLocation::Statement(index) => {
                outline.steps_in(outline.statements[index].span, outline.statements[index].function).take(1).collect()
            }
            ResolvedLocation::Entry(function) => outline.steps_of(function).take(1).collect(),
            ResolvedLocation::Trace(span) => {
                outline.statements_in(span).filter(|&i| outline.statements[i].is_step()).collect()
            }
            ResolvedLocation::Within(_) | ResolvedLocation::NoCode(_) => Vec::new(),
        }
    }

    /// The nearest lines above and below that a statement starts on.
    pub fn nearest_code_lines(&self, line: u32) -> Vec<u32> {
        let runnable = self.outline.statements.iter().filter(|statement| statement.is_step());
        let lines = runnable.map(|statement| self.lines.line_column(statement.span.start).line);
        let above = lines.clone().filter(|&other| other < line).max();
        above.into_iter().chain(lines.filter(|&other| other > line).min()).collect()
    }

    /// A line without the white space around it.
    fn line_span(&self, line: u32) -> Result<Span, String> {
        let range = self.lines.range(line).filter(|_| line <= self.lines.count());
        let range = range.ok_or_else(|| format!("is not in the file, which has lines 1 to {}", self.lines.count()))?;
        let text = &self.text[range.start as usize..range.end as usize];
        let start = range.end - text.trim_start().len() as u32;
        Ok(Span::new(start, start + text.trim().len() as u32))
    }

    fn resolve_line(&self, number: u32) -> Result<ResolvedLocation, String> {
        let line = self.line_span(number)?;
        if line.is_empty() {
            return Ok(ResolvedLocation::NoCode(number));
        }
        let statements = &self.outline.statements;
        let first = statements.partition_point(|statement| statement.span.start < line.start);
        let starting = (first..statements.len()).take_while(|&index| holds(line, statements[index].span.start));
        let mut starting = starting.filter(|&index| !self.is_markup_expression(index));
        let chosen = starting.find(|&index| self.counts_as_statement(&statements[index]));
        if chosen.is_none() && self.is_markup(line.start) {
            return Ok(ResolvedLocation::Within(line));
        }
        let statement = chosen.or_else(|| self.statement_spanning(line.start));
        Ok(statement
            .and_then(|statement| self.resolve_statement(statement, line))
            .unwrap_or(ResolvedLocation::NoCode(number)))
    }

    /// An arrow function's expression is no statement, and nor is the block of an `if` or a loop that spans lines.
    fn counts_as_statement(&self, statement: &Statement) -> bool {
        let ends_header = || {
            self.text[..statement.span.start as usize].trim_end().ends_with(')')
                && !self.outline.is_part_of_try(statement)
        };
        statement.kind != StatementKind::ExpressionBody && !(statement.kind == StatementKind::Block && ends_header())
    }

    /// What lies between the statements of a body is spanned by none.
    fn statement_spanning(&self, offset: u32) -> Option<usize> {
        let index = self.outline.statement_at(offset)?;
        let statement = self.outline.statements[index].span;
        let is_between = |body: &Span| statement.contains_inclusive(*body) && body.start < offset && offset < body.end;
        (!self.outline.bodies.iter().any(is_between)).then_some(index)
    }

    fn resolve_statement(&self, index: usize, line: Span) -> Option<ResolvedLocation> {
        let statement = &self.outline.statements[index];
        if let Some(function) = statement.defines {
            let body = self.outline.functions[function].body;
            // A declaration never runs itself, so its whole signature stands for its body.
            if holds(line, body.start) || !statement.runs() {
                return Some(ResolvedLocation::Entry(function));
            }
        }
        (statement.kind != StatementKind::Declaration).then_some(ResolvedLocation::Statement(index))
    }

    fn resolve_column(&self, place: LineColumn) -> Result<ResolvedLocation, String> {
        let line = self.line_span(place.line)?;
        let offset = self
            .lines
            .offset_of(place)
            .filter(|&offset| offset < line.end && self.text.is_char_boundary(offset as usize));
        let offset =
            offset.ok_or_else(|| format!("is past the end of line {}. Give a column within it", place.line))?;
        let offset = line.end - Span::new(offset, line.end).source_text(&self.text).trim_start().len() as u32;
        let statement = self
            .outline
            .statement_at(offset)
            .filter(|&i| self.outline.statements[i].span.start == offset && !self.is_markup_expression(i));
        let function = self.outline.functions.iter().skip(1).position(|function| function.span.start == offset);
        Ok(match (statement, function) {
            (Some(statement), _) => {
                self.resolve_statement(statement, Span::default()).unwrap_or(ResolvedLocation::NoCode(place.line))
            }
            (None, Some(function)) => ResolvedLocation::Entry(function + 1),
            (None, None) => ResolvedLocation::Within(Span::new(offset, line.end)),
        })
    }

    fn only_line_with(&self, text: &str) -> Result<u32, String> {
        let mut lines: Vec<_> =
            self.text.match_indices(text).map(|(at, _)| self.lines.line_column(at as u32).line).collect();
        lines.dedup();
        only(lines, |&line| line, "matches no line. Give text that is in the file; it is not a pattern", "line")
    }

    fn only_function(&self, name: &str) -> Result<usize, String> {
        let functions = &self.outline.functions;
        let called =
            |is_match: &dyn Fn(usize) -> bool| (1..functions.len()).filter(|&i| is_match(i)).collect::<Vec<_>>();
        let mut found = called(&|index| functions[index].name.as_deref() == Some(name));
        if found.is_empty() {
            found = called(&|index| functions[index].alias.as_deref() == Some(name));
        }
        let names: Vec<_> = functions.iter().filter_map(|function| function.name.as_deref()).take(12).collect();
        let none = format!(
            "names no function. The file has: {}",
            if names.is_empty() { "none".into() } else { names.join(", ") }
        );
        only(found, |&index| self.lines.line_column(functions[index].span.start).line, &none, "function")
    }
}

fn only<T>(mut found: Vec<T>, line: impl Fn(&T) -> u32, none: &str, what: &str) -> Result<T, String> {
    if found.len() > 1 {
        let lines: Vec<_> = found.iter().take(12).map(|one| line(one).to_string()).collect();
        return Err(format!("matches more than one {what}, at lines {}. Give one line's number", lines.join(", ")));
    }
    found.pop().ok_or_else(|| none.to_owned())
}
