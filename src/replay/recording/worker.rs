//! One worker's part of a recording, which is what a second run repeats.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexSet;

use super::{Point, Recording, Viewpoint};
use crate::facts::{Inputs, Refusal, Site, TestContext};

#[derive(Clone, PartialEq, Eq)]
pub struct Worker {
    pub(super) chunks: Range<usize>,
    /// What its own numbers of steps and calls count from.
    pub step_base: u64,
    pub call_base: u64,
}

/// What a worker ran, and what it was given.
#[derive(Default)]
pub struct WorkerHistory {
    /// Each with its project, in order.
    pub test_files: IndexSet<(Arc<str>, Arc<str>)>,
    pub sources: BTreeSet<Arc<str>>,
    pub inputs: Inputs,
}

impl Worker {
    /// No point of it is later.
    pub fn end(&self) -> Point {
        Point { chunk: self.chunks.end as u32 - 1, time: u32::MAX }
    }
}

impl Recording {
    pub fn worker_at(&self, point: Point) -> Worker {
        self.worker_of_chunk(point.chunk as usize)
    }

    /// The step may be one that was only counted.
    pub fn worker_of_step(&self, step: u64) -> Result<Worker, Refusal> {
        self.check_step(step)?;
        Ok(self.worker_of_chunk(self.chunk_of(step)))
    }

    fn worker_of_chunk(&self, chunk: usize) -> Worker {
        let is_own = |at: &usize| self.is_one_worker(chunk, *at);
        let first = (0..=chunk).rev().take_while(is_own).last().unwrap_or(chunk);
        let bases = self.chunks[chunk].bases;
        let chunks = first..(chunk..).find(|at| !is_own(at)).unwrap_or(chunk);
        Worker { chunks, step_base: bases.worker_step, call_base: bases.worker_call }
    }

    /// Numbers the steps and calls of a second run as its worker's are numbered in the first.
    pub fn number_as(&mut self, worker: &Worker) {
        (self.steps, self.call_count, self.kept_steps) = (worker.step_base, worker.call_base, 0);
        self.settle();
    }

    /// Up to a step, to the end of its chunk.
    pub fn history(&self, worker: &Worker, last_step: u64) -> Result<WorkerHistory, Refusal> {
        let mut history = WorkerHistory::default();
        for at in worker.chunks.clone().take_while(|&at| self.chunks[at].bases.step <= last_step) {
            let chunk = self.chunk(at)?;
            for stretch in chunk.steps.chunk_by(|a, b| Arc::ptr_eq(&a.test, &b.test)) {
                let TestContext { test_file, project, .. } = TestContext::clone(&stretch[0].test);
                history.test_files.extend((stretch[0].number <= last_step).then_some((test_file, project)));
            }
            let functions = chunk.frames.chunk_by(|a, b| Arc::ptr_eq(&a.function, &b.function));
            history.sources.extend(functions.flat_map(|same| &same[0].function.parts).map(|part| part.file.clone()));
            for (track, step, count, text) in chunk.inputs.iter().cloned() {
                history.inputs.entry(track).or_default().push((step, count, text));
            }
        }
        Ok(history)
    }

    /// The file and the start of the function that a viewpoint's frame runs.
    pub fn function_at(&self, viewpoint: &Viewpoint) -> Result<(Arc<str>, Site), Refusal> {
        let point = self.as_shown(viewpoint)?.point;
        self.with_point(point, |chunk, located| {
            let frame = chunk.stack_of(located.entry.frame).find(|frame| frame.call == viewpoint.call);
            let function = &frame.ok_or_else(|| super::damaged(&self.path, "a frame is missing"))?.function;
            Ok((function.parts[0].file.clone(), function.sites[0]))
        })
    }

    /// The first step of a worker that was kept at or after this one, or else its last step.
    pub fn next_kept_step(&self, worker: &Worker, step: u64) -> Result<u64, Refusal> {
        for at in self.chunk_of(step).max(worker.chunks.start)..worker.chunks.end {
            if let Some(kept) = self.chunk(at)?.steps.iter().find(|kept| kept.number >= step) {
                return Ok(kept.number);
            }
        }
        Ok(worker.step_base + self.chunks[worker.chunks.end - 1].header.steps)
    }
}
