//! What an editor writes into a source: the values that each line names, and which statements never ran.

use std::collections::{BTreeMap, HashSet};

use super::{FrameView, Timeline};
use crate::facts::{SiteKind, Value};
use crate::source::{LineColumn, Source};

/// For each line of a frame's function up to its own: the variables that it names, as they are now.
pub fn named_by_lines<'a>(frame: &'a FrameView, source: &Source) -> BTreeMap<u32, Vec<(&'a str, &'a Value)>> {
    let (outline, mut lines) = (&source.outline, BTreeMap::<_, Vec<(&str, _)>>::new());
    let Some(here) = source.lines.offset_of(LineColumn { line: frame.at.line, column: frame.at.column }) else {
        return lines;
    };
    let function = outline.function_of(here);
    let shown = frame.variables.iter().flatten().filter(|(_, value)| !value.is_unavailable() && !value.is_code());
    for (name, value) in shown {
        let Some(binding) = outline.lookup(name, here, function) else { continue };
        let own = outline.bindings[binding].offsets().filter(|&offset| outline.function_at(offset) == function);
        for line in own.map(|offset| source.lines.line_column(offset).line).filter(|&line| line <= frame.at.line) {
            let named = lines.entry(line).or_default();
            if named.last().is_none_or(|(last, _)| *last != &**name) {
                named.push((name, value));
            }
        }
    }
    lines.entry(frame.at.line).or_default().extend(frame.outcome.iter().map(|(name, value)| (&**name, value)));
    lines.retain(|_, named| !named.is_empty());
    lines
}

impl Timeline {
    /// The start and end of each outermost statement of a recorded file that never ran. Only a recording can tell,
    /// and only if no test started a thread or process.
    pub fn statements_not_run(&self, file: &str, source: &Source) -> Vec<[LineColumn; 2]> {
        let recording = self.replay.recording().filter(|_| self.replay.describe_spawns().is_none());
        let Some(recording) = recording else { return Vec::new() };
        let steps = recording.sites_in(file).filter(|site| site.kind == SiteKind::Step);
        let known: HashSet<_> = steps.map(|site| (site.line, site.column)).collect();
        let ran = self.list_locations(file, false);
        let place = |offset| {
            let LineColumn { line, column } = source.lines.line_column(offset);
            (line, column)
        };
        let statements = || source.outline.statements.iter().filter(|statement| statement.is_step());
        let entered: HashSet<_> =
            statements().filter(|one| known.contains(&place(one.span.start))).map(|one| one.function).collect();
        let starts: Vec<_> =
            statements().map(|one| one.span.start).filter(|&start| ran.contains(&place(start))).collect();
        let (mut ranges, mut covered) = (Vec::new(), 0);
        for statement in statements().filter(|_| !known.is_empty()) {
            let span = statement.span;
            // In a function that ran, a statement with no site has been compiled away or could not be followed.
            let is_followed =
                known.contains(&place(span.start)) || statement.function > 0 && !entered.contains(&statement.function);
            let has_run =
                starts.get(starts.partition_point(|&start| start < span.start)).is_some_and(|&start| start < span.end);
            if is_followed && !has_run && span.start >= covered {
                ranges.push([span.start, span.end].map(|offset| source.lines.line_column(offset)));
                covered = span.end;
            }
        }
        ranges
    }
}
