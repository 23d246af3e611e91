//! Picks facts and values out of a replay.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use indexmap::IndexMap;

use super::Replay;
use crate::facts::{
    Fact, Failure, Kind, Member, Place, Reason, Refusal, Stop, TestContext, TestKey, TestResult, Value, first_of,
    get_task_path,
};
pub use crate::facts::{RETURNED, THROWN};
use crate::process::comparable;

/// The kinds of value that may have members which a recording never holds.
const OPAQUE: [Kind; 7] =
    [Kind::Redacted, Kind::Unavailable, Kind::Getter, Kind::Cycle, Kind::Proxy, Kind::Function, Kind::DomNode];

/// Which facts to look at. The default admits all.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Any part of a test's name, as plain text.
    pub test: Option<String>,
    /// A stop's index, its `FILE:LINE`, the text that it was given as, or its file. Leading folders may be left out.
    /// In a recording, any `FILE` or `FILE:LINE`.
    pub stop: Option<String>,
    pub hits: Option<RangeInclusive<u64>>,
    /// Only what ran outside any test: import, collection and hooks.
    pub outside: bool,
    /// Only this step of a recording.
    pub step: Option<u64>,
    /// Only the steps of this call of a recording, without those of the calls that it makes.
    pub call: Option<u64>,
}

/// Reads `7`, `7-12` or `7-`.
pub fn hit_range(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let last = if last.trim().is_empty() { Ok(u64::MAX) } else { last.trim().parse() };
    match (first.trim().parse(), last) {
        (Ok(first), Ok(last)) if (1..=last).contains(&first) => Ok(first..=last),
        _ => Err("expected a hit's number from 1, or a range such as 7-12 or 7-"),
    }
}

impl Filter {
    pub fn admits_test(&self, name: Option<&str>) -> bool {
        !(self.outside && name.is_some())
            && self.test.as_deref().is_none_or(|part| name.is_some_and(|name| name.contains(part)))
    }

    /// Refuses a test that the replay has no result for.
    pub fn check_test(&self, replay: &Replay) -> Result<(), Refusal> {
        let names = replay.tests.iter().map(|test| &test.name);
        match &self.test {
            Some(wanted) if !names.clone().any(|name| name.contains(wanted)) => {
                let known = some_of(names.map(|name| format!("`{name}`")));
                Err(not_found(format!("No test in the replay has `{wanted}` in its name. Its tests: {known}.")))
            }
            _ => Ok(()),
        }
    }

    /// The file, and perhaps the line, that `stop` names in a recording.
    pub fn recorded_place<'a>(&'a self, replay: &Replay) -> Option<(&'a str, Option<u32>)> {
        let wanted =
            self.stop.as_deref().filter(|_| replay.recording().is_some() && !self.admits_stop(0, &replay.stops[0]))?;
        let with_line = wanted.rsplit_once(':').and_then(|(file, line)| Some((file, Some(line.parse().ok()?))));
        Some(with_line.unwrap_or((wanted, None)))
    }

    pub fn admits_stop(&self, index: usize, stop: &Stop) -> bool {
        let Some(wanted) = self.stop.as_deref() else { return true };
        let names = [&stop.at, &stop.file, &format!("{}:{}", stop.file, stop.line)];
        wanted.parse() == Ok(index) || names.iter().any(|name| ends_with_path(name, wanted))
    }

    /// The indexes of the admitted facts. A test, stop or hit that the replay does not have is refused.
    pub fn select(&self, replay: &Replay) -> Result<Vec<usize>, Refusal> {
        replay.check_log()?;
        let place = self.recorded_place(replay);
        let is_admitted = |(index, stop)| place.is_some() || self.admits_stop(index, stop);
        let stops: Vec<_> = replay.stops.iter().enumerate().map(is_admitted).collect();
        if let Some(wanted) = self.stop.as_ref().filter(|_| !stops.contains(&true)) {
            let known = replay.stops.iter().enumerate().map(|(index, stop)| format!("{index} ({})", stop.at));
            return Err(not_found(format!("The replay has no stop `{wanted}`. Its stops: {}.", some_of(known))));
        }
        let mut facts: Vec<_> = (0..replay.fact_count()).collect();
        facts.retain(|&index| self.admits_test(replay.place(index).test.as_deref()));
        if facts.is_empty() {
            self.check_test(replay)?;
        }
        facts.retain(|&index| stops[replay.place(index).stop]);
        if let Some(step) = self.step {
            replay.recorded()?.statement(step)?;
            facts.retain(|&index| replay.hit(index) == step);
        }
        if let Some(call) = self.call {
            replay.recorded()?.call(call)?;
            facts.retain(|&index| replay.call(index).is_some_and(|own| own.id == Some(call)));
        }
        if let Some((file, line)) = place {
            let is_there = |at: &Place| line.is_none_or(|line| line == at.line) && ends_with_path(&at.file, file);
            facts.retain(|&index| is_there(replay.place(index)));
            if facts.is_empty() {
                return Err(no_step_at(replay, file, line));
            }
        }
        if let Some(wanted) = &self.hits {
            let hits = || facts.iter().map(|&index| replay.hit(index));
            let recorded = hits().min().zip(hits().max());
            facts.retain(|&index| wanted.contains(&replay.hit(index)));
            if facts.is_empty() {
                let known = recorded.map_or("none".into(), |(first, last)| format!("{first} to {last}"));
                return Err(not_found(format!("Hit {} is not recorded here. Recorded hits: {known}.", wanted.start())));
            }
        }
        Ok(facts)
    }
}

/// Whether `wanted` is `path`, perhaps without some leading folders.
pub fn ends_with_path(path: &str, wanted: &str) -> bool {
    comparable(path)
        .strip_suffix(comparable(wanted).trim_start_matches("./"))
        .is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
}

fn no_step_at(replay: &Replay, file: &str, line: Option<u32>) -> Refusal {
    let places = (0..replay.fact_count()).map(|index| replay.place(index));
    let lines: BTreeSet<_> = places.filter(|place| ends_with_path(&place.file, file)).map(|place| place.line).collect();
    let spawn_note = replay.describe_spawns().map(|note| format!(" {note}")).unwrap_or_default();
    not_found(match line {
        _ if lines.is_empty() => {
            format!(
                "The recording has no step in `{file}`.{spawn_note} Its files: {}.",
                some_of(replay.sources.keys().cloned())
            )
        }
        Some(line) if !lines.contains(&line) => {
            let nearest = lines.range(..line).next_back().into_iter().chain(lines.range(line..).next());
            let nearest = some_of(nearest.map(ToString::to_string));
            if spawn_note.is_empty() {
                format!("No statement that starts at {file}:{line} ran. The nearest lines that did: {nearest}.")
            } else {
                format!(
                    "The recording has no step at {file}:{line}.{spawn_note} The nearest recorded lines: {nearest}."
                )
            }
        }
        _ if !spawn_note.is_empty() => {
            format!("The selected test or call has no step at that location in `{file}`.{spawn_note}")
        }
        _ => format!("That place in `{file}` ran, but not within the chosen test or call."),
    })
}

pub fn not_found(message: String) -> Refusal {
    Refusal::new(Reason::NotFound, message)
}

/// The first few of a list, for a message.
pub fn some_of(names: impl Iterator<Item = String>) -> String {
    let list = first_of(names, 10);
    if list.is_empty() { "none".into() } else { list }
}

/// One attempt of one test, or what ran outside the tests of one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TestRun<'a> {
    pub file: &'a str,
    pub project: &'a str,
    pub test: Option<&'a str>,
    /// See [`get_task_path`].
    pub task_path: &'a str,
    pub attempt: Option<u32>,
}

impl<'a> TestRun<'a> {
    pub fn of(place: &'a Place) -> Self {
        let Place { test, test_id, test_file: file, project, attempt, .. } = place;
        Self { file, project, test: test.as_deref(), task_path: get_task_path(test_id.as_deref()), attempt: *attempt }
    }

    pub fn key(self) -> TestKey<'a> {
        let Self { file, project, test, task_path, .. } = self;
        TestKey { file, project, name: test.unwrap_or_default(), task_path }
    }

    pub fn of_context(context: &'a TestContext) -> Self {
        let TestContext { test, test_id, test_file: file, project, attempt } = context;
        Self { file, project, test: test.as_deref(), task_path: get_task_path(test_id.as_deref()), attempt: *attempt }
    }

    pub fn of_result(test: &'a TestResult) -> Self {
        let TestResult { id, name, file, project, .. } = test;
        Self { file, project, test: Some(name), task_path: get_task_path(id.as_deref()), attempt: None }
    }

    pub fn of_failure(failure: &'a Failure) -> Self {
        let Failure { test, test_id, test_file: file, project, .. } = failure;
        Self { file, project, test: test.as_deref(), task_path: get_task_path(test_id.as_deref()), attempt: None }
    }
}

/// Groups facts by test, in the order in which the tests first appear.
pub fn by_test<'a>(replay: &'a Replay, facts: &[usize]) -> IndexMap<TestRun<'a>, Vec<usize>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for stretch in facts.chunk_by(|&a, &b| TestRun::of(replay.place(a)) == TestRun::of(replay.place(b))) {
        groups.entry(TestRun::of(replay.place(stretch[0]))).or_default().extend(stretch);
    }
    groups
}

/// Every value of a fact, under the name that starts its path.
pub fn named_values(fact: &Fact) -> IndexMap<&str, &Value> {
    let bindings = fact.variables.iter().chain(&fact.watches).map(|(name, value)| (&**name, value));
    let outcomes = [(RETURNED, &fact.returned), (THROWN, &fact.thrown)];
    bindings.chain(outcomes.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)))).collect()
}

/// What follows `parent` in `path`, if `path` is `parent` or leads through it.
pub fn path_below<'a>(path: &'a str, parent: &str) -> Option<&'a str> {
    path.strip_prefix(parent).filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// Why a path leads to no value.
#[derive(Debug, PartialEq)]
pub enum Miss {
    /// No variable or watch starts the path.
    NoName,
    /// The value at `parent` has no such member.
    NoMember { parent: String, value: Value },
    /// The value at `parent` was not recorded whole, so the member may exist.
    NotRecorded { parent: String, value: Value },
}

/// Follows a path such as `cart.items[0]`, which starts with a variable's name or a watch's text.
pub fn value_at(values: &IndexMap<&str, &Value>, path: &str) -> Result<Value, Miss> {
    let starts = values.iter().filter_map(|(name, &value)| Some((path_below(path, name)?, value)));
    let (mut rest, value) = starts.min_by_key(|(rest, _)| rest.len()).ok_or(Miss::NoName)?;
    let mut value = value.clone();
    while !rest.is_empty() {
        let detail = value.opened().unwrap_or_default();
        let is_partial = detail.cut || detail.redacted || OPAQUE.contains(&detail.kind);
        let size = match detail.kind {
            Kind::Array | Kind::TypedArray | Kind::String if rest == ".length" => detail.length,
            Kind::Map | Kind::Set if rest == ".size" => detail.length,
            _ => None,
        };
        let member = detail.into_members().into_iter().find_map(|member| Some((past(rest, &member)?, member.value)));
        let parent = || path[..path.len() - rest.len()].to_owned();
        (rest, value) = match (member, size) {
            (Some(found), _) => found,
            (None, Some(size)) => ("", Value::count(size)),
            (None, None) if is_partial => return Err(Miss::NotRecorded { parent: parent(), value }),
            (None, None) => return Err(Miss::NoMember { parent: parent(), value }),
        };
    }
    Ok(value)
}

/// What is left of `path` after a step to this member, however the step is quoted.
pub fn past<'a>(path: &'a str, member: &Member) -> Option<&'a str> {
    path_below(path, &member.step).or_else(|| {
        let name = member.name.trim_matches('"');
        let spellings = [format!("[\"{name}\"]"), format!("['{name}']"), format!("[{name}]")];
        spellings.iter().find_map(|step| path_below(path, step))
    })
}

/// A failure, and then each throw behind it.
pub fn throws(failure: &Failure) -> impl Iterator<Item = &Failure> {
    std::iter::successors(Some(failure), |failure| failure.cause.as_deref())
}
