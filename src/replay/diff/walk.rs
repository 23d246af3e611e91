//! Walks the facts and failures of one test in two replays side by side.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use regex::Regex;
use rustc_hash::FxHashMap;

use super::ignore::Ignored;
use super::lines::Versions;
use super::result::{Difference, DifferenceKind, Gap, GapReason, LineHit, Rest};
use super::stops::Pairing;
use super::values::{BLIND_REASONS, BlindMask, Change, Comparison, get_blind_mask, may_be_blind};
use crate::facts::{Failure, FailureFrame, Refusal, StopKind, Value};
use crate::replay::Replay;
use crate::replay::graph::{NodeId, ValueGraph};
use crate::replay::query::{TestRun, named_values, throws};
use crate::replay::recording::{Ending, StackReader};

const LISTED_MEMBERS: usize = 20;
/// What a message says of the secrets that were hidden in it. The group is the fingerprint's key.
static FINGERPRINT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r" \([^()#]+ #([0-9a-f]{6})-[0-9a-f]{10}\)").expect("a valid pattern"));

pub struct Walk<'a> {
    replays: [&'a Replay; 2],
    versions: &'a Versions,
    pairing: &'a Pairing<'a>,
    ignored: &'a Ignored,
    /// For each side, the functions whose returns it has as facts.
    functions: [HashSet<&'a str>; 2],
    /// For each pair of stops, how many facts were compared.
    pub compared: Vec<u64>,
    /// By variable and reason.
    pub gaps: IndexMap<(String, GapReason), Gap>,
    /// For each variable, the last value that was searched for blind spots, and the gaps that it counts towards.
    searched: FxHashMap<String, (ValueId, Vec<usize>)>,
    /// Present if both replays are recordings. Their values share `graph`, so equal values are equal nodes.
    readers: Option<[StackReader<'a>; 2]>,
    graph: ValueGraph,
    /// Whether two lists of variable names are equal, by their addresses, which the readers keep valid.
    equal_names: FxHashMap<[*const Arc<str>; 2], bool>,
}

/// Equal ids denote equal values.
#[derive(PartialEq)]
enum ValueId {
    Json(Value),
    Node(NodeId),
}

/// What has been found in one test so far.
#[derive(Default)]
pub struct Findings {
    pub first: Option<Difference>,
    pub rest: Rest,
}

impl<'a> Walk<'a> {
    pub fn new(
        replays: [&'a Replay; 2],
        versions: &'a Versions,
        pairing: &'a Pairing<'a>,
        ignored: &'a Ignored,
    ) -> Self {
        let compared = vec![0; pairing.len()];
        let [left_reader, right_reader] = replays.map(|replay| replay.recording().map(StackReader::new));
        let returning = |replay: &'a Replay| {
            (0..replay.fact_count())
                .filter(|&fact| replay.is_return(fact))
                .filter_map(|fact| replay.function(fact))
                .collect()
        };
        Self {
            replays,
            versions,
            pairing,
            ignored,
            functions: replays.map(returning),
            compared,
            gaps: IndexMap::new(),
            searched: FxHashMap::default(),
            readers: left_reader.zip(right_reader).map(Into::into),
            graph: ValueGraph::default(),
            equal_names: FxHashMap::default(),
        }
    }

    pub fn facts(&mut self, run: &TestRun, facts: [&[usize]; 2], found: &mut Findings) -> Result<(), Refusal> {
        let mut next = [0, 0];
        let mut previous = None;
        let mut previous_in_call = HashMap::new();
        loop {
            let edit = [0, 1].map(|side| facts[side].get(next[side]).copied());
            for side in 0..2 {
                next[side] += facts[side][next[side]..]
                    .iter()
                    .take_while(|&&fact| self.is_in_edit(side, fact, edit[1 - side]))
                    .count();
            }
            let heads = [0, 1].map(|side| facts[side].get(next[side]).copied());
            if let [Some(left), Some(right)] = [0, 1].map(|side| Some(facts[side][next[side].checked_sub(1)?]))
                && (heads != edit || previous == Some([left, right]))
            {
                self.endings(run, [left, right], found)?;
            }
            if let [Some(left), Some(right)] = heads
                && let Some(pair) = self.common_pair(left, right)
            {
                let call = self.replays[0].call(left).and_then(|call| call.id);
                let before = call.and_then(|id| previous_in_call.insert(id, [left, right])).or(previous);
                let changes =
                    self.compare_steps([left, right])?.map_or_else(|| self.compare_facts([left, right]), Ok)?;
                let is_traced = self.replays[0].call(left).is_some();
                found.values(run, changes, || (self.spots(heads), self.both_spots(before.filter(|_| is_traced))));
                self.compared[pair] += 1;
                (previous, next) = (Some([left, right]), next.map(|index| index + 1));
                continue;
            }
            let is_unrecorded = |&side: &usize| {
                let (other, position) = (1 - side, heads[1 - side]);
                // A side that is through with this test had stopped recording only if it did so before the next test.
                let end = facts[other].last().map(|last| last + 1);
                heads[side].is_some_and(|fact| {
                    self.pairing.is_past_recording(side, fact, position.or(end))
                        || (position.is_none() && !self.replays[other].complete)
                })
            };
            match [0, 1].into_iter().find(is_unrecorded) {
                Some(side) => next[side] += 1,
                None if heads == [None, None] => return Ok(()),
                None => {
                    found.mismatch(run, self.spots(edit), self.both_spots(previous));
                    return Ok(());
                }
            }
        }
    }

    /// The steps of an edit that adds or takes out lines have no counterparts. What they did shows in those after them.
    fn is_in_edit(&self, side: usize, fact: usize, other: Option<usize>) -> bool {
        let (replay, place) = (self.replays[side], self.replays[side].place(fact));
        let is_new_file = || {
            replay.recording().is_some()
                && other.is_some()
                && !self.replays[1 - side].sources.contains_key(&*place.file)
                && self.versions.has_edits()
        };
        let is_own_return = || {
            replay.is_return(fact) && replay.function(fact).is_some_and(|name| self.functions[1 - side].contains(name))
        };
        replay.stops[place.stop].kind == StopKind::Trace
            && (self.versions.is_unmatched(side, place) || is_new_file())
            && !is_own_return()
    }

    /// Compares what the calls returned or threw that ended just after two steps. No variable need ever hold it.
    fn endings(&mut self, run: &TestRun, facts: [usize; 2], found: &mut Findings) -> Result<(), Refusal> {
        let [a, b] = self.replays;
        let (Some(left), Some(right)) = (a.recording(), b.recording()) else { return Ok(()) };
        let (left, right) = (left.endings_after(a.hit(facts[0]))?, right.endings_after(b.hit(facts[1]))?);
        // An edit may have put a call around the last statement, or taken one away.
        let is_same = |(a, b): &(&Ending, &Ending)| a.file == b.file && a.function == b.function;
        let (left, right) = (&left[..], &right[..]);
        let shared = left.len().min(right.len());
        let aligned = [(left, right), (&left[left.len() - shared..], &right[right.len() - shared..])];
        let pairs = aligned.map(|(left, right)| left.iter().zip(right).take_while(is_same).collect::<Vec<_>>());
        for (a, b) in pairs.into_iter().rev().max_by_key(Vec::len).unwrap_or_default() {
            let outcomes = [a, b].map(|ending| ending.outcome.named());
            let changes = match outcomes {
                [Some((name, value)), Some((other, _))] if name != other && !self.ignored.covers(name) => {
                    vec![Change { path: name.into(), left: Some(value.clone()), right: None }]
                }
                _ => self.changes(&outcomes.map(IndexMap::from_iter)),
            };
            let spot = |Ending { file, line, step, .. }: &Ending| {
                Some(LineHit { file: file.to_string(), line: *line, hit: Some(*step).filter(|&step| step > 0) })
            };
            found.values(run, changes, || ([a, b].map(spot), None));
        }
        Ok(())
    }

    /// Compares the frames of two failures, innermost first.
    pub fn failure(&mut self, run: &TestRun, failures: [&Failure; 2], found: &mut Findings) {
        let [mut left, mut right] = failures.map(|failure| throws(failure).flat_map(|throw| &throw.frames));
        loop {
            let frames = [left.next(), right.next()];
            let spot = |frame: &FailureFrame| LineHit { file: frame.file.clone(), line: frame.line, hit: None };
            let spots = frames.map(|frame| frame.map(spot));
            match frames {
                [None, None] => return,
                [Some(a), Some(b)] if a.file == b.file && self.versions.same_line(&a.file, a.line, b.line) => {
                    let values = [a, b].map(|frame| frame.variables.iter().flatten().map(|(n, v)| (&**n, v)).collect());
                    if a.variables.is_none() || b.variables.is_none() {
                        self.gap(&a.function, GapReason::Unavailable, &format!("the variables of {}", a.function));
                    }
                    found.values(run, self.changes(&values), || (spots, None));
                }
                _ => return found.mismatch(run, spots, None),
            }
        }
    }

    /// Whether two errors differ in more than fingerprints that were made with different keys.
    pub fn messages_differ(&mut self, [left, right]: &[String; 2]) -> bool {
        let [a, b] = [left, right].map(|text| FINGERPRINT.captures(text).map(|found| found[1].to_owned()));
        let is_unknown = a != b && FINGERPRINT.replace_all(left, "") == FINGERPRINT.replace_all(right, "");
        if is_unknown {
            self.gap("", GapReason::Redacted, "a part of an error's message");
        }
        left != right && !is_unknown
    }

    /// The pair of stops that two facts belong to, if they are at the same statement.
    fn common_pair(&self, left: usize, right: usize) -> Option<usize> {
        let [a, b] = self.replays;
        let pair = self.pairing.pair(0, left).filter(|&pair| Some(pair) == self.pairing.pair(1, right))?;
        let is_one_place = a.stops[a.place(left).stop].kind == StopKind::At;
        let same_place = is_one_place || self.versions.same_statement(a.place(left), b.place(right));
        (same_place && a.is_return(left) == b.is_return(right)).then_some(pair)
    }

    fn compare_facts(&mut self, [left, right]: [usize; 2]) -> Result<Vec<Change>, Refusal> {
        let facts = [self.replays[0].fact(left)?, self.replays[1].fact(right)?];
        let mut values = facts.each_ref().map(named_values);
        for (values, fact) in values.iter_mut().zip(&facts) {
            values.extend(fact.condition_error.iter().map(|error| ("if", error)));
        }
        Ok(self.changes(&values))
    }

    /// Like [`Self::compare_facts`], but does not read the variables that are equal.
    ///
    /// Returns `None` unless both `facts` are steps of recordings, with the same variable names.
    fn compare_steps(&mut self, facts: [usize; 2]) -> Result<Option<Vec<Change>>, Refusal> {
        let Some([left_reader, right_reader]) = &mut self.readers else { return Ok(None) };
        let steps = [0, 1].map(|side| self.replays[side].hit(facts[side]));
        let left = left_reader.read_variables(steps[0], &mut self.graph)?;
        let right = right_reader.read_variables(steps[1], &mut self.graph)?;
        let addresses = [left.names.as_ptr(), right.names.as_ptr()];
        if !*self.equal_names.entry(addresses).or_insert_with(|| left.names == right.names) {
            return Ok(None);
        }
        let mut changes = Vec::new();
        for (position, (&node, &right_node)) in left.values.iter().zip(&right.values).enumerate() {
            let (name, mask) = (&left.names[position], self.graph.get_blind_mask(node));
            if node == right_node && (mask == 0 || self.count_known_gaps(name, &ValueId::Node(node), mask)) {
                continue;
            }
            let Some([left_reader, right_reader]) = &mut self.readers else { return Ok(None) };
            let value = left_reader.read_value(steps[0], position)?;
            if node == right_node {
                self.search_gaps(name, ValueId::Node(node), &value);
            } else {
                let right_value = right_reader.read_value(steps[1], position)?;
                changes.extend(self.compare(name, &value, &right_value).0);
            }
        }
        Ok(Some(changes))
    }

    /// A name that only one side has comes from an edit or from another watch, not from the run.
    fn changes(&mut self, [left, right]: &[IndexMap<&str, &Value>; 2]) -> Vec<Change> {
        let mut changes = Vec::new();
        for (&name, &value) in left {
            match right.get(name) {
                Some(&other) if other == value => self.count_blind_spots(name, value),
                Some(&other) => changes.extend(self.compare(name, value, other).0),
                None => self.one_sided(name),
            }
        }
        right.keys().filter(|name| !left.contains_key(*name)).for_each(|name| self.one_sided(name));
        changes
    }

    fn one_sided(&mut self, name: &str) {
        if !self.ignored.covers(name) {
            self.gap(name, GapReason::OneSided, name);
        }
    }

    fn count_blind_spots(&mut self, name: &str, value: &Value) {
        let (id, mask) = (ValueId::Json(value.clone()), get_blind_mask(value.json()));
        if mask != 0 && !self.count_known_gaps(name, &id, mask) {
            self.search_gaps(name, id, value);
        }
    }

    /// Counts the gaps of the last searched value of `name` again, and returns true, if the value `id` has the same.
    fn count_known_gaps(&mut self, name: &str, id: &ValueId, mask: BlindMask) -> bool {
        // A gap names only its first path, so a value with the same kinds of blind spot needs no search.
        let get_mask =
            |gaps: &[usize]| gaps.iter().fold(0, |mask: BlindMask, &gap| mask | 1 << self.gaps[gap].reason as u8);
        let known = self.searched.get(name).filter(|(known_id, gaps)| known_id == id || get_mask(gaps) == mask);
        let Some((_, gaps)) = known else { return false };
        gaps.iter().for_each(|&gap| self.gaps[gap].count += 1);
        true
    }

    fn search_gaps(&mut self, name: &str, id: ValueId, value: &Value) {
        let gaps = self.compare(name, value, value).1;
        self.searched.insert(name.into(), (id, gaps));
    }

    /// Returns the differences, and the gaps that were counted.
    fn compare(&mut self, name: &str, left: &Value, right: &Value) -> (Vec<Change>, Vec<usize>) {
        let ignored = self.ignored;
        let mut comparison =
            Comparison { ignore: Some(&|path| ignored.covers(path)), may_be_blind, ..Default::default() };
        comparison.compare(name, Some(left), Some(right));
        let Comparison { mut changes, blind_spots, .. } = comparison;
        let hidden: HashSet<_> =
            blind_spots.iter().filter(|spot| spot.1 != GapReason::Cut).map(|spot| &spot.0).collect();
        changes.retain(|change| change.left.is_none() || change.right.is_none() || !hidden.contains(&change.path));
        let first_of = |reason| blind_spots.iter().find(|spot| spot.1 == reason);
        let firsts = BLIND_REASONS.into_iter().filter_map(first_of);
        (changes, firsts.map(|(path, reason)| self.gap(name, *reason, path)).collect())
    }

    fn gap(&mut self, name: &str, reason: GapReason, path: &str) -> usize {
        let entry = self.gaps.entry((name.into(), reason));
        let index = entry.index();
        entry.or_insert_with(|| Gap { reason, path: path.into(), count: 0 }).count += 1;
        index
    }

    fn spot(&self, side: usize, fact: usize) -> LineHit {
        let place = self.replays[side].place(fact);
        LineHit { file: place.file.to_string(), line: place.line, hit: Some(self.replays[side].hit(fact)) }
    }

    fn spots(&self, facts: [Option<usize>; 2]) -> [Option<LineHit>; 2] {
        [0, 1].map(|side| facts[side].map(|fact| self.spot(side, fact)))
    }

    fn both_spots(&self, facts: Option<[usize; 2]>) -> Option<[LineHit; 2]> {
        facts.map(|facts| [0, 1].map(|side| self.spot(side, facts[side])))
    }
}

impl Findings {
    fn values(
        &mut self,
        run: &TestRun,
        changes: Vec<Change>,
        place: impl FnOnce() -> ([Option<LineHit>; 2], Option<[LineHit; 2]>),
    ) {
        if self.first.is_none()
            && let Some(Change { path, left, right }) = changes.first().cloned()
        {
            let (spots, after) = place();
            let difference = Difference::new(DifferenceKind::Value, Some(run), [left, right]).at(spots);
            self.first = Some(Difference { path: Some(path), after, ..difference });
        }
        for change in changes {
            if self.rest.values.len() < LISTED_MEMBERS || self.rest.values.contains_key(&change.path) {
                *self.rest.values.entry(change.path).or_default() += 1;
            } else {
                self.rest.more_values = true;
            }
        }
    }

    fn mismatch(&mut self, run: &TestRun, spots: [Option<LineHit>; 2], after: Option<[LineHit; 2]>) {
        if self.first.is_some() {
            self.rest.parted.get_or_insert(spots);
            return;
        }
        let places = spots
            .each_ref()
            .map(|spot| spot.as_ref().map(|spot| Value::string(&format!("{}:{}", spot.file, spot.line))));
        self.first = Some(Difference { after, ..Difference::new(DifferenceKind::Path, Some(run), places).at(spots) });
    }
}
