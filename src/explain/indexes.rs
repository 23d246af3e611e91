//! The lazily built indexes of a run, which keep the cost of one hop independent of the length of the log.

use std::cell::{OnceCell, RefCell};
use std::hash::Hash;
use std::ops::{Deref, Range};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::facts::ValueRef;
use crate::replay::recording::log::EventIndex;
use crate::source::flow::Cursor;

/// A map whose values are computed on first use.
pub struct Cache<K, V>(RefCell<FxHashMap<K, V>>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Eq + Hash, V: Clone> Cache<K, V> {
    /// `compute` may use this cache.
    pub fn get_or_compute(&self, key: K, compute: impl FnOnce() -> V) -> V {
        if let Some(value) = self.0.borrow().get(&key) {
            return value.clone();
        }
        let value = compute();
        self.0.borrow_mut().insert(key, value.clone());
        value
    }
}

/// Maps each key to an ascending list of indexes.
pub struct InvertedIndex<K>(FxHashMap<K, Vec<usize>>);

impl<K: Eq + Hash> InvertedIndex<K> {
    /// `entries` must be in ascending order of their indexes.
    pub fn new(entries: impl IntoIterator<Item = (K, usize)>) -> Self {
        let mut lists = FxHashMap::<_, Vec<_>>::default();
        entries.into_iter().for_each(|(key, index)| lists.entry(key).or_default().push(index));
        Self(lists)
    }

    /// Returns the indexes of `key` that are in `range`.
    pub fn get_range(&self, key: &K, range: Range<usize>) -> &[usize] {
        let list = self.0.get(key).map_or(&[][..], Vec::as_slice);
        let list = &list[..list.partition_point(|&index| index < range.end)];
        &list[list.partition_point(|&index| index < range.start)..]
    }
}

/// Selects among the calls that one expression made.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum CallFilter<'a> {
    All,
    /// No library or built-in function is between the expression and the call.
    Direct,
    /// The function starts at this site index.
    Function(usize),
    /// The call returned this value, or with `None` one that is not known.
    Returned(Option<ValueRef<'a>>),
}

/// Maps the id of a call expression and a filter to calls.
pub type CallIndex<'a> = InvertedIndex<(usize, CallFilter<'a>)>;

/// A list of calls, in the order in which they started.
pub enum CallList<'a> {
    Owned(Vec<usize>),
    Indexed { index: Rc<CallIndex<'a>>, key: (usize, CallFilter<'a>), range: Range<usize> },
}

impl Deref for CallList<'_> {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        match self {
            Self::Owned(calls) => calls,
            Self::Indexed { index, key, range } => index.get_range(key, range.clone()),
        }
    }
}

/// The writes to all instances of one variable. The inverted indexes list indexes into `writes`.
pub struct WriteIndex<'a> {
    /// The time of each write and the name that it assigns to, in order.
    pub writes: Vec<(EventIndex, Cursor<'a>)>,
    pub by_call: InvertedIndex<u32>,
    /// The key `None` has the writes whose value is not known.
    pub by_value: OnceCell<InvertedIndex<Option<ValueRef<'a>>>>,
    /// A statement that assigns to the variable ran, and its write was not logged.
    pub is_incomplete: bool,
    /// A function other than the declaring one assigns to it.
    pub is_written_by_closure: bool,
}

/// The mutations of one object in one chunk. It lists indexes into the uses of that object.
pub struct MutationIndex {
    /// Keyed by the hash of a tag. A collision only selects a mutation that has no effect.
    pub by_tag: InvertedIndex<u64>,
    /// The index of each `shift`. An item's *absolute index* is its index plus the number of earlier shifts.
    pub shifts: Vec<usize>,
    /// The index of each `push` at a known position, and the absolute index of its first item.
    pub pushes: Vec<(usize, usize)>,
    pub min_pushed_index: usize,
}
