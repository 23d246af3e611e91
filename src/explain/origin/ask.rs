//! Finds the value that a user names at a step.

use super::query::{Key, Query, Selector, Subject};
use crate::explain::run::{At, Run};
use crate::facts::ValueRef;
use crate::facts::{Kind, RETURNED, Refusal, THROWN, collapse_whitespace};
use crate::replay::query::{not_found, past, path_below, some_of};
use crate::replay::recording::log::{EntryKind, EventIndex, ObservedValue};
use crate::source::flow::{Cursor, Syntax};

impl<'a> Run<'a> {
    /// `path` starts with a variable of a call or of its callers, an expression of its statement, `return` or `throw`.
    pub fn ask(
        &self,
        path: &str,
        call: u64,
        now: EventIndex,
    ) -> Result<(Query<'a>, Option<ObservedValue<'a>>), Refusal> {
        let entries = self.log.numbered.get(&call).map_or(&[][..], |&call| &self.log.calls[call].entries);
        let latest = entries[..entries.partition_point(|&time| time <= now)].last();
        let head = self.before(*latest.ok_or_else(|| not_found("No step of this call was kept.".into()))?).head;
        let frames = std::iter::successors(Some(head), |&head| Some(self.find_caller(self.log.call(head))?.head));
        let own = self.roots(head).into_iter().chain(self.outcomes(head, now));
        let roots: Vec<_> = own.chain(frames.take(64).flat_map(|frame| self.variables(frame, now))).collect();
        let path = collapse_whitespace(path);
        let fitting = roots
            .iter()
            .filter_map(|(name, query, seen)| Some((path_below(&path, &collapse_whitespace(name))?, query, *seen)));
        let (mut rest, query, mut seen) = fitting.min_by_key(|(rest, ..)| rest.len()).ok_or_else(|| {
            let mut names: Vec<_> =
                roots.iter().map(|(name, ..)| collapse_whitespace(name)).filter(|name| name.len() < 40).collect();
            names.sort();
            names.dedup();
            not_found(format!("Nothing at this step starts `{path}`. It has: {}.", some_of(names.into_iter())))
        })?;
        let mut query = query.clone();
        while !rest.is_empty() {
            let parent = &path[..path.len() - rest.len()];
            let missing = |problem: &str| not_found(format!("There is no `{path}`: `{parent}` {problem}."));
            let mut holder = seen.ok_or_else(|| missing("has no value"))?;
            let ValueRef::Object(_) = holder.token else {
                return Err(missing(&format!("is {}", self.log.value(holder).preview(80))));
            };
            if path_below(rest, ".target").is_none() {
                holder = self.log.unwrapped(holder);
            }
            let unrecorded =
                || missing("was recorded without that member. Ask at a step where it is nearer to a variable");
            let (key, value, after) = self.member_named(holder, rest).ok_or_else(unrecorded)?;
            let read_at = Some(
                query.path.first().and_then(|selector| selector.read_at).unwrap_or(query.at.until.max(holder.time)),
            );
            query.path.insert(0, Selector { key, value: get_comparable(value), read_at });
            (rest, seen) = (after, Some(ObservedValue { token: value, depth: holder.depth - 1, ..holder }));
        }
        Ok((query, seen))
    }

    /// The member that a path starts with, its value, and the rest of the path.
    fn member_named<'p>(&self, holder: ObservedValue<'a>, path: &'p str) -> Option<(Key<'a>, ValueRef<'a>, &'p str)> {
        let snapshot = self.log.snapshot(holder).filter(|_| holder.depth > 0)?;
        let keys = (0..snapshot.items.len())
            .map(|index| if snapshot.kind == Kind::Set { Key::Any } else { Key::Name(index.to_string()) });
        let entries = snapshot.entries.iter().map(|&(key, entry)| (Key::Entry(key), entry));
        let fields = snapshot.fields.iter().map(|(name, &field)| (Key::Name(name.to_string()), field));
        let own = keys.zip(snapshot.items.iter().copied()).chain(entries).chain(fields);
        let members = self.log.value(ObservedValue { depth: 1, ..holder }).members();
        let found = own.zip(members).find_map(|((key, value), member)| Some((key, value, past(path, &member)?)));
        found.filter(|(_, value, _)| is_displayable(*value)).or_else(|| {
            let name = path.strip_prefix('.').or_else(|| path.strip_prefix('[')?.strip_suffix(']'))?;
            let is_last = !name.is_empty() && !name.contains(['.', '[']) && snapshot.get(name).is_none();
            let key = match snapshot.kind {
                Kind::Map if path.starts_with('[') => Key::Entry(ValueRef::Json(self.kept(name))),
                _ => Key::Name(name.trim_matches(['"', '\'']).into()),
            };
            let value = match (name, snapshot.length) {
                ("length" | "size", Some(length)) => ValueRef::Json(self.kept(&length.to_string())),
                _ if snapshot.cut => return None,
                _ => ValueRef::UNDEFINED,
            };
            is_last.then_some((key, value, ""))
        })
    }

    /// The expressions that the statement evaluates, but for plain variables.
    fn roots(&self, head: EventIndex) -> Vec<(&'a str, Query<'a>, Option<ObservedValue<'a>>)> {
        let whole = self.whole(head);
        let logged = self
            .log
            .get_step_events(head)
            .iter()
            .take(500)
            .filter(|&&time| matches!(self.kind(time), EntryKind::Read | EntryKind::Result | EntryKind::Branch));
        let logged = logged.filter_map(|&time| Some((self.node(time)?, At { head, until: time + 1 })));
        let is_read = |node: &Cursor<'a>| match node.parent().syntax() {
            &Syntax::Assignment { target, is_copy: true, .. } => node.to(target) != *node,
            _ => true,
        };
        let written = self.node(head).into_iter().flat_map(Cursor::own_code).filter(is_read).map(|node| (node, whole));
        let root = |(node, at): (Cursor<'a>, At)| {
            let is_variable = node.symbol().is_some()
                && self.log.get_variable_value(head, node.text(), head).is_some_and(|seen| is_displayable(seen.token));
            let seen = self.surely_seen(node, at).or_else(|| self.find_redacted(node, at));
            let seen = seen.filter(|_| !is_variable && self.may_have_run(node, at))?;
            Some((
                node.text(),
                Query { value: get_comparable(seen.token), ..Query::new(node, self.moment_of(node, at)) },
                Some(seen),
            ))
        };
        logged.chain(written).filter_map(root).collect()
    }

    pub(super) fn outcomes(
        &self,
        head: EventIndex,
        now: EventIndex,
    ) -> Option<(&'a str, Query<'a>, Option<ObservedValue<'a>>)> {
        // A throw's value is in the entry after it.
        let end = if self.kind(now) == EntryKind::Throw { now + 1 } else { self.log.call(head).end? };
        let (seen, at) = (self.log.get_entry_value(end).filter(|seen| is_displayable(seen.token))?, self.before(end));
        let (name, subject) = match self.kind(end) {
            EntryKind::Return => (RETURNED, Subject::Result(self.log.entries[head].call as usize)),
            _ => (THROWN, Subject::Object),
        };
        Some((
            name,
            Query { subject, at: At { until: end + 1, ..at }, value: get_comparable(seen.token), path: Vec::new() },
            Some(seen),
        ))
    }

    /// Those of the frame whose latest step is `frame`, at the step `now`.
    fn variables(
        &self,
        frame: EventIndex,
        now: EventIndex,
    ) -> impl Iterator<Item = (&'a str, Query<'a>, Option<ObservedValue<'a>>)> {
        self.log.place(frame).part.variables.iter().filter_map(move |variable| {
            // At its call's return, the statement's own block may be over.
            let is_own = self.log.entries[now].call == self.log.entries[frame].call;
            let get_value = |head, time| {
                self.log.get_variable_value(head, &variable.name, time).filter(|seen| is_displayable(seen.token))
            };
            let fresh = get_value(if is_own { now } else { frame }, now);
            let seen = fresh.or_else(|| get_value(frame, frame).filter(|_| !is_own))?;
            let subject = match &*variable.name {
                "this" => Subject::Object,
                name => Subject::Variable(self.variable_named(name, frame)?),
            };
            let at = At { head: frame, until: now };
            let seen = if frame != now && self.log.snapshot(ObservedValue { time: now, ..seen }).is_some() {
                ObservedValue { time: now, ..seen }
            } else {
                seen
            };
            Some((
                &*variable.name,
                Query { subject, at, value: get_comparable(seen.token), path: Vec::new() },
                Some(seen),
            ))
        })
    }
}

fn is_displayable(token: ValueRef) -> bool {
    token.is_redacted() || !token.is_hidden()
}

/// Returns `None` for a redacted `token`, since different values can have the same redacted form.
fn get_comparable(token: ValueRef<'_>) -> Option<ValueRef<'_>> {
    Some(token).filter(|token| !token.is_redacted())
}
