//! Streams a replay to disk.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::sync::Arc;

use super::SavedRequest;
use super::record::{FACTS_VERSION, FORMAT_VERSION, Header, Record, SharedPlace, StoredFact};
use super::writer_thread::{WriteJob, WriterThread};
use crate::facts::{ChunkHeader, Fact, Frame, Place, RecordedFunction, Value};

const BUFFER_BYTES: usize = 1 << 16;
/// A shorter value costs less in place than as a reference.
const SHARED_VALUE_BYTES: usize = 32;
/// What the writer remembers is forgotten at these sizes, so that its memory is bounded.
const REMEMBERED_VALUE_BYTES: usize = 2 << 20;
const REMEMBERED_PLACES: usize = 1024;
const REMEMBERED_FRAMES: usize = 4096;

pub struct Writer {
    thread: WriterThread,
    /// The lines that have not been sent to `thread`.
    lines: Vec<u8>,
    /// Size of the lines that have been sent.
    bytes: u64,
    facts: u64,
    places: HashMap<Arc<Place>, (usize, SharedPlace)>,
    place_count: usize,
    frames: HashMap<Arc<Frame>, u32>,
    frame_count: u32,
    /// A value that was seen once has no reference yet.
    values: HashMap<Box<str>, Option<Value>>,
    value_bytes: usize,
    value_count: usize,
    /// The functions that were added since the last chunk.
    functions: Vec<(usize, Arc<RecordedFunction>)>,
}

impl Drop for Writer {
    fn drop(&mut self) {
        // `seal` and `flush` report errors.
        let _ = self.start_flush();
    }
}

impl Writer {
    pub fn new(file: File) -> io::Result<Self> {
        Self::with_request(file, None)
    }

    pub fn with_request(file: File, request: Option<SavedRequest>) -> io::Result<Self> {
        Self::with_version(file, request, FACTS_VERSION)
    }

    pub fn for_recording(file: File, request: Option<SavedRequest>) -> io::Result<Self> {
        let mut writer = Self::with_version(file, request, FORMAT_VERSION)?;
        writer.record(&Record::Recording {})?;
        Ok(writer)
    }

    fn with_version(file: File, request: Option<SavedRequest>, version: u32) -> io::Result<Self> {
        let mut writer = Self {
            thread: WriterThread::spawn(file)?,
            lines: Vec::new(),
            bytes: 0,
            facts: 0,
            places: HashMap::new(),
            place_count: 0,
            frames: HashMap::new(),
            frame_count: 0,
            values: HashMap::new(),
            value_bytes: 0,
            value_count: 0,
            functions: Vec::new(),
        };
        writer.record(&Record::VitraceReplay(Header {
            version,
            writer: env!("CARGO_PKG_VERSION").into(),
            started: format!("{:.0}", jiff::Timestamp::now()),
            request: request.map(Box::new),
        }))?;
        writer.flush()?;
        Ok(writer)
    }

    /// Writes any record but those that [`Self::fact`] and [`Self::seal`] make.
    pub fn record(&mut self, record: &Record) -> io::Result<()> {
        serde_json::to_writer(&mut self.lines, record)?;
        self.lines.push(b'\n');
        if self.lines.len() >= BUFFER_BYTES { self.start_flush() } else { Ok(()) }
    }

    /// Writes a fact whose `hit` counts within `run`.
    pub fn fact(&mut self, run: usize, fact: Fact) -> io::Result<()> {
        let place = self.place(run, &fact)?;
        let stack = fact.stack.frames.iter().map(|frame| self.frame(frame)).collect::<io::Result<_>>()?;
        let stack_cut = fact.stack.is_cut;
        let values = fact.variables.into_values().chain(fact.watches.into_values());
        let values = values.map(|value| self.share(value)).collect::<io::Result<_>>()?;
        let Fact { hit, call, condition_error, returned, thrown, .. } = fact;
        self.facts += 1;
        self.record(&Record::Fact(StoredFact {
            place,
            hit,
            stack,
            stack_cut,
            values,
            call,
            condition_error,
            returned,
            thrown,
        }))
    }

    /// Queues a chunk of encoded `TraceEvent`s. If they are malformed, a later call fails.
    pub fn chunk(&mut self, header: ChunkHeader, events: Vec<u8>) -> io::Result<()> {
        self.start_flush()?;
        self.thread.send_job(WriteJob::Chunk { header, events, functions: std::mem::take(&mut self.functions) })
    }

    /// It comes before the first chunk that has it.
    pub fn function(&mut self, id: usize, function: Arc<RecordedFunction>) -> io::Result<()> {
        self.functions.push((id, function.clone()));
        self.record(&Record::Function { id, function })
    }

    /// Returns the size of the replay, without the chunks that are still queued.
    pub fn bytes(&self) -> u64 {
        self.bytes + self.lines.len() as u64 + self.thread.get_chunk_bytes()
    }

    /// Queues the buffered records without waiting for them to be written. Fails if an earlier write has failed.
    pub fn start_flush(&mut self) -> io::Result<()> {
        self.bytes += self.lines.len() as u64;
        self.thread.send_job(WriteJob::Lines(std::mem::take(&mut self.lines)))
    }

    /// Blocks until all records are in the file.
    pub fn flush(&mut self) -> io::Result<()> {
        self.start_flush()?;
        self.thread.wait_until_idle()
    }

    /// Ends the replay. It is `complete` if its run neither broke nor was interrupted.
    pub fn seal(mut self, complete: bool) -> io::Result<()> {
        self.record(&Record::End { complete, facts: self.facts })?;
        self.flush()
    }

    fn place(&mut self, run: usize, fact: &Fact) -> io::Result<usize> {
        if let Some((number, known)) = self.places.get(&fact.place)
            && known.run == run
            && known.variables.iter().eq(fact.variables.keys())
            && known.watches.iter().eq(fact.watches.keys())
        {
            return Ok(*number);
        }
        let shared = || SharedPlace {
            run,
            at: fact.place.clone(),
            variables: fact.variables.keys().cloned().collect(),
            watches: fact.watches.keys().cloned().collect(),
        };
        self.record(&Record::Place(shared()))?;
        if self.places.len() >= REMEMBERED_PLACES {
            self.places.clear();
        }
        self.places.insert(fact.place.clone(), (self.place_count, shared()));
        self.place_count += 1;
        Ok(self.place_count - 1)
    }

    fn frame(&mut self, frame: &Arc<Frame>) -> io::Result<u32> {
        if let Some(&number) = self.frames.get(frame) {
            return Ok(number);
        }
        self.record(&Record::Frame(frame.clone()))?;
        if self.frames.len() >= REMEMBERED_FRAMES {
            self.frames.clear();
        }
        self.frames.insert(frame.clone(), self.frame_count);
        self.frame_count += 1;
        Ok(self.frame_count - 1)
    }

    /// Gives a value a record of its own the second time it is seen, and a reference from then on.
    fn share(&mut self, value: Value) -> io::Result<Value> {
        let json = value.json();
        if json.len() < SHARED_VALUE_BYTES {
            return Ok(value);
        }
        match self.values.get_mut(json) {
            Some(Some(reference)) => Ok(reference.clone()),
            Some(slot) => {
                let reference = Value::from_json(&format!("[{}]", self.value_count))?;
                *slot = Some(reference.clone());
                self.value_count += 1;
                self.record(&Record::Value(value))?;
                Ok(reference)
            }
            None => {
                if self.value_bytes > REMEMBERED_VALUE_BYTES {
                    self.values.clear();
                    self.value_bytes = 0;
                }
                self.value_bytes += json.len();
                self.values.insert(json.into(), None);
                Ok(value)
            }
        }
    }
}
