//! A recorded value as JavaScript's operators see it. Each answer is `None` where the recording cannot give it.

use crate::facts::{Detail, Kind, Value, ValueRef};

/// Within this range JavaScript and Rust write a number alike.
const PLAIN_NUMBERS: std::ops::Range<f64> = 1e-6..1e21;

#[derive(Clone)]
pub enum Operand {
    Undefined,
    Null,
    Boolean(bool),
    Number(f64),
    String(String),
    /// An object, a symbol, a bigint, or a value that was not recorded whole.
    Other(Box<Detail>, Value),
}

impl Operand {
    pub fn of(value: &Value) -> Option<Self> {
        let Some(detail) = value.detail() else {
            return Some(match serde_json::from_str(value.json()).ok()? {
                serde_json::Value::Bool(flag) => Self::Boolean(flag),
                serde_json::Value::Number(number) => Self::Number(number.as_f64()?),
                serde_json::Value::String(text) => Self::String(text),
                _ => Self::Null,
            });
        };
        match detail.kind {
            Kind::Undefined => Some(Self::Undefined),
            Kind::Number => Some(Self::Number(detail.text?.parse().ok()?)),
            Kind::Getter | Kind::Unavailable | Kind::Cycle | Kind::Empty | Kind::Thrown => None,
            _ => Some(Self::Other(Box::new(detail), value.clone())),
        }
    }

    pub fn type_name(&self) -> Option<&'static str> {
        Some(match self {
            Self::Undefined => "undefined",
            Self::Null => "object",
            Self::Boolean(_) => "boolean",
            Self::Number(_) => "number",
            Self::String(_) => "string",
            Self::Other(detail, _) => match detail.kind {
                Kind::String => "string",
                Kind::Bigint => "bigint",
                Kind::Symbol => "symbol",
                Kind::Function => "function",
                Kind::Proxy | Kind::Redacted => return None,
                _ => "object",
            },
        })
    }

    pub fn is_nullish(&self) -> bool {
        matches!(self, Self::Undefined | Self::Null)
    }

    pub fn is_truthy(&self) -> Option<bool> {
        let is_hidden =
            |detail: &Detail| detail.kind == Kind::Redacted || (detail.kind == Kind::Bigint && detail.text.is_none());
        match self {
            Self::Other(detail, _) if is_hidden(detail) => None,
            _ => Some(ValueRef::Json(Value::from(self.clone()).json()).is_truthy()),
        }
    }

    /// As `String` gives it, of a primitive.
    pub fn text(&self) -> Option<String> {
        Some(match self {
            Self::Undefined => "undefined".into(),
            Self::Null => "null".into(),
            Self::Boolean(flag) => flag.to_string(),
            Self::Number(number) => number_text(*number),
            Self::String(text) => text.clone(),
            Self::Other(..) => return None,
        })
    }

    /// Objects that look alike may be two.
    pub fn is_identical(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Number(left), Self::Number(right)) => Some(left == right),
            (Self::Null, _) | (_, Self::Null) => Some(matches!((self, other), (Self::Null, Self::Null))),
            _ if self.type_name()? != other.type_name()? => Some(false),
            _ => Some(self.text()? == other.text()?),
        }
    }

    pub fn is_loosely_equal(&self, other: &Self) -> Option<bool> {
        match [self.is_nullish(), other.is_nullish()] {
            [false, false] => self.is_identical(other).filter(|_| self.type_name() == other.type_name()),
            [left, right] => Some(left == right),
        }
    }

    /// An own member. One that is missing may be inherited.
    pub fn member(&self, key: &str) -> Option<Self> {
        let detail = match self {
            Self::String(text) if key == "length" => return Some(Self::Number(text.encode_utf16().count() as f64)),
            Self::Other(detail, _) if !detail.redacted => detail,
            _ => return None,
        };
        let index = key.parse::<usize>().ok().filter(|index| index.to_string() == key);
        let size = || Some(Self::Number(detail.length? as f64));
        match (detail.kind, key, index) {
            (Kind::Array | Kind::String, "length", _) => size(),
            (Kind::Map | Kind::Set, "size", _) if detail.class.is_none() => size(),
            (Kind::Array | Kind::TypedArray, _, Some(index)) if index as u64 >= detail.length? => Some(Self::Undefined),
            (Kind::Array | Kind::TypedArray, _, Some(index)) => Self::of(detail.items.as_ref()?.get(index)?),
            (Kind::Object | Kind::Array | Kind::Error, ..) => Self::of(detail.fields.as_ref()?.get(key)?),
            _ => None,
        }
    }
}

fn number_text(number: f64) -> String {
    match number {
        0.0 => "0".into(),
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if number.is_nan() || PLAIN_NUMBERS.contains(&number.abs()) => number.to_string(),
        _ => format!("{number:e}").replace('e', "e+").replace("+-", "-"),
    }
}

impl From<Operand> for Value {
    fn from(operand: Operand) -> Self {
        let special = |kind, text| Detail { kind, text, ..Detail::default() }.into();
        match operand {
            Operand::Other(_, value) => value,
            Operand::String(text) => Self::string(&text),
            Operand::Undefined => special(Kind::Undefined, None),
            Operand::Number(number) if number == 0.0 && number.is_sign_negative() => {
                special(Kind::Number, Some("-0".into()))
            }
            Operand::Number(number) if !number.is_finite() => special(Kind::Number, Some(number_text(number))),
            plain => Self::from_json(&plain.text().unwrap_or_default()).expect("it is spelled as in JSON"),
        }
    }
}
