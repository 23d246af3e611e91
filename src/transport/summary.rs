//! What the traffic log keeps of a message: its structure, names, ids and positions. Any other text is only measured.
//!
//! Searching a whole message for secrets would not be safe. Values and code travel cut, escaped and encoded several
//! times over, and an editor or an agent speaks before any `.env` file has been read.

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use crate::facts::Redactor;

/// Whom vitrace is talking to.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Peer {
    /// A worker, over CDP.
    Inspector,
    /// Over DAP.
    JsDebug,
    /// vitrace's reporter in Vitest's main process.
    Reporter,
    /// Over DAP.
    Editor,
    /// Over MCP.
    Agent,
}

// Each list names keys, in any message.

/// All below these is the user's data, even where its keys look like the protocol's.
const DATA: &str = "env value overlay preview";
/// A word of the protocol, at the top of a message. Further down, `command` is a user's command line.
const ENVELOPE_WORDS: &str = "jsonrpc id method command event";
/// A word of the protocol, at any depth.
const WORDS: &str = "type subtype reason context category request state stage pool runtime protocolVersion";
/// A path, which is kept if it exists.
const PATHS: &str = "path file files cwd root test tests config replay preload bridge related";
/// Text that is kept from a debugger. One is attached only once the secrets of its run are known.
const DEBUGGER_TEXTS: &str = "url urlRegex patterns scriptId breakpointId hitBreakpoints message";
/// The endings of keys whose numbers are ids, positions or counts.
const NUMBERS: &str =
    "id ids seq line lines column number reference code count length start levels step call workers ms";
const MAX_WORD_BYTES: usize = 64;
const MAX_TEXT_BYTES: usize = 1000;

pub(super) struct Summary<'a> {
    pub peer: Peer,
    /// Goes over all that is kept. `None` until a run's secrets are known.
    pub redactor: Option<&'a Redactor>,
}

impl Summary<'_> {
    pub fn of(&self, message: &Value) -> Value {
        self.member("", message, 0)
    }

    fn member(&self, key: &str, value: &Value, depth: usize) -> Value {
        match value {
            _ if lists(DATA, key) => omitted(value.to_string().len()),
            Value::Null | Value::Bool(_) => value.clone(),
            Value::Number(number) => {
                let (key, digits) = (key.to_lowercase(), number.to_string());
                let is_kept = NUMBERS.split(' ').any(|ending| key.ends_with(ending)) && self.redact(&digits) == digits;
                if is_kept { value.clone() } else { json!("<number>") }
            }
            Value::String(text) if text.is_empty() || self.keeps(key, text, depth) => json!(self.redact(text)),
            Value::String(text) => omitted(text.len()),
            Value::Array(items) => items.iter().map(|item| self.member(key, item, depth)).collect(),
            Value::Object(members) => {
                members.iter().map(|(key, value)| (self.redact(key), self.member(key, value, depth + 1))).collect()
            }
        }
    }

    fn keeps(&self, key: &str, text: &str, depth: usize) -> bool {
        let is_word =
            text.len() <= MAX_WORD_BYTES && text.chars().all(|c| c.is_ascii_alphanumeric() || "./-_".contains(c));
        let is_tool_name = self.peer == Peer::Agent && key == "name" && depth == 2;
        let is_from_debugger = matches!(self.peer, Peer::Inspector | Peer::JsDebug) && self.redactor.is_some();
        is_word && (lists(WORDS, key) || depth == 1 && lists(ENVELOPE_WORDS, key) || is_tool_name)
            || lists(PATHS, key) && Path::new(text).exists()
            // A `data:` URL is encoded code.
            || is_from_debugger && lists(DEBUGGER_TEXTS, key) && text.len() <= MAX_TEXT_BYTES && !text.contains("data:")
    }

    fn redact(&self, text: &str) -> String {
        self.redactor.map_or(text.into(), |redactor| redactor.text(text)).into_owned()
    }
}

fn lists(keys: &str, key: &str) -> bool {
    keys.split(' ').any(|listed| listed == key)
}

fn omitted(bytes: usize) -> Value {
    json!(format!("<{bytes} bytes>"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_editors_launch_gives_nothing_away_before_any_secret_is_known() {
        let here = env!("CARGO_MANIFEST_DIR");
        let arguments = json!({
            "cwd": here, "test": "hunter2", "command": "hunter2", "env": { "type": "hunter2" }, "pin": 4711, "line": 7,
        });
        let launch = json!({ "seq": 2, "type": "request", "command": "launch", "arguments": arguments });
        let kept = json!({
            "cwd": here, "test": "<7 bytes>", "command": "<7 bytes>", "env": "<18 bytes>", "pin": "<number>", "line": 7,
        });
        assert_eq!(
            Summary { peer: Peer::Editor, redactor: None }.of(&launch),
            json!({ "seq": 2, "type": "request", "command": "launch", "arguments": kept })
        );
    }

    #[test]
    fn a_debuggers_text_is_kept_only_through_a_redactor() {
        let message = json!({ "url": "file:///a.js?key=Zk3Mq9Vx2Wj7" });
        let redactor = Redactor::new([("API_KEY", "Zk3Mq9Vx2Wj7", false)], Default::default);
        let url = |redactor| Summary { peer: Peer::Inspector, redactor }.of(&message)["url"].take();
        assert_eq!([url(None), url(Some(&redactor))], ["<29 bytes>", "file:///a.js?key=[redacted]"]);
    }
}
