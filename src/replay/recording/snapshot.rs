//! One version of an object, parsed.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::facts::{Kind, ValueRef};

/// One level of an object, as `facts::Detail` describes it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Snapshot<'a> {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub class: Option<String>,
    pub name: Option<String>,
    pub text: Option<String>,
    pub length: Option<usize>,
    pub calls: Option<u64>,
    pub cut: bool,
    #[serde(borrow, deserialize_with = "deserialize_fields")]
    pub fields: IndexMap<Cow<'a, str>, ValueRef<'a>>,
    #[serde(borrow, deserialize_with = "deserialize_items")]
    pub items: Vec<ValueRef<'a>>,
    #[serde(borrow, deserialize_with = "deserialize_entries")]
    pub entries: Vec<(ValueRef<'a>, ValueRef<'a>)>,
}

impl<'a> Snapshot<'a> {
    /// An own field or item.
    pub fn get(&self, name: &str) -> Option<ValueRef<'a>> {
        let item = || self.items.get(name.parse::<usize>().ok().filter(|_| self.kind != Kind::Set)?);
        self.fields.get(name).or_else(item).copied()
    }

    /// What a map has under a key.
    pub fn entry(&self, key: ValueRef) -> Option<ValueRef<'a>> {
        self.entries.iter().find(|(own, _)| *own == key).map(|(_, entry)| *entry)
    }
}

type Fields<'a, T> = IndexMap<Cow<'a, str>, T>;

fn parse_member(member: &RawValue) -> ValueRef<'_> {
    ValueRef::from_json(member.get())
}

fn deserialize_fields<'a, 'de: 'a, D: Deserializer<'de>>(json: D) -> Result<Fields<'a, ValueRef<'a>>, D::Error> {
    let fields = Fields::<&RawValue>::deserialize(json)?;
    Ok(fields.into_iter().map(|(name, member)| (name, parse_member(member))).collect())
}

fn deserialize_items<'a, 'de: 'a, D: Deserializer<'de>>(json: D) -> Result<Vec<ValueRef<'a>>, D::Error> {
    Ok(Vec::<&RawValue>::deserialize(json)?.into_iter().map(parse_member).collect())
}

fn deserialize_entries<'a, 'de: 'a, D: Deserializer<'de>>(
    json: D,
) -> Result<Vec<(ValueRef<'a>, ValueRef<'a>)>, D::Error> {
    let entries = Vec::<[&RawValue; 2]>::deserialize(json)?;
    Ok(entries.into_iter().map(|[key, value]| (parse_member(key), parse_member(value))).collect())
}
