//! Runs a suite's manifests side by side.

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::pin::pin;
use std::time::Instant;

use futures::{StreamExt, stream};
use tokio_util::sync::CancellationToken;

use super::load::Entry;
use super::manifest::ManifestContext;
use super::{Findings, Outcome, Overrides, Suite, Summary};
use crate::capture::{Control, Progress};
use crate::workspace::Workspace;

#[derive(Clone, Debug, Default)]
pub struct RunSettings {
    /// Beats the suite's `concurrency`.
    pub jobs: Option<NonZeroUsize>,
    /// Starts no manifest once one has failed.
    pub bail: bool,
    pub overrides: Overrides,
    pub cancel: CancellationToken,
}

/// Follows a suite as it runs.
pub trait Watcher {
    /// Some manifest's run has moved on.
    fn progressed(&self, progress: &Progress);
    fn ended(&self, outcome: &Outcome);
}

impl Suite {
    /// The future is not `Send`.
    pub async fn run(self, workspace: &Workspace, settings: &RunSettings, watcher: &dyn Watcher) -> Summary {
        let start = Instant::now();
        let has_failed = &Cell::new(false);
        let run = async |entry| {
            if settings.cancel.is_cancelled() || (settings.bail && has_failed.get()) {
                return None;
            }
            let outcome = run_entry(entry, workspace, settings, watcher).await;
            has_failed.set(has_failed.get() || !outcome.passed);
            watcher.ended(&outcome);
            Some(outcome)
        };
        let mut outcomes: Vec<_> = stream::iter(self.entries.iter().enumerate())
            .map(async |(index, entry)| (index, run(entry).await))
            .buffer_unordered(settings.jobs.unwrap_or(self.concurrency).get())
            .collect()
            .await;
        outcomes.sort_by_key(|(index, _)| *index);

        let not_run = outcomes.iter().filter(|(_, outcome)| outcome.is_none());
        let not_run = not_run.map(|(index, _)| self.entries[*index].label.clone()).collect();
        let results: Vec<_> = outcomes.into_iter().filter_map(|(_, outcome)| outcome).collect();
        let passed = results.iter().filter(|outcome| outcome.passed).count();
        Summary {
            passed,
            failed: results.len() - passed,
            results,
            not_run,
            in_other_shards: self.in_other_shards,
            skipped: self.skipped,
            include: self.include,
            exclude: self.exclude,
            filter: self.filter,
            interrupted: settings.cancel.is_cancelled(),
            duration_ms: start.elapsed().as_millis() as u64,
        }
    }
}

async fn run_entry(entry: &Entry, workspace: &Workspace, settings: &RunSettings, watcher: &dyn Watcher) -> Outcome {
    let start = Instant::now();
    let findings = match &entry.manifest {
        Err(fault) => Findings::problem(fault.clone()),
        Ok(manifest) => {
            let control = Control { cancel: settings.cancel.child_token(), ..Control::default() };
            let mut progress = control.progress.subscribe();
            let context = ManifestContext { workspace, folder: &entry.folder, overrides: &settings.overrides, control };
            let mut run = pin!(manifest.run(&context));
            loop {
                tokio::select! {
                    biased;
                    Ok(()) = progress.changed() => watcher.progressed(&progress.borrow_and_update()),
                    findings = &mut run => break findings.unwrap_or_else(|error| Findings::problem(format!("{error:#}"))),
                }
            }
        }
    };
    Outcome {
        label: entry.label.clone(),
        passed: findings.problems.is_empty(),
        duration_ms: start.elapsed().as_millis() as u64,
        findings,
    }
}
