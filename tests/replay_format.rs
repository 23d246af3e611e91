//! The replay format: its schemas, writing and reading, damaged files, and previews of values.

use std::sync::Arc;

use crate::support::replays::{CART, Recording, trace_total, value};
use crate::support::{Sandbox, assert_includes, assert_schema_current, project_path};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};
use vitrace::facts::{Call, EventKind, Fact, Frame, Place, Stack, Stop, Value};
use vitrace::replay::{Document, Record, Replay, Writer};

fn sample() -> Sandbox {
    let mut recording = Recording::of(CART);
    recording.trace();
    recording.test("größe > adds up");
    trace_total(&mut recording, &[1], 0);
    recording.facts[5].returned = Some(value(json!(null)));
    recording.fail("Error: no");
    recording.event(EventKind::Notice, "a word");
    let sandbox = Sandbox::empty();
    recording.save(&sandbox, "whole.jsonl");
    sandbox
}

#[test]
fn the_schemas_are_current_and_describe_real_files() {
    assert_schema_current::<Record>("replay");
    assert_schema_current::<Document>("capture-output");
    assert_schema_current::<vitrace::replay::RecordDocument>("record-output");
    let validator = |name: &str| {
        let schema = std::fs::read_to_string(project_path(&format!("protocol/{name}.schema.json"))).unwrap();
        jsonschema::validator_for(&schema.parse().unwrap()).unwrap()
    };
    let (sandbox, records) = (sample(), validator("replay"));
    sandbox.read("whole.jsonl").lines().for_each(|line| records.validate(&line.parse().unwrap()).unwrap());
    assert!(
        !records
            .is_valid(&json!({ "fact": { "place": 0, "hit": 1, "stack": [], "values": [{ "type": "nonsense" }] } }))
    );
    validator("capture-output").validate(&sandbox.run(&["show", "whole.jsonl", "--json"]).exits(0).json()).unwrap();
}

#[test]
fn a_replay_cut_at_any_byte_keeps_its_whole_facts() {
    let sandbox = sample();
    let whole = sandbox.read("whole.jsonl");
    let facts = |name: &str| {
        let replay = Replay::open(&sandbox.path(name)).unwrap();
        (replay.complete, replay.facts().map(Result::unwrap).collect::<Vec<_>>())
    };
    let (_, all) = facts("whole.jsonl");
    let fact_ends: Vec<_> =
        whole.match_indices("{\"fact\"").map(|(at, _)| at + whole[at..].find('\n').unwrap()).collect();
    for length in whole.find('\n').unwrap()..=whole.len() {
        sandbox.write("cut.jsonl", &whole.as_bytes()[..length]);
        let kept = fact_ends.iter().filter(|&&end| end <= length).count();
        assert_eq!(facts("cut.jsonl"), (length >= whole.len() - 1, all[..kept].to_vec()), "cut at {length}");
    }
}

#[test]
fn a_replay_that_an_editor_saved_reads_the_same() {
    let sandbox = sample();
    let facts = |name: &str| sandbox.run(&["show", name, "--json"]).exits(0).json()["facts"].clone();
    sandbox.write("saved.jsonl", format!("\u{feff}{}\r\n", sandbox.read("whole.jsonl").replace('\n', "\r\n\r\n")));
    assert_eq!(facts("saved.jsonl"), facts("whole.jsonl"));
}

#[test]
fn damaged_foreign_and_newer_files_are_refused() {
    let sandbox = sample();
    let whole = sandbox.read("whole.jsonl");
    let without = |start: &str| whole.split_inclusive('\n').filter(|line| !line.starts_with(start)).collect::<String>();
    let cases = [
        (String::new(), "not-a-replay"),
        ("{\"name\":\"cart\"}\n".into(), "not-a-replay"),
        (whole.replacen("\"version\":1", "\"version\":4", 1), "replay-too-new"),
        (whole[..25].into(), "replay-damaged"),
        (whole.replacen("{\"fact\"", "{fact", 1), "replay-damaged"),
        (whole.repeat(2), "replay-damaged"),
        (without("{\"fact\""), "replay-damaged"),
        (without("{\"place\""), "replay-damaged"),
        (without("{\"frame\""), "replay-damaged"),
        (without("{\"value\""), "replay-damaged"),
        (without("{\"stop\""), "replay-damaged"),
    ];
    for (text, reason) in cases {
        sandbox.write("bad.jsonl", &text);
        for command in [&["show", "bad.jsonl", "--json"][..], &["diff", "whole.jsonl", "bad.jsonl", "--json"]] {
            let refusal = sandbox.run(command).exits(2).json();
            assert_includes(&refusal, &json!({ "error": { "code": "INVALID_INPUT", "reason": reason } }));
            assert!(refusal["error"]["message"].as_str().unwrap().contains("bad.jsonl"), "{refusal}");
        }
    }
    assert_eq!(sandbox.run(&["show", "gone.jsonl", "--json"]).exits(2).json()["error"]["reason"], "file-missing");
    assert_eq!(sandbox.run(&["show", ".", "--json"]).exits(2).json()["error"]["reason"], "not-a-replay");
}

#[test]
fn the_last_facts_of_a_long_file_are_kept_beside_another_stops_first() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut writer = Writer::new(file.reopen().unwrap()).unwrap();
    for (index, last) in [false, true].into_iter().enumerate() {
        writer.record(&Record::Stop { index, stop: Stop { max_facts: 2, last, ..Stop::default() } }).unwrap();
    }
    for (stop, hit) in (1..=2).map(|hit| (0, hit)).chain((1..=8191).map(|hit| (1, hit))) {
        writer.fact(0, Fact { place: Arc::new(Place { stop, ..Place::default() }), hit, ..Fact::default() }).unwrap();
    }
    writer.seal(true).unwrap();
    let replay = Replay::open(file.path()).unwrap();
    assert_eq!(replay.facts().map(|fact| fact.unwrap().hit).collect::<Vec<_>>(), [1, 2, 8190, 8191]);
}

#[test]
fn previews_read_like_node() {
    let cases = [
        (json!("a\n\u{202e}"), r#""a\n\u{202e}""#),
        (json!({ "a": [1, null], "odd key": {}, "#b": true }), r#"{a: [1, null], "odd key": {}, #b: true}"#),
        (json!({ "type": "undefined" }), "undefined"),
        (json!({ "type": "number", "text": "-0" }), "-0"),
        (json!({ "type": "bigint", "text": "12" }), "12n"),
        (json!({ "type": "string", "length": 900, "text": "ab", "cut": true }), r#""ab"… (900 characters)"#),
        (json!({ "type": "string", "length": 1, "text": "\\ud83d", "escaped": true }), r#""\ud83d""#),
        (json!({ "type": "array", "length": 500, "items": [1], "cut": true }), "Array(500) [1, …]"),
        (json!({ "type": "map", "length": 1, "entries": [["a", 1]] }), r#"Map(1) {"a" => 1}"#),
        (json!({ "type": "object", "class": "Till", "fields": { "#cents": 40 } }), "Till {#cents: 40}"),
        (json!({ "type": "promise", "text": "fulfilled", "fields": { "value": 1 } }), "Promise(fulfilled) {value: 1}"),
        (json!({ "type": "function", "name": "" }), "[function (anonymous)]"),
        (json!({ "type": "error", "class": "TypeError", "text": "no" }), "TypeError: no"),
        (json!({ "type": "unavailable", "reason": "dropped" }), "<dropped>"),
        (json!({ "type": "redacted" }), "[redacted]"),
        (json!({ "type": "redacted", "secrets": ["KEY"] }), "[redacted] (KEY)"),
        (json!({ "type": "regexp", "text": "/a/g", "fields": { "lastIndex": 3 } }), "/a/g {lastIndex: 3}"),
        (
            json!({ "type": "error", "class": "Lazy", "fields": { "message": { "type": "getter" } } }),
            "Lazy {message: [getter]}",
        ),
    ];
    for (plain, expected) in cases {
        assert_eq!(value(plain).preview(80), expected);
    }
    assert_eq!([0, 1, 8, 9].map(|width| value(json!([1, 2, 3])).preview(width)), ["", "…", "[1, 2, …", "[1, 2, 3]"]);
}

fn any_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Json::Null),
        any::<f64>().prop_map(Json::from),
        "(?s).{0,12}".prop_map(Json::from),
        // Long values that repeat are stored once.
        "[ab]".prop_map(|letter| letter.repeat(40).into()),
    ];
    leaf.prop_recursive(2, 4, 2, |inner| prop::collection::vec(inner, 0..3).prop_map(Json::from)).prop_map(value)
}

fn any_fact() -> impl Strategy<Value = Fact> {
    let named = || prop::collection::vec(("[a-c]".prop_map(Arc::<str>::from), any_value()), 0..3);
    let call = prop::option::of((any::<Option<u64>>(), any::<u32>()).prop_map(|(id, depth)| Call { id, depth }));
    let error = Just(value(json!({ "type": "thrown", "text": "no" })));
    let outcomes = (prop::option::of(error), prop::option::of(any_value()), prop::option::of(any_value()));
    let frame =
        (1..4u32, any::<bool>()).prop_map(|(line, is_async)| Arc::new(Frame { line, is_async, ..Frame::default() }));
    let stack =
        (prop::collection::vec(frame, 0..4), any::<bool>()).prop_map(|(frames, is_cut)| Stack { frames, is_cut });
    (1..3u32, stack, named(), named(), call, outcomes).prop_map(|(line, stack, variables, watches, call, outcomes)| {
        Fact {
            step: None,
            stack,
            place: Arc::new(Place { line, ..Place::default() }),
            hit: 0,
            variables: variables.into_iter().collect(),
            watches: watches.into_iter().collect(),
            call,
            condition_error: outcomes.0,
            returned: outcomes.1,
            thrown: outcomes.2,
        }
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn facts_read_back_as_if_their_runs_had_gone_in_order(
        mut facts in prop::collection::vec((0..3usize, any_fact()), 0..60),
        max_facts in 1..80u64,
        last: bool,
    ) {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut writer = Writer::new(file.reopen().unwrap()).unwrap();
        writer.record(&Record::Stop { index: 0, stop: Stop { max_facts, last, ..Stop::default() } }).unwrap();
        let mut hits = [0; 3];
        for (run, fact) in &facts {
            hits[*run] += 1;
            writer.fact(*run, Fact { hit: hits[*run], ..fact.clone() }).unwrap();
        }
        writer.seal(true).unwrap();

        facts.sort_by_key(|(run, _)| *run);
        let all: Vec<_> = facts.into_iter().zip(1..).map(|((_, fact), hit)| Fact { hit, ..fact }).collect();
        let kept = all.len().min(max_facts as usize);
        let expected = if last { &all[all.len() - kept..] } else { &all[..kept] };
        let replay = Replay::open(file.path()).unwrap();
        prop_assert_eq!(replay.facts().map(Result::unwrap).collect::<Vec<_>>(), expected);
        prop_assert_eq!((replay.stops[0].hits, replay.stops[0].recorded), (all.len() as u64, kept as u64));
        for (index, fact) in expected.iter().enumerate().rev() {
            prop_assert_eq!(&replay.fact(index).unwrap(), fact);
        }
    }

    #[test]
    fn a_preview_keeps_to_its_width_and_is_safe(value in any_value(), width in 0..60usize) {
        let preview = value.preview(width);
        prop_assert!(preview.chars().count() <= width && !preview.contains(char::is_control));
        prop_assert!(value.preview(usize::MAX).starts_with(preview.trim_end_matches('…')));
    }
}
