//! The histories of an object's members.

use std::rc::Rc;

use super::model::Histories;
use super::sweep::{Reached, Sweep};
use crate::explain::origin::mutations::{Footprint, get_footprint};
use crate::explain::origin::query::{Key, Query, Selector, Subject};
use crate::explain::run::{Run, Use};
use crate::facts::{Kind, ValueRef};
use crate::replay::layout::MemberKey;
use crate::replay::recording::Snapshot;
use crate::replay::recording::log::{EntryKind, EventIndex, ObservedValue};

/// The number of members that are checked for one unit of work.
const MEMBERS_PER_WORK_UNIT: u64 = 8;

#[derive(Clone, Copy, PartialEq)]
struct Member<'s, 'a> {
    key: MemberKey<'s>,
    /// Its key, if it is the value of a map's entry.
    entry_key: Option<ValueRef<'a>>,
    value: ValueRef<'a>,
}

impl<'a> Sweep<'_, 'a> {
    /// Returns `None` if the budget ends first.
    pub fn follow_members(&mut self, reached: Reached) -> Option<Histories> {
        let (run, mut histories) = (self.chains.run, Histories::default());
        let (mut previous, mut footprints) = (None::<Rc<Snapshot>>, Vec::new());
        let changes = self.list_changes(reached);
        for changes in changes.chunk_by(|first, second| first.0 == second.0) {
            let (position, now) = self.moments[changes[0].0];
            let now = get_value_time(run, now);
            footprints.extend(changes.iter().filter_map(|(_, footprint)| footprint.as_ref()));
            let container = ObservedValue { token: ValueRef::Object(reached.object), time: now, depth: 1 };
            let Some(state) = run.log.snapshot(container) else { continue };
            let proxy = (state.kind == Kind::Proxy).then_some(reached.proxy.unwrap_or(reached.object));
            let mut previous_members = previous.iter().flat_map(|previous| list_members(previous));
            for (index, member) in (0..).zip(list_members(&state)) {
                run.spend(u64::from(index % MEMBERS_PER_WORK_UNIT == 0));
                let is_written = |footprint: &&Footprint<'a>| may_write(footprint, member, &state);
                if previous_members.next() == Some(member) && !footprints.iter().any(is_written) {
                    continue;
                }
                if self.is_spent() {
                    return None;
                }
                let value = Some(member.value).filter(|value| !value.is_hidden());
                let chain = value.and_then(|_| self.chains.follow(create_query(run, reached, state.kind, member, now)));
                let value = self.version_value(value, proxy);
                self.add_version(&mut histories, member.key.format_step().into(), position, chain, value);
            }
            drop(previous_members);
            footprints.clear();
            previous = Some(state);
        }
        Some(histories)
    }

    /// Returns the moments, by their index in the span, at which a member may have a new origin.
    ///
    /// Each has the footprint of a mutation, or `None` for a new version of the object.
    fn list_changes(&self, Reached { object, proxy }: Reached) -> Vec<(usize, Option<Footprint<'a>>)> {
        let run = self.chains.run;
        let (Some(&(_, first)), Some(&(_, last))) = (self.moments.first(), self.moments.last()) else {
            return Vec::new();
        };
        let (last, kind) = (get_value_time(run, last), run.log.kind(ValueRef::Object(object)));
        let versions = run.list_versions(object, first + 1..last + 1).map(|(time, _)| (time, None));
        let uses = proxy.into_iter().chain([object]);
        let uses = uses.flat_map(|object| run.uses_of(object, last).take_while(|mutation| mutation.end() > first));
        let mutations =
            uses.filter(Use::may_change).map(|mutation| (mutation.end(), Some(get_footprint(run, &mutation, kind))));
        let mut changes: Vec<_> = [(first, None)].into_iter().chain(versions).chain(mutations).collect();
        // Steps that were only counted may have written anything.
        let times = changes.iter().map(|&(time, _)| time).filter(|&time| run.log.has_gap(time, last));
        let mut gaps: Vec<_> =
            times.map(|time| self.moments.partition_point(|&(_, own)| !run.log.has_gap(time, own))).collect();
        gaps.dedup();
        for (time, _) in &mut changes {
            *time = self.moments.partition_point(|&(_, own)| get_value_time(run, own) < *time);
        }
        changes.extend(gaps.into_iter().map(|index| (index, Some(Footprint::AllMembers))));
        changes.retain(|(index, _)| *index < self.moments.len());
        changes.sort_by_key(|(index, _)| *index);
        changes
    }
}

/// Returns the entry that has the values of `moment`. A throw's value is in the entry after it.
fn get_value_time(run: &Run, moment: EventIndex) -> EventIndex {
    (moment + usize::from(run.kind(moment) == EntryKind::Throw)).min(run.log.entries.len() - 1)
}

/// Returns the query for `member` of an object of `kind`.
fn create_query<'a>(run: &Run<'a>, reached: Reached, kind: Kind, member: Member<'_, 'a>, now: EventIndex) -> Query<'a> {
    let (at, value) = (run.before(now), Some(member.value));
    let key = match (member.key, member.entry_key) {
        (_, Some(key)) => Key::Entry(key),
        (MemberKey::Item(_), _) if kind == Kind::Set => Key::Any,
        (MemberKey::Item(index), _) => Key::Name(index.to_string()),
        (MemberKey::Field(name), _) if kind != Kind::Proxy => Key::Name(name.into()),
        // Code does not read a map's key or a proxy's target as a member.
        _ => return Query { subject: Subject::Object, at, value, path: Vec::new() },
    };
    let container = ValueRef::Object(reached.proxy.unwrap_or(reached.object));
    Query {
        subject: Subject::Object,
        at,
        value: Some(container),
        path: vec![Selector { key, value, read_at: Some(now) }],
    }
}

/// Fields come first, so that adding an item or an entry moves no other member in the list.
fn list_members<'s, 'a>(state: &'s Snapshot<'a>) -> impl Iterator<Item = Member<'s, 'a>> {
    let create_member = |key, value| Member { key, entry_key: None, value };
    let fields = state.fields.iter().map(move |(name, &value)| create_member(MemberKey::Field(name), value));
    let items = state.items.iter().enumerate().map(move |(index, &value)| create_member(MemberKey::Item(index), value));
    let entries = state.entries.iter().enumerate().flat_map(move |(index, &(entry_key, value))| {
        let key = match entry_key {
            ValueRef::Json(json) if entry_key.is_scalar() => MemberKey::Entry(json),
            _ => MemberKey::EntryValue(index),
        };
        let object_key = entry_key.object().map(|_| create_member(MemberKey::EntryKey(index), entry_key));
        object_key.into_iter().chain([Member { key, entry_key: Some(entry_key), value }])
    });
    fields.chain(items).chain(entries)
}

/// Whether a mutation with `footprint` can be the origin of `member`, although its value is unchanged in `state`.
fn may_write<'a>(footprint: &Footprint<'a>, member: Member<'_, 'a>, state: &Snapshot<'a>) -> bool {
    let value = Some(member.value);
    match (footprint, member.key) {
        // The origin of a missing value names the latest mutation of its container.
        _ if member.value == ValueRef::UNDEFINED => true,
        (Footprint::Property { name: Some(name), .. }, MemberKey::Field(own)) => name == own,
        (Footprint::Property { name: Some(name), .. }, MemberKey::Item(index)) => name.parse() == Ok(index),
        (Footprint::SetEntry { key: Some(key), .. }, _) => member.entry_key == Some(*key),
        (Footprint::Property { value: written, .. } | Footprint::SetEntry { value: written, .. }, _) => {
            *written == value
        }
        (Footprint::Add(added), _) => *added == value,
        (Footprint::Push { count, .. }, MemberKey::Item(index)) => index + count >= state.length.unwrap_or_default(),
        (Footprint::Shift | Footprint::Clear | Footprint::AllMembers, _) => true,
        (Footprint::Push { .. } | Footprint::DeleteEntry(_) | Footprint::Pop | Footprint::Unknown, _) => false,
    }
}
