//! The index that is stored beside each chunk: its calls, the sites that each test ran, and its objects.
//!
//! It is derived from the chunk's events, and lets a reader skip them. Steps and calls count within the worker.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::chunk::{Chunk, ChunkItem, Event, EventKind, PointKind};
use crate::facts::{SiteKind, TestContext};

#[derive(Serialize, Deserialize)]
pub struct ChunkIndex {
    /// In the order of their first events.
    pub tests: Vec<IndexedTest>,
    /// Number of steps, returns and throws. The return of a module's top level does not count.
    pub point_count: u32,
    /// The latest step at the last of those points.
    pub last_point_step: Option<u64>,
    /// The ascending ids of the objects that have a version, each as the difference from the previous one.
    object_deltas: Vec<u64>,
    /// Encoded [`CallRecord`]s, which follow the other fields.
    #[serde(skip)]
    call_records: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub struct IndexedTest {
    #[serde(with = "TestContextFields")]
    pub context: TestContext,
    /// Sorted.
    pub sites: Vec<CoveredSite>,
}

/// [`TestContext`] omits an absent `test_id`, which postcard cannot represent.
#[derive(Serialize, Deserialize)]
#[serde(remote = "TestContext")]
struct TestContextFields {
    test: Option<Arc<str>>,
    test_id: Option<Arc<str>>,
    test_file: Arc<str>,
    project: Arc<str>,
    attempt: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CoveredSite {
    pub function: usize,
    pub site: usize,
    pub kind: CoverageKind,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum CoverageKind {
    Step,
    Return,
    Throw,
    /// With whether the condition was truthy.
    Branch(bool),
}

/// The start, end or settlement of a call.
///
/// When encoded, `call`, `event` and `after_step` are differences from the previous record, which compress well.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct CallRecord {
    pub call: i64,
    /// An index into [`Chunk::events`].
    pub event: usize,
    pub after_step: u64,
    /// Number of frames below the event's.
    pub depth: u32,
    pub kind: CallRecordKind,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum CallRecordKind {
    Started {
        /// The call's number minus that of its parent.
        parent_distance: Option<i64>,
        function: usize,
        /// An index into [`ChunkIndex::tests`].
        test: usize,
        /// The call's first step minus `after_step`.
        step_distance: u64,
        is_direct: bool,
    },
    /// `site` is `None` if the call did not return.
    Ended {
        site: Option<usize>,
    },
    Settled,
}

impl ChunkIndex {
    /// `chunk` must have been read with `Bases::within_worker`.
    pub fn build(chunk: &Chunk) -> Self {
        let mut tests = IndexMap::<&TestContext, FxHashSet<CoveredSite>>::new();
        let mut current_test = (std::ptr::null(), 0);
        let (mut point_count, mut last_point_step) = (0, None);
        let (mut call_records, mut previous) = (Vec::new(), (0, 0, 0));
        for (item, context) in chunk.iterate_items() {
            if current_test.0 != Arc::as_ptr(context) {
                let entry = tests.entry(&**context);
                current_test = (Arc::as_ptr(context), entry.index());
                entry.or_default();
            }
            let covered = match chunk.get_point(item) {
                Some(point) => {
                    (point_count, last_point_step) = (point_count + 1, Some(point.after_step));
                    Some((point.frame, point.site, point.kind.into()))
                }
                None => get_branch(chunk, item),
            };
            if let Some((frame, site, kind)) = covered {
                tests[current_test.1].insert(CoveredSite { function: chunk.frames[frame].function_id, site, kind });
            }
            if let ChunkItem::Event(event_index) = item
                && let Some(record) = get_call_record(chunk, event_index, current_test.1)
            {
                let (call, event, after_step) =
                    std::mem::replace(&mut previous, (record.call, record.event, record.after_step));
                let difference = CallRecord {
                    call: record.call.wrapping_sub(call),
                    event: record.event - event,
                    after_step: record.after_step - after_step,
                    ..record
                };
                postcard::to_extend(&difference, &mut call_records).expect("a vector accepts any record");
            }
        }
        let tests = tests.into_iter().map(|(context, sites)| {
            let mut sites = Vec::from_iter(sites);
            sites.sort_unstable();
            IndexedTest { context: context.clone(), sites }
        });
        let object_deltas = chunk.list_object_ids().scan(0, |previous, id| Some(id - std::mem::replace(previous, id)));
        let object_deltas = object_deltas.collect();
        Self { tests: tests.collect(), point_count, last_point_step, object_deltas, call_records }
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut encoded = postcard::to_vec(self).expect("a vector accepts any index");
        encoded.extend_from_slice(&self.call_records);
        encoded
    }

    pub fn decode(encoded: &[u8]) -> Option<Self> {
        let (index, call_records): (Self, _) = postcard::take_from_bytes(encoded).ok()?;
        Some(Self { call_records: call_records.to_vec(), ..index })
    }

    /// Iterates over the call records in event order. A malformed record yields `None`.
    pub fn iterate_call_records(&self) -> impl Iterator<Item = Option<CallRecord>> {
        let (mut rest, mut previous) = (&self.call_records[..], (0_i64, 0_usize, 0_u64));
        let mut decode_record = move |encoded| {
            let (difference, rest): (CallRecord, _) = postcard::take_from_bytes(encoded).ok()?;
            previous = (
                previous.0.wrapping_add(difference.call),
                previous.1.checked_add(difference.event)?,
                previous.2.checked_add(difference.after_step)?,
            );
            Some((CallRecord { call: previous.0, event: previous.1, after_step: previous.2, ..difference }, rest))
        };
        std::iter::from_fn(move || {
            let decoded = decode_record(Some(rest).filter(|rest| !rest.is_empty())?);
            rest = decoded.map_or(&[], |(_, rest)| rest);
            Some(decoded.map(|(record, _)| record))
        })
    }

    pub fn list_sites(&self) -> impl Iterator<Item = CoveredSite> {
        self.tests.iter().flat_map(|test| test.sites.iter().copied())
    }

    /// Whether the chunk has a version of object `id`.
    pub fn has_object(&self, id: u64) -> bool {
        let mut ids = self.object_deltas.iter().scan(0_u64, |sum, &delta| {
            *sum = sum.saturating_add(delta);
            Some(*sum)
        });
        ids.find(|&other| other >= id) == Some(id)
    }
}

impl From<PointKind> for CoverageKind {
    fn from(kind: PointKind) -> Self {
        match kind {
            PointKind::Step => Self::Step,
            PointKind::Return => Self::Return,
            PointKind::Throw => Self::Throw,
        }
    }
}

/// Returns the frame, site and outcome of `item` if it is the condition of a branch.
fn get_branch(chunk: &Chunk, item: ChunkItem) -> Option<(usize, usize, CoverageKind)> {
    let ChunkItem::Event(index) = item else { return None };
    let Event { frame, kind: EventKind::Operation { site }, value: Some((_, value)), .. } = chunk.events[index] else {
        return None;
    };
    let is_branch = chunk.frames[frame].function.sites[site].kind == SiteKind::Branch;
    is_branch.then(|| (frame, site, CoverageKind::Branch(chunk.get_value(value).is_truthy())))
}

fn get_call_record(chunk: &Chunk, event: usize, test: usize) -> Option<CallRecord> {
    let Event { frame, ref kind, after_step, .. } = chunk.events[event];
    let frame = &chunk.frames[frame];
    let (call, kind) = match *kind {
        EventKind::Started { parent, is_direct, .. } => {
            let step = frame.steps.first().map_or(after_step, |&first| chunk.steps[first as usize].number);
            let parent_distance = parent.map(|parent| frame.call.wrapping_sub(parent).cast_signed());
            let (function, step_distance) = (frame.function_id, step.saturating_sub(after_step));
            (frame.call, CallRecordKind::Started { parent_distance, function, test, step_distance, is_direct })
        }
        EventKind::Returned { site } => (frame.call, CallRecordKind::Ended { site: Some(site) }),
        EventKind::Threw | EventKind::Closed => (frame.call, CallRecordKind::Ended { site: None }),
        EventKind::Settled { call, .. } => (call, CallRecordKind::Settled),
        EventKind::Operation { .. } | EventKind::Throw { .. } | EventKind::Caught => return None,
    };
    Some(CallRecord { call: call.cast_signed(), event, after_step, depth: frame.depth, kind })
}

/// Returns the calls that have a step or event in `chunk` without starting in it, in ascending order.
pub fn list_continued_calls(chunk: &Chunk) -> Vec<u64> {
    let mut is_active = Vec::from_iter(chunk.frames.iter().map(|frame| !frame.steps.is_empty()));
    let mut started = Vec::new();
    for event in &chunk.events {
        match event.kind {
            EventKind::Started { .. } => started.push(chunk.frames[event.frame].call),
            EventKind::Settled { .. } => {}
            _ => is_active[event.frame] = true,
        }
    }
    started.sort_unstable();
    let active = chunk.frames.iter().zip(is_active).filter(|(_, is_active)| *is_active).map(|(frame, _)| frame.call);
    BTreeSet::from_iter(active.filter(|call| started.binary_search(call).is_err())).into_iter().collect()
}
