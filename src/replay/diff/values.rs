//! Compares recorded values member by member.

use std::sync::LazyLock;

use indexmap::IndexMap;
use memchr::memmem::Finder;
use rustc_hash::FxBuildHasher;

use super::GapReason;
use super::bookkeeping::get_bookkeeping_filter;
use crate::facts::{Detail, Kind, Value};
use crate::replay::layout::{JsonStore, MemberKey, ShallowValue, ValueStore};

/// Deeper than any recording goes; it keeps a damaged file from overflowing the stack.
pub const MAX_DEPTH: usize = 200;

/// A member that differs. A side is `None` where the member does not exist.
#[derive(Clone, Debug, PartialEq)]
pub struct Change<V = Value> {
    pub path: String,
    pub left: Option<V>,
    pub right: Option<V>,
}

/// Compares pairs of values of `store`, and collects the results.
pub struct Comparison<'a, S: ValueStore = JsonStore> {
    pub store: &'a S,
    pub changes: Vec<Change<S::Handle>>,
    pub blind_spots: Vec<(String, GapReason)>,
    /// Returns true for a path to skip.
    pub ignore: Option<&'a dyn Fn(&str) -> bool>,
    /// Returns true for a value that is searched for blind spots even if both sides are equal.
    pub may_be_blind: fn(&S::Handle) -> bool,
    /// Treats items that have only moved, as after a `splice`, as unchanged.
    pub follows_items: bool,
}

impl Default for Comparison<'_> {
    fn default() -> Self {
        Self::new(&JsonStore)
    }
}

/// The reasons for which a value can have a blind spot.
pub const BLIND_REASONS: [GapReason; 3] = [GapReason::Cut, GapReason::Redacted, GapReason::Unavailable];

/// A set of [`BLIND_REASONS`], with the bit `1 << reason` for each.
pub type BlindMask = u8;

/// Returns the kinds of blind spot that the value `json` may have, without parsing it.
pub fn get_blind_mask(json: &str) -> BlindMask {
    static MARKERS: LazyLock<[Finder; 3]> =
        LazyLock::new(|| ["\"cut\"", "\"redacted\"", "\"unavailable\""].map(Finder::new));
    let markers = MARKERS.iter().zip(BLIND_REASONS);
    let found = markers.filter(|(marker, _)| json.starts_with('{') && marker.find(json.as_bytes()).is_some());
    found.fold(0, |mask, (_, reason)| mask | 1 << reason as u8)
}

pub fn may_be_blind(value: &Value) -> bool {
    get_blind_mask(value.json()) != 0
}

/// The innermost members that differ between two values, which both go by `name`.
pub fn changes(name: &str, left: Option<&Value>, right: Option<&Value>) -> Vec<Change> {
    let mut comparison = Comparison::default();
    comparison.compare(name, left, right);
    comparison.changes
}

impl<'a, S: ValueStore> Comparison<'a, S> {
    pub fn new(store: &'a S) -> Self {
        let (changes, blind_spots, ignore, follows_items) = Default::default();
        Self { store, changes, blind_spots, ignore, may_be_blind: |_| false, follows_items }
    }

    pub fn compare(&mut self, name: &str, left: Option<&S::Handle>, right: Option<&S::Handle>) {
        self.compare_nested(|| name.into(), left, right, 0);
    }

    fn compare_nested(
        &mut self,
        format_path: impl FnOnce() -> String,
        left: Option<&S::Handle>,
        right: Option<&S::Handle>,
        depth: usize,
    ) {
        if left == right && !left.is_some_and(self.may_be_blind) {
            return;
        }
        let path = format_path();
        if !self.ignore.is_some_and(|is_ignored| is_ignored(&path))
            && !left.zip(right).is_some_and(|(left, right)| self.compare_members(&path, left, right, depth))
        {
            self.changes.push(Change { path, left: left.cloned(), right: right.cloned() });
        }
    }

    /// Returns false if `left` and `right` differ as wholes, and not only in their members.
    fn compare_members(&mut self, path: &str, left: &S::Handle, right: &S::Handle, depth: usize) -> bool {
        let store = self.store;
        let (left, right) = match (store.open(left), store.open(right)) {
            (Some(left), Some(right)) => (left, right),
            (None, None) => {
                return left == right || store.get_number(left).is_some_and(|n| store.get_number(right) == Some(n));
            }
            (Some(value), None) | (None, Some(value)) => {
                self.note_blind(path, &value.head);
                return false;
            }
        };
        let (left_head, right_head) = (&*left.head, &*right.head);
        self.note_blind(path, left_head);
        self.note_blind(path, right_head);
        let [left_type, right_type] =
            [left_head, right_head].map(|head| (head.kind, &head.class, &head.name, head.calls));
        if left_type != right_type || !same_text(left_head, right_head) {
            return false;
        }
        if depth == MAX_DEPTH {
            self.blind_spots.push((path.into(), GapReason::Cut));
            return true;
        }
        match same_secrets(left_head, right_head) {
            Some(true) => {}
            Some(false) => return false,
            None => self.blind_spots.push((path.into(), GapReason::Redacted)),
        }
        let [is_left_partial, is_right_partial] = [left_head, right_head].map(|head| head.cut || is_opaque(head));
        let is_partial = is_left_partial || is_right_partial;
        let sizes_differ = get_size(&left).zip(get_size(&right)).is_some_and(|(left, right)| left != right);
        if sizes_differ && (left_head.kind == Kind::String || is_partial) {
            return false;
        }
        let splice = (self.follows_items && !is_partial).then(|| find_splice(path, &left, &right)).flatten();
        let [left, right] = [&left, &right].map(|value| index_members(value, splice.is_none()));
        self.changes.extend(splice.into_iter().flatten());
        for (key, &value) in left.iter().filter(|(key, _)| !is_right_partial || right.contains_key(*key)) {
            let format_path = || format!("{path}{}", key.format_step());
            self.compare_nested(format_path, Some(value), right.get(key).copied(), depth + 1);
        }
        for (key, &value) in right.iter().filter(|(key, _)| !is_left_partial && !left.contains_key(*key)) {
            self.compare_nested(|| format!("{path}{}", key.format_step()), None, Some(value), depth + 1);
        }
        true
    }

    fn note_blind(&mut self, path: &str, detail: &Detail) {
        let blind = match detail.kind {
            // A variable that waits for its declaration hides nothing.
            _ if detail.is_in_dead_zone() => return,
            Kind::Unavailable => GapReason::Unavailable,
            _ if is_opaque(detail) => GapReason::Redacted,
            _ if detail.cut => GapReason::Cut,
            _ => return,
        };
        if self.blind_spots.last().is_none_or(|last| (last.0.as_str(), last.1) != (path, blind)) {
            self.blind_spots.push((path.into(), blind));
        }
    }
}

/// The items that were taken out of a list or put into it, if nothing else about them changed.
fn find_splice<V: Clone + PartialEq>(
    path: &str,
    left: &ShallowValue<V>,
    right: &ShallowValue<V>,
) -> Option<Vec<Change<V>>> {
    left.layout.item_count.and(right.layout.item_count)?;
    let (left, right) = (&left.members[left.layout.get_item_range()], &right.members[right.layout.get_item_range()]);
    let is_removal = left.len() > right.len();
    let (longer, shorter) = if is_removal { (left, right) } else { (right, left) };
    let start = shorter.iter().zip(longer).take_while(|(a, b)| a == b).count();
    let end = start + longer.len() - shorter.len();
    let change = |index: usize| {
        let item = |is_there: bool| is_there.then(|| longer[index].clone());
        Change { path: format!("{path}[{index}]"), left: item(is_removal), right: item(!is_removal) }
    };
    (shorter[start..] == longer[end..]).then(|| (start..end).map(change).collect())
}

/// Whether something is hidden here that no fingerprint stands for.
fn is_opaque(detail: &Detail) -> bool {
    (detail.kind == Kind::Redacted || detail.redacted) && detail.fingerprint.is_none()
}

/// `None` if the fingerprints were made with different keys, as on two machines.
fn same_secrets(left: &Detail, right: &Detail) -> Option<bool> {
    let [Some(left), Some(right)] = [left, right].map(|detail| detail.fingerprint.as_ref()?.split_once('-')) else {
        return Some(true);
    };
    (left.0 == right.0).then_some(left.1 == right.1)
}

fn same_text(left: &Detail, right: &Detail) -> bool {
    let [a, b] = [left, right].map(|detail| detail.text.as_deref().unwrap_or_default());
    (a == b && left.escaped == right.escaped)
        || (left.is_text_cut() && b.starts_with(a))
        || (right.is_text_cut() && a.starts_with(b))
}

/// An object states its size only when it is truncated.
fn get_size<V: Clone>(ShallowValue { head, layout, .. }: &ShallowValue<V>) -> Option<u64> {
    let names = layout.field_names.as_ref().filter(|_| head.kind == Kind::Object && !head.cut && !head.redacted);
    head.length.or(names.map(|names| names.len() as u64))
}

/// Returns the members of `value` that are compared, by key.
fn index_members<'v, V: Clone>(
    value: &'v ShallowValue<V>,
    includes_items: bool,
) -> IndexMap<MemberKey<'v>, &'v V, FxBuildHasher> {
    let is_bookkeeping = get_bookkeeping_filter(value.head.class.as_deref(), value.layout.get_field_names());
    let mut members = IndexMap::with_capacity_and_hasher(value.members.len(), FxBuildHasher);
    let compared = value.layout.list_members().filter(|(key, _)| match key {
        MemberKey::Field(name) => !is_bookkeeping(name),
        MemberKey::Item(_) => includes_items,
        _ => true,
    });
    members.extend(compared.map(|(key, index)| (key, &value.members[index])));
    members
}
