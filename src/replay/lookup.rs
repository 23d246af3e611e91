//! Finds one value in a replay by its path.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::Replay;
use super::query::{Filter, Miss, named_values, not_found, some_of, throws, value_at};
use super::recording::{FrameState, Outcome, Recording};
use crate::facts::{Refusal, Value};

/// The first value at a path, and where it was recorded.
#[derive(Debug, Serialize)]
pub struct Found {
    pub path: String,
    pub value: Value,
    pub test: Option<String>,
    pub file: String,
    pub line: u32,
    /// Null in a frame of a failure.
    pub hit: Option<u64>,
    /// How many later facts and frames pass the filter too.
    pub later: usize,
}

/// Looks in the admitted facts, then in the frames of failures. A variable that is not yet set is a last resort.
pub fn first_value(replay: &Replay, filter: &Filter, path: &str) -> Result<Found, Refusal> {
    if let Some(step) = filter.step {
        return value_at_step(replay.recorded()?, step, path);
    }
    let facts = filter.select(replay)?;
    let is_narrowed = filter.hits.is_some() || filter.stop.is_some() || filter.call.is_some();
    let failures = replay.failures.iter().filter(|_| !is_narrowed);
    let frames: Vec<_> = (failures.filter(|failure| filter.admits_test(failure.test.as_deref())))
        .flat_map(|failure| {
            throws(failure).flat_map(|throw| &throw.frames).map(|frame| (failure.test.as_deref(), frame))
        })
        .collect();
    let mut search = Search { path, later: facts.len() + frames.len(), ..Search::default() };
    if let Some(call) = filter.call
        && search.visit_call(replay.recorded()?, call)?
    {
        return search.finish();
    }
    for index in facts {
        let fact = replay.fact(index)?;
        if search.visit(
            &named_values(&fact),
            fact.place.test.as_deref(),
            (&fact.place.file, fact.place.line),
            Some(fact.hit),
        ) {
            return search.finish();
        }
    }
    for (test, frame) in frames {
        let values = frame.variables.iter().flatten().map(|(name, value)| (&**name, value)).collect();
        if search.visit(&values, test, (&frame.file, frame.line), None) {
            break;
        }
    }
    search.finish()
}

/// Looks in the innermost frame that has the path's variable.
fn value_at_step(recording: &Recording, step: u64, path: &str) -> Result<Found, Refusal> {
    let place = recording.fact(step)?.place;
    let mut search = Search { path, ..Search::default() };
    for FrameState { frame, variables, as_of, .. } in recording.frames(step)? {
        let values = variables.iter().flatten().map(|(name, value)| (&**name, value)).collect();
        search.visit(&values, place.test.as_deref(), (&frame.file, frame.line), as_of.or(Some(step)));
        if search.found.is_some() || search.miss.is_some() {
            break;
        }
    }
    search.finish()
}

#[derive(Default)]
struct Search<'a> {
    path: &'a str,
    later: usize,
    found: Option<Found>,
    miss: Option<Miss>,
    names: IndexSet<String>,
}

impl Search<'_> {
    /// Returns true when the search is over.
    fn visit(
        &mut self,
        values: &IndexMap<&str, &Value>,
        test: Option<&str>,
        (file, line): (&str, u32),
        hit: Option<u64>,
    ) -> bool {
        self.later = self.later.saturating_sub(1);
        match value_at(values, self.path) {
            Ok(value) => {
                let is_set = !value.is_unavailable();
                if is_set || self.found.is_none() {
                    let (path, test, file) = (self.path.into(), test.map(Into::into), file.into());
                    self.found = Some(Found { path, value, test, file, line, hit, later: self.later });
                }
                return is_set;
            }
            Err(Miss::NoName) => self.names.extend(values.keys().map(ToString::to_string)),
            Err(miss) => self.miss = Some(miss),
        }
        false
    }

    /// Looks in a call's arguments and in its outcome. Returns true when the search is over.
    fn visit_call(&mut self, recording: &Recording, number: u64) -> Result<bool, Refusal> {
        let call = recording.call(number)?;
        let (arguments, outcome) = (recording.arguments(call)?, recording.outcome(call)?);
        let (test, facts) = (call.test.test.as_deref(), std::mem::take(&mut self.later));
        let arguments = arguments.iter().map(|(name, observed)| (&**name, &observed.value)).collect();
        let exit = call.end.and_then(|end| end.site).unwrap_or(call.site());
        let outcome = outcome.iter().filter_map(Outcome::named).collect();
        let is_found = self.visit(&arguments, test, (call.file(), call.site().line), Some(call.step))
            || self.visit(&outcome, test, (call.file(), exit.line), call.end.map(|end| end.after_step));
        self.later = facts;
        Ok(is_found)
    }

    fn finish(self) -> Result<Found, Refusal> {
        let path = self.path;
        self.found.ok_or_else(|| {
            not_found(match self.miss {
                Some(Miss::NoMember { parent, value }) => {
                    format!("There is no `{path}`: `{parent}` is {}. Check the path.", value.preview(200))
                }
                Some(Miss::NotRecorded { parent, value }) => format!(
                    "`{path}` was not recorded: `{parent}` is {}. Run `vitrace capture --at` on its line, with --watch or a greater --depth.",
                    value.preview(200)
                ),
                _ => format!(
                    "No variable or watch starts `{path}`. Recorded names: {}.",
                    some_of(self.names.into_iter())
                ),
            })
        })
    }
}
