//! The one way into a capture's replay. It hides secrets, cites sources, and keeps each stop's state.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::watch;

use super::overhead::Overhead;
use super::{Control, Progress};
use crate::engine::{Settings, Sink, SinkEvent, Sources};
use crate::explain::Reported;
use crate::facts::{
    ChunkHeader, Event, EventKind, Fact, FactQueue, Failure, Frame, Redactor, SpawnKind, Stop, StopKind, StopStatus,
    TestState, TraceEvent, describe_spawns,
};
use crate::replay::query::throws;
use crate::replay::{Record, Writer};
use crate::source::{LineColumn, Source};
use crate::workspace::Workspace;

const MAX_REPLAY_BYTES: u64 = 1 << 30;
/// Number of queued facts at which the queue is drained before the next flush.
const MAX_QUEUED_FACTS: usize = 4096;

pub struct ReplaySink {
    workspace: Workspace,
    redactor: Redactor,
    fact_queue: FactQueue,
    progress: watch::Sender<Progress>,
    writer: Writer,
    started: Instant,
    stops: Vec<Stop>,
    sources: Sources,
    cited: HashSet<String>,
    spawn_kinds: Vec<SpawnKind>,
    /// The failures as Vitest has reported them, which hold no secret.
    pub reported: Vec<Reported>,
    /// Some test has failed or is unfinished.
    has_unsuccessful_test: bool,
    is_complete: bool,
    pub overhead: Overhead,
    is_full: bool,
    /// The first write that failed. Nothing is written after it.
    failure: Option<io::Error>,
}

impl ReplaySink {
    pub fn new(
        &Settings { workspace, stops, redactor, .. }: &Settings,
        sources: Sources,
        writer: Writer,
        started: Instant,
        control: &Control,
    ) -> Self {
        let mut sink = Self {
            workspace: workspace.clone(),
            redactor: redactor.clone(),
            fact_queue: FactQueue::new(redactor),
            progress: control.progress.clone(),
            writer,
            started,
            stops: stops.iter().map(|checked| checked.stop.clone()).collect(),
            sources,
            cited: HashSet::new(),
            spawn_kinds: Vec::new(),
            reported: Vec::new(),
            has_unsuccessful_test: false,
            is_complete: true,
            overhead: Overhead::default(),
            is_full: false,
            failure: None,
        };
        for (index, checked) in stops.iter().enumerate() {
            sink.write_stop(index);
            checked.place.iter().for_each(|(source, _)| sink.write_source(source));
        }
        sink
    }

    /// Puts a file's text in the replay, once. `file` is relative to the workspace.
    pub fn cite(&mut self, file: &str) {
        if !self.cited.contains(file)
            && let Some(source) = self.sources.get(&self.workspace.root().join(file))
        {
            self.write_source(&source);
        }
    }

    fn write_source(&mut self, source: &Source) {
        let file = self.workspace.relative(&source.path);
        if self.cited.insert(file.clone()) {
            let text = self.redactor.source(&source.text).into_owned();
            self.record(&Record::Source { file, text });
        }
    }

    /// Writes a failure that holds no secret.
    pub fn failure(&mut self, failure: Failure) {
        throws(&failure).flat_map(|throw| &throw.frames).for_each(|frame| self.cite(&frame.file));
        self.record(&Record::Failure(failure));
    }

    /// Writes a record that holds no secret.
    pub fn record(&mut self, record: &Record) {
        if let Record::Test(test) = record {
            self.has_unsuccessful_test |= matches!(test.state, TestState::Failed | TestState::Unfinished);
        }
        self.overhead.observe_record(record);
        self.write(|writer| writer.record(record));
    }

    pub fn event(&mut self, kind: EventKind, message: &str) {
        self.is_complete &= !matches!(kind, EventKind::Broken | EventKind::Interrupted);
        let at_ms = self.started.elapsed().as_millis() as u64;
        let message = self.redactor.text(message).into_owned();
        self.record(&Record::Event(Event { at_ms, kind, message, spawned: None }));
    }

    /// Writes one notice for each `kind`.
    fn report_spawn(&mut self, kind: SpawnKind) {
        if !self.spawn_kinds.contains(&kind) {
            self.spawn_kinds.push(kind);
            let (at_ms, message) =
                (self.started.elapsed().as_millis() as u64, describe_spawns([kind]).unwrap_or_default());
            self.record(&Record::Event(Event { at_ms, kind: EventKind::Notice, message, spawned: Some(kind) }));
        }
    }

    /// Followers are woken by the supervisor's clock, not by each hit.
    fn show_hits(&self, count: u64) {
        self.progress.send_if_modified(|progress| {
            progress.hits += count;
            false
        });
    }

    /// Gives the notice when the replay is first found to be full.
    fn is_full(&mut self, notice: &str) -> bool {
        if self.writer.bytes() > MAX_REPLAY_BYTES && !std::mem::replace(&mut self.is_full, true) {
            self.event(EventKind::Notice, notice);
        }
        self.is_full
    }

    fn chunk(&mut self, mut header: ChunkHeader, mut log: Vec<u8>) {
        let is_full =
            self.is_full("The replay reached 1 GiB, so later steps were counted but not kept. Record fewer tests.");
        if is_full {
            (header.kept, log) = (0, Vec::new());
            TraceEvent::Counted { steps: header.steps - header.steps_before, calls: header.calls }.encode(&mut log);
        }
        self.write(|writer| writer.chunk(header, log));
    }

    fn fact(&mut self, run: usize, mut fact: Fact) {
        if self.is_full("The replay reached 1 GiB, so later hits were counted but not recorded. Lower --depth.") {
            return;
        }
        self.place_class_definitions(&mut fact.stack.frames);
        fact.stack.frames.iter().for_each(|frame| self.cite(&frame.file));
        let is_first = fact.hit == 1;
        match self.fact_queue.push(run, fact) {
            Some(fact) => self.write(|writer| writer.fact(run, fact)),
            None if self.fact_queue.count().is_multiple_of(MAX_QUEUED_FACTS) => self.write_facts(FactQueue::take_ready),
            None => {}
        }
        // Whoever follows the replay need not wait for the clock to see that a stop was hit.
        if is_first {
            self.flush();
        }
    }

    fn write_facts(&mut self, take_facts: fn(&mut FactQueue) -> Vec<(usize, Fact)>) {
        for (run, fact) in take_facts(&mut self.fact_queue) {
            self.write(|writer| writer.fact(run, fact));
        }
    }

    fn place_class_definitions(&self, frames: &mut [Arc<Frame>]) {
        let place = |[inner, outer]: [&Frame; 2]| {
            // This spares most frames the lookup.
            let is_possible = inner.function.starts_with('(') && inner.file == outer.file && outer.line <= inner.line;
            let source = is_possible.then(|| self.sources.get(&self.workspace.root().join(&inner.file)))??;
            let offset = source.lines.offset_of(LineColumn { line: inner.line, column: inner.column })?;
            Some(source.lines.line_column(source.outline.defining_statement(offset)?))
        };
        for index in 1..frames.len() {
            if let Some(LineColumn { line, column }) = place([&frames[index - 1], &frames[index]]) {
                frames[index] = Arc::new(Frame { line, column, ..Frame::clone(&frames[index]) });
            }
        }
    }

    fn bound(&mut self, index: usize, place: LineColumn) {
        let stop = &mut self.stops[index];
        if stop.status >= StopStatus::NotReached {
            return;
        }
        stop.partial = stop.status == StopStatus::Unmapped;
        stop.status = StopStatus::NotReached;
        if stop.kind == StopKind::At {
            LineColumn { line: stop.line, column: stop.column } = place;
        }
        let message = format!("{} is bound at line {}, column {}.", stop.at, place.line, place.column);
        self.event(EventKind::Bound, &message);
        self.write_stop(index);
    }

    fn missed(&mut self, index: usize, message: String) {
        let stop = &mut self.stops[index];
        let is_first = stop.message.is_none();
        stop.message.get_or_insert(message);
        stop.partial = stop.status >= StopStatus::NotReached;
        stop.status = stop.status.max(StopStatus::Unmapped);
        if is_first {
            self.write_stop(index);
        }
    }

    fn capped(&mut self, index: usize) {
        self.stops[index].hits_capped = true;
        self.write_stop(index);
    }

    /// Writes all facts, including those that are withheld for redaction. No test may be running.
    pub fn flush_all(&mut self) {
        self.write_facts(FactQueue::take_all);
        self.write(Writer::flush);
    }

    pub fn flush(&mut self) {
        self.write_facts(FactQueue::take_ready);
        self.write(Writer::start_flush);
    }

    pub fn is_complete(&self) -> bool {
        self.is_complete && !self.has_failed()
    }

    /// Returns false if the replay certainly has no failure to explain.
    pub fn may_have_failures(&self) -> bool {
        self.has_unsuccessful_test || !self.reported.is_empty()
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// Says why each stop with no hit had none, and ends the replay. `hits` are each stop's, over all runs.
    pub fn seal(mut self, hits: &[u64]) -> io::Result<()> {
        self.write_facts(FactQueue::take_all);
        let spawn_note = describe_spawns(self.spawn_kinds.iter().copied());
        for (index, &hits) in hits.iter().enumerate() {
            let stop = &mut self.stops[index];
            if hits == 0 && stop.message.is_none() {
                stop.message = Some(no_hit_message(stop, self.is_complete, spawn_note.as_deref()));
                stop.partial |= spawn_note.is_some() && stop.kind != StopKind::Throw;
            }
            if hits > 0 {
                stop.status = StopStatus::Hit;
            }
            self.write_stop(index);
        }
        self.failure.map_or_else(|| self.writer.seal(self.is_complete), Err)
    }

    fn write_stop(&mut self, index: usize) {
        let mut stop = self.stops[index].clone();
        [Some(&mut stop.at), stop.condition.as_mut(), stop.message.as_mut()]
            .into_iter()
            .flatten()
            .for_each(|text| *text = self.redactor.source(text).into_owned());
        self.record(&Record::Stop { index, stop });
    }

    fn write(&mut self, write: impl FnOnce(&mut Writer) -> io::Result<()>) {
        if self.failure.is_none() {
            self.failure = write(&mut self.writer).err();
        }
    }
}

impl Sink for RefCell<ReplaySink> {
    fn send(&self, event: SinkEvent) {
        let mut sink = self.borrow_mut();
        match event {
            SinkEvent::Log(kind, message) => sink.event(kind, &message),
            SinkEvent::TestStarted(name) => sink.progress.send_modify(|progress| progress.test = name),
            SinkEvent::Spawned(kind) => sink.report_spawn(kind),
            SinkEvent::Bound { stop, place } => sink.bound(stop, place),
            SinkEvent::Missed { stop, message } => sink.missed(stop, message),
            SinkEvent::Capped { stop } => sink.capped(stop),
            SinkEvent::Overhead { test, overhead_ms } => {
                let test = test.map(|test| (sink.workspace.relative(&test.file), test.id));
                sink.overhead.add_overhead(test, overhead_ms);
            }
            SinkEvent::Hit => sink.show_hits(1),
            SinkEvent::Steps(count) => sink.show_hits(count),
            SinkEvent::Function { id, function } => {
                function.parts.iter().for_each(|part| sink.cite(&part.file));
                sink.write(|writer| writer.function(id, function));
            }
            SinkEvent::Chunk { header, log } => sink.chunk(header, log),
            SinkEvent::Fact { run, fact } => sink.fact(run, fact),
            SinkEvent::Hits { run, stop, count } => sink.record(&Record::Hits { run, stop, count }),
        }
    }
}

fn no_hit_message(stop: &Stop, is_complete: bool, spawn_note: Option<&str>) -> String {
    let until = if is_complete { "" } else { " before the run ended early" };
    if let Some(note) = spawn_note {
        let subject = match (stop.kind, stop.status) {
            (StopKind::Throw, _) => "The workspace's code may have thrown".into(),
            (_, StopStatus::NotLoaded) => format!("{} may have been loaded", stop.file),
            _ => "The line may have run".into(),
        };
        return format!("{note} {subject} there{until}.");
    }
    match (stop.kind, stop.status, &stop.condition) {
        (StopKind::Throw, ..) => format!("Nothing was thrown in the workspace's code{until}."),
        (_, StopStatus::NotLoaded, _) => format!(
            "No test loaded {}{until}. It may be mocked, imported only for its types, or run outside the test workers.",
            stop.file
        ),
        (_, _, Some(condition)) => format!("The line was bound, but never ran with `{condition}` true{until}."),
        _ => format!("The line was bound, but never ran{until}."),
    }
}
