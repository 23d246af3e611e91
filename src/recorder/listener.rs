//! Where the workers of one Vitest ask for their pipes. `runtime/pipes.js` has the other ends.

use std::io;
use std::path::Path;
use std::rc::Rc;

use futures::StreamExt;
use futures::stream::LocalBoxStream;
use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;

use crate::process::{self, Pipes, PrivateFolder};

pub struct PipeListener {
    folder: Rc<PrivateFolder>,
    /// The runtime that drives the pipes of each worker.
    runtime: Handle,
    names: LocalBoxStream<'static, io::Result<String>>,
}

impl PipeListener {
    pub fn new(runtime: Handle) -> io::Result<Self> {
        let folder = PrivateFolder::new("vitrace-recorder-")?;
        Ok(Self { names: process::arrivals(folder.path())?.boxed_local(), folder: folder.into(), runtime })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The pipes of each worker, once it has them. A worker that is slow to take its own holds up no other.
    pub fn arrivals(self) -> impl futures::Stream<Item = impl Future<Output = io::Result<Pipes>>> {
        let Self { folder, runtime, names } = self;
        names.map(move |name| {
            let (folder, runtime) = (folder.clone(), runtime.clone());
            async move {
                let (path, name) = (folder.path().to_owned(), name?);
                AbortOnDropHandle::new(runtime.spawn(async move { Pipes::offer(&path, &name).await })).await?
            }
        })
    }
}
