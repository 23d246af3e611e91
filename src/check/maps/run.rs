//! A source-map check from start to end.

use std::path::{Path, PathBuf};

use url::Url;

use super::judge::invalid;
use super::{Baseline, Collector, Form, MapCheck, Module, Scheme, Statements, Wanted};
use crate::capture::{self, Control};
use crate::check::observe::{faults, observe};
use crate::facts::{EventKind, Exit, Reason, Refusal, first_of};
use crate::process::RealPath;
use crate::source::{ScriptMap, ecma426};
use crate::vitest::RunOptions;
use crate::workspace::Workspace;

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The folder that relative paths in this request start from.
    pub base: PathBuf,
    /// Test files, or folders of them.
    pub tests: Vec<PathBuf>,
    /// The files and folders to judge. With none, all of the workspace that the tests load.
    pub modules: Vec<PathBuf>,
    /// Also judges fixtures and helpers of tests.
    pub support_files: bool,
    pub baseline: Option<PathBuf>,
    pub save_baseline: Option<PathBuf>,
    pub run: RunOptions,
}

/// Runs the tests and judges the modules that they load.
///
/// The error is a [`Refusal`] if no test ran. The future is not `Send`.
pub async fn run(workspace: &Workspace, request: &Request, control: &Control) -> anyhow::Result<MapCheck> {
    if request.tests.is_empty() {
        return Err(Refusal::new(Reason::Usage, "There is no test to run. Name a test file or a folder.").into());
    }
    let named = request.modules.iter().map(|module| workspace.resolve(&request.base.join(module)));
    let named = named.collect::<Result<Vec<_>, _>>()?;
    let baseline =
        request.baseline.as_ref().map(|path| Baseline::read(workspace, &request.base.join(path))).transpose()?;
    let save_to = request.save_baseline.as_ref().map(|path| request.base.join(path));
    save_to.as_deref().map(Baseline::check_output).transpose()?;

    let collector =
        Collector::new(Wanted { modules: named.clone(), support_files: request.support_files, with_builds: false });
    let (base, tests, run) = (request.base.clone(), request.tests.clone(), request.run.clone());
    let replay =
        observe(workspace, &capture::Request { base, tests, run, ..Default::default() }, control, &collector).await?;

    let modules = collector.modules.take();
    let unloaded = named.iter().filter(|named| !modules.keys().any(|file| file.starts_with(named))).map(|named| {
        let file = workspace.relative(named);
        format!("No test loaded code from {file}. It may be mocked, or imported only for its types.")
    });
    let notices = replay.messages(&[EventKind::Notice]).cloned().collect();
    let mut check = MapCheck {
        passed: false,
        complete: replay.complete,
        interrupted: replay.exit() == Exit::Interrupted,
        problems: faults(&replay).into_iter().chain(unloaded).collect(),
        notices,
        modules: modules.into_values().collect(),
        plans: replay.plans,
    };
    if check.modules.is_empty() {
        check.problems.push("No module was checked. Name tests that load the workspace's code.".into());
    }
    let left_out = collector.left_out.take();
    let left_out: Vec<_> = left_out.iter().map(|file| workspace.relative(file)).collect();
    check.notices.extend(listed("Left out as support files, which --support-files takes in", &left_out));
    if let Some(baseline) = baseline {
        compare(&baseline, &mut check);
    }
    match save_to {
        Some(path) if check.complete && !check.modules.is_empty() => Baseline::save(&path, &check.modules)?,
        Some(_) => check.notices.push("The baseline was not saved, since it would lack modules.".into()),
        None => {}
    }
    Ok(check.concluded())
}

fn compare(baseline: &Baseline, check: &mut MapCheck) {
    let new = check.modules.iter_mut().filter_map(|module| (!baseline.compare(module)).then(|| module.file.clone()));
    let new: Vec<_> = new.collect();
    if !new.is_empty() && new.len() == check.modules.len() {
        check.problems.push("The baseline has none of these modules, so nothing was compared. Save it again.".into());
    }
    check.notices.extend(listed("Not in the baseline", &new));
}

fn listed(title: &str, files: &[String]) -> Option<String> {
    (!files.is_empty()).then(|| format!("{title}: {}.", first_of(files.iter().cloned(), 5)))
}

/// Judges one map on disk by ECMA-426 alone. It `resolves` if one of its sources is a file.
pub fn check_map_file(workspace: &Workspace, path: &Path) -> Result<MapCheck, Refusal> {
    let shown = workspace.shown(path);
    let refuse = |reason, problem: &dyn std::fmt::Display| {
        let message = format!("Cannot check {shown}: {problem}. Name a source map's file.");
        Refusal::new(reason, message).with("path", &shown)
    };
    let real = path.real_path().map_err(|error| refuse(Reason::FileMissing, &error))?;
    let url = Url::from_file_path(&real).expect("a canonical path is absolute");
    let (json, _) =
        ScriptMap::fetch(&real, url.as_str()).map_err(|problem| refuse(Reason::FileUnreadable, &problem))?;
    let verdict = ecma426::judge(&json, &url);
    let is_file = |source: &ecma426::Source| {
        source.url.as_ref().and_then(|url| url.to_file_path().ok()).is_some_and(|file| file.is_file())
    };
    let module = Module {
        file: workspace.relative(&real),
        form: Form {
            scheme: Scheme::File,
            has_map: true,
            resolves: verdict.as_ref().is_ok_and(|map| map.sources.iter().any(is_file)),
        },
        statements: Statements::default(),
        problems: verdict.err().into_iter().flatten().map(|problem| invalid(&problem)).collect(),
    };
    Ok(MapCheck { complete: true, modules: vec![module], ..MapCheck::default() }.concluded())
}
