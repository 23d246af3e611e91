//! All that the workspace's statements did to an object, or had a built-in or a library do with it.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::run::{At, Role, Run, Use, Uses};
use crate::replay::recording::log::{EntryKind, EventIndex};
use crate::source::flow::{Cursor, Syntax};

impl<'a> Run<'a> {
    /// Those that had taken effect by a time, latest first.
    pub fn uses_of(&self, object: u64, until: EventIndex) -> impl Iterator<Item = Use<'a>> {
        self.log.lifetime(object, until).rev().flat_map(move |times| {
            let uses = self.get_uses(times);
            let count = uses.get(&object).map_or(0, |own| own.partition_point(|one| one.end() <= until));
            (0..count).rev().inspect(|_| self.spend(1)).map(move |index| uses[&object][index])
        })
    }

    /// Like [`Self::find_uses`], but cached. `times` must be those of a chunk.
    pub fn get_uses(&self, times: Range<EventIndex>) -> Rc<Uses<'a>> {
        self.uses.get_or_compute(times.start, || Rc::new(self.find_uses(times)))
    }

    pub fn find_uses(&self, times: Range<EventIndex>) -> Uses<'a> {
        let mut uses = Uses::default();
        let mut effects = FxHashMap::<u32, Vec<Cursor>>::default();
        let mut add = |subject: Option<Cursor<'a>>, one: Use<'a>| {
            let object = subject.and_then(|subject| self.token_of(subject, one.at)?.object());
            object.into_iter().for_each(|object| uses.entry(object).or_default().push(one));
        };
        for time in times {
            match self.kind(time) {
                EntryKind::Write if let Some(node) = self.node(time) => {
                    let (at, written) = (self.before(time), self.log.token(time));
                    let members = node
                        .descendants_outside(|inner| inner.parent().object().is_some())
                        .filter(|inner| inner.object().is_some());
                    for target in members {
                        add(
                            target.object(),
                            Use { node: target, at, role: Role::Assigned, written: written.filter(|_| target == node) },
                        );
                    }
                }
                EntryKind::Step if let Some(statement) = self.node(time) => {
                    let has_effect = |node: &Cursor| matches!(node.syntax(), Syntax::Call { .. } | Syntax::Delete(_));
                    let nodes = effects.entry(self.log.entries[time].place);
                    for &mut node in nodes.or_insert_with(|| statement.own_code().filter(has_effect).collect()) {
                        let whole = self.whole(time);
                        let at = At { until: self.logged(node, whole).unwrap_or(whole.until), ..whole };
                        if self.find_callee(node, at).is_some() || !self.may_have_run(node, at) {
                            continue;
                        }
                        let of = |role| Use { node, at, role, written: None };
                        if let Syntax::Delete(target) = *node.syntax() {
                            add(node.to(target).object(), Use { node: node.to(target), ..of(Role::Deleted) });
                            continue;
                        }
                        add(node.callee().and_then(Cursor::object), of(Role::Receiver));
                        add(node.callee(), of(Role::Callee));
                        node.items().enumerate().for_each(|(index, item)| add(Some(item), of(Role::Argument(index))));
                    }
                }
                _ => {}
            }
        }
        uses.values_mut().for_each(|own| own.sort_by_key(|one| (one.end(), one.node.span().end)));
        uses
    }
}

impl Use<'_> {
    /// The earliest time that has its effect.
    pub fn end(&self) -> EventIndex {
        self.at.until + usize::from(self.role == Role::Assigned)
    }

    /// The name of the method that was called on the object.
    pub fn method(&self) -> Option<&str> {
        self.node.callee().filter(|_| self.role == Role::Receiver)?.name()
    }

    /// False for what is known only to read. Of a library nothing is known.
    pub fn may_change(&self) -> bool {
        const READERS: &[&str] = &[
            "at",
            "concat",
            "entries",
            "every",
            "filter",
            "find",
            "findIndex",
            "findLast",
            "findLastIndex",
            "flat",
            "flatMap",
            "forEach",
            "get",
            "has",
            "hasOwnProperty",
            "includes",
            "indexOf",
            "join",
            "keys",
            "lastIndexOf",
            "map",
            "reduce",
            "reduceRight",
            "slice",
            "some",
            "test",
            "toReversed",
            "toSorted",
            "toSpliced",
            "toString",
            "values",
            "with",
            "then",
            "catch",
            "finally",
            "call",
            "apply",
            "bind",
        ];
        const WRITERS: [&str; 7] = [
            "Object.assign",
            "Object.defineProperty",
            "Object.defineProperties",
            "Object.setPrototypeOf",
            "Reflect.set",
            "Reflect.deleteProperty",
            "Reflect.defineProperty",
        ];
        let callee = self.node.callee();
        match self.role {
            Role::Assigned | Role::Deleted => true,
            Role::Callee => false,
            Role::Receiver => !self.method().is_some_and(|method| READERS.contains(&method)),
            Role::Argument(index) => match self.node.global_callee() {
                Some(global) => index == 0 && WRITERS.contains(&global),
                None => {
                    let storers = ["push", "unshift", "splice", "add", "set", "delete", "expect"];
                    let takers_of_patterns = ["match", "matchAll", "replace", "replaceAll", "search", "split"];
                    let name = callee.and_then(Cursor::name).unwrap_or_default();
                    ![READERS, &storers, &takers_of_patterns].iter().any(|names| names.contains(&name))
                        && !name.starts_with("to")
                }
            },
        }
    }
}
