//! The history of one object: which members each statement may have written, and a search that skips the others.

use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::FxBuildHasher;

use super::query::Key;
use crate::explain::indexes::{InvertedIndex, MutationIndex};
use crate::explain::run::{Role, Run, Use};
use crate::facts::{Kind, ValueRef};
use crate::replay::recording::log::{EventIndex, ObservedValue};
use crate::source::flow::{Cursor, Syntax};

/// The state of a search through an object's mutations, from the latest back.
pub struct MemberSearch<'a> {
    pub object: u64,
    pub kind: Option<Kind>,
    /// The key that the member had at the time that the search has reached.
    pub key: Key<'a>,
    pub value: Option<ValueRef<'a>>,
    pub has_moved: bool,
    pub is_unsure: bool,
    /// The latest mutation of another member. It is only tracked if `value` is `undefined`.
    pub latest_other: Option<Use<'a>>,
    /// The latest call whose effect on the member is not known.
    pub latest_unknown: Option<Use<'a>>,
}

/// What a mutation writes. A key or value is `None` if the log does not have it.
pub enum Footprint<'a> {
    /// An assignment, a `delete`, `Reflect.set` or `defineProperty`.
    Property {
        name: Option<String>,
        value: Option<ValueRef<'a>>,
    },
    /// The `set` of a map. `last_argument` is normally its value.
    SetEntry {
        key: Option<ValueRef<'a>>,
        value: Option<ValueRef<'a>>,
        last_argument: Option<ValueRef<'a>>,
    },
    DeleteEntry(Option<ValueRef<'a>>),
    Clear,
    Add(Option<ValueRef<'a>>),
    /// An array's `push` with no spread argument. `start` is the length before it.
    Push {
        start: Option<usize>,
        count: usize,
        values: Vec<ValueRef<'a>>,
    },
    Shift,
    Pop,
    /// A built-in that can move or write any member.
    AllMembers,
    /// A call whose effect is not known.
    Unknown,
}

#[derive(Clone, Copy, Hash)]
enum KeyType {
    Name,
    Entry,
    Any,
}

/// A reason for a search to visit a mutation.
#[derive(Hash)]
enum Tag<'t> {
    Mutation,
    Name(&'t str),
    AbsoluteIndex(usize),
    Entry(ValueRef<'t>),
    /// It wrote this value, under any key.
    Value(ValueRef<'t>),
    /// It wrote this value, under a key that is not known.
    ValueAtUnknownKey(ValueRef<'t>),
    /// It can affect any search for this type of key.
    Affects(KeyType),
    /// A search for this type of key does not know its effect.
    Unknown(KeyType),
    /// It adds or removes items.
    Resizes,
}

const KEY_TYPES: [KeyType; 3] = [KeyType::Name, KeyType::Entry, KeyType::Any];

/// Returns the footprint of `mutation` on an object of `kind`.
pub fn get_footprint<'a>(run: &Run<'a>, mutation: &Use<'a>, kind: Option<Kind>) -> Footprint<'a> {
    let Use { node, at, role, written } = *mutation;
    let get_argument = |index: usize| run.token_of(node.items().nth(index)?, at);
    let argument_count = node.items().len();
    match (role, mutation.method().or(node.global_callee())) {
        (Role::Assigned | Role::Deleted, _) if let Syntax::Member { key, .. } = node.syntax() => {
            Footprint::Property { name: run.key_name(node, key, at), value: written }
        }
        (Role::Receiver, Some("set")) if argument_count >= 2 => Footprint::SetEntry {
            key: get_argument(0),
            value: get_argument(1),
            last_argument: get_argument(argument_count - 1),
        },
        (Role::Receiver, Some("set" | "add")) if argument_count >= 1 => {
            Footprint::Add(get_argument(argument_count - 1))
        }
        (Role::Receiver, Some("delete")) => Footprint::DeleteEntry(get_argument(0)),
        (Role::Receiver, Some("clear")) => Footprint::Clear,
        (Role::Receiver, Some(method)) if kind == Some(Kind::Array) => match method {
            "push" if node.items().all(|item| item.spread().is_none()) => {
                let (start, first_pushed) = get_array_end(run, mutation);
                let values = (0..argument_count).filter_map(get_argument).chain(first_pushed).collect();
                Footprint::Push { start, count: argument_count, values }
            }
            "shift" => Footprint::Shift,
            "pop" => Footprint::Pop,
            "push" | "unshift" | "splice" | "fill" | "sort" | "reverse" | "copyWithin" => Footprint::AllMembers,
            _ => Footprint::Unknown,
        },
        (Role::Argument(0), Some("Object.assign")) => Footprint::AllMembers,
        (Role::Argument(0), Some("Reflect.set" | "Object.defineProperty" | "Reflect.defineProperty")) => {
            Footprint::Property { name: get_argument(1).and_then(ValueRef::as_key), value: None }
        }
        _ => Footprint::Unknown,
    }
}

/// Returns the length of the receiver of `call` before it, and the item at that index after it.
pub fn get_array_end<'a>(run: &Run<'a>, call: &Use<'a>) -> (Option<usize>, Option<ValueRef<'a>>) {
    let array = call.node.callee().and_then(Cursor::object).and_then(|receiver| run.seen(receiver, call.at));
    let length = array.filter(|array| array.depth >= 0).and_then(|array| run.log.outline(array)?.length);
    let time = call.at.until.min(run.log.entries.len() - 1);
    let get_item =
        |(array, length): (_, usize)| run.log.snapshot(ObservedValue { time, ..array })?.items.get(length).copied();
    (length, array.zip(length).and_then(get_item))
}

/// Calls `visit` for the mutations before `until` that can affect `search`, latest first, until it returns a result.
pub fn search_mutations<'a, T>(
    run: &Run<'a>,
    search: &mut MemberSearch<'a>,
    until: EventIndex,
    mut visit: impl FnMut(&mut MemberSearch<'a>, &Use<'a>) -> Option<T>,
) -> Option<T> {
    for times in run.log.lifetime(search.object, until).rev() {
        run.spend(1);
        let all_uses = run.get_uses(times.clone());
        let Some(uses) = all_uses.get(&search.object) else { continue };
        let build_index = || Rc::new(build_index(run, uses, search.kind));
        let index = run.mutations.get_or_compute((times.start, search.object), build_index);
        let mut end = uses.partition_point(|mutation| mutation.end() <= until);
        while let Some(position) = skip_to_next(&index, search, end) {
            run.spend(1);
            if let Some(result) = visit(search, &uses[position]) {
                return Some(result);
            }
            end = position;
        }
    }
    None
}

/// Returns the last mutation before `end` that can affect `search`, and applies the shifts after it to `search`.
fn skip_to_next(index: &MutationIndex, search: &mut MemberSearch, end: usize) -> Option<usize> {
    let find_last = |tag: Tag| index.by_tag.get_range(&FxBuildHasher.hash_one(tag), 0..end).last().copied();
    let key_type = match &search.key {
        _ if search.value == Some(ValueRef::UNDEFINED) && search.latest_other.is_none() => None,
        Key::Name(name) if name == "length" && search.kind == Some(Kind::Array) => None,
        Key::Name(name) if name == "size" && matches!(search.kind, Some(Kind::Map | Kind::Set)) => None,
        Key::Name(_) => Some(KeyType::Name),
        Key::Entry(_) => Some(KeyType::Entry),
        Key::Any => Some(KeyType::Any),
        Key::Settled => None,
    };
    let Some(key_type) = key_type else { return find_last(Tag::Mutation) };
    let count_shifts = |end: usize| index.shifts.partition_point(|&shift| shift < end);
    let item_index = if let Key::Name(name) = &search.key { name.parse::<usize>().ok() } else { None };
    let absolute_index = item_index.map(|item| item.saturating_add(count_shifts(end)));
    let by_key = match &search.key {
        Key::Name(_) if let Some(absolute_index) = absolute_index => {
            let pushes = &index.pushes[..index.pushes.partition_point(|&(position, _)| position < end)];
            let pushes = if index.min_pushed_index <= absolute_index { pushes } else { &[] };
            let push = pushes.iter().rfind(|&&(_, start)| start <= absolute_index).map(|&(position, _)| position);
            push.max(find_last(Tag::AbsoluteIndex(absolute_index)))
        }
        Key::Name(name) => find_last(Tag::Name(name)),
        Key::Entry(key) => find_last(Tag::Entry(*key)),
        // Only the first resize changes the state of a search by value.
        _ if search.has_moved && (search.is_unsure || matches!(search.value, Some(ValueRef::Object(_)))) => None,
        _ => find_last(Tag::Resizes),
    };
    let value_tag = if search.key == Key::Any { Tag::Value } else { Tag::ValueAtUnknownKey };
    let by_value = search.value.map(value_tag).and_then(find_last);
    let unknown = search.latest_unknown.is_none().then_some(Tag::Unknown(key_type)).and_then(find_last);
    let next = by_key.max(by_value).max(unknown).max(find_last(Tag::Affects(key_type)));
    let moved_index = absolute_index.map(|absolute| absolute - count_shifts(next.map_or(0, |next| next + 1)));
    if let Some(moved_index) = moved_index.filter(|_| moved_index != item_index) {
        (search.key, search.has_moved) = (Key::Name(moved_index.to_string()), true);
    }
    next
}

fn build_index<'a>(run: &Run<'a>, uses: &[Use<'a>], kind: Option<Kind>) -> MutationIndex {
    let (mut tags, mut shifts, mut pushes) = (Vec::new(), Vec::new(), Vec::new());
    for (position, mutation) in uses.iter().enumerate().filter(|(_, candidate)| candidate.may_change()) {
        let mut add_tags = |new_tags: &[Option<Tag>]| {
            tags.extend(new_tags.iter().flatten().map(|tag| (FxBuildHasher.hash_one(tag), position)));
        };
        let [unknown_name, unknown_entry, unknown_any] = KEY_TYPES.map(|key_type| Some(Tag::Unknown(key_type)));
        add_tags(&[Some(Tag::Mutation)]);
        match get_footprint(run, mutation, kind) {
            Footprint::Property { name, value } => {
                let name_tag = name.as_deref().map(|name| match name.parse::<usize>() {
                    Ok(item) => Tag::AbsoluteIndex(item.saturating_add(shifts.len())),
                    Err(_) => Tag::Name(name),
                });
                add_tags(&[name_tag.or(value.map(Tag::ValueAtUnknownKey)), value.map(Tag::Value)]);
            }
            Footprint::SetEntry { key, value, last_argument } => {
                let key_tag = key.map(Tag::Entry).or(value.map(Tag::ValueAtUnknownKey));
                add_tags(&[key_tag, last_argument.map(Tag::Value), unknown_name]);
            }
            Footprint::DeleteEntry(key) => add_tags(&[key.map(Tag::Entry), unknown_name, unknown_any]),
            Footprint::Clear => add_tags(&[Some(Tag::Affects(KeyType::Entry)), unknown_name, unknown_any]),
            Footprint::Add(value) => add_tags(&[value.map(Tag::Value), unknown_name, unknown_entry]),
            Footprint::Push { start, values, .. } => {
                pushes.extend(start.map(|start| (position, start.saturating_add(shifts.len()))));
                add_tags(&[Some(Tag::Resizes), start.is_none().then_some(Tag::Affects(KeyType::Name))]);
                values.into_iter().for_each(|value| add_tags(&[Some(Tag::Value(value))]));
            }
            Footprint::Shift => {
                shifts.push(position);
                add_tags(&[Some(Tag::Resizes)]);
            }
            Footprint::Pop => {}
            Footprint::AllMembers => add_tags(&KEY_TYPES.map(|key_type| Some(Tag::Affects(key_type)))),
            Footprint::Unknown => add_tags(&[unknown_name, unknown_entry, unknown_any]),
        }
    }
    let min_pushed_index = pushes.iter().map(|&(_, start)| start).min().unwrap_or(usize::MAX);
    MutationIndex { by_tag: InvertedIndex::new(tags), shifts, pushes, min_pushed_index }
}
