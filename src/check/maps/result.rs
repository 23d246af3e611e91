//! What a source-map check found.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::check::junit::{Case, Verdict};
use crate::facts::{Exit, Plan};

/// The document that `check-maps --json` prints.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MapCheck {
    /// There is no problem, in a module or outside one.
    pub passed: bool,
    /// The run neither broke nor was interrupted.
    pub complete: bool,
    pub interrupted: bool,
    /// Sorted by file.
    pub modules: Vec<Module>,
    /// What did not hold outside any one module: a test failed, the run broke, or no module was checked.
    pub problems: Vec<String>,
    /// What the reader should know, and that fails nothing.
    pub notices: Vec<String>,
    pub plans: Vec<Plan>,
}

/// One file, over all the scripts that it was loaded as.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Module {
    pub file: String,
    #[serde(flatten)]
    pub form: Form,
    pub statements: Statements,
    pub problems: Vec<Problem>,
}

/// How a debugger gets from a script to its file. It is the same on every machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Form {
    pub scheme: Scheme,
    pub has_map: bool,
    /// An entry of the map's `sources` is the module's real path.
    pub resolves: bool,
}

/// Of the script's URL, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scheme {
    File,
    /// An absolute path with no scheme.
    Path,
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Statements {
    /// Those that the map leads to from code of the script.
    pub bindable: usize,
    /// Those that run. Imports, types and function declarations do not count.
    pub total: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Problem {
    pub kind: ProblemKind,
    pub message: String,
    /// The first line of the module that is known to be affected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ProblemKind {
    ForeignUrl,
    NoMap,
    InvalidMap,
    Unresolved,
    OtherText,
    OutOfRange,
    Shifted,
    Unreadable,
    Baseline,
}

impl Problem {
    pub(super) fn new(kind: ProblemKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), line: None }
    }

    pub(super) fn at(self, line: Option<u32>) -> Self {
        Self { line, ..self }
    }
}

impl Module {
    /// Adds another script of the same file. The form is the worst of them.
    pub(super) fn merge(&mut self, other: Self) {
        self.form = Form {
            scheme: self.form.scheme.max(other.form.scheme),
            has_map: self.form.has_map && other.form.has_map,
            resolves: self.form.resolves && other.form.resolves,
        };
        self.statements = self.statements.max(other.statements);
        let known: Vec<_> = self.problems.iter().map(|problem| problem.kind).collect();
        self.problems.extend(other.problems.into_iter().filter(|problem| !known.contains(&problem.kind)));
    }

    /// Each problem, after its place.
    pub fn described_problems(&self) -> impl Iterator<Item = String> {
        self.problems.iter().map(|Problem { message, line, .. }| match line {
            Some(line) => format!("{}:{line}: {message}", self.file),
            None => format!("{}: {message}", self.file),
        })
    }
}

impl fmt::Display for Form {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let url = match self.scheme {
            Scheme::File => "file URL",
            Scheme::Path => "path",
            Scheme::Other => "other URL",
        };
        let map = match (self.has_map, self.resolves) {
            (false, _) => "no map",
            (true, false) => "map does not name the file",
            (true, true) => "map resolves",
        };
        write!(out, "{url}, {map}")
    }
}

impl fmt::Display for Statements {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self.bindable * 100).checked_div(self.total) {
            Some(percent) => write!(out, "{} of {} statements bind ({percent}%)", self.bindable, self.total),
            None => write!(out, "no statements"),
        }
    }
}

impl MapCheck {
    pub(super) fn concluded(mut self) -> Self {
        self.passed = self.problems.is_empty() && self.modules.iter().all(|module| module.problems.is_empty());
        self
    }

    pub fn exit(&self) -> Exit {
        Exit::of_run(self.interrupted, self.complete, self.passed)
    }

    /// One for each module, and one for the run.
    pub fn junit_cases(&self) -> impl Iterator<Item = Case> {
        let case = |name: &str, problems: Vec<String>, output| Case {
            group: "source maps".into(),
            name: name.into(),
            verdict: if problems.is_empty() { Verdict::Passed } else { Verdict::Failed(problems.join("\n")) },
            output,
            ..Case::default()
        };
        let run = (!self.problems.is_empty()).then(|| case("the run", self.problems.clone(), self.notices.join("\n")));
        let modules = self.modules.iter().map(move |module| {
            case(&module.file, module.described_problems().collect(), format!("{}, {}", module.form, module.statements))
        });
        modules.chain(run)
    }
}
