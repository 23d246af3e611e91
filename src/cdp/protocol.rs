//! The commands and events that vitrace uses, with only the fields that it reads.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// Ties a command's name to its parameters and its reply.
pub trait Command: Serialize {
    const METHOD: &'static str;
    type Reply: DeserializeOwned;
}

macro_rules! commands {
    ($($method:literal $name:ident { $($field:ident: $type:ty),* } -> $reply:ty;)*) => {
        $(
            #[derive(Clone, Debug, Default, Serialize)]
            #[serde(rename_all = "camelCase")]
            pub struct $name {
                $(#[serde(skip_serializing_if = "is_null")] pub $field: $type),*
            }

            impl Command for $name {
                const METHOD: &'static str = $method;
                type Reply = $reply;
            }
        )*

        /// Each command with the names of its parameters in snake case, for checking against the protocol's schema.
        pub const COMMANDS: &[(&str, &[&str])] = &[$(($method, &[$(stringify!($field)),*])),*];
    };
}

fn is_null(value: &impl Serialize) -> bool {
    serde_json::to_value(value).is_ok_and(|json| json.is_null())
}

commands! {
    "Debugger.enable" Enable { max_scripts_cache_size: u32 } -> IgnoredAny;
    "Debugger.setBlackboxPatterns" SetBlackboxPatterns { patterns: Vec<String>, skip_anonymous: bool } -> IgnoredAny;
    "Debugger.setInstrumentationBreakpoint" SetInstrumentationBreakpoint { instrumentation: &'static str } -> IgnoredAny;
    "Debugger.getScriptSource" GetScriptSource { script_id: String } -> ScriptSource;
    "Debugger.getPossibleBreakpoints" GetPossibleBreakpoints { start: Location, restrict_to_function: bool } -> PossibleBreakpoints;
    "Debugger.setBreakpoint" SetBreakpoint { location: Location, condition: Option<String> } -> Breakpoint;
    "Debugger.setBreakpointByUrl" SetBreakpointByUrl { url_regex: String, line_number: u32, column_number: Option<i32>, condition: Option<String> } -> UrlBreakpoint;
    "Debugger.removeBreakpoint" RemoveBreakpoint { breakpoint_id: String } -> IgnoredAny;
    "Debugger.resume" Resume {} -> IgnoredAny;
    "Runtime.addBinding" AddBinding { name: &'static str } -> IgnoredAny;
    "Runtime.evaluate" Evaluate { expression: String, silent: bool } -> Evaluation;
    "Runtime.getProperties" GetProperties { object_id: String, own_properties: bool } -> Properties;
    "Runtime.runIfWaitingForDebugger" RunIfWaitingForDebugger {} -> IgnoredAny;
    "NodeRuntime.enable" EnableNodeRuntime {} -> IgnoredAny;
    "NodeRuntime.notifyWhenWaitingForDisconnect" NotifyWhenWaitingForDisconnect { enabled: bool } -> IgnoredAny;
}

#[derive(Debug)]
pub enum Event {
    ScriptParsed(Box<ScriptParsed>),
    Paused(Box<Paused>),
    /// The payload of a call to a binding.
    BindingCalled(String),
    /// The process wants to exit, and waits for the debugger to leave.
    WaitingForDisconnect,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Location {
    pub script_id: String,
    pub line_number: u32,
    #[serde(default)]
    pub column_number: i32,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ScriptParsed {
    pub script_id: String,
    pub url: String,
    pub start_line: u32,
    pub start_column: i32,
    pub hash: String,
    #[serde(default)]
    pub is_module: bool,
    /// The name that it was loaded under, where a `sourceURL` comment gives it another URL.
    #[serde(default)]
    pub embedder_name: String,
    #[serde(default, rename = "sourceMapURL")]
    pub source_map_url: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Paused {
    pub call_frames: Vec<CallFrame>,
    pub reason: String,
    #[serde(default)]
    pub hit_breakpoints: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallFrame {
    pub function_name: String,
    pub location: Location,
    /// From the innermost outwards.
    pub scope_chain: Vec<Scope>,
    /// Present where the frame is about to return.
    pub return_value: Option<RemoteObject>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    #[serde(rename = "type")]
    pub kind: String,
    pub object: RemoteObject,
    pub start_location: Option<Location>,
}

#[derive(Debug, Deserialize)]
pub struct Properties {
    pub result: Vec<Property>,
}

#[derive(Debug, Deserialize)]
pub struct Property {
    pub name: String,
}

#[derive(Debug, Deserialize)]
pub(super) struct BindingCalled {
    pub payload: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ScriptSource {
    pub script_source: String,
}

#[derive(Debug, Deserialize)]
pub struct PossibleBreakpoints {
    pub locations: Vec<PossibleBreakpoint>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PossibleBreakpoint {
    pub line_number: u32,
    #[serde(default)]
    pub column_number: i32,
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Breakpoint {
    pub breakpoint_id: String,
    pub actual_location: Location,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UrlBreakpoint {
    pub breakpoint_id: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Evaluation {
    pub result: RemoteObject,
    pub exception_details: Option<IgnoredAny>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RemoteObject {
    pub description: Option<String>,
    pub object_id: Option<String>,
    /// A value that JSON can hold.
    #[serde(default, deserialize_with = "keep_null")]
    pub value: Option<Box<RawValue>>,
}

fn keep_null<'de, D: serde::Deserializer<'de>>(json: D) -> Result<Option<Box<RawValue>>, D::Error> {
    Deserialize::deserialize(json).map(Some)
}
