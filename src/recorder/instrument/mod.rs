//! Puts calls into a script that tell the runtime what it does, in such a way that the script cannot tell.

mod calls;
mod edits;
mod emit;
mod error_messages;
mod frame;
mod points;
mod position;
mod request;
mod selection;
mod storage;

use std::collections::BTreeMap;

use self::edits::FunctionIndex;
pub use self::edits::{marked, relocate_functions};
use self::emit::Emitter;
pub use self::error_messages::{may_have_handlers, prepare_error_messages};
use self::frame::{Frame, Layout, Location};
pub use self::points::{Points, find as find_points};
pub use self::request::{LinkedSource, RequestedStop, RerunQueries};
use self::selection::Selection;
pub use self::selection::Skipped;
use crate::facts::{RecordedFunction, StopKind};
use crate::source::ResolvedLocation;

#[derive(Default)]
pub struct Instrumented {
    /// Texts to put in, each at a byte offset, in order.
    pub insertions: Vec<(u32, String)>,
    /// The insertions refer to these by index, until [`relocate_functions`] gives them their ids.
    pub functions: Vec<InstrumentedFunction>,
    /// For each bound stop: its link, and the source offset of its first one.
    pub bound: Vec<(usize, usize, u32)>,
    pub skipped: Vec<Skipped>,
}

pub struct InstrumentedFunction {
    pub table: RecordedFunction,
    pub layout: Layout,
    /// If it runs as its class is defined: the source offset of the statement that defines that class.
    pub defining_statement: Option<u32>,
}

/// All links must be of one script, and either all or none must have stops. `points` are that script's.
/// `is_web` says that it runs outside Node, where only instrumented code can follow an `await` or read a private field.
pub fn instrument(links: &[LinkedSource], points: &Points, is_web: bool) -> Instrumented {
    let Some(LinkedSource { link: script, .. }) = links.first() else { return Instrumented::default() };
    let mut instrumented = Instrumented::default();
    let mut selection = Selection::new(links[0].stops.is_none());
    for (index, linked) in links.iter().enumerate() {
        match &linked.stops {
            None => drop(selection.add(index, linked.link, &ResolvedLocation::WHOLE_FILE, None, points)),
            Some(stops) => {
                for stop in stops {
                    let first = selection.add(index, linked.link, stop.location, Some(stop), points);
                    let first = first.filter(|_| stop.kind != StopKind::Throw);
                    instrumented.bound.extend(first.map(|offset| (stop.index, index, offset)));
                }
                if is_web {
                    selection.add_async_functions(index, linked.link, points);
                }
            }
        }
    }

    let mut locations = BTreeMap::<usize, Vec<Location>>::new();
    let steps = selection
        .steps
        .iter()
        .chain(&selection.calls)
        .chain(&selection.in_markup)
        .map(|((function, _), step)| (function, step));
    for (&function, (location, _)) in steps.chain(&selection.in_empty_functions) {
        locations.entry(function).or_default().push(*location);
    }
    locations.values_mut().for_each(|locations| locations.sort_unstable_by_key(|location| location.generated));
    let (mut frames, conditional) = (BTreeMap::new(), selection.only_conditional());
    for (id, (&function, own)) in locations.iter().enumerate() {
        let can_borrow = points.traits[function].this_from.is_some_and(|lender| locations.contains_key(&lender));
        // Before `super()` there is no `this` to hand over, and a field has no position for a statement.
        let is_lazy = conditional.contains(&function)
            && !points.traits[function].is_derived
            && (function == 0 || script.outline.functions[function].is_written());
        let mut frame =
            Frame::new(links, &points.stored, function, own, can_borrow && selection.is_everything, is_lazy);
        frame.layout.is_traced = selection.traced.contains(&function);
        frames.insert(function, (FunctionIndex(id), frame));
    }
    let names = (0..).map(|number| format!("$v{number}"));
    let handle = names.into_iter().find(|name| !script.text.contains(name)).unwrap_or_default();
    let mut emitter = Emitter { links, points, selection: &selection, frames, handle, edits: Default::default() };
    emitter.emit(is_web || selection.is_everything);
    let finish = |(_, frame): (_, Frame)| {
        let entry = frame.entry();
        let defining_statement = links[entry.link].link.source.outline.defining_statement(entry.span.start);
        InstrumentedFunction { table: frame.table, layout: frame.layout, defining_statement }
    };
    instrumented.functions = emitter.frames.into_values().map(finish).collect();
    instrumented.insertions = emitter.edits.finish();
    instrumented.skipped = selection.skipped;
    instrumented
}
