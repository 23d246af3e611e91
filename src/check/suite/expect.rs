//! What a manifest expects of one stop, and whether a replay bears it out.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value as Json};

use super::pattern::{self, Mismatch};
use crate::facts::{Fact, Refusal, Stop, StopStatus, json_name};
use crate::replay::Replay;
use crate::replay::query::named_values;

/// Some of a fact's variables and watches by name, each with the value that it must have.
pub type Values = Map<String, Json>;

/// Without `hits` or `status`, the stop must be hit at least once.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    /// Exactly how often the stop is hit. For 0, its line must be bound and never run.
    hits: Option<u64>,
    /// How far the stop gets.
    status: Option<StopStatus>,
    /// Variables and watches at the first hit.
    first: Option<Values>,
    /// Variables and watches at the last hit.
    last: Option<Values>,
    /// Variables and watches at every hit.
    every: Option<Values>,
}

impl Expectation {
    /// What did not hold at the stop with this index.
    pub fn check(&self, replay: &Replay, index: usize) -> Result<Vec<String>, Refusal> {
        let stop = &replay.stops[index];
        let facts = facts_of(replay, index);
        let mut problems = Vec::from_iter(self.check_count(stop));
        if stop.condition.is_some() {
            problems.extend(condition_error(replay, &facts)?);
        }
        let parts = [(Part::First, &self.first), (Part::Last, &self.last), (Part::Every, &self.every)];
        for (part, values) in parts.into_iter().filter_map(|(part, values)| Some((part, values.as_ref()?))) {
            match part.select(replay, stop, &facts) {
                Ok(facts) => problems.extend(check_facts(replay, part, facts, values)?),
                // A stop that had to be hit has been reported already.
                Err(_) if stop.hits == 0 && !problems.is_empty() => {}
                Err(why) => problems.push(format!("`{}` cannot be checked: {why}", part.key())),
            }
        }
        Ok(problems.into_iter().map(|problem| format!("{}: {problem}", stop.at)).collect())
    }

    fn check_count(&self, stop: &Stop) -> Option<String> {
        let message = stop.message.as_deref().unwrap_or_default();
        let status = self.status.or(match self.hits {
            Some(0) if stop.hits == 0 && !stop.is_satisfied() => Some(StopStatus::NotReached),
            None if !stop.is_satisfied() => Some(StopStatus::Hit),
            _ => None,
        });
        let problem = match (self.hits, status) {
            _ if stop.partial => format!("hits may be missing. {message}"),
            (Some(hits), _) if stop.hits_capped => format!("expected {hits} hits, but {}", capped(stop)),
            (Some(hits), _) if hits != stop.hits => format!("expected {hits} hits, found {}. {message}", stop.hits),
            (_, Some(status)) if status != stop.status => {
                format!("expected the status {}, found {}. {message}", json_name(status), json_name(stop.status))
            }
            _ => return None,
        };
        Some(problem.trim_end().into())
    }
}

/// The indexes of a stop's facts.
pub fn facts_of(replay: &Replay, stop: usize) -> Vec<usize> {
    (0..replay.fact_count()).filter(|&fact| replay.place(fact).stop == stop).collect()
}

#[derive(Clone, Copy)]
pub enum Part {
    First,
    Last,
    Every,
}

impl Part {
    pub fn key(self) -> &'static str {
        match self {
            Self::First => "first",
            Self::Last => "last",
            Self::Every => "every",
        }
    }

    /// Those of a stop's facts that this part is about, or why they were not recorded.
    pub fn select<'a>(self, replay: &Replay, stop: &Stop, facts: &'a [usize]) -> Result<&'a [usize], String> {
        let (Some(&first), Some(&last)) = (facts.first(), facts.last()) else {
            return Err("no hit was recorded.".into());
        };
        match self {
            Self::First if replay.hit(first) == 1 => Ok(&facts[..1]),
            Self::Last | Self::Every if stop.hits_capped => Err(capped(stop)),
            Self::Last if replay.hit(last) == stop.hits => Ok(&facts[facts.len() - 1..]),
            Self::Every if facts.len() as u64 == stop.hits => Ok(facts),
            _ => Err(format!(
                "only the {} {} of {} hits were recorded. Raise `maxFacts`.",
                if stop.last { "last" } else { "first" },
                facts.len(),
                stop.hits
            )),
        }
    }
}

fn capped(stop: &Stop) -> String {
    format!("counting was capped at {}. Set `countAll: true`.", stop.hits)
}

/// Reports the first fact that differs, and counts the others.
fn check_facts(replay: &Replay, part: Part, facts: &[usize], values: &Values) -> Result<Option<String>, Refusal> {
    let mut problem = None;
    let mut others = 0;
    for &index in facts {
        let fact = replay.fact(index)?;
        let mut mismatches = values.iter().filter_map(|(name, expected)| mismatch(&fact, name, expected)).peekable();
        if mismatches.peek().is_some() && problem.is_some() {
            others += 1;
        } else if mismatches.peek().is_some() {
            let details: String = mismatches.map(|mismatch| lines(&mismatch)).collect();
            problem = Some(format!("`{}` does not hold at {}{details}", part.key(), whereabouts(&fact)));
        }
    }
    Ok(problem.map(|text| if others > 0 { format!("{text}\nIt also fails at {others} later hits.") } else { text }))
}

fn mismatch(fact: &Fact, name: &str, expected: &Json) -> Option<Mismatch> {
    match named_values(fact).get(name) {
        Some(found) => pattern::compare(name, expected, found).err(),
        None => Some(Mismatch::absent(name.into(), expected, Some("Name a variable, or the exact text of a watch."))),
    }
}

fn lines(Mismatch { path, expected, found, note }: &Mismatch) -> String {
    let note = note.map(|note| format!("\n  {note}")).unwrap_or_default();
    format!("\n{path}\n  expected: {expected}\n  found:    {found}{note}")
}

fn whereabouts(fact: &Fact) -> String {
    let test = fact.place.test.as_ref().map_or("outside any known test".into(), |test| format!("in test \"{test}\""));
    format!("hit {} ({}:{}, {test})", fact.hit, fact.place.file, fact.place.line)
}

/// A pass whose condition threw is counted as a hit, so the count would mean nothing.
fn condition_error(replay: &Replay, facts: &[usize]) -> Result<Option<String>, Refusal> {
    for &index in facts {
        let fact = replay.fact(index)?;
        if let Some(error) = &fact.condition_error {
            return Ok(Some(format!("`if` failed at {}: {}", whereabouts(&fact), error.preview(200))));
        }
    }
    Ok(None)
}
