//! A thread for each piece of work, so that a busy capture or a large replay never delays a cancellation.

use anyhow::Context;
use tokio::sync::oneshot;
use tokio::task::LocalSet;
use tokio_util::task::TaskTracker;

/// As much as a main thread has, since the parser recurses.
const STACK_BYTES: usize = 8 << 20;

#[derive(Clone, Default)]
pub struct Threads(TaskTracker);

impl Threads {
    /// Starts the work at once, and lets it end even if the returned future is dropped. Its future need not be `Send`.
    pub fn start<T, W>(&self, work: W) -> impl Future<Output = anyhow::Result<T>> + Send + use<T, W>
    where
        T: Send + 'static,
        W: AsyncFnOnce() -> anyhow::Result<T> + Send + 'static,
    {
        let (sender, outcome) = oneshot::channel();
        let tracked = self.0.token();
        let started = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            let _tracked = tracked;
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let _ =
                sender.send(runtime.map_err(Into::into).and_then(|runtime| LocalSet::new().block_on(&runtime, work())));
        });
        async move {
            started.context("Cannot start a thread")?;
            outcome.await.context("vitrace crashed; its standard error says where")?
        }
    }

    pub async fn all_ended(&self) {
        self.0.close();
        self.0.wait().await;
    }
}
