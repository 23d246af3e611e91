//! For `--against`: records the tests as they are now, on the rest of the code as a revision has it.

use std::sync::Arc;

use anyhow::Context;

use crate::capture::run::run_with;
use crate::capture::{Control, Request};
use crate::facts::Refusal;
use crate::process::TemporaryDirectory;
use crate::recorder::Recorder;
use crate::replay::Replay;
use crate::source::is_script;
use crate::workspace::layout::is_test_code;
use crate::workspace::{Revision, Workspace};

pub struct Baseline<'a> {
    workspace: &'a Workspace,
    pub(super) name: &'a str,
    pub(super) revision: Revision<'a>,
}

impl<'a> Baseline<'a> {
    pub fn find(workspace: &'a Workspace, name: &'a str) -> Result<Self, Refusal> {
        Ok(Self { workspace, name, revision: Revision::find(workspace, name)? })
    }

    pub(super) async fn record(&self, now: &Replay, request: &Request, control: &Control) -> anyhow::Result<Replay> {
        let Self { workspace, name, revision } = self;
        let is_test = |file: &String| now.plans.iter().any(|plan| plan.files.contains(file)) || is_test_code(file);
        let is_module = |file: &String| is_script(file.as_ref()) || file.ends_with(".json");
        let files = revision.changed_files().into_iter().filter(|file| is_module(file) && !is_test(file));
        let overlay = files.filter_map(|file| Some((workspace.root().join(&file), revision.text(&file)?)));
        let directory = TemporaryDirectory::new()?;
        let request = Request {
            overlay: Arc::new(overlay.collect()),
            ..request.recording_failed_files(now, workspace, directory.path())
        };
        let control = Control { cancel: control.cancel.clone(), ..Control::default() };
        let replay = async { run_with(workspace, &request, &control, &Recorder::default()).await?.seal(&control) };
        replay.await.with_context(|| format!("The tests could not be run on the code of {name}"))
    }
}
