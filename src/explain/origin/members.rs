//! Follows a value from a member of an object to the statement that put it there.

use std::rc::Rc;

use super::mutations::{MemberSearch, get_array_end, search_mutations};
use super::query::{Hop, Key, Note, Query, Subject};
use crate::explain::run::{At, Declarations, Role, Run, Use};
use crate::facts::Kind;
use crate::facts::ValueRef;
use crate::replay::recording::Snapshot;
use crate::replay::recording::log::{EntryKind, EventIndex, FirstAppearance, ObservedValue};
use crate::source::flow::{Cursor, Syntax, Tree};

fn position_of<'a>(holder: &Snapshot<'a>, value: ValueRef<'a>) -> Vec<Key<'a>> {
    let items = holder.items.iter().enumerate().map(|(index, item)| (Key::Name(index.to_string()), *item));
    let fields = holder.fields.iter().map(|(name, field)| (Key::Name(name.to_string()), *field));
    let entries = holder.entries.iter().map(|&(key, entry)| (Key::Entry(key), entry));
    items.chain(fields).chain(entries).filter(|(_, member)| *member == value).map(|(key, _)| key).collect()
}

fn member_at<'a>(holder: &Snapshot<'a>, key: &Key<'a>) -> Option<ValueRef<'a>> {
    match key {
        Key::Name(name) => holder.get(name),
        Key::Entry(key) => holder.entry(*key),
        _ => None,
    }
}

impl<'a> Run<'a> {
    /// The query's subject is `object`, and its member was read at `until`.
    pub(super) fn back_from_member(&self, object: u64, until: EventIndex, query: &Query<'a>) -> Option<Hop<'a>> {
        let holder =
            ObservedValue { token: ValueRef::Object(object), time: until.min(self.log.entries.len() - 1), depth: 1 };
        let (kind, part) = (self.log.kind(holder.token), query.part());
        let (has_moved, is_unsure, latest_other, latest_unknown) = Default::default();
        let (key, value) = (query.key()?.clone(), part.value);
        let mut search = MemberSearch { object, kind, key, value, has_moved, is_unsure, latest_other, latest_unknown };
        let state = self.log.snapshot(holder);
        if let (Key::Any, Some(state), Some(value), false) = (&search.key, &state, part.value, kind == Some(Kind::Set))
        {
            let mut positions = position_of(state, value).into_iter();
            search.key = positions.next().unwrap_or(Key::Any);
            search.is_unsure = positions.next().is_some();
        }
        let found = search_mutations(self, &mut search, until, |search, change| {
            let was_unsure = search.is_unsure || self.log.has_gap(change.end(), until);
            let latest = match self.effect_on(search, change, &part) {
                Effect::Gave(hop) => return Some(Some(hop.inferred(was_unsure))),
                Effect::Overwritten => return Some(self.changed_outside(search, &part, change.end()..until)),
                Effect::Unknown => &mut search.latest_unknown,
                Effect::Other => &mut search.latest_other,
            };
            latest.get_or_insert(*change);
            None
        });
        if let Some(hop) = found {
            return hop;
        }
        let get_member = |state: &Snapshot<'a>| member_at(state, &search.key).filter(|token| !token.is_hidden());
        let current = state.as_deref().and_then(get_member);
        if current.is_some() && current == value && !search.has_moved {
            let is_constructed =
                matches!(self.find_first_appearance(object), Some(FirstAppearance::Variable(_, "this")))
                    || state.as_ref().is_some_and(|state| {
                        state.kind == Kind::Object && state.class.as_ref().is_some_and(|class| class != "Object")
                    });
            // A constructor gives fields their first values with no assignment.
            let is_set =
                |state: &Snapshot<'a>| member_at(state, &search.key).is_some_and(|token| token != ValueRef::UNDEFINED);
            let first = self.list_versions(object, 0..until + 1).find(|(_, state)| !is_constructed || is_set(state));
            if let Some((time, first)) = first
                && get_member(&first).map_or(!first.cut, |initial| Some(initial) != current)
            {
                return self.changed_outside(&search, &part, time..until);
            }
        }
        if kind == Some(Kind::Proxy)
            && let Some(target) = state.and_then(|proxy| proxy.get("target"))
        {
            return Some(Hop::to(Query { subject: Subject::Object, value: Some(target), ..query.clone() }));
        }
        let mut unchanged = query.clone();
        unchanged
            .path
            .last_mut()
            .into_iter()
            .for_each(|selector| (selector.key, selector.read_at) = (search.key.clone(), None));
        let made = self.first_seen(object, &unchanged).unwrap_or(unchanged);
        let hop = Hop::to(made).inferred(search.is_unsure);
        Some(match search.latest_other.or(search.latest_unknown).filter(|_| part.value == Some(ValueRef::UNDEFINED)) {
            Some(Use { node, at, .. }) => {
                hop.through(node.whole_change(), &Query { at, ..part }).noting(Note::LastChanged)
            }
            None => hop,
        })
    }

    fn effect_on(&self, search: &mut MemberSearch<'a>, change: &Use<'a>, part: &Query<'a>) -> Effect<'a> {
        let part = Query { at: change.at, ..part.clone() };
        let is_length = search.key == Key::Name("length".into()) && search.kind == Some(Kind::Array);
        let is_size = search.key == Key::Name("size".into()) && matches!(search.kind, Some(Kind::Map | Kind::Set));
        if (is_length || is_size)
            && !matches!(change.role, Role::Argument(_))
            && !matches!(change.method(), Some("sort" | "reverse"))
        {
            return Effect::Gave(Hop::end(change.node.whole_change(), change.at).noting(Note::LastChanged));
        }
        let items: Vec<_> = change.node.items().collect();
        let is_key = |name: Option<String>, search: &MemberSearch| name.map(|name| search.key == Key::Name(name));
        let named = |index: usize| self.token_of(*items.get(index)?, change.at)?.as_key();
        let gave = |item: Cursor<'a>| match part.agrees(self.sure_token(item, change.at)) {
            true => Effect::Gave(Hop::to(part.of(item)).through(change.node, &part)),
            false => Effect::Overwritten,
        };
        match (change.role, change.method().or(change.node.global_callee())) {
            (Role::Assigned | Role::Deleted, _) if let Syntax::Member { key, .. } = change.node.syntax() => {
                let fits = part.value.is_some() && change.written == part.value;
                let is_hit =
                    is_key(self.key_name(change.node, key, change.at), search).filter(|_| search.key != Key::Any);
                match is_hit {
                    Some(true) if change.role == Role::Deleted => {
                        Effect::Gave(Hop::end(change.node.parent(), change.at))
                    }
                    Some(true) if !part.agrees(change.written) => Effect::Overwritten,
                    Some(false) => Effect::Other,
                    None if !fits => Effect::Other,
                    _ => Effect::Gave(
                        Hop::to(part.from(Subject::Target(change.node), change.at)).inferred(is_hit.is_none()),
                    ),
                }
            }
            (Role::Receiver, Some("set")) if let (Key::Entry(wanted), [key, value, ..]) = (&search.key, &items[..]) => {
                match self.token_of(*key, change.at) {
                    Some(key) if key == *wanted => gave(*value),
                    None if part.value.is_some() && self.token_of(*value, change.at) == part.value => {
                        gave(*value).inferred()
                    }
                    _ => Effect::Other,
                }
            }
            (Role::Receiver, Some(method @ ("delete" | "clear"))) if let Key::Entry(wanted) = search.key => {
                let is_hit =
                    method == "clear" || items.first().and_then(|&key| self.token_of(key, change.at)) == Some(wanted);
                if is_hit && part.value == Some(ValueRef::UNDEFINED) {
                    Effect::Gave(Hop::end(change.node, change.at))
                } else {
                    Effect::Other
                }
            }
            (Role::Receiver, Some("add" | "set"))
                if search.key == Key::Any
                    && let Some(&last) = items.last() =>
            {
                if part.value.is_some() && self.token_of(last, change.at) == part.value {
                    gave(last)
                } else {
                    Effect::Other
                }
            }
            (Role::Receiver, Some(method)) if search.kind == Some(Kind::Array) => {
                self.array_effect(search, change, method, &part)
            }
            (Role::Argument(0), Some("Object.assign")) => {
                self.back_from_assign(change.node, &items[1..], &search.key, &part).map_or(Effect::Other, Effect::Gave)
            }
            (
                Role::Argument(0),
                Some(setter @ ("Reflect.set" | "Object.defineProperty" | "Reflect.defineProperty")),
            ) => match items.get(2).filter(|_| is_key(named(1), search) == Some(true)) {
                Some(&value) if setter == "Reflect.set" => gave(value),
                Some(&descriptor) => Effect::Gave(
                    Hop::to(part.member_of(descriptor, Key::Name("value".into()))).through(change.node, &part),
                ),
                None => Effect::Other,
            },
            _ => Effect::Unknown,
        }
    }

    fn array_effect(
        &self,
        search: &mut MemberSearch<'a>,
        change: &Use<'a>,
        method: &str,
        part: &Query<'a>,
    ) -> Effect<'a> {
        let items: Vec<_> = change.node.items().collect();
        let (length, pushed) = get_array_end(self, change);
        let number = |index: usize| self.sure_token(*items.get(index)?, change.at)?.as_index();
        // Each is a splice: where it starts, how many items it takes out, and those that it puts in.
        let (start, removed, added) = match method {
            "push" => (length, Some(0), &items[..]),
            "pop" => return Effect::Other,
            "unshift" => (Some(0), Some(0), &items[..]),
            "shift" => (Some(0), Some(1), &[][..]),
            "splice" => {
                (number(0), if items.len() == 1 { length } else { number(1) }, items.get(2..).unwrap_or_default())
            }
            "fill" => (None, None, &items[..items.len().min(1)]),
            "sort" | "reverse" | "copyWithin" => (None, None, &[][..]),
            _ => return Effect::Unknown,
        };
        let index = match &search.key {
            Key::Name(name) if let Ok(index) = name.parse::<usize>() => Some(index),
            Key::Any => None,
            _ => return Effect::Other,
        };
        let gave = |found, is_inferred| Effect::Gave(Hop::to(found).through(change.node, part).inferred(is_inferred));
        if let (Some(index), Some(start), Some(removed)) = (index, start, removed) {
            let Some(offset) = index.checked_sub(start) else { return Effect::Other };
            match self.item_at(added, offset, part) {
                Some((item, found, is_inferred))
                    if item.spread().is_some() || part.agrees(self.sure_token(item, change.at)) =>
                {
                    return gave(found, is_inferred);
                }
                None if method == "push" && part.value == Some(ValueRef::UNDEFINED) => return Effect::Other,
                None if method != "push" && added.iter().all(|item| item.spread().is_none()) => {
                    (search.key, search.has_moved) =
                        (Key::Name((index - added.len()).saturating_add(removed).to_string()), true);
                    return Effect::Other;
                }
                _ => {}
            }
        }
        // From here on only its value tells where it is.
        (search.key, search.has_moved) = (Key::Any, true);
        let is_plain = !matches!(part.value, Some(ValueRef::Object(_)));
        search.is_unsure |= is_plain;
        match (self.item_by_value(added, part), added) {
            (Some((_, found)), _) => gave(found, is_plain),
            (None, [only]) if method == "push" && pushed.is_some() && pushed == part.value => {
                gave(part.of(*only), is_plain)
            }
            _ => Effect::Other,
        }
    }

    /// No statement of the workspace wrote the value, so it came between two looks at its holder.
    fn changed_outside(
        &self,
        search: &MemberSearch<'a>,
        part: &Query<'a>,
        times: std::ops::Range<EventIndex>,
    ) -> Option<Hop<'a>> {
        let versions = self.list_versions(search.object, times.start..times.end + 1).rev();
        let since =
            versions.take_while(|(_, state)| member_at(state, &search.key) == part.value).last().map(|(time, _)| time);
        let is_in_time = |one: &Use| since.is_none_or(|since| one.end() <= since);
        let earlier = || {
            self.uses_of(search.object, since?)
                .find(Use::may_change)
                .filter(|one| one.end() > times.start && one.node.callee().is_some())
        };
        let (node, at) = match search.latest_unknown.filter(is_in_time).or_else(earlier) {
            Some(change) => (change.node, change.at),
            None => {
                let head = (times.start..since?).rfind(|&time| self.kind(time) == EntryKind::Step)?;
                (self.node(head)?, self.whole(head))
            }
        };
        let hop = self.by_identity(node, &Query { at, ..part.clone() });
        Some(hop.noting_if_last(Note::ChangedOutside).inferred(true))
    }

    /// Lists the versions of `object` whose next entry is in `times`, each with the time of that entry.
    pub(super) fn list_versions(
        &self,
        object: u64,
        times: std::ops::Range<EventIndex>,
    ) -> impl DoubleEndedIterator<Item = (EventIndex, Rc<Snapshot<'a>>)> {
        let versions = self.versions.get_or_compute(object, || self.log.versions(object).collect());
        let [start, end] = [times.start, times.end].map(|limit| versions.partition_point(|&(time, _)| time < limit));
        (start..end)
            .inspect(|_| self.spend(1))
            .map(move |index| (versions[index].0, self.log.parsed(versions[index].1)))
    }

    fn find_first_appearance(&self, object: u64) -> Option<FirstAppearance<'a>> {
        self.first_appearances.get_or_compute(object, || self.log.first_appearance(object))
    }

    /// The same query, of the place where its subject was first seen.
    fn first_seen(&self, object: u64, query: &Query<'a>) -> Option<Query<'a>> {
        let query = Query { value: Some(ValueRef::Object(object)), ..query.clone() };
        Some(match self.find_first_appearance(object)? {
            FirstAppearance::Value(time) => {
                let subject =
                    match self.kind(time) {
                        EntryKind::Write => Subject::Target(self.node(time)?),
                        EntryKind::Return => Subject::Result(self.log.entries[time].call as usize),
                        EntryKind::Caught | EntryKind::Threw => {
                            let statement = self.node(time)?;
                            let Syntax::Throw(thrown) = *statement.syntax() else { return None };
                            Subject::Expression(statement.to(thrown))
                        }
                        _ => {
                            return Some(query.from(
                                Subject::Expression(self.node(time)?),
                                At { until: time + 1, ..self.before(time) },
                            ));
                        }
                    };
                query.from(subject, self.before(time))
            }
            FirstAppearance::Variable(time, "this") => {
                let calls = self.log.call_and_above(self.log.entries[time].call as usize);
                let is_own =
                    |site: &Cursor| site.callee().is_some_and(|callee| !matches!(callee.syntax(), Syntax::This));
                let (call, site) =
                    calls.take(20).find_map(|call| Some((call, self.call_site(call).filter(is_own)?)))?;
                let node = if matches!(site.syntax(), Syntax::Call { is_new: true, .. }) {
                    site
                } else {
                    site.callee()?.object()?
                };
                query.from(Subject::Expression(node), self.whole(self.find_caller(&self.log.calls[call])?.head))
            }
            FirstAppearance::Variable(time, name) => {
                query.from(Subject::Variable(self.variable_named(name, time)?), self.before(time))
            }
            FirstAppearance::Member(holder) => {
                let key = position_of(&*self.log.outline(holder)?, ValueRef::Object(object))
                    .into_iter()
                    .next()
                    .unwrap_or(Key::Any);
                let read = Query { at: self.before(holder.time), ..query };
                Query { value: Some(holder.token), ..read.within(Subject::Object, key) }
            }
        })
    }

    pub(super) fn back_from_identity(&self, query: &Query<'a>) -> Option<Hop<'a>> {
        self.first_seen(query.value?.object()?, query).map(Hop::to)
    }

    /// A name that means the variable that is so named at a step or start.
    pub fn variable_named(&self, name: &'a str, head: EventIndex) -> Option<Cursor<'a>> {
        let node = self.node(head)?;
        let declarations = self.declarations.get_or_compute(node.tree, || Rc::new(index_declarations(node.tree)));
        node.and_ancestors().find_map(|scope| declarations.get(&(scope.id, name)).copied())
    }

    /// The value came out of code that is not recorded. If it is an object that was seen before, or lies in one
    /// that was, it is followed from there.
    pub(super) fn by_identity(&self, node: Cursor<'a>, query: &Query<'a>) -> Hop<'a> {
        let mut inner = query.clone();
        loop {
            let earlier = inner.value.and_then(ValueRef::object).and_then(|object| self.first_seen(object, &inner));
            let is_this = matches!(node.syntax(), Syntax::This);
            match earlier.filter(|earlier| {
                is_this || earlier.at.until < query.at.until.saturating_sub(1) || earlier.at.head < query.at.head
            }) {
                Some(earlier) if is_this => return Hop::to(earlier),
                Some(earlier) => return Hop::to(earlier).through(node, &inner),
                None if inner.path.is_empty() => break,
                None => inner = inner.part(),
            }
        }
        let is_computed = node.callee().is_some()
            && (node.global_callee().is_some()
                || self
                    .operands(node, query.at)
                    .first()
                    .is_some_and(|first| node.callee().and_then(Cursor::object) == Some(*first)));
        if is_computed { Hop::end(node, query.at) } else { Hop::end(node, query.at).noting(Note::FromOutside) }
    }
}

fn index_declarations(tree: &Tree) -> Declarations<'_> {
    let is_scope = |node: &Cursor| {
        node.is_function()
            || node.is_loop()
            || matches!(node.syntax(), Syntax::Block | Syntax::Catch | Syntax::Switch(_))
    };
    let entries = tree.symbols.iter().map(|symbol| tree.root().to(symbol.declaration)).filter_map(|declaration| {
        let is_own_name = declaration.parent().is_function() && declaration.parent().parent().is_statement();
        let is_hoisted = declaration.statement().text().starts_with("var");
        let block = declaration.ancestors().skip(usize::from(is_own_name)).find(is_scope);
        let scope = block.filter(|_| !is_hoisted).unwrap_or(declaration.function());
        Some(((scope.id, declaration.name()?), declaration))
    });
    entries.collect()
}

enum Effect<'a> {
    Gave(Hop<'a>),
    /// It gave the member another value than the one in question.
    Overwritten,
    Other,
    Unknown,
}

impl Effect<'_> {
    fn inferred(self) -> Self {
        if let Self::Gave(hop) = self { Self::Gave(hop.inferred(true)) } else { self }
    }
}
