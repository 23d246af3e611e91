//! Puts a value together from the objects that a log holds one level at a time.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::PoisonError;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::chunk::Chunk;
use crate::facts::{Detail, Kind, Value, ValueRef};

/// As the encoder's: once a value has this many characters, no further member is added to it.
pub(super) const MAX_VARIABLE: usize = 32_768;
const MAX_COMPOSED_BYTES: usize = 8 << 20;
pub(super) const MAX_DEPTH: u32 = 20;
pub(super) const CYCLE: &str = r#"{"type":"cycle"}"#;
pub(super) const MISSING: &str = r#"{"type":"unavailable","reason":"not recorded"}"#;

/// A value of a recording.
#[derive(Clone, Debug, PartialEq)]
pub struct Observed {
    pub value: Value,
    /// Tells an object from every other of its worker.
    pub object: Option<u64>,
}

#[derive(Deserialize)]
struct Members<'a> {
    #[serde(borrow, default)]
    fields: IndexMap<Cow<'a, str>, &'a RawValue>,
    #[serde(borrow, default)]
    items: Vec<&'a RawValue>,
    #[serde(borrow, default)]
    entries: Vec<[&'a RawValue; 2]>,
}

pub struct Composer<'a> {
    chunk: &'a Chunk,
    time: u32,
    enclosing: Vec<u64>,
    is_any_depth: bool,
    /// The times at which all that has been read was the same.
    unchanged: Range<u32>,
}

/// A proxy is no level of its own, and `[7,0]` is an object of which no member is shown.
fn member_depth(object: &str, member: &str, depth: u32) -> u32 {
    let levels = u32::from(!object.starts_with(r#"{"type":"proxy""#));
    if member.ends_with(",0]") { 0 } else { depth.saturating_sub(levels) }
}

impl<'a> Composer<'a> {
    pub fn at(chunk: &'a Chunk, time: u32) -> Self {
        Self { chunk, time, enclosing: Vec::new(), is_any_depth: false, unchanged: 0..u32::MAX }
    }

    /// For a value that may have been looked at to another depth. An outline is made of the members where those are
    /// newer, and stands in for them where they were never logged.
    pub fn at_any_depth(chunk: &'a Chunk, time: u32, value: ValueRef, depth: u32) -> Value {
        Self { is_any_depth: true, ..Self::at(chunk, time) }.within_room(
            value,
            depth.min(MAX_DEPTH),
            &mut (MAX_VARIABLE as i64),
        )
    }

    /// Most steps change few objects, so an object that is as it was is not put together again.
    pub fn compose(mut self, value: ValueRef, depth: u32) -> Observed {
        let object = value.object();
        let Some(id) = object else { return Observed { value: self.assemble(value, depth), object } };
        let mut composed = self.chunk.composed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = composed.values.get(&(id, depth)).filter(|(times, _)| times.contains(&self.time)) {
            return Observed { value: value.clone(), object };
        }
        let value = self.assemble(value, depth);
        if composed.bytes > MAX_COMPOSED_BYTES {
            *composed = Default::default();
        }
        composed.bytes += value.json().len();
        composed.values.insert((id, depth), (self.unchanged, value.clone()));
        Observed { value, object }
    }

    fn assemble(&mut self, value: ValueRef, depth: u32) -> Value {
        let (mut whole, depth) = (String::new(), depth.min(MAX_DEPTH));
        let assembled = self.write(value, depth, &mut whole).and_then(|()| Value::from_json(&whole).ok());
        self.enclosing.clear();
        assembled.unwrap_or_else(|| self.within_room(value, depth, &mut (MAX_VARIABLE as i64)))
    }

    /// An object's own JSON, or the whole JSON of what is no object to open.
    fn open<'j>(&mut self, value: ValueRef<'j>, depth: u32) -> Result<(u64, &'a str), &'j str> {
        let id = match value {
            ValueRef::Object(id) => id,
            ValueRef::Json(json) => return Err(json),
        };
        if self.enclosing.contains(&id) {
            return Err(CYCLE);
        }
        let (mut object, times) = self.chunk.object(id, depth > 0, self.time);
        if self.is_any_depth && (depth == 0 || object.is_none()) {
            object = object
                .into_iter()
                .chain(self.chunk.object(id, depth == 0, self.time).0)
                .max_by_key(|json| json.as_ptr());
        }
        self.unchanged = self.unchanged.start.max(times.start)..self.unchanged.end.min(times.end);
        Ok((id, object.filter(|_| self.enclosing.len() < 4 * MAX_DEPTH as usize).ok_or(MISSING)?))
    }

    /// Copies texts together, which is quick. `None` if the value must be cut.
    fn write(&mut self, value: ValueRef, depth: u32, whole: &mut String) -> Option<()> {
        let (id, object) = match self.open(value, depth) {
            Ok(opened) => opened,
            Err(plain) => {
                whole.push_str(plain);
                return Some(());
            }
        };
        let mut copied = 0;
        if object.contains(":[") {
            let Members { fields, items, entries } = serde_json::from_str(object).ok()?;
            let members = fields.into_values().chain(items).chain(entries.into_iter().flatten()).map(RawValue::get);
            let mut references: Vec<_> = members.filter(|member| member.starts_with('[')).collect();
            references.sort_unstable_by_key(|member| member.as_ptr());
            self.enclosing.push(id);
            for member in references {
                let start = member.as_ptr() as usize - object.as_ptr() as usize;
                whole.push_str(&object[copied..start]);
                self.write(ValueRef::from_json(member), member_depth(object, member, depth), whole)?;
                copied = start + member.len();
            }
            self.enclosing.pop();
        }
        whole.push_str(&object[copied..]);
        (whole.len() <= MAX_VARIABLE).then_some(())
    }

    /// Takes members in the encoder's order, which is also the order in which the runtime looked at them.
    fn within_room(&mut self, value: ValueRef, depth: u32, room: &mut i64) -> Value {
        let parsed =
            |json: &str| Value::from_json(json).unwrap_or_else(|_| Value::unavailable("damaged in the replay"));
        let (id, object) = match self.open(value, depth) {
            Ok(opened) => opened,
            Err(plain) => return parsed(plain),
        };
        let Some(mut detail) = parsed(object).detail() else { return parsed(object) };
        let count = |detail: &Detail| {
            let lengths = [detail.items.as_ref().map(Vec::len), detail.entries.as_ref().map(Vec::len)];
            lengths.into_iter().chain([detail.fields.as_ref().map(IndexMap::len)]).flatten().sum::<usize>()
        };
        let before = count(&detail);
        let is_open = depth > 0 || !self.is_any_depth || matches!(detail.kind, Kind::Proxy);
        self.enclosing.push(id);
        let mut fill = |members: &mut [&mut Value], key: usize| {
            let has_room = *room > 0 && is_open;
            for member in members.iter_mut().filter(|_| has_room) {
                let left = *room - key as i64;
                **member = self.within_room(
                    ValueRef::from_json(member.json()),
                    member_depth(object, member.json(), depth),
                    room,
                );
                *room = left - member.json().len() as i64;
            }
            has_room
        };
        detail.fields.iter_mut().for_each(|fields| fields.retain(|name, value| fill(&mut [value], name.len() + 2)));
        detail.items.iter_mut().for_each(|items| items.retain_mut(|item| fill(&mut [item], 0)));
        detail.entries.iter_mut().for_each(|entries| entries.retain_mut(|(key, value)| fill(&mut [key, value], 0)));
        self.enclosing.pop();
        if count(&detail) < before {
            detail.cut = true;
            detail.length = detail.length.or((detail.kind == Kind::Object).then_some(before as u64));
        }
        detail.into()
    }
}
