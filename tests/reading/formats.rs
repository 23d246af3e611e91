//! The codec of format 3, its stored index, and the lazy timeline. Everything here runs in process.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;
use vitrace::explain;
use vitrace::facts::{ChunkHeader, EventCursor, TraceEvent, ValueRef, convert_text_log};
use vitrace::replay::calls::{CallFilter, CallsDocument};
use vitrace::replay::timeline::{Direction, Move, Timeline};
use vitrace::replay::{Document, Replay, Writer};

use crate::support::Sandbox;
use crate::support::recordings::{read_fixture, upgrade_recording};

/// Recordings of format 2 whose calls span several chunks.
const CHUNKED_FIXTURES: [&str; 2] = ["mutation/record", "mutation/why"];

/// Returns one event of each variant.
fn create_events(number: u64, small: u32, flag: bool, json: &str) -> [TraceEvent<'_>; 20] {
    let value = if flag { ValueRef::Object(number) } else { ValueRef::Json(json) };
    let (site, depth) = (number as usize, small);
    [
        TraceEvent::Test { json },
        TraceEvent::Frame { call: number, function: 1, step: !number, site, caller: 2, call_site: [small, 3, !small] },
        TraceEvent::Waiters { json },
        TraceEvent::SelectFrame { call: number },
        TraceEvent::Variable { slot: small, value },
        TraceEvent::Object { id: number, json },
        TraceEvent::Summary { id: number, json },
        TraceEvent::Call { parent: number, depth, is_direct: flag },
        TraceEvent::Step { site, depth, has_callers: flag },
        TraceEvent::Operation { site, depth, value },
        TraceEvent::Throw { site, depth },
        TraceEvent::Caught { depth, value },
        TraceEvent::Returned { site, depth, value },
        TraceEvent::Threw { depth, value },
        TraceEvent::Closed,
        TraceEvent::Settled { call: number, is_fulfilled: flag, depth, value },
        TraceEvent::ErrorCount { count: site },
        TraceEvent::Timeout { is_adjusted: flag },
        TraceEvent::Input { track: "now", step: number, count: 4, text: json },
        TraceEvent::Counted { steps: number, calls: !number },
    ]
}

fn encode_events(events: &[TraceEvent]) -> Vec<u8> {
    let mut encoded = Vec::new();
    events.iter().for_each(|event| event.encode(&mut encoded));
    encoded
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn events_round_trip_and_a_truncated_event_is_rejected(
        fields in prop::collection::vec((0..20_usize, any::<u64>(), 0..64_u32, any::<u32>(), any::<bool>(), "(?s).{0,200}"), 1..20),
    ) {
        let events = Vec::from_iter(fields.iter().map(|(variant, number, shift, small, flag, json)| {
            create_events(number >> shift, *small, *flag, json)[*variant]
        }));
        let encoded = encode_events(&events);
        prop_assert_eq!(EventCursor(&encoded).collect::<Option<Vec<_>>>(), Some(events.clone()));
        let first = encode_events(&events[..1]);
        for length in 1..first.len() {
            prop_assert_eq!(Vec::from_iter(EventCursor(&first[..length])), [None]);
        }
    }

    #[test]
    fn the_cursor_ends_on_arbitrary_bytes(bytes in prop::collection::vec(prop_oneof![0..20_u8, any::<u8>()], 0..100)) {
        prop_assert!(EventCursor(&bytes).count() <= bytes.len());
    }
}

/// Released files depend on these bytes, which `docs/reference/formats.md` specifies.
#[test]
fn the_encoding_of_each_event_is_stable() {
    let events = [true, false].into_iter().flat_map(|flag| create_events(300, 2, flag, "7"));
    let lines = events.map(|event| format!("{}  {event:?}\n", hex::encode(encode_events(&[event]))));
    insta::assert_snapshot!(indexmap::IndexSet::<String>::from_iter(lines).into_iter().collect::<String>());
}

#[test]
fn text_lines_convert_to_events() {
    let encoded = convert_text_log("f 3 1 7 2 1 10 4 99\nv 0 [12]\ne 5 2 \"a b\"\nz 3 0 1 [4,0]\nl 1\n").unwrap();
    let expected = [
        TraceEvent::Frame { call: 3, function: 1, step: 7, site: 2, caller: 1, call_site: [10, 4, 99] },
        TraceEvent::Variable { slot: 0, value: ValueRef::Object(12) },
        TraceEvent::Operation { site: 5, depth: 2, value: ValueRef::Json("\"a b\"") },
        TraceEvent::Settled { call: 3, is_fulfilled: false, depth: 1, value: ValueRef::Object(4) },
        TraceEvent::Timeout { is_adjusted: true },
    ];
    assert_eq!(encoded, encode_events(&expected));
    assert_eq!(convert_text_log("s one 2 1\n"), None);
}

fn open_replay(sandbox: &Sandbox, name: &str, text: &str) -> Replay {
    Replay::open(&sandbox.write(name, text).path(name)).unwrap()
}

/// Returns the location of the moment at `position`, and the target of each move from it.
fn describe_moment(timeline: &Timeline, position: usize) -> String {
    let moment = &timeline.moments[position];
    let moves = [Direction::Forward, Direction::Back].map(|direction| {
        [Move::In, Move::Over, Move::Out].map(|create_move| timeline.go(position, create_move(direction)))
    });
    format!(
        "{} {:?} {:?} {:?} {moves:?}",
        timeline.label(position),
        moment.place,
        moment.call,
        timeline.caller(position)
    )
}

fn describe_timeline(replay: Replay) -> Vec<String> {
    let timeline = Timeline::new(explain::with_failures(replay).unwrap()).unwrap();
    (0..timeline.len()).map(|position| describe_moment(&timeline, position)).collect()
}

#[test]
fn a_recording_reads_alike_in_formats_2_and_3() {
    let sandbox = Sandbox::empty();
    for fixture in CHUNKED_FIXTURES.into_iter().chain(["mutation/constructs"]) {
        let text = read_fixture(fixture);
        let upgraded = upgrade_recording(&text, false);
        assert!(upgraded.contains(r#""version":3"#) && upgraded.contains(r#""index":""#));
        let [old, new] = [("old.jsonl", &text), ("new.jsonl", &upgraded)].map(|(name, text)| {
            let replay = open_replay(&sandbox, name, text);
            let calls =
                serde_json::to_value(CallsDocument::new(&replay, String::new(), &CallFilter::default()).unwrap());
            let document =
                serde_json::to_value(Document::filtered(&replay, String::new(), &Default::default()).unwrap());
            (calls.unwrap(), document.unwrap()["facts"].take(), describe_timeline(replay))
        });
        assert_ne!(old.1, Value::Null);
        assert_eq!(old, new, "{fixture}");
    }
}

#[test]
fn moves_do_not_depend_on_chunk_boundaries() {
    let sandbox = Sandbox::empty();
    for fixture in CHUNKED_FIXTURES {
        let text = read_fixture(fixture);
        let merged = upgrade_recording(&text, true);
        assert!(merged.matches("{\"chunk\"").count() < text.matches("{\"chunk\"").count(), "{fixture}");
        let expected = describe_timeline(open_replay(&sandbox, "merged.jsonl", &merged));
        let replay = explain::with_failures(open_replay(&sandbox, "chunked.jsonl", &text)).unwrap();
        let timeline = Timeline::open_lazily(replay).unwrap();
        assert_eq!(timeline.len(), expected.len());
        for (position, expected) in expected.iter().enumerate().rev() {
            assert_eq!(describe_moment(&timeline, position), *expected, "{fixture} at {position}");
        }
    }
}

#[test]
fn calls_coverage_and_a_lazy_timeline_need_no_log() {
    let sandbox = Sandbox::empty();
    let intact = upgrade_recording(&read_fixture("mutation/record"), false);
    let corrupt = regex::Regex::new(r#""log":"[^"]*""#).unwrap().replace_all(&intact, r#""log":"AAAA""#);
    let [expected, actual] = [("intact.jsonl", &*intact), ("corrupt.jsonl", &corrupt)].map(|(name, text)| {
        let timeline = Timeline::open_lazily(open_replay(&sandbox, name, text)).unwrap();
        let recording = timeline.replay.recorded().unwrap();
        let calls = Vec::from_iter(recording.calls().unwrap().iter().map(|call| (call.call, call.step, call.end)));
        let tests = recording.survey().unwrap().tests;
        let coverage =
            Vec::from_iter(tests.iter().map(|(test, (chunks, sites))| (Arc::clone(test), chunks.clone(), sites.len())));
        let locations = timeline.list_locations("src/cart.js", true);
        assert!(!calls.is_empty() && !coverage.is_empty() && !locations.is_empty());
        timeline.moments.check_integrity().unwrap();
        assert_eq!(timeline.state(0).is_ok(), name == "intact.jsonl");
        assert_eq!(timeline.moments.check_integrity().is_ok(), name == "intact.jsonl");
        (calls, coverage, locations, timeline.len())
    });
    assert_eq!(actual, expected);
}

#[test]
fn the_writer_reports_a_malformed_chunk() {
    let mut writer = Writer::for_recording(tempfile::tempfile().unwrap(), None).unwrap();
    writer.chunk(ChunkHeader::default(), vec![0xff]).unwrap();
    assert!(writer.seal(true).unwrap_err().to_string().contains("log is broken"));
}
