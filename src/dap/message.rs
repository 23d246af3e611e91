//! The three kinds of message, with their contents still untyped.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// It names the field.
type Mistyped = serde_path_to_error::Error<serde_json::Error>;

/// The arguments of a request, tied to its name and to the body of its response.
pub trait Command: Serialize + DeserializeOwned {
    const NAME: &'static str;
    type Reply: Serialize + DeserializeOwned;
}

/// The body of an event, tied to its name.
pub trait EventBody: Serialize + DeserializeOwned {
    const NAME: &'static str;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Message {
    Request(Request),
    Response(Response),
    Event(Event),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub seq: u64,
    pub command: String,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub arguments: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Response {
    #[serde(default)]
    pub seq: u64,
    pub request_seq: u64,
    pub success: bool,
    pub command: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub body: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub seq: u64,
    pub event: String,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub body: Value,
}

impl Request {
    pub fn arguments<C: Command>(&self) -> Result<C, Mistyped> {
        typed(&self.arguments)
    }
}

impl Response {
    /// Why the request failed. js-debug says so only in the body.
    pub(super) fn failure(&self) -> String {
        let error = &self.body["error"];
        let format = error["format"].as_str().or(self.message.as_deref()).unwrap_or("no reason was given");
        let variables = error["variables"].as_object().into_iter().flatten();
        variables.fold(format.into(), |text, (name, value)| {
            text.replace(&format!("{{{name}}}"), value.as_str().unwrap_or_default())
        })
    }
}

impl Event {
    pub fn is<E: EventBody>(&self) -> bool {
        self.event == E::NAME
    }

    /// The body, or `None` if this is another event.
    pub fn body<E: EventBody>(&self) -> Result<Option<E>, super::Error> {
        let body = self.is::<E>().then(|| typed(&self.body)).transpose();
        body.map_err(|error| super::Error::Malformed { name: E::NAME, problem: error.to_string() })
    }
}

/// Contents that are left out mean the same as empty ones. Lua's JSON spells an empty table `[]`.
pub(super) fn typed<T: DeserializeOwned>(contents: &Value) -> Result<T, Mistyped> {
    let is_empty = contents.is_null() || contents.as_array().is_some_and(Vec::is_empty);
    let empty = Value::Object(Default::default());
    serde_path_to_error::deserialize(if is_empty { &empty } else { contents })
}
