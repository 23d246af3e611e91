//! Runs the test and watches the stop's module load: its source map, and where in its script the stop lies.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::PathBuf;

use super::Verdict;
use super::result::Finding;
use super::subject::Subject;
use crate::breakpoints::bind::{Binder, plans_of};
use crate::breakpoints::scripts::Script;
use crate::breakpoints::worker::{Worker, WorkerEvent};
use crate::check::maps::{Baseline, Collector, Module, Wanted};
use crate::check::observe::{self, faults};
use crate::engine::{Engine, Needs, RunState, WorkerSession};
use crate::facts::StopStatus;
use crate::source::Position;

/// A place in a script that stands for the stop.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ScriptPosition {
    pub url: String,
    pub position: Position,
}

pub struct Load {
    module: Option<Module>,
    pub positions: BTreeSet<ScriptPosition>,
    /// Why there is no module or no position.
    pub miss: Vec<String>,
    /// Every file of the workspace that the test loaded.
    pub files: BTreeSet<PathBuf>,
}

struct Watcher {
    collector: Collector,
    binder: Binder,
    positions: RefCell<BTreeSet<ScriptPosition>>,
    files: RefCell<BTreeSet<PathBuf>>,
}

impl Engine for Watcher {
    fn needs(&self) -> Needs {
        observe::needs()
    }

    fn attach<'a>(&'a self, state: &'a RunState<'a>, address: String) -> WorkerSession<'a> {
        Box::pin(async move {
            observe::follow(observe::attach(state, &address).await?, async |worker, event| {
                let WorkerEvent::NewScript(script) = event else { return Ok(()) };
                self.collector.take(worker, &script).await?;
                self.locate(worker, &script).await
            })
            .await
        })
    }
}

impl Watcher {
    async fn locate(&self, worker: &mut Worker<'_>, script: &Script) -> anyhow::Result<()> {
        let state = worker.state;
        self.files
            .borrow_mut()
            .extend(script.path().filter(|file| state.settings.workspace.owns(file)).map(PathBuf::from));
        if script.may_matter(state.settings) {
            let ids = plans_of(state, &self.binder, &mut worker.connection, script).await?;
            let plans = ids.filter_map(|id| self.binder.plan(id));
            self.positions
                .borrow_mut()
                .extend(plans.map(|plan| ScriptPosition { url: script.parsed.url.clone(), position: plan.position }));
        }
        Ok(())
    }
}

pub async fn run(subject: &Subject<'_>) -> anyhow::Result<Load> {
    let collector =
        Collector::new(Wanted { modules: vec![subject.source().path.clone()], support_files: true, with_builds: true });
    let watcher =
        Watcher { collector, binder: Binder::default(), positions: RefCell::default(), files: RefCell::default() };
    let replay = subject.observe(&watcher, subject.control).await?;
    let stop = replay.stops.first().filter(|stop| stop.status < StopStatus::NotReached);
    Ok(Load {
        module: watcher.collector.modules.take().into_values().max_by_key(|module| module.problems.len()),
        positions: watcher.positions.take(),
        miss: stop
            .and_then(|stop| stop.message.clone())
            .into_iter()
            .chain(faults(&replay).into_iter().take(1))
            .collect(),
        files: watcher.files.take(),
    })
}

impl Load {
    pub fn map_finding(&self, baseline: Option<&Baseline>) -> Finding {
        let Some(mut module) = self.module.clone() else {
            return Finding::fail("No test worker loaded the stop's file, so there is no source map to check.")
                .noting(self.miss.clone());
        };
        let is_known = baseline.map(|baseline| baseline.compare(&mut module));
        let form = format!(
            "In `{}`, a breakpoint can be set at {} of {} statements.{}",
            module.file,
            module.statements.bindable,
            module.statements.total,
            if module.form.has_map { "" } else { " It runs with no source map." }
        );
        let mut problems: Vec<_> = module.problems.iter().map(|problem| problem.message.clone()).collect();
        if is_known == Some(false) {
            problems.push("The baseline does not have this module. Save it again.".into());
        }
        let verdict = Verdict::pass_if(problems.is_empty());
        let compared = (problems.is_empty() && is_known.is_some())
            .then(|| "It is loaded and mapped as the baseline says.".to_owned());
        let evidence = problems.into_iter().chain([form]).chain(compared).collect();
        Finding { verdict, evidence, details: Default::default() }.with("module", module)
    }
}
