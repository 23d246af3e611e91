//! Picks calls out of a recording, and gives them as JSON.

use schemars::JsonSchema;
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};

use super::Replay;
use super::query::{Filter, ends_with_path, not_found, some_of};
use super::recording::{Outcome, RecordedCall, Recording, call_position};
use crate::facts::{Bindings, Refusal, Value};

/// Which calls to look at. The default admits all.
#[derive(Clone, Debug, Default)]
pub struct CallFilter {
    /// Any part of a test's name, as plain text.
    pub test: Option<String>,
    /// Only what ran outside any test: import, collection and hooks.
    pub outside: bool,
    /// This call, and all that it led to.
    pub call: Option<u64>,
    /// The calls of `price`, `Till.add` or `src/cart.ts#price`. A method's class may be left out.
    pub function: Option<String>,
    /// How many levels to keep below the topmost calls. The default is all, and none with `function`.
    pub depth: Option<u32>,
}

impl CallFilter {
    /// The admitted calls, in the order in which they start. A test, call or function that is not there is refused.
    pub fn select<'a>(&self, replay: &'a Replay) -> Result<Vec<&'a RecordedCall>, Refusal> {
        let recording = replay.recorded()?;
        let calls = recording.calls()?;
        self.call.map(|call| recording.call(call)).transpose()?;
        let tests = Filter { test: self.test.clone(), outside: self.outside, ..Filter::default() };
        let deepest = self.depth.unwrap_or(if self.function.is_some() { 0 } else { u32::MAX });
        // For each call: whether it is `self.call` or below it, and its level below a topmost call.
        let mut known: Vec<(bool, Option<u32>)> = Vec::with_capacity(calls.len());
        let mut admitted = Vec::new();
        for (index, call) in calls.iter().enumerate() {
            let parent = call.parent.and_then(|parent| call_position(&calls[..index], parent));
            let (is_parent_within, above) = parent.map_or((false, None), |parent| known[parent]);
            let is_within = is_parent_within || self.call.is_none_or(|root| root == call.call);
            let level = match &self.function {
                _ if !is_within || !tests.admits_test(call.test.test.as_deref()) => None,
                Some(wanted) if is_call_of(call, wanted) => Some(0),
                Some(_) => above.map(|level| level + 1),
                None => Some(above.map_or(0, |level| level + 1)),
            };
            known.push((is_within, level));
            admitted.extend(level.filter(|&level| level <= deepest).map(|_| call));
        }
        if admitted.is_empty() {
            tests.check_test(replay)?;
            self.check_function(replay, calls)?;
        }
        Ok(admitted)
    }

    fn check_function(&self, replay: &Replay, calls: &[RecordedCall]) -> Result<(), Refusal> {
        let Some(wanted) = &self.function else { return Ok(()) };
        if calls.iter().any(|call| is_call_of(call, wanted)) {
            return Ok(());
        }
        let names: indexmap::IndexSet<_> = calls.iter().map(RecordedCall::name).collect();
        let part = wanted.rsplit(['#', '.']).next().unwrap_or(wanted).to_lowercase();
        let mut names: Vec<_> = names.into_iter().collect();
        names.sort_by_cached_key(|name| !name.to_lowercase().contains(&part));
        let known = some_of(names.into_iter().map(String::from));
        Err(not_found(match replay.describe_spawns() {
            Some(note) => format!("The recording has no call of `{wanted}`. {note} Some recorded functions: {known}."),
            None => format!("No function `{wanted}` was called in the recording. Some that were: {known}."),
        }))
    }
}

fn is_call_of(call: &RecordedCall, wanted: &str) -> bool {
    let is_named = |wanted: &str| {
        let class = call.name().strip_suffix(wanted).map(|class| class.strip_suffix('#').unwrap_or(class));
        class.is_some_and(|class| class.is_empty() || class.ends_with('.'))
    };
    let is_in_file = |(file, name)| ends_with_path(call.file(), file) && is_named(name);
    is_named(wanted) || wanted.split_once('#').is_some_and(is_in_file)
}

/// How a call ended. With none of these, it never did.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CallOutcome {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub returned: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thrown: Option<Value>,
    /// A generator was closed before its end.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub closed: bool,
}

impl From<Option<Outcome>> for CallOutcome {
    fn from(outcome: Option<Outcome>) -> Self {
        let none = Self { returned: None, thrown: None, closed: false };
        match outcome {
            Some(Outcome::Returned(observed)) => Self { returned: Some(observed.value), ..none },
            Some(Outcome::Thrown(observed)) => Self { thrown: Some(observed.value), ..none },
            Some(Outcome::Closed) => Self { closed: true, ..none },
            None => none,
        }
    }
}

/// A call with its values. An async function's outcome is the value that settles its promise.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CallEntry<'a> {
    call: u64,
    /// The call that made it, or that set going the timer or promise that did. Null if no workspace code led to it.
    parent: Option<u64>,
    /// How many calls were on the stack as it started. At 0 its parent was not.
    depth: u32,
    function: &'a str,
    /// Where the function is.
    file: &'a str,
    line: u32,
    column: u32,
    /// Null outside a test.
    test: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    test_id: Option<&'a str>,
    test_file: &'a str,
    project: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    attempt: Option<u32>,
    /// Its first step. For a call with no step of its own, the latest step at that time.
    step: u64,
    /// The latest step of any call when it ended. Null if it never did.
    end_step: Option<u64>,
    /// By the names of its parameters. A pattern gives each name that it binds.
    arguments: Bindings,
    #[serde(flatten)]
    outcome: CallOutcome,
}

impl<'a> CallEntry<'a> {
    pub fn new(recording: &Recording, call: &'a RecordedCall, outcome: Option<Outcome>) -> Result<Self, Refusal> {
        Ok(Self {
            call: call.call,
            parent: call.parent,
            depth: call.depth,
            function: call.name(),
            file: call.file(),
            line: call.site().line,
            column: call.site().column,
            test: call.test.test.as_deref(),
            test_id: call.test.test_id.as_deref(),
            test_file: &call.test.test_file,
            project: &call.test.project,
            attempt: call.test.attempt,
            step: call.step,
            end_step: call.end.map(|end| end.after_step),
            arguments: recording.arguments(call)?.into_iter().map(|(name, observed)| (name, observed.value)).collect(),
            outcome: outcome.into(),
        })
    }
}

/// What `calls --json` prints.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CallsDocument<'a> {
    complete: bool,
    /// The replay's path.
    replay: String,
    /// How many calls of the whole recording were only counted, and so are not listed.
    counted_calls: u64,
    #[schemars(with = "Vec<CallEntry>")]
    calls: StreamedCalls<'a>,
}

impl<'a> CallsDocument<'a> {
    /// `path` is how to name the replay.
    pub fn new(replay: &'a Replay, path: String, filter: &CallFilter) -> Result<Self, Refusal> {
        let recording = replay.recorded()?;
        let calls = StreamedCalls { recording, calls: filter.select(replay)? };
        // Once the document has begun, a refusal could not take its place.
        recording.check_readable(&calls.calls)?;
        Ok(Self { complete: replay.complete, replay: path, counted_calls: recording.counted_calls()?, calls })
    }
}

/// Reads each call's values as it is written out, so that they are never all in memory.
struct StreamedCalls<'a> {
    recording: &'a Recording,
    calls: Vec<&'a RecordedCall>,
}

impl Serialize for StreamedCalls<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { recording, calls } = self;
        let mut distant = recording.distant_outcomes(calls.iter().copied()).map_err(S::Error::custom)?;
        let mut list = serializer.serialize_seq(Some(calls.len()))?;
        for call in calls {
            let outcome = distant.remove(&call.call).map_or_else(|| recording.outcome(call), Ok);
            let entry = outcome.and_then(|outcome| CallEntry::new(recording, call, outcome));
            list.serialize_element(&entry.map_err(S::Error::custom)?)?;
        }
        list.end()
    }
}
