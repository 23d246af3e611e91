//! Follows a value from a variable to what gave it its value: an assignment, a pattern, an argument, a throw or an export.

use super::query::{Hop, Key, Note, Query, Subject};
use super::writes::{Write, find_definition, find_write, get_written_value, list_write_times};
use crate::explain::run::{At, Run};
use crate::facts::Kind;
use crate::facts::ValueRef;
use crate::replay::recording::log::{EntryKind, ObservedValue};
use crate::source::flow::{Cursor, Syntax, Tree};

impl<'a> Run<'a> {
    pub(super) fn back_from_variable(&self, name: Cursor<'a>, query: &Query<'a>) -> Option<Hop<'a>> {
        let (symbol, at) = (name.symbol()?, query.at);
        let declaration = name.to(symbol.declaration);
        match declaration.parent().syntax() {
            Syntax::Import { name: export, from } => {
                return self.export(export, from, query).or_else(|| Some(self.by_identity(name, query)));
            }
            Syntax::Function { .. } | Syntax::Class if symbol.targets.len() == 1 => {
                return Some(Hop::end(declaration.parent(), at));
            }
            _ => {}
        }
        let Some(Write { time, target, is_inferred }) = find_write(self, name, at, query.value) else {
            return query.value?.object().map(|_| self.by_identity(name, query));
        };
        Some(Hop::to(query.from(Subject::Target(target), self.before(time))).inferred(is_inferred))
    }

    /// From a name, a member or a part of a pattern to what is assigned to it.
    pub(super) fn back_from_target(&self, target: Cursor<'a>, query: &Query<'a>) -> Option<Hop<'a>> {
        let (at, parent) = (query.at, target.parent());
        let outer = |key: Key<'a>, pattern| Hop::to(query.within(Subject::Target(pattern), key));
        let shown = |hop: Hop<'a>, node| match query.path.len() == self.pattern_depth(target, query) {
            true => hop.through(node, &Query { path: Vec::new(), ..*query }),
            false => hop.through(node, query),
        };
        Some(match *parent.syntax() {
            Syntax::Assignment { value, is_copy: true, .. } => {
                let is_alone =
                    matches!(parent.parent().syntax(), Syntax::Declaration) && parent.parent().children().count() == 1;
                shown(Hop::to(query.of(parent.to(value))), if is_alone { parent.parent() } else { parent })
            }
            Syntax::Assignment { .. } | Syntax::Update(_) => Hop::end(parent, at),
            Syntax::Property { ref key, .. } => {
                outer(self.key_name(parent, key, at).map_or(Key::Any, Key::Name), parent.parent())
            }
            Syntax::Array(_) => outer(Key::Name(index_in(parent, target).to_string()), parent),
            Syntax::Spread(_) => {
                let key = match (query.key(), parent.parent().syntax()) {
                    (None, _) => return Some(Hop::end(find_definition(target), at)),
                    (Some(Key::Name(index)), Syntax::Array(_)) if let Ok(index) = index.parse::<usize>() => {
                        Key::Name((index + index_in(parent.parent(), parent)).to_string())
                    }
                    (Some(Key::Name(index)), &Syntax::Parameter { index: first, .. })
                        if let Ok(index) = index.parse::<usize>() =>
                    {
                        return Some(Hop::to(
                            query
                                .part()
                                .from(Subject::Argument(self.log.entries[at.head].call as usize, first + index), at),
                        ));
                    }
                    (_, Syntax::Parameter { .. }) => return Some(self.by_identity(parent, query)),
                    (Some(key), _) => key.clone(),
                };
                Hop::to(query.part().within(Subject::Target(parent.parent()), key))
            }
            Syntax::Default { value } => {
                self.default_or(parent, parent.to(value), query, Hop::to(query.from(Subject::Target(parent), at)))
            }
            Syntax::Parameter { index, default, .. } => {
                let passed = Hop::to(query.from(Subject::Argument(self.log.entries[at.head].call as usize, index), at));
                match default {
                    Some(default) => self.default_or(parent, parent.to(default), query, passed),
                    None => passed,
                }
            }
            Syntax::CatchParameter => self.back_from_catch(query)?,
            _ => {
                let each = parent.and_ancestors().take(3).find(|above| above.is_loop());
                match each.map(|each| (each, each.syntax())) {
                    Some((each, &Syntax::Each { items, takes_keys: false, .. })) => {
                        shown(self.back_from_pass(each, each.to(items), query)?, each)
                    }
                    Some((each, Syntax::Each { .. })) => Hop::end(each, at),
                    _ if parent.is_function() || matches!(parent.syntax(), Syntax::Class) => Hop::end(parent, at),
                    _ if query.wanted() == Some(ValueRef::UNDEFINED) => {
                        Hop::end(target.statement(), at).noting(Note::NeverAssigned)
                    }
                    _ => return None,
                }
            }
        })
    }

    /// How many steps of a query's path lie within a pattern.
    fn pattern_depth(&self, target: Cursor<'a>, query: &Query<'a>) -> usize {
        let is_pattern = matches!(target.syntax(), Syntax::Object(_) | Syntax::Array(_));
        query.path.iter().rev().take_while(|selector| is_pattern && selector.read_at == Some(query.at.until)).count()
    }

    /// A default applies only in place of `undefined`.
    fn default_or(&self, target: Cursor<'a>, default: Cursor<'a>, query: &Query<'a>, passed: Hop<'a>) -> Hop<'a> {
        let given = self.given_to(target, query.at);
        let fits = || query.value.is_some() && self.token_of(default, query.at) == query.value;
        match given {
            Some(ValueRef::UNDEFINED) => Hop::to(query.of(default)).through(target, query),
            None if fits() => Hop::to(query.of(default)).through(target, query).inferred(true),
            _ => passed,
        }
    }

    /// The value that a parameter or a part of a pattern was given, before any default.
    fn given_to(&self, target: Cursor<'a>, at: At) -> Option<ValueRef<'a>> {
        Some(self.seen_given(target, at)?.token)
    }

    fn seen_given(&self, target: Cursor<'a>, at: At) -> Option<ObservedValue<'a>> {
        let (parent, nothing) =
            (target.parent(), ObservedValue { token: ValueRef::UNDEFINED, time: at.head, depth: 0 });
        let member = |pattern, name: &str| {
            let holder = self
                .seen_given(pattern, at)
                .filter(|holder| holder.depth > 0 || holder.token == ValueRef::UNDEFINED)?;
            let is_plain = holder.token == ValueRef::UNDEFINED
                || self
                    .log
                    .snapshot(holder)
                    .is_some_and(|it| !it.cut && it.get(name).is_none() && it.kind != Kind::Proxy);
            self.log.member(holder, name).or(is_plain.then_some(nothing))
        };
        match (target.syntax(), parent.syntax()) {
            (&Syntax::Parameter { index, .. }, _) => {
                let call = self.log.entries[at.head].call as usize;
                let (site, caller) = (self.call_site(call)?, self.find_caller(&self.log.calls[call])?);
                let is_plain = self.log.calls[call].is_direct
                    && site.callee().is_some()
                    && site.items().all(|item| item.spread().is_none());
                let is_plain = is_plain && !matches!(site.callee()?.name(), Some("call" | "apply"));
                is_plain.then(|| site.items().nth(index).map_or(Some(nothing), |item| self.seen(item, caller)))?
            }
            (_, &Syntax::Assignment { value, .. }) => self.seen(parent.to(value), at),
            (_, Syntax::Property { key, .. }) => member(parent.parent(), &self.key_name(parent, key, at)?),
            (_, Syntax::Array(_)) => member(parent, &index_in(parent, target).to_string()),
            (_, Syntax::Parameter { .. } | Syntax::Default { .. }) => self.seen_given(parent, at),
            _ => None,
        }
    }

    /// From a pass of `for…of` to the item that it has.
    fn back_from_pass(&self, each: Cursor<'a>, items: Cursor<'a>, query: &Query<'a>) -> Option<Hop<'a>> {
        let head = self.find_latest_step(each, query.at)?;
        let site_times = self.get_site_times(self.log.entries.get(query.at.until)?.place as usize);
        let pass = site_times.get_range(&self.log.entries[head].call, head + 1..query.at.until).len();
        let start = At { head, until: self.whole(head).until.min(query.at.until) };
        let kind = self.token_of(items, start).and_then(|token| self.log.kind(token));
        let is_array = kind == Some(Kind::Array) || matches!(items.syntax(), Syntax::Array(_));
        let key =
            if is_array && !self.log.has_gap(head, query.at.until) { Key::Name(pass.to_string()) } else { Key::Any };
        Some(Hop::to(Query { at: start, ..query.member_of(items, key) }))
    }

    fn back_from_catch(&self, query: &Query<'a>) -> Option<Hop<'a>> {
        let own = &self.log.call(query.at.head).entries;
        let caught = own[..own.partition_point(|&time| time < query.at.until)]
            .iter()
            .rfind(|&&time| self.kind(time) == EntryKind::Caught)?;
        let throw = self.first_throw(*caught);
        let (statement, query) = (self.node(throw)?, Query { at: self.before(throw), ..query.clone() });
        Some(match *statement.syntax() {
            Syntax::Throw(thrown) => Hop::to(query.of(statement.to(thrown))).through(statement, &query),
            _ => self.by_identity(statement, &query),
        })
    }

    pub(super) fn back_from_argument(&self, call: usize, index: usize, query: &Query<'a>) -> Option<Hop<'a>> {
        let own = &self.log.calls[call];
        let Some((site, at)) = self.call_site(call).zip(self.find_caller(own)).filter(|_| own.is_direct) else {
            return self.back_from_callback(call, index, query);
        };
        let (query, items) = (Query { at, ..query.clone() }, Vec::from_iter(site.items()));
        let is_own_method = |name| self.name(own).rsplit('.').next() == Some(name);
        let found =
            match (site.syntax(), site.callee().filter(|callee| callee.object().is_some()).and_then(Cursor::name)) {
                (_, Some("apply")) if !is_own_method("apply") => {
                    items.get(1).map(|&list| (list, query.member_of(list, Key::Name(index.to_string())), false))
                }
                (Syntax::Call { .. }, method) => {
                    self.item_at(&items, index + usize::from(method == Some("call") && !is_own_method("call")), &query)
                }
                // A setter, or a proxy's trap.
                _ => {
                    let assignment = site.whole_change();
                    let Syntax::Assignment { target, value, is_copy, .. } = *assignment.syntax() else {
                        return self.back_from_callback(call, index, &query);
                    };
                    let written =
                        self.written(site.to(target), self.whole(at.head)).and_then(|time| self.log.token(time));
                    if !query.agrees(written) {
                        return self.back_from_callback(call, index, &query);
                    }
                    return Some(if is_copy {
                        Hop::to(query.of(site.to(value))).through(assignment, &query)
                    } else {
                        Hop::end(assignment, at)
                    });
                }
            };
        let bound = site.callee().and_then(|callee| self.log.outline(self.seen(callee, at)?)?.name.clone());
        let is_bound = bound.is_some_and(|name| name.starts_with("bound "));
        match found {
            Some((item, found, is_inferred))
                if found.path.len() > query.path.len() || query.agrees(self.sure_token(item, at)) =>
            {
                Some(Hop::to(found).through(site, &query).inferred(is_inferred || is_bound))
            }
            None if query.wanted() == Some(ValueRef::UNDEFINED) => Some(Hop::end(site, at).noting(Note::NotPassed)),
            _ => self.back_from_callback(call, index, &query),
        }
    }

    /// `module.name`, where `module` is a whole import.
    pub(super) fn export_of_module(&self, module: Cursor<'a>, name: &str, query: &Query<'a>) -> Option<Hop<'a>> {
        match module.to(module.symbol()?.declaration).parent().syntax() {
            Syntax::Import { name: all, from } if all == "*" => self.export(name, from, query),
            _ => None,
        }
    }

    /// The top-level variable that an import names. Paths are not resolved, so it is found by name and value.
    fn export(&self, name: &str, from: &str, query: &Query<'a>) -> Option<Hop<'a>> {
        let targets = self.exports.get_or_compute(name.into(), || self.list_export_targets(name).into());
        let latest_writes = targets.iter().filter_map(|&(file, target)| {
            let times = list_write_times(self, target, file)?;
            let time = *times[..times.partition_point(|&time| time < query.at.until)].last()?;
            query.agrees(get_written_value(self, target, time)).then_some((time, target, file))
        });
        let mut found: Vec<_> = latest_writes.collect();
        let stem = |path: &'_ str| path.rsplit('/').next()?.split('.').next().map(str::to_owned);
        if found.iter().any(|(.., file)| stem(file) == stem(from)) {
            found.retain(|(.., file)| stem(file) == stem(from));
        }
        let &(time, target, file) = found.iter().max_by_key(|(time, ..)| *time)?;
        let is_sure = matches!(query.value, Some(ValueRef::Object(_)))
            || (stem(file) == stem(from) && found.iter().all(|other| other.2 == file));
        Some(Hop::to(query.from(Subject::Target(target), self.before(time))).inferred(!is_sure))
    }

    /// Returns the file and target of each write to a top-level variable called `name`.
    fn list_export_targets(&self, name: &str) -> Vec<(&'a str, Cursor<'a>)> {
        let is_export = |declaration: &Cursor| {
            declaration.name() == Some(name)
                && declaration.function().id == 0
                && !matches!(declaration.parent().syntax(), Syntax::Import { .. })
        };
        let mut targets = Vec::new();
        for file in self.files().filter(|file| self.text_of(file).contains(name)) {
            let Some(root) = self.tree(file).map(Tree::root) else { continue };
            let declarations = root.tree.symbols.iter().map(|symbol| root.to(symbol.declaration));
            let symbols = declarations.filter(is_export).filter_map(Cursor::symbol);
            targets.extend(symbols.flat_map(|symbol| &symbol.targets).map(|&target| (file, root.to(target))));
        }
        targets
    }
}

fn index_in(list: Cursor, item: Cursor) -> usize {
    list.items().position(|one| one == item).unwrap_or_default()
}
