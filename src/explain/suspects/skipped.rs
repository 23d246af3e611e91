//! The code that a branch passed over, and what that code would have done.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::explain::run::{Effects, Run};
use crate::explain::values::goes_on;
use crate::replay::recording::log::EventIndex;
use crate::source::flow::{Cursor, Syntax};

/// How many calls may lie between skipped code and what it would have done.
const CALL_LEVELS: u32 = 2;
const CALL_DISTANCE: u32 = 4;
/// Stands for a `throw` among the names of what is missing.
pub const THROW: &str = "throw";

/// What did not run because of the branch at this time.
pub fn skipped_by<'a>(run: &Run<'a>, time: EventIndex) -> Vec<Cursor<'a>> {
    let (Some(test), Some(outcome)) = (run.node(time), run.log.token(time)) else { return Vec::new() };
    let branch = test.parent();
    let (taken, skipped) = match *branch.syntax() {
        Syntax::If { then, otherwise, .. } if outcome.is_truthy() => (Some(then), otherwise),
        Syntax::If { then, otherwise, .. } => (otherwise, Some(then)),
        Syntax::Conditional { then, otherwise, .. } => (None, Some(if outcome.is_truthy() { otherwise } else { then })),
        Syntax::Loop { body } => {
            (None, (!outcome.is_truthy() && run.node(run.before(time).head) == Some(branch)).then_some(body))
        }
        Syntax::Logical { operator, right, .. } if branch.to(right) != test => {
            (None, (!goes_on(operator, outcome)).then_some(right))
        }
        Syntax::Switch(_) => {
            let next = run.node(run.whole(run.before(time).head).until.min(run.log.entries.len() - 1));
            let cases = branch.children().filter(|case| matches!(case.syntax(), Syntax::Case));
            return cases.filter(|case| next.is_none_or(|next| !case.contains(next))).collect();
        }
        _ => (None, None),
    };
    let is_left = taken.is_some_and(|taken| ends_in_exit(branch.to(taken)));
    let rest = branch.parent().children().filter(|later| is_left && later.id > branch.id && later.is_statement());
    skipped.map(|skipped| branch.to(skipped)).into_iter().chain(rest).collect()
}

fn is_exit(node: Cursor) -> bool {
    matches!(node.syntax(), Syntax::Return(_) | Syntax::Throw(_) | Syntax::Jump)
}

fn ends_in_exit(statement: Cursor) -> bool {
    is_exit(statement)
        || (matches!(statement.syntax(), Syntax::Block) && statement.children().last().is_some_and(is_exit))
}

/// Whether code may leave its function or its loop.
pub fn exits(code: Cursor) -> bool {
    code.descendants_outside(Cursor::is_function).any(is_exit)
}

/// The name that a node assigns, fills or calls.
fn effect_of(node: Cursor<'_>) -> impl Iterator<Item = &str> {
    let subject = match *node.syntax() {
        Syntax::Assignment { .. } if matches!(node.parent().syntax(), Syntax::Declaration) => None,
        Syntax::Assignment { target, .. } | Syntax::Update(target) | Syntax::Delete(target) => Some(node.to(target)),
        Syntax::Call { callee, .. } => Some(node.to(callee)),
        _ => None,
    };
    let is_filled = subject.is_some_and(|subject| {
        matches!(
            subject.name(),
            None | Some("push" | "unshift" | "add" | "set" | "append" | "delete" | "splice" | "call" | "apply")
        )
    });
    let holder = subject.filter(|_| is_filled).and_then(Cursor::object);
    let thrown = matches!(node.syntax(), Syntax::Throw(_)).then_some(THROW);
    holder.or(subject).and_then(Cursor::name).into_iter().chain(thrown)
}

/// The names whose assignment or call would have mattered, each with its distance from the failure.
pub struct Wanted<'a>(pub FxHashMap<&'a str, u32>);

impl<'a> Wanted<'a> {
    /// Adds the functions that would have done what is wanted.
    pub fn with_callers(mut self, run: &Run<'a>, files: &[&'a str]) -> Self {
        let effects: Vec<_> = files.iter().map(|file| effects_in(run, file)).collect();
        for _ in 0..CALL_LEVELS {
            let found = self.0.iter().flat_map(|(effect, distance)| {
                let functions = effects.iter().filter_map(move |effects| effects.get(effect)).flatten();
                functions.map(move |&function| (function, distance + CALL_DISTANCE))
            });
            for (name, distance) in found.collect::<Vec<_>>() {
                self.0.entry(name).and_modify(|known| *known = distance.min(*known)).or_insert(distance);
            }
        }
        self
    }

    /// The part of some code that would have mattered most.
    pub fn within(&self, code: &[Cursor<'a>]) -> Option<(u32, Cursor<'a>)> {
        let nodes = code.iter().flat_map(|part| part.descendants());
        nodes
            .filter_map(|node| Some((*effect_of(node).filter_map(|name| self.0.get(name)).min()?, node)))
            .min_by_key(|(distance, _)| *distance)
    }
}

/// Every failure of a run asks for these.
fn effects_in<'a>(run: &Run<'a>, file: &'a str) -> Rc<Effects<'a>> {
    let list = || {
        let nodes = run.tree(file).into_iter().flat_map(|tree| tree.root().descendants());
        let mut effects = Effects::default();
        for node in nodes {
            effect_of(node).for_each(|effect| effects.entry(effect).or_default().extend(name_of(node.function())));
        }
        Rc::new(effects)
    };
    run.effects.get_or_compute(file, list)
}

/// The name that a function is called by.
fn name_of(function: Cursor<'_>) -> Option<&str> {
    let named = || function.parent().children().next().filter(|first| *first != function).map(Cursor::text);
    let own = function.children().next().filter(|_| function.is_function()).and_then(Cursor::name);
    own.or_else(|| function.parent().name()).or_else(named).filter(|_| function.id != 0)
}
