//! Named pipes, as FIFOs in a private folder. A peer can use them without an event loop.

use std::fs::File;
use std::io;
use std::path::Path;

use futures::{Stream, StreamExt};
use nix::sys::stat::Mode;
use nix::unistd::mkfifo;
use tokio::net::unix::pipe::{OpenOptions, Receiver, Sender};
use tokio_util::codec::{FramedRead, LinesCodec};

/// The least that a peer can write before it has to wait.
pub const PIPE_CAPACITY: usize = if cfg!(target_os = "linux") { 64 << 10 } else { 8 << 10 };

pub struct Pipes {
    pub requests: Receiver,
    pub replies: Sender,
    /// It never blocks.
    pub log: File,
    /// Our copies of the peer's ends. Until it has opened its own, they keep the pipes from seeming closed.
    pub placeholders: Option<(Sender, Receiver, Sender)>,
}

fn make_pipe(path: &Path) -> io::Result<(Receiver, Sender)> {
    mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR)?;
    Ok((OpenOptions::new().open_receiver(path)?, OpenOptions::new().open_sender(path)?))
}

/// The names that peers write to the folder's pipe `hello`, a line each.
pub fn arrivals(folder: &Path) -> io::Result<impl Stream<Item = io::Result<String>> + use<>> {
    let (hello, writer) = make_pipe(&folder.join("hello"))?;
    Ok(FramedRead::new(hello, LinesCodec::new()).map(move |name| {
        // It keeps the pipe open between peers.
        let _kept = &writer;
        name.map_err(io::Error::other)
    }))
}

impl Pipes {
    /// Makes a peer's three pipes, and then the file `NAME.ready` that it waits for.
    pub async fn offer(folder: &Path, name: &str) -> io::Result<Self> {
        let path = |ending: &str| folder.join(format!("{name}.{ending}"));
        let (log, log_writer) = make_pipe(&path("log"))?;
        let log = File::from(log.into_nonblocking_fd()?);
        // The peer then seldom waits while we are busy. Linux refuses a user who has many pipes.
        #[cfg(target_os = "linux")]
        let _ = nix::fcntl::fcntl(&log, nix::fcntl::FcntlArg::F_SETPIPE_SZ(1 << 20));
        let (reply_reader, replies) = make_pipe(&path("replies"))?;
        let (requests, request_writer) = make_pipe(&path("requests"))?;
        // Most scripts and most replies then take one write.
        #[cfg(target_os = "linux")]
        let _ = [std::os::fd::AsFd::as_fd(&requests), std::os::fd::AsFd::as_fd(&replies)]
            .map(|pipe| nix::fcntl::fcntl(pipe, nix::fcntl::FcntlArg::F_SETPIPE_SZ(256 << 10)));
        File::create(path("ready"))?;
        Ok(Self { requests, replies, log, placeholders: Some((log_writer, reply_reader, request_writer)) })
    }
}
