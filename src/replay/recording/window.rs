//! The part of one worker's log that is held in memory to follow values through it.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::chunk::{Chunk, EventKind};
use super::{Recording, Viewpoint};
use crate::facts::Refusal;

pub struct Window {
    /// In order, each with its index in the recording.
    pub(super) chunks: Vec<(usize, Arc<Chunk>)>,
    /// Nothing of the worker is left out before its last chunk.
    pub is_whole: bool,
}

impl Recording {
    /// The chunks from a point to the end of its statement, unless that runs long.
    pub fn chunks_around(&self, viewpoint: &Viewpoint) -> RangeInclusive<usize> {
        let first = viewpoint.point.chunk as usize;
        let next = self.execution(viewpoint.after_step).ok().and_then(|execution| execution.next);
        let last = next.map_or(first + 1, |next| self.chunk_of(next)).clamp(first, first + 8);
        first..=(first..=last).rfind(|&last| self.is_one_worker(first, last)).unwrap_or(first)
    }

    pub fn is_one_worker(&self, one: usize, other: usize) -> bool {
        self.chunks.get(other).is_some_and(|other| other.header.worker == self.chunks[one].header.worker)
    }

    /// How many steps some chunks hold.
    pub fn steps_in(&self, chunks: RangeInclusive<usize>) -> u64 {
        self.chunks[chunks].iter().map(|chunk| chunk.header.kept).sum()
    }

    /// The end of `wanted`, and about `margin` steps each from before it and from the worker's start, where modules load.
    pub fn window(&self, wanted: RangeInclusive<usize>, margin: u64) -> Result<Window, Refusal> {
        let (start, end) = wanted.into_inner();
        let first = (0..start).rfind(|&at| !self.is_one_worker(start, at)).map_or(0, |other| other + 1);
        let mut chosen = BTreeSet::new();
        let mut take = |chunks: &mut dyn Iterator<Item = usize>, mut room: u64| {
            for at in chunks {
                chosen.insert(at);
                room = room.saturating_sub(self.chunks[at].header.kept);
                if room == 0 {
                    break;
                }
            }
        };
        take(&mut (start..=end).rev(), margin.max(400_000));
        // A long test's own start has the frames that have waited ever since.
        take(&mut (start..=end), margin / 10 + 1);
        take(&mut (first..start).rev(), margin);
        take(&mut (first..start), margin);
        let is_whole = chosen.len() == end + 1 - first;
        let chunks = self.read_ahead(chosen).map(|(at, chunk)| Ok((at, chunk?)));
        let chunks = chunks.collect::<Result<Vec<_>, Refusal>>()?;
        match find_contradicting_chunk(&chunks) {
            Some(chunk_index) => Err(self.damage(chunk_index)),
            None => Ok(Window { chunks, is_whole }),
        }
    }
}

/// Returns the index of the first chunk in which a call changes its function, or starts after it has already run.
fn find_contradicting_chunk(chunks: &[(usize, Arc<Chunk>)]) -> Option<usize> {
    // Maps a call to its function, and to the chunk index and offset of its first step or event.
    let mut calls = FxHashMap::default();
    let contradiction = chunks.iter().find(|(chunk_index, chunk)| {
        let first_steps = chunk.frames.iter().filter_map(|frame| frame.steps.first());
        let mut first_offsets = vec![u32::MAX; chunk.frames.len()];
        for step in first_steps.map(|&step| &chunk.steps[step as usize]) {
            first_offsets[step.frame] = step.time;
        }
        for event in &chunk.events {
            first_offsets[event.frame] = first_offsets[event.frame].min(event.time);
        }
        for (frame, offset) in chunk.frames.iter().zip(first_offsets) {
            let location = (if offset == u32::MAX { usize::MAX } else { *chunk_index }, offset);
            let (function_id, first_location) = calls.entry(frame.call).or_insert((frame.function_id, location));
            if *function_id != frame.function_id {
                return true;
            }
            *first_location = location.min(*first_location);
        }
        let mut starts = chunk.events.iter().filter(|event| matches!(event.kind, EventKind::Started { .. }));
        starts.any(|start| calls[&chunk.frames[start.frame].call].1 != (*chunk_index, start.time))
    });
    contradiction.map(|(chunk_index, _)| *chunk_index)
}
