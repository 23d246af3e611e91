//! Environment variables, whose names are case-blind on Windows.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::ffi::OsStr;

const NEEDED_EVERYWHERE: [&str; 20] = [
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "TMPDIR",
    "TMP",
    "TEMP",
    "TZ",
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_COLLATE",
    "LC_CTYPE",
    "LC_NUMERIC",
    "LC_TIME",
    "LD_LIBRARY_PATH",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
];
/// Without `SystemRoot`, for one, no socket opens.
const NEEDED_ON_WINDOWS: [&str; 16] = [
    "SystemRoot",
    "SystemDrive",
    "windir",
    "ComSpec",
    "PATHEXT",
    "OS",
    "PROCESSOR_ARCHITECTURE",
    "USERNAME",
    "USERDOMAIN",
    "USERPROFILE",
    "HOMEDRIVE",
    "HOMEPATH",
    "APPDATA",
    "LOCALAPPDATA",
    "ProgramData",
    "ProgramFiles",
];

/// Whether programs need this variable to start. None of these holds a credential.
pub fn is_needed_to_start(name: &OsStr) -> bool {
    let of_system = NEEDED_ON_WINDOWS.iter().filter(|_| cfg!(windows));
    NEEDED_EVERYWHERE.iter().chain(of_system).any(|needed| is_same_variable(name, needed))
}

pub fn is_same_variable(one: impl AsRef<OsStr>, other: impl AsRef<OsStr>) -> bool {
    if cfg!(windows) { one.as_ref().eq_ignore_ascii_case(other) } else { one.as_ref() == other.as_ref() }
}

/// The key of this variable in the map, as `Path` may be that of `PATH`. A new variable keeps its own spelling.
pub fn spelling_in<Name, Value>(variables: &BTreeMap<Name::Owned, Value>, name: &Name) -> Name::Owned
where
    Name: AsRef<OsStr> + ToOwned + ?Sized,
{
    let mut keys = variables.keys().map(Borrow::borrow).take_while(|_| cfg!(windows));
    keys.find(|key| is_same_variable(key, name)).unwrap_or(name).to_owned()
}
