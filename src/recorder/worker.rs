//! Follows one worker: answers its requests, and reads its log.

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use tokio::task::yield_now;
use tokio::time::{Instant, sleep};

use super::hits::HitReader;
use super::log::LogReader;
use super::messages::{Message, Quota, Request, RuntimeSettings, WantedScripts};
use super::scripts::ForwardedRequest;
use super::shared::Shared;
use super::wire::{Decoder, WireRecord, get_record_size};
use crate::engine::{CheckedStop, Mode, RunState, SinkEvent, WorkerLost};
use crate::facts::EventKind;
use crate::process::{PIPE_CAPACITY, Pipes};
use crate::vitest::TestId;

/// The most that is read of the log before other workers have their turn.
const READ_BYTES: u64 = 1 << 20;
/// A worker makes many small writes, and waking for each would slow it. So the log is left to fill for
/// this long, unless the last read found this much.
const FILL_TIME: Duration = Duration::from_millis(3);
const BUSY_BYTES: usize = PIPE_CAPACITY / 2;
/// How long Vitest's word that a file has ended may come after its worker's end.
const REPORT_LAG: Duration = Duration::from_millis(500);

pub struct Worker<'a> {
    shared: &'a Shared,
    state: &'a RunState<'a>,
    file_index: usize,
    file: Option<TestId>,
    log: LogReader<'a>,
    hits: HitReader,
    decoder: Decoder,
    /// The start of a record whose end has not been read yet.
    unread: Vec<u8>,
    /// All steps from before the run was cut short have been read. Later ones would hide where a test hung.
    is_recording_closed: bool,
}

impl<'a> Worker<'a> {
    pub fn new(shared: &'a Shared, state: &'a RunState<'a>) -> Self {
        let number = shared.worker_count.replace(shared.worker_count.get() + 1);
        Self {
            shared,
            state,
            file_index: 0,
            file: None,
            log: LogReader::new(shared, state, number),
            hits: HitReader::default(),
            decoder: Decoder::default(),
            unread: Vec::new(),
            is_recording_closed: false,
        }
    }

    pub async fn follow(mut self, pipes: Pipes) -> anyhow::Result<()> {
        let outcome = self.serve(pipes).await;
        self.log.finish();
        let outcome = match outcome {
            Ok(()) if !self.has_finished().await => Err(WorkerLost::Died.into()),
            outcome => outcome,
        };
        outcome.inspect_err(|_| *self.state.broken_file.borrow_mut() = self.file.take())
    }

    /// Vitest ends a worker without a word to it, so only Vitest can say that it was done.
    async fn has_finished(&self) -> bool {
        let Some(TestId { file, project, .. }) = &self.file else { return true };
        let (key, deadline) = ((file.clone(), project.clone()), Instant::now() + REPORT_LAG);
        while !self.shared.ended_files.borrow().contains(&key) {
            if Instant::now() > deadline {
                return false;
            }
            sleep(FILL_TIME).await;
        }
        true
    }

    async fn serve(&mut self, pipes: Pipes) -> anyhow::Result<()> {
        let Pipes { requests, replies, log, placeholders } = pipes;
        let run = (self.state, self.shared.second_run.as_deref());
        let mut requests = self.shared.script_server.serve_worker(requests, replies, placeholders, run)?;
        while let Some(length) = self.read_log(&log)? {
            let pause = async { if length < BUSY_BYTES { sleep(FILL_TIME).await } else { yield_now().await } };
            tokio::select! {
                () = pause => {}
                Some(request) = requests.recv() => {
                    // All that was logged before the request comes first.
                    while let Some(1..) = self.read_log(&log)? {}
                    let ForwardedRequest { json, reply } = request?;
                    let _ = reply.send(self.answer(&json)?);
                }
            }
        }
        Ok(())
    }

    /// Takes in what the log has now, and says how many bytes that was. `None` at its end.
    fn read_log(&mut self, log: impl Read) -> anyhow::Result<Option<usize>> {
        let before = self.unread.len();
        let is_at_end = match log.take(READ_BYTES).read_to_end(&mut self.unread) {
            Ok(length) => length == 0,
            Err(error) if error.kind() == ErrorKind::WouldBlock => false,
            Err(error) => return Err(error.into()),
        };
        let length = self.unread.len() - before;
        self.shared.scripts.borrow_mut().receive_loaded(&self.shared.script_server, self.state.sink);
        self.process_records()?;
        self.is_recording_closed = self.state.is_cut_short.get();
        Ok((!is_at_end).then_some(length))
    }

    fn answer(&mut self, request: &str) -> anyhow::Result<String> {
        Ok(match serde_json::from_str(request).context("cannot read a request of the recorder")? {
            Request::Settings {} => serde_json::to_string(&self.settings())?,
            Request::Quotas(number) => serde_json::to_string(&self.quotas(number))?,
        })
    }

    fn settings(&self) -> RuntimeSettings<'a> {
        let stops = self.state.settings.stops;
        let hooked = self.state.runner_hooks().iter().map(|hook| hook.file.clone());
        let packages = stops.iter().filter_map(|stop| package_folder(stop.files.first()?));
        let records_all = self.state.settings.mode == Mode::Recording;
        let wanted = WantedScripts::new(hooked.chain(packages));
        RuntimeSettings {
            records_all,
            is_for_failures: self.shared.is_for_failures,
            wanted,
            update_snapshot: self.state.update_snapshot,
            secret: records_all.then(|| self.state.settings.workspace.derive("random bytes")),
            second_run: self.shared.second_run.as_deref(),
        }
    }

    fn quotas(&mut self, worker_id: Option<usize>) -> Vec<Quota> {
        let is_side_by_side = self.state.workers > 1;
        self.file_index = worker_id.filter(|&id| is_side_by_side && id < self.state.file_indices).unwrap_or(0);
        let tally = self.state.tally.borrow();
        self.log.set_run(tally.run(self.file_index));
        let quota = |(index, stop): (usize, &CheckedStop)| {
            let crate::facts::Quota { to_record, to_count } = tally.quota(index, self.file_index);
            Quota { depth: stop.request.depth, to_record, to_count, kind: stop.stop.kind }
        };
        self.state.settings.stops.iter().enumerate().map(quota).collect()
    }

    /// Removes all complete records from `unread`.
    fn process_records(&mut self) -> anyhow::Result<()> {
        let malformed = "cannot read a record of the recorder's log";
        let mut offset = 0;
        while let Some(size) = get_record_size(&self.unread[offset..]) {
            match self.decoder.decode_record(&self.unread[offset..offset + size]).context(malformed)? {
                WireRecord::Message(json) => {
                    let message = serde_json::from_str(json).context("cannot read a message of the recorder")?;
                    self.handle_message(message)?;
                }
                _ if self.is_recording_closed => {}
                record => self.log.add_record(record).context(malformed)?,
            }
            offset += size;
        }
        self.unread.drain(..offset);
        self.log.report_progress();
        Ok(())
    }

    fn handle_message(&mut self, message: Message) -> anyhow::Result<()> {
        match message {
            Message::File(file) => self.file = Some(file),
            Message::Running(tests) => self.state.tests_running(tests),
            Message::Timing(timing) => self.state.take_timing(timing),
            Message::Fact(hit) => {
                let fact = self.hits.fact(*hit, &self.shared.scripts.borrow(), self.state);
                self.state.fact(fact.context("the recorder sent a fact for an unknown place")?, self.file_index);
            }
            Message::Count(stop, count) => (0..count).for_each(|_| self.state.count(stop, self.file_index)),
            Message::Capped(stop) => self.state.sink.send(SinkEvent::Capped { stop }),
            Message::Answer(index, mut value) => {
                let plan = self.shared.second_run.as_ref().context("the recorder answered what was not asked")?;
                plan.answer(index, value.pop(), self.state.settings.redactor);
            }
            Message::Passed {} => self.shared.second_run.iter().for_each(|plan| plan.passed.cancel()),
            Message::Spawned(kind) => self.state.sink.send(SinkEvent::Spawned(kind)),
            Message::Notice(notice) => self.state.sink.log(EventKind::Notice, &notice),
            Message::Broke(problem) => bail!("the recorder failed: {problem}"),
        }
        Ok(())
    }
}

/// The folder of the dependency that a file lies in, or of its scope.
fn package_folder(file: &Path) -> Option<PathBuf> {
    file.ancestors().find(|above| above.parent().is_some_and(|parent| parent.ends_with("node_modules"))).map(Into::into)
}
