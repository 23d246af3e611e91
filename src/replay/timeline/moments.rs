//! The list of a timeline's moments. Those of a recording are decoded one chunk at a time, on first access.

use std::ops::{Index, Range};
use std::sync::{Arc, LazyLock, OnceLock};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::facts::{Place, Refusal};
use crate::replay::recording::{ChunkSummary, Point, PointKind, Recording, Visit};

/// Takes the position of each moment of a corrupt chunk. [`Moments::check_integrity`] then fails.
static PLACEHOLDER: LazyLock<Moment> = LazyLock::new(|| {
    let source = Source::Failure { index: u32::MAX, level: 0, throw: None };
    Moment::new(MomentKind::Failure, Arc::default(), Arc::default(), 0, source)
});

pub struct Moment {
    pub kind: MomentKind,
    /// A failure with no frames has an empty file.
    pub place: Arc<Place>,
    pub function: Arc<str>,
    /// In a recording, the number of its call's latest step. Elsewhere, that of its fact, from 1. It is 0 if there is none.
    pub step: u64,
    /// In a recording or a trace: its call, where that is known.
    pub call: Option<u64>,
    /// In a recording or a trace: how many calls enclose its own.
    pub depth: Option<u32>,
    /// Steps were only counted since the moment before.
    pub follows_gap: bool,
    pub source: Source,
    pub(super) sequence: Option<Sequence>,
    pub(super) caller: Option<Caller>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MomentKind {
    /// Just before a statement.
    Step,
    Return,
    Throw,
    Failure,
}

/// Where a moment's values are.
#[derive(Clone, Copy)]
pub enum Source {
    /// An index into the replay's facts.
    Fact(usize),
    Log(Point),
    /// The failure with this index, or with `level` above 0 one of its causes.
    /// `throw` is its throw in a recording, which is then no moment of its own.
    Failure {
        index: u32,
        level: u32,
        throw: Option<Point>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Back,
}

/// Identifies the moments that "step over" moves between.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Sequence {
    /// A trace numbers its calls separately in each test file and project. In a recording, `test_file` is 0.
    Call { test_file: u32, call: u64 },
    /// The step of a trace at this position, whose call is not known.
    UnknownCall(usize),
    /// The hits of the stop with this index.
    Stop(usize),
}

/// The call below a moment's own on the stack.
#[derive(Clone, Copy)]
pub(super) enum Caller {
    /// Its number in a recording.
    Call(u64),
    /// The position of its latest moment in a trace.
    Position(usize),
}

impl Moment {
    pub(super) fn new(kind: MomentKind, place: Arc<Place>, function: Arc<str>, step: u64, source: Source) -> Self {
        let (call, depth, follows_gap, sequence, caller) = Default::default();
        Self { kind, place, function, step, call, depth, follows_gap, source, sequence, caller }
    }

    /// Returns the point of a recording at which this moment occurs.
    pub(super) fn get_point(&self) -> Option<Point> {
        match self.source {
            Source::Log(point) => Some(point),
            Source::Failure { throw, .. } => throw,
            Source::Fact(_) => None,
        }
    }
}

impl From<Visit> for Moment {
    fn from(Visit { point, kind, place, function, step, call, below, depth, follows_gap }: Visit) -> Self {
        let kind = match kind {
            PointKind::Step => MomentKind::Step,
            PointKind::Return => MomentKind::Return,
            PointKind::Throw => MomentKind::Throw,
        };
        let (sequence, caller) = (Some(Sequence::Call { test_file: 0, call }), below.map(Caller::Call));
        let (call, depth, source) = (Some(call), Some(depth), Source::Log(point));
        Self { kind, place, function, step, call, depth, follows_gap, source, sequence, caller }
    }
}

pub struct Moments {
    recording: Option<Arc<Recording>>,
    /// One for each chunk of a recording, then one for all moments that are in no chunk.
    segments: Vec<Segment>,
    /// The error of the first chunk that could not be decoded.
    corruption: OnceLock<Refusal>,
}

#[derive(Default)]
struct Segment {
    positions: Range<usize>,
    summary: Option<ChunkSummary>,
    moments: OnceLock<Vec<Moment>>,
    /// Maps a sequence to its ascending offsets in `moments`.
    sequences: OnceLock<FxHashMap<Sequence, Vec<u32>>>,
}

impl Index<usize> for Moments {
    type Output = Moment;

    fn index(&self, position: usize) -> &Moment {
        let segment = self.find_segment(position);
        let moment = self.load_segment(segment).get(position - self.segments[segment].positions.start);
        moment.unwrap_or_else(|| {
            assert!(position < self.len(), "position {position} is out of range");
            &PLACEHOLDER
        })
    }
}

impl Moments {
    pub(super) fn from_list(moments: Vec<Moment>) -> Self {
        let segment = Segment { positions: 0..moments.len(), moments: moments.into(), ..Segment::default() };
        Self { recording: None, segments: vec![segment], corruption: OnceLock::new() }
    }

    /// Reads only the chunks' indexes.
    pub(super) fn from_recording(recording: Arc<Recording>) -> Result<Self, Refusal> {
        let (mut segments, mut end) = (Vec::new(), 0);
        for summary in recording.summarize_chunks()? {
            let positions = end..end + summary.point_count;
            end = positions.end;
            segments.push(Segment { positions, summary: Some(summary), ..Segment::default() });
        }
        segments.push(Segment { positions: end..end, moments: Vec::new().into(), ..Segment::default() });
        Ok(Self { recording: Some(recording), segments, corruption: OnceLock::new() })
    }

    pub fn len(&self) -> usize {
        self.segments.last().map_or(0, |segment| segment.positions.end)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Moment> + ExactSizeIterator {
        (0..self.len()).map(|position| &self[position])
    }

    /// Fails if a moment that has been accessed is in a corrupt chunk.
    pub fn check_integrity(&self) -> Result<(), Refusal> {
        self.corruption.get().cloned().map_or(Ok(()), Err)
    }

    fn find_segment(&self, position: usize) -> usize {
        self.segments.partition_point(|segment| segment.positions.start <= position) - 1
    }

    /// Returns no moments for a corrupt chunk.
    fn load_segment(&self, index: usize) -> &[Moment] {
        let Segment { summary, moments, .. } = &self.segments[index];
        moments.get_or_init(|| {
            let Some((recording, summary)) = self.recording.as_ref().zip(summary.as_ref()) else { return Vec::new() };
            recording.list_points(index, summary).unwrap_or_else(|refusal| {
                self.corruption.get_or_init(|| refusal);
                Vec::new()
            })
        })
    }

    /// Returns the positions of the segments that `is_selected` accepts by their chunk index and summary, and those
    /// that are in no chunk.
    pub(super) fn select_ranges(
        &self,
        is_selected: impl Fn(usize, &ChunkSummary) -> bool,
    ) -> impl DoubleEndedIterator<Item = Range<usize>> {
        let segments = self.segments.iter().enumerate();
        segments
            .filter(move |(index, segment)| segment.summary.as_ref().is_none_or(|summary| is_selected(*index, summary)))
            .map(|(_, segment)| segment.positions.clone())
    }

    /// Decodes, in parallel, each of the `ranges` that [`Self::select_ranges`] returned.
    pub(super) fn load_ranges(&self, ranges: &[Range<usize>]) {
        ranges.par_iter().filter(|range| !range.is_empty()).for_each(|range| {
            self.load_segment(self.find_segment(range.start));
        });
    }

    /// Decodes all chunks in parallel, including those that have no moment.
    pub(super) fn load_all(&self) -> Result<(), Refusal> {
        (0..self.segments.len()).into_par_iter().for_each(|index| {
            self.load_segment(index);
        });
        self.check_integrity()
    }

    /// Returns the summary of the chunk that has `position`.
    pub(super) fn get_summary(&self, position: usize) -> Option<&ChunkSummary> {
        self.segments[self.find_segment(position)].summary.as_ref()
    }

    /// Returns the position of the first moment at or after `point`.
    pub(super) fn find_point(&self, point: Point) -> usize {
        let moments = self.load_segment(point.chunk());
        let (mut low, mut high) = (0, moments.len());
        while low < high {
            let middle = low.midpoint(high);
            // A failure without a throw has no point, so it counts as the moment before it.
            let latest_point = moments[..=middle].iter().rev().find_map(Moment::get_point);
            if latest_point < Some(point) { low = middle + 1 } else { high = middle }
        }
        let position = self.segments[point.chunk()].positions.start + low;
        if self.get_summary(position).is_some() { position } else { self.len() }
    }

    /// Returns the nearest position of `sequence` that is strictly beyond `position`, which may be `self.len()`.
    pub(super) fn find_neighbor(&self, sequence: Sequence, position: usize, direction: Direction) -> Option<usize> {
        let search = |index: usize| {
            let (offsets, start) = (self.get_offsets(index, sequence), self.segments[index].positions.start);
            let found = match direction {
                Direction::Forward => offsets.partition_point(|&offset| start + offset as usize <= position),
                Direction::Back => {
                    offsets.partition_point(|&offset| start + (offset as usize) < position).checked_sub(1)?
                }
            };
            Some(start + *offsets.get(found)? as usize)
        };
        let own = self.find_segment(position);
        search(own).or_else(|| {
            let (Some(recording), Sequence::Call { call, .. }) = (&self.recording, sequence) else { return None };
            let continued = recording.get_continuing_chunks(call);
            let (earlier, later) = continued.split_at(continued.partition_point(|&chunk| chunk <= own));
            match direction {
                Direction::Forward => later.iter().copied().find_map(search),
                Direction::Back => {
                    earlier.iter().rev().copied().find_map(search).or_else(|| search(recording.find_start_chunk(call)?))
                }
            }
        })
    }

    /// Returns the first or last position of `sequence`, which has a moment at `position`.
    pub(super) fn find_boundary(&self, sequence: Sequence, position: usize, direction: Direction) -> Option<usize> {
        let search = |index: usize| {
            let offsets = self.get_offsets(index, sequence);
            let offset = if direction == Direction::Forward { offsets.last() } else { offsets.first() };
            Some(self.segments[index].positions.start + *offset? as usize)
        };
        let own = self.find_segment(position);
        let (Some(recording), Sequence::Call { call, .. }) = (&self.recording, sequence) else { return search(own) };
        let mut continued = recording.get_continuing_chunks(call).iter().copied();
        let found = match direction {
            Direction::Forward => continued.rev().take_while(|&chunk| chunk > own).find_map(search),
            Direction::Back if continued.clone().next().is_none_or(|first| first > own) => None,
            Direction::Back => recording.find_start_chunk(call).and_then(search).or_else(|| continued.find_map(search)),
        };
        found.or_else(|| search(own))
    }

    fn get_offsets(&self, segment: usize, sequence: Sequence) -> &[u32] {
        let sequences = self.segments[segment].sequences.get_or_init(|| {
            let mut sequences = FxHashMap::<_, Vec<_>>::default();
            for (offset, moment) in (0..).zip(self.load_segment(segment)) {
                moment.sequence.into_iter().for_each(|sequence| sequences.entry(sequence).or_default().push(offset));
            }
            sequences
        });
        sequences.get(&sequence).map_or(&[], Vec::as_slice)
    }

    /// Inserts each failure after its position, or at the end if it has none. One that has a point replaces the throw
    /// at that position. Returns the new positions of `failures`, in ascending order.
    pub(super) fn insert_failures(
        &mut self,
        mut failures: Vec<(Option<usize>, Moment)>,
    ) -> Result<Vec<usize>, Refusal> {
        self.check_integrity()?;
        failures.sort_by_key(|(position, _)| position.unwrap_or(usize::MAX));
        let (mut failures, mut failure_positions) = (failures.into_iter().peekable(), Vec::new());
        let (mut start, last_index) = (0, self.segments.len() - 1);
        for index in 0..=last_index {
            let old_positions = self.segments[index].positions.clone();
            let is_own = |(position, _): &(Option<usize>, Moment)| {
                position.map_or(index == last_index, |position| position < old_positions.end)
            };
            let mut count = old_positions.len();
            if failures.peek().is_some_and(is_own) {
                self.load_segment(index);
                self.check_integrity()?;
                let old_moments = self.segments[index].moments.take().unwrap_or_default();
                let mut moments = Vec::with_capacity(old_moments.len());
                for (position, moment) in (old_positions.start..).zip(old_moments) {
                    let following = std::iter::from_fn(|| failures.next_if(|(after, _)| *after == Some(position)));
                    let following = Vec::from_iter(following.map(|(_, failure)| failure));
                    moments.extend(following.iter().all(|failure| failure.get_point().is_none()).then_some(moment));
                    moments.extend(following);
                }
                moments.extend(std::iter::from_fn(|| failures.next_if(is_own)).map(|(_, failure)| failure));
                let own_failures = (start..).zip(&moments).filter(|(_, moment)| moment.kind == MomentKind::Failure);
                failure_positions.extend(own_failures.map(|(position, _)| position));
                count = moments.len();
                (self.segments[index].moments, self.segments[index].sequences) = (moments.into(), OnceLock::new());
            }
            self.segments[index].positions = start..start + count;
            start += count;
        }
        Ok(failure_positions)
    }

    /// Returns the moments that are in no chunk. [`Self::find_neighbor`] must not have been called.
    pub(super) fn get_unchunked_mut(&mut self) -> &mut [Moment] {
        self.segments.last_mut().and_then(|segment| segment.moments.get_mut()).map_or(&mut [], Vec::as_mut_slice)
    }
}
