//! Follows a value from an expression to the part of it that had its value.

use super::query::{Hop, Key, Note, Query, Subject};
use crate::explain::run::{At, Run};
use crate::facts::Kind;
use crate::facts::ValueRef;
use crate::replay::recording::log::EntryKind;
use crate::source::flow::{Cursor, Syntax};

impl<'a> Run<'a> {
    pub(super) fn back_from_expression(&self, node: Cursor<'a>, query: &Query<'a>) -> Option<Hop<'a>> {
        let at = query.at;
        Some(match *node.syntax() {
            Syntax::Name { symbol: Some(_), .. } => Hop::to(query.from(Subject::Variable(node), at)),
            Syntax::Name { ref name, .. }
                if self.log.variable(at.head, name).is_some_and(|seen| seen.token.object().is_none()) =>
            {
                Hop::end(node, at).noting(Note::Lost)
            }
            Syntax::Name { .. } | Syntax::This => self.by_identity(node, query),
            Syntax::Member { object, ref key } => {
                let getter =
                    self.children_at(node, at).iter().copied().rfind(|&call| query.agrees(self.get_return_value(call)));
                if let Some(getter) = getter {
                    return Some(Hop::to(query.from(Subject::Result(getter), at)));
                }
                let (holder, name) = (node.to(object), self.key_name(node, key, at));
                if let Some(export) = name.as_deref().and_then(|name| self.export_of_module(holder, name, query)) {
                    return Some(export);
                }
                match (self.token_of(holder, at), name) {
                    (Some(ValueRef::Json(_)), _) => Hop::end(node, at),
                    (None, _) if self.find_redacted(holder, at).is_some() => Hop::end(node, at),
                    (_, Some(name)) => Hop::to(query.member_of(holder, Key::Name(name))),
                    (_, None) if query.value.is_some() => Hop::to(query.member_of(holder, Key::Any)),
                    (_, None) => return None,
                }
            }
            Syntax::Call { is_new, .. } => match self.find_callee(node, at) {
                Some(call) if is_new => self.back_from_new(node, call, query),
                Some(call) if self.gives_result(call, query) => Hop::to(query.from(Subject::Result(call), at)),
                Some(_) => Hop::end(node, at),
                None => self.back_from_library(node, query),
            },
            Syntax::Await(operand) => Hop::to(query.member_of(node.to(operand), Key::Settled)),
            Syntax::Conditional { then: one, otherwise: other, .. }
            | Syntax::Logical { left: one, right: other, .. } => {
                let fitting = || {
                    let mut fitting = [one, other]
                        .map(|id| node.to(id))
                        .into_iter()
                        .filter(|&side| query.agrees(self.token_of(side, at)));
                    fitting.next().filter(|_| fitting.next().is_none())
                };
                self.choice(node, at)
                    .or_else(fitting)
                    .map_or_else(|| Hop::end(node, at), |chosen| Hop::to(query.of(chosen)))
            }
            Syntax::Assignment { target, is_optional, .. } => match self.written(node.to(target), at) {
                None if is_optional => Hop::to(query.of(node.to(target))),
                time => {
                    Hop::to(query.from(Subject::Target(node.to(target)), time.map_or(at, |time| self.before(time))))
                }
            },
            Syntax::Object(_) if query.key().is_some() => self.back_from_object(node, query),
            Syntax::Array(_) if query.key().is_some() => {
                self.back_from_items(node, &Vec::from_iter(node.items()), query)?
            }
            _ => Hop::end(node, at),
        })
    }

    /// An async function's promise, and a generator, are made by the call and not by a `return`.
    fn gives_result(&self, call: usize, query: &Query<'a>) -> bool {
        match self.function(&self.log.calls[call]).map(Cursor::syntax) {
            Some(Syntax::Function { is_generator: true, .. }) => false,
            Some(Syntax::Function { is_async: true, .. }) => query.key() == Some(&Key::Settled),
            _ => query.agrees(self.get_return_value(call)),
        }
    }

    pub(super) fn back_from_result(&self, call: usize, query: &Query<'a>) -> Option<Hop<'a>> {
        let own = &self.log.calls[call];
        let end = own.end.filter(|&end| self.kind(end) == EntryKind::Return)?;
        let (function, exit) = (self.function(own)?, self.node(end));
        // A `finally` may have run since.
        let is_exit = |time: &&usize| self.kind(**time) == EntryKind::Step && self.node(**time) == exit;
        let at = own
            .entries
            .iter()
            .rfind(is_exit)
            .map_or(self.before(end), |&head| At { until: end.min(self.whole(head).until), head });
        let query = self.settled(Query { value: self.log.token(end), at, ..query.clone() });
        let (statement, result) = match (function.syntax(), exit.map(Cursor::syntax)) {
            (&Syntax::Function { result: Some(result), .. } | &Syntax::Field { value: Some(result), .. }, _) => {
                (function.to(result), result)
            }
            (_, Some(&Syntax::Return(Some(result)))) => (exit?, result),
            (_, Some(Syntax::Return(None))) => return Some(Hop::end(exit?, at)),
            _ => return Some(Hop::end(function, at).noting(Note::NoReturn)),
        };
        Some(Hop::to(query.of(statement.to(result))).through(statement, &query))
    }

    /// What is no promise is its own settled value.
    pub(super) fn settled(&self, mut query: Query<'a>) -> Query<'a> {
        while query.key() == Some(&Key::Settled) && query.value.is_some_and(|value| !self.may_be_promise(value, &query))
        {
            query = Query { value: query.value, ..query.part() };
        }
        query
    }

    fn may_be_promise(&self, value: ValueRef<'a>, query: &Query<'a>) -> bool {
        match query.part().value {
            Some(settled) => value != settled && value.object().is_some(),
            None => self.log.kind(value) == Some(Kind::Promise),
        }
    }

    fn back_from_object(&self, literal: Cursor<'a>, query: &Query<'a>) -> Hop<'a> {
        let (at, part, mut is_unsure) = (query.at, query.part(), false);
        for item in literal.items().rev() {
            let found = match (item.syntax(), query.key()) {
                (Syntax::Property { key, value }, Some(Key::Name(wanted))) => match self.key_name(item, key, at) {
                    Some(name) => (name == *wanted).then(|| part.of(item.to(*value))),
                    None => (part.value.is_some() && self.token_of(item.to(*value), at) == part.value)
                        .then(|| part.of(item.to(*value))),
                },
                (Syntax::Property { value, .. }, _) => {
                    is_unsure = true;
                    (part.value.is_some() && self.token_of(item.to(*value), at) == part.value)
                        .then(|| part.of(item.to(*value)))
                }
                (&Syntax::Spread(source), Some(key)) => {
                    let has_it = self.has_member(item.to(source), key, &part);
                    is_unsure |= has_it.is_none();
                    let is_likely = || part.value != Some(ValueRef::UNDEFINED);
                    let read = Query { at: self.moment_of(item.to(source), at), ..part.clone() };
                    has_it.unwrap_or_else(is_likely).then(|| read.member_of(item.to(source), key.clone()))
                }
                _ => None,
            };
            if let Some(found) = found {
                return Hop::to(found).through(item, &part).inferred(is_unsure);
            }
        }
        self.made_without(literal, query)
    }

    /// Whether what an expression gave has a member. `None` if that is not known.
    pub(super) fn has_member(&self, source: Cursor<'a>, key: &Key<'a>, part: &Query<'a>) -> Option<bool> {
        let Some(seen) = self.seen(source, part.at) else {
            let chosen = self.choice(source, part.at).unwrap_or(source);
            let has_key = |item: Cursor| Some(Key::Name(item.name()?.into()) == *key);
            return matches!(chosen.syntax(), Syntax::Object(_))
                .then(|| chosen.items().try_fold(false, |has, item| Some(has | has_key(item)?)))?;
        };
        let ValueRef::Object(_) = seen.token else { return Some(false) };
        let snapshot = self.log.snapshot(self.log.unwrapped(seen))?;
        let has_it = match key {
            Key::Name(name) => snapshot.get(name).is_some(),
            _ => snapshot.fields.values().chain(&snapshot.items).any(|&member| Some(member) == part.value),
        };
        (has_it || !snapshot.cut).then_some(has_it).filter(|_| seen.depth > 0 || has_it)
    }

    /// The items of an array literal, or the arguments of a call that lists them.
    pub(super) fn back_from_items(
        &self,
        whole: Cursor<'a>,
        items: &[Cursor<'a>],
        query: &Query<'a>,
    ) -> Option<Hop<'a>> {
        let part = query.part();
        let index = if let Some(Key::Name(name)) = query.key() { Some(name.parse().ok()) } else { None };
        match index {
            Some(Some(index)) => match self.item_at(items, index, &part) {
                Some((item, found, is_inferred)) => Some(
                    Hop::to(found)
                        .through(if items.len() > 1 && whole.callee().is_none() { item } else { whole }, &part)
                        .inferred(is_inferred),
                ),
                None => Some(self.made_without(whole, query)),
            },
            Some(None) if query.key() == Some(&Key::Name("length".into())) => Some(Hop::end(whole, query.at)),
            Some(None) => Some(self.made_without(whole, query)),
            None => {
                let (item, found) = self.item_by_value(items, &part)?;
                Some(Hop::to(found).through(item, &part).inferred(!matches!(part.value, Some(ValueRef::Object(_)))))
            }
        }
    }

    /// Which of some items or arguments gave a position its value, and whether that is only inferred.
    pub(super) fn item_at(
        &self,
        items: &[Cursor<'a>],
        mut index: usize,
        part: &Query<'a>,
    ) -> Option<(Cursor<'a>, Query<'a>, bool)> {
        for (position, &item) in items.iter().enumerate() {
            let Some(source) = item.spread() else {
                if index == 0 {
                    return Some((item, part.of(item), false));
                }
                index -= 1;
                continue;
            };
            let outline = self.surely_seen(source, part.at).and_then(|seen| self.log.outline(seen));
            let read = Query { at: self.moment_of(source, part.at), ..part.clone() };
            let (length, is_array) =
                outline.map_or((None, false), |outline| (outline.length, outline.kind == Kind::Array));
            match length {
                Some(length) if index >= length => index -= length,
                Some(_) if is_array => {
                    return Some((item, read.member_of(source, Key::Name(index.to_string())), false));
                }
                Some(_) => return Some((item, read.member_of(source, Key::Any), false)),
                None if position + 1 == items.len() && source.callee().is_some() => {
                    return Some((item, read.member_of(source, Key::Name(index.to_string())), false));
                }
                None => return self.item_by_value(&items[position..], part).map(|(item, found)| (item, found, true)),
            }
        }
        None
    }

    pub(super) fn item_by_value(&self, items: &[Cursor<'a>], part: &Query<'a>) -> Option<(Cursor<'a>, Query<'a>)> {
        let plain = items.iter().find(|&&item| part.value.is_some() && self.token_of(item, part.at) == part.value);
        let spread = || {
            items.iter().find(|item| {
                item.spread().is_some_and(|source| self.has_member(source, &Key::Any, part) != Some(false))
            })
        };
        plain
            .or_else(spread)
            .map(|&item| (item, item.spread().map_or_else(|| part.of(item), |source| part.member_of(source, Key::Any))))
    }

    /// The end of the way, at code that made a holder and did not give it the member.
    pub(super) fn made_without(&self, node: Cursor<'a>, query: &Query<'a>) -> Hop<'a> {
        match query.part().value {
            Some(ValueRef::UNDEFINED) => Hop::end(node, query.at).noting(Note::MadeWithout),
            _ => self.by_identity(node, &Query { value: None, ..query.clone() }).noting_if_last(Note::Lost),
        }
    }

    /// A field that no assignment wrote has its value from the class, or from a parameter that is also a field.
    fn back_from_new(&self, node: Cursor<'a>, constructor: usize, query: &Query<'a>) -> Hop<'a> {
        let returned = self.get_return_value(constructor).filter(|returned| returned.object().is_some());
        if returned.is_some() && query.agrees(returned) {
            return Hop::to(query.from(Subject::Result(constructor), query.at));
        }
        let Some(Key::Name(name)) = query.key() else { return Hop::end(node, query.at) };
        let (part, mut open) = (query.part(), self.children_at(node, query.at).to_vec());
        let mut found = None;
        while let Some(call) = open.pop() {
            let own = &self.log.calls[call];
            let is_named = |node: Cursor| node.name() == Some(name) && matches!(node.syntax(), Syntax::Field { .. });
            let steps = own.entries.iter().filter(|&&time| self.kind(time) == EntryKind::Step);
            let fields = steps.filter_map(|&head| Some((head, self.node(head).filter(|&node| is_named(node))?)));
            let is_field = |node: &Cursor| {
                node.name() == Some(name) && matches!(node.parent().syntax(), Syntax::Parameter { is_field: true, .. })
            };
            let parameter =
                own.start.zip(self.function(own).and_then(|function| function.descendants().find(is_field)));
            found = found.into_iter().chain(fields).chain(parameter).max_by_key(|(time, _)| *time);
            let is_part = |child: &&usize| {
                let site = self.call_site(**child).and_then(Cursor::callee);
                site.is_none_or(|callee| matches!(callee.syntax(), Syntax::This))
            };
            open.extend(own.children.iter().filter(is_part).take(1000));
        }
        match found {
            Some((head, field)) if let Syntax::Field { value: Some(value), .. } = *field.syntax() => {
                let part = Query { at: self.whole(head), ..part };
                Hop::to(part.of(field.to(value))).through(field, &part)
            }
            Some((start, parameter)) => Hop::to(part.from(Subject::Target(parameter), self.before(start))),
            None => self.made_without(node, query),
        }
    }
}
