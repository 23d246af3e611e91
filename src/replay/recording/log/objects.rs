//! What a log has of an object: its members at a time, and where it was first seen.

use std::ops::Range;
use std::rc::Rc;

use super::model::{EntryKind, EventIndex, Log, ObservedValue};
use crate::facts::{Kind, ValueRef};
use crate::replay::recording::chunk::Chunk;
use crate::replay::recording::snapshot::Snapshot;

/// How an object first came into the log.
#[derive(Clone, Copy)]
pub enum FirstAppearance<'a> {
    /// As the value of this entry.
    Value(EventIndex),
    /// As a variable at this step or start.
    Variable(EventIndex, &'a str),
    /// As a member of this other object.
    Member(ObservedValue<'a>),
}

impl<'a> Log<'a> {
    /// Returns the parsed form of `json`, which is a version of an object.
    pub fn parsed(&self, json: &'a str) -> Rc<Snapshot<'a>> {
        let parse = || Rc::new(serde_json::from_str(json).unwrap_or_default());
        self.snapshots.borrow_mut().entry(json.as_ptr()).or_insert_with(parse).clone()
    }

    /// An object's members, as they were last seen by then.
    pub fn snapshot(&self, ObservedValue { token, time, .. }: ObservedValue) -> Option<Rc<Snapshot<'a>>> {
        let entry = &self.entries[time];
        Some(self.parsed(self.chunks[entry.chunk as usize].0.object(token.object()?, true, entry.offset).0?))
    }

    /// The latest that was seen of an object, which may lack its members. It has its kind, name and length.
    pub fn outline(&self, ObservedValue { token, time, .. }: ObservedValue) -> Option<Rc<Snapshot<'a>>> {
        let (entry, id) = (&self.entries[time], token.object()?);
        let versions = [true, false]
            .map(|has_members| self.chunks[entry.chunk as usize].0.object(id, has_members, entry.offset).0);
        Some(self.parsed(versions.into_iter().flatten().max_by_key(|json| json.as_ptr())?))
    }

    /// The first that was seen of an object.
    fn first_version(&self, id: u64) -> Option<(usize, (u32, &'a str))> {
        let first = |index: usize| {
            [true, false]
                .into_iter()
                .filter_map(|full| self.chunks[index].0.versions(id, full).next())
                .min_by_key(|&(time, _)| time)
        };
        (self.first_chunk(id)..self.chunks.len()).find_map(|index| Some((index, first(index)?)))
    }

    fn first_outline(&self, id: u64) -> Option<Rc<Snapshot<'a>>> {
        self.first_version(id).map(|(_, (_, json))| self.parsed(json))
    }

    pub fn first_time(&self, id: u64) -> Option<EventIndex> {
        self.first_version(id).map(|(index, (time, _))| self.time_after(index, time))
    }

    pub fn kind(&self, token: ValueRef) -> Option<Kind> {
        Some(self.first_outline(token.object()?)?.kind)
    }

    pub fn is_mock(&self, id: u64) -> bool {
        self.first_outline(id).is_some_and(|outline| outline.calls.is_some())
    }

    /// The names of the fields that ever held an object.
    pub fn keys_of(&self, id: u64) -> Vec<String> {
        let chunks = self.chunks[self.first_chunk(id)..].iter();
        let mut keys = Vec::new();
        for (_, container) in chunks.flat_map(|&(chunk, ..)| self.find_containers(chunk, 0..u32::MAX, id)) {
            let fields = container.fields.iter().filter(|(_, value)| **value == ValueRef::Object(id));
            keys.extend(fields.map(|(name, _)| name.to_string()));
        }
        keys
    }

    /// Returns the id and version of each object in the `times` of `chunk` that has object `id` as a member.
    fn find_containers(
        &self,
        chunk: &'a Chunk,
        times: Range<u32>,
        id: u64,
    ) -> impl DoubleEndedIterator<Item = (u64, Rc<Snapshot<'a>>)> {
        // The substring test avoids parsing most versions.
        let reference = format!("[{id}");
        let candidates = chunk.list_objects(times).filter(move |(_, json)| json.contains(&reference));
        candidates.map(|(container, json)| (container, self.parsed(json))).filter(move |(_, container)| {
            let entry_values = container.entries.iter().map(|(_, value)| value);
            container
                .fields
                .values()
                .chain(&container.items)
                .chain(entry_values)
                .any(|value| *value == ValueRef::Object(id))
        })
    }

    /// A proxy's target, or else the value itself.
    pub fn unwrapped(&self, seen: ObservedValue<'a>) -> ObservedValue<'a> {
        let target = self.outline(seen).filter(|proxy| proxy.kind == Kind::Proxy).and_then(|proxy| proxy.get("target"));
        ObservedValue { token: target.unwrap_or(seen.token), ..seen }
    }

    /// An own member, if it is no getter. That of a proxy is its target's, which a trap may not give.
    pub fn member(&self, holder: ObservedValue<'a>, name: &str) -> Option<ObservedValue<'a>> {
        let target = self.unwrapped(holder);
        let token = self.snapshot(target)?.get(name).filter(|token| !token.is_hidden())?;
        Some(ObservedValue { token, depth: if target.token == holder.token { holder.depth - 1 } else { -1 }, ..holder })
    }

    /// The JSON of each version of an object, with the time of the next entry.
    pub fn versions(&self, id: u64) -> impl Iterator<Item = (EventIndex, &'a str)> {
        (self.first_chunk(id)..self.chunks.len()).flat_map(move |index| {
            let chunk = self.chunks[index].0;
            chunk.versions(id, true).map(move |(time, json)| (self.time_after(index, time), json))
        })
    }

    fn first_chunk(&self, id: u64) -> usize {
        self.chunks.partition_point(|(.., newest)| *newest < id)
    }

    fn times_of(&self, chunk: usize) -> Range<EventIndex> {
        self.chunks[chunk].1..self.chunks.get(chunk + 1).map_or(self.entries.len(), |(_, first, _)| *first)
    }

    /// The stretches of the log in which an object can occur, up to a time.
    pub fn lifetime(&self, id: u64, until: EventIndex) -> impl DoubleEndedIterator<Item = Range<EventIndex>> {
        let end = self.chunks.partition_point(|(_, first, _)| *first < until);
        (self.first_chunk(id)..end).filter(move |&index| self.mentions(index, id)).map(|index| self.times_of(index))
    }

    fn mentions(&self, chunk: usize, id: u64) -> bool {
        [true, false].iter().any(|&has_members| self.chunks[chunk].0.versions(id, has_members).next().is_some())
    }

    fn time_after(&self, chunk: usize, offset: u32) -> EventIndex {
        let times = self.times_of(chunk);
        (times.start + self.entries[times].partition_point(|entry| entry.offset < offset)).min(self.entries.len() - 1)
    }

    pub fn first_appearance(&self, id: u64) -> Option<FirstAppearance<'a>> {
        let (index, (offset, _)) = self.first_version(id)?;
        let chunk = self.chunks[index].0;
        let (time, token) = (self.time_after(index, offset), ValueRef::Object(id));
        // What it was reached through was logged just before it, and after the entry before.
        let from = if time > self.chunks[index].1 { self.entries[time - 1].offset } else { 0 };
        let entry = &self.entries[time];
        let mut names = self.place(time).part.variables.iter().map(|variable| &*variable.name);
        let holds_it = |name: &&str| self.variable(time, name).is_some_and(|seen| seen.token == token);
        if self.token(time) == Some(token) {
            Some(FirstAppearance::Value(time))
        } else if let Some((holder, _)) = self.find_containers(chunk, from..offset, id).next_back() {
            Some(FirstAppearance::Member(ObservedValue { token: ValueRef::Object(holder), time, depth: 1 }))
        } else {
            let is_head = matches!(entry.kind, EntryKind::Start | EntryKind::Step);
            Some(FirstAppearance::Variable(time, names.find(holds_it).filter(|_| is_head)?))
        }
    }
}
