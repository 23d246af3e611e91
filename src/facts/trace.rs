//! The events of a recording's trace, and their binary encoding. `docs/reference/formats.md` specifies both.

use serde::{Deserialize, Serialize};

/// A recorded value. Equal references denote the same object, or equal primitives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ValueRef<'a> {
    /// The id of an object, which is unique within a worker.
    Object(u64),
    /// The JSON of a primitive, or of a marker such as `unavailable`.
    Json(&'a str),
}

impl<'a> ValueRef<'a> {
    pub const UNDEFINED: Self = Self::Json(r#"{"type":"undefined"}"#);

    /// Parses a member of an object's JSON, in which `[7]` and `[7,0]` refer to object 7.
    pub fn from_json(json: &'a str) -> Self {
        let id = json.strip_prefix('[').and_then(|rest| rest.split([',', ']']).next()?.parse().ok());
        id.map_or(Self::Json(json), Self::Object)
    }

    pub fn object(self) -> Option<u64> {
        if let Self::Object(id) = self { Some(id) } else { None }
    }

    /// Whether it stands for a value that the log does not have. A secret is hidden only under some names.
    pub fn is_hidden(self) -> bool {
        self.is_redacted()
            || self.is_unavailable()
            || matches!(self, Self::Json(json) if json.starts_with(r#"{"type":"getter""#))
    }

    pub fn is_unavailable(self) -> bool {
        matches!(self, Self::Json(json) if json.starts_with(r#"{"type":"unavailable""#))
    }

    /// Whether it is a primitive that was redacted, wholly or in part. It can be displayed, but not compared.
    pub fn is_redacted(self) -> bool {
        matches!(self, Self::Json(json) if json.starts_with('{')
            && (json.starts_with(r#"{"type":"redacted""#) || json.contains(r#""redacted":true"#)))
    }

    /// Whether it is a value that JSON holds whole: `null`, a boolean, a finite number or a string.
    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Json(json) if !json.starts_with('{'))
    }

    pub fn is_nullish(self) -> bool {
        self == Self::UNDEFINED || self == Self::Json("null")
    }

    pub fn is_truthy(self) -> bool {
        let special = [r#"{"type":"number","text":"NaN"}"#, r#"{"type":"number","text":"-0"}"#];
        let is_falsy = |json| ["false", "0", r#""""#, r#"{"type":"bigint","text":"0"}"#].contains(&json);
        !self.is_nullish() && !matches!(self, Self::Json(json) if is_falsy(json) || special.contains(&json))
    }

    /// The name of the field that it is the key of.
    pub fn as_key(self) -> Option<String> {
        let Self::Json(json) = self else { return None };
        match json.strip_prefix(r#"{"type":"symbol","text":"#) {
            Some(rest) => Some(format!("[{}]", serde_json::from_str::<String>(rest.strip_suffix('}')?).ok()?)),
            None if json.starts_with('"') => serde_json::from_str(json).ok(),
            None => (!json.starts_with('{')).then(|| json.into()),
        }
    }

    pub fn as_index(self) -> Option<usize> {
        self.as_key()?.parse().ok()
    }
}

/// One event of a trace. It applies to the current frame, which is that of the latest `Frame` or `SelectFrame`.
///
/// `depth` is the number of member levels that are up to date at the event. The order of the variants and of their
/// fields is part of the file format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum TraceEvent<'a> {
    /// The following events belong to the [`super::TestContext`] in `json`.
    Test { json: &'a str },
    /// Puts `call` on the stack, with no variables. `step` and `site` are those of its latest step so far.
    ///
    /// `caller` is the call below it, or 0. `call_site` is the line, column and byte offset in that call, or zeros.
    Frame { call: u64, function: usize, step: u64, site: usize, caller: u64, call_site: [u32; 3] },
    /// `json` lists each [`super::Waiter`] of the frame, innermost first.
    Waiters { json: &'a str },
    /// Makes the latest frame of `call` the current one.
    SelectFrame { call: u64 },
    /// The variable in `slot` has `value`, until its next `Variable` event.
    Variable { slot: u32, value: ValueRef<'a> },
    /// A version of object `id`, with one level of members. In `json`, `[7]` refers to object 7.
    Object { id: u64, json: &'a str },
    /// A version of object `id` without members.
    Summary { id: u64, json: &'a str },
    /// The call starts, so its parameters hold its arguments. `parent` is the call that caused it, or 0.
    ///
    /// `is_direct` is true if no library or built-in function is between this frame and its caller.
    Call { parent: u64, depth: u32, is_direct: bool },
    /// A statement starts. With `has_callers`, the variables of the frames below are up to date too.
    Step { site: usize, depth: u32, has_callers: bool },
    /// The expression at `site` evaluated to `value`.
    Operation { site: usize, depth: u32, value: ValueRef<'a> },
    /// The statement at `site` throws the value of the next `Caught` or `Threw`. All frames' variables are up to date.
    Throw { site: usize, depth: u32 },
    /// `value` was thrown in a `try` block.
    Caught { depth: u32, value: ValueRef<'a> },
    /// The call returned `value`. Its variables are up to date.
    Returned { site: usize, depth: u32, value: ValueRef<'a> },
    /// The call threw `value`.
    Threw { depth: u32, value: ValueRef<'a> },
    /// The call is a generator that was closed.
    Closed,
    /// The promise that the async `call` returned has settled with `value`.
    Settled { call: u64, is_fulfilled: bool, depth: u32, value: ValueRef<'a> },
    /// The test now has `count` errors, over all its attempts.
    ErrorCount { count: usize },
    /// The test or its hook has timed out. With `is_adjusted`, that also holds without the recorder's overhead.
    Timeout { is_adjusted: bool },
    /// From reading number `count` after `step` steps on, the clock `track` returned `text`.
    Input { track: &'a str, step: u64, count: u64, text: &'a str },
    /// `steps` steps were only counted, and `calls` calls have started in the worker so far.
    Counted { steps: u64, calls: u64 },
}

impl<'a> TraceEvent<'a> {
    /// Appends the event's postcard encoding to `output`.
    pub fn encode(&self, output: &mut Vec<u8>) {
        postcard::to_extend(self, output).expect("a vector accepts any event");
    }

    /// Decodes the first event of `input`, and advances `input` past it. Returns `None` if it is malformed.
    pub fn decode(input: &mut &'a [u8]) -> Option<Self> {
        let (event, rest) = postcard::take_from_bytes(input).ok()?;
        *input = rest;
        Some(event)
    }
}

/// Iterates over encoded events. A malformed event yields `None`, and ends the iteration.
pub struct EventCursor<'a>(pub &'a [u8]);

impl<'a> Iterator for EventCursor<'a> {
    type Item = Option<TraceEvent<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.0.is_empty() {
            return None;
        }
        let event = TraceEvent::decode(&mut self.0);
        if event.is_none() {
            self.0 = &[];
        }
        Some(event)
    }
}
