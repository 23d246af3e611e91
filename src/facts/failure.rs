//! A failure, and what a recording tells of its cause.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::value::keep_null;
use super::{Bindings, TestKey, TestResult, Value, get_task_path, is_default};

/// The throw that failed a test, or where a test was when it hung.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    /// Null for a failure outside any test, such as an error at import.
    pub test: Option<String>,
    /// The `id` of that test's result in `project`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test_id: Option<String>,
    pub test_file: String,
    pub project: String,
    pub message: String,
    /// How many more times it came, in retries, passes of a loop and other projects.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeats: u32,
    /// The other projects in which it came.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_projects: Vec<String>,
    /// The step at which it happened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assertion: Option<Assertion>,
    /// Of the part that differs, or of the value that could not be used. Newest first.
    #[serde(default)]
    pub origin: Vec<OriginLink>,
    /// Best first, each in another function or top-level statement, and none in a test file.
    #[serde(default)]
    pub suspects: Vec<Suspect>,
    /// The calls that matter, of those since the last assertion that passed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<CallLine>,
    /// With `--against`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub divergence: Option<Divergence>,
    /// The workspace's frames, innermost first.
    pub frames: Vec<FailureFrame>,
    /// What a reader must know about how this was got.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The throw behind this one, through `cause` or a handler that threw anew.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Box<Failure>>,
}

impl Failure {
    /// One that has only what a result says.
    pub fn of(test: &TestResult) -> Self {
        let message = test.errors.first().map(|error| error.message.clone()).unwrap_or_default();
        Self {
            test: Some(test.name.clone()),
            test_id: test.id.clone(),
            test_file: test.file.clone(),
            project: test.project.clone(),
            message,
            ..Self::default()
        }
    }

    /// Its test, in each project in which it came.
    pub fn tests(&self) -> impl Iterator<Item = TestKey<'_>> {
        let projects = std::iter::once(&self.project).chain(&self.other_projects);
        let (file, task_path) = (self.test_file.as_str(), get_task_path(self.test_id.as_deref()));
        projects.filter_map(move |project| Some(TestKey { file, project, name: self.test.as_deref()?, task_path }))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FailureFrame {
    pub function: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// Null where the frame could not be read; `note` says why.
    pub variables: Option<Bindings>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// The statement that failed, and the part of it that is wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Assertion {
    pub file: String,
    pub line: u32,
    /// The expression that is wrong, with the path to the very member that differs.
    pub part: String,
    pub actual: Value,
    #[serde(default, deserialize_with = "keep_null", skip_serializing_if = "Option::is_none")]
    pub expected: Option<Value>,
}

/// One place that a value came through.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OriginLink {
    pub step: u64,
    pub call: u64,
    pub function: String,
    pub file: String,
    pub line: u32,
    pub expression: String,
    pub value: Value,
    /// It fits the values, but the recording does not prove it, or a link before it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inferred: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// In the last link: what the value was computed from. `origin` takes each name, with this link's step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<Bindings>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Suspect {
    pub file: String,
    pub line: u32,
    pub function: String,
    pub step: u64,
    pub call: u64,
    pub reason: String,
    /// The statement, or the whole of a condition.
    pub expression: String,
    /// What a condition gave.
    #[serde(default, deserialize_with = "keep_null", skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Value>,
    /// What it read, by the text of each expression.
    pub values: Bindings,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CallLine {
    pub call: u64,
    /// How many of the listed calls led to it.
    pub level: u32,
    pub function: String,
    pub file: String,
    pub line: u32,
    pub arguments: Bindings,
    #[serde(default, deserialize_with = "keep_null", skip_serializing_if = "Option::is_none")]
    pub returned: Option<Value>,
    #[serde(default, deserialize_with = "keep_null", skip_serializing_if = "Option::is_none")]
    pub thrown: Option<Value>,
    /// How many calls that it led to are not listed.
    pub folded: u64,
}

/// The innermost call that got the same arguments in two runs, and behaved differently.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Divergence {
    pub call: CallLine,
    /// What differs: a path from `return` or `throw`, a member that it wrote, or a call that it made.
    pub path: String,
    /// In the other run, and in this one. `{"type":"absent"}` where a run has no such thing.
    pub before: Value,
    pub now: Value,
}
