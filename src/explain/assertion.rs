//! Which value a failure is about: the very part of an asserted value that differs, or what a statement could not use.

use super::comparison::first_difference;
use super::origin::{Key, Query, Selector, Subject};
use super::reported::Reported;
use super::run::{At, Role, Run};
use super::throws::FailurePoint;
use crate::facts::ValueRef;
use crate::facts::{Assertion, Failure, Kind, Value};
use crate::replay::recording::log::ObservedValue;
use crate::source::flow::{Cursor, Syntax};

/// What is wrong at a failure.
#[derive(Default)]
pub struct Symptom<'a> {
    /// The value whose origin is shown.
    pub wrong: Option<Query<'a>>,
    pub assertion: Option<Assertion>,
    /// The value of `wrong` if it is redacted. A query cannot hold such a value, since it compares them.
    pub redacted: Option<ValueRef<'a>>,
    /// What should have been called and was not, or not often enough.
    pub missing_call: Option<u64>,
    pub missing_throw: bool,
    /// A call that should not have been made.
    pub extra_call: Option<At>,
}

/// `expect(subject).not.toBe(…)`, or `assert.equal(subject, …)`.
pub struct Check<'a> {
    subject: Cursor<'a>,
    matcher: Cursor<'a>,
    /// The names after `expect(…)`, the matcher's first.
    words: Vec<&'a str>,
}

/// The assertions of a statement.
pub fn checks(statement: Cursor<'_>) -> impl Iterator<Item = Check<'_>> {
    statement.own_code().filter_map(|matcher| {
        let chain = std::iter::successors(matcher.callee(), |link| link.object().or_else(|| link.callee()));
        let root = chain.clone().last()?;
        let opener = match root.name()? {
            "expect" => chain.clone().filter(|link| link.callee().is_some()).last()?,
            "assert" => matcher,
            _ => return None,
        };
        let words = chain.take_while(|link| *link != opener).filter_map(Cursor::name).collect();
        Some(Check { subject: opener.items().next()?, matcher, words })
    })
}

impl<'a> Run<'a> {
    pub fn symptom(&self, failure_point: &FailurePoint<'a>, reported: &Reported) -> Symptom<'a> {
        let head = self.before(failure_point.time).head;
        let Some(statement) = self.node(head).filter(|_| !failure_point.is_late) else { return Symptom::default() };
        let at = if failure_point.time == head { self.whole(head) } else { self.before(failure_point.time) };
        let message = &reported.failure.message;
        let is_engines = ["TypeError", "ReferenceError"].iter().any(|class| message.starts_with(class));
        let unusable = is_engines.then(|| self.unusable(statement, at, message)).flatten();
        if let Some(check) = checks(statement).next().filter(|_| unusable.is_none()) {
            return self.failed_check(&check, at, failure_point, reported);
        }
        let wrong = unusable.or_else(|| self.deciding(statement, at));
        Symptom { wrong, ..Symptom::default() }
    }

    /// The expression that one of V8's own errors is about.
    fn unusable(&self, statement: Cursor<'a>, at: At, message: &str) -> Option<Query<'a>> {
        let nullish = if message.contains(" of null") || message.ends_with(" null.") {
            ValueRef::Json("null")
        } else {
            ValueRef::UNDEFINED
        };
        let quoted = |word: &str| message.contains(&format!("'{word}'"));
        let is_unusable = |node: &Cursor<'a>| match node.parent().syntax() {
            Syntax::Member { object, key } if node.to(*object) == *node => {
                self.key_name(node.parent(), key, at).is_some_and(|name| quoted(&name))
            }
            &Syntax::Assignment { target, value, .. } if node.to(value) == *node => {
                node.to(target).items().filter_map(Cursor::name).any(quoted)
            }
            _ => false,
        };
        let is_nullish = |node: &Cursor<'a>| {
            self.sure_token(*node, at).is_none_or(|token| token == nullish) && self.may_have_run(*node, at)
        };
        let candidates: Vec<_> = statement.own_code().filter(is_unusable).filter(is_nullish).collect();
        if let Some(&node) = candidates.iter().min_by_key(|node| node.span().end) {
            return Some(Query { value: Some(nullish), ..Query::new(node, at) });
        }
        let (named, _) = message.split_once(" is not ")?;
        let is_named = |node: &Cursor| node.name().is_some_and(|name| named.trim_end_matches(')').ends_with(name));
        let node = statement.own_code().filter(is_named).max_by_key(|node| node.parent().callee() == Some(*node))?;
        let is_missing = || {
            let holder = self.seen(node.object()?, at)?;
            Some(holder.token.object().is_none() || self.log.snapshot(holder)?.get(node.name()?).is_none())
        };
        let node = node.object().filter(|_| is_missing() == Some(true)).unwrap_or(node);
        Some(Query { value: self.sure_token(node, at), ..Query::new(node, at) })
    }

    /// What the condition around a `throw` read first, or what a library was given first.
    fn deciding(&self, statement: Cursor<'a>, at: At) -> Option<Query<'a>> {
        let guard = || {
            let guard = statement
                .ancestors_in_function()
                .find(|above| matches!(above.syntax(), Syntax::If { .. } | Syntax::Switch(_)))?;
            let head = self
                .log
                .call(at.head)
                .entries
                .iter()
                .copied()
                .rfind(|&time| time < at.head && self.node(time) == Some(guard))?;
            Some((guard, self.whole(head)))
        };
        let last_call = || {
            statement
                .own_code()
                .filter(|node| node.callee().is_some() && self.logged(*node, at).is_none())
                .min_by_key(|call| call.span().end)
        };
        let (node, at) = match statement.syntax() {
            Syntax::Throw(_) => guard()?,
            _ => (last_call()?, at),
        };
        let is_data = |operand: &Cursor<'a>| {
            self.sure_token(*operand, at).is_some_and(|token| self.log.kind(token) != Some(Kind::Function))
        };
        let operands = self.operands(node, at);
        let operand = node.items().find(is_data).or_else(|| operands.into_iter().find(is_data))?;
        Some(Query { value: self.sure_token(operand, at), ..Query::new(operand, at) })
    }

    fn failed_check(
        &self,
        check: &Check<'a>,
        at: At,
        failure_point: &FailurePoint<'a>,
        reported: &Reported,
    ) -> Symptom<'a> {
        let Check { subject, matcher, ref words } = *check;
        let (name, has) = (words.first().copied().unwrap_or_default(), |word| words.contains(&word));
        let field = |name| self.log.member(failure_point.thrown?, name);
        let mut seen = self.surely_seen(subject, at);
        let mut query = Query::new(subject, at);
        let mut difference = reported.diff.as_deref().map(first_difference).unwrap_or_default();
        let mut part = subject.text().to_owned();
        let mut symptom = Symptom::default();
        let mock = seen.filter(|&seen| self.log.outline(seen).is_some_and(|it| it.calls.is_some()));
        if name.starts_with("toThrow") || has("rejects") {
            let thrown = self.cause(failure_point);
            symptom.missing_throw = thrown.is_none() && !has("not");
            if let Some(cause) = thrown {
                let failure = Failure {
                    message: cause.thrown.map(|seen| self.log.value(seen).preview(500)).unwrap_or_default(),
                    ..Default::default()
                };
                return self.symptom(&cause, &Reported { failure, ..Reported::default() });
            }
        }
        if let Some(mock) = mock.and_then(|mock| mock.token.object()).filter(|_| name.contains("Called")) {
            let calls: Vec<_> =
                self.uses_of(mock, at.until).filter(|one| one.role == Role::Callee).take(1000).collect();
            let count = seen.and_then(|seen| self.log.outline(seen)?.calls).unwrap_or_default();
            let wanted = matcher
                .items()
                .next()
                .filter(|_| name.ends_with("Times"))
                .and_then(|times| self.token_of(times, at)?.as_index());
            let is_too_often = if let Some(wanted) = wanted {
                count > wanted as u64
            } else {
                has("not") || (name.ends_with("Once") && count > 0)
            };
            let call = calls.first().filter(|_| count > 0);
            symptom.missing_call = (!is_too_often).then_some(mock);
            symptom.extra_call = call.filter(|_| is_too_often || name.ends_with("With")).map(|call| call.at);
            // The message compares each call's arguments, as a list.
            let message = &reported.failure.message;
            let compared = message.rsplit_once(" call:").map(|(_, diff)| diff).or(reported.diff.as_deref());
            difference =
                compared.filter(|_| name.ends_with("With") && !has("not")).map(first_difference).unwrap_or_default();
            let argument = call
                .zip(difference.path.first().and_then(|index| {
                    index.as_deref().unwrap_or(if matcher.items().len() == 1 { "0" } else { "" }).parse().ok()
                }))
                .and_then(|(call, index)| Some((call, index, call.node.items().nth(index)?)));
            match argument.filter(|(.., item)| item.spread().is_none()) {
                Some((call, index, item)) => {
                    let listed = ["mock", "calls", &(count - 1).to_string(), &index.to_string()]
                        .iter()
                        .try_fold(ObservedValue { depth: 9, ..seen.expect("it is a mock") }, |holder, key| {
                            self.log.member(holder, key)
                        });
                    (query, seen) = (Query::new(item, call.at), self.seen(item, call.at).or(listed));
                    part += &format!(".mock.calls[{}][{index}]", count - 1);
                    difference.path.remove(0);
                }
                None => difference.path.clear(),
            }
        } else if has("resolves") || has("rejects") {
            (query, seen) = (
                query.member_of(subject, Key::Settled),
                seen.and_then(|promise| self.log.member(promise, "value")).or(field("actual")),
            );
        } else if subject.is_function()
            && let Some(call) = self.last_call_of(subject, at.head, failure_point.time)
        {
            query = query.within(Subject::Result(call), Key::Settled);
            part = match *subject.syntax() {
                Syntax::Function { result: Some(result), .. } => subject.to(result).text().into(),
                _ => format!("({part})()"),
            };
            seen = self.log.calls[call].end.and_then(|end| self.log.seen(end));
        } else if seen.is_none() && ["toBe", "toEqual", "toStrictEqual"].contains(&name) {
            seen = field("actual");
        }
        // The error has looked deeper into it than any step.
        seen = field("actual").filter(|actual| Some(actual.token) == seen.map(|seen| seen.token)).or(seen);
        let mut expected = field("expected").filter(|_| {
            !name.contains("Snapshot")
                && !symptom.missing_throw
                && mock.is_none()
                && !has("not")
                && reported.diff.is_some()
        });
        let mut path = seen.map(|actual| self.differing_path(&difference, actual, expected)).unwrap_or_default();
        match name {
            "toHaveLength" => path = vec!["length".into()],
            "toHaveProperty"
                if let Some(keys) = matcher.items().next().and_then(|key| self.token_of(key, at)?.as_key()) =>
            {
                path.splice(0..0, keys.split('.').map(Into::into));
            }
            _ => {}
        }
        match query.path.first_mut() {
            Some(settled) => settled.value = seen.map(|seen| seen.token),
            None => query.value = seen.map(|seen| seen.token),
        }
        for name in path {
            let Some((key, step, member)) = seen.and_then(|holder| self.part_named(holder, &name)) else { break };
            expected = expected.and_then(|holder| {
                self.part_named(holder, &name).map_or((name == "length").then_some(holder), |(.., member)| Some(member))
            });
            query.path.insert(0, Selector { key, value: Some(member.token), read_at: Some(query.at.until) });
            (part, seen) = (part + &step, Some(member));
        }
        if seen.is_none() {
            let compared = failure_point.thrown.and_then(|error| self.log.snapshot(error)?.get("actual"));
            let logged = self.find_redacted(subject, at).map(|seen| seen.token);
            symptom.redacted = logged.or(compared.filter(|token| token.is_redacted()));
            seen = symptom.redacted.map(|token| ObservedValue { token, time: at.head, depth: 0 });
        }
        let actual = seen.map(|seen| self.log.value(ObservedValue { depth: seen.depth.clamp(1, 3), ..seen }));
        let expected = expected.map(|seen| self.log.value(ObservedValue { depth: seen.depth.clamp(1, 3), ..seen }));
        let (file, line) = (self.file(at.head).into(), matcher.line());
        symptom.assertion = Some(Assertion {
            file,
            line,
            part,
            actual: actual.unwrap_or_else(|| Value::unavailable("not recorded")),
            expected,
        });
        let is_about_calls = mock.is_some() && seen.map(|seen| seen.token) == mock.map(|mock| mock.token);
        let is_written_down = (seen.is_none() || symptom.redacted.is_some())
            && (subject.is_function() || subject.text().starts_with('`'));
        Symptom { wrong: (!is_about_calls && !is_written_down).then_some(query), ..symptom }
    }

    fn last_call_of(&self, function: Cursor<'a>, from: usize, to: usize) -> Option<usize> {
        let children = &self.log.call(from).children;
        let is_it = |&call: &usize| {
            self.log.calls[call].start.is_some_and(|start| (from..to).contains(&start))
                && self.function(&self.log.calls[call]) == Some(function)
        };
        children.iter().copied().rfind(is_it)
    }
}
