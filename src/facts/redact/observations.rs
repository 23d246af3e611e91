//! Flattens recorded values into series of scalars, and replaces individual scalars in a value.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::redactor::{REDACTED, insert_field};
use crate::facts::{Detail, Kind, Value};

/// Longer strings are stored as a prefix of this length and a hash.
const MAX_TEXT_BYTES: usize = 256;
/// Longer object keys are field names, or fragments that `Redactor` finds by itself.
const MAX_KEY_BYTES: usize = 5;
/// An array of at most this many items may be a tuple, such as `[index, character]`.
const MAX_TUPLE_LENGTH: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    Number(f64),
    Text(Arc<str>),
}

/// What a series consists of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SeriesKind {
    /// Successive values of one variable, expression or field name.
    Values,
    /// The items or keys of one container, in all its versions.
    Members,
    /// Scalars that are only adjacent, such as the rows of a matrix or the targets of a destructuring assignment.
    Adjacent,
}

pub struct Observation {
    pub test: u64,
    pub series: u64,
    pub kind: SeriesKind,
    /// Index of the log line or fact that has the scalar.
    pub event: u64,
    /// Hash of the scalar's position within its event.
    pub location: u64,
    pub scalar: Scalar,
    /// Variable of the secret that the scalar discloses, once that is known.
    pub secret_variable: Option<Arc<str>>,
}

/// Identifies a recorded value. `test`, `series`, `container` and `location` are arbitrary hashes.
#[derive(Clone, Copy)]
pub struct ValueSource {
    pub test: u64,
    /// Equal for all values of one variable or expression.
    pub series: u64,
    /// Equal for all versions of one object.
    pub container: u64,
    pub event: u64,
    /// Distinguishes the values of one event.
    pub location: u64,
}

#[derive(Clone, Copy, Hash)]
enum Position {
    Item,
    FieldName,
    FieldValue,
    EntryKey,
    EntryValue,
}

#[derive(Deserialize)]
struct Members<'a> {
    #[serde(rename = "type")]
    kind: Kind,
    #[serde(borrow)]
    text: Option<Cow<'a, str>>,
    #[serde(borrow, default)]
    fields: IndexMap<Cow<'a, str>, &'a RawValue, FxBuildHasher>,
    #[serde(borrow, default)]
    items: Vec<&'a RawValue>,
    #[serde(borrow, default)]
    entries: Vec<[&'a RawValue; 2]>,
}

pub fn compute_hash(value: impl Hash) -> u64 {
    // Without the prefix, any tuple of zeros would hash to zero.
    FxBuildHasher.hash_one((1_u8, value))
}

/// Appends the strings and numbers of the unredacted value `json` to `observations`.
pub fn collect_observations(json: &str, source: ValueSource, observations: &mut Vec<Observation>) {
    let mut collector = Collector { source, observations };
    let ValueSource { series, container, location, .. } = source;
    let Some(scalar) = collector.visit(json, container, location) else { return };
    if matches!(&scalar, Scalar::Text(text) if text.len() > 1) {
        collector.push(0, SeriesKind::Adjacent, location, scalar.clone());
    }
    collector.push(series, SeriesKind::Values, location, scalar);
}

struct Collector<'a> {
    source: ValueSource,
    observations: &'a mut Vec<Observation>,
}

impl Collector<'_> {
    fn push(&mut self, series: u64, kind: SeriesKind, location: u64, scalar: Scalar) {
        let ValueSource { test, event, .. } = self.source;
        let series = compute_hash((test, series, kind as u8));
        self.observations.push(Observation { test, series, kind, event, location, scalar, secret_variable: None });
    }

    /// Returns `json` as a scalar, or else collects its members.
    fn visit(&mut self, json: &str, container: u64, location: u64) -> Option<Scalar> {
        let members: Members = match json.as_bytes().first()? {
            b'"' if !json.contains('\\') => return Some(create_text(json.get(1..json.len() - 1)?)),
            b'"' => return Some(create_text(&serde_json::from_str::<String>(json).ok()?)),
            b'-' | b'0'..=b'9' => return json.parse().ok().map(Scalar::Number),
            b'{' if !json.starts_with(r#"{"type":"undefined""#) => serde_json::from_str(json).ok()?,
            _ => return None,
        };
        if members.kind == Kind::Bigint {
            return Some(create_text(&members.text?));
        }
        let get_series = |position: Position| compute_hash((container, position));
        for (index, item) in members.items.iter().enumerate() {
            let location = locate_member(location, Position::Item, index);
            let item_container = compute_hash((container, index));
            let Some(scalar) = self.visit(item.get(), item_container, location) else { continue };
            if members.items.len() <= MAX_TUPLE_LENGTH {
                self.push(compute_hash((members.items.len(), index)), SeriesKind::Values, location, scalar.clone());
            }
            self.push(1, SeriesKind::Adjacent, location, scalar.clone());
            self.push(get_series(Position::Item), SeriesKind::Members, location, scalar);
        }
        for (index, entry) in members.entries.iter().enumerate() {
            for (json, position) in entry.iter().zip([Position::EntryKey, Position::EntryValue]) {
                let location = locate_member(location, position, index);
                if let Some(scalar) = self.visit(json.get(), compute_hash((container, position, index)), location) {
                    self.push(get_series(position), SeriesKind::Members, location, scalar);
                }
            }
        }
        for (index, (name, json)) in members.fields.iter().enumerate() {
            let is_index = name.bytes().all(|byte| byte.is_ascii_digit());
            if name.len() <= MAX_KEY_BYTES {
                let location = locate_member(location, Position::FieldName, index);
                self.push(get_series(Position::FieldName), SeriesKind::Members, location, create_text(name));
            }
            let location = locate_member(location, Position::FieldValue, index);
            match self.visit(json.get(), compute_hash((container, name)), location) {
                Some(scalar) if is_index => {
                    self.push(get_series(Position::Item), SeriesKind::Members, location, scalar)
                }
                Some(scalar) => self.push(compute_hash(name), SeriesKind::Values, location, scalar),
                None => {}
            }
        }
        None
    }
}

fn create_text(text: &str) -> Scalar {
    Scalar::Text(match text.len() {
        ..=MAX_TEXT_BYTES => text.into(),
        _ => format!("{}{:x}", &text[..text.floor_char_boundary(MAX_TEXT_BYTES)], compute_hash(text)).into(),
    })
}

fn locate_member(parent: u64, position: Position, index: usize) -> u64 {
    compute_hash((parent, position, index))
}

/// The scalars to replace. Maps an event index and a location to the variable of the secret.
#[derive(Default)]
pub struct Redactions(FxHashMap<u64, FxHashMap<u64, Arc<str>>>);

impl<'a> FromIterator<&'a Observation> for Redactions {
    fn from_iter<T: IntoIterator<Item = &'a Observation>>(observations: T) -> Self {
        let mut redactions = Self::default();
        for Observation { event, location, scalar, secret_variable, .. } in observations {
            // Readers take a redacted value for truthy when they decide which branch ran.
            let is_truthy = match scalar {
                Scalar::Number(number) => *number != 0.0,
                Scalar::Text(text) => !text.is_empty(),
            };
            if let Some(variable) = secret_variable.clone().filter(|_| is_truthy) {
                redactions.0.entry(*event).or_default().insert(*location, variable);
            }
        }
        redactions
    }
}

impl Redactions {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_event(&self, event: u64) -> bool {
        self.0.contains_key(&event)
    }

    /// Replaces the scalars of `value`, which was observed with this `event` and `location`.
    ///
    /// A replacement has no fingerprint: fingerprints of single characters would be a substitution cipher.
    pub fn apply(&self, event: u64, location: u64, value: &mut Value) {
        if let Some(locations) = self.0.get(&event) {
            replace_scalars(locations, location, value);
        }
    }
}

/// Returns whether `value` changed.
fn replace_scalars(locations: &FxHashMap<u64, Arc<str>>, location: u64, value: &mut Value) -> bool {
    let detail = value.detail();
    if let Some(variable) = locations.get(&location) {
        let is_readable = detail.is_none_or(|detail| match detail.kind {
            Kind::Bigint => detail.text.as_deref() != Some("0"),
            kind => kind != Kind::Redacted,
        });
        if is_readable {
            *value = Detail { kind: Kind::Redacted, secrets: vec![variable.to_string()], ..Detail::default() }.into();
        }
        return is_readable;
    }
    let Some(mut detail) = detail else { return false };
    let mut has_changed = false;
    let mut replace_member = |position, index, member: &mut Value| {
        has_changed |= replace_scalars(locations, locate_member(location, position, index), member);
    };
    for (index, item) in detail.items.iter_mut().flatten().enumerate() {
        replace_member(Position::Item, index, item);
    }
    for (index, (key, value)) in detail.entries.iter_mut().flatten().enumerate() {
        replace_member(Position::EntryKey, index, key);
        replace_member(Position::EntryValue, index, value);
    }
    let mut has_redacted_key = false;
    for (index, (name, mut value)) in detail.fields.as_mut().map(std::mem::take).into_iter().flatten().enumerate() {
        replace_member(Position::FieldValue, index, &mut value);
        let is_secret = locations.contains_key(&locate_member(location, Position::FieldName, index));
        has_redacted_key |= is_secret;
        insert_field(&mut detail, if is_secret { REDACTED.into() } else { name }, value);
    }
    detail.redacted |= has_redacted_key;
    if has_changed || has_redacted_key {
        *value = detail.into();
    }
    has_changed || has_redacted_key
}

/// Redacts the strings and numbers in `output`, which was computed from `input`, if `input` is a piece of a secret.
/// If `input` only has such a piece among its members, redacts the single characters in `output`.
pub fn redact_dependent_value(input: &Value, output: &mut Value) {
    let Some(variable) = find_piece_variable(input) else { return };
    let is_piece = input.detail().is_some_and(|detail| detail.is_redacted_piece());
    let mut observations = Vec::new();
    let source = ValueSource { test: 0, series: 0, container: 0, event: 0, location: 0 };
    collect_observations(output.json(), source, &mut observations);
    // Excluding `Members` spares the field names. Items are also observed as `Adjacent`.
    observations.retain(|observation| {
        observation.kind != SeriesKind::Members
            && (is_piece || matches!(&observation.scalar, Scalar::Text(text) if text.len() == 1))
    });
    observations.iter_mut().for_each(|observation| observation.secret_variable = Some(variable.clone()));
    Redactions::from_iter(&observations).apply(0, 0, output);
}

fn find_piece_variable(value: &Value) -> Option<Arc<str>> {
    let detail = value.detail()?;
    match detail.secrets.first() {
        Some(variable) if detail.is_redacted_piece() => Some(variable.as_str().into()),
        _ => detail.into_members().iter().find_map(|member| find_piece_variable(&member.value)),
    }
}
