//! One chunk of a log, decoded and indexed. A `time` is the index of an event within the chunk.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use crate::facts::{
    ChunkHeader, EventCursor, Mark, RecordedFunction, SiteKind, TOP_LEVEL, TestContext, TraceEvent, Value, ValueRef,
    Waiter,
};

/// A [`ValueRef`] whose JSON is a range of [`Chunk::json`].
#[derive(Clone, Copy)]
pub enum StoredValue {
    Object(u64),
    Json(u32, u32),
}

struct ObjectVersion {
    id: u64,
    time: u32,
    /// A range of [`Chunk::json`].
    json: Range<u32>,
}

#[derive(Default)]
pub struct Chunk {
    /// The JSON of all values and object versions, concatenated in event order.
    json: String,
    /// One for each time that a call was put on the stack.
    pub frames: Vec<FrameEntry>,
    pub steps: Vec<StepEntry>,
    pub events: Vec<Event>,
    /// Each test context, with the time from which it applies. The first applies from time 0.
    tests: Vec<(u32, Arc<TestContext>)>,
    /// Each with its time.
    pub marks: Vec<(u32, Arc<TestContext>, Mark)>,
    pub composed: Mutex<Composed>,
    /// Number of the last step, kept or only counted.
    last_step: u64,
    /// The track, step, count and text of each [`TraceEvent::Input`].
    pub inputs: Vec<(String, u64, u64, String)>,
    /// Sorted by frame and slot, then by time.
    variables: Vec<((usize, u32), u32, StoredValue)>,
    /// In event order.
    objects: Vec<ObjectVersion>,
    /// Indexes into `objects`, sorted by `(id, has_members)`, then by time.
    object_order: Vec<((u64, bool), u32)>,
}

/// Objects that were put together, by id and depth, each with the times at which it is right.
#[derive(Default)]
pub struct Composed {
    pub values: HashMap<(u64, u32), (Range<u32>, Value)>,
    pub bytes: usize,
}

/// Its steps and calls count through the whole recording.
pub struct FrameEntry {
    pub call: u64,
    pub function_id: usize,
    pub function: Arc<RecordedFunction>,
    pub below: Option<usize>,
    /// How many frames are below it.
    pub depth: u32,
    /// The line, column and byte offset of the frame below, or zeros.
    pub caller: [u32; 3],
    pub waiters: Vec<Waiter>,
    /// Its latest step before this entry, or 0, and that step's site.
    pub earlier: (u64, usize),
    /// Indexes into the chunk's steps.
    pub steps: Vec<u32>,
}

#[derive(Clone)]
pub struct StepEntry {
    pub number: u64,
    /// The latest step that was kept of its call before it, or 0.
    pub previous: u64,
    pub time: u32,
    pub frame: usize,
    pub site: usize,
    pub depth: u32,
    pub has_callers: bool,
    pub test: Arc<TestContext>,
}

pub struct Event {
    pub time: u32,
    pub frame: usize,
    /// The latest step of any call.
    pub after_step: u64,
    pub kind: EventKind,
    pub value: Option<(u32, StoredValue)>,
}

pub enum EventKind {
    Started { parent: Option<u64>, depth: u32, is_direct: bool, test: Arc<TestContext> },
    Operation { site: usize },
    Throw { site: usize, depth: u32 },
    Caught,
    Returned { site: usize },
    Threw,
    Closed,
    Settled { call: u64, is_fulfilled: bool },
}

/// An index into [`Chunk::steps`] or [`Chunk::events`].
#[derive(Clone, Copy)]
pub enum ChunkItem {
    Step(usize),
    Event(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PointKind {
    Step,
    Return,
    Throw,
}

/// A step, return or throw.
pub struct ChunkPoint {
    pub kind: PointKind,
    pub time: u32,
    pub frame: usize,
    pub site: usize,
    /// The latest step of its own call, or 0.
    pub step: u64,
    /// The latest step of any call.
    pub after_step: u64,
}

/// What the earlier workers' logs and this worker's earlier chunks add to its numbers.
#[derive(Clone, Copy, Default)]
pub struct Bases {
    pub worker_step: u64,
    pub worker_call: u64,
    pub step: u64,
}

impl Bases {
    pub fn within_worker(header: &ChunkHeader) -> Self {
        Self { step: header.steps_before, ..Self::default() }
    }
}

impl Chunk {
    /// Returns `None` if an event is malformed, has a dangling reference, or contradicts an earlier event.
    pub fn read(encoded: &[u8], bases: Bases, functions: &BTreeMap<usize, Arc<RecordedFunction>>) -> Option<Self> {
        let mut chunk = Self { json: String::with_capacity(encoded.len()), ..Self::default() };
        let mut latest_frame = FxHashMap::default();
        let (mut current, mut test, mut number) = (None::<usize>, Arc::default(), bases.step);
        chunk.tests.push((0, Arc::clone(&test)));
        let global_call = |call: u64| call.checked_add(bases.worker_call);
        let global_step = |step: u64| if step == 0 { 0 } else { step.saturating_add(bases.worker_step) };
        for (time, decoded) in (0..).zip(EventCursor(encoded)) {
            let site_of = |frames: &[FrameEntry], site: usize| {
                let function = &frames[current?].function;
                function.sites.get(site).filter(|site| site.kind != SiteKind::Internal).map(|_| site)
            };
            let mut event = |kind, value: Option<(u32, ValueRef)>| {
                let value = value.map(|(depth, value)| (depth, store_value(&mut chunk.json, value)));
                chunk.events.push(Event { time, frame: current?, after_step: number, kind, value });
                Some(())
            };
            match decoded? {
                TraceEvent::Test { json } => {
                    test = Arc::new(serde_json::from_str(json).ok()?);
                    chunk.tests.push((time, Arc::clone(&test)));
                }
                TraceEvent::Frame { call, function: function_id, step, site, caller: below, call_site: caller } => {
                    let below = if below == 0 { None } else { Some(*latest_frame.get(&below)?) };
                    let function = functions.get(&function_id).filter(|function| site < function.sites.len())?.clone();
                    current = Some(chunk.frames.len());
                    let previous = latest_frame.insert(call, chunk.frames.len());
                    let changes_function = previous.is_some_and(|index| chunk.frames[index].function_id != function_id);
                    if call == 0 || changes_function || global_step(step) > number {
                        return None;
                    }
                    chunk.frames.push(FrameEntry {
                        call: global_call(call)?,
                        function_id,
                        function,
                        below,
                        depth: below.map_or(0, |below: usize| chunk.frames[below].depth + 1),
                        caller,
                        waiters: Vec::new(),
                        earlier: (global_step(step), site),
                        steps: Vec::new(),
                    });
                }
                TraceEvent::Waiters { json } => {
                    let mut waiters = serde_json::from_str::<Vec<Waiter>>(json).ok()?;
                    for Waiter(_, step) in &mut waiters {
                        *step = Some(global_step(*step)).filter(|&step| step <= number)?;
                    }
                    chunk.frames[current?].waiters = waiters;
                }
                TraceEvent::SelectFrame { call } => current = Some(*latest_frame.get(&call)?),
                TraceEvent::Variable { slot, value } => {
                    chunk.variables.push(((current?, slot), time, store_value(&mut chunk.json, value)))
                }
                TraceEvent::Object { id, json } => chunk.add_object(id, true, time, json),
                TraceEvent::Summary { id, json } => chunk.add_object(id, false, time, json),
                TraceEvent::Call { parent, depth, is_direct } => {
                    let parent = global_call(parent).filter(|_| parent > 0);
                    event(EventKind::Started { parent, depth, is_direct, test: Arc::clone(&test) }, None)?;
                }
                TraceEvent::Step { site, depth, has_callers } => {
                    let (frame, site) = (current?, site_of(&chunk.frames, site)?);
                    number = number.checked_add(1)?;
                    let (previous, test) = (chunk.latest_step(frame, time).0, test.clone());
                    chunk.frames[frame].steps.push(chunk.steps.len() as u32);
                    chunk.steps.push(StepEntry { number, previous, time, frame, site, depth, has_callers, test });
                }
                TraceEvent::Operation { site, depth, value } => {
                    event(EventKind::Operation { site: site_of(&chunk.frames, site)? }, Some((depth, value)))?;
                }
                TraceEvent::Throw { site, depth } => {
                    event(EventKind::Throw { site: site_of(&chunk.frames, site)?, depth }, None)?;
                }
                TraceEvent::ErrorCount { count } => chunk.marks.push((time, Arc::clone(&test), Mark::Errors(count))),
                TraceEvent::Timeout { is_adjusted } => {
                    chunk.marks.push((time, Arc::clone(&test), Mark::Late { is_fair: is_adjusted }))
                }
                TraceEvent::Caught { depth, value } => event(EventKind::Caught, Some((depth, value)))?,
                TraceEvent::Returned { site, depth, value } => {
                    event(EventKind::Returned { site: site_of(&chunk.frames, site)? }, Some((depth, value)))?;
                }
                TraceEvent::Threw { depth, value } => event(EventKind::Threw, Some((depth, value)))?,
                TraceEvent::Closed => event(EventKind::Closed, None)?,
                TraceEvent::Settled { call, is_fulfilled, depth, value } => {
                    event(EventKind::Settled { call: global_call(call)?, is_fulfilled }, Some((depth, value)))?;
                }
                TraceEvent::Input { track, step, count, text } => {
                    chunk.inputs.push((track.into(), step, count, text.into()))
                }
                TraceEvent::Counted { steps, .. } => number = number.checked_add(steps)?,
            }
        }
        chunk.variables.sort_by_key(|(key, ..)| *key);
        chunk.object_order.sort_unstable();
        Some(Self { last_step: number, ..chunk })
    }

    fn add_object(&mut self, id: u64, has_members: bool, time: u32, json: &str) {
        self.object_order.push(((id, has_members), self.objects.len() as u32));
        self.objects.push(ObjectVersion { id, time, json: store_json(&mut self.json, json) });
    }

    /// Whether the log has the step and call counts that `header` states. `bases` are those that it was read with.
    pub fn matches_header(&self, header: &ChunkHeader, bases: Bases) -> bool {
        self.steps.len() as u64 == header.kept
            && self.last_step - bases.worker_step == header.steps
            && self.frames.iter().all(|frame| frame.call - bases.worker_call <= header.calls)
    }

    pub fn get_value(&self, value: StoredValue) -> ValueRef<'_> {
        match value {
            StoredValue::Object(id) => ValueRef::Object(id),
            StoredValue::Json(start, end) => ValueRef::Json(self.get_json(&(start..end))),
        }
    }

    fn get_json(&self, range: &Range<u32>) -> &str {
        &self.json[range.start as usize..range.end as usize]
    }

    /// Returns the value that the variable in `slot` of `frame` had at `time`.
    pub fn variable(&self, frame: usize, slot: u32, time: u32) -> Option<ValueRef<'_>> {
        self.get_variable_version(frame, slot, time).0
    }

    /// Like [`Self::variable`], and also returns all times that have the same result.
    pub fn get_variable_version(&self, frame: usize, slot: u32, time: u32) -> (Option<ValueRef<'_>>, Range<u32>) {
        let end = self.variables.partition_point(|&(key, version_time, _)| (key, version_time) < ((frame, slot), time));
        let [latest, next] = [self.variables[..end].last(), self.variables.get(end)]
            .map(|version| version.filter(|(key, ..)| *key == (frame, slot)));
        let times = latest.map_or(0, |(_, time, _)| time + 1)..next.map_or(u32::MAX, |(_, time, _)| time + 1);
        (latest.map(|&(.., value)| self.get_value(value)), times)
    }

    /// Returns the JSON of the latest version of object `id` before `time`, and all times that have the same result.
    pub fn object(&self, id: u64, has_members: bool, time: u32) -> (Option<&str>, Range<u32>) {
        let get_version = |&(_, index): &(_, u32)| &self.objects[index as usize];
        let versions = self.find_versions(id, has_members);
        let (before, after) = versions.split_at(versions.partition_point(|entry| get_version(entry).time < time));
        let (latest, next) = (before.last().map(get_version), after.first().map(get_version));
        let times = latest.map_or(0, |version| version.time + 1)..next.map_or(u32::MAX, |version| version.time + 1);
        (latest.map(|version| self.get_json(&version.json)), times)
    }

    fn find_versions(&self, id: u64, has_members: bool) -> &[((u64, bool), u32)] {
        let later = &self.object_order[self.object_order.partition_point(|(key, _)| *key < (id, has_members))..];
        &later[..later.partition_point(|(key, _)| *key == (id, has_members))]
    }

    /// Returns the time and JSON of each version of object `id`.
    pub fn versions(&self, id: u64, has_members: bool) -> impl DoubleEndedIterator<Item = (u32, &str)> {
        let versions = self.find_versions(id, has_members).iter().map(|&(_, index)| &self.objects[index as usize]);
        versions.map(|version| (version.time, self.get_json(&version.json)))
    }

    /// Returns the id and JSON of each object version in `times`.
    pub fn list_objects(&self, times: Range<u32>) -> impl DoubleEndedIterator<Item = (u64, &str)> {
        let later = &self.objects[self.objects.partition_point(|version| version.time < times.start)..];
        let versions = &later[..later.partition_point(|version| version.time < times.end)];
        versions.iter().map(|version| (version.id, self.get_json(&version.json)))
    }

    /// Returns the time and value of each version of the variable in `slot` of `frame`.
    pub fn slot_versions(&self, frame: usize, slot: u32) -> impl Iterator<Item = (u32, ValueRef<'_>)> {
        let later = &self.variables[self.variables.partition_point(|(key, ..)| *key < (frame, slot))..];
        let versions = later.iter().take_while(move |(key, ..)| *key == (frame, slot));
        versions.map(|&(_, time, value)| (time, self.get_value(value)))
    }

    /// Returns the id of each object that has a version, in ascending order.
    pub fn list_object_ids(&self) -> impl Iterator<Item = u64> {
        self.object_order.chunk_by(|((first, _), _), ((second, _), _)| first == second).map(|versions| versions[0].0.0)
    }

    /// Iterates over the steps and events in time order, each with the test context at its time.
    pub fn iterate_items(&self) -> impl Iterator<Item = (ChunkItem, &Arc<TestContext>)> {
        let (mut step, mut event, mut test) = (0, 0, 0);
        std::iter::from_fn(move || {
            let step_time = self.steps.get(step).map_or(u32::MAX, |step| step.time);
            let event_time = self.events.get(event).map_or(u32::MAX, |event| event.time);
            let (item, counter) = match step_time.cmp(&event_time) {
                Ordering::Less => (ChunkItem::Step(step), &mut step),
                Ordering::Greater => (ChunkItem::Event(event), &mut event),
                Ordering::Equal => return None,
            };
            *counter += 1;
            while self.tests.get(test + 1).is_some_and(|&(time, _)| time < step_time.min(event_time)) {
                test += 1;
            }
            Some((item, &self.tests[test].1))
        })
    }

    /// Returns `None` unless `item` is a step, a throw or a return. The end of a module's top level is no return.
    pub fn get_point(&self, item: ChunkItem) -> Option<ChunkPoint> {
        let Event { time, frame, after_step, kind, .. } = match item {
            ChunkItem::Step(index) => {
                let StepEntry { number, time, frame, site, .. } = self.steps[index];
                return Some(ChunkPoint { kind: PointKind::Step, time, frame, site, step: number, after_step: number });
            }
            ChunkItem::Event(index) => &self.events[index],
        };
        let (time, frame, after_step, function) = (*time, *frame, *after_step, &self.frames[*frame].function);
        let (kind, site) = match *kind {
            EventKind::Returned { site } if function.parts[0].name != TOP_LEVEL => (PointKind::Return, site),
            EventKind::Throw { site, .. } => (PointKind::Throw, site),
            _ => return None,
        };
        let (step, step_site) = self.latest_step(frame, time);
        let site = if function.sites[site].kind == SiteKind::Entry { step_site } else { site };
        Some(ChunkPoint { kind, time, frame, site, step, after_step })
    }

    /// Objects are numbered as they are first seen.
    pub fn newest_object(&self) -> u64 {
        self.object_order.last().map_or(0, |((id, _), _)| *id)
    }

    /// A frame and those below it, innermost first.
    pub fn stack_of(&self, frame: usize) -> impl Iterator<Item = &FrameEntry> {
        std::iter::successors(Some(&self.frames[frame]), |frame| Some(&self.frames[frame.below?]))
    }

    /// A frame's latest step at a time, or 0, and that step's site.
    pub fn latest_step(&self, frame: usize, time: u32) -> (u64, usize) {
        let FrameEntry { steps, earlier, .. } = &self.frames[frame];
        let taken = steps.partition_point(|&step| self.steps[step as usize].time <= time);
        steps[..taken].last().map(|&step| &self.steps[step as usize]).map_or(*earlier, |step| (step.number, step.site))
    }
}

fn store_json(buffer: &mut String, json: &str) -> Range<u32> {
    let start = buffer.len() as u32;
    buffer.push_str(json);
    start..buffer.len() as u32
}

fn store_value(buffer: &mut String, value: ValueRef) -> StoredValue {
    match value {
        ValueRef::Object(id) => StoredValue::Object(id),
        ValueRef::Json(json) => {
            let Range { start, end } = store_json(buffer, json);
            StoredValue::Json(start, end)
        }
    }
}
