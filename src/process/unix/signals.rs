//! Signals.

use std::io;

use futures::{Stream, stream};
use nix::libc::SIGXFSZ;
use tokio::signal::unix::{SignalKind, signal};

/// Makes a write past the file size limit an error, where it would kill the process.
pub fn survive_size_limit() -> io::Result<()> {
    signal(SignalKind::from_raw(SIGXFSZ)).map(drop)
}

/// Each Ctrl-C, SIGTERM and SIGHUP from now on. They no longer kill the process.
pub fn interrupts() -> io::Result<impl Stream<Item = ()> + Unpin + use<>> {
    let listen = |kind| signal(kind).map(|mut signal| stream::poll_fn(move |context| signal.poll_recv(context)));
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
    Ok(stream::select_all(kinds.into_iter().map(listen).collect::<io::Result<Vec<_>>>()?))
}
