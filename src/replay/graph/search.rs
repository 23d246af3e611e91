//! What a search can find in a value. A front end only looks a query up in this.

use serde::Serialize;

use crate::facts::{Detail, Kind, Member, Value};

/// Of one level of a value. A placeholder, such as a variable that is not initialised, has none.
#[derive(Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Terms {
    /// A query finds any part of it, and `=` compares with the whole.
    pub words: String,
    /// As JavaScript's `Number` reads it. A query finds only the whole of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub number: Option<String>,
    /// `length` or `size`, which a path can name although it is no member.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<(&'static str, u64)>,
}

impl Terms {
    pub fn of_scalar(value: &Value) -> Self {
        match value.opened() {
            Some(string) => Self::of(&string).unwrap_or_default(),
            None if value.json().parse::<f64>().is_ok() => {
                Self { number: Some(value.json().into()), ..Self::default() }
            }
            None => Self { words: value.json().into(), ..Self::default() },
        }
    }

    pub fn of(detail: &Detail) -> Option<Self> {
        let class_or = |plain: &str| detail.class.as_deref().unwrap_or(plain).to_owned();
        let words = match detail.kind {
            Kind::Getter | Kind::Empty | Kind::Cycle | Kind::Redacted | Kind::Unavailable => return None,
            Kind::String => detail.characters().unwrap_or_default(),
            Kind::Function => detail.name.clone().unwrap_or_default(),
            Kind::Array | Kind::TypedArray | Kind::Map | Kind::Set => class_or(""),
            _ => detail.head().1.trim_end().into(),
        };
        let size = match detail.kind {
            Kind::Array | Kind::TypedArray | Kind::String => Some("length"),
            Kind::Map | Kind::Set => Some("size"),
            _ => None,
        };
        let number =
            detail.text.clone().filter(|text| matches!(detail.kind, Kind::Number | Kind::Bigint) && text != "NaN");
        Some(Self { words, number, size: size.zip(detail.length) })
    }
}

/// The name by which a path in a query reaches a member: `price` for `.price` and for `["price"]`.
pub fn name_in_query(member: &Member) -> String {
    let key = member.step.strip_prefix('[').and_then(|step| step.strip_suffix(']'));
    key.and_then(|key| serde_json::from_str(key).ok()).unwrap_or_else(|| member.name.clone())
}
