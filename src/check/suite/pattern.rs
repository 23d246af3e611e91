//! Compares a value that a manifest expects with one that was recorded. What was not recorded matches nothing.

use serde_json::{Map, Value as Json, json};

use super::node_internals::is_internal;
use crate::facts::{Detail, Kind, Member, Value};

const PREVIEW_WIDTH: usize = 200;
const CUT: &str = "The recording is cut here. Raise `depth`, or watch the part that matters.";
const REDACTED: &str = "A secret is redacted here. Name its variable under `reveal`, or watch a fact about it.";

/// The innermost place at which a value is not as expected.
#[derive(Debug)]
pub struct Mismatch {
    pub path: String,
    pub expected: String,
    pub found: String,
    /// Why nothing could be compared.
    pub note: Option<&'static str>,
}

impl Mismatch {
    pub fn absent(path: String, expected: &Json, note: Option<&'static str>) -> Self {
        Self { path, expected: expected.to_string(), found: "nothing of that name".into(), note }
    }

    fn differs(path: &str, expected: &Json, found: &Value, note: Option<&'static str>) -> Self {
        Self { found: found.preview(PREVIEW_WIDTH), ..Self::absent(path.into(), expected, note) }
    }
}

/// A scalar must be equal, a list must match item by item, and a mapping names some of the members.
pub fn compare(path: &str, expected: &Json, found: &Value) -> Result<(), Mismatch> {
    let require = |holds, note| if holds { Ok(()) } else { Err(Mismatch::differs(path, expected, found, note)) };
    let Some(detail) = found.detail() else {
        return require(serde_json::from_str(found.json()).is_ok_and(|found| same_scalar(expected, &found)), None);
    };
    let gap = gap(&detail);
    match expected {
        _ if is_unknown(detail.kind) => require(false, gap),
        Json::Object(form) if is_recorded_form(form, &detail) => {
            form.iter().try_for_each(|(key, part)| match (key.as_str(), part) {
                ("type", _) => Ok(()),
                ("class", _) => require(*part == json!(detail.class), None),
                ("name", _) => require(*part == json!(detail.name), None),
                ("length", _) => require(same_scalar(part, &json!(detail.length)), None),
                ("fields", Json::Object(fields)) if !fields.is_empty() => compare_members(path, fields, &detail),
                (key, _) if gap.is_some() && !is_part_whole(&detail, key) => require(false, gap),
                ("fields", _) => require(part.is_object() && detail.fields.iter().flatten().next().is_none(), None),
                ("text", _) => require(detail.text.as_deref() == Some(&scalar_text(part)), None),
                ("items", _) => compare_items(path, part, detail.items.as_deref()).unwrap_or(require(false, None)),
                _ => compare_entries(path, part, detail.entries.as_deref()).unwrap_or(require(false, None)),
            })
        }
        Json::Object(members) if !members.is_empty() => compare_members(path, members, &detail),
        _ if gap.is_some() => require(false, gap),
        Json::Object(_) => require(detail.kind == Kind::Object && detail.into_members().is_empty(), None),
        Json::Array(_) if matches!(detail.kind, Kind::Array | Kind::TypedArray | Kind::Set) => {
            compare_items(path, expected, detail.items.as_deref()).unwrap_or(require(false, None))
        }
        _ => require(
            detail.kind == Kind::String && !detail.escaped && expected.is_string() && *expected == json!(detail.text),
            None,
        ),
    }
}

/// An expectation that `found` meets and that says as much about it as can be relied on, if anything can.
pub fn describe(found: &Value) -> Option<Json> {
    let Some(detail) = found.detail() else { return serde_json::from_str(found.json()).ok() };
    let is_whole = gap(&detail).is_none();
    let items = || detail.items.iter().flatten().map(describe).collect::<Option<Vec<_>>>().filter(|_| is_whole);
    let fields = || {
        let own = detail.fields.iter().flatten().filter(|(name, _)| !is_internal(&detail, name));
        own.filter_map(|(name, value)| Some((name.clone(), describe(value)?)))
    };
    let expected = match detail.kind {
        Kind::Array | Kind::TypedArray | Kind::Set => {
            items().map_or_else(|| json!({ "type": detail.kind, "length": detail.length }), Json::from)
        }
        Kind::Map => json!({ "type": detail.kind, "length": detail.length }),
        Kind::Object => Json::Object(fields().collect()),
        Kind::Undefined | Kind::Empty => json!({ "type": detail.kind }),
        Kind::Number | Kind::Bigint | Kind::Symbol | Kind::Regexp | Kind::Date | Kind::Error | Kind::Thrown => {
            json!({ "type": detail.kind, "text": detail.text })
        }
        _ => return None,
    };
    compare("", &expected, found).is_ok().then_some(expected)
}

/// The recording does not say what such a value was.
fn is_unknown(kind: Kind) -> bool {
    matches!(kind, Kind::Redacted | Kind::Unavailable | Kind::Getter)
}

/// Why the value's own text or members are not all there.
fn gap(detail: &Detail) -> Option<&'static str> {
    match detail.kind {
        Kind::Redacted => Some(REDACTED),
        Kind::Getter => Some("A getter is not run. Watch it to get its value."),
        _ if detail.redacted => Some(REDACTED),
        _ => detail.cut.then_some(CUT),
    }
}

/// Whether the text or the items are all there, in a value that was cut for its other members.
fn is_part_whole(detail: &Detail, key: &str) -> bool {
    let has_all_items = detail.items.as_ref().is_some_and(|items| detail.length == Some(items.len() as u64));
    !detail.redacted && (key == "text" && !detail.is_text_cut() || key == "items" && has_all_items)
}

/// Whether a mapping describes a value as `--json` prints it, such as `{type: undefined}`. Many objects have a
/// field named `type`, so that reading wins wherever it is possible.
fn is_recorded_form(form: &Map<String, Json>, detail: &Detail) -> bool {
    let has_field = |name| detail.fields.as_ref().is_some_and(|fields| fields.contains_key(name));
    let names_fields = form.contains_key("fields") && !has_field("fields");
    form.get("type") == Some(&json!(detail.kind))
        && form
            .keys()
            .all(|key| ["type", "class", "name", "length", "text", "items", "entries", "fields"].contains(&&**key))
        && (names_fields || (!has_field("type") && (detail.kind != Kind::Object || form.contains_key("class"))))
}

fn compare_members(path: &str, expected: &Map<String, Json>, detail: &Detail) -> Result<(), Mismatch> {
    let members = detail.clone().into_members();
    // Fields come last, so they win over a map's entry of the same name.
    let by_name: std::collections::HashMap<_, _> = members.iter().map(|member| (member_name(member), member)).collect();
    expected.iter().try_for_each(|(name, expected)| match (by_name.get(name), detail.length) {
        (Some(member), _) => compare(&format!("{path}{}", member.step), expected, &member.value),
        (None, Some(length)) if name == "length" && !matches!(detail.kind, Kind::Object | Kind::Map | Kind::Set) => {
            compare(&format!("{path}.length"), expected, &Value::count(length))
        }
        (None, _) => Err(Mismatch {
            found: format!("no such member in {}", Value::from(detail.clone()).preview(PREVIEW_WIDTH)),
            ..Mismatch::absent(format!("{path}.{name}"), expected, gap(detail))
        }),
    })
}

/// A map's string key is named by its text, without the quotes.
fn member_name(member: &Member) -> String {
    let is_map_key = member.step == format!("[{}]", member.name);
    serde_json::from_str(&member.name).ok().filter(|_| is_map_key).unwrap_or_else(|| member.name.clone())
}

/// `None` if the two are not lists of the same length.
fn compare_items(path: &str, expected: &Json, found: Option<&[Value]>) -> Option<Result<(), Mismatch>> {
    let (expected, found) = (expected.as_array()?, found.unwrap_or_default());
    let mut pairs = expected.iter().zip(found).enumerate();
    (expected.len() == found.len())
        .then(|| pairs.try_for_each(|(index, (expected, found))| compare(&format!("{path}[{index}]"), expected, found)))
}

fn compare_entries(path: &str, expected: &Json, found: Option<&[(Value, Value)]>) -> Option<Result<(), Mismatch>> {
    let pair = |(key, value): &(Value, Value)| {
        Detail { kind: Kind::Array, items: Some(vec![key.clone(), value.clone()]), ..Detail::default() }.into()
    };
    compare_items(&format!("{path} entry"), expected, Some(&found?.iter().map(pair).collect::<Vec<_>>()))
}

/// JavaScript has one kind of number, so `100` is `100.0`.
fn same_scalar(expected: &Json, found: &Json) -> bool {
    if expected.is_number() { expected.as_f64() == found.as_f64() } else { expected == found }
}

/// YAML reads the `12` of `{type: bigint, text: 12}` as a number.
fn scalar_text(scalar: &Json) -> String {
    scalar.as_str().map_or_else(|| scalar.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_only_what_was_recorded() {
        let map = r#"{"type":"map","length":2,"entries":[["a",1],[2,"b"]]}"#;
        let cut_list = r#"{"type":"array","length":900,"items":[1],"cut":true}"#;
        let cut_text = r#"{"type":"string","length":900,"text":"ab","cut":true}"#;
        let hidden = r#"{"type":"string","length":12,"text":"a [redacted]","redacted":true}"#;
        let till = r##"{"type":"object","class":"Till","fields":{"#cents":40,"total":{"type":"getter"}}}"##;
        let schema = r#"{"type":"object","class":"Object","fields":{"type":"array"}}"#;
        for (found, matching, others) in [
            ("1e21", &["1.0e+21"][..], &["'1e21'", "{}", "[]"][..]),
            ("null", &["null"], &["0", "{ type: undefined }"]),
            (r#"{"type":"undefined"}"#, &["{ type: undefined }"], &["null", "undefined", "{}", "[]"]),
            (r#"{"type":"number","text":"NaN"}"#, &["{ type: number, text: NaN }"], &["NaN", "null"]),
            (r#"{"type":"number","text":"-0"}"#, &["{ type: number, text: '-0' }"], &["0"]),
            (r#"{"type":"bigint","text":"12"}"#, &["{ type: bigint, text: 12 }"], &["12", "{ type: bigint, text: 1 }"]),
            (
                map,
                &["{ a: 1, 2: b }", "{ type: map, entries: [[a, 1], [2, b]] }"],
                &["{ type: map, entries: [] }", "{}"],
            ),
            (
                cut_list,
                &["{ length: 900, 0: 1 }"],
                &["[1]", "{ 1: 1 }", "{ type: array, items: [1] }", "{ length: 1 }"],
            ),
            (cut_text, &["{ length: 900 }"], &["ab", "{ type: string, text: ab }", cut_text]),
            (hidden, &[], &["a [redacted]", "{ type: string, text: 'a [redacted]' }", hidden]),
            (r#"{"type":"redacted"}"#, &[], &["{ type: redacted }", "{}"]),
            (r#"{"type":"unavailable","reason":"x"}"#, &[], &["{ type: unavailable }", "null"]),
            (till, &["{ '#cents': 40 }", "{ type: object, class: Till }"], &["{ type: object }", "{ total: 1 }", "{}"]),
            (schema, &["{ type: array }", schema], &["{ type: object }", "{ type: object, class: Object }"]),
        ] {
            let value = Value::from_json(found).unwrap();
            let matches = |yaml| compare("x", &serde_saphyr::from_str(yaml).unwrap(), &value).is_ok();
            matching.iter().for_each(|yaml| assert!(matches(yaml), "{yaml} should match {found}"));
            others.iter().for_each(|yaml| assert!(!matches(yaml), "{yaml} should not match {found}"));
        }
    }
}
