//! A job object, whose processes Windows kills when its last handle closes, however this process dies.

use std::fs::{self, File};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::Once;

use process_wrap::tokio::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};
use tokio::process::Command;
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use super::files::owner_of;
use crate::process::scratch::remove_leftovers;

/// A file in a scratch folder, which no one else can open while its owner lives.
const IN_USE: &str = "vitrace-in-use";

pub struct Tree {
    job: Option<Box<dyn ChildWrapper>>,
    _in_use: File,
}

impl Tree {
    pub fn new(scratch: &Path) -> io::Result<Self> {
        let in_use = File::options().write(true).create_new(true).share_mode(0).open(scratch.join(IN_USE))?;
        static SWEPT: Once = Once::new();
        SWEPT.call_once(|| remove_abandoned_beside(scratch));
        Ok(Self { job: None, _in_use: in_use })
    }

    pub fn spawn(&mut self, command: Command) -> io::Result<()> {
        // With a console of its own, it gets none of the user's Ctrl-C, and opens no window under an editor.
        self.job = Some(
            CommandWrap::from(command)
                .wrap(CreationFlags(CREATE_NO_WINDOW))
                .wrap(KillOnDrop)
                .wrap(JobObject)
                .spawn()?,
        );
        Ok(())
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        // The job's own `wait` is for all of its processes.
        self.job.as_mut().ok_or(io::ErrorKind::NotFound)?.inner_mut().wait().await
    }

    /// Windows has no signal that asks.
    pub fn ask_to_end(&self) -> bool {
        false
    }

    /// Returns whether any process is still alive.
    pub fn kill(&mut self) -> io::Result<bool> {
        let Some(job) = &mut self.job else { return Ok(false) };
        job.start_kill()?;
        Ok(job.try_wait()?.is_none())
    }

    /// Kills without waiting.
    pub fn abandon(&mut self) {
        self.job = None;
    }
}

/// Deletes the scratch folders of runs that were killed, since no watchdog does that here. Another user's folder
/// could name any file as a leftover, so it is passed over.
fn remove_abandoned_beside(scratch: &Path) {
    let Ok(owner) = owner_of(scratch) else { return };
    for entry in scratch.parent().into_iter().flat_map(Path::read_dir).flatten().flatten() {
        let folder = entry.path();
        if entry.file_name().as_encoded_bytes().starts_with(b"vitrace-")
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && owner_of(&folder).is_ok_and(|its| its == owner)
            && File::open(folder.join(IN_USE)).is_ok()
        {
            remove_leftovers(&folder);
            let _ = fs::remove_dir_all(folder);
        }
    }
}
