//! Console events, which stand in for signals.

use std::io;

use futures::{Stream, stream};
use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};

/// Windows has no such limit.
pub fn survive_size_limit() -> io::Result<()> {
    Ok(())
}

/// Each Ctrl-C, Ctrl-Break and closing of the console from now on. They no longer kill the process at once.
pub fn interrupts() -> io::Result<impl Stream<Item = ()> + Unpin + use<>> {
    let (mut c, mut pause, mut close) = (ctrl_c()?, ctrl_break()?, ctrl_close()?);
    let keys = stream::select(
        stream::poll_fn(move |context| c.poll_recv(context)),
        stream::poll_fn(move |context| pause.poll_recv(context)),
    );
    Ok(stream::select(keys, stream::poll_fn(move |context| close.poll_recv(context))))
}
