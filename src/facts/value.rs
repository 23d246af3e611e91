//! A recorded JavaScript value.

use std::borrow::Cow;
use std::sync::Arc;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::is_default;
use super::nesting::is_nested_too_deeply;

/// The `reason` of a variable before its declaration has run.
pub const NOT_INITIALISED: &str = "not initialised yet";
/// The `reason` of `this` before `super()` has run.
pub const BEFORE_SUPER: &str = "not initialised until super() returns";
/// The `reason` of a variable that the running code does not have.
pub const COMPILED_AWAY: &str = "removed by the compiler";
pub const OUT_OF_REACH: &str = "out of reach in the compiled code";

/// The probe cuts a text at 4,096 units, and redaction may move that cut back.
const LONG_TEXT_BYTES: usize = 2048;

/// A recorded value, kept as its JSON text and opened one level at a time, since most are never looked into.
///
/// It is either a JSON scalar, for a value that JSON holds whole, or a [`Detail`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Value(#[serde(deserialize_with = "deserialize_json")] Arc<RawValue>);

/// Any value that is not a JSON scalar. Which fields are present depends on `type`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Detail {
    #[serde(rename = "type")]
    pub kind: Kind,
    /// The constructor's name. Absent for a plain array, map or set, and for an object with no prototype.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    /// A function's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Tells one of Vitest's mocks from the others of its test file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mock: Option<u64>,
    /// How often a mock has been called since it was last cleared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<u64>,
    /// The true size: UTF-16 units of a string, items or entries of a collection, fields of a cut object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub length: Option<u64>,
    /// The value as text: a number, the start of a string, an error's message, a promise's state, a node's tag.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Why the value is unavailable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The first items of an array, typed array or set, or a DOM node's children.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub items: Option<Vec<Value>>,
    /// The first entries of a map, each as a key and a value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entries: Option<Vec<(Value, Value)>>,
    /// Own properties and `#private` fields; a promise's `value`; a proxy's `target`; an error's inherited `name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<IndexMap<String, Value>>,
    /// Some of this value's own text or members were left out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cut: bool,
    /// Part of this value's own text, items or field names was a secret, and is hidden.
    #[serde(default, skip_serializing_if = "is_default")]
    pub redacted: bool,
    /// The variables whose secrets are hidden here.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<String>,
    /// Stands for what is hidden, as `KEY-HASH`. Under one key, equal secrets have equal fingerprints.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// `text` spells out lone surrogates as `\ud83d`, and doubles every backslash.
    #[serde(default, skip_serializing_if = "is_default")]
    pub escaped: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    #[default]
    Undefined,
    /// `NaN`, `Infinity`, `-Infinity` or `-0`.
    Number,
    Bigint,
    String,
    Symbol,
    Function,
    /// An accessor property, which was not run.
    Getter,
    Array,
    /// A hole in a sparse array.
    Empty,
    TypedArray,
    Object,
    Map,
    Set,
    Error,
    Date,
    Regexp,
    Promise,
    Proxy,
    DomNode,
    /// An object that this value is already inside of.
    Cycle,
    /// A watch or condition threw. `class` and `text` describe what.
    Thrown,
    Unavailable,
    Redacted,
}

/// One child of a value.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// For display: a field's name, an item's index, or a map key's preview.
    pub name: String,
    /// What this member adds to its parent's path: `.total`, `[0]` or `["odd key"]`.
    pub step: String,
    pub value: Value,
}

impl Value {
    /// Takes JSON text in the form that replays hold.
    pub fn from_json(json: &str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }

    /// A string that was recorded whole.
    pub fn string(text: &str) -> Self {
        Self::encode(&text)
    }

    /// A length or a number of hits.
    pub(crate) fn count(count: u64) -> Self {
        Self::encode(&count)
    }

    pub fn unavailable(reason: &str) -> Self {
        Detail { kind: Kind::Unavailable, reason: Some(reason.into()), ..Detail::default() }.into()
    }

    fn encode(value: &impl Serialize) -> Self {
        Self(serde_json::value::to_raw_value(value).expect("values hold only JSON").into())
    }

    pub fn json(&self) -> &str {
        self.0.get()
    }

    /// The top level of this value, or `None` for a JSON scalar.
    pub fn detail(&self) -> Option<Detail> {
        self.json().starts_with('{').then(|| {
            serde_json::from_str(self.json()).unwrap_or_else(|error| Detail {
                kind: Kind::Unavailable,
                reason: Some(format!("damaged in the replay: {error}")),
                ..Detail::default()
            })
        })
    }

    /// Like [`Self::detail`], but a whole string opens too, in the form that a cut one has.
    pub(crate) fn opened(&self) -> Option<Detail> {
        self.detail().or_else(|| {
            let text = self.as_string()?;
            let length = Some(text.encode_utf16().count() as u64);
            Some(Detail { kind: Kind::String, length, text: Some(text), ..Detail::default() })
        })
    }

    /// The text of a string that was recorded whole.
    pub fn as_string(&self) -> Option<String> {
        self.json().starts_with('"').then(|| serde_json::from_str(self.json()).ok()).flatten()
    }

    /// Whether this is a function, a module, Vitest's `vi`, or a large object that holds mostly functions.
    /// Such a value seldom explains anything.
    pub fn is_code(&self) -> bool {
        let is_function = |value: &Value| value.detail().is_some_and(|detail| detail.kind == Kind::Function);
        match self.detail() {
            Some(Detail { kind: Kind::Object, class: Some(class), .. })
                if class == "Module" || class == "VitestUtils" =>
            {
                true
            }
            Some(Detail { kind: Kind::Object, class, fields: Some(fields), .. })
                if class.is_none() || fields.len() > 20 =>
            {
                fields.values().filter(|value| is_function(value)).count() * 2 > fields.len()
            }
            detail => detail.is_some_and(|detail| detail.kind == Kind::Function && detail.calls.is_none()),
        }
    }

    /// Whether this is a variable that is known to have no value yet, and not one whose value could not be read.
    pub fn is_in_dead_zone(&self) -> bool {
        self.is_unavailable() && self.detail().is_some_and(|detail| detail.is_in_dead_zone())
    }

    /// Whether the variable could not be read, as before its declaration has run.
    pub fn is_unavailable(&self) -> bool {
        self.json().contains("\"unavailable\"") && self.detail().is_some_and(|detail| detail.kind == Kind::Unavailable)
    }

    /// Whether this value or a member at any depth satisfies [`Detail::is_redacted_piece`].
    pub(crate) fn has_redacted_piece(&self) -> bool {
        self.json().contains(r#""type":"redacted""#)
            && self.detail().is_some_and(|detail| {
                detail.is_redacted_piece()
                    || detail.into_members().iter().any(|member| member.value.has_redacted_piece())
            })
    }

    /// The recorded children: items, then entries, then fields.
    pub fn members(&self) -> Vec<Member> {
        self.detail().map(Detail::into_members).unwrap_or_default()
    }
}

impl Detail {
    /// See [`Value::is_in_dead_zone`].
    pub fn is_in_dead_zone(&self) -> bool {
        self.kind == Kind::Unavailable
            && self.reason.as_deref().is_some_and(|reason| [NOT_INITIALISED, BEFORE_SUPER].contains(&reason))
    }

    /// Whether this was redacted as one of a series of values, such as the characters of a secret in a loop.
    /// It has no fingerprint, so it is comparable to nothing.
    pub(crate) fn is_redacted_piece(&self) -> bool {
        self.kind == Kind::Redacted && self.fingerprint.is_none() && !self.secrets.is_empty()
    }

    /// For a value that was cut, words that say how much is missing. They follow its members and an ellipsis.
    pub(crate) fn cut_note(&self) -> Option<String> {
        let counts = [self.items.as_ref().map(Vec::len), self.entries.as_ref().map(Vec::len)];
        let kept = counts.into_iter().flatten().next().or(self.fields.as_ref().map(IndexMap::len)).unwrap_or(0);
        self.describe_truncation(kept)
    }

    /// Like [`Self::cut_note`], for a value of which `recorded_count` members were recorded.
    pub(crate) fn describe_truncation(&self, recorded_count: usize) -> Option<String> {
        self.cut.then(|| match self.length.unwrap_or_default().saturating_sub(recorded_count as u64) {
            _ if self.kind == Kind::String => "the rest was not recorded".into(),
            0 => "more, not recorded".into(),
            missing => format!("{missing} more, not recorded"),
        })
    }

    /// Whether `text` may lack its end. A value can also be cut for its members alone.
    pub(crate) fn is_text_cut(&self) -> bool {
        let is_long = self.text.as_ref().is_some_and(|text| text.len() > LONG_TEXT_BYTES);
        self.cut && (self.kind == Kind::String || self.redacted || is_long)
    }

    pub fn into_members(self) -> Vec<Member> {
        let items = self.items.into_iter().flatten().enumerate();
        let items = items.map(|(index, value)| Member { name: index.to_string(), step: format!("[{index}]"), value });
        let entries = self.entries.into_iter().flatten().enumerate().map(|(index, (key, value))| {
            let name = if key.json().starts_with('{') { key.preview(60) } else { key.json().into() };
            Member { name, step: entry_step(index, Some(key.json())), value }
        });
        let fields =
            self.fields.into_iter().flatten().map(|(name, value)| Member { step: field_step(&name), name, value });
        items.chain(entries).chain(fields).collect()
    }

    /// The same, with each key of a map that can be opened just before its entry.
    pub fn into_members_and_keys(self) -> Vec<Member> {
        let first_entry = self.items.as_ref().map_or(0, Vec::len);
        let keys: Vec<_> = self.entries.iter().flatten().map(|(key, _)| key.clone()).enumerate().collect();
        let mut members = self.into_members();
        for (index, value) in keys.into_iter().rev().filter(|(_, key)| !key.members().is_empty()) {
            members.insert(first_entry + index, Member { name: format!("key {index}"), step: key_step(index), value });
        }
        members
    }
}

/// What an entry adds to its map's path, given its key's JSON. Objects can preview alike, so they go by position.
pub fn entry_step(index: usize, key: Option<&str>) -> String {
    key.filter(|key| !key.starts_with('{')).map_or_else(|| format!("[#{index}]"), |key| format!("[{key}]"))
}

/// What the key of an entry adds to its map's path.
pub fn key_step(index: usize) -> String {
    format!("[#{index} key]")
}

/// Replaces JSON that is nested too deeply with an unavailable value.
fn deserialize_json<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Arc<RawValue>, D::Error> {
    Arc::deserialize(deserializer).map(limit_nesting)
}

fn limit_nesting(json: Arc<RawValue>) -> Arc<RawValue> {
    if is_nested_too_deeply(json.get().as_bytes()) { Value::unavailable("nested too deeply").0 } else { json }
}

/// A function that returned `null` did return something.
pub fn keep_null<'de, D: serde::Deserializer<'de>>(json: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(json).map(Some)
}

/// What a field adds to its object's path.
pub fn field_step(name: &str) -> String {
    if is_plain_name(name) { format!(".{name}") } else { format!("[{}]", Value::string(name).json()) }
}

pub(super) fn is_plain_name(name: &str) -> bool {
    let name = name.strip_prefix('#').unwrap_or(name);
    name.starts_with(|c: char| !c.is_numeric()) && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '$')
}

impl From<Detail> for Value {
    fn from(detail: Detail) -> Self {
        Self::encode(&detail)
    }
}

impl From<&RawValue> for Value {
    fn from(json: &RawValue) -> Self {
        Self(limit_nesting(json.to_owned().into()))
    }
}

/// Equal texts are equal values. Values from different recorders may order a detail's keys differently.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.json() == other.json()
    }
}

impl JsonSchema for Value {
    fn schema_name() -> Cow<'static, str> {
        "Value".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [{ "type": ["null", "boolean", "number", "string"] }, generator.subschema_for::<Detail>()] })
    }
}
