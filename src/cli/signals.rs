//! What signals do to a command.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use futures::StreamExt;
use tokio_util::sync::CancellationToken;

use crate::facts::Exit;
use crate::process;

/// How long after a signal a print may go on waiting for its reader.
const PRINT_GRACE: Duration = Duration::from_secs(1);

/// A signal this long after the first one ends the command at once. A launcher such as npx repeats the first sooner.
const REPEAT_INTERVAL: Duration = Duration::from_millis(500);

/// Counts the starts and ends of prints, so it is odd during one.
#[derive(Clone, Default)]
pub struct Prints(Arc<AtomicU64>);

impl Prints {
    pub fn during<T>(&self, print: impl FnOnce() -> T) -> T {
        self.0.fetch_add(1, Ordering::Relaxed);
        let outcome = print();
        self.0.fetch_add(1, Ordering::Relaxed);
        outcome
    }

    fn current(&self) -> Option<u64> {
        Some(self.0.load(Ordering::Relaxed)).filter(|count| count % 2 == 1)
    }
}

/// Turns Ctrl-C, SIGTERM and SIGHUP into a cancelled token. They are heard on a thread of their own, so that one
/// still ends a command that is stuck printing to a reader that does not read.
pub fn listen(prints: Prints) -> io::Result<CancellationToken> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let entered = runtime.enter();
    let mut interrupts = process::interrupts()?;
    drop(entered);
    let token = CancellationToken::new();
    let cancelled = token.clone();
    let hear = async move {
        let mut first_signal = None;
        while interrupts.next().await.is_some() {
            if first_signal.get_or_insert_with(Instant::now).elapsed() > REPEAT_INTERVAL {
                std::process::exit(Exit::Interrupted as i32);
            }
            let print = prints.current();
            cancelled.cancel();
            if print.is_some() {
                tokio::time::sleep(PRINT_GRACE).await;
                if prints.current() == print {
                    std::process::exit(Exit::Interrupted as i32);
                }
            }
        }
    };
    std::thread::Builder::new().spawn(move || runtime.block_on(hear))?;
    Ok(token)
}
