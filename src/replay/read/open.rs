//! Reads a replay's file through once, to check it and to index its facts.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;

use super::facts::{FactLoader, require};
use super::{Content, Replay};
use crate::facts::{Event, EventKind, Failure, Plan, Reason, Refusal, Stop, TestResult};
use crate::replay::record::{Extent, FORMAT_VERSION, Header, Record, SIGNATURE, damaged, skim};
use crate::replay::recording::Recording;

const NO_RECORDING: &str = "it is no recording";
const MAX_LINE_BYTES: u64 = 64 << 20;

/// The records that have been read so far.
struct ReplayLoader {
    plans: Vec<Plan>,
    stops: Vec<Stop>,
    tests: Vec<TestResult>,
    events: Vec<Event>,
    failures: Vec<Failure>,
    sources: BTreeMap<String, String>,
    facts: FactLoader,
    recording: Option<Recording>,
    /// `None` until the end record.
    is_complete: Option<bool>,
}

impl Replay {
    /// Reads and checks the whole file, but for the logs of a recording. One whose end is missing opens as incomplete.
    pub fn open(path: &Path) -> Result<Self, Refusal> {
        let unreadable = |error: std::io::Error| {
            let missing = error.kind() == std::io::ErrorKind::NotFound;
            let reason = if missing { Reason::FileMissing } else { Reason::FileUnreadable };
            Refusal::new(reason, format!("Cannot read the replay {}: {error}. Check the path.", path.display()))
        };
        if !path.metadata().map_err(unreadable)?.is_file() {
            return Err(not_a_replay(path));
        }
        let file = File::open(path).map_err(unreadable)?;
        let mut reader = BufReader::with_capacity(1 << 16, file.try_clone().map_err(unreadable)?);
        let mut line = Vec::new();
        let mut next_line = |line: &mut Vec<u8>| {
            line.clear();
            reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', line).map_err(unreadable)
        };

        let mut offset = next_line(&mut line)? as u64;
        let header = read_header(path, &line)?;
        let facts = FactLoader::new(path.to_owned(), file.try_clone().map_err(unreadable)?);
        let mut empty_recording = Some(Recording::new(path.to_owned(), file, header.version));
        let (plans, stops, tests, events, failures, sources, recording, is_complete) = Default::default();
        let mut loader = ReplayLoader { plans, stops, tests, events, failures, sources, facts, recording, is_complete };
        for number in 2.. {
            let length = next_line(&mut line)?;
            let extent = Extent { offset, length: length as u32 };
            offset += length as u64;
            let is_last = !line.ends_with(b"\n") && (length as u64) < MAX_LINE_BYTES;
            if !line.trim_ascii().is_empty() {
                match skim(&line) {
                    Ok(record) => loader.add_record(record, extent, &mut empty_recording).map_err(String::from),
                    Err(_) if is_last && loader.is_complete.is_none() => Ok(()),
                    Err(error) => Err(error.to_string().replace("at line 1 column", "at column")),
                }
                .map_err(|problem| damaged(path, &format!("line {number}: {problem}")))?;
            }
            if is_last {
                break;
            }
        }
        Ok(loader.finish(path, header, offset))
    }
}

impl ReplayLoader {
    /// A `recording` record takes `empty_recording`. The error describes an invalid record.
    fn add_record(
        &mut self,
        record: Record,
        extent: Extent,
        empty_recording: &mut Option<Recording>,
    ) -> Result<(), &'static str> {
        require(self.is_complete.is_none(), "there is more after the end record")?;
        match record {
            Record::VitraceReplay(_) => return Err("a second replay starts here"),
            Record::Plan(plan) => self.plans.push(plan),
            Record::Source { file, text } => drop(self.sources.insert(file, text)),
            Record::Stop { .. } if self.recording.is_some() => return Err("a recording has a stop"),
            Record::Stop { index, stop } if index == self.stops.len() => self.stops.push(stop),
            Record::Stop { index, stop } => *self.stops.get_mut(index).ok_or("a stop is missing")? = stop,
            Record::Place(place) => self.facts.add_place(place, &self.stops)?,
            Record::Frame(frame) => self.facts.add_frame(frame),
            Record::Value(_) => self.facts.add_value(extent),
            Record::Fact(fact) => self.facts.add_fact(fact, extent, &self.stops)?,
            Record::Hits { run, stop, count } => self.facts.set_hit_count(run, stop, count, &self.stops)?,
            Record::Recording {} => {
                require(self.recording.is_none() && self.stops.is_empty(), "a recording starts in the middle")?;
                self.recording = empty_recording.take();
            }
            Record::Function { id, function } => {
                self.recording.as_mut().ok_or(NO_RECORDING)?.add_function(id, function)?
            }
            Record::Chunk { header, continued, index, .. } => {
                self.recording.as_mut().ok_or(NO_RECORDING)?.add_chunk(header, continued, index, extent)?
            }
            Record::Test(test) => self.tests.push(test),
            Record::Event(event) => self.events.push(event),
            Record::Failure(failure) => self.failures.push(failure),
            Record::Verdicts { tests, errors } => self.apply_verdicts(tests, errors),
            Record::End { complete, facts } => {
                require(facts == self.facts.fact_record_count, "the count of facts is wrong")?;
                self.is_complete = Some(complete);
            }
        }
        Ok(())
    }

    fn apply_verdicts(&mut self, tests: Vec<TestResult>, errors: Vec<String>) {
        let mut by_key = IndexMap::<_, Vec<_>>::new();
        tests.iter().for_each(|test| by_key.entry(test.key()).or_default().push(test.clone()));
        self.failures.retain(|failure| match failure.tests().next() {
            Some(key) => !by_key.contains_key(&key),
            None => !errors.is_empty(),
        });
        // Each takes the place of the first that it replaces.
        let earlier = std::mem::take(&mut self.tests);
        for test in &earlier {
            self.tests.extend(by_key.get_mut(&test.key()).map_or_else(|| vec![test.clone()], std::mem::take));
        }
        self.tests.extend(by_key.into_values().flatten());
        let at_ms = self.events.last().map_or(0, |event| event.at_ms);
        self.events.retain(|event| event.kind != EventKind::Error);
        self.events.extend(errors.into_iter().map(|message| Event {
            at_ms,
            kind: EventKind::Error,
            message,
            spawned: None,
        }));
    }

    fn finish(self, path: &Path, header: Header, file_bytes: u64) -> Replay {
        let Self { mut plans, mut stops, mut tests, events, mut failures, sources, is_complete, .. } = self;
        let content = match self.recording {
            Some(mut recording) => {
                recording.settle();
                stops = vec![recording.stop()];
                Content::Recording(Arc::new(recording))
            }
            None => Content::Facts(Box::new(self.facts.finish(&mut stops, file_bytes))),
        };
        plans.sort_by(|a, b| a.files.cmp(&b.files));
        tests.sort_by(|a, b| (&a.file, &a.project).cmp(&(&b.file, &b.project)));
        failures.sort_by(|a, b| (&a.test_file, &a.project).cmp(&(&b.test_file, &b.project)));
        let (path, complete) = (path.to_owned(), is_complete == Some(true));
        let (started, request) = (header.started, header.request.map(|request| *request));
        Replay { path, complete, started, request, plans, stops, tests, events, failures, sources, content }
    }
}

fn read_header(path: &Path, line: &[u8]) -> Result<Header, Refusal> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    if !line.starts_with(SIGNATURE) {
        return Err(not_a_replay(path));
    }
    match serde_json::from_slice(line) {
        Ok(Record::VitraceReplay(header)) if header.version > FORMAT_VERSION => Err(Refusal::new(
            Reason::ReplayTooNew,
            format!(
                "{} has replay format {}, and this vitrace reads up to {FORMAT_VERSION}. Upgrade vitrace.",
                path.display(),
                header.version
            ),
        )),
        Ok(Record::VitraceReplay(header)) => Ok(header),
        _ => Err(damaged(path, "line 1: the header is broken")),
    }
}

fn not_a_replay(path: &Path) -> Refusal {
    let message =
        format!("{} is not a vitrace replay. Name a file that `vitrace capture` or `record` wrote.", path.display());
    Refusal::new(Reason::NotAReplay, message)
}
