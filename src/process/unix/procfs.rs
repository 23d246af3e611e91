//! Which processes run, as Linux's `/proc` tells. On macOS none is found.

use std::fs::DirEntry;
use std::path::Path;

use nix::sys::signal::killpg;
use nix::unistd::Pid;

pub(super) fn group_is_alive(group: Pid) -> bool {
    killpg(group, None).is_ok() && (!Path::new("/proc/self").exists() || !running(|_, of| of == group).is_empty())
}

/// The processes that `is_wanted` takes, given their folder in `/proc` and their group. Zombies are left out:
/// one can still be signalled, and in a container there may be nobody to reap it.
pub(super) fn running(is_wanted: impl Fn(&Path, Pid) -> bool) -> Vec<Pid> {
    let number = |text: &str| text.parse().ok().map(Pid::from_raw);
    let wanted = |entry: DirEntry| {
        let id = number(entry.file_name().to_str()?)?;
        let stat = std::fs::read_to_string(entry.path().join("stat")).ok()?;
        let mut fields = stat.rsplit(')').next()?.split_whitespace();
        (!matches!(fields.next()?, "Z" | "X") && is_wanted(&entry.path(), number(fields.nth(1)?)?)).then_some(id)
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(wanted).collect()
}
