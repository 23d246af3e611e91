//! Decides before a run whether `--at` needs the recorder, from the stops, the config and the test files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::breakpoints::lacks_location;
use crate::engine::CheckedStop;
use crate::facts::{Limits, Reason, Refusal};
use crate::process::RealPath;
use crate::source::DeclaredTests;
use crate::source::outline::StatementKind;
use crate::vitest::{ProjectSettings, Run};
use crate::workspace::Workspace;

/// Declaring a test evaluates a breakpoint's condition in Vitest's runner, so a file with this many is slow.
const MANY_TESTS: usize = 500;
const PRELOAD_FLAGS: [&str; 5] = ["--import", "--require", "-r", "--loader", "--experimental-loader"];
const MODULE_SUFFIXES: [&str; 8] = ["", ".ts", ".js", ".tsx", ".mts", ".mjs", "/index.ts", "/index.js"];

static WORKER_SCOPE: LazyLock<Regex> = LazyLock::new(|| compile_pattern(r#"\bscope['"]?\s*:\s*['"`]worker['"`]"#));
static ENVIRONMENT_COMMENT: LazyLock<Regex> = LazyLock::new(|| compile_pattern(r"@(?:vitest|jest)-environment\s+[./]"));
static RELATIVE_IMPORT: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r#"\bfrom\s*['"](\.[\w./@$+()\[\] -]*)['"]"#));

fn compile_pattern(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("a valid pattern")
}

pub enum RecorderReason {
    /// Only Node has an inspector for vitrace.
    OutsideNode,
    /// Breakpoints would be slow or miss hits, for the reason in this subordinate clause.
    Breakpoints(String),
}

impl RecorderReason {
    pub fn get_notice(&self) -> Option<String> {
        match self {
            Self::OutsideNode => None,
            Self::Breakpoints(reason) => Some(format!("The recorder made this capture, since {reason}.")),
        }
    }
}

/// Returns why `runs` need the recorder for `stops`, or `None` if breakpoints are expected to serve.
pub fn find_recorder_reason(stops: &[CheckedStop], runs: &[Run], workspace: &Workspace) -> Option<RecorderReason> {
    if runs.iter().flat_map(Run::selected).any(|file| file.runtime.web_name().is_some()) {
        return Some(RecorderReason::OutsideNode);
    }
    let mut scanned = BTreeSet::new();
    (stops.iter().find_map(find_stop_reason))
        .or_else(|| runs.iter().flat_map(|run| &run.projects).find_map(find_project_reason))
        .or_else(|| {
            runs.iter().flat_map(|run| &run.files).find_map(|file| find_file_reason(file, workspace, &mut scanned))
        })
        .map(RecorderReason::Breakpoints)
}

/// Refuses `runs` if Node's permission model would fail their tests for opening an inspector.
pub fn check_inspector_access(runs: &[Run]) -> Result<(), Refusal> {
    if runs.iter().flat_map(|run| &run.projects).any(is_inspector_denied) {
        let message = "The tests run with --permission and without --allow-inspector, so no debugger can attach. \
                       Add --allow-inspector to their flags, or capture with --via recorder.";
        return Err(Refusal::new(Reason::UnsupportedRunner, message));
    }
    Ok(())
}

fn is_inspector_denied(project: &ProjectSettings) -> bool {
    let has_flag = |name: &str| project.node_flags.iter().any(|flag| flag == name);
    has_flag("--permission") && !has_flag("--allow-inspector")
}

fn find_stop_reason(stop: &CheckedStop) -> Option<String> {
    let (at, (source, location)) = (&stop.stop.at, stop.place.as_ref()?);
    let outline = &source.outline;
    let function = source.get_function_index(location);
    if lacks_location(stop) {
        Some(format!("V8 has no place to stop at {at}"))
    } else if stop.condition.is_some() {
        Some("V8 compiles a breakpoint's condition each time its line runs".into())
    } else if Limits::of(&stop.request).max_count == u64::MAX {
        Some("every hit has to be counted, which is slow with a breakpoint".into())
    } else if outline
        .statements
        .iter()
        .any(|statement| statement.function == function && statement.kind == StatementKind::Loop)
    {
        Some(format!("the function of {at} has a loop, and V8 does not optimise a function with a breakpoint"))
    } else {
        None
    }
}

fn find_project_reason(project: &ProjectSettings) -> Option<String> {
    // Yarn's Plug'n'Play loader is preloaded into every process, and imports none of the workspace's code.
    let is_workspace_path = |text: &str| {
        let text = text.trim_start_matches('"');
        (text.starts_with('.') || text.starts_with("file:") || Path::new(text).is_absolute())
            && !text.contains("node_modules")
            && !text.contains(".pnp.")
    };
    let words: Vec<_> = project.node_flags.iter().flat_map(|flag| flag.splitn(2, '=')).collect();
    if is_inspector_denied(project) {
        Some("Node's permission model denies the tests an inspector".into())
    } else if is_workspace_path(&project.environment) {
        Some("a custom environment loads before a debugger can attach".into())
    } else {
        let [flag, _] =
            words.array_windows().find(|[flag, value]| PRELOAD_FLAGS.contains(flag) && is_workspace_path(value))?;
        Some(format!("{flag} loads a file before a debugger can attach"))
    }
}

/// `scanned` has the modules that have been searched for fixtures already.
fn find_file_reason(test_file: &Path, workspace: &Workspace, scanned: &mut BTreeSet<PathBuf>) -> Option<String> {
    let text = std::fs::read_to_string(test_file).ok()?;
    let name = workspace.relative(test_file);
    if ENVIRONMENT_COMMENT.is_match(&text) {
        Some(format!("the custom environment of {name} loads before a debugger can attach"))
    } else if has_worker_fixture(test_file, &text, scanned) {
        Some(format!("a worker's fixture in {name} is torn down after the debugger has left"))
    } else if DeclaredTests::parse(test_file, &text).ok()?.estimate_total_count() >= MANY_TESTS {
        Some(format!("{name} appears to declare {MANY_TESTS} or more tests, which is slow with breakpoints"))
    } else {
        None
    }
}

/// Returns whether `text`, the module at `path`, declares a fixture with `scope: 'worker'` or imports one by a
/// relative path. Only the imported modules that extend a test function are searched.
fn has_worker_fixture(path: &Path, text: &str, scanned: &mut BTreeSet<PathBuf>) -> bool {
    (text.contains(".extend") && WORKER_SCOPE.is_match(text))
        || RELATIVE_IMPORT.captures_iter(text).filter_map(|import| resolve_import(path, &import[1])).any(|module| {
            scanned.insert(module.clone())
                && std::fs::read_to_string(&module)
                    .is_ok_and(|text| text.contains(".extend") && has_worker_fixture(&module, &text, scanned))
        })
}

/// TypeScript files are also imported by the name of their output, ending in `.js`.
fn resolve_import(importer: &Path, specifier: &str) -> Option<PathBuf> {
    let stem = specifier.strip_suffix(".js").unwrap_or(specifier);
    let candidates = MODULE_SUFFIXES.iter().map(|suffix| importer.with_file_name(format!("{stem}{suffix}")));
    candidates.filter(|path| path.is_file()).find_map(|path| path.real_path().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find_reason(environment: &str, node_flags: &str) -> Option<String> {
        let node_flags = node_flags.split(' ').map(Into::into).collect();
        find_project_reason(&ProjectSettings { environment: environment.into(), node_flags, ..Default::default() })
    }

    #[test]
    fn packages_that_load_before_the_debugger_keep_breakpoints() {
        assert_eq!(find_reason("jsdom", "--import tsx --require ./.pnp.cjs -r ./node_modules/a/b.js"), None);
        assert_eq!(find_reason("node", "--permission --allow-inspector"), None);
    }

    #[test]
    fn workspace_files_that_load_before_the_debugger_need_the_recorder() {
        assert!(find_reason("./environment.ts", "").unwrap().contains("custom environment"));
        assert!(find_reason("node", "--import=./setup.js").unwrap().starts_with("--import"));
        assert!(find_reason("node", "--expose-gc -r \"./setup.cjs\"").unwrap().starts_with("-r"));
    }
}
