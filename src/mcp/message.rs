//! Classifies a line from the client, and builds the error response for one that rmcp cannot decode.

use std::collections::HashMap;

use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage};
use serde::de::IgnoredAny;
use serde_json::json;
use serde_json::value::RawValue;

use crate::transport::json::{self, LoneSurrogate};

pub enum Incoming {
    /// A request or a notification.
    Message(Box<ClientJsonRpcMessage>),
    /// The serialized error response to an invalid line.
    Invalid(String),
    /// JSON-RPC forbids a response: the line is blank, a response, or an invalid notification.
    Ignored,
}

/// Top-level members of a message. Their values stay unparsed, so their depth and escapes cannot hide the `id`.
type Envelope = HashMap<String, Box<RawValue>>;

pub fn decode_line(line: &[u8]) -> Incoming {
    if line.is_empty() {
        return Incoming::Ignored;
    }
    let error = match serde_json::from_slice(line) {
        // The server sends no requests, and rmcp ends the session at a response that precedes `initialize`.
        Ok(JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)) => return Incoming::Ignored,
        Ok(message) => return Incoming::Message(Box::new(message)),
        Err(error) => error,
    };
    let text = String::from_utf8_lossy(line);
    if serde_json::from_str::<IgnoredAny>(&text).is_err() {
        return Incoming::Invalid(encode_error("null", &ErrorData::parse_error("Parse error", None)));
    }
    let envelope: Envelope = json::parse(text.as_bytes(), LoneSurrogate::Replace).unwrap_or_default();
    let get_member = |name: &str| envelope.get(name).map(|value| value.get());
    let is_ignored = match get_member("method") {
        Some(method) => method.starts_with('"') && get_member("id").is_none(),
        None => get_member("result").or(get_member("error")).is_some(),
    };
    if is_ignored {
        return Incoming::Ignored;
    }
    let error = if let Err(error) = str::from_utf8(line) {
        ErrorData::parse_error(format!("Parse error: {error}"), None)
    } else if error.is_data() {
        let expected = "one JSON-RPC 2.0 object with a string or integer `id`, a string `method` and object `params`";
        ErrorData::invalid_request(format!("Invalid request: expected {expected}"), None)
    } else {
        let limits = "Strings must not contain lone surrogates, and nesting is limited to 127 levels";
        ErrorData::invalid_request(format!("Invalid request: {error}. {limits}"), None)
    };
    let id = get_member("id").filter(|id| id.starts_with(|first| matches!(first, '"' | '-' | '0'..='9')));
    Incoming::Invalid(encode_error(id.unwrap_or("null"), &error))
}

/// Serializes an error response. `id` is JSON text, so that any id is echoed exactly as the client wrote it.
pub fn encode_error(id: &str, error: &ErrorData) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{}}}"#, json!(error))
}
