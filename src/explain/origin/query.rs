//! A question about where a value came from, and one step towards its answer.

use crate::explain::run::At;
use crate::facts::ValueRef;
use crate::replay::recording::log::EventIndex;
use crate::source::flow::Cursor;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key<'a> {
    /// A field, or an array's index.
    Name(String),
    /// A map's key.
    Entry(ValueRef<'a>),
    /// Whichever member has the value.
    Any,
    /// What a promise is fulfilled with, or else the value itself.
    Settled,
}

/// One step from a value to a part of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Selector<'a> {
    pub key: Key<'a>,
    /// The part, if that is known.
    pub value: Option<ValueRef<'a>>,
    /// When it was read. `None` once it is known that nothing changed it after its holder was made.
    pub read_at: Option<EventIndex>,
}

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Expression(Cursor<'a>),
    /// A name or pattern, as it is given its value.
    Target(Cursor<'a>),
    /// A variable, by any name of it, as it is at the moment.
    Variable(Cursor<'a>),
    /// What a call gave.
    Result(usize),
    /// What a call was given at a position.
    Argument(usize, usize),
    /// The value itself, which is an object.
    Object,
}

#[derive(Clone)]
pub struct Query<'a> {
    pub subject: Subject<'a>,
    pub at: At,
    /// The subject's, if that is known.
    pub value: Option<ValueRef<'a>>,
    /// The way from the subject to the value in question, with its first step last.
    pub path: Vec<Selector<'a>>,
}

impl<'a> Query<'a> {
    pub fn new(node: Cursor<'a>, at: At) -> Self {
        Self { subject: Subject::Expression(node), at, value: None, path: Vec::new() }
    }

    /// The same value, as another subject has it.
    pub fn from(&self, subject: Subject<'a>, at: At) -> Self {
        Self { subject, at, ..self.clone() }
    }

    pub fn of(&self, node: Cursor<'a>) -> Self {
        self.from(Subject::Expression(node), self.at)
    }

    /// The same value, as a part of what another subject has.
    pub fn within(&self, holder: Subject<'a>, key: Key<'a>) -> Self {
        let mut path = self.path.clone();
        path.push(Selector { key, value: self.value, read_at: Some(self.at.until) });
        Self { subject: holder, at: self.at, value: None, path }
    }

    pub fn member_of(&self, holder: Cursor<'a>, key: Key<'a>) -> Self {
        self.within(Subject::Expression(holder), key)
    }

    /// The part that the path's first step leads to.
    pub fn part(&self) -> Self {
        let mut path = self.path.clone();
        Self { value: path.pop().and_then(|selector| selector.value), path, ..*self }
    }

    pub fn key(&self) -> Option<&Key<'a>> {
        Some(&self.path.last()?.key)
    }

    /// The value in question.
    pub fn wanted(&self) -> Option<ValueRef<'a>> {
        self.path.first().map_or(self.value, |selector| selector.value)
    }

    pub fn agrees(&self, other: Option<ValueRef>) -> bool {
        self.value.zip(other).is_none_or(|(own, other)| own == other)
    }
}

/// Code that a value came through.
#[derive(Clone, Copy)]
pub struct Passage<'a> {
    pub node: Cursor<'a>,
    pub at: At,
    /// It handled the value in question itself, and not something that holds it.
    pub is_shown: bool,
    pub note: Option<Note>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Note {
    LastChanged,
    MadeWithout,
    FromOutside,
    ChangedOutside,
    NeverAssigned,
    NotPassed,
    NoReturn,
    Lost,
}

pub enum Next<'a> {
    Copy(Query<'a>),
    /// It was computed or written down in the passage, or is not followed past it.
    End,
}

pub struct Hop<'a> {
    pub passage: Option<Passage<'a>>,
    /// The values fit, and nothing proves that the passage or what follows it is the right one.
    pub is_inferred: bool,
    pub next: Next<'a>,
}

impl<'a> Hop<'a> {
    pub fn to(query: Query<'a>) -> Self {
        Self { passage: None, is_inferred: false, next: Next::Copy(query) }
    }

    /// `handled` has the path from what the node handled to the value in question.
    pub fn through(self, node: Cursor<'a>, handled: &Query<'a>) -> Self {
        let is_shown = handled.path.is_empty();
        Self { passage: Some(Passage { node, at: handled.at, is_shown, note: None }), ..self }
    }

    pub fn end(node: Cursor<'a>, at: At) -> Self {
        Self { passage: Some(Passage { node, at, is_shown: true, note: None }), is_inferred: false, next: Next::End }
    }

    pub fn noting(mut self, note: Note) -> Self {
        self.passage.iter_mut().for_each(|passage| passage.note = Some(note));
        self
    }

    pub fn noting_if_last(self, note: Note) -> Self {
        if matches!(self.next, Next::End) { self.noting(note) } else { self }
    }

    pub fn inferred(self, is_inferred: bool) -> Self {
        Self { is_inferred: self.is_inferred || is_inferred, ..self }
    }
}

/// Equal for equal queries.
#[derive(PartialEq, Eq, Hash)]
pub struct QueryKey<'a> {
    subject: (std::mem::Discriminant<Subject<'a>>, usize, usize),
    at: At,
    value: Option<ValueRef<'a>>,
    path: Vec<Selector<'a>>,
}

impl<'a> Query<'a> {
    pub fn get_key(&self) -> QueryKey<'a> {
        let (container, index) = match self.subject {
            Subject::Expression(node) | Subject::Target(node) | Subject::Variable(node) => {
                (std::ptr::from_ref(node.tree).addr(), node.id)
            }
            Subject::Result(call) => (call, 0),
            Subject::Argument(call, index) => (call, index),
            Subject::Object => (0, 0),
        };
        let subject = (std::mem::discriminant(&self.subject), container, index);
        QueryKey { subject, at: self.at, value: self.value, path: self.path.clone() }
    }

    /// Equal for queries that lead the same way.
    pub fn identity(&self) -> (u8, usize, At, usize, Option<u64>, u64) {
        let (kind, index) = match self.subject {
            Subject::Expression(node) => (0, node.id),
            Subject::Target(node) => (1, node.id),
            Subject::Variable(node) => (2, node.id),
            Subject::Result(call) => (3, call),
            Subject::Argument(_, index) => (4, index),
            Subject::Object => (5, 0),
        };
        // A nested member leads back to the same holder, with one more of its levels searched.
        let searched = self.path.iter().fold(0, |bits, selector| bits << 1 | u64::from(selector.read_at.is_none()));
        (kind, index, self.at, self.path.len(), self.value.and_then(ValueRef::object), searched)
    }
}
