//! What instrumenting needs of a run, in a form that other threads can share.

use std::path::Path;
use std::sync::Arc;

use crate::engine::{CheckedStop, Mode, RunState, Sources};
use crate::facts::Target;
use crate::probe::runner_hooks::Hook;
use crate::recorder::SecondRun;
use crate::recorder::instrument::{RequestedStop, RerunQueries};
use crate::source::{Expression, LineColumn};
use crate::workspace::{DiskCache, Workspace};

/// There is one for each Vitest. Whatever of this can change a script's instrumentation must be in its cache key.
pub struct Context {
    pub workspace: Workspace,
    pub mode: Mode,
    pub stops: Vec<CheckedStop>,
    pub sources: Sources,
    pub runner_hooks: Vec<Hook>,
    /// A tool such as `ng test` starts Vitest.
    pub has_tool: bool,
    /// The file and start of each function in which a rerun evaluates `queried_expressions`.
    pub queried_functions: Vec<(Arc<str>, LineColumn)>,
    pub queried_expressions: Vec<Expression>,
    pub cache: DiskCache,
    /// Part of every key, so that a repository cannot name an entry even where the cache directory is inside it.
    pub cache_secret: String,
}

impl Context {
    pub fn new(state: &RunState, rerun: Option<&SecondRun>) -> Self {
        Self {
            workspace: state.settings.workspace.clone(),
            mode: state.settings.mode,
            stops: state.settings.stops.to_vec(),
            sources: state.sources.clone(),
            runner_hooks: state.runner_hooks().to_vec(),
            has_tool: state.invocation.tool().is_some(),
            queried_functions: rerun.map(|rerun| rerun.functions.clone()).unwrap_or_default(),
            queried_expressions: rerun.map(|rerun| rerun.expressions.clone()).unwrap_or_default(),
            cache: DiskCache::default(),
            cache_secret: state.settings.workspace.derive("instrumentation cache"),
        }
    }

    /// Returns whether `file` is the workspace's own code, or a stop names it.
    pub fn is_relevant(&self, file: &Path) -> bool {
        self.workspace.owns(file) || self.stops.iter().any(|stop| stop.files.contains(file))
    }

    /// Returns the stops that apply to `file`, or `None` if everything is recorded.
    pub fn list_stops(&self, file: &Path) -> Option<Vec<RequestedStop<'_>>> {
        let stops = self.stops.iter().enumerate().filter_map(|(index, stop)| {
            Some(RequestedStop {
                index,
                kind: stop.stop.kind,
                location: stop.location_in(file, &self.workspace)?,
                is_wide: stop.place.is_none(),
                condition: stop.condition.as_ref(),
                watches: &stop.watches,
                records_returns: matches!(stop.request.target, Target::Trace { returns: true, .. }),
            })
        });
        (self.mode == Mode::Stops).then(|| stops.collect())
    }

    pub fn list_queries(&self, file: &Path) -> RerunQueries<'_> {
        let name = self.workspace.relative(file);
        let own = self.queried_functions.iter().filter(|(file, _)| **file == *name);
        let functions: Vec<_> = own.map(|(_, start)| *start).collect();
        RerunQueries { expressions: if functions.is_empty() { &[] } else { &self.queried_expressions }, functions }
    }
}
