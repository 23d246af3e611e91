//! The histories of the variables of a span's calls.

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::model::{Chain, Histories};
use super::sweep::Sweep;
use crate::explain::origin::query::{Next, Query, Subject};
use crate::explain::origin::writes::find_next_write;
use crate::explain::run::At;
use crate::facts::ValueRef;
use crate::facts::Variable;
use crate::replay::recording::log::{EntryKind, EventIndex};
use crate::replay::recording::{Scope, ScopeCache};
use crate::replay::timeline::Timeline;
use crate::source::flow::{Cursor, Id, Syntax, Tree};

/// As many as a moment shows.
const OUTER_FRAMES: usize = 63;

/// An origin, and for how long it holds.
#[derive(Clone, Copy)]
struct Answer<'a> {
    token: Option<ValueRef<'a>>,
    chain: Chain,
    given_at: EventIndex,
    /// The variable's next write.
    expires: EventIndex,
}

#[derive(Default)]
struct CallState<'a> {
    histories: Histories,
    last_check: Option<Check>,
    /// For each variable of the last check's scope: the end of its slot's version, and when its answer expires.
    limits: Vec<(u32, EventIndex)>,
    /// The declaration of each variable, and its latest answer.
    answers: FxHashMap<*const Variable, (Option<Cursor<'a>>, Answer<'a>)>,
    /// Which variable each name last meant.
    meanings: FxHashMap<&'a str, *const Variable>,
}

/// One pass over the variables of a frame.
struct Check {
    time: EventIndex,
    /// The call's latest entry at that time.
    latest_entry: EventIndex,
    scope: Rc<Scope>,
    frame_id: Option<(u32, usize)>,
    /// When the first answer expires.
    expires: EventIndex,
}

pub struct Variables<'w, 's, 'a> {
    sweep: &'w mut Sweep<'s, 'a>,
    scopes: ScopeCache,
    /// Of the variables that all calls share: imports, and those of a module's top level.
    shared: FxHashMap<(*const Tree, Id), Answer<'a>>,
}

impl<'w, 's, 'a> Variables<'w, 's, 'a> {
    pub fn new(sweep: &'w mut Sweep<'s, 'a>) -> Self {
        Self { sweep, scopes: ScopeCache::default(), shared: FxHashMap::default() }
    }

    /// Each call's number and holder. The sweep loses the moments that the budget does not reach.
    pub fn follow(mut self, timeline: &Timeline) -> Vec<(u64, Histories)> {
        let run = self.sweep.chains.run;
        let mut calls = IndexMap::<usize, CallState, FxBuildHasher>::default();
        for index in 0..self.sweep.moments.len() {
            if self.sweep.is_spent() {
                self.sweep.moments.truncate(index);
                break;
            }
            let (position, now) = self.sweep.moments[index];
            let entry = &run.log.entries[now];
            let own = calls.entry(entry.call as usize).or_default();
            self.check(own, entry.call as usize, position, now);
            if matches!(entry.kind, EntryKind::Return | EntryKind::Throw)
                && let Some((name, query, _)) = run.outcomes(entry.head as EventIndex, now)
            {
                let (value, chain) = (self.sweep.version_value(query.value, None), self.sweep.chains.follow(query));
                self.sweep.add_version(&mut own.histories, name.into(), position, chain, value);
            }
            if entry.has_callers || entry.kind == EntryKind::Throw {
                let callers = std::iter::successors(timeline.caller(position), |&at| timeline.caller(at));
                for call in
                    callers.take(OUTER_FRAMES).filter_map(|at| run.log.numbered.get(&timeline.moments[at].call?))
                {
                    self.check(calls.entry(*call).or_default(), *call, position, now);
                }
            }
        }
        calls.into_iter().map(|(call, state)| (run.log.calls[call].number, state.histories)).collect()
    }

    /// Follows those variables of a frame that may have been written since it was last checked.
    fn check(&mut self, state: &mut CallState<'a>, call: usize, position: usize, now: EventIndex) {
        let (run, log) = (self.sweep.chains.run, &self.sweep.chains.run.log);
        let entries = &log.calls[call].entries;
        let Some(&latest) = entries[..entries.partition_point(|&time| time <= now)].last() else { return };
        let last_check = state.last_check.as_ref().filter(|check| !log.has_gap(check.time, now));
        if last_check.is_some_and(|check| check.latest_entry == latest && now < check.expires) {
            return;
        }
        let head = log.entries[latest].head as EventIndex;
        // At its call's return, the statement's own block may be over.
        let location = if latest == now && log.place(now).site.start > log.place(head).site.start { now } else { head };
        let [scope, head_scope] =
            [location, head].map(|time| self.scopes.get_scope(log.part(time), log.place(time).site.start));
        let (function, is_start) = (log.part(location), run.kind(location) == EntryKind::Start);
        let frame = log.find_frame(call, now);
        let (frame_id, frame_time) = (frame.map(|frame| frame.id), frame.map_or(0, |frame| frame.time));
        if !last_check.is_some_and(|check| Rc::ptr_eq(&check.scope, &scope) && check.frame_id == frame_id) {
            state.limits.clear();
            state.limits.resize(scope.indexes.len(), (0, 0));
        }
        let mut expires = EventIndex::MAX;
        for (index, limits) in scope.indexes.iter().zip(&mut state.limits) {
            if frame_time < limits.0 && now < limits.1 {
                expires = expires.min(limits.1);
                continue;
            }
            run.spend(1);
            let variable = &function.variables[*index];
            // At a call's start, only its parameters are logged.
            let slot = variable.slot.filter(|_| !is_start || variable.is_parameter || &*variable.name == "this");
            let (value, version_end) = frame.zip(slot).map_or((None, 0), |(frame, slot)| frame.read_slot(slot));
            let value = value.filter(|value| !value.is_hidden());
            let key = std::ptr::from_ref(variable);
            let (known_declaration, known_answer) = state.answers.get(&key).copied().unzip();
            let valid_answer = known_answer.filter(|answer| self.holds(answer, value, now));
            let is_at_head = std::ptr::eq(function, log.part(head)) && head_scope.indexes.binary_search(index).is_ok();
            let find_declaration = || is_at_head.then(|| run.variable_named(&variable.name, head)).flatten();
            let declaration = valid_answer.map_or_else(find_declaration, |_| None).or(known_declaration.flatten());
            let answer =
                valid_answer.unwrap_or_else(|| self.answer(variable, declaration, value, At { head, until: now }));
            (*limits, expires) = ((version_end, answer.expires), expires.min(answer.expires));
            if state.meanings.insert(&variable.name, key) != Some(key) || valid_answer.is_none() {
                state.answers.insert(key, (declaration, answer));
                let value = self.sweep.version_value(value, None);
                self.sweep.add_version(&mut state.histories, variable.name.clone(), position, answer.chain, value);
            }
        }
        state.last_check = Some(Check { time: now, latest_entry: latest, scope, frame_id, expires });
    }

    fn holds(&self, answer: &Answer<'a>, token: Option<ValueRef<'a>>, now: EventIndex) -> bool {
        answer.token == token && now < answer.expires && !self.sweep.chains.run.log.has_gap(answer.given_at, now)
    }

    fn answer(
        &mut self,
        variable: &Variable,
        name: Option<Cursor<'a>>,
        token: Option<ValueRef<'a>>,
        at: At,
    ) -> Answer<'a> {
        let (run, now) = (self.sweep.chains.run, at.until);
        let unknown = Answer { token, chain: None, given_at: now, expires: EventIndex::MAX };
        let query = |subject| Query { subject, at, value: token, path: Vec::new() };
        let name = match name {
            _ if token.is_none() => return unknown,
            _ if &*variable.name == "this" => {
                return Answer { chain: self.sweep.chains.follow(query(Subject::Object)), ..unknown };
            }
            Some(name) => name,
            None => return unknown,
        };
        let is_local = run.function(run.log.call(at.head)) == Some(name.function());
        let is_shared = !is_local && name.function().id == 0 && !name.ancestors().any(Cursor::is_loop);
        let key = (std::ptr::from_ref(name.tree), name.id);
        if let Some(&answer) = self.shared.get(&key).filter(|answer| is_shared && self.holds(answer, token, now)) {
            return answer;
        }
        let query = query(Subject::Variable(name));
        let expires = match name.parent().syntax() {
            Syntax::Import { .. } => match run.back(&query).map(|hop| hop.next) {
                Some(Next::Copy(Query { subject: Subject::Target(export), at, .. })) => {
                    find_next_write(run, export, At { until: now, ..at })
                }
                _ => EventIndex::MAX,
            },
            // Any later write is to another call's variable.
            _ if !is_local && !is_shared && name.symbol().is_some_and(|symbol| symbol.targets.len() == 1) => {
                EventIndex::MAX
            }
            _ => find_next_write(run, name, at),
        };
        let answer = Answer { chain: self.sweep.chains.follow(query), expires, ..unknown };
        if is_shared {
            self.shared.insert(key, answer);
        }
        answer
    }
}
