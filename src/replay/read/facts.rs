//! The facts of a capture. Their values stay on disk until they are requested.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use crate::facts::{Call, Fact, Frame, Limits, Place, Refusal, Stack, Stop, StopStatus, Value};
use crate::process::read_exact_at;
use crate::replay::record::{Extent, MAX_COUNT, Record, SharedPlace, StoredFact, damaged, reference};

/// Facts are mostly read in order, so the file is read ahead by this much.
const WINDOW_BYTES: usize = 16 << 10;
const CACHED_VALUE_BYTES: usize = 2 << 20;
/// Minimum number of facts that are read between two searches for those that `--last` has evicted.
const PRUNING_PERIOD: u64 = 4096;

pub struct FactStore {
    path: PathBuf,
    file: File,
    /// Size of the file when it was opened.
    file_bytes: u64,
    places: Vec<PlaceEntry>,
    frames: Vec<Arc<Frame>>,
    values: Vec<Extent>,
    entries: Vec<FactEntry>,
    cache: Mutex<Cache>,
}

/// The metadata of a fact, which is available without reading its record.
pub struct FactSummary<'a> {
    pub place: &'a Arc<Place>,
    pub function: Option<&'a str>,
    pub stack_height: usize,
    pub hit: u64,
    pub call: Option<Call>,
    pub is_return: bool,
}

#[derive(Default)]
struct Cache {
    window_offset: u64,
    window: Vec<u8>,
    values: HashMap<usize, Value>,
    value_bytes: usize,
}

/// A trace through many tests has as many places as facts, so this is kept small.
struct PlaceEntry {
    run: usize,
    at: Arc<Place>,
    names: Arc<Names>,
}

#[derive(PartialEq, Eq, Hash)]
struct Names {
    variables: Arc<[Arc<str>]>,
    watches: Arc<[Arc<str>]>,
}

struct FactEntry {
    extent: Extent,
    place: usize,
    hit: u64,
    call: Option<Call>,
    /// How many frames its stack has, and the number of the innermost.
    height: u16,
    innermost: u32,
    is_return: bool,
}

impl FactStore {
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    pub fn get_summary(&self, index: usize) -> FactSummary<'_> {
        let FactEntry { place, hit, call, height, innermost, is_return, .. } = self.entries[index];
        let function = (height > 0).then(|| self.frames[innermost as usize].function.as_str());
        FactSummary { place: &self.places[place].at, function, stack_height: height.into(), hit, call, is_return }
    }

    /// Fails only if the file has changed since it was opened.
    pub fn read_fact(&self, index: usize) -> Result<Fact, Refusal> {
        let entry = &self.entries[index];
        let place = &self.places[entry.place];
        let cache = &mut *self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let Record::Fact(stored) = self.record_at(entry.extent, cache)? else {
            return Err(self.create_changed_refusal());
        };
        let frames = stored.stack.iter().map(|&number| self.frames.get(number as usize).cloned());
        let frames = frames.collect::<Option<_>>().ok_or_else(|| self.create_changed_refusal())?;
        let mut values = stored.values.into_iter().map(|value| self.resolve_value(value, cache));
        let mut name = |names: &[Arc<str>]| {
            names
                .iter()
                .zip(&mut values)
                .map(|(name, value)| Ok((name.clone(), value?)))
                .collect::<Result<_, Refusal>>()
        };
        Ok(Fact {
            place: place.at.clone(),
            stack: Stack { frames, is_cut: stored.stack_cut },
            hit: entry.hit,
            step: None,
            variables: name(&place.names.variables)?,
            watches: name(&place.names.watches)?,
            call: stored.call,
            condition_error: stored.condition_error,
            returned: stored.returned,
            thrown: stored.thrown,
        })
    }

    fn resolve_value(&self, stored: Value, cache: &mut Cache) -> Result<Value, Refusal> {
        let Some(number) = reference(&stored) else { return Ok(stored) };
        let number = number.map_err(|_| self.create_changed_refusal())?;
        if let Some(value) = cache.values.get(&number) {
            return Ok(value.clone());
        }
        let extent = *self.values.get(number).ok_or_else(|| self.create_changed_refusal())?;
        let Record::Value(value) = self.record_at(extent, cache)? else { return Err(self.create_changed_refusal()) };
        if cache.value_bytes > CACHED_VALUE_BYTES {
            cache.values.clear();
            cache.value_bytes = 0;
        }
        cache.value_bytes += value.json().len();
        cache.values.insert(number, value.clone());
        Ok(value)
    }

    fn record_at(&self, Extent { offset, length }: Extent, cache: &mut Cache) -> Result<Record, Refusal> {
        let end = offset + u64::from(length);
        if offset < cache.window_offset || end > cache.window_offset + cache.window.len() as u64 {
            let ahead = self.file_bytes.saturating_sub(offset).min(WINDOW_BYTES as u64);
            cache.window.resize(ahead.max(length.into()) as usize, 0);
            cache.window_offset = offset;
            if read_exact_at(&self.file, &mut cache.window, offset).is_err() {
                cache.window.clear();
                return Err(self.create_changed_refusal());
            }
        }
        let line = &cache.window[(offset - cache.window_offset) as usize..][..length as usize];
        serde_json::from_slice(line).map_err(|_| self.create_changed_refusal())
    }

    fn create_changed_refusal(&self) -> Refusal {
        damaged(&self.path, "it changed while it was being read")
    }
}

/// Checks and indexes the records of facts while a replay is opened. An error describes the invalid record.
pub struct FactLoader {
    store: FactStore,
    /// Maps `(run, stop)` to a hit count.
    hits: BTreeMap<(usize, usize), u64>,
    /// A writer repeats the places that it has evicted from its table.
    places: HashSet<Arc<Place>>,
    texts: HashSet<Arc<str>>,
    frames: HashSet<Arc<Frame>>,
    names: HashSet<Arc<Names>>,
    pub fact_record_count: u64,
}

pub fn require(condition: bool, problem: &'static str) -> Result<(), &'static str> {
    if condition { Ok(()) } else { Err(problem) }
}

impl FactLoader {
    pub fn new(path: PathBuf, file: File) -> Self {
        let (places, frames, values, entries, cache) = Default::default();
        let store = FactStore { path, file, file_bytes: 0, places, frames, values, entries, cache };
        let (hits, places, texts, frames, names) = Default::default();
        Self { store, hits, places, texts, frames, names, fact_record_count: 0 }
    }

    pub fn add_place(&mut self, shared: SharedPlace, stops: &[Stop]) -> Result<(), &'static str> {
        let SharedPlace { run, at, variables, watches } = shared;
        let mut place = PlaceEntry { run, at, names: Arc::new(Names { variables, watches }) };
        require(place.at.stop < stops.len(), "a stop is missing")?;
        let Place { file, test, test_id, test_file, project, .. } = Arc::make_mut(&mut place.at);
        [file, test_file, project]
            .into_iter()
            .chain(test)
            .chain(test_id)
            .for_each(|text| intern(&mut self.texts, text));
        intern(&mut self.places, &mut place.at);
        intern(&mut self.names, &mut place.names);
        self.store.places.push(place);
        Ok(())
    }

    pub fn add_frame(&mut self, mut frame: Arc<Frame>) {
        intern(&mut self.frames, &mut frame);
        self.store.frames.push(frame);
    }

    pub fn add_value(&mut self, extent: Extent) {
        self.store.values.push(extent);
    }

    pub fn add_fact(&mut self, fact: StoredFact, extent: Extent, stops: &[Stop]) -> Result<(), &'static str> {
        let FactStore { places, frames, values, entries, .. } = &mut self.store;
        let place = places.get(fact.place).ok_or("a place is missing")?;
        let Names { variables, watches } = &*place.names;
        require(fact.values.len() == variables.len() + watches.len(), "a value is missing")?;
        let mut references = fact.values.iter().filter_map(reference);
        require(references.all(|number| number.is_ok_and(|number| number < values.len())), "a value is missing")?;
        require(fact.stack.iter().all(|&frame| (frame as usize) < frames.len()), "a frame is missing")?;
        require((1..=MAX_COUNT).contains(&fact.hit), "the hit number is out of range")?;
        let height = fact.stack.len().try_into().map_err(|_| "a stack is too deep")?;
        let innermost = fact.stack.first().copied().unwrap_or_default();
        let hits = self.hits.entry((place.run, place.at.stop)).or_default();
        *hits = fact.hit.max(*hits);
        let StoredFact { place, hit, call, returned, .. } = fact;
        entries.push(FactEntry { extent, place, hit, call, height, innermost, is_return: returned.is_some() });
        self.fact_record_count += 1;
        if self.fact_record_count.is_multiple_of(PRUNING_PERIOD.max(entries.capacity() as u64 / 8)) {
            self.drop_evicted_facts(stops);
        }
        Ok(())
    }

    pub fn set_hit_count(&mut self, run: usize, stop: usize, count: u64, stops: &[Stop]) -> Result<(), &'static str> {
        require(stop < stops.len(), "a stop is missing")?;
        require(count <= MAX_COUNT, "the hit count is out of range")?;
        self.hits.insert((run, stop), count);
        Ok(())
    }

    /// With `--last` the file may hold any number of facts that are not kept, and they must not accumulate here.
    fn drop_evicted_facts(&mut self, stops: &[Stop]) {
        let (FactStore { places, entries: facts, .. }, hits) = (&mut self.store, &self.hits);
        if stops.iter().any(|stop| stop.last) {
            let mut totals = vec![0_u64; stops.len()];
            let mut hits_from_run = HashMap::new();
            for (&(run, stop), &count) in hits.iter().rev() {
                totals[stop] = totals[stop].saturating_add(count);
                hits_from_run.insert((run, stop), totals[stop]);
            }
            facts.retain(|fact| {
                let PlaceEntry { run, at, .. } = &places[fact.place];
                !Limits::in_replay(&stops[at.stop]).has_pushed_out(fact.hit, hits_from_run[&(*run, at.stop)])
            });
        }
    }

    /// Orders and numbers the facts as if the runs had been sequential, and sets the counts of `stops`.
    pub fn finish(mut self, stops: &mut [Stop], file_bytes: u64) -> FactStore {
        let (FactStore { places, entries: facts, .. }, hits) = (&mut self.store, &self.hits);
        stops.iter_mut().for_each(|stop| (stop.hits, stop.recorded) = (0, 0));
        let mut earlier_hits = HashMap::new();
        for (&(run, stop), &count) in hits {
            earlier_hits.insert((run, stop), stops[stop].hits);
            stops[stop].hits = stops[stop].hits.saturating_add(count);
        }
        if !facts.is_sorted_by_key(|fact| places[fact.place].run) {
            facts.sort_by_key(|fact| places[fact.place].run);
        }
        facts.retain_mut(|fact| {
            let place = &places[fact.place];
            let stop = &mut stops[place.at.stop];
            fact.hit = fact.hit.saturating_add(earlier_hits[&(place.run, place.at.stop)]);
            let is_kept = Limits::in_replay(stop).keeps(fact.hit, stop.hits);
            stop.recorded += u64::from(is_kept);
            is_kept
        });
        stops.iter_mut().filter(|stop| stop.hits > 0).for_each(|stop| stop.status = StopStatus::Hit);
        FactStore { file_bytes, ..self.store }
    }
}

fn intern<T: ?Sized + Eq + std::hash::Hash>(known: &mut HashSet<Arc<T>>, item: &mut Arc<T>) {
    match known.get(item) {
        Some(same) => *item = same.clone(),
        None => drop(known.insert(item.clone())),
    }
}
