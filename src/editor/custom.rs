//! vitrace's own requests, for editors that show more than the protocol has. See `docs/reference/interfaces.md`.

use serde::{Deserialize, Serialize};

use crate::dap::{Command, wire};

macro_rules! requests {
    ($($command:literal: $arguments:ty => $reply:ty,)*) => {$(
        impl Command for $arguments {
            const NAME: &'static str = $command;
            type Reply = $reply;
        }
    )*};
}

requests! {
    "vitrace/goto": Goto => wire::Empty,
    "vitrace/calls": Calls => Rows,
    "vitrace/failures": Failures => Rows,
    "vitrace/origin": Origin => Rows,
    "vitrace/inlineValues": InlineValues => LineTexts,
    "vitrace/notRun": NotRun => Ranges,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Goto {
    Step(u64),
    Call(u64),
    /// An index into the replay's failures.
    Failure(u32),
}

/// With neither `test` nor `call`, it asks for the tests.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Calls {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<u64>,
    /// How many rows to pass over.
    pub from: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Failures {}

/// It is asked at `step`, else where the container `variables_reference` is from, else in the frame.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    pub expression: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variables_reference: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame_id: Option<i64>,
}

#[derive(Serialize, Deserialize)]
pub struct Rows {
    pub rows: Vec<Row>,
}

/// A line of a tree, ready to be shown.
#[derive(Default, Serialize, Deserialize)]
pub struct Row {
    pub label: String,
    pub description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tooltip: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<wire::Source>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goto: Option<Goto>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Row>,
    /// The arguments of the request that gives its children.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expand: Option<Expand>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Expand {
    Origin(Origin),
    Calls(Calls),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InlineValues {
    pub frame_id: i64,
}

#[derive(Serialize, Deserialize)]
pub struct LineTexts {
    pub values: Vec<LineText>,
}

#[derive(Serialize, Deserialize)]
pub struct LineText {
    pub line: u32,
    pub text: String,
}

#[derive(Serialize, Deserialize)]
pub struct NotRun {
    pub source: wire::Source,
}

#[derive(Serialize, Deserialize)]
pub struct Ranges {
    pub ranges: Vec<Range>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Range {
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
}
