//! Runs a request with the engine that it names, or that suits it.

use super::draft::Draft;
use super::recapture::{UNFINISHED_NOTICE, recapture_hits};
use super::run::{Engines, run_with, run_with_engines};
use super::why::{self, Baseline};
use super::{Control, Request, Target, Via};
use crate::breakpoints::{Cdp, JsDebug};
use crate::engine::{Engine, Sink};
use crate::facts::EventKind;
use crate::recorder::Recorder;
use crate::replay::Replay;
use crate::workspace::Workspace;

/// Runs the tests, saves a replay and opens it. [`Replay::exit`] says how the run went.
///
/// The error is a [`Refusal`](crate::facts::Refusal) if no test ran. The future is not `Send`.
pub async fn run(workspace: &Workspace, request: &Request, control: &Control) -> anyhow::Result<Replay> {
    let baseline = request.against.as_deref().map(|name| Baseline::find(workspace, name)).transpose()?;
    let (mut draft, missed_hits_reason) = run_once(workspace, request, control).await?;
    if request.explain_failures && draft.sink.get_mut().may_have_failures() && !control.cancel.is_cancelled() {
        Box::pin(why::explain(&mut draft, workspace, request, control, baseline)).await;
    }
    let Some(reason) = missed_hits_reason else { return draft.seal(control) };
    // The second run replaces this replay, unless it does not finish.
    draft.sink.log(EventKind::Notice, UNFINISHED_NOTICE);
    Box::pin(recapture_hits(draft.seal(control)?, &reason, workspace, request, control)).await
}

/// Runs the tests once. Also returns why breakpoints missed hits, if vitrace chose them and the run was complete.
pub(super) async fn run_once(
    workspace: &Workspace,
    request: &Request,
    control: &Control,
) -> anyhow::Result<(Draft, Option<String>)> {
    let needs_recorder = request.stops.iter().any(|stop| !matches!(stop.target, Target::At(_)));
    let (breakpoints, recorder) = (Cdp::default(), Recorder::new(request.explain_failures));
    let recorder_request = &Request { via: Via::Recorder, ..request.clone() };
    let mut draft = match &request.via {
        _ if request.stops.is_empty() && request.explain_failures => {
            run_with(workspace, recorder_request, control, &recorder).await?
        }
        Via::Dap { adapter } => {
            let engine = Box::new(JsDebug::new(adapter.as_deref()));
            let draft = run_with(workspace, request, control, &*engine).await?;
            engine.end(&draft.sink).await;
            draft
        }
        Via::Cdp if needs_recorder => {
            let draft = run_with(workspace, recorder_request, control, &recorder).await?;
            draft.sink.log(EventKind::Notice, "The recorder made this capture, since --via cdp takes only --at.");
            draft
        }
        Via::Cdp => run_with(workspace, request, control, &breakpoints).await?,
        Via::Auto if !needs_recorder => {
            let engines = Engines { preferred: &breakpoints, recorder: Some(&recorder) };
            run_with_engines(workspace, request, control, engines).await?
        }
        Via::Auto | Via::Recorder => run_with(workspace, recorder_request, control, &recorder).await?,
    };
    draft.report_overhead(workspace);
    let may_rerun = matches!(request.via, Via::Auto) && draft.is_complete() && !control.cancel.is_cancelled();
    Ok((draft, breakpoints.get_missed_hits_reason().filter(|_| may_rerun).map(Into::into)))
}

/// Like [`run`], but records all that the tests do in the workspace's code. The request's stops are not used.
pub async fn record(workspace: &Workspace, request: &Request, control: &Control) -> anyhow::Result<Replay> {
    run(workspace, &Request { stops: Vec::new(), via: Via::Recorder, ..request.clone() }, control).await
}

/// Like [`run`], and the replay's `failures` explain the tests that failed. With no stops, it is a recording.
pub async fn why(workspace: &Workspace, request: &Request, control: &Control) -> anyhow::Result<Replay> {
    run(workspace, &Request { explain_failures: true, ..request.clone() }, control).await
}
