//! The thread that indexes and compresses a replay's chunks, and writes all of its lines in order.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;

use super::recording::create_chunk_record;
use crate::facts::{ChunkHeader, RecordedFunction};

/// `send_job` blocks while this many jobs are queued, which bounds the memory.
const QUEUE_CAPACITY: usize = 16;

pub enum WriteJob {
    Lines(Vec<u8>),
    /// `functions` are those that were added since the previous chunk.
    Chunk {
        header: ChunkHeader,
        events: Vec<u8>,
        functions: Vec<(usize, Arc<RecordedFunction>)>,
    },
    /// Is answered once all earlier jobs are written.
    Barrier(SyncSender<()>),
}

pub struct WriterThread {
    /// `None` once the thread has been joined.
    running: Option<(SyncSender<WriteJob>, JoinHandle<io::Result<()>>)>,
    chunk_bytes: Arc<AtomicU64>,
}

impl WriterThread {
    pub fn spawn(file: File) -> io::Result<Self> {
        let ((sender, jobs), chunk_bytes) = (sync_channel(QUEUE_CAPACITY), Arc::default());
        let counter = Arc::clone(&chunk_bytes);
        let thread = std::thread::Builder::new().name("replay writer".into());
        Ok(Self { running: Some((sender, thread.spawn(move || run_jobs(file, &jobs, &counter))?)), chunk_bytes })
    }

    /// Queues `job`. Returns the error of an earlier job, after which nothing is written.
    pub fn send_job(&mut self, job: WriteJob) -> io::Result<()> {
        match &self.running {
            Some((sender, _)) if sender.send(job).is_ok() => Ok(()),
            _ => Err(self.take_error()),
        }
    }

    /// Blocks until all queued jobs are written.
    pub fn wait_until_idle(&mut self) -> io::Result<()> {
        let (sender, receiver) = sync_channel(1);
        self.send_job(WriteJob::Barrier(sender))?;
        receiver.recv().map_err(|_| self.take_error())
    }

    /// Returns the size of the chunk records that have been written.
    pub fn get_chunk_bytes(&self) -> u64 {
        self.chunk_bytes.load(Ordering::Relaxed)
    }

    fn take_error(&mut self) -> io::Error {
        self.join().unwrap_or_else(|| io::Error::other("the writer thread has stopped"))
    }

    /// Lets the thread finish its queue, and returns its error.
    fn join(&mut self) -> Option<io::Error> {
        let (sender, thread) = self.running.take()?;
        drop(sender);
        thread.join().ok()?.err()
    }
}

impl Drop for WriterThread {
    fn drop(&mut self) {
        self.join();
    }
}

fn run_jobs(mut file: File, jobs: &Receiver<WriteJob>, chunk_bytes: &AtomicU64) -> io::Result<()> {
    let mut function_table = BTreeMap::new();
    for job in jobs {
        match job {
            WriteJob::Lines(lines) => file.write_all(&lines)?,
            WriteJob::Chunk { header, events, functions } => {
                function_table.extend(functions);
                let mut line = serde_json::to_vec(&create_chunk_record(header, &events, &function_table)?)?;
                line.push(b'\n');
                chunk_bytes.fetch_add(line.len() as u64, Ordering::Relaxed);
                file.write_all(&line)?;
            }
            WriteJob::Barrier(sender) => sender.send(()).unwrap_or_default(),
        }
    }
    Ok(())
}
