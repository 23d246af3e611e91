//! Follows a value through JavaScript's built-ins by what they are known to do, and through other code by identity.

use std::rc::Rc;

use super::query::{Hop, Key, Query, Subject};
use crate::explain::indexes::{CallFilter, InvertedIndex};
use crate::explain::run::{At, Role, Run};
use crate::facts::Kind;
use crate::facts::ValueRef;
use crate::source::flow::{Cursor, Syntax};

/// The methods of an array that call their first argument with each item.
const ITERATORS: [&str; 12] = [
    "forEach",
    "map",
    "flatMap",
    "filter",
    "find",
    "findLast",
    "findIndex",
    "findLastIndex",
    "some",
    "every",
    "reduce",
    "from",
];

impl<'a> Run<'a> {
    /// A call that went to no function of the workspace.
    pub(super) fn back_from_library(&self, call: Cursor<'a>, query: &Query<'a>) -> Hop<'a> {
        let known = match call.global_callee() {
            Some(name) => self.back_from_global(name, call, query),
            None => self.back_from_method(call, query),
        };
        known.or_else(|| self.back_from_wrapper(call, query)).unwrap_or_else(|| self.by_identity(call, query))
    }

    fn back_from_global(&self, name: &str, call: Cursor<'a>, query: &Query<'a>) -> Option<Hop<'a>> {
        let (items, part) = (Vec::from_iter(call.items()), query.part());
        let first = *items.first()?;
        let copied = |source, key| Hop::to(part.member_of(source, key)).through(call, &part);
        Some(match (name, query.key()) {
            ("Object.freeze" | "Object.seal" | "Object.preventExtensions", _) => Hop::to(query.of(first)),
            ("Promise.resolve", Some(Key::Settled)) => Hop::to(Query { value: None, ..query.of(first) }),
            ("Object.assign", Some(key)) => {
                self.back_from_assign(call, &items, key, &part).unwrap_or_else(|| self.made_without(call, query))
            }
            ("Object.assign", None) => Hop::to(query.of(first)).through(call, query),
            ("Reflect.get", _) if self.children_at(call, query.at).is_empty() => {
                Hop::to(query.member_of(first, Key::Name(self.token_of(*items.get(1)?, query.at)?.as_key()?)))
            }
            ("Object.create", Some(key)) if part.value != Some(ValueRef::UNDEFINED) => {
                Hop::to(part.member_of(first, key.clone()))
            }
            ("structuredClone" | "Proxy", Some(key)) if part.wanted().is_some_and(|value| value.object().is_none()) => {
                let mut same = part.member_of(first, key.clone());
                same.path
                    .iter_mut()
                    .skip(1)
                    .for_each(|selector| (selector.value, selector.read_at) = (None, Some(query.at.until)));
                Hop::to(same).through(call, &Query { path: Vec::new(), ..part })
            }
            ("Array.from" | "Array" | "Object.values" | "Set", Some(_)) if items.len() == 1 && part.value.is_some() => {
                copied(first, Key::Any)
            }
            ("Array.from", Some(_)) => return self.back_from_mapping(call, query),
            ("Array.of", Some(_)) => return self.back_from_items(call, &items, query),
            ("Object.entries", Some(_)) if part.key() == Some(&Key::Name("1".into())) => {
                Hop::to(part.part().member_of(first, Key::Any))
            }
            ("Map", Some(Key::Entry(_) | Key::Any)) if part.value.is_some() => {
                let is_map = self.token_of(first, query.at).and_then(|source| self.log.kind(source)) == Some(Kind::Map);
                if is_map { copied(first, query.key()?.clone()) } else { return self.back_from_pairs(first, query) }
            }
            ("Promise.all", Some(Key::Settled)) if let Some(key) = part.key() => {
                Hop::to(part.part().within(Subject::Object, Key::Settled).member_of(first, key.clone()))
            }
            ("Promise", Some(Key::Settled)) => {
                let executor = &self.log.calls[*self.children_at(call, self.whole(query.at.head)).first()?];
                let resolve =
                    self.log.variable(executor.start?, self.log.arguments(executor).first()?.0)?.token.object()?;
                let resolved =
                    self.uses_of(resolve, self.log.entries.len()).filter(|one| one.role == Role::Callee).last()?;
                let query = Query { at: resolved.at, value: None, ..query.clone() };
                resolved.node.items().next().map_or_else(
                    || Hop::end(resolved.node, resolved.at),
                    |value| Hop::to(query.of(value)).through(resolved.node, &query.part()),
                )
            }
            _ => return None,
        })
    }

    /// To the last source of an `Object.assign` that has a member.
    pub(super) fn back_from_assign(
        &self,
        call: Cursor<'a>,
        sources: &[Cursor<'a>],
        key: &Key<'a>,
        part: &Query<'a>,
    ) -> Option<Hop<'a>> {
        let mut known = sources.iter().map(|&source| (source, self.has_member(source, key, part)));
        let (source, has_it) = known.rfind(|(_, has_it)| has_it.unwrap_or(part.value != Some(ValueRef::UNDEFINED)))?;
        Some(Hop::to(part.member_of(source, key.clone())).through(call, part).inferred(has_it.is_none()))
    }

    /// `new Map([[key, value]])`.
    fn back_from_pairs(&self, pairs: Cursor<'a>, query: &Query<'a>) -> Option<Hop<'a>> {
        let Some(&Key::Entry(wanted)) = query.key() else { return None };
        let is_wanted =
            |pair: &Cursor<'a>| pair.items().next().and_then(|key| self.token_of(key, query.at)) == Some(wanted);
        let pair = pairs.items().rfind(is_wanted).filter(|_| matches!(pairs.syntax(), Syntax::Array(_)))?;
        Some(Hop::to(query.part().of(pair.items().nth(1)?)).through(pair, &query.part()))
    }

    fn back_from_method(&self, call: Cursor<'a>, query: &Query<'a>) -> Option<Hop<'a>> {
        let (callee, at, part) = (call.callee()?, query.at, query.part());
        let (receiver, first) = (callee.object()?, call.items().next());
        let seen = self.seen(receiver, at);
        let kind = seen.and_then(|seen| self.log.kind(seen.token));
        let is_text = seen.is_some_and(|seen| seen.token.object().is_none());
        let may_be_array = !is_text && kind.is_none_or(|kind| matches!(kind, Kind::Array | Kind::Proxy));
        // What the call itself does to its receiver comes later.
        let before = |query: &Query<'a>| Query {
            at: At {
                until: at.until.min(self.logged(call, at).unwrap_or(at.until)).saturating_sub(1).max(at.head),
                ..at
            },
            ..query.clone()
        };
        let item = |query: &Query<'a>, key| Hop::to(Query { at, ..before(query).member_of(receiver, key) });
        let length = || self.log.outline(seen.filter(|seen| seen.depth >= 0)?)?.length;
        let position = |index: Option<usize>| index.map_or(Key::Any, |index| Key::Name(index.to_string()));
        Some(match (callee.name()?, query.key()) {
            ("get", _)
                if matches!(kind, Some(Kind::Map))
                    || seen.is_some_and(|seen| {
                        self.log.outline(seen).is_some_and(|it| it.class.as_deref() == Some("WeakMap"))
                    }) =>
            {
                Hop::to(query.member_of(receiver, self.token_of(first?, at).map_or(Key::Any, Key::Entry)))
            }
            ("then" | "catch" | "finally", Some(Key::Settled)) => match self
                .handler(call, query)
                .filter(|_| callee.name() != Some("finally"))
            {
                Some(handler) => Hop::to(query.from(Subject::Result(handler), at)).inferred(self.ran_often(call, at)),
                None if callee.name() == Some("then") => return None,
                None => Hop::to(Query { value: None, ..query.of(receiver) }),
            },
            ("values", Some(_)) if part.value.is_some() => item(&part, Key::Any),
            _ if !may_be_array => return None,
            ("shift" | "pop" | "at" | "find" | "findLast", _) if query.wanted() == Some(ValueRef::UNDEFINED) => {
                return None;
            }
            ("shift", _) => item(query, position(Some(0))).through(call, query),
            ("pop", _) => item(query, position(length().and_then(|length| length.checked_sub(1)))).through(call, query),
            ("at", _) if kind.is_some() => {
                item(query, position(self.token_of(first?, at).and_then(ValueRef::as_index)))
            }
            ("find" | "findLast", _) if query.value.is_some() => item(query, Key::Any).through(call, query),
            (_, Some(Key::Name(name))) if name.parse::<usize>().is_err() => return None,
            ("map", Some(_)) => return self.back_from_mapping(call, query),
            ("slice", Some(Key::Name(index)))
                if let Some(start) = first.map_or(Some(0), |start| self.sure_token(start, at)?.as_index())
                    && part.value != Some(ValueRef::UNDEFINED) =>
            {
                item(&part, position(start.checked_add(index.parse::<usize>().ok()?))).through(call, &part)
            }
            ("filter" | "slice" | "splice" | "sort" | "toSorted" | "reverse" | "toReversed", Some(_))
                if part.value.is_some_and(|value| value != ValueRef::UNDEFINED) =>
            {
                item(&part, Key::Any).through(call, &part)
            }
            ("concat", Some(_)) if part.value.is_some() => {
                let mut sources = std::iter::once(receiver).chain(call.items());
                let source = sources.find(|&source| {
                    self.token_of(source, at) == part.value || self.has_member(source, &Key::Any, &part) == Some(true)
                })?;
                let found = if self.token_of(source, at) == part.value {
                    part.of(source)
                } else {
                    part.member_of(source, Key::Any)
                };
                Hop::to(found).through(call, &part).inferred(part.value?.object().is_none())
            }
            ("reduce" | "reduceRight", _) => match self.children_at(call, at).last().copied() {
                Some(last) => Hop::to(query.from(Subject::Result(last), at)),
                None => Hop::to(query.of(call.items().nth(1)?)),
            },
            _ => return None,
        })
    }

    /// An item of what `map` gave is what its callback returned.
    fn back_from_mapping(&self, call: Cursor<'a>, query: &Query<'a>) -> Option<Hop<'a>> {
        let part = query.part();
        let (callback, is_inferred) = match query.key()? {
            Key::Name(index) => (*self.children_at(call, query.at).get(index.parse::<usize>().ok()?)?, false),
            key => {
                let callbacks = self.find_calls(call, query.at, CallFilter::Returned(Some(part.value?)));
                (*callbacks.first()?, *key == Key::Any && callbacks.len() > 1)
            }
        };
        (part.key() == Some(&Key::Settled) || part.agrees(self.get_return_value(callback)))
            .then(|| Hop::to(part.from(Subject::Result(callback), query.at)).inferred(is_inferred))
    }

    /// The call of one of the functions that `then` or `catch` was given.
    fn handler(&self, call: Cursor<'a>, query: &Query<'a>) -> Option<usize> {
        let (head, calls) = (query.at.head, &self.log.calls);
        let children = &self.log.call(head).children;
        let handlers = self.handler_calls.get_or_compute((self.log.entries[head].call, call.id), || {
            let handlers = children.iter().copied().filter(|&child| {
                let own = &calls[child];
                let is_its_function = |argument: Cursor<'a>| {
                    self.function(own) == Some(argument) || argument.name() == self.name(own).rsplit('.').next()
                };
                own.called_at.is_none() && call.items().any(is_its_function)
            });
            Rc::new(InvertedIndex::new(handlers.flat_map(|handler| {
                // A promise can settle with any value.
                let result =
                    self.get_return_value(handler).filter(|&result| self.log.kind(result) != Some(Kind::Promise));
                [(CallFilter::All, handler), (CallFilter::Returned(result), handler)]
            })))
        });
        let first_later = *children.get(children.partition_point(|&child| calls[child].start <= Some(head)))?;
        let filters = match query.part().value {
            Some(value) => [CallFilter::Returned(Some(value)), CallFilter::Returned(None)],
            None => [CallFilter::All; 2],
        };
        filters.iter().filter_map(|filter| handlers.get_range(filter, first_later..usize::MAX).first().copied()).min()
    }

    /// Whether one call ran a statement more than once, so that its callbacks cannot be told apart.
    fn ran_often(&self, node: Cursor<'a>, at: At) -> bool {
        node.ancestors_in_function().any(Cursor::is_loop) || self.log.has_gap(at.head, at.until)
    }

    /// A function such as a spy, which gives what a function of the workspace gave it.
    fn back_from_wrapper(&self, call: Cursor<'a>, query: &Query<'a>) -> Option<Hop<'a>> {
        let inner = *self.children_at(call, query.at).last()?;
        let is_async = self.function(&self.log.calls[inner])?.is_async();
        let wanted = if is_async && query.key() == Some(&Key::Settled) { query.part().value } else { query.value };
        let is_test = call.callee()?.name().is_some_and(|name| ITERATORS.contains(&name));
        let hop = Hop::to(query.from(Subject::Result(inner), query.at)).through(call, query);
        (self.get_return_value(inner)? == wanted? && !is_test)
            .then(|| hop.inferred(wanted.and_then(ValueRef::object).is_none()))
    }

    /// An argument that a built-in or a library gave to a function of the workspace.
    pub(super) fn back_from_callback(&self, call: usize, index: usize, query: &Query<'a>) -> Option<Hop<'a>> {
        let own = &self.log.calls[call];
        let function = self.function(own)?;
        let entered = || {
            self.by_identity(function, &Query { at: self.before(own.start.unwrap_or(own.entries[0])), ..query.clone() })
        };
        let Some((site, at)) = self.call_site(call).zip(self.find_caller(own)) else {
            return Some(self.back_from_handler(call, query).filter(|_| index == 0).unwrap_or_else(entered));
        };
        let query = Query { at, ..query.clone() };
        let method = site.callee().and_then(Cursor::name).filter(|name| ITERATORS.contains(name));
        let list = if method == Some("from") { site.items().next() } else { site.callee().and_then(Cursor::object) };
        let earlier = self.find_calls(site, at, CallFilter::Function(own.function));
        let is_reduce = method == Some("reduce");
        Some(match list.filter(|_| method.is_some()) {
            Some(_) if is_reduce && index == 0 => match (earlier.last().copied(), site.items().nth(1)) {
                (Some(previous), _) => Hop::to(query.from(Subject::Result(previous), at)),
                (None, Some(initial)) => Hop::to(query.of(initial)).through(site, &query),
                (None, None) => Hop::to(query.member_of(list?, Key::Name("0".into()))),
            },
            Some(list) if index == usize::from(is_reduce) => {
                let array = self.seen(list, at).filter(|&seen| self.log.kind(seen.token) == Some(Kind::Array));
                let pass = (earlier.len() + usize::from(is_reduce && site.items().len() < 2)).to_string();
                let item = array.and_then(|array| self.log.member(array, &pass)).map(|item| item.token);
                let is_there =
                    if item.is_some() { query.agrees(item) } else { matches!(list.syntax(), Syntax::Array(_)) };
                Hop::to(query.member_of(list, if is_there { Key::Name(pass) } else { Key::Any })).through(site, &query)
            }
            Some(_) => Hop::end(site, at),
            None => {
                let is_spy = site.callee().and_then(|callee| self.log.outline(self.seen(callee, at)?)?.calls).is_some();
                let same_place = site
                    .items()
                    .nth(index)
                    .filter(|&item| is_spy && item.spread().is_none() && query.agrees(self.token_of(item, at)));
                let same_value =
                    || site.items().find(|&item| query.value.is_some() && self.token_of(item, at) == query.value);
                let is_sure = same_place.is_some() || matches!(query.value, Some(ValueRef::Object(_)));
                same_place
                    .or_else(same_value)
                    .map_or_else(entered, |item| Hop::to(query.of(item)).through(site, &query).inferred(!is_sure))
            }
        })
    }

    /// `promise.then(handler)` gives the handler what the promise is fulfilled with.
    fn back_from_handler(&self, call: usize, query: &Query<'a>) -> Option<Hop<'a>> {
        let own = &self.log.calls[call];
        let (function, scheduler) = (self.function(own)?, self.find_scheduler(own)?);
        let then = function.parent();
        let promise = then
            .callee()
            .filter(|callee| callee.name() == Some("then") && then.items().next() == Some(function))?
            .object()?;
        let query = Query { at: self.whole(self.find_latest_step(then.statement(), scheduler)?), ..query.clone() };
        Some(Hop::to(query.member_of(promise, Key::Settled)).inferred(self.ran_often(then, query.at)))
    }
}
