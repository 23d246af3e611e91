//! Two signs of a fault that no slice or spectrum shows.

use rustc_hash::FxHashMap;

use crate::explain::run::{Run, Use};
use crate::facts::ValueRef;
use crate::facts::{Assertion, Kind};
use crate::replay::recording::log::{EntryKind, EventIndex};
use crate::source::flow::{Cursor, Syntax};

/// The steps that returned a piece of a wrong text around its first wrong character, each with the piece's share of it.
pub fn wrong_pieces(run: &Run, times: &[EventIndex], assertion: Option<&Assertion>) -> FxHashMap<EventIndex, f64> {
    let texts =
        assertion.and_then(|assertion| assertion.actual.as_string().zip(assertion.expected.as_ref()?.as_string()));
    let Some((actual, expected)) = texts else { return FxHashMap::default() };
    let wrong = actual.bytes().zip(expected.bytes()).take_while(|(a, b)| a == b).count();
    let piece = |&time: &EventIndex| {
        let Some(ValueRef::Json(json)) = run.log.token(time).filter(|_| run.kind(time) == EntryKind::Return) else {
            return None;
        };
        let text =
            serde_json::from_str::<String>(json).ok().filter(|text| text.len() > 1 && text.len() < actual.len())?;
        let mut covering =
            actual.match_indices(&text).filter(|&(start, _)| (start..=start + text.len()).contains(&wrong));
        let (start, _) = covering.next()?;
        // A piece that is right where it stands is not the wrong one.
        (expected.get(start..start + text.len()) != Some(&text))
            .then(|| (run.before(time).head, text.len() as f64 / actual.len() as f64))
    };
    times.iter().filter_map(piece).collect()
}

/// The steps that went through a collection while something was taken out of it.
pub fn disturbed_loops(run: &Run, times: &[EventIndex]) -> Vec<EventIndex> {
    fn collection(statement: Cursor) -> Option<Cursor> {
        match *statement.syntax() {
            Syntax::Each { items, .. } => Some(statement.to(items)),
            _ => statement
                .own_code()
                .find_map(|call| call.callee().filter(|callee| callee.name() == Some("forEach"))?.object()),
        }
    }
    let mut collections = FxHashMap::default();
    let is_disturbed = |&head: &EventIndex| {
        let statement = run.node(head).filter(|_| run.kind(head) == EntryKind::Step)?;
        let list = (*collections.entry(run.log.entries[head].place).or_insert_with(|| collection(statement)))?;
        let own = run.log.call(head).entries.iter().copied().skip_while(|&time| time <= head).take(1000);
        let end = own.into_iter().find(|&time| run.node(time).is_none_or(|node| !statement.contains(node)))?;
        let object = run.token_of(list, run.whole(head))?.object()?;
        // A set or a map is made to allow it.
        let is_safe = matches!(run.log.kind(ValueRef::Object(object)), Some(Kind::Map | Kind::Set));
        let removes = |one: Use| one.at.head > head && matches!(one.method(), Some("splice" | "shift" | "delete"));
        (!is_safe && run.uses_of(object, end).take_while(|one| one.end() > head).any(removes)).then_some(head)
    };
    times.iter().filter_map(is_disturbed).collect()
}
