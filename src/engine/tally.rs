//! Counts the hits of one Vitest, and decides which facts are kept.
//!
//! Files that run side by side each have an index. The outcome is as if they had run in that order.

use std::collections::{BTreeMap, BTreeSet};

use super::{CheckedStop, Sink, SinkEvent};
use crate::facts::{Fact, Limits, Quota};

/// Facts that are buffered for `--last` are written early beyond this size. The replay's reader drops the surplus.
const MAX_BUFFERED_BYTES: usize = 4 << 20;

/// A fact's file index, and its number among all that were buffered.
type Order = (usize, u64);

pub struct Tally {
    /// The replay's run that stands for file index 0.
    first_run: usize,
    limits: Vec<Limits>,
    /// By stop, then file index.
    hits: Vec<BTreeMap<usize, u64>>,
    /// While a later hit may still push them out, facts wait here, in order, each with its size.
    buffered: BTreeMap<Order, (Fact, usize)>,
    buffered_by_stop: Vec<BTreeSet<Order>>,
    buffered_bytes: usize,
    sequence: u64,
}

impl Tally {
    pub fn new(first_run: usize, stops: &[CheckedStop]) -> Self {
        Self {
            first_run,
            limits: stops.iter().map(|stop| Limits::of(&stop.request)).collect(),
            hits: vec![BTreeMap::new(); stops.len()],
            buffered: BTreeMap::new(),
            buffered_by_stop: vec![BTreeSet::new(); stops.len()],
            buffered_bytes: 0,
            sequence: 0,
        }
    }

    /// The replay's run that a file is.
    pub fn run(&self, file_index: usize) -> usize {
        self.first_run + file_index
    }

    /// What is left of a stop's limits for this file, at most.
    pub fn quota(&self, stop: usize, file_index: usize) -> Quota {
        self.limits[stop].quota_after(self.hits[stop].range(..=file_index).map(|(_, count)| count).sum())
    }

    /// Counts a hit, and returns its number within the file.
    pub fn count(&mut self, stop: usize, file_index: usize) -> u64 {
        let hits = self.hits[stop].entry(file_index).or_default();
        *hits += 1;
        *hits
    }

    /// Counts a hit, numbers its fact and records it.
    pub fn fact(&mut self, mut fact: Fact, file_index: usize, sink: &dyn Sink) {
        let stop = fact.place.stop;
        fact.hit = self.count(stop, file_index);
        if !self.limits.iter().any(|limits| limits.last) {
            return sink.send(SinkEvent::Fact { run: self.first_run + file_index, fact });
        }
        let values = fact.variables.values().chain(fact.watches.values());
        let size = 2 * size_of::<Fact>()
            + size_of_val(&fact.stack.frames[..])
            + values.map(|value| value.json().len() + 100).sum::<usize>();
        self.sequence += 1;
        self.buffered_bytes += size;
        self.buffered.insert((file_index, self.sequence), (fact, size));
        let (of_stop, limits) = (&mut self.buffered_by_stop[stop], &self.limits[stop]);
        of_stop.insert((file_index, self.sequence));
        if limits.has_pushed_out(1, of_stop.len() as u64) {
            self.buffered_bytes -=
                of_stop.pop_first().and_then(|oldest| self.buffered.remove(&oldest)).map_or(0, |(_, size)| size);
        }
        self.release(MAX_BUFFERED_BYTES, sink);
    }

    /// Writes what is still buffered, and returns each stop's hits.
    pub fn finish(&mut self, sink: &dyn Sink) -> Vec<u64> {
        self.release(0, sink);
        let total = |(stop, files): (usize, &BTreeMap<usize, u64>)| {
            let mut total = 0;
            for (file_index, &hits) in files {
                // A file may have counted on while an earlier one reached the limit.
                let count = hits.min(self.limits[stop].max_count - total);
                if count < hits {
                    sink.send(SinkEvent::Capped { stop });
                }
                sink.send(SinkEvent::Hits { run: self.first_run + file_index, stop, count });
                total += count;
            }
            total
        };
        self.hits.iter().enumerate().map(total).collect()
    }

    fn release(&mut self, down_to: usize, sink: &dyn Sink) {
        while self.buffered_bytes > down_to
            && let Some((order @ (file_index, _), (fact, size))) = self.buffered.pop_first()
        {
            self.buffered_bytes -= size;
            self.buffered_by_stop[fact.place.stop].remove(&order);
            sink.send(SinkEvent::Fact { run: self.first_run + file_index, fact });
        }
    }
}
