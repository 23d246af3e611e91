//! One level of a value, independent of how its members are stored.

use std::borrow::Cow;

use crate::facts::{Detail, Value, entry_step, field_step, key_step};

/// The keys of a value's members.
///
/// Members are indexed in the encoder's order: fields, items, and then the key and the value of each map entry.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Layout {
    pub field_names: Option<Vec<String>>,
    pub item_count: Option<usize>,
    /// For each map entry, the JSON of its key if that is a scalar.
    pub entry_keys: Option<Vec<Option<Box<str>>>>,
}

/// Identifies a member within its container.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum MemberKey<'a> {
    Field(&'a str),
    Item(usize),
    /// The value of the map entry whose key is this JSON scalar.
    Entry(&'a str),
    /// The value and the key of the map entry at this index, whose key is not a scalar.
    EntryValue(usize),
    EntryKey(usize),
}

/// A value that is not a JSON scalar, or a string. `V` is the type of its members.
pub struct ShallowValue<'a, V: Clone> {
    /// Has no `fields`, `items` or `entries`.
    pub head: Cow<'a, Detail>,
    pub layout: Cow<'a, Layout>,
    pub members: Cow<'a, [V]>,
}

/// A representation of values that can be read one level at a time.
pub trait ValueStore {
    /// Equal handles denote equal values.
    type Handle: Clone + PartialEq;

    /// Returns the top level of `value`, or `None` for `null`, a boolean or a finite number.
    fn open(&self, value: &Self::Handle) -> Option<ShallowValue<'_, Self::Handle>>;

    /// Returns the number that `value` is, if it is a JSON number.
    fn get_number(&self, value: &Self::Handle) -> Option<f64>;
}

/// The store of values that hold their own JSON.
pub struct JsonStore;

impl ValueStore for JsonStore {
    type Handle = Value;

    fn open(&self, value: &Value) -> Option<ShallowValue<'_, Value>> {
        let (head, layout, members) = Layout::split_detail(value.opened()?);
        Some(ShallowValue { head: Cow::Owned(head), layout: Cow::Owned(layout), members: members.into() })
    }

    fn get_number(&self, value: &Value) -> Option<f64> {
        value.json().parse().ok()
    }
}

impl Layout {
    /// Splits `detail` into a head without members, their layout, and their values.
    pub fn split_detail(mut detail: Detail) -> (Detail, Self, Vec<Value>) {
        let (mut layout, mut members) = (Self::default(), Vec::new());
        if let Some(fields) = detail.fields.take() {
            let names;
            (names, members) = fields.into_iter().unzip();
            layout.field_names = Some(names);
        }
        if let Some(items) = detail.items.take() {
            layout.item_count = Some(items.len());
            members.extend(items);
        }
        if let Some(entries) = detail.entries.take() {
            let get_scalar_json = |key: &Value| (!key.json().starts_with(['{', '['])).then(|| key.json().into());
            layout.entry_keys = Some(entries.iter().map(|(key, _)| get_scalar_json(key)).collect());
            members.extend(entries.into_iter().flat_map(<[Value; 2]>::from));
        }
        (detail, layout, members)
    }

    /// The inverse of [`Self::split_detail`].
    pub fn join_detail(&self, head: Detail, members: impl IntoIterator<Item = Value>) -> Detail {
        let mut members = members.into_iter();
        let fields = self.field_names.as_ref().map(|names| names.iter().cloned().zip(&mut members).collect());
        let items = self.item_count.map(|count| members.by_ref().take(count).collect());
        let entries = std::iter::from_fn(|| members.next().zip(members.next()));
        Detail { fields, items, entries: self.entry_keys.as_ref().map(|_| entries.collect()), ..head }
    }

    pub fn get_field_names(&self) -> &[String] {
        self.field_names.as_deref().unwrap_or_default()
    }

    /// Returns the range of member indexes that the items have.
    pub fn get_item_range(&self) -> std::ops::Range<usize> {
        let start = self.get_field_names().len();
        start..start + self.item_count.unwrap_or_default()
    }

    /// Returns the member index of each map key that is not a scalar, with the index of its entry.
    pub fn list_object_keys(&self) -> impl Iterator<Item = (usize, usize)> {
        let (start, keys) = (self.get_item_range().end, self.entry_keys.iter().flatten().enumerate());
        keys.filter(|(_, json)| json.is_none()).map(move |(entry, _)| (start + 2 * entry, entry))
    }

    /// Returns the key and index of each member: map keys that are not scalars, items, entries, and then fields.
    pub fn list_members(&self) -> impl Iterator<Item = (MemberKey<'_>, usize)> {
        let item_range = self.get_item_range();
        let first_entry = item_range.end;
        let keys = self.list_object_keys().map(|(index, entry)| (MemberKey::EntryKey(entry), index));
        let items = item_range.enumerate().map(|(item, index)| (MemberKey::Item(item), index));
        let entries = self.entry_keys.iter().flatten().enumerate().map(move |(entry, json)| {
            (json.as_deref().map_or(MemberKey::EntryValue(entry), MemberKey::Entry), first_entry + 2 * entry + 1)
        });
        let fields = self.get_field_names().iter().enumerate().map(|(index, name)| (MemberKey::Field(name), index));
        keys.chain(items).chain(entries).chain(fields)
    }

    /// Returns the layout of the first `member_count` members. It must not end within a map entry.
    pub fn truncate(&self, member_count: usize) -> Self {
        let items = self.get_item_range();
        let entry_count = member_count.saturating_sub(items.end) / 2;
        Self {
            field_names: self.field_names.as_ref().map(|names| names.iter().take(member_count).cloned().collect()),
            item_count: self.item_count.map(|count| count.min(member_count.saturating_sub(items.start))),
            entry_keys: self.entry_keys.as_ref().map(|keys| keys.iter().take(entry_count).cloned().collect()),
        }
    }

    /// Returns the number of bytes that keys and punctuation add to the JSON of the head and the members.
    pub fn get_json_size(&self) -> usize {
        let get_list_size = |name: &str, count: usize| r#","":[]"#.len() + name.len() + count.saturating_sub(1);
        let fields = self.field_names.as_ref().map_or(0, |names| {
            let name_sizes = names.iter().map(|name| Value::string(name).json().len() + ":".len());
            get_list_size("fields", names.len()) + name_sizes.sum::<usize>()
        });
        let items = self.item_count.map_or(0, |count| get_list_size("items", count));
        let entry_count = self.entry_keys.as_ref().map(Vec::len);
        fields + items + entry_count.map_or(0, |count| get_list_size("entries", count) + count * "[,]".len())
    }
}

impl MemberKey<'_> {
    /// Returns what the member appends to the path of its container.
    pub fn format_step(self) -> String {
        match self {
            Self::Field(name) => field_step(name),
            Self::Item(index) => format!("[{index}]"),
            Self::Entry(json) => entry_step(0, Some(json)),
            Self::EntryValue(index) => entry_step(index, None),
            Self::EntryKey(index) => key_step(index),
        }
    }
}
