//! Turns Vitest's reports into test results, with their console output and without secrets.

use std::collections::HashMap;

use anstream::adapter::strip_str;

use super::{Report, ReportedError, Stage, TestId};
use crate::facts::{EventKind, Redactor, TestError, TestResult, TestState};
use crate::workspace::Workspace;

pub struct Results<'a> {
    workspace: &'a Workspace,
    redactor: &'a Redactor,
    /// The output so far of each test that has no result yet, and whether it is cut.
    logs: HashMap<String, (String, bool)>,
    /// The errors that wait for Vitest's exit code, each with whether Vitest means to let it pass.
    unsettled: Vec<(String, bool)>,
    has_failure: bool,
}

pub enum Outcome {
    /// `is_match` is false for a test that `-t` or `--test-line` left out.
    Test { result: TestResult, is_match: bool },
    /// A failure outside any test.
    Error(String),
    /// A warning of Vitest's, which fails nothing.
    Notice(String),
}

impl<'a> Results<'a> {
    pub fn new(workspace: &'a Workspace, redactor: &'a Redactor) -> Self {
        Self { workspace, redactor, logs: HashMap::new(), unsettled: Vec::new(), has_failure: false }
    }

    pub fn take(&mut self, report: &Report) -> Option<Outcome> {
        match report {
            Report::Log { id, text, cut } => {
                let (output, is_cut) = self.logs.entry(id.clone()).or_default();
                output.push_str(text);
                *is_cut |= cut;
                None
            }
            Report::Test { test, state, duration_ms, errors, is_match } => {
                self.has_failure |= *state == TestState::Failed;
                let (output, output_cut) = self.logs.remove(&test.id).unwrap_or_default();
                let result = TestResult {
                    state: *state,
                    duration_ms: (duration_ms * 10.0).round() / 10.0,
                    errors: errors.iter().map(|error| self.error(error)).collect(),
                    output: self.clean(&output, output_cut),
                    output_cut,
                    ..self.unfinished(test)
                };
                Some(Outcome::Test { result, is_match: *is_match })
            }
            Report::Error { file, suite, error } => {
                self.has_failure = true;
                let file = self.workspace.relative(file);
                let subject = match suite {
                    Some(suite) => format!("The suite `{}` in {file} failed", self.redactor.name(suite)),
                    None => format!("{file} failed outside its tests"),
                };
                Some(Outcome::Error(self.sentence(&subject, error)))
            }
            Report::Leak { resource_type, test_file, stack } => {
                let location = stack.iter().find(|(file, _)| self.workspace.owns(file));
                let location =
                    location.map(|(file, line)| format!(", created at {}:{line}", self.workspace.relative(file)));
                let (test_file, location) = (self.workspace.relative(test_file), location.unwrap_or_default());
                Some(Outcome::Notice(format!(
                    "Vitest reports an async leak in {test_file}: {resource_type}{location}."
                )))
            }
            Report::ExitTimeout { message } => Some(Outcome::Notice(format!("Vitest reports: {message}"))),
            Report::NoTestAtLine { .. } => {
                self.has_failure = true;
                None
            }
            Report::RunError { stage, is_ignored, error } => {
                let subject = match stage {
                    Stage::Setup => "The run's setup failed",
                    Stage::Unhandled => "An error was not handled",
                    Stage::Teardown => "The run's teardown failed",
                };
                self.unsettled.push((self.sentence(subject, error), *is_ignored));
                None
            }
            _ => None,
        }
    }

    /// Whether a failure has been seen that would explain an exit code other than 0.
    pub fn has_failure(&self) -> bool {
        self.has_failure
    }

    /// The run's own errors, each as a failure or a notice. `has_passed` is `None` if Vitest gave no exit code.
    pub fn settle(&mut self, has_passed: Option<bool>) -> Vec<(EventKind, String)> {
        let errors = std::mem::take(&mut self.unsettled);
        let is_explained = self.has_failure || errors.iter().any(|(_, is_ignored)| !is_ignored);
        let settle = |(message, is_ignored): (String, bool)| {
            let fails = has_passed.map_or(!is_ignored, |has_passed| !(has_passed || is_ignored && is_explained));
            self.has_failure |= fails;
            match fails {
                true => (EventKind::Error, message),
                false => (EventKind::Notice, format!("Vitest lets this pass. {message}")),
            }
        };
        errors.into_iter().map(settle).collect()
    }

    /// The result of a test that started and never ended.
    pub fn unfinished(&self, test: &TestId) -> TestResult {
        TestResult {
            id: Some(test.id.clone()),
            name: self.redactor.name(&test.name),
            file: self.workspace.relative(&test.file),
            project: test.project.clone(),
            state: TestState::Unfinished,
            ..TestResult::default()
        }
    }

    pub fn error(&self, error: &ReportedError) -> TestError {
        let place = error.stack.iter().find(|(file, ..)| self.workspace.owns(file));
        let diff_ending = if error.diff_cut { "\n… the diff was cut here" } else { "" };
        TestError {
            message: self.redactor.message(&strip_str(&error.message).to_string(), error.cut),
            diff: error.diff.as_ref().map(|diff| self.clean(diff, error.cut) + diff_ending),
            causes: error.causes.iter().map(|cause| self.clean(cause, error.cut)).collect(),
            file: place.map(|(file, ..)| self.workspace.relative(file)),
            line: place.map(|&(_, line, _)| line),
        }
    }

    fn sentence(&self, subject: &str, error: &ReportedError) -> String {
        let TestError { message, causes, file, line, .. } = self.error(error);
        let place = file.zip(line).map(|(file, line)| format!(" at {file}:{line}")).unwrap_or_default();
        let causes: String = causes.iter().map(|cause| format!("\ncaused by {cause}")).collect();
        format!("{subject}{place}: {message}{causes}")
    }

    /// Styles go first, since one can split a secret.
    fn clean(&self, text: &str, is_cut: bool) -> String {
        let text = strip_str(text).to_string();
        if is_cut { self.redactor.cut_text(&text) } else { self.redactor.text(&text) }.into_owned()
    }
}
