//! Whether a workspace is ready: it has a usable Vitest, and a Node to run it.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use crate::breakpoints::adapter;
use crate::facts::{Reason, Refusal};
use crate::workspace::search::{Found, search};
use crate::workspace::{Node, Workspace};

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub ready: bool,
    /// The absolute path of the workspace.
    pub workspace: String,
    pub vitest_search: VitestSearch,
    /// What stands in the way, each with what to do about it. Empty when the workspace is ready.
    pub missing: Vec<String>,
    /// The refusals that a run would meet for the same causes.
    pub reasons: Vec<Reason>,
    pub node: Option<Program>,
    /// The first usable Vitest.
    pub vitest: Option<Program>,
    /// Only `--via dap` needs it.
    pub js_debug: Option<JsDebug>,
    /// Why there is no js-debug.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub js_debug_problem: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum VitestSearch {
    Usable,
    None,
    /// Every Vitest that was found has a fault.
    Unusable,
    /// Some folders were not searched, so there may be a usable Vitest all the same.
    Incomplete,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Program {
    pub path: String,
    pub version: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JsDebug {
    pub path: String,
    /// The option or variable that named it, or the package manager that installed it.
    pub found_by: &'static str,
}

/// Looks for Node, Vitest and js-debug. `node` and `adapter` are the ones that the user named.
pub async fn run(workspace: &Workspace, node: Option<&Path>, adapter: Option<&Path>) -> Status {
    let node = Node::find(node);
    let (vitest_search, vitest, vitest_fault, doubt) = match search(workspace) {
        Found::Usable(vitest) => (VitestSearch::Usable, Some(vitest), None, None),
        Found::Unusable(fault) => (VitestSearch::Unusable, None, Some(fault), None),
        Found::Nothing => match workspace.find_vitest(workspace.root()) {
            Ok(above) => (VitestSearch::Usable, Some(above), None, None),
            Err(fault) => (VitestSearch::None, None, Some(widen(fault)), None),
        },
        Found::Incomplete(doubt) => (VitestSearch::Incomplete, None, None, Some(doubt)),
    };
    let node = async { Ok::<_, Refusal>((node.clone()?.version().await?, node?)) }.await;
    let node_fault = match &node {
        Ok((_, node)) => node.check_runs(vitest.as_ref()).await.err(),
        Err(fault) => Some(fault.clone()),
    };
    let faults: Vec<_> = node_fault.into_iter().chain(vitest_fault).collect();
    let adapter = adapter::find(adapter);
    let program = |path: &Path, version| Program { path: workspace.relative(path), version };
    Status {
        ready: faults.is_empty() && doubt.is_none(),
        workspace: workspace.root().to_string_lossy().into_owned(),
        vitest_search,
        reasons: faults.iter().map(|fault| fault.reason).collect(),
        missing: faults.into_iter().map(|fault| fault.message).chain(doubt).collect(),
        node: node.ok().map(|(version, node)| program(&node.path, version.to_string())),
        vitest: vitest.map(|vitest| program(&vitest.folder, vitest.version)),
        js_debug_problem: adapter.as_ref().err().map(|fault| fault.message.clone()),
        js_debug: adapter.ok().map(|found| JsDebug { path: workspace.relative(&found.path), found_by: found.found_by }),
    }
}

/// A run looks upwards for Vitest and this search downwards, so the run's wording does not fit.
fn widen(mut fault: Refusal) -> Refusal {
    if fault.reason == Reason::VitestMissing {
        fault.message = "There is no node_modules/vitest in the workspace or the two levels below it. \
                         Install the dependencies, or add Vitest with `npm install -D vitest`."
            .into();
    }
    fault
}
