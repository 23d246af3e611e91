//! The calls of a recording. Listing them reads each chunk's index, and their values stay in the log until asked for.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;

use super::call::{CallEnd, Outcome, RecordedCall};
use super::chunk::{Bases, Chunk, Event, EventKind};
use super::chunk_index::{CallRecord, CallRecordKind, ChunkIndex};
use super::values::Observed;
use super::{CACHED_CHUNKS, Recording, no_such};
use crate::facts::{Reason, Refusal};

impl Recording {
    /// In the order in which they start.
    pub fn calls(&self) -> Result<&[RecordedCall], Refusal> {
        let calls = match self.call_list.get() {
            Some(calls) => calls,
            None => {
                // Within `get_or_init`, rayon could steal a job that calls this method, which would deadlock.
                let indexes = self.read_indexes();
                self.call_list.get_or_init(|| self.list_calls(indexes?))
            }
        };
        calls.as_deref().map_err(Clone::clone)
    }

    /// How many calls were only counted.
    pub fn counted_calls(&self) -> Result<u64, Refusal> {
        Ok(self.call_count.saturating_sub(self.calls()?.len() as u64))
    }

    /// Refuses a number that no call has, or whose call was only counted.
    pub fn call(&self, number: u64) -> Result<&RecordedCall, Refusal> {
        let calls = self.calls()?;
        if number == 0 || number > self.call_count {
            return Err(no_such("call", number, self.call_count));
        }
        calls.binary_search_by_key(&number, |call| call.call).map(|index| &calls[index]).map_err(|after| {
            let nearest = calls[..after].last().into_iter().chain(calls.get(after)).map(|call| call.call.to_string());
            let nearest = nearest.collect::<Vec<_>>().join(" and ");
            let message = format!("Call {number} was counted and not kept. The nearest that can be opened: {nearest}.");
            Refusal::new(Reason::NotFound, message).with("call", number)
        })
    }

    /// Returns the chunk in which `call` starts, or `None` if its start was not kept.
    pub fn find_start_chunk(&self, call: u64) -> Option<usize> {
        self.call(call).ok().map(|call| call.start.0)
    }

    fn list_calls(&self, indexes: Vec<&ChunkIndex>) -> Result<Vec<RecordedCall>, Refusal> {
        let point_count: u64 = indexes.iter().map(|index| u64::from(index.point_count)).sum();
        let mut calls: Vec<RecordedCall> = Vec::with_capacity(self.call_count.min(point_count) as usize);
        for (at, index) in indexes.into_iter().enumerate() {
            self.add_calls(at, index, &mut calls).ok_or_else(|| self.damage(at))?;
        }
        for index in (0..calls.len()).rev() {
            if let Some(parent) = calls[index].parent.and_then(|parent| position(&calls[..index], parent)) {
                calls[parent].descendants += calls[index].descendants + 1;
            }
        }
        Ok(calls)
    }

    /// Adds the calls that start in a chunk, and ends those that end there. `None` if its index is damaged.
    fn add_calls(&self, at: usize, index: &ChunkIndex, calls: &mut Vec<RecordedCall>) -> Option<()> {
        let (header, Bases { worker_call, worker_step, .. }) = (&self.chunks[at].header, self.chunks[at].bases);
        let tests = Vec::from_iter(index.tests.iter().map(|test| Arc::new(test.context.clone())));
        for record in index.iterate_call_records() {
            let CallRecord { call, event, after_step, depth, kind } = record?;
            let is_in_range = (1..=header.calls).contains(&call.cast_unsigned())
                && u64::from(depth) < header.calls
                && (header.steps_before..=header.steps).contains(&after_step);
            let remaining_steps = is_in_range.then(|| header.steps - after_step)?;
            let (call, after_step) = (call.cast_unsigned() + worker_call, after_step + worker_step);
            if let CallRecordKind::Started { parent_distance, function, test, step_distance, is_direct } = kind {
                let started = RecordedCall {
                    call,
                    parent: parent_distance.map(|distance| call.wrapping_sub(distance.cast_unsigned())),
                    depth,
                    descendants: 0,
                    function: self.functions.get(&function)?.clone(),
                    test: tests.get(test)?.clone(),
                    step: (step_distance <= remaining_steps).then(|| after_step + step_distance)?,
                    is_direct,
                    after_step,
                    end: None,
                    start: (at, event),
                    outcome: None,
                };
                // Only a call that logs nothing at first is listed after one that started later.
                let position = calls.iter().rposition(|earlier| earlier.call < call).map_or(0, |index| index + 1);
                if calls.get(position).is_some_and(|existing| existing.call == call) {
                    return None;
                }
                calls.insert(position, started);
            } else if let Some(call) = position(calls, call).map(|found| &mut calls[found]) {
                call.outcome = Some((at, event));
                call.end = match kind {
                    CallRecordKind::Ended { site } => {
                        let site = site.map_or(Some(None), |site| call.function.sites.get(site).copied().map(Some))?;
                        Some(CallEnd { after_step, depth, site, settles_later: false })
                    }
                    _ => call.end.map(|end| CallEnd { settles_later: true, ..end }),
                };
            }
        }
        Some(())
    }

    /// Refuses if the values of any of these calls cannot be read.
    pub fn check_readable(&self, calls: &[&RecordedCall]) -> Result<(), Refusal> {
        let mut locations: Vec<_> = calls
            .iter()
            .flat_map(|&call| call.outcome.into_iter().chain([call.start]).map(move |location| (location, call)))
            .collect();
        locations.sort_unstable_by_key(|(location, _)| *location);
        locations.into_iter().try_for_each(|(location, call)| self.read_event_chunk(call, location).map(drop))
    }

    /// Unpacks side by side the first chunks that hold the values of these calls, so that they are at hand.
    pub fn prepare<'a>(&self, calls: impl Iterator<Item = &'a RecordedCall>) {
        let chunks: IndexSet<_> =
            calls.flat_map(|call| [call.start].into_iter().chain(call.outcome)).map(|(at, _)| at).collect();
        self.read_ahead(chunks.into_iter().take(CACHED_CHUNKS)).for_each(drop);
    }

    /// Returns the chunk of `location`, which is the `start` or `outcome` of `call`.
    ///
    /// `location` comes from the call index, so this refuses unless the log has such an event of `call` there.
    pub(super) fn read_event_chunk(
        &self,
        call: &RecordedCall,
        location: (usize, usize),
    ) -> Result<Arc<Chunk>, Refusal> {
        let (chunk_index, event_index) = location;
        let chunk = self.chunk(chunk_index)?;
        let is_expected = chunk.events.get(event_index).is_some_and(|event| {
            let frame = &chunk.frames[event.frame];
            let is_own_frame = frame.call == call.call && Arc::ptr_eq(&frame.function, &call.function);
            match event.kind {
                EventKind::Started { .. } => {
                    is_own_frame && location == call.start && event.after_step == call.after_step
                }
                _ if location == call.start => false,
                EventKind::Returned { .. } | EventKind::Threw | EventKind::Closed => is_own_frame,
                EventKind::Settled { call: settled_call, .. } => settled_call == call.call,
                EventKind::Operation { .. } | EventKind::Throw { .. } | EventKind::Caught => false,
            }
        });
        if is_expected { Ok(chunk) } else { Err(self.damage(chunk_index)) }
    }

    /// The calls that were on the stack as a call started, innermost first.
    pub fn callers(&self, call: &RecordedCall) -> Result<Vec<u64>, Refusal> {
        let chunk = self.read_event_chunk(call, call.start)?;
        Ok(chunk.stack_of(chunk.events[call.start.1].frame).skip(1).map(|frame| frame.call).collect())
    }

    /// By the names of its parameters. A pattern gives each name that it binds.
    pub fn arguments(&self, call: &RecordedCall) -> Result<Vec<(Arc<str>, Observed)>, Refusal> {
        let chunk = self.read_event_chunk(call, call.start)?;
        let Event { time, frame, ref kind, .. } = chunk.events[call.start.1];
        let depth = if let EventKind::Started { depth, .. } = *kind { depth } else { 0 };
        let parameters = call.function.parts[0].variables.iter().filter(|variable| variable.is_parameter);
        Ok(parameters.map(|one| (one.name.clone(), chunk.observed(frame, one, time, depth))).collect())
    }

    /// `None` if the call never ended.
    pub fn outcome(&self, call: &RecordedCall) -> Result<Option<Outcome>, Refusal> {
        let Some((at, index)) = call.outcome else { return Ok(None) };
        let chunk = self.read_event_chunk(call, (at, index))?;
        Ok(chunk.outcome_of(&chunk.events[index]))
    }

    /// The outcomes of those calls that end in another chunk than they start in. Read in the order of the calls,
    /// they could unpack a chunk for each.
    pub fn distant_outcomes<'a>(
        &self,
        calls: impl Iterator<Item = &'a RecordedCall>,
    ) -> Result<HashMap<u64, Option<Outcome>>, Refusal> {
        let mut distant: Vec<_> = calls.filter(|call| call.outcome.is_some_and(|(at, _)| at != call.start.0)).collect();
        distant.sort_by_key(|call| call.outcome);
        distant.into_iter().map(|call| Ok((call.call, self.outcome(call)?))).collect()
    }

    /// The steps of a call itself that were kept, in order.
    pub fn steps_of(&self, call: &RecordedCall) -> Result<Vec<u64>, Refusal> {
        let mut steps = Vec::new();
        for chunk in self.chunks_of_call(call.call, call.start.0) {
            let chunk = chunk?;
            steps.extend(
                chunk.steps.iter().filter(|step| chunk.frames[step.frame].call == call.call).map(|step| step.number),
            );
        }
        Ok(steps)
    }
}

/// Where a call is in a list that is in order.
pub fn position(calls: &[impl Borrow<RecordedCall>], number: u64) -> Option<usize> {
    // Most lists have no gaps near their end, and a search through a long one misses the cache.
    let from_end = calls.last()?.borrow().call.checked_sub(number)?;
    let guess = (calls.len() - 1).checked_sub(from_end as usize).filter(|&at| calls[at].borrow().call == number);
    guess.or_else(|| calls.binary_search_by_key(&number, |call| call.borrow().call).ok())
}
