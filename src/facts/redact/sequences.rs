//! Finds a secret that is spread over many recorded values, as when code iterates over its characters.
//!
//! No single value identifies such a secret, so detection is by series: if the successive values of a variable,
//! expression or field concatenate to it, they are hidden. So are the other series that vary with those values, since
//! a running sum or a cipher's state discloses each character too.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::fragments::{FragmentIndex, Pieces};
use super::observations::{
    Observation, Redactions, Scalar, SeriesKind, ValueSource, collect_observations, compute_hash,
};
use super::redactor::Redactor;

/// Maximum number of events between a piece of a secret and a value that is attributed to it.
const MAX_EVENT_DISTANCE: u64 = 256;
/// Maximum number of pieces of an incomplete match whose events are withheld.
const MAX_PENDING_PIECES: usize = 64;
/// Maximum number of events between a secret and the start of a short loop over it.
const MAX_SOURCE_DISTANCE: u64 = 64;
/// Number of observations before a loop that are searched for the ordinary strings that it reads.
const LOOKBEHIND_OBSERVATIONS: usize = 512;

/// Number of observations that are retained after `drain`, so that a match can continue.
const CONTEXT_OBSERVATIONS: usize = 2048;

/// The observations of the events that have not been written yet, after some of those that have.
pub struct SequenceWindow {
    index: Arc<FragmentIndex>,
    /// Sorted by event.
    observations: Vec<Observation>,
    /// The first event that has not been drained.
    first_event: u64,
}

/// Indices into the window's observations, by series.
type SeriesMap = IndexMap<u64, Vec<usize>, FxBuildHasher>;

/// Consecutive values of one series that concatenate to a secret.
struct SequenceMatch {
    /// Index of the first observation of each piece.
    pieces: Vec<usize>,
    variable: Arc<str>,
}

impl SequenceWindow {
    /// Returns `None` if `redactor` has no secrets.
    pub fn new(redactor: &Redactor) -> Option<Self> {
        Some(Self { index: redactor.get_fragment_index()?.clone(), observations: Vec::new(), first_event: 0 })
    }

    /// Adds the unredacted value `json`. `source.event` must not decrease from call to call.
    pub fn observe(&mut self, json: &str, source: ValueSource) {
        collect_observations(json, source, &mut self.observations);
    }

    /// Marks the observations that disclose a secret.
    ///
    /// Returns the first event that may belong to a match which later events complete. With `is_final`, no event
    /// is expected to follow.
    pub fn analyze(&mut self, is_final: bool) -> Option<u64> {
        let last_event = self.observations.last().filter(|last| last.event >= self.first_event)?.event;
        let (mut matches, mut pending_events) = (Vec::new(), Vec::new());
        let all_series = group_by_series(&self.observations, 0..self.observations.len());
        for series in all_series.values() {
            pending_events.extend(self.analyze_series(series, last_event, &mut matches));
        }
        let sources = self.collect_sources(&all_series);
        for series in all_series.values().filter(|_| !sources.is_empty()) {
            matches.extend(self.mark_short_loops(series, &sources, if is_final { u64::MAX } else { last_event }));
        }
        self.mark_chunk_copies(&matches);
        matches.iter().for_each(|sequence| self.mark_dependent_values(sequence));
        pending_events.into_iter().min().map(|event| event.max(self.first_event))
    }

    /// Returns what `analyze` has marked in the events before `end_event`, which then cannot change.
    pub fn drain(&mut self, end_event: u64) -> Redactions {
        let end = self.observations.partition_point(|observation| observation.event < end_event);
        let start = self.observations.partition_point(|observation| observation.event < self.first_event);
        let redactions = self.observations[start..end].iter().collect();
        self.observations.drain(..end.saturating_sub(CONTEXT_OBSERVATIONS));
        self.first_event = end_event;
        redactions
    }

    /// Marks the pieces in `series` and appends them to `matches`. Returns the first event of an incomplete match.
    fn analyze_series(&mut self, series: &[usize], last_event: u64, matches: &mut Vec<SequenceMatch>) -> Option<u64> {
        let (index, kind) = (self.index.clone(), self.observations[series[0]].kind);
        if series.len() == 1 && kind != SeriesKind::Values {
            return None;
        }
        let (runs, scalars) = self.group_repeats(series);
        let has_sums = kind == SeriesKind::Values && scalars.iter().any(|scalar| matches!(scalar, Scalar::Number(_)));
        let mut pending_event = None;
        for pieces in [Some(create_pieces(&scalars)), has_sums.then(|| create_differences(&scalars))].iter().flatten() {
            for (range, secret) in index.search_pieces(pieces, false) {
                if range.len() > 1 && kind != SeriesKind::Members && is_numeric_progression(&scalars[range.clone()]) {
                    continue;
                }
                let range = match kind {
                    SeriesKind::Values if range.len() > 1 => {
                        // A cipher cycles through its key, and the last cycle can be too short to match by itself.
                        let Range { start, end } = extend_over_affixes(&scalars, range);
                        let get_event = |run: usize| self.observations[runs[run][0]].event;
                        let is_same_loop = end < runs.len()
                            && get_event(end) - get_event(end - 1) <= 2 * (get_event(end - 1) - get_event(end - 2));
                        let cycled_count = count_prefix_pieces(pieces, end, &secret.bytes);
                        // A word that only starts like the secret continues after that prefix without a gap.
                        let get_gap = |run: usize| get_event(run) - get_event(run - 1);
                        let (cycle_end, min_gap) = (end + cycled_count, (start + 1..end).map(get_gap).min());
                        let is_loop_end = cycle_end == runs.len() || Some(get_gap(cycle_end)) > min_gap;
                        start..if is_same_loop && is_loop_end && cycled_count >= 2 { cycle_end } else { end }
                    }
                    SeriesKind::Values => extend_over_affixes(&scalars, range),
                    _ => range,
                };
                runs[range.clone()].iter().copied().flatten().for_each(|&index| self.mark(index, &secret.variable));
                let sequence = SequenceMatch {
                    pieces: runs[range].iter().map(|run| run[0]).collect(),
                    variable: secret.variable.clone(),
                };
                if kind == SeriesKind::Members {
                    self.mark_partial_versions(series, &sequence);
                }
                matches.extend((sequence.pieces.len() > 1).then_some(sequence));
            }
            let change_event = self.observations[runs[runs.len() - 1][0]].event;
            if kind == SeriesKind::Values
                && change_event >= self.first_event
                && change_event + MAX_EVENT_DISTANCE > last_event
            {
                let first_run = find_incomplete_match(&index, pieces, &scalars).map(|start| runs[start][0]);
                let event = first_run.map(|index| self.observations[index].event);
                pending_event = pending_event.into_iter().chain(event).min();
            }
        }
        pending_event
    }

    /// Groups the consecutive observations of `series` that have the same value, and returns each group's value too.
    fn group_repeats<'s>(&self, series: &'s [usize]) -> (Vec<&'s [usize]>, Vec<Scalar>) {
        let is_repeat = |left: &usize, right: &usize| match [left, right].map(|&index| &self.observations[index].scalar)
        {
            [Scalar::Text(left), Scalar::Text(right)] => left.eq_ignore_ascii_case(right),
            [left, right] => left == right,
        };
        let runs: Vec<_> = series.chunk_by(is_repeat).collect();
        let scalars = runs.iter().map(|run| self.observations[run[0]].scalar.clone()).collect();
        (runs, scalars)
    }

    /// Returns the sorted indices of the observations at which a variable, expression or field receives a secret.
    fn collect_sources(&self, all_series: &SeriesMap) -> Vec<usize> {
        let mut sources = Vec::new();
        for series in all_series.values() {
            let mut previous: Option<&Observation> = None;
            for &index in series {
                let observation = &self.observations[index];
                // Each fact repeats the variables that have not changed.
                let is_new = previous.replace(observation).is_none_or(|previous| {
                    previous.event + 1 < observation.event || previous.scalar != observation.scalar
                });
                let is_long = matches!(&observation.scalar, Scalar::Text(text) if text.len() >= 6);
                if observation.kind == SeriesKind::Values && observation.secret_variable.is_some() && is_long && is_new
                {
                    sources.push(index);
                }
            }
        }
        sources.sort_unstable();
        sources
    }

    /// Marks and returns the loops in `series` that start right after one of `sources` and exit after a few characters.
    /// All events up to `horizon` have been observed.
    fn mark_short_loops(&mut self, series: &[usize], sources: &[usize], horizon: u64) -> Vec<SequenceMatch> {
        let mut matches = Vec::new();
        if series.len() < 2 || self.observations[series[0]].kind != SeriesKind::Values {
            return matches;
        }
        let (runs, scalars) = self.group_repeats(series);
        let pieces = create_pieces(&scalars);
        let get_event = |index: usize| self.observations[index].event;
        let mut marks = Vec::new();
        for start in 0..runs.len() - 1 {
            let (first, previous) =
                (&self.observations[runs[start][0]], start.checked_sub(1).and_then(|run| runs[run].last()));
            let earlier_sources =
                sources[..sources.partition_point(|&source| get_event(source) <= first.event)].iter().rev();
            let mut candidates = earlier_sources.map(|&source| &self.observations[source]).take(4).filter(|source| {
                source.test == first.test
                    && source.event + MAX_SOURCE_DISTANCE >= first.event
                    && previous.is_none_or(|&previous| get_event(previous) < source.event)
            });
            let found = candidates.find_map(|source| {
                let Scalar::Text(text) = &source.scalar else { return None };
                let end = start + count_prefix_pieces(&pieces, start, text.as_bytes());
                // Two equal characters can be a coincidence, which a further iteration would show.
                let iteration_length = get_event(runs[start + 1][0]) - first.event;
                let next_event = runs.get(end).map_or(horizon, |next| get_event(next[0]));
                let has_exited = next_event > first.event + 4 * iteration_length;
                let is_match = end >= start + 3 || end == start + 2 && has_exited;
                (is_match && !is_counter_range(&scalars, start..end)).then_some((end, source.secret_variable.clone()?))
            });
            if let Some((end, variable)) = found {
                marks.extend(runs[start..end].iter().copied().flatten().map(|&index| (index, variable.clone())));
                matches.push(SequenceMatch { pieces: runs[start..end].iter().map(|run| run[0]).collect(), variable });
            }
        }
        marks.iter().for_each(|(index, variable)| self.mark(*index, variable));
        matches
    }

    fn mark(&mut self, index: usize, variable: &Arc<str>) {
        self.observations[index].secret_variable.get_or_insert_with(|| variable.clone());
    }

    /// Marks the adjacent versions of a container that hold only a few of the pieces, as it grows or shrinks.
    fn mark_partial_versions(&mut self, series: &[usize], sequence: &SequenceMatch) {
        let get_hash = |&index: &usize| hash_scalar(&self.observations[index].scalar);
        let pieces: FxHashSet<_> = sequence.pieces.iter().map(get_hash).collect();
        let is_same_event =
            |left: &usize, right: &usize| self.observations[*left].event == self.observations[*right].event;
        let is_partial = |version: &&[usize]| {
            version.len() < sequence.pieces.len() && version.iter().all(|index| pieces.contains(&get_hash(index)))
        };
        let start = series.partition_point(|index| *index < sequence.pieces[0]);
        let end = series.partition_point(|index| *index <= sequence.pieces[sequence.pieces.len() - 1]);
        let earlier = series[..start].chunk_by(is_same_event).rev().take_while(is_partial).take(MAX_PENDING_PIECES);
        let later = series[end..].chunk_by(is_same_event).take_while(is_partial).take(MAX_PENDING_PIECES);
        let indices: Vec<_> = earlier.chain(later).flatten().copied().collect();
        indices.into_iter().for_each(|index| self.mark(index, &sequence.variable));
    }

    /// Marks the strings that equal a recent chunk of a secret, as after `const [id] = token.split('-')`.
    fn mark_chunk_copies(&mut self, matches: &[SequenceMatch]) {
        let pieces: FxHashSet<_> = matches.iter().flat_map(|sequence| &sequence.pieces).collect();
        if pieces.is_empty() {
            return;
        }
        let mut chunks = FxHashMap::<(u64, Arc<str>), (u64, Option<Arc<str>>)>::default();
        for (index, observation) in self.observations.iter_mut().enumerate() {
            let Scalar::Text(text) = &observation.scalar else { continue };
            let key = (observation.test, text.clone());
            if text.len() >= 3 && pieces.contains(&index) {
                chunks.insert(key, (observation.event, observation.secret_variable.clone()));
            } else if let Some((event, variable)) = chunks.get(&key)
                && observation.event <= event + MAX_EVENT_DISTANCE
            {
                observation.secret_variable = variable.clone();
            }
        }
    }

    /// Treats each piece of `sequence` as one iteration of a loop, and marks the values that depend on the pieces.
    fn mark_dependent_values(&mut self, sequence: &SequenceMatch) {
        let observations = &self.observations;
        let events: Vec<_> = sequence.pieces.iter().map(|&index| observations[index].event).collect();
        let mut lengths: Vec<_> = events.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let first_piece = &observations[sequence.pieces[0]];
        if first_piece.kind != SeriesKind::Values || lengths.contains(&0) {
            return;
        }
        // The last iteration has no following piece, so it is assumed to have the median length.
        lengths.sort_unstable();
        let end_event = events[events.len() - 1] + lengths[lengths.len() / 2];
        let find_event = |event: u64| observations.partition_point(|observation| observation.event < event);
        let iterations = events.iter().zip(events[1..].iter().chain([&end_event]));
        let indices = iterations
            .flat_map(|(&start, &end)| find_event(start)..find_event(end.min(start + MAX_EVENT_DISTANCE)))
            .filter(|&index| {
                observations[index].test == first_piece.test && observations[index].kind != SeriesKind::Adjacent
            });
        let get_iteration = |index: usize| events.partition_point(|&event| event <= observations[index].event) - 1;
        let inputs = self.collect_ordinary_strings(find_event(events[0]), find_event(events[0] + 1));
        let mut dependent = Vec::new();
        for series in group_by_series(observations, indices).values() {
            let mut hashes = FxHashSet::default();
            let distinct: Vec<_> = series
                .iter()
                .copied()
                .filter(|&index| hashes.insert(hash_scalar(&observations[index].scalar)))
                .collect();
            let count_iterations = |indices: &[usize]| {
                indices.chunk_by(|left, right| get_iteration(*left) == get_iteration(*right)).count()
            };
            let scalars: Vec<_> = distinct.iter().map(|&index| observations[index].scalar.clone()).collect();
            if count_iterations(&distinct) >= 3 {
                let values = series.iter().map(|&index| &observations[index].scalar);
                if !is_counter(&scalars) && !is_enumeration(&scalars) && !self.is_read_from(values, &inputs) {
                    let is_input = |index: usize| match &observations[index].scalar {
                        Scalar::Text(text) => inputs.contains(&**text) && !self.index.contains(text.as_bytes()),
                        Scalar::Number(_) => false,
                    };
                    dependent.extend(series.iter().filter(|&&index| !is_input(index)));
                }
            } else if observations[series[0]].kind == SeriesKind::Values && count_iterations(series) < 3 {
                // A branch that few iterations take has no series to judge, but can copy the piece.
                dependent.extend(series.iter().filter(|&&index| {
                    let iteration = get_iteration(index);
                    let recent_pieces = &sequence.pieces[iteration.saturating_sub(1)..=iteration];
                    recent_pieces
                        .iter()
                        .any(|&piece| is_same_piece(&observations[piece].scalar, &observations[index].scalar))
                }));
            }
        }
        dependent.into_iter().for_each(|index| self.mark(index, &sequence.variable));
    }

    /// Returns the readable strings that precede a loop whose first event has the observations `start..end`.
    fn collect_ordinary_strings(&self, start: usize, end: usize) -> FxHashSet<&str> {
        let observations = &self.observations[start.saturating_sub(LOOKBEHIND_OBSERVATIONS)..end];
        let readable = observations
            .iter()
            .filter(|observation| observation.secret_variable.is_none() && observation.kind != SeriesKind::Adjacent);
        let strings = readable.filter_map(|observation| match &observation.scalar {
            Scalar::Text(text) if text.len() >= 3 => Some(&**text),
            _ => None,
        });
        strings.collect()
    }

    /// Whether `values` start with consecutive characters of one of `inputs`, such as the text a secret is compared to.
    fn is_read_from<'a>(&self, values: impl Iterator<Item = &'a Scalar>, inputs: &FxHashSet<&str>) -> bool {
        let pieces = create_pieces(&Vec::from_iter(values.take(MAX_PENDING_PIECES).cloned()));
        let normalize = |bytes: &[u8]| Vec::from_iter(bytes.to_ascii_lowercase().chunk_by(u8::eq).map(|run| run[0]));
        let mut prefix = normalize(pieces.concatenate(0..pieces.count()));
        prefix.truncate(5);
        !self.index.contains(&prefix)
            && inputs.iter().any(|input| memchr::memmem::find(&normalize(input.as_bytes()), &prefix).is_some())
    }
}

fn group_by_series(observations: &[Observation], indices: impl Iterator<Item = usize>) -> SeriesMap {
    let mut series = SeriesMap::default();
    indices.for_each(|index| series.entry(observations[index].series).or_default().push(index));
    series
}

fn create_pieces(scalars: &[Scalar]) -> Pieces {
    let mut pieces = Pieces::default();
    for scalar in scalars {
        match scalar {
            Scalar::Text(text) => pieces.push(text.as_bytes()),
            Scalar::Number(code) => pieces.push_code(*code),
        }
    }
    pieces
}

/// Returns the difference of each number to its predecessor: the character codes, if `scalars` are their running sum.
fn create_differences(scalars: &[Scalar]) -> Pieces {
    let (mut pieces, mut previous) = (Pieces::default(), 0.0);
    for scalar in scalars {
        match scalar {
            Scalar::Number(sum) => pieces.push_code((sum - std::mem::replace(&mut previous, *sum)).abs()),
            Scalar::Text(_) => pieces.push_interruption(),
        }
    }
    pieces
}

/// Returns the index of the first of the trailing `pieces` that are a substring of a secret.
fn find_incomplete_match(index: &FragmentIndex, pieces: &Pieces, scalars: &[Scalar]) -> Option<usize> {
    let count = pieces.count();
    // A long piece is a match by itself.
    if !(1..8).contains(&pieces.concatenate(count - 1..count).len()) {
        return None;
    }
    let starts = (0..count).rev().take(MAX_PENDING_PIECES);
    let start = starts.take_while(|&start| index.contains(pieces.concatenate(start..count))).last()?;
    (!is_counter_range(scalars, start..count)).then(|| extend_over_affixes(scalars, start..count).start)
}

/// Whether `range` continues a numeric progression: a counter that is passing through character codes.
fn is_counter_range(scalars: &[Scalar], range: Range<usize>) -> bool {
    range.start >= 2 && is_numeric_progression(&scalars[range.start - 2..range.end])
}

/// Returns how many of the `pieces` from index `start` are the first characters of `text`, with repeats collapsed.
fn count_prefix_pieces(pieces: &Pieces, start: usize, text: &[u8]) -> usize {
    let characters = text.chunk_by(u8::eq_ignore_ascii_case).map(|repeats| &repeats[..1]);
    let pairs = (start..pieces.count()).map(|index| pieces.concatenate(index..index + 1)).zip(characters);
    pairs.take_while(|(piece, character)| piece.eq_ignore_ascii_case(character)).count()
}

/// Extends `range` over the neighbors that are ever shorter prefixes or suffixes, as of a string that code builds or
/// consumes one character at a time.
fn extend_over_affixes(scalars: &[Scalar], Range { mut start, mut end }: Range<usize>) -> Range<usize> {
    let is_affix = |part: usize, whole: usize| match (&scalars[part], &scalars[whole]) {
        (Scalar::Text(part), Scalar::Text(whole)) => {
            // An empty string can belong to the next call.
            (1..whole.len()).contains(&part.len()) && (whole.starts_with(&**part) || whole.ends_with(&**part))
        }
        _ => false,
    };
    while start > 0 && is_affix(start - 1, start) {
        start -= 1;
    }
    while end < scalars.len() && is_affix(end, end - 1) {
        end += 1;
    }
    start..end
}

fn hash_scalar(scalar: &Scalar) -> u64 {
    match scalar {
        Scalar::Number(number) => compute_hash(number.to_be_bytes()),
        Scalar::Text(text) => compute_hash(text),
    }
}

/// Whether both are the same characters in any case, or a character and its code.
fn is_same_piece(left: &Scalar, right: &Scalar) -> bool {
    let pieces = create_pieces(&[left.clone(), right.clone()]);
    pieces.concatenate(0..1).eq_ignore_ascii_case(pieces.concatenate(1..2))
}

fn is_numeric_progression(scalars: &[Scalar]) -> bool {
    let numbers = scalars.iter().map(|scalar| if let Scalar::Number(number) = scalar { Some(*number) } else { None });
    numbers.collect::<Option<Vec<_>>>().is_some_and(|numbers| has_constant_step(&numbers))
}

fn has_constant_step(numbers: &[f64]) -> bool {
    numbers.array_windows().all(|[first, second, third]| second - first == third - second)
}

/// Whether the distinct values of a series are a loop counter, alone or within a constant text such as `row 3`.
fn is_counter(distinct: &[Scalar]) -> bool {
    let mut affixes = None;
    let numbers = distinct.iter().map(|scalar| match scalar {
        Scalar::Number(number) => Some(*number),
        Scalar::Text(text) => {
            let (prefix, rest) = text.split_at(text.find(|character: char| character.is_ascii_digit())?);
            let suffix = rest.trim_start_matches(|character: char| character.is_ascii_digit());
            let is_same_text = *affixes.get_or_insert((prefix, suffix)) == (prefix, suffix);
            rest[..rest.len() - suffix.len()].parse().ok().filter(|_| is_same_text)
        }
    });
    let Some(mut numbers) = numbers.collect::<Option<Vec<f64>>>() else { return false };
    // A counter that wraps around can start in the middle of its cycle.
    let wrap_index = numbers.array_windows().position(|[previous, next]| next < previous).map_or(0, |index| index + 1);
    let is_progression = has_constant_step(&numbers);
    numbers.rotate_left(wrap_index);
    is_progression || has_constant_step(&numbers)
}

/// Whether the distinct values of a series are a few labels, such as the states of a parser.
fn is_enumeration(distinct: &[Scalar]) -> bool {
    let is_label =
        |text: &str| text.len() >= 3 && text.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-".contains(&byte));
    distinct.len() <= 4 && distinct.iter().all(|scalar| matches!(scalar, Scalar::Text(text) if is_label(text)))
}
