//! Withholds facts and log chunks until [`SequenceWindow`] has seen enough later values to redact them.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::observations::{Redactions, ValueSource, compute_hash};
use super::redactor::Redactor;
use super::sequences::SequenceWindow;
use crate::facts::{ChunkHeader, EventCursor, Fact, TraceEvent, Value, ValueRef};

/// Number of calls of [`FactQueue::take_ready`] after which a fact is released even if a match is incomplete.
const MAX_DEFERRALS: u64 = 30;

/// Redacts facts. Without secrets, it withholds none.
pub struct FactQueue {
    redactor: Redactor,
    window: Option<SequenceWindow>,
    facts: VecDeque<QueuedFact>,
    /// Event index of the first of `facts`.
    first_event: u64,
    /// Number of calls of `take_ready` so far.
    round: u64,
}

struct QueuedFact {
    run: usize,
    fact: Fact,
    round: u64,
}

impl FactQueue {
    pub fn new(redactor: &Redactor) -> Self {
        let window = SequenceWindow::new(redactor);
        Self { redactor: redactor.clone(), window, facts: VecDeque::new(), first_event: 0, round: 0 }
    }

    /// Takes an unredacted `fact`. Returns it if there are no secrets.
    pub fn push(&mut self, run: usize, mut fact: Fact) -> Option<Fact> {
        let Some(window) = &mut self.window else { return Some(fact) };
        let event = self.first_event + self.facts.len() as u64;
        let test = compute_hash((run, &fact.place.test_file, &fact.place.project, &fact.place.test_id));
        let (function, line) = (compute_hash((&fact.place.file, fact.stack.function())), fact.place.line);
        for (location, (name, value)) in (0..).zip(list_values(&mut fact)) {
            let series = compute_hash((function, name, name.is_none().then_some(line)));
            window.observe(value.json(), ValueSource { test, series, container: series, event, location });
            self.redactor.member(name.map_or("", |name| name), value);
        }
        self.facts.push_back(QueuedFact { run, fact, round: self.round });
        None
    }

    pub fn count(&self) -> usize {
        self.facts.len()
    }

    /// Removes the facts that later ones cannot affect. Returns each with its run.
    pub fn take_ready(&mut self) -> Vec<(usize, Fact)> {
        self.round += 1;
        let expired_count = self.facts.partition_point(|queued| queued.round + MAX_DEFERRALS < self.round);
        let pending_event = self.window.as_mut().and_then(|window| window.analyze(expired_count > 0));
        let ready_count = pending_event.map_or(self.facts.len(), |event| (event - self.first_event) as usize);
        self.take_first(ready_count.max(expired_count))
    }

    /// Removes all facts, at the end of a run.
    pub fn take_all(&mut self) -> Vec<(usize, Fact)> {
        self.window.as_mut().and_then(|window| window.analyze(true));
        self.take_first(self.facts.len())
    }

    fn take_first(&mut self, count: usize) -> Vec<(usize, Fact)> {
        let events = self.first_event..self.first_event + count as u64;
        self.first_event = events.end;
        let redactions = self.window.as_mut().map(|window| window.drain(events.end)).unwrap_or_default();
        let redact_fact = |(event, QueuedFact { run, mut fact, .. })| {
            (0..)
                .zip(list_values(&mut fact))
                .for_each(|(location, (_, value))| redactions.apply(event, location, value));
            (run, fact)
        };
        events.zip(self.facts.drain(..count)).map(redact_fact).collect()
    }
}

/// Returns each value of `fact`, with its name if it is a variable or watch.
fn list_values(fact: &mut Fact) -> impl Iterator<Item = (Option<&Arc<str>>, &mut Value)> {
    let named = fact.variables.iter_mut().chain(&mut fact.watches).map(|(name, value)| (Some(name), value));
    let unnamed = [&mut fact.condition_error, &mut fact.returned, &mut fact.thrown].into_iter().flatten();
    named.chain(unnamed.map(|value| (None, value)))
}

/// Redacts the `value` of the expression `name`, including a secret that is spread over its members.
pub fn redact_single_value(redactor: &Redactor, name: &str, value: &mut Value) {
    let Some(mut window) = SequenceWindow::new(redactor) else { return };
    window.observe(value.json(), ValueSource { test: 0, series: 0, container: 0, event: 0, location: 0 });
    window.analyze(true);
    redactor.member(name, value);
    window.drain(1).apply(0, 0, value);
}

/// Assembles one worker's events into redacted chunks.
pub struct ChunkQueue<'a> {
    redactor: &'a Redactor,
    window: Option<SequenceWindow>,
    /// The encoded events of the chunk that is being assembled.
    events: Vec<u8>,
    /// Each complete chunk, with the index after its last value. Only values with inline JSON have an index.
    chunks: VecDeque<(ChunkHeader, Vec<u8>, u64)>,
    /// Index of the first value in `chunks`.
    first_value: u64,
    next_value: u64,
    test: u64,
    /// The JSON of values in the current chunk that have been found to hold no secret.
    clean_values: FxHashSet<Box<str>>,
}

impl<'a> ChunkQueue<'a> {
    pub fn new(redactor: &'a Redactor) -> Self {
        let (window, (events, chunks, clean_values)) = (SequenceWindow::new(redactor), Default::default());
        Self { redactor, window, events, chunks, first_value: 0, next_value: 0, test: 0, clean_values }
    }

    pub fn has_secrets(&self) -> bool {
        self.window.is_some()
    }

    /// Appends the unredacted `event`. Returns `None` if its value is not valid JSON.
    ///
    /// `function` identifies the function of the current frame. `get_name` returns the variable name or expression
    /// text of the value.
    pub fn push_event(
        &mut self,
        event: TraceEvent,
        function: usize,
        get_name: impl FnOnce() -> Option<String>,
    ) -> Option<()> {
        if let TraceEvent::Test { json } = event {
            self.test = compute_hash(json);
        }
        let Some((window, json)) = self.window.as_mut().and_then(|window| Some((window, get_inline_json(event)?)))
        else {
            event.encode(&mut self.events);
            return Some(());
        };
        let series = match event {
            TraceEvent::Variable { slot, .. } => compute_hash((0, function, slot as usize)),
            TraceEvent::Operation { site, .. } => compute_hash((1, function, site)),
            TraceEvent::Returned { site, .. } => compute_hash((2, function, site)),
            TraceEvent::Object { id, .. } | TraceEvent::Summary { id, .. } => compute_hash((3, id)),
            _ => compute_hash((4, function)),
        };
        window.observe(
            json,
            ValueSource { test: self.test, series, container: series, event: self.next_value, location: 0 },
        );
        self.next_value += 1;
        if self.clean_values.contains(json) {
            event.encode(&mut self.events);
        } else if self.redactor.may_be_in(json) {
            let mut value = Value::from_json(json).ok()?;
            self.redactor.member(&get_name().unwrap_or_default(), &mut value);
            replace_inline_json(event, value.json()).encode(&mut self.events);
        } else {
            self.clean_values.insert(json.into());
            event.encode(&mut self.events);
        }
        Some(())
    }

    /// Ends the current chunk, and returns the chunks that later events cannot affect. With `is_last`, those are all.
    pub fn end_chunk(&mut self, header: &ChunkHeader, is_last: bool) -> Vec<(ChunkHeader, Vec<u8>)> {
        if !self.events.is_empty() {
            self.chunks.push_back((header.clone(), std::mem::take(&mut self.events), self.next_value));
        }
        self.clean_values.clear();
        let pending_value = self.window.as_mut().and_then(|window| window.analyze(is_last)).filter(|_| !is_last);
        let mut ready = Vec::new();
        // At most one chunk is withheld, which bounds the memory.
        while let Some(&(_, _, end_value)) = self.chunks.front()
            && (self.chunks.len() > 1 || pending_value.is_none_or(|index| index >= end_value))
            && let Some((header, events, _)) = self.chunks.pop_front()
        {
            let first_value = std::mem::replace(&mut self.first_value, end_value);
            let redactions = self.window.as_mut().map(|window| window.drain(end_value)).unwrap_or_default();
            ready.push((
                header,
                if redactions.is_empty() { events } else { redact_events(&events, first_value, &redactions) },
            ));
        }
        ready
    }
}

/// Returns the JSON of the value or object version in `event`, unless that is a reference to an object.
fn find_inline_json<'e, 'a>(event: &'e mut TraceEvent<'a>) -> Option<&'e mut &'a str> {
    match event {
        TraceEvent::Object { json, .. }
        | TraceEvent::Summary { json, .. }
        | TraceEvent::Variable { value: ValueRef::Json(json), .. }
        | TraceEvent::Operation { value: ValueRef::Json(json), .. }
        | TraceEvent::Caught { value: ValueRef::Json(json), .. }
        | TraceEvent::Returned { value: ValueRef::Json(json), .. }
        | TraceEvent::Threw { value: ValueRef::Json(json), .. }
        | TraceEvent::Settled { value: ValueRef::Json(json), .. } => Some(json),
        _ => None,
    }
}

fn get_inline_json(mut event: TraceEvent<'_>) -> Option<&str> {
    find_inline_json(&mut event).copied()
}

fn replace_inline_json<'a>(mut event: TraceEvent<'a>, replacement: &'a str) -> TraceEvent<'a> {
    if let Some(json) = find_inline_json(&mut event) {
        *json = replacement;
    }
    event
}

/// `value_index` is that of the first value in the encoded `events`.
fn redact_events(events: &[u8], mut value_index: u64, redactions: &Redactions) -> Vec<u8> {
    let mut output = Vec::with_capacity(events.len());
    for event in EventCursor(events).flatten() {
        let json = get_inline_json(event);
        match json.filter(|_| redactions.has_event(value_index)).and_then(|json| Value::from_json(json).ok()) {
            Some(mut value) => {
                redactions.apply(value_index, 0, &mut value);
                replace_inline_json(event, value.json()).encode(&mut output);
            }
            None => event.encode(&mut output),
        }
        value_index += u64::from(json.is_some());
    }
    output
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    const TOKEN: &str = "Zk3[A-Za-z0-9]{8,24}Mq9";

    fn create_redactor(secret: &str) -> Redactor {
        Redactor::new([("API_KEY", secret, false)], Default::default)
    }

    /// Returns the variables of each iteration of a loop over `text`.
    fn simulate_loop(text: &str) -> Vec<[(&'static str, serde_json::Value); 5]> {
        let iterations = text.bytes().enumerate().scan(7, |hash, (index, code)| {
            *hash = (*hash * 31 + u64::from(code)) % 1_000_003;
            Some([
                ("character", json!(text[index..=index])),
                ("hash", json!(hash)),
                ("copy", json!(text[..=index])),
                ("index", json!(index)),
                ("label", json!(format!("row {index}"))),
            ])
        });
        iterations.collect()
    }

    fn create_fact<const N: usize>(variables: [(&str, serde_json::Value); N]) -> Fact {
        let variables = variables.map(|(name, json)| (name.into(), Value::from_json(&json.to_string()).unwrap()));
        Fact { variables: variables.into(), ..Fact::default() }
    }

    /// Passes `facts` through a queue that is flushed after every `flush_period` of them.
    fn redact_facts(secret: &str, facts: &[Fact], flush_period: usize) -> Vec<Fact> {
        let (mut queue, mut output) = (FactQueue::new(&create_redactor(secret)), Vec::new());
        for batch in facts.chunks(flush_period) {
            batch.iter().for_each(|fact| assert_eq!(queue.push(0, fact.clone()), None));
            output.extend(queue.take_ready());
        }
        output.into_iter().chain(queue.take_all()).map(|(_, fact)| fact).collect()
    }

    fn is_redacted(value: &Value) -> bool {
        value.detail().is_some_and(|detail| detail.kind == crate::facts::Kind::Redacted || detail.redacted)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 48, ..ProptestConfig::default() })]

        #[test]
        fn facts_hide_only_the_loop_over_the_secret(secret in TOKEN, text in "-[a-z ]{5,20}-", flush_period in 1..40usize) {
            let facts: Vec<_> = [&text, &secret, &text].into_iter().flat_map(|text| simulate_loop(text)).map(create_fact).collect();
            let output = redact_facts(&secret, &facts, flush_period);
            prop_assert_eq!(output.len(), facts.len());
            for (index, (actual, original)) in output.iter().zip(&facts).enumerate() {
                let is_secret = (text.len()..text.len() + secret.len()).contains(&index);
                for (name, value) in &actual.variables {
                    let is_dependent = is_secret && !["index", "label"].contains(&&**name);
                    prop_assert!(if is_dependent { is_redacted(value) } else { *value == original.variables[name] }, "{name} at {index}: {value:?}");
                }
            }
        }

        #[test]
        fn a_running_sum_is_hidden_without_the_characters(secret in TOKEN, flush_period in 1..40usize) {
            let sums = (1..=secret.len()).map(|length| secret.bytes().take(length).map(u32::from).sum::<u32>());
            let facts: Vec<_> = sums.map(|sum| create_fact([("sum", json!(sum))])).collect();
            prop_assert!(redact_facts(&secret, &facts, flush_period).iter().all(|fact| is_redacted(&fact.variables[0])));
        }

        #[test]
        fn a_chunk_boundary_within_a_loop_discloses_nothing(secret in TOKEN, boundary in 0..14usize) {
            let redactor = create_redactor(&secret);
            let (mut queue, mut chunks) = (ChunkQueue::new(&redactor), Vec::new());
            for (index, variables) in simulate_loop(&secret).into_iter().enumerate() {
                if index == boundary {
                    chunks.extend(queue.end_chunk(&ChunkHeader::default(), false));
                }
                for (slot, (_, json)) in (0..).zip(&variables) {
                    let value = ValueRef::Json(&json.to_string());
                    queue.push_event(TraceEvent::Variable { slot, value }, 0, || None).unwrap();
                }
            }
            chunks.extend(queue.end_chunk(&ChunkHeader::default(), true));
            let events = chunks.iter().flat_map(|(_, events)| EventCursor(events));
            let values = Vec::from_iter(events.map(|event| get_inline_json(event.unwrap()).unwrap()));
            prop_assert_eq!(values.len(), 5 * secret.len());
            for (index, json) in values.iter().enumerate() {
                prop_assert_eq!(json.contains("redacted"), index % 5 < 3, "{}", json);
            }
        }
    }

    #[test]
    fn a_counter_is_neither_hidden_nor_withheld() {
        let mut queue = FactQueue::new(&create_redactor("12345678"));
        for count in 1..100 {
            let fact = create_fact([("count", json!(count))]);
            queue.push(0, fact.clone());
            assert_eq!(queue.take_ready(), [(0, fact)]);
        }
    }

    #[test]
    fn text_that_is_compared_with_a_secret_stays_readable() {
        let (secret, guess) = ("Zk3Mq9Vx2Wj7", "an ordinary guess");
        let facts = (0..secret.len()).map(|index| {
            let [left, right] = [secret, guess].map(|text| json!(text[index..=index]));
            create_fact([("guess", json!(guess)), ("left", left), ("right", right)])
        });
        for fact in redact_facts(secret, &Vec::from_iter(facts), 100) {
            assert_eq!(Vec::from_iter(fact.variables.values().map(is_redacted)), [false, true, false]);
        }
    }

    #[test]
    fn a_loop_that_exits_early_is_hidden_and_a_similar_word_is_not() {
        let secret = "sunshine";
        let create_facts = |text: &str, characters: &str| {
            Vec::from_iter(
                characters
                    .chars()
                    .map(|character| create_fact([("text", json!(text)), ("character", json!(character))])),
            )
        };
        for (text, characters, expected) in
            [(secret, "su", true), (secret, "suns", true), (secret, "sum", false), ("sundial", "sun", false)]
        {
            let facts = redact_facts(secret, &create_facts(text, characters), 1);
            assert!(facts.iter().all(|fact| is_redacted(&fact.variables["character"]) == expected), "{characters}");
        }
    }

    #[test]
    fn a_cycled_key_and_a_consumed_password_are_hidden() {
        let secret = "sunshine";
        let cycled = secret.bytes().cycle().take(10).map(|code| json!(code));
        let consumed = (0..secret.len()).map(|start| json!(secret[start..]));
        for values in [Vec::from_iter(cycled), Vec::from_iter(consumed)] {
            let facts = Vec::from_iter(values.into_iter().map(|value| create_fact([("value", value)])));
            assert!(redact_facts(secret, &facts, 3).iter().all(|fact| is_redacted(&fact.variables[0])));
        }
    }

    #[test]
    fn a_possible_first_character_is_released_after_the_deferral_limit() {
        let mut queue = FactQueue::new(&create_redactor("Zk3Mq9Vx2Wj7"));
        let fact = create_fact([("letter", json!("Z"))]);
        queue.push(0, fact.clone());
        assert!((0..MAX_DEFERRALS).all(|_| queue.take_ready().is_empty()));
        assert_eq!(queue.take_ready(), [(0, fact)]);
    }
}
