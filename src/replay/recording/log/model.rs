//! What an indexed log holds.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::facts::{FunctionPart, Mark, Site, TestContext, ValueRef, Variable};
use crate::replay::recording::chunk::Chunk;
use crate::replay::recording::snapshot::Snapshot;

/// An index into a log's entries.
pub type EventIndex = usize;

#[derive(Default)]
pub struct Log<'a> {
    /// Each stretch of entries that belong to one test.
    pub turns: Vec<(std::ops::Range<EventIndex>, &'a TestContext)>,
    pub entries: Vec<Entry<'a>>,
    pub calls: Vec<Activation<'a>>,
    /// The index of each call, by its number.
    pub numbered: FxHashMap<u64, usize>,
    pub places: Vec<LogSite<'a>>,
    /// The entries of that kind.
    pub throws: Vec<EventIndex>,
    /// Each comes just before the entry at its time.
    pub marks: Vec<(EventIndex, &'a TestContext, Mark)>,
    /// Each with its first entry, and the newest object of it and of those before it.
    pub(super) chunks: Vec<(&'a Chunk, EventIndex, u64)>,
    /// Something is missing just before each of these.
    pub(super) gaps: Vec<EventIndex>,
    /// By the address of their JSON.
    pub(super) snapshots: RefCell<FxHashMap<*const u8, Rc<Snapshot<'a>>>>,
    /// For each function, its variables in the order of their names.
    pub(super) sorted_variables: RefCell<FxHashMap<*const FunctionPart, Vec<&'a Variable>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    Start,
    Step,
    Read,
    Result,
    Branch,
    Write,
    Return,
    /// The next entry has a value that is thrown here, or that comes here through an `await` or a `finally`.
    Throw,
    Caught,
    Threw,
    Closed,
}

pub struct Entry<'a> {
    pub kind: EntryKind,
    /// Indexes into the log's calls and places.
    pub call: u32,
    pub place: u32,
    /// The time of its call's latest step, or else of that call's first entry.
    pub head: u32,
    /// The latest step of any call.
    pub after_step: u64,
    pub test: &'a TestContext,
    pub(super) value: Option<ValueRef<'a>>,
    pub(super) depth: u8,
    /// The frames below its own were looked at too.
    pub has_callers: bool,
    pub(super) chunk: u32,
    pub(super) frame: u32,
    /// Its event index within its chunk.
    pub(super) offset: u32,
}

/// A call, as far as the log has it.
pub struct Activation<'a> {
    pub number: u64,
    /// The place at which its function starts.
    pub function: usize,
    pub entries: Vec<EventIndex>,
    pub start: Option<EventIndex>,
    pub end: Option<EventIndex>,
    /// What settled the promise that it returned, if it is async: whether that was fulfilled, and with what.
    pub settled: Option<(bool, ObservedValue<'a>)>,
    /// The call that made it or set it going.
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    /// The line and column at which its parent was, if that was on the stack.
    pub called_at: Option<[u32; 2]>,
    /// No function of a library or built-in lay between the two.
    pub is_direct: bool,
}

/// A site. The loads of a file share theirs.
pub struct LogSite<'a> {
    pub site: Site,
    pub part: &'a FunctionPart,
    /// The entries at it.
    pub times: Vec<EventIndex>,
}

/// A value, and when it was looked at.
#[derive(Clone, Copy, Debug)]
pub struct ObservedValue<'a> {
    pub token: ValueRef<'a>,
    pub time: EventIndex,
    /// The levels of its members that were up to date then. Below 0, it may itself be out of date.
    pub depth: i32,
}
