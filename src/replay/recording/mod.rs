//! The log of `vitrace record`, as a replay holds it: in compressed chunks, each of which can be read alone.

mod call;
mod calls;
mod chunk;
mod chunk_index;
mod compression;
mod execution;
pub mod log;
mod nodes;
mod points;
mod repeat;
mod scopes;
mod snapshot;
mod stack_reader;
mod steps;
mod survey;
mod values;
mod watchpoints;
mod window;
mod worker;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub use self::call::{CallEnd, Outcome, RecordedCall};
pub use self::calls::position as call_position;
pub use self::chunk::PointKind;
use self::chunk::{Bases, Chunk};
use self::chunk_index::{ChunkIndex, CoveredSite, list_continued_calls};
pub use self::execution::{Ending, Execution, Operation};
pub use self::points::{ChunkSummary, OwnFrame, Point, Viewpoint, Visit};
pub use self::repeat::{MismatchKind, RunMismatch};
pub use self::scopes::{Scope, ScopeCache};
pub use self::snapshot::Snapshot;
pub use self::stack_reader::{NodeFrame, NodeStack, StackReader};
pub use self::steps::FrameState;
pub use self::survey::{Pass, Survey};
pub use self::values::Observed;
pub use self::watchpoints::{WatchedChange, Watchpoint};
pub use self::window::Window;
pub use self::worker::{Worker, WorkerHistory};
use super::record::{Extent, MAX_COUNT, Record, damaged};
use crate::facts::{
    Bindings, Call, ChunkHeader, Place, Reason, RecordedFunction, Refusal, Site, Stop, StopKind, StopStatus,
    convert_text_log,
};
use crate::process::read_exact_at;

const CACHED_CHUNKS: usize = 8;
/// Upper bound of the points that one byte of a chunk record can hold, given the maximum ratio of zlib.
const MAX_POINTS_PER_BYTE: u64 = 256;

/// Steps and calls each count from 1, through all files. Those that were only counted have numbers too.
pub struct Recording {
    /// How many there were in all.
    pub steps: u64,
    pub call_count: u64,
    /// How many of the steps can be opened.
    pub kept_steps: u64,
    path: PathBuf,
    file: File,
    format_version: u32,
    /// Maps a worker to the header of its latest chunk.
    latest_headers: HashMap<usize, ChunkHeader>,
    /// Sum of the step and call counts of all chunks.
    total_count: u64,
    functions: BTreeMap<usize, Arc<RecordedFunction>>,
    chunks: Vec<StoredChunk>,
    /// Maps a call to the ascending indexes of the chunks in which it continues.
    continuing_chunks: FxHashMap<u64, Vec<usize>>,
    cache: Mutex<VecDeque<(usize, Arc<Chunk>)>>,
    /// By step: its call and variables.
    earlier_frames: Mutex<HashMap<u64, (u64, Bindings)>>,
    call_list: OnceLock<Result<Vec<RecordedCall>, Refusal>>,
    step_list: OnceLock<StepList>,
}

#[derive(Default)]
pub(super) struct StepList {
    pub steps: Vec<IndexedStep>,
    /// Why the first damaged chunk cannot be read.
    pub damage: Option<Refusal>,
}

/// What can be said of a step without reading its chunk again.
pub(super) struct IndexedStep {
    pub step: u64,
    /// The latest step that was kept of its call before it, or 0.
    pub previous: u64,
    pub place: Arc<Place>,
    pub function: Arc<str>,
    pub call: Call,
    /// How many frames its stack has.
    pub height: usize,
}

struct StoredChunk {
    header: ChunkHeader,
    continued: Vec<u64>,
    /// The `index` field of its record.
    compressed_index: Option<String>,
    /// `None` inside if the index is corrupt.
    index: OnceLock<Option<ChunkIndex>>,
    bases: Bases,
    extent: Extent,
}

impl Recording {
    pub(super) fn new(path: PathBuf, file: File, format_version: u32) -> Self {
        Self {
            steps: 0,
            call_count: 0,
            kept_steps: 0,
            path,
            file,
            format_version,
            latest_headers: HashMap::new(),
            total_count: 0,
            functions: BTreeMap::new(),
            chunks: Vec::new(),
            continuing_chunks: FxHashMap::default(),
            cache: Mutex::default(),
            earlier_frames: Mutex::default(),
            call_list: OnceLock::new(),
            step_list: OnceLock::new(),
        }
    }

    /// The error says what is wrong with it.
    pub(super) fn add_function(&mut self, id: usize, function: Arc<RecordedFunction>) -> Result<(), &'static str> {
        let RecordedFunction { parts, sites } = &*function;
        if sites.is_empty() || sites.iter().any(|site| site.part as usize >= parts.len()) {
            return Err("a part of a function is missing");
        }
        if sites.iter().any(|site| site.start > site.end) {
            return Err("a site ends before it starts");
        }
        self.functions.insert(id, function);
        Ok(())
    }

    pub(super) fn add_chunk(
        &mut self,
        header: ChunkHeader,
        continued: Vec<u64>,
        compressed_index: Option<String>,
        extent: Extent,
    ) -> Result<(), &'static str> {
        let previous = self.latest_headers.insert(header.worker, header.clone());
        let previous = previous.unwrap_or(ChunkHeader { run: header.run, ..ChunkHeader::default() });
        if header.steps_before != previous.steps || header.steps < previous.steps {
            return Err("a chunk is missing");
        }
        // A chunk that precedes the worker's first step may not have the worker's run yet.
        let is_same_run = header.run == previous.run || (previous.steps == 0 && previous.run == 0);
        if !is_same_run || header.calls < previous.calls {
            return Err("a chunk's header contradicts that of its worker's previous chunk");
        }
        let (step_count, call_count) = (header.steps - previous.steps, header.calls - previous.calls);
        self.total_count = self.total_count.saturating_add(step_count).saturating_add(call_count);
        if header.kept > step_count || self.total_count > MAX_COUNT {
            return Err("a count in a chunk's header is out of range");
        }
        if !continued.is_sorted_by(|first, second| first < second)
            || !continued.iter().all(|call| (1..=header.calls).contains(call))
        {
            return Err("a chunk's continued calls are not sorted, or are out of range");
        }
        let (index, bases) = Default::default();
        self.chunks.push(StoredChunk { header, continued, compressed_index, index, bases, extent });
        Ok(())
    }

    /// Orders and numbers the chunks as if the workers had gone one after another.
    pub(super) fn settle(&mut self) {
        self.chunks.sort_by_key(|chunk| (self.latest_headers[&chunk.header.worker].run, chunk.header.worker));
        for worker in self.chunks.chunk_by_mut(|a, b| a.header.worker == b.header.worker) {
            let (worker_step, worker_call) = (self.steps, self.call_count);
            for StoredChunk { header, bases, .. } in worker {
                *bases = Bases { worker_step, worker_call, step: worker_step.saturating_add(header.steps_before) };
                self.steps = worker_step.saturating_add(header.steps);
                self.call_count = worker_call.saturating_add(header.calls);
                self.kept_steps = self.kept_steps.saturating_add(header.kept);
            }
        }
        self.continuing_chunks.clear();
        for (index, StoredChunk { continued, bases, .. }) in self.chunks.iter().enumerate() {
            for call in continued {
                self.continuing_chunks.entry(call + bases.worker_call).or_default().push(index);
            }
        }
    }

    /// Readers of facts see a recording as one trace, whose hits are its steps.
    pub(super) fn stop(&self) -> Stop {
        let (hits, recorded) = (self.steps, self.kept_steps);
        let (at, kind, status) = ("every statement".into(), StopKind::Trace, StopStatus::Hit);
        Stop { at, kind, status, hits, recorded, max_facts: recorded, ..Stop::default() }
    }

    /// Those of the functions that ran.
    pub fn sites_in(&self, file: &str) -> impl Iterator<Item = &Site> {
        self.functions.values().flat_map(move |function| {
            function.sites.iter().filter(move |site| *function.parts[site.part as usize].file == *file)
        })
    }

    fn chunk(&self, at: usize) -> Result<Arc<Chunk>, Refusal> {
        let cache = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let cached = cache().iter().find(|(cached, _)| *cached == at).map(|(_, chunk)| chunk.clone());
        let read = || self.read_chunk(at, self.chunks[at].bases).map(Arc::new);
        let chunk = cached.or_else(read).ok_or_else(|| self.damage(at))?;
        let mut cache = cache();
        cache.retain(|(cached, _)| *cached != at);
        cache.truncate(CACHED_CHUNKS - 1);
        cache.push_front((at, chunk.clone()));
        Ok(chunk)
    }

    /// These chunks in order, each with its index. A few are unpacked at a time, side by side.
    fn read_ahead(
        &self,
        indexes: impl IntoIterator<Item = usize>,
    ) -> impl Iterator<Item = (usize, Result<Arc<Chunk>, Refusal>)> {
        let mut indexes = indexes.into_iter();
        let batches = std::iter::from_fn(move || {
            Some(Vec::from_iter(indexes.by_ref().take(CACHED_CHUNKS))).filter(|batch| !batch.is_empty())
        });
        batches.flat_map(|batch| batch.into_par_iter().map(|at| (at, self.chunk(at))).collect::<Vec<_>>())
    }

    fn damage(&self, at: usize) -> Refusal {
        damaged(&self.path, &format!("the log after step {} cannot be read", self.chunks[at].bases.step))
    }

    /// Returns the index of each chunk. One that has no stored index is indexed from its events.
    fn read_indexes(&self) -> Result<Vec<&ChunkIndex>, Refusal> {
        let indexes: Vec<_> = (0..self.chunks.len()).into_par_iter().map(|at| self.read_index(at)).collect();
        indexes.into_iter().collect()
    }

    fn read_index(&self, chunk_index: usize) -> Result<&ChunkIndex, Refusal> {
        let StoredChunk { header, compressed_index, index, extent, .. } = &self.chunks[chunk_index];
        let is_valid = |index: &ChunkIndex| {
            (header.kept..=u64::from(extent.length) * MAX_POINTS_PER_BYTE).contains(&index.point_count.into())
                && index.last_point_step.is_none_or(|step| (header.steps_before..=header.steps).contains(&step))
                && index.list_sites().all(|site| self.get_covered_site(site).is_some())
        };
        let index = index.get_or_init(|| match compressed_index {
            Some(compressed) => ChunkIndex::decode(&compression::decompress(compressed)?).filter(is_valid),
            None => Some(ChunkIndex::build(&self.read_chunk(chunk_index, Bases::within_worker(header))?)),
        });
        index.as_ref().ok_or_else(|| self.damage(chunk_index))
    }

    /// Returns the site and its file, or `None` if the recording has no such site.
    fn get_covered_site(&self, CoveredSite { function, site, .. }: CoveredSite) -> Option<(Site, &Arc<str>)> {
        let function = self.functions.get(&function)?;
        let site = *function.sites.get(site)?;
        Some((site, &function.parts[site.part as usize].file))
    }

    /// Returns the encoded events of a chunk, or `None` if its record is corrupt.
    fn read_events(&self, chunk_index: usize) -> Option<Vec<u8>> {
        let extent = self.chunks[chunk_index].extent;
        let mut line = vec![0; extent.length as usize];
        read_exact_at(&self.file, &mut line, extent.offset).ok()?;
        let Record::Chunk { log, .. } = serde_json::from_slice(&line).ok()? else { return None };
        let log = compression::decompress(&log)?;
        if self.format_version < 3 { convert_text_log(str::from_utf8(&log).ok()?) } else { Some(log) }
    }

    fn read_chunk(&self, at: usize, bases: Bases) -> Option<Chunk> {
        Chunk::read(&self.read_events(at)?, bases, &self.functions)
            .filter(|chunk| chunk.matches_header(&self.chunks[at].header, bases))
    }

    /// Returns the ascending indexes of the chunks in which `call` runs without starting.
    pub fn get_continuing_chunks(&self, call: u64) -> &[usize] {
        self.continuing_chunks.get(&call).map_or(&[], Vec::as_slice)
    }

    /// The chunk at `first`, and the later ones in which `call` runs.
    fn chunks_of_call(&self, call: u64, first: usize) -> impl Iterator<Item = Result<Arc<Chunk>, Refusal>> {
        let continuing = self.get_continuing_chunks(call);
        let later = &continuing[continuing.partition_point(|&index| index <= first)..];
        std::iter::once(first).chain(later.iter().copied()).map(|index| self.chunk(index))
    }

    /// The last chunk that starts before a step.
    fn chunk_of(&self, step: u64) -> usize {
        self.chunks.partition_point(|chunk| chunk.bases.step < step).saturating_sub(1)
    }

    fn check_step(&self, step: u64) -> Result<(), Refusal> {
        if step == 0 || step > self.steps { Err(no_such("step", step, self.steps)) } else { Ok(()) }
    }

    /// Like [`Self::find`], but `None` for a step that the log does not have.
    fn kept(&self, step: u64) -> Result<Option<(Arc<Chunk>, usize)>, Refusal> {
        let chunk = self.check_step(step).ok().map(|()| self.chunk(self.chunk_of(step))).transpose()?;
        Ok(chunk.and_then(|chunk| {
            chunk.steps.binary_search_by_key(&step, |step| step.number).ok().map(|index| (chunk, index))
        }))
    }

    /// Refuses a number that no step has.
    pub fn is_kept(&self, step: u64) -> Result<bool, Refusal> {
        self.check_step(step)?;
        Ok(self.kept(step)?.is_some())
    }

    /// Whether a step has the variables of every frame, with their members.
    pub fn is_kept_in_full(&self, step: u64) -> Result<bool, Refusal> {
        self.check_step(step)?;
        Ok(self.kept(step)?.is_some_and(|(chunk, index)| chunk.steps[index].has_callers))
    }

    /// A step's chunk, and its index there.
    fn find(&self, step: u64) -> Result<(Arc<Chunk>, usize), Refusal> {
        let refusal = |message: String| Refusal::new(Reason::NotFound, message).with("step", step);
        self.check_step(step)?;
        let at = self.chunk_of(step);
        let chunk = self.chunk(at)?;
        let index = match chunk.steps.binary_search_by_key(&step, |step| step.number) {
            Ok(index) => return Ok((chunk, index)),
            Err(index) => index,
        };
        let kept = |at: Option<usize>, pick: fn(&Chunk) -> Option<&chunk::StepEntry>| {
            Some(pick(&*self.chunk(at.filter(|&at| at < self.chunks.len())?).ok()?)?.number)
        };
        let before = chunk.steps[..index]
            .last()
            .map(|step| step.number)
            .or_else(|| kept(at.checked_sub(1), |one| one.steps.last()));
        let after =
            chunk.steps.get(index).map(|step| step.number).or_else(|| kept(Some(at + 1), |one| one.steps.first()));
        let nearest: Vec<_> = before.into_iter().chain(after).map(|step| step.to_string()).collect();
        Err(refusal(format!(
            "Step {step} was counted and not kept, since its statement had run so often. The nearest that can be opened: {}. \
             `vitrace eval --step {step}` runs the test again to open it.",
            nearest.join(" and ")
        )))
    }
}

/// Indexes and compresses the encoded `events` of a chunk.
pub(super) fn create_chunk_record(
    header: ChunkHeader,
    events: &[u8],
    functions: &BTreeMap<usize, Arc<RecordedFunction>>,
) -> io::Result<Record> {
    let build_index = || {
        let chunk = Chunk::read(events, Bases::within_worker(&header), functions)
            .ok_or_else(|| io::Error::other("the recorder's log is broken"))?;
        io::Result::Ok((list_continued_calls(&chunk), compression::compress(&ChunkIndex::build(&chunk).encode())?))
    };
    let (indexed, log) = rayon::join(build_index, || compression::compress(events));
    let (continued, index) = indexed?;
    Ok(Record::Chunk { header, continued, index: Some(index), log: log? })
}

fn no_such(noun: &str, number: u64, count: u64) -> Refusal {
    let whole = if noun == "frame" { "stack" } else { "recording" };
    let advice = if count == 0 { "It has none at all.".into() } else { format!("Give one from 1 to {count}.") };
    Refusal::new(Reason::NotFound, format!("The {whole} has no {noun} {number}. {advice}")).with(noun, number)
}
