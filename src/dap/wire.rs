//! The part of the protocol that vitrace speaks, as a client or as an adapter. A request's type is its arguments.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Command, EventBody};

/// Declares structs. Each field under `optional` is an `Option`, and is left out when it is `None`.
macro_rules! structs {
    ($(
        $(#[$doc:meta])*
        $name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty),* $(,)? }
        $(+ optional { $($(#[$optional_attribute:meta])* $optional:ident: $optional_type:ty),* $(,)? })?
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "camelCase")]
        pub struct $name {
            $($(#[$attribute])* pub $field: $type,)*
            $($(
                $(#[$optional_attribute])*
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $optional: Option<$optional_type>,
            )*)?
        }
    )*};
}

/// Names the requests and events, and lists them all in `subset`.
macro_rules! messages {
    (requests { $($command:literal: $arguments:ty => $reply:ty,)* } events { $($event:literal: $body:ty,)* }) => {
        $(impl Command for $arguments {
            const NAME: &'static str = $command;
            type Reply = $reply;
        })*
        $(impl EventBody for $body {
            const NAME: &'static str = $event;
        })*

        /// The schema of what each message holds, by the message's name and `Request`, `Response` or `Event`.
        pub fn subset(generator: &mut SchemaGenerator) -> Vec<(&'static str, &'static str, Schema)> {
            vec![
                $(
                    ($command, "Request", generator.subschema_for::<$arguments>()),
                    ($command, "Response", generator.subschema_for::<$reply>()),
                )*
                $(($event, "Event", generator.subschema_for::<$body>()),)*
            ]
        }
    };
}

messages! {
    requests {
        "initialize": Initialize => Capabilities,
        "launch": Launch => Empty,
        "attach": Attach => Empty,
        "startDebugging": StartDebugging => Empty,
        "setBreakpoints": SetBreakpoints => Breakpoints,
        "setExceptionBreakpoints": SetExceptionBreakpoints => ExceptionBreakpoints,
        "dataBreakpointInfo": DataBreakpointInfo => DataOffer,
        "setDataBreakpoints": SetDataBreakpoints => Breakpoints,
        "configurationDone": ConfigurationDone => Empty,
        "threads": Threads => ThreadList,
        "stackTrace": StackTrace => StackFrames,
        "scopes": Scopes => ScopeList,
        "variables": Variables => VariableList,
        "evaluate": Evaluate => Evaluated,
        "source": GetSource => SourceText,
        "exceptionInfo": ExceptionInfo => Exception,
        "continue": Continue => Empty,
        "reverseContinue": ReverseContinue => Empty,
        "next": Next => Empty,
        "stepIn": StepIn => Empty,
        "stepOut": StepOut => Empty,
        "stepBack": StepBack => Empty,
        "pause": Pause => Empty,
        "terminate": Terminate => Empty,
        "disconnect": Disconnect => Empty,
    }
    events {
        "initialized": Initialized,
        "continued": Resumed,
        "stopped": Stopped,
        "breakpoint": BreakpointChanged,
        "output": Output,
        "exited": Exited,
        "terminated": Terminated,
    }
}

structs! {
    Empty {}

    Initialize { #[serde(rename = "adapterID")] adapter_id: String } + optional {
        #[serde(rename = "clientID")] client_id: String,
        lines_start_at1: bool,
        columns_start_at1: bool,
        path_format: String,
        supports_variable_type: bool,
        supports_variable_paging: bool,
        supports_start_debugging_request: bool,
    }
    Capabilities {} + optional {
        supports_configuration_done_request: bool,
        supports_step_back: bool,
        supports_stepping_granularity: bool,
        supports_evaluate_for_hovers: bool,
        supports_clipboard_context: bool,
        supports_exception_info_request: bool,
        supports_delayed_stack_trace_loading: bool,
        supports_terminate_request: bool,
        supports_conditional_breakpoints: bool,
        supports_hit_conditional_breakpoints: bool,
        supports_log_points: bool,
        supports_data_breakpoints: bool,
        exception_breakpoint_filters: Vec<ExceptionBreakpointsFilter>,
    }
    ExceptionBreakpointsFilter { filter: String, label: String } + optional { default: bool }

    /// Each adapter defines its own configuration.
    Launch { #[serde(flatten)] configuration: Map<String, Value> }
    Attach { #[serde(flatten)] configuration: Map<String, Value> }
    /// A reverse request: the adapter asks for a child session.
    StartDebugging { request: String, configuration: Map<String, Value> }

    /// `lines` is the older form of `breakpoints`.
    SetBreakpoints { source: Source } + optional { breakpoints: Vec<SourceBreakpoint>, lines: Vec<u32> }
    SourceBreakpoint { line: u32 } + optional {
        column: u32,
        condition: String,
        hit_condition: String,
        log_message: String,
    }
    Breakpoints { breakpoints: Vec<Breakpoint> }
    Breakpoint { verified: bool } + optional {
        id: i64,
        message: String,
        reason: String,
        line: u32,
        column: u32,
    }
    SetExceptionBreakpoints { filters: Vec<String> }
    ExceptionBreakpoints {} + optional { breakpoints: Vec<Breakpoint> }
    DataBreakpointInfo { name: String } + optional { variables_reference: i64, frame_id: i64 }
    /// With no id, the description says why there can be no breakpoint.
    DataOffer { #[schemars(required)] data_id: Option<String>, description: String } + optional { access_types: Vec<String> }
    SetDataBreakpoints { breakpoints: Vec<DataBreakpoint> }
    DataBreakpoint { data_id: String } + optional { access_type: String, condition: String, hit_condition: String }
    ConfigurationDone {}

    Threads {}
    ThreadList { threads: Vec<Thread> }
    Thread { id: i64, name: String }

    StackTrace { thread_id: i64 } + optional { start_frame: usize, levels: usize }
    StackFrames { stack_frames: Vec<StackFrame> } + optional { total_frames: usize }
    StackFrame { id: i64, name: String, line: u32, column: u32 } + optional {
        source: Source,
        presentation_hint: String,
    }
    Source {} + optional { name: String, path: String, source_reference: i64, origin: String }

    Scopes { frame_id: i64 }
    ScopeList { scopes: Vec<Scope> }
    Scope { name: String, variables_reference: i64, expensive: bool } + optional {
        presentation_hint: String,
        named_variables: usize,
    }

    /// `filter` is `indexed` or `named`.
    Variables { variables_reference: i64 } + optional { filter: String, start: usize, count: usize }
    VariableList { variables: Vec<Variable> }
    Variable { name: String, value: String, variables_reference: i64 } + optional {
        r#type: String,
        evaluate_name: String,
        presentation_hint: VariablePresentationHint,
        named_variables: usize,
        indexed_variables: usize,
    }
    VariablePresentationHint {} + optional { kind: String, attributes: Vec<String>, lazy: bool }

    Evaluate { expression: String } + optional { frame_id: i64, context: String }
    Evaluated { result: String, variables_reference: i64 } + optional {
        r#type: String,
        named_variables: usize,
        indexed_variables: usize,
    }

    GetSource { source_reference: i64 } + optional { source: Source }
    SourceText { content: String }

    ExceptionInfo { thread_id: i64 }
    Exception { exception_id: String, break_mode: String } + optional { description: String }

    Continue { thread_id: i64 }
    ReverseContinue { thread_id: i64 }
    Next { thread_id: i64 } + optional { granularity: String }
    StepIn { thread_id: i64 } + optional { granularity: String }
    StepOut { thread_id: i64 }
    StepBack { thread_id: i64 } + optional { granularity: String }
    Pause { thread_id: i64 }
    Terminate {}
    Disconnect {} + optional { terminate_debuggee: bool }

    Initialized {}
    Resumed { thread_id: i64 }
    Stopped { reason: String } + optional {
        description: String,
        text: String,
        thread_id: i64,
        all_threads_stopped: bool,
        hit_breakpoint_ids: Vec<i64>,
    }
    BreakpointChanged { reason: String, breakpoint: Breakpoint }
    Output { output: String } + optional { category: String }
    Exited { exit_code: i64 }
    Terminated {}
}
