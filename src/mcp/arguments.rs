//! The schema of a tool's arguments, and reading them by it.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::facts::{Reason, Refusal};

pub type Object = Map<String, Value>;

/// A flat schema in the few keywords that every agent's client accepts.
pub fn schema<T: JsonSchema>() -> Object {
    let settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(simplify));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.insert("additionalProperties".into(), false.into());
    let mut schema = std::mem::take(schema.ensure_object());
    schema.retain(|keyword, _| keyword != "title" && keyword != "$schema");
    schema.entry("properties").or_insert(json!({}));
    schema
}

fn simplify(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, _| keyword != "format" && keyword != "default");
    if let Some(kind) = keywords.get_mut("type").filter(|kind| kind[1] == "null") {
        *kind = kind[0].take();
    }
    if let Some(Value::String(description)) = keywords.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

/// Every field of `T` must have a default, so that each argument can be read alone and a refusal can name it.
pub fn read<T: JsonSchema + DeserializeOwned>(mut arguments: Object) -> Result<T, Refusal> {
    let schema = Value::from(schema::<T>());
    let known = schema["properties"].as_object().expect("every schema has properties");
    // Some agents fill in every argument, and give these for the ones that they do not mean.
    arguments.retain(|_, value| !value.is_null() && *value != "");
    arguments.values_mut().for_each(drop_zero_fraction);
    for (name, value) in &arguments {
        if !known.contains_key(name) {
            let names: Vec<_> = known.keys().map(String::as_str).collect();
            let names = if names.is_empty() { "no arguments".into() } else { names.join(", ") };
            return Err(refuse(name, &format!("is unknown. This tool takes {names}")));
        }
        T::deserialize(json!({ name: value })).map_err(|error| refuse(name, &format!("is wrong: {error}")))?;
    }
    let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    if let Some(name) = required.find(|name| !arguments.contains_key(*name)) {
        return Err(refuse(name, "is missing"));
    }
    T::deserialize(Value::from(arguments)).map_err(|error| Refusal::new(Reason::Usage, error.to_string()))
}

/// To JSON Schema, `3.0` is an integer.
fn drop_zero_fraction(value: &mut Value) {
    if let Some(number) = value.as_f64().filter(|&number| value.is_f64() && number == number as i64 as f64) {
        *value = (number as i64).into();
    }
}

pub fn refuse(name: &str, problem: &str) -> Refusal {
    Refusal::new(Reason::Usage, format!("The argument `{name}` {problem}.")).with("argument", name)
}
