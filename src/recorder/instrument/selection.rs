//! Which of a script's statements are steps, and for which stops.

use oxc_span::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::frame::Location;
use super::points::{Point, Points};
use super::request::RequestedStop;
use crate::facts::StopKind;
use crate::source::outline::holds;
use crate::source::{GeneratedOffset, Link, Miss, Placement, ResolvedLocation, SourceOffset};

/// A statement that was asked for, and is no step.
pub struct Skipped {
    pub link: usize,
    pub stop: Option<usize>,
    pub offset: u32,
    pub miss: Miss,
}

/// The selected steps of a script. Functions are the script's.
#[derive(Default)]
pub struct Selection<'a> {
    /// Values are logged too.
    pub is_everything: bool,
    /// By function, and the span of the script's statement.
    pub steps: FxHashMap<(usize, Span), (Location, Vec<&'a RequestedStop<'a>>)>,
    /// The calls that a stop within a statement means, by function and span.
    pub calls: FxHashMap<(usize, Span), (Location, Vec<&'a RequestedStop<'a>>)>,
    /// The expressions that come from a component's markup, by function and span.
    pub in_markup: FxHashMap<(usize, Span), (Location, Vec<&'a RequestedStop<'a>>)>,
    pub in_empty_functions: FxHashMap<usize, (Location, Vec<&'a RequestedStop<'a>>)>,
    returns: FxHashMap<usize, Vec<&'a RequestedStop<'a>>>,
    /// The functions in which each throw is to be placed.
    pub throw_tracking_functions: FxHashSet<usize>,
    pub traced: FxHashSet<usize>,
    always_framed: FxHashSet<usize>,
    pub skipped: Vec<Skipped>,
}

impl<'a> Selection<'a> {
    pub fn new(is_everything: bool) -> Self {
        Self { is_everything, ..Self::default() }
    }

    /// The functions that have nothing but conditional stops before statements. Most passes of those need no frame.
    pub fn only_conditional(&self) -> FxHashSet<usize> {
        let is_conditional = |stop: &&RequestedStop| stop.kind == StopKind::At && stop.condition.is_some();
        let mut functions: FxHashSet<_> = self.steps.keys().map(|&(function, _)| function).collect();
        let plain = self.steps.iter().filter(|(_, (_, stops))| self.is_everything || !stops.iter().all(is_conditional));
        let others = plain
            .chain(&self.calls)
            .chain(&self.in_markup)
            .map(|((function, _), _)| function)
            .chain(self.in_empty_functions.keys());
        others.chain(&self.always_framed).for_each(|function| _ = functions.remove(function));
        functions
    }

    /// The stops that record a function's returns.
    pub fn returning(&self, function: usize) -> &[&'a RequestedStop<'a>] {
        self.returns.get(&function).map_or(&[], Vec::as_slice)
    }

    /// Adds the steps that a location means, and returns the source offset of the first.
    pub fn add(
        &mut self,
        index: usize,
        link: &Link,
        resolved: &ResolvedLocation,
        stop: Option<&'a RequestedStop<'a>>,
        points: &Points,
    ) -> Option<u32> {
        if let ResolvedLocation::Within(span) = *resolved {
            return self.add_within(index, link, span, stop?, points);
        }
        if stop.is_none_or(|stop| stop.kind == StopKind::Throw) && link.source.is_component() && link.shift().is_none()
        {
            self.add_markup(index, link, stop, points);
        }
        let source = &link.source.outline;
        let mut first = None;
        let mut skip =
            |offset, miss| self.skipped.push(Skipped { link: index, stop: stop.map(|stop| stop.index), offset, miss });
        let candidates = link.source.statements_for(resolved);
        for &original in &candidates {
            let statement = &source.statements[original];
            let counterpart = link.counterpart(original).map(|generated| &link.outline.statements[generated]);
            let generated = match counterpart {
                Ok(generated) if !points.has_statement(generated) => Err(Miss::NoRoom),
                other => other,
            };
            let Ok(generated) = generated.map_err(|miss| skip(statement.span.start, miss)) else { continue };
            let location = Location {
                link: index,
                function: statement.function,
                span: statement.span,
                generated: GeneratedOffset(generated.span.start),
            };
            self.steps.entry((generated.function, generated.span)).or_insert((location, Vec::new())).1.extend(stop);
            first.get_or_insert(statement.span.start);
            if stop.is_some_and(|stop| stop.kind == StopKind::Throw) {
                self.throw_tracking_functions.insert(generated.function);
            }
            let Some(stop) = stop.filter(|stop| stop.kind == StopKind::Trace) else { continue };
            self.traced.insert(generated.function);
            if stop.records_returns && source.functions[statement.function].is_written() {
                let stops = self.returns.entry(generated.function).or_default();
                if stops.iter().all(|known| known.index != stop.index) {
                    stops.push(stop);
                }
            }
        }
        let empty = match *resolved {
            ResolvedLocation::Entry(function) => function..function + 1,
            _ if stop.is_none() => 1..source.functions.len(),
            _ => 0..0,
        };
        for function in empty.filter(|&function| source.functions[function].is_written()) {
            let generated = link.empty_counterpart(function).filter(|&one| !points.traits[one].is_closed);
            let Some(generated) = generated else { continue };
            let end = source.functions[function].body.end;
            let at = link.outline.functions[generated].body.end - 1;
            let location =
                Location { link: index, function, span: Span::new(end - 1, end), generated: GeneratedOffset(at) };
            self.in_empty_functions.entry(generated).or_insert((location, Vec::new())).1.extend(stop);
            first.get_or_insert(end - 1);
        }
        if first.is_none() && candidates.is_empty() && stop.is_some() {
            skip(link.source.offset_of(resolved), Miss::NoCode);
        }
        first
    }

    /// Gives each async function a frame, by way of a step that no stop uses.
    pub fn add_async_functions(&mut self, index: usize, link: &Link, points: &Points) {
        let mut framed = FxHashSet::default();
        for (original, statement) in link.source.outline.statements.iter().enumerate().filter(|(_, one)| one.is_step())
        {
            let Ok(generated) = link.counterpart(original).map(|one| &link.outline.statements[one]) else { continue };
            let is_async = link.outline.functions[generated.function].is_async;
            if is_async && points.has_statement(generated) && framed.insert(generated.function) {
                let location = Location {
                    link: index,
                    function: statement.function,
                    span: statement.span,
                    generated: GeneratedOffset(generated.span.start),
                };
                self.steps.entry((generated.function, generated.span)).or_insert((location, Vec::new()));
            }
        }
        self.always_framed.extend(framed);
    }

    /// Markup has no statements. Without steps of its own, what it throws would be put down to the script's last one.
    fn add_markup(&mut self, index: usize, link: &Link, stop: Option<&'a RequestedStop<'a>>, points: &Points) {
        let mut latest = FxHashMap::<usize, Span>::default();
        for &(function, ref point) in points.all.iter().filter(|(function, _)| !points.traits[*function].is_closed) {
            let &Point::Value { span, is_name: false, .. } = point else { continue };
            let is_part = latest.get(&function).is_some_and(|whole| whole.contains_inclusive(span));
            if let Some(original) = link.markup_expression(span).filter(|_| !is_part) {
                latest.insert(function, span);
                let in_source = link.source.outline.function_at(original.start);
                let location = Location {
                    link: index,
                    function: in_source,
                    span: original,
                    generated: GeneratedOffset(span.start),
                };
                self.in_markup.entry((function, span)).or_insert((location, Vec::new())).1.extend(stop);
                self.throw_tracking_functions.extend(stop.map(|_| function));
            }
        }
    }

    /// Adds the first statement or call of the script that comes from these bytes, as V8 would stop there.
    fn add_within(
        &mut self,
        index: usize,
        link: &Link,
        span: Span,
        stop: &'a RequestedStop<'a>,
        points: &Points,
    ) -> Option<u32> {
        let statements = link.outline.statements.iter().filter(|one| one.is_step() && points.has_statement(one));
        let statements = statements.map(|one| {
            let start = GeneratedOffset(one.span.start);
            (link.original(start), start, one.function, one.span, false)
        });
        let calls = points.all.iter().filter_map(|(function, point)| match *point {
            Point::Call { span, name, after_arguments, .. } if !points.traits[*function].is_closed => Some((
                link.original_of_callee(GeneratedOffset(name)),
                GeneratedOffset(after_arguments),
                *function,
                span,
                true,
            )),
            _ => None,
        });
        let inside = statements.chain(calls).filter(|(original, ..)| original.is_some_and(|at| holds(span, at.0)));
        let first = inside
            .min_by_key(|one| one.0.map(|original| link.rank_within(&Placement::at(one.1, one.2, original))))
            .filter(|_| link.shift().is_none());
        let Some((Some(SourceOffset(original)), generated, function, key, is_call)) = first else {
            let miss = if link.shift().is_some() { Miss::WrongMap } else { Miss::NoCode };
            self.skipped.push(Skipped { link: index, stop: Some(stop.index), offset: span.start, miss });
            return None;
        };
        let location = Location {
            link: index,
            function: link.source.outline.function_of(original),
            span: Span::sized(original, 1),
            generated,
        };
        // A compiler hands an expression of markup to a call of its own, which is not reached if that throws.
        let is_value =
            |(_, point): &(usize, Point)| matches!(*point, Point::Value { span, is_name: false, .. } if span == key);
        let is_wrapper = link.source.is_markup(original) && !key.source_text(&link.text).contains('\n');
        let chosen = match is_call {
            true if is_wrapper && points.all.iter().any(is_value) => &mut self.in_markup,
            true => &mut self.calls,
            false => &mut self.steps,
        };
        chosen.entry((function, key)).or_insert((location, Vec::new())).1.push(stop);
        Some(original)
    }
}
