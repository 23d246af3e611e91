//! What an expression gave in one run of its statement, as far as the log shows it. Nothing is computed.

use super::run::{At, Run, SEARCHED_ENTRIES};
use crate::facts::ValueRef;
use crate::facts::{Bindings, Kind, Value};
use crate::replay::recording::log::{EntryKind, EventIndex, ObservedValue};
use crate::source::flow::{Cursor, Key, Syntax};

const MAX_INPUTS: usize = 12;
/// A chain of operators can be of any length.
const MAX_NESTING: usize = 64;

impl<'a> Run<'a> {
    /// The entries of a statement before a moment, latest first.
    pub fn earlier(&self, at: At) -> impl Iterator<Item = EventIndex> {
        let stretch = self.log.get_step_events(at.head);
        stretch[..stretch.partition_point(|&time| time < at.until)].iter().rev().take(SEARCHED_ENTRIES).copied()
    }

    /// The entry that has an expression's value.
    pub fn logged(&self, node: Cursor<'a>, at: At) -> Option<EventIndex> {
        let is_value = |time| matches!(self.kind(time), EntryKind::Read | EntryKind::Result | EntryKind::Branch);
        self.earlier(at).find(|&time| is_value(time) && self.node(time) == Some(node))
    }

    pub fn written(&self, target: Cursor<'a>, at: At) -> Option<EventIndex> {
        self.earlier(at).find(|&time| self.kind(time) == EntryKind::Write && self.node(time) == Some(target))
    }

    /// The moment at which an expression had its value, if that is known. Otherwise a later one.
    pub fn moment_of(&self, node: Cursor<'a>, at: At) -> At {
        if let Some(time) = self.logged(node, at) {
            return At { until: time + 1, ..at };
        }
        // What is written later in a statement is evaluated later, but for the header of a loop.
        let statement = node.statement();
        let is_later = |time: &EventIndex| self.node(*time).is_some_and(|other| other.span().start >= node.span().end);
        let is_own = |time: &EventIndex| self.node(*time).is_some_and(|other| other.statement() == statement);
        let later_entries = self.earlier(at).take_while(|time| !statement.is_loop() || is_own(time));
        let first_entry = later_entries.filter(|time| *time != at.head && is_later(time) && is_own(time)).last();
        let is_later_call = |&call: &usize| {
            self.call_site(call).is_some_and(|site| {
                site != node
                    && (site.contains(node) || site.span().start >= node.span().end)
                    && site.statement() == statement
            })
        };
        let mut calls = self.list_stack_children(at).take(if statement.is_loop() { 0 } else { SEARCHED_ENTRIES });
        let first_call = calls.find(is_later_call).and_then(|call| self.log.calls[call].start);
        At { until: first_entry.into_iter().chain(first_call).min().unwrap_or(at.until), ..at }
    }

    pub fn token_of(&self, node: Cursor<'a>, at: At) -> Option<ValueRef<'a>> {
        Some(self.seen(node, at)?.token)
    }

    /// Like [`Self::token_of`], but never what may be out of date.
    pub fn sure_token(&self, node: Cursor<'a>, at: At) -> Option<ValueRef<'a>> {
        Some(self.surely_seen(node, at)?.token)
    }

    pub fn surely_seen(&self, node: Cursor<'a>, at: At) -> Option<ObservedValue<'a>> {
        self.seen(node, at).filter(|seen| seen.depth >= 0)
    }

    pub fn seen(&self, node: Cursor<'a>, at: At) -> Option<ObservedValue<'a>> {
        self.seen_within(node, at, MAX_NESTING)
    }

    /// Returns the value of the expression `node` if the log has it only in redacted form.
    pub fn find_redacted(&self, node: Cursor<'a>, at: At) -> Option<ObservedValue<'a>> {
        let find_unlogged = || match *node.syntax() {
            Syntax::Name { ref name, .. } => self.log.get_variable_value(at.head, name, at.head),
            Syntax::Member { object, ref key } => {
                let container = self.surely_seen(node.to(object), at)?;
                Some(ObservedValue {
                    token: self.log.snapshot(container)?.get(&self.key_name(node, key, at)?)?,
                    ..container
                })
            }
            Syntax::Call { is_new: false, .. } => {
                self.log.get_entry_value(self.log.calls[self.find_callee(node, at)?].end?)
            }
            _ => None,
        };
        let value = self.logged(node, at).map_or_else(find_unlogged, |time| self.log.get_entry_value(time));
        value.filter(|value| value.token.is_redacted())
    }

    fn seen_within(&self, node: Cursor<'a>, at: At, room: usize) -> Option<ObservedValue<'a>> {
        let room = room.checked_sub(1)?;
        let seen = |id| self.seen_within(node.to(id), at, room);
        let is_unchanged = |seen: &ObservedValue| self.list_stack_children(at).next().is_none() || seen.time != at.head;
        let unlogged = || match *node.syntax() {
            Syntax::Name { ref name, .. } => self.variable(node, name, at),
            Syntax::This => self.log.variable(at.head, "this"),
            Syntax::Literal(ref json) => {
                Some(ObservedValue { token: ValueRef::Json(json.as_ref()?), time: at.head, depth: 0 })
            }
            Syntax::Member { object, ref key } => {
                let member = self.log.member(seen(object)?, &self.key_name(node, key, at)?)?;
                // A call earlier in the statement may have changed it.
                let is_first =
                    is_unchanged(&member) || self.list_stack_children(self.moment_of(node, at)).next().is_none();
                Some(ObservedValue { depth: if is_first { member.depth } else { -1 }, ..member })
            }
            Syntax::Call { is_new: false, .. } => {
                let call = &self.log.calls[self.find_callee(node, at)?];
                let is_plain = matches!(
                    self.function(call)?.syntax(),
                    Syntax::Function { is_async: false, is_generator: false, .. }
                );
                self.log.seen(call.end.filter(|&end| is_plain && self.kind(end) == EntryKind::Return)?)
            }
            Syntax::Assignment { target, is_optional, .. } => match self.written(node.to(target), at) {
                Some(time) => self.log.seen(time),
                None => is_optional.then(|| seen(target))?,
            },
            Syntax::Conditional { .. } | Syntax::Logical { .. } => {
                self.seen_within(self.chosen(node, at, room)?, at, room)
            }
            _ => None,
        };
        match self.logged(node, at).and_then(|time| self.log.seen(time)) {
            // The step's variables have more of an object's members.
            Some(logged) if logged.token.object().is_some() => Some(
                unlogged().filter(|other| other.token == logged.token && other.depth > logged.depth).unwrap_or(logged),
            ),
            logged => logged.or_else(unlogged),
        }
    }

    fn variable(&self, node: Cursor<'a>, name: &str, at: At) -> Option<ObservedValue<'a>> {
        // Markup declares variables that the tree does not have.
        let Some(declaration) = node.symbol().map(|symbol| symbol.declaration) else {
            return self.log.variable(at.head, name);
        };
        let is_earlier_write = |&time: &EventIndex| {
            let target = (self.kind(time) == EntryKind::Write).then(|| self.node(time)).flatten();
            target.is_some_and(|target| {
                let is_before =
                    target.parent().span().end <= node.span().start || target.statement() != node.statement();
                target.symbol().is_some_and(|symbol| symbol.declaration == declaration)
                    && (is_before || (node.statement().is_loop() && !target.parent().contains(node)))
                    && (target.statement() == node.statement() || node.statement().is_loop())
            })
        };
        self.earlier(at)
            .find(is_earlier_write)
            .map_or_else(|| self.log.variable(at.head, name), |time| self.log.seen(time))
    }

    pub fn key_name(&self, node: Cursor<'a>, key: &Key, at: At) -> Option<String> {
        match key {
            Key::Name(name) => Some(name.clone()),
            Key::Computed(key) => self.token_of(node.to(*key), at)?.as_key(),
        }
    }

    /// The operand that gave `? :`, `&&`, `||` or `??` its value.
    pub fn choice(&self, node: Cursor<'a>, at: At) -> Option<Cursor<'a>> {
        self.chosen(node, at, MAX_NESTING)
    }

    fn chosen(&self, node: Cursor<'a>, at: At, room: usize) -> Option<Cursor<'a>> {
        let token = |id| Some(self.seen_within(node.to(id), at, room).filter(|seen| seen.depth >= 0)?.token);
        Some(node.to(match *node.syntax() {
            Syntax::Conditional { test, then, otherwise } => {
                if token(test)?.is_truthy() {
                    then
                } else {
                    otherwise
                }
            }
            Syntax::Logical { left, operator, right } => {
                if goes_on(operator, token(left)?) {
                    right
                } else {
                    left
                }
            }
            _ => return None,
        }))
    }

    /// False where a choice within its statement is known to have passed over an expression.
    pub fn may_have_run(&self, node: Cursor<'a>, at: At) -> bool {
        node.ancestors().take_while(|above| !above.is_statement() && !above.is_function()).take(MAX_NESTING).all(
            |above| {
                let (Syntax::Conditional { test: first, .. } | Syntax::Logical { left: first, .. }) = *above.syntax()
                else {
                    return true;
                };
                above.to(first).contains(node) || self.choice(above, at).is_none_or(|chosen| chosen.contains(node))
            },
        )
    }

    /// The variables, members and calls that an expression or statement computes with.
    pub fn operands(&self, node: Cursor<'a>, at: At) -> Vec<Cursor<'a>> {
        let is_operand = |one: Cursor| {
            matches!(
                one.syntax(),
                Syntax::Name { .. } | Syntax::This | Syntax::Member { .. } | Syntax::Call { .. } | Syntax::Await(_)
            )
        };
        let (mut operands, mut open) = (Vec::new(), vec![node]);
        while let Some(one) = open.pop() {
            let inside: Vec<_> = match *one.syntax() {
                _ if one != node && is_operand(one) => {
                    let is_global = matches!(one.syntax(), Syntax::Name { symbol: None, name } if self.log.variable(at.head, name).is_none());
                    operands.extend((!is_global && self.may_have_run(one, at)).then_some(one));
                    continue;
                }
                Syntax::Call { callee, .. } => {
                    let callee = one.to(callee);
                    callee.object().or(callee.callee().map(|_| callee)).into_iter().chain(one.items()).collect()
                }
                Syntax::Assignment { value, is_copy: true, target, .. } => {
                    one.to(target).object().into_iter().chain([one.to(value)]).collect()
                }
                Syntax::Each { items, .. } => vec![one.to(items)],
                Syntax::Function { .. } | Syntax::Class | Syntax::Type | Syntax::Case => continue,
                _ => one
                    .children()
                    .filter(|child| {
                        !child.is_statement()
                            || *child == one.tree.root()
                            || matches!(child.syntax(), Syntax::Declaration)
                    })
                    .collect(),
            };
            open.extend(inside.into_iter().rev());
        }
        operands
    }

    /// The values of some expressions, by their texts. Functions seldom explain anything, so only mocks are there.
    pub fn bindings(&self, nodes: impl IntoIterator<Item = Cursor<'a>>, at: At) -> Bindings {
        self.known_operands(nodes, at)
            .into_iter()
            .map(|(node, seen)| (node.text().into(), self.log.value(seen)))
            .collect()
    }

    /// The expressions that [`Self::bindings`] has. One whose value is not known gives way to its operands.
    pub fn known_operands(
        &self,
        nodes: impl IntoIterator<Item = Cursor<'a>>,
        at: At,
    ) -> Vec<(Cursor<'a>, ObservedValue<'a>)> {
        let mut known = Vec::<(Cursor, ObservedValue)>::new();
        let mut open: Vec<_> = nodes.into_iter().take(4 * MAX_INPUTS).collect();
        open.reverse();
        while let Some(node) = open.pop().filter(|_| known.len() < MAX_INPUTS) {
            match self.surely_seen(node, at) {
                Some(seen)
                    if self.log.outline(seen).is_some_and(|it| it.kind == Kind::Function && it.calls.is_none()) => {}
                Some(_) if known.iter().any(|(other, _)| other.text() == node.text()) => {}
                Some(seen) => known.push((node, seen)),
                None if node.children().next().is_some() => open.extend(self.operands(node, at).into_iter().rev()),
                None => {}
            }
        }
        known
    }

    /// A value that is known only by its token, as it was last seen by a moment.
    pub fn value_by(&self, token: ValueRef<'a>, at: At) -> Value {
        let times =
            [at.until, at.until.saturating_sub(1), at.head].into_iter().filter(|&time| time < self.log.entries.len());
        let own = times
            .clone()
            .filter_map(|time| self.log.seen(time))
            .filter(|seen| seen.token == token)
            .max_by_key(|seen| seen.depth);
        let later = self.log.entries.len().min(self.whole(at.head).until + 1) - 1;
        let mut last_seen = times.chain([later]).map(|time| ObservedValue { token, time, depth: 1 });
        let last_seen = last_seen.find(|&seen| token.object().is_none() || self.log.snapshot(seen).is_some());
        let seen = own.filter(|seen| seen.depth > 0).or(last_seen).or(own);
        self.log.value(seen.unwrap_or(ObservedValue { token, time: at.head, depth: 0 }))
    }
}

/// Whether a logical operator evaluates its right side.
pub fn goes_on(operator: &str, left: ValueRef) -> bool {
    match operator {
        "&&" => left.is_truthy(),
        "||" => !left.is_truthy(),
        _ => left.is_nullish(),
    }
}
