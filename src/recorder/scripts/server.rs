//! Answers the workers' requests for scripts on a thread of its own, so that no reply waits for the log's reader.
//!
//! A thread pool prepares each distinct script once, as soon as a worker requests it or Vite has transformed it.
//! A script gets its ids, and reports its diagnostics, only when a worker requests it.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};

use anyhow::Context as _;
use futures::channel::oneshot;
use futures::future::Shared;
use futures::{FutureExt, StreamExt};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::runtime::{Builder, Handle};
use tokio::sync::mpsc;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::sync::CancellationToken;

use super::context::Context;
use super::instrumentation::Instrumentation;
use super::request::ScriptRequest;
use super::script::Script;
use crate::engine::RunState;
use crate::recorder::SecondRun;

/// A script with its source map, as JSON.
const MAX_REQUEST_BYTES: usize = 512 << 20;
const READ_BUFFER_BYTES: usize = 256 << 10;
const SCRIPT_REQUEST_START: &str = "{\"script\":";

pub type PreparedScript = (Arc<Script>, Arc<Instrumentation>);

/// A request that is not for a script, which the worker's session must answer.
pub struct ForwardedRequest {
    pub json: String,
    /// Takes the reply's JSON.
    pub reply: oneshot::Sender<String>,
}

/// There is one for a capture.
#[derive(Default)]
pub struct ScriptServer {
    thread: OnceCell<ServerThread>,
    /// By the index of each Vitest.
    contexts: RefCell<HashMap<usize, Arc<Context>>>,
    registry: RefCell<Arc<Registry>>,
}

struct ServerThread {
    runtime: Handle,
    shutdown: CancellationToken,
    join_handle: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Registry(Mutex<RegistryState>);

#[derive(Default)]
struct RegistryState {
    jobs: FxHashMap<Arc<ScriptRequest>, Arc<Job>>,
    script_count: usize,
    function_count: usize,
    /// The scripts that have got their ids since the last call of [`ScriptServer::take_loaded`], in that order.
    loaded: Vec<PreparedScript>,
    /// The prefix and context of the latest request for one of Vite's modules, which predict the next request.
    prediction: Option<(String, Arc<Context>)>,
}

struct Job {
    /// `None` for a script that holds none of its file's code. It is cancelled if the job has panicked.
    result: Shared<oneshot::Receiver<Option<PreparedScript>>>,
    reply: OnceLock<String>,
}

impl ScriptServer {
    /// Forgets all scripts and their ids.
    pub fn clear_scripts(&self) {
        self.contexts.take();
        self.registry.take();
    }

    /// Returns the runtime in which the pipes for [`Self::serve_worker`] must be opened.
    pub fn get_runtime(&self) -> io::Result<&Handle> {
        if let Some(thread) = self.thread.get() {
            return Ok(&thread.runtime);
        }
        let thread = ServerThread::start()?;
        Ok(&self.thread.get_or_init(|| thread).runtime)
    }

    /// Serves one worker until it closes `requests` or the result is dropped. `placeholders` are dropped at its first
    /// request. Returns the requests that are not for a script, and at most one error.
    pub fn serve_worker(
        &self,
        requests: impl AsyncRead + Unpin + Send + 'static,
        mut replies: impl AsyncWrite + Unpin + Send + 'static,
        mut placeholders: Option<impl Send + 'static>,
        (state, rerun): (&RunState, Option<&SecondRun>),
    ) -> io::Result<mpsc::UnboundedReceiver<anyhow::Result<ForwardedRequest>>> {
        let create_context = || Arc::new(Context::new(state, rerun));
        let context = self.contexts.borrow_mut().entry(state.index).or_insert_with(create_context).clone();
        let (registry, (sender, receiver)) = (self.registry.borrow().clone(), mpsc::unbounded_channel());
        let codec = LinesCodec::new_with_max_length(MAX_REQUEST_BYTES);
        let mut requests = FramedRead::with_capacity(requests, codec, READ_BUFFER_BYTES);
        self.get_runtime()?.spawn(async move {
            let answer_all = async {
                while let Some(json) = requests.next().await.transpose()? {
                    placeholders.take();
                    // A worker that has died says so by the end of its log, so a failed write is ignored.
                    if json.starts_with(SCRIPT_REQUEST_START) {
                        let job = registry.accept_request(&json, &context)?;
                        let _ = replies.write_all(registry.get_reply(&job).await?.as_bytes()).await;
                    } else {
                        let (reply, receiver) = oneshot::channel();
                        let _ = sender.send(Ok(ForwardedRequest { json, reply }));
                        let _ = replies.write_all((receiver.await? + "\n").as_bytes()).await;
                    }
                }
                anyhow::Ok(())
            };
            tokio::select! {
                outcome = answer_all => outcome.err().into_iter().for_each(|error| _ = sender.send(Err(error))),
                () = sender.closed() => {}
            }
        });
        Ok(receiver)
    }

    /// Starts to prepare the script that a worker is expected to make of Vite's `code` and `map` for the module `id`.
    /// A reply is found by the worker's own text, so a wrong prediction only wastes work.
    pub fn prefetch_module(&self, id: &str, code: &str, map: Option<&str>) {
        let registry = self.registry.borrow();
        let prediction = registry.lock().prediction.clone();
        if let Some(((prefix, context), thread)) = prediction.zip(self.thread.get()) {
            registry.start_job(ScriptRequest::for_vite_module(id, &prefix, code, map), &context, &thread.runtime);
        }
    }

    /// Returns the scripts that have been sent to a worker since the last call, in the order of their ids.
    pub fn take_loaded(&self) -> Vec<PreparedScript> {
        std::mem::take(&mut self.registry.borrow().lock().loaded)
    }
}

impl Registry {
    fn lock(&self) -> MutexGuard<'_, RegistryState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn accept_request(&self, json: &str, context: &Arc<Context>) -> anyhow::Result<Arc<Job>> {
        #[derive(Deserialize)]
        struct Envelope {
            script: ScriptRequest,
        }
        let Envelope { script } = serde_json::from_str(json).context("cannot read a request of the recorder")?;
        if let Some(prefix) = script.get_vite_prefix() {
            self.lock().prediction = Some((prefix.into(), context.clone()));
        }
        Ok(self.start_job(script, context, &Handle::current()))
    }

    /// Returns the job for `request`, which is started on the blocking pool of `runtime` unless it exists.
    fn start_job(&self, request: ScriptRequest, context: &Arc<Context>, runtime: &Handle) -> Arc<Job> {
        let start = |request: &Arc<ScriptRequest>| {
            let (request, context, (sender, receiver)) = (request.clone(), context.clone(), oneshot::channel());
            runtime.spawn_blocking(move || match Script::resolve(request, context).map(Arc::new) {
                Some(script) => script.load_instrumentation(|result| _ = sender.send(Some((script.clone(), result)))),
                None => _ = sender.send(None),
            });
            Arc::new(Job { result: receiver.shared(), reply: OnceLock::new() })
        };
        self.lock().jobs.entry(request.into()).or_insert_with_key(start).clone()
    }

    /// Waits for `job`, and assigns its ids if it has none yet.
    async fn get_reply<'a>(&self, job: &'a Job) -> anyhow::Result<&'a str> {
        let result = job.result.clone().await.ok().context("the instrumenter panicked")?;
        let Some((script, instrumentation)) = result else { return Ok("null\n") };
        Ok(job.reply.get_or_init(|| {
            let mut state = self.lock();
            let (id, first_function) = (state.script_count, state.function_count);
            (state.script_count, state.function_count) = (id + 1, first_function + instrumentation.functions.len());
            state.loaded.push((script, instrumentation.clone()));
            drop(state);
            instrumentation.format_reply(id, first_function)
        }))
    }
}

impl ServerThread {
    fn start() -> io::Result<Self> {
        let (runtime, shutdown) = (Builder::new_current_thread().enable_all().build()?, CancellationToken::new());
        let (handle, cancelled) = (runtime.handle().clone(), shutdown.clone().cancelled_owned());
        let join_handle = thread::Builder::new().spawn(move || runtime.block_on(cancelled))?;
        Ok(Self { runtime: handle, shutdown, join_handle: Some(join_handle) })
    }
}

impl Drop for ServerThread {
    /// Waits for the jobs that are running, so that their results reach the cache.
    fn drop(&mut self) {
        self.shutdown.cancel();
        let _ = self.join_handle.take().map(JoinHandle::join);
    }
}
