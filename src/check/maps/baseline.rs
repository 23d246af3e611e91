//! The forms of an earlier check, to notice when an upgrade or a plugin changes them.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use schemars::{JsonSchema, Schema, schema_for};
use serde::{Deserialize, Serialize};

use super::{Form, Module, Problem, ProblemKind};
use crate::facts::{Reason, Refusal};
use crate::replay::{check_output, write_output};
use crate::workspace::Workspace;

const KIND: &str = "a source-map baseline";
const VERSION: u32 = 1;
const MAX_BYTES: u64 = 64 << 20;

/// The file that `check-maps --save-baseline` writes.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Baseline {
    /// The version of this format.
    vitrace_baseline: u32,
    /// By path in the workspace.
    modules: BTreeMap<String, Form>,
}

pub fn baseline_schema() -> Schema {
    schema_for!(Baseline)
}

impl Baseline {
    pub fn read(workspace: &Workspace, path: &Path) -> Result<Self, Refusal> {
        let shown = workspace.shown(path);
        let refuse = |reason, problem: String| {
            let message = format!("{shown} {problem}. Write one with `vitrace check-maps --save-baseline`.");
            Refusal::new(reason, message).with("baseline", &shown)
        };
        let metadata =
            path.metadata().map_err(|error| refuse(Reason::FileMissing, format!("is no baseline: {error}")))?;
        if !metadata.is_file() || metadata.len() > MAX_BYTES {
            return Err(refuse(Reason::FileUnreadable, "is no baseline: it is not a file of at most 64 MiB".into()));
        }
        let unreadable =
            |error: &dyn std::fmt::Display| refuse(Reason::FileUnreadable, format!("is no baseline: {error}"));
        let text = std::fs::read_to_string(path).map_err(|error| unreadable(&error))?;
        let baseline: Self =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| unreadable(&error))?;
        if baseline.vitrace_baseline != VERSION {
            return Err(refuse(Reason::FileUnreadable, "is a baseline of another version of vitrace".into()));
        }
        Ok(baseline)
    }

    /// Refuses a path that [`Self::save`] would not replace.
    pub fn check_output(path: &Path) -> Result<(), Refusal> {
        check_output(path, KIND, is_baseline)
    }

    pub fn save(path: &Path, modules: &[Module]) -> anyhow::Result<()> {
        let modules = modules.iter().map(|module| (module.file.clone(), module.form)).collect();
        let text = serde_json::to_string_pretty(&Self { vitrace_baseline: VERSION, modules })?;
        // The tests have already run, so a failure here is not a refusal.
        write_output(path, KIND, is_baseline, |file| Ok(writeln!(file, "{text}")?))
            .map_err(|error| anyhow::anyhow!("{error:#}"))
    }

    /// Gives the module a problem if its form has changed. Returns whether the baseline knows it.
    pub fn compare(&self, module: &mut Module) -> bool {
        let before = self.modules.get(&module.file);
        if let Some(before) = before.filter(|&before| *before != module.form) {
            let message = format!(
                "Its form was `{before}` in the baseline, and is now `{}`. If that is meant, save the baseline again.",
                module.form
            );
            module.problems.push(Problem::new(ProblemKind::Baseline, message));
        }
        before.is_some()
    }
}

fn is_baseline(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start);
    start
        .trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '{'))
        .starts_with("\"vitraceBaseline\"")
}
