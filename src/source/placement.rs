//! Chooses among V8's break locations in a script for a location in its source.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use oxc_span::Span;

use super::outline::{StatementKind, holds};
use super::{GeneratedOffset, Link, ResolvedLocation, Source, SourceOffset};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BreakLocation {
    pub offset: GeneratedOffset,
    pub is_return: bool,
}

/// For some functions of a script, their own break locations in order.
pub type BreakLocations = HashMap<usize, Vec<BreakLocation>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The break location, in the script.
    pub generated: GeneratedOffset,
    /// The script's function that it belongs to.
    pub function: usize,
    /// The place that it stands for, in the source.
    pub original: SourceOffset,
}

impl Placement {
    pub fn at(generated: GeneratedOffset, function: usize, original: SourceOffset) -> Self {
        Self { generated, function, original }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Miss {
    #[error("has no code to stop at")]
    NoCode,
    #[error("has a source map that leads to other code, so a plugin moved lines without a map or the build is stale")]
    WrongMap,
    #[error("has no code that its source map clearly leads to")]
    Unclear,
    #[error("is a statement that V8 has no place to stop before")]
    NoLocation,
    #[error("is no statement that the recorder can put code before")]
    NoRoom,
}

impl Miss {
    /// Why the stop at an offset of a file has no place, and where else to put it.
    pub fn message(self, source: &Source, file: &str, offset: u32) -> String {
        let line = source.lines.line_column(offset).line;
        let advice = match source.nearest_code_lines(line).as_slice() {
            _ if self == Self::WrongMap => " Run `vitrace check-maps` to see more.".into(),
            _ if self == Self::NoLocation => " `capture --via recorder` can record it.".into(),
            [] => String::new(),
            [only] => format!(" The nearest line with code is {only}."),
            [above, .., below] => format!(" The nearest lines with code are {above} and {below}."),
        };
        format!("{file}:{line} {self}.{advice}")
    }

    /// For what leaves a trace sound, the end of a notice that starts "The trace".
    pub fn notice(self) -> Option<&'static str> {
        match self {
            Self::NoCode => Some("has no step for a statement that compiles to nothing"),
            Self::NoRoom => Some("has no step for a statement that the recorder cannot put code before"),
            Self::Unclear => Some("has no step for a statement that the source map does not clearly lead to"),
            Self::WrongMap | Self::NoLocation => None,
        }
    }
}

impl Link {
    /// The script's functions whose break locations [`Self::place`] needs for this location.
    pub fn functions_for(&self, location: &ResolvedLocation) -> BTreeSet<usize> {
        let statements = self.source.statements_for(location);
        let counterparts = statements.iter().filter_map(|statement| self.counterparts.get(statement));
        let mut functions: BTreeSet<_> = counterparts.map(|&index| self.outline.statements[index].function).collect();
        match *location {
            ResolvedLocation::Entry(function) if functions.is_empty() => {
                functions.extend(self.empty_counterpart(function))
            }
            ResolvedLocation::Within(span) => {
                functions.extend(self.generated_from(span).map(|at| self.outline.function_at(at)))
            }
            _ => {}
        }
        functions
    }

    /// The offset from which to ask V8 for a function's locations, to get those after `after`.
    /// It is never at the start of an inner function, which V8 would take to be the one meant.
    pub fn listing_start(&self, function: usize, after: Option<GeneratedOffset>) -> Option<GeneratedOffset> {
        let body = self.outline.functions[function].body;
        let mut steps = self.outline.steps_of(function).map(|index| &self.outline.statements[index]);
        let start = match (after, steps.next()) {
            (None, Some(first)) => Some(first.span.start - u32::from(first.kind == StatementKind::ExpressionBody)),
            (None, None) => Some(body.start),
            (Some(after), _) => steps.map(|step| step.span.start).find(|&start| start > after.0),
        };
        start.map(GeneratedOffset)
    }

    /// The one break location that runs each time the location does, and before it has changed anything.
    pub fn place(&self, location: &ResolvedLocation, locations: &BreakLocations) -> Result<Placement, Miss> {
        match (self.source.statements_for(location).first(), location) {
            _ if self.shift().is_some() => Err(Miss::WrongMap),
            (Some(&statement), _) => self.place_statement(statement, locations),
            (None, &ResolvedLocation::Entry(function)) => self.place_empty(function, locations).ok_or(Miss::NoCode),
            (None, &ResolvedLocation::Within(span)) => self.place_within(span, locations).ok_or(Miss::NoCode),
            (None, _) => Err(Miss::NoCode),
        }
    }

    /// The script's statement that stands for one of the source's.
    pub fn counterpart(&self, original: usize) -> Result<usize, Miss> {
        if self.shift().is_some() {
            return Err(Miss::WrongMap);
        }
        let index = *self.counterparts.get(&original).ok_or(Miss::NoCode)?;
        match self.amendments.starts.get(&original) {
            Some(&start) => Ok(start),
            None if self.is_mistaken(index, original) => Err(Miss::Unclear),
            None => Ok(index),
        }
    }

    fn place_statement(&self, original: usize, locations: &BreakLocations) -> Result<Placement, Miss> {
        let statement = &self.outline.statements[self.counterpart(original)?];
        let (start, locations) = (statement.start.ok_or(Miss::NoLocation)?, own(locations, statement.function));
        let head = within(locations, Span::new(statement.span.start, start.within.end.min(statement.span.end)));
        // In `new ((0, module.name)())()` the start passes to `name`, and what is left at `new` runs last.
        let is_early = |at: &&BreakLocation| !self.text[at.offset.0 as usize..].starts_with("new ((0,");
        let found = match head {
            // The register optimiser moves a start to the first thing that it does not drop, wherever that is in the text.
            [first, rest @ ..] if self.is_compiled_at_load(statement.function) => rest.is_empty().then_some(first),
            _ => (start.last_in.and_then(|span| within(locations, span).last()))
                .or(within(locations, start.within).iter().find(is_early)),
        };
        let original = SourceOffset(self.source.outline.statements[original].span.start);
        Ok(Placement::at(found.ok_or(Miss::NoLocation)?.offset, statement.function, original))
    }

    /// V8 compiles a script's top level before it pauses there, and with it each function that looks like being called
    /// at once. Vite's modules are functions that do not.
    fn is_compiled_at_load(&self, function: usize) -> bool {
        self.outline.function_and_above(function).map(|index| &self.outline.functions[index]).all(|function| {
            !function.is_written() || self.text[..function.span.start as usize].trim_end().ends_with(['(', '!'])
        })
    }

    /// A function with nothing to run stops only as it returns.
    fn place_empty(&self, original: usize, locations: &BreakLocations) -> Option<Placement> {
        let function = self.empty_counterpart(original)?;
        let generated = own(locations, function).iter().rfind(|location| location.is_return)?.offset;
        Some(Placement::at(generated, function, SourceOffset(self.source.outline.functions[original].body.end - 1)))
    }

    /// The script's function that stands for one of the source's that has no statement.
    pub fn empty_counterpart(&self, original: usize) -> Option<usize> {
        let outline = &self.source.outline;
        let wanted = &outline.functions[original];
        if outline.steps_of(original).next().is_some() || self.shift().is_some() {
            return None;
        }
        (1..self.outline.functions.len()).find(|&index| {
            let from = self.original(GeneratedOffset(self.outline.functions[index].body.start));
            from.is_some_and(|from| holds(wanted.span, from.0))
        })
    }

    fn place_within(&self, span: Span, locations: &BreakLocations) -> Option<Placement> {
        let all = locations.iter().flat_map(|(&function, found)| found.iter().map(move |at| (function, at.offset)));
        all.filter_map(|(function, generated)| Some(Placement::at(generated, function, self.original(generated)?)))
            .filter(|placement| holds(span, placement.original.0))
            .min_by_key(|placement| self.rank_within(placement))
    }

    /// Orders the places within a line. An element of a loop or a slot is mapped both where that is set up and where
    /// the element is rendered, and only the second has their variables.
    pub fn rank_within(&self, placement: &Placement) -> impl Ord + use<> {
        let depth = self.outline.function_and_above(placement.function).count();
        (
            placement.original,
            Reverse(depth * usize::from(self.source.is_markup(placement.original.0))),
            placement.generated,
        )
    }
}

fn own(locations: &BreakLocations, function: usize) -> &[BreakLocation] {
    locations.get(&function).map_or(&[], Vec::as_slice)
}

fn within(locations: &[BreakLocation], span: Span) -> &[BreakLocation] {
    let index = |offset: u32| locations.partition_point(|location| location.offset.0 < offset);
    &locations[index(span.start)..index(span.end.max(span.start))]
}
