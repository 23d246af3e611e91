//! Finds the processes that descend from a group, even those that have left it and lost their parent.
//!
//! Each inherits a random number as its limit on file locks, which Linux shows and does not enforce. Unlike a
//! variable, it survives an emptied environment. Other systems have no such limit, and there a mark finds nothing.

use nix::unistd::Pid;
use tokio::process::Command;

#[derive(Clone, Copy)]
pub(super) struct Mark(u64);

impl Mark {
    pub fn new() -> Self {
        // The generator is seeded from the clock, which two processes can read alike.
        Self(1 << 62 | u64::from(std::process::id()) << 32 | u64::from(fastrand::u32(..)))
    }

    /// A part of `/proc/PID/limits` that only a marked process has.
    pub fn text(self) -> String {
        format!(" {} ", self.0)
    }

    #[cfg(all(target_os = "linux", target_pointer_width = "64"))]
    pub fn put_on(self, command: &mut Command) {
        use nix::libc::{RLIM_INFINITY, RLIMIT_LOCKS, rlimit, setrlimit};
        let limit = rlimit { rlim_cur: self.0, rlim_max: RLIM_INFINITY };
        // SAFETY: `setrlimit` is one system call, which is safe between `fork` and `exec`.
        unsafe {
            command.pre_exec(move || {
                setrlimit(RLIMIT_LOCKS, &limit);
                Ok(())
            });
        }
    }

    #[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
    pub fn put_on(self, _command: &mut Command) {}

    /// The marked processes that are still running.
    pub fn bearers(self) -> Vec<Pid> {
        let text = self.text();
        super::procfs::running(|folder, _| {
            std::fs::read_to_string(folder.join("limits")).is_ok_and(|limits| limits.contains(&text))
        })
    }
}
