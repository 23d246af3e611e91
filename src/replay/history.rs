//! Every change of one variable or member.

use std::collections::{HashMap, HashSet};

use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};

use super::Replay;
use super::diff::values::{changes, may_be_blind};
use super::query::{Miss, by_test, named_values, not_found, path_below, some_of, value_at};
use super::step::site_text;
use super::trace::{Trace, is_step};
use crate::facts::{Place, Refusal, Value};
use crate::source::LineColumn;
use crate::source::flow::{Syntax, Tree};

#[derive(Serialize)]
pub struct History<'a> {
    pub path: &'a str,
    /// Somewhere the value was not recorded whole, so a change may be missing.
    pub partial: bool,
    pub changes: Entries<'a>,
}

/// Values are read again as they are printed, so that they are never all in memory.
pub struct Entries<'a> {
    replay: &'a Replay,
    path: &'a str,
    pub list: Vec<Entry>,
}

/// Each number is an index into the replay's facts.
pub struct Entry {
    pub before: Option<usize>,
    /// The first fact with the new value.
    pub after: usize,
    /// The fact whose line made the change. Only a trace can tell.
    pub made_by: Option<usize>,
    /// A `for` header has one fact for all its passes. This is the pass, from 1, if it is not the first.
    pub pass: Option<usize>,
    /// What the last statement of a call assigned, which no fact of that call shows.
    written: Option<Value>,
}

impl Entry {
    /// The fact that a trace tells this change at.
    pub fn step(&self) -> usize {
        self.made_by.unwrap_or(self.after)
    }
}

impl<'a> History<'a> {
    pub fn of(replay: &'a Replay, facts: &[usize], path: &'a str) -> Result<Self, Refusal> {
        let mut history = Self { path, partial: false, changes: Entries { replay, path, list: Vec::new() } };
        let mut trees = HashMap::new();
        for facts in by_test(replay, facts).into_values() {
            let start = history.changes.list.len();
            let (steps, hits): (Vec<_>, Vec<_>) = facts.into_iter().partition(|&fact| is_step(replay, fact));
            history.follow_trace(&Trace::of(replay, &steps), &mut trees)?;
            history.follow_hits(&hits)?;
            history.changes.list[start..].sort_by_key(|entry| entry.after);
        }
        if history.changes.list.is_empty() {
            return Err(history.never_seen(facts)?);
        }
        Ok(history)
    }

    /// The value at a fact, or `None` where its variable is not there to be read.
    fn read(&mut self, fact: usize) -> Result<Option<Option<Value>>, Refusal> {
        let found = value_at(&named_values(&self.changes.replay.fact(fact)?), self.path);
        Ok(match found {
            Ok(value) if value.is_unavailable() => None,
            Ok(value) => {
                self.partial |= may_be_blind(&value);
                Some(Some(value))
            }
            Err(Miss::NoMember { .. }) => Some(None),
            Err(Miss::NotRecorded { value, .. }) => {
                self.partial |= !value.is_unavailable();
                None
            }
            Err(Miss::NoName) => None,
        })
    }

    fn follow_trace(&mut self, trace: &Trace, trees: &mut HashMap<&'a str, Tree>) -> Result<(), Refusal> {
        let replay = self.changes.replay;
        let mut in_call = HashMap::<usize, Option<Value>>::new();
        let mut counters = HashMap::new();
        let mut latest = None;
        for (number, step) in trace.steps.iter().enumerate() {
            let old = in_call.remove(&step.call).flatten();
            let Some(value) = self.read(step.fact)? else { continue };
            let previous = step.previous.map(|previous| trace.steps[previous].fact);
            let is_uncovered = || {
                previous.is_some_and(|previous| {
                    trace.shadowing.uncovers(replay, self.path, replay.place(previous), replay.place(step.fact))
                })
            };
            // Another call made this change, and was credited with it, while this one was suspended.
            let is_anothers = |previous: usize| {
                let is_since = self.changes.list.last().is_some_and(|entry| entry.after > previous);
                is_since && !differ(&latest, &value) && can_suspend(replay, previous, trees)
            };
            let is_new = differ(if previous.is_some() { &old } else { &latest }, &value);
            if is_new && !is_uncovered() && !previous.is_some_and(is_anothers) {
                let mut entry =
                    Entry { before: previous, after: step.fact, made_by: previous, pass: None, written: None };
                let sets_it = |names: &[String]| names.iter().any(|name| path_below(self.path, name).is_some());
                let is_set_by_header = sets_it(&trace.set_by_header(replay, number)?);
                entry.made_by.take_if(|_| is_set_by_header);
                if let Some((index, pass)) = step.pass {
                    if !counters.contains_key(&index) {
                        counters.extend([(index, trace.counters(replay, index)?)]);
                    }
                    let header = counters[&index].as_ref().filter(|(_, names)| is_set_by_header || sets_it(names));
                    if let Some((header, _)) = header {
                        (entry.made_by, entry.pass) = (Some(trace.steps[*header].fact), Some(pass + 1));
                    }
                }
                self.changes.list.push(entry);
                latest.clone_from(&value);
            }
            if step.next.is_some() {
                in_call.insert(step.call, value);
            } else if let written @ Some(_) = self.written(step.fact)?
                && differ(&value, &written)
            {
                latest.clone_from(&written);
                let (fact, pass) = (step.fact, None);
                self.changes.list.push(Entry { before: Some(fact), after: fact, made_by: Some(fact), pass, written });
            }
        }
        Ok(())
    }

    /// What a recording saw a statement assign to this very path.
    fn written(&self, fact: usize) -> Result<Option<Value>, Refusal> {
        let replay = self.changes.replay;
        let Some(recording) = replay.recording() else { return Ok(None) };
        let mut writes = recording.writes(replay.hit(fact))?.0.into_iter();
        let last = writes.rfind(|write| site_text(replay, &write.file, write.site) == self.path);
        Ok(last.map(|write| write.observed.value))
    }

    fn follow_hits(&mut self, facts: &[usize]) -> Result<(), Refusal> {
        let mut latest = (None, None);
        for &fact in facts {
            let Some(value) = self.read(fact)? else { continue };
            if differ(&latest.1, &value) {
                self.changes.list.push(Entry {
                    before: latest.0,
                    after: fact,
                    made_by: None,
                    pass: None,
                    written: None,
                });
            }
            latest = (Some(fact), value);
        }
        Ok(())
    }

    fn never_seen(&self, facts: &[usize]) -> Result<Refusal, Refusal> {
        let path = self.path;
        if self.partial {
            return Ok(not_found(format!(
                "`{path}` lies in a part that was not recorded. Capture with a greater --depth."
            )));
        }
        let (replay, mut places, mut names) = (self.changes.replay, HashSet::new(), indexmap::IndexSet::new());
        for &fact in facts.iter().filter(|&&fact| places.insert((replay.place(fact).stop, replay.place(fact).line))) {
            names.extend(named_values(&replay.fact(fact)?).into_keys().map(String::from));
        }
        Ok(not_found(format!(
            "No recorded hit has a value at `{path}`. Recorded names: {}.",
            some_of(names.into_iter())
        )))
    }
}

/// Returns whether the statement of `fact` has an `await` or a `yield`. `trees` caches the parsed sources.
fn can_suspend<'r>(replay: &'r Replay, fact: usize, trees: &mut HashMap<&'r str, Tree>) -> bool {
    let Place { file, line, column, .. } = &**replay.place(fact);
    let parse = || Tree::new(file, replay.sources.get(&**file).map_or("", String::as_str));
    let tree = trees.entry(&**file).or_insert_with(parse);
    tree.lines.offset_of(LineColumn { line: *line, column: *column }).is_some_and(|offset| {
        let mut nodes = tree.at(offset).statement().own_code();
        nodes
            .any(|node| matches!(node.syntax(), Syntax::Await(_) | Syntax::Yield | Syntax::Each { is_await: true, .. }))
    })
}

fn differ(old: &Option<Value>, new: &Option<Value>) -> bool {
    !changes("", old.as_ref(), new.as_ref()).is_empty()
}

impl Entries<'_> {
    pub fn new_value(&self, entry: &Entry) -> Result<Option<Value>, Refusal> {
        if entry.written.is_some() { Ok(entry.written.clone()) } else { self.value(entry.after) }
    }

    pub fn value(&self, fact: usize) -> Result<Option<Value>, Refusal> {
        Ok(value_at(&named_values(&self.replay.fact(fact)?), self.path).ok())
    }
}

impl Serialize for Entries<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Change<'a> {
            test: Option<&'a str>,
            file: &'a str,
            line: u32,
            made: bool,
            stop: usize,
            step: u64,
            hit: u64,
            #[serde(skip_serializing_if = "Option::is_none")]
            value: Option<Value>,
        }
        let mut list = serializer.serialize_seq(Some(self.list.len()))?;
        for entry in &self.list {
            let place = self.replay.place(entry.step());
            list.serialize_element(&Change {
                test: place.test.as_deref(),
                file: &place.file,
                line: place.line,
                made: entry.made_by.is_some(),
                stop: place.stop,
                step: self.replay.hit(entry.step()),
                hit: self.replay.hit(entry.after),
                value: self.new_value(entry).map_err(S::Error::custom)?,
            })?;
        }
        list.end()
    }
}
