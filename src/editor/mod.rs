//! A debug adapter that steps through a replay, forwards and backwards, for any editor that speaks DAP.

mod annotations;
mod breakpoints;
mod call_index;
mod conditions;
mod console;
mod custom;
mod data_breakpoints;
mod dialect;
mod evaluate;
mod inbox;
mod launch;
mod notices;
mod outline;
mod player;
mod requests;
mod rerun_context;
mod session;
mod sources;
mod variables;

use std::path::PathBuf;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use crate::capture::Control;
use crate::dap::Outbox;
use crate::facts::Exit;
use crate::transport::Peer;
use crate::transport::log::Tap;
use inbox::Inbox;
use session::Session;

/// Serves one session, until the editor disconnects or closes `input`. `root` overrides the workspace.
pub async fn serve(
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Send + 'static,
    root: Option<PathBuf>,
    interrupt: CancellationToken,
) -> Exit {
    let tap = Tap::new(Peer::Editor);
    let (outbox, writing) = Outbox::new(output, tap);
    let mut inbox = Inbox::new(input, tap);
    let mut session = Session::new(outbox, root);
    let exit = loop {
        let control = Control { cancel: interrupt.child_token(), ..Control::default() };
        tokio::select! {
            request = inbox.next() => match request {
                Some(Ok(request)) => {
                    if inbox.during(session.handle(&request, &control), Some(&request), &control.cancel).await.is_break() {
                        break Exit::Success;
                    }
                }
                Some(Err(error)) => {
                    session.fail(&format!("vitrace cannot read what the editor sent: {error}.")).await;
                    break Exit::Refused;
                }
                None => break Exit::Success,
            },
            recorded = session.recorded() => inbox.during(session.open_recorded(recorded, &control), None, &control.cancel).await,
            () = interrupt.cancelled() => {
                session.fail("vitrace was interrupted.").await;
                break Exit::Interrupted;
            }
        }
    };
    session.end().await;
    drop(session);
    // An editor that has gone cannot be told that the last write failed.
    let _ = writing.await;
    exit
}
