//! Picks the workspace's modules out of the scripts that workers parse, and judges each once.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use oxc_span::SourceType;

use super::Module;
use super::judge::judge;
use crate::breakpoints::scripts::Script;
use crate::breakpoints::worker::{Worker, WorkerEvent};
use crate::cdp::protocol::GetScriptSource;
use crate::check::observe;
use crate::engine::{Engine, Needs, RunState, WorkerSession};
use crate::source::{Query, ScriptMap};
use crate::workspace::Workspace;
use crate::workspace::layout::is_support_file;

const COMPONENT_ENDINGS: [&str; 3] = ["vue", "svelte", "astro"];

#[derive(Default)]
pub struct Wanted {
    /// Canonical files and folders. With none, all of the workspace.
    pub modules: Vec<PathBuf>,
    pub support_files: bool,
    /// Also the built files whose maps lead to one of `modules`.
    pub with_builds: bool,
}

#[derive(Default)]
pub struct Collector {
    wanted: Wanted,
    /// The URL and hash of each script that has been judged.
    seen: RefCell<HashSet<(String, String)>>,
    pub modules: RefCell<BTreeMap<PathBuf, Module>>,
    /// The support files that were loaded and not judged.
    pub left_out: RefCell<BTreeSet<PathBuf>>,
}

impl Collector {
    pub fn new(wanted: Wanted) -> Self {
        Self { wanted, ..Self::default() }
    }

    pub async fn take(&self, worker: &mut Worker<'_>, script: &Script) -> anyhow::Result<()> {
        let (state, parsed) = (worker.state, &script.parsed);
        let name = if parsed.embedder_name.is_empty() { &parsed.url } else { &parsed.embedder_name };
        let is_build = || {
            let map = (self.wanted.with_builds && script.may_matter(state.settings))
                .then(|| script.map()?.as_ref().ok())
                .flatten();
            map.is_some_and(|map| map.files().any(|file| self.wanted.modules.iter().any(|named| named == file)))
        };
        let Some(path) = ScriptMap::script_path(name) else { return Ok(()) };
        let workspace = state.settings.workspace;
        // A bundle that is no file of the workspace stands for each of its sources.
        let files: Vec<_> = if !path.is_file() || ScriptMap::is_prebundled(name) {
            let sources = script.map().into_iter().flatten().flat_map(ScriptMap::files);
            sources.filter(|file| is_code(file, name) && self.wants(workspace, file)).map(Into::into).collect()
        } else {
            Vec::from_iter(
                Some(path.clone()).filter(|file| is_code(file, name) && (self.wants(workspace, file) || is_build())),
            )
        };
        if files.is_empty() || !self.seen.borrow_mut().insert((parsed.url.clone(), parsed.hash.clone())) {
            return Ok(());
        }
        let text = worker.connection.call(GetScriptSource { script_id: parsed.script_id.clone() }).await?.script_source;
        if state.invocation.tool().is_some() && crate::source::only_forwards(&text) {
            return Ok(());
        }
        let mut modules = self.modules.borrow_mut();
        for file in files {
            let module = judge(state.settings, &file, &path, script, &text);
            match modules.get_mut(&file) {
                Some(known) => known.merge(module),
                None => drop(modules.insert(file, module)),
            }
        }
        Ok(())
    }

    fn wants(&self, workspace: &Workspace, file: &Path) -> bool {
        let Wanted { modules, support_files, .. } = &self.wanted;
        let is_named = modules.iter().any(|named| named == file);
        let is_within =
            workspace.owns(file) && (modules.is_empty() || modules.iter().any(|named| file.starts_with(named)));
        if !is_named && !is_within {
            return false;
        }
        let is_left_out = !is_named && !support_files && is_support_file(&workspace.relative(file));
        if is_left_out {
            self.left_out.borrow_mut().insert(file.to_owned());
        }
        !is_left_out
    }
}

/// JSON, styles and assets have no line to stop at.
fn is_code(file: &Path, script_name: &str) -> bool {
    let is_component = file.extension().is_some_and(|ending| COMPONENT_ENDINGS.iter().any(|known| ending == *known));
    (is_component || SourceType::from_path(file).is_ok()) && !Query::of(script_name).is_data()
}

impl Engine for Collector {
    fn needs(&self) -> Needs {
        observe::needs()
    }

    fn attach<'a>(&'a self, state: &'a RunState<'a>, address: String) -> WorkerSession<'a> {
        Box::pin(async move {
            observe::follow(observe::attach(state, &address).await?, async |worker, event| match event {
                WorkerEvent::NewScript(script) => self.take(worker, &script).await,
                WorkerEvent::Paused(_) => Ok(()),
            })
            .await
        })
    }
}
