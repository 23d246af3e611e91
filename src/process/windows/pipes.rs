//! Named pipes that only this user can open, named after a folder. A peer can use them without an event loop.

use std::fs::File;
use std::io::{self, Read};
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::null_mut;

use futures::{Stream, stream};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::windows::named_pipe::{NamedPipeServer, ServerOptions};
use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_FIRST_PIPE_INSTANCE, PIPE_ACCESS_DUPLEX};
use windows_sys::Win32::System::Pipes::{CreateNamedPipeW, PIPE_REJECT_REMOTE_CLIENTS, PeekNamedPipe};

use super::access::{OnlyThisUser, succeeded, wide};
use super::files::file_of;

/// The least that a peer can write before it has to wait.
pub const PIPE_CAPACITY: usize = 1 << 20;

pub struct Pipes {
    pub requests: NamedPipeServer,
    pub replies: NamedPipeServer,
    /// It never blocks.
    pub log: Polled,
    /// None are needed here.
    pub placeholders: Option<()>,
}

/// Tokio reads a pipe ahead and in the background, so it cannot tell when all that was written has been read.
pub struct Polled(File);

fn pipe_name(folder: &Path, name: &str) -> String {
    format!(r"\\.\pipe\{}-{name}", folder.file_name().unwrap_or_default().display())
}

/// With `is_first`, it fails if someone else has taken the name.
fn listen(name: &str, is_first: bool) -> io::Result<NamedPipeServer> {
    let mut access = OnlyThisUser::new()?;
    // SAFETY: The attributes outlive the call.
    unsafe {
        ServerOptions::new()
            .first_pipe_instance(is_first)
            .create_with_security_attributes_raw(name, (&raw mut access.0).cast())
    }
}

/// The names that peers write to the folder's pipe `hello`, a line each.
pub fn arrivals(folder: &Path) -> io::Result<impl Stream<Item = io::Result<String>> + use<>> {
    let name = pipe_name(folder, "hello");
    Ok(stream::try_unfold((listen(&name, true)?, name), async |(pipe, name)| {
        pipe.connect().await?;
        // Each peer takes one instance of the pipe, and the name must never be free.
        let next = listen(&name, false)?;
        Ok(Some((BufReader::new(pipe).lines().next_line().await?.unwrap_or_default(), (next, name))))
    }))
}

impl Pipes {
    /// Makes a peer's three pipes, and then the file `NAME.ready` that it waits for. It opens `requests` last.
    pub async fn offer(folder: &Path, name: &str) -> io::Result<Self> {
        let pipe = |ending: &str| pipe_name(folder, &format!("{name}.{ending}"));
        let log = Polled::new(&pipe("log"))?;
        let (replies, requests) = (listen(&pipe("replies"), true)?, listen(&pipe("requests"), true)?);
        File::create(folder.join(format!("{name}.ready")))?;
        replies.connect().await?;
        requests.connect().await?;
        Ok(Self { requests, replies, log, placeholders: None })
    }
}

impl Polled {
    fn new(name: &str) -> io::Result<Self> {
        let (name, access) = (wide(name), OnlyThisUser::new()?);
        let (mode, size) = (PIPE_ACCESS_DUPLEX | FILE_FLAG_FIRST_PIPE_INSTANCE, PIPE_CAPACITY as u32);
        // SAFETY: The name ends in a zero, and the handle is new.
        unsafe { file_of(CreateNamedPipeW(name.as_ptr(), mode, PIPE_REJECT_REMOTE_CLIENTS, 1, 0, size, 0, &access.0)) }
            .map(Self)
    }
}

impl Read for &Polled {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (mut pipe, mut available) = (&self.0, 0);
        // SAFETY: The handle is open, and only the count is asked for.
        match succeeded(unsafe {
            PeekNamedPipe(pipe.as_raw_handle(), null_mut(), 0, null_mut(), &mut available, null_mut())
        }) {
            Ok(()) if available == 0 => Err(io::ErrorKind::WouldBlock.into()),
            Ok(()) => pipe.read(buffer),
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(0),
            Err(error) => Err(error),
        }
    }
}
