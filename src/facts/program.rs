//! What a recording's log refers to by number: functions, the places in them, and their variables.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_default;
use super::value::{COMPILED_AWAY, OUT_OF_REACH};

/// A function as it ran. A module's top level, a field's initialiser and a static block count as functions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RecordedFunction {
    /// The source's functions whose code it holds. The first names it; a compiler may have moved others into it.
    pub parts: Vec<FunctionPart>,
    /// Site 0 is its entry.
    pub sites: Vec<Site>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FunctionPart {
    /// As a stack names it.
    pub name: String,
    pub file: Arc<str>,
    /// In the order in which a fact lists them.
    pub variables: Vec<Variable>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Variable {
    pub name: Arc<str>,
    /// The number under which the log has its values. Null if the script has no such variable.
    pub slot: Option<u32>,
    /// The byte offsets of the source between which the name means this variable, unless an inner one has it too.
    pub scope: (u32, u32),
    #[serde(default, rename = "parameter", skip_serializing_if = "is_default")]
    pub is_parameter: bool,
    /// It has no slot, though the compiler may have kept it.
    #[serde(default, rename = "outOfReach", skip_serializing_if = "is_default")]
    pub is_out_of_reach: bool,
}

impl Variable {
    /// Why it has no value, if it has no slot.
    pub fn absence(&self) -> Option<&'static str> {
        self.slot.is_none().then_some(if self.is_out_of_reach { OUT_OF_REACH } else { COMPILED_AWAY })
    }
}

/// A place at which the log says something. It is written as an array, since there are many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "SiteRow", into = "SiteRow")]
pub struct Site {
    pub kind: SiteKind,
    /// An index into the function's parts.
    pub part: u32,
    pub line: u32,
    pub column: u32,
    /// The byte offsets of its statement or expression in the source.
    pub start: u32,
    pub end: u32,
}

/// A site's kind, part, line, column, and the byte offsets of its start and end.
#[derive(Serialize, Deserialize, JsonSchema)]
struct SiteRow(SiteKind, u32, u32, u32, u32, u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SiteKind {
    /// It is of no interest to a reader.
    #[default]
    Internal,
    Entry,
    /// Just before a statement.
    Step,
    Return,
    /// A property was read, or the object or key of one that is written.
    Read,
    /// A call, `new`, `await` or `yield` gave a value.
    Result,
    /// A test chose a branch.
    Branch,
    /// A value was given to the variable, property or pattern at this place.
    Write,
}

impl FunctionPart {
    /// The variables that can be named at a byte offset of the source.
    pub fn visible(&self, offset: u32) -> impl Iterator<Item = &Variable> {
        let mut innermost = std::collections::HashMap::<&str, &Variable>::new();
        let size = |variable: &Variable| variable.scope.1.saturating_sub(variable.scope.0);
        for variable in self.variables.iter().filter(|one| one.scope.0 <= offset && offset < one.scope.1) {
            let known = innermost.entry(&variable.name).or_insert(variable);
            if size(variable) < size(known) {
                *known = variable;
            }
        }
        self.variables.iter().filter(move |one| innermost.get(&*one.name).is_some_and(|seen| std::ptr::eq(*seen, *one)))
    }
}

impl From<SiteRow> for Site {
    fn from(SiteRow(kind, part, line, column, start, end): SiteRow) -> Self {
        Self { kind, part, line, column, start, end }
    }
}

impl From<Site> for SiteRow {
    fn from(Site { kind, part, line, column, start, end }: Site) -> Self {
        Self(kind, part, line, column, start, end)
    }
}
