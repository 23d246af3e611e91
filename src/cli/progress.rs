//! A line on the terminal that follows a run.

use indicatif::{ProgressBar, ProgressStyle};

use super::Context;
use super::context::tell;
use crate::capture::Control;
use crate::facts::printable;

/// Runs work that a signal cancels. Its progress is shown if standard error is a terminal.
pub async fn shown<T>(context: &Context, work: impl AsyncFnOnce(&Control) -> T) -> T {
    let control = Control { cancel: context.interrupt(), ..Control::default() };
    let mut updates = control.progress.subscribe();
    let style = ProgressStyle::with_template("{spinner} {wide_msg}").expect("a valid template");
    let line = ProgressBar::new_spinner().with_style(style);
    line.set_message("Starting Vitest");
    let follow = async {
        let mut shown_notice = None;
        while updates.changed().await.is_ok() && !control.cancel.is_cancelled() {
            let progress = updates.borrow_and_update();
            if progress.rerun_notice != shown_notice {
                shown_notice.clone_from(&progress.rerun_notice);
                line.suspend(|| shown_notice.iter().for_each(|notice| tell(notice)));
            }
            let test = printable(progress.test.as_deref().unwrap_or_default());
            line.set_message(format!("{} hits, {} tests done  {test}", progress.hits, progress.tests_done));
            line.tick();
        }
        std::future::pending().await
    };
    let show_interrupt = async {
        control.cancel.cancelled().await;
        line.set_message("Waiting for the teardown. Press Ctrl-C again to skip it.");
        line.tick();
        std::future::pending().await
    };
    let outcome = tokio::select! {
        outcome = work(&control) => outcome,
        never = follow => never,
        never = show_interrupt => never,
    };
    line.finish_and_clear();
    outcome
}
