//! Reads a named pipe, as password managers mount `.env` files, and leaves its data for the next reader.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, OFlag, fcntl};

/// How long a writer may take to come back after it has served Vite.
const WAIT_FOR_WRITER: Duration = Duration::from_millis(300);
/// A writer that is there may be asking its user for consent.
const WAIT_FOR_DATA: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(2);

/// What the pipe holds. Its writer may write only once, so one later reader is served while the bytes are held.
pub fn borrow_fifo(path: PathBuf, max_bytes: u64) -> Arc<[u8]> {
    let bytes = Arc::<[u8]>::from(read(&path, max_bytes).unwrap_or_default());
    if !bytes.is_empty() {
        let bytes = Arc::downgrade(&bytes);
        thread::spawn(move || give_back(&path, &bytes));
    }
    bytes
}

fn read(path: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
    let mut pipe = File::options().read(true).custom_flags(OFlag::O_NONBLOCK.bits()).open(path)?.take(max_bytes);
    let (started, mut bytes) = (Instant::now(), Vec::new());
    loop {
        // A pipe with no writer is at its end, and one with a silent writer would block.
        let patience = match pipe.read_to_end(&mut bytes) {
            Ok(_) if !bytes.is_empty() => return Ok(bytes),
            Ok(_) => WAIT_FOR_WRITER,
            Err(_) => WAIT_FOR_DATA,
        };
        if started.elapsed() > patience {
            return Ok(bytes);
        }
        thread::sleep(POLL);
    }
}

fn give_back(path: &Path, bytes: &Weak<[u8]>) -> io::Result<()> {
    while let Some(bytes) = bytes.upgrade() {
        // This fails until there is a reader.
        if let Ok(mut pipe) = File::options().write(true).custom_flags(OFlag::O_NONBLOCK.bits()).open(path) {
            fcntl(&pipe, FcntlArg::F_SETFL(OFlag::empty()))?;
            // The pipe's own writer may serve this reader too. Two copies read as one, if no two lines are joined.
            let gap = if bytes.ends_with(b"\n") { "" } else { "\n" }.as_bytes();
            return pipe.write_all(&[gap, &bytes, gap].concat());
        }
        drop(bytes);
        thread::sleep(POLL);
    }
    Ok(())
}
