//! `diff`, on replays that are built here.

use crate::support::replays::{CART, FILE, Recording, TEST_FILE, bindings, trace_total, value};
use crate::support::{Sandbox, assert_current, assert_includes};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};
use vitrace::facts::{EventKind, Failure, FailureFrame};
use vitrace::replay::Record;
use vitrace::replay::diff::values::changes;

/// The JSON document and the text, which must agree with the exit code.
#[track_caller]
fn diff(a: &Recording, b: &Recording, args: &[&str]) -> (Json, String) {
    let sandbox = Sandbox::empty();
    a.save(&sandbox, "good.jsonl");
    b.save(&sandbox, "bad.jsonl");
    let args = [&["diff", "good.jsonl", "bad.jsonl"], args].concat();
    let ran = sandbox.run(&[&args[..], &["--json"]].concat());
    let document = ran.json();
    assert_eq!(ran.code, i32::from(document["same"] == false), "{ran:?}");
    (document, sandbox.run(&args).exits(ran.code).stdout)
}

fn hits(all: impl IntoIterator<Item = Json>) -> Recording {
    let mut recording = Recording::of(CART);
    recording.stop(4);
    recording.test("adds up");
    for variables in all {
        recording.hit(0, variables);
    }
    recording
}

fn sums(count: u64) -> Recording {
    hits((0..count).map(|sum| json!({ "sum": sum })))
}

fn traced(source: &str, nets: &[u64], shift: u32) -> Recording {
    let mut recording = Recording::of(source);
    recording.trace();
    recording.test("cart > adds up");
    trace_total(&mut recording, nets, shift);
    recording
}

#[test]
fn a_difference_after_an_edit_is_reported_as_saved() {
    let mut bad = traced(&format!("// Prices.\n{}", CART.replace("item.net", "item.net ?? 1")), &[1, 2], 1);
    bad.facts[7].variables["net"] = value(json!(1));
    bad.facts[8].variables["sum"] = value(json!(4));
    bad.fail("AssertionError: expected 4 to be 6");
    let (document, text) = diff(&traced(CART, &[1, 2], 0), &bad, &[]);
    let first = json!({ "test": "cart > adds up", "file": FILE, "line": 10, "path": "net", "left": 2, "right": 1, "rightAt": { "line": 11 } });
    assert_includes(&document, &json!({ "same": false, "first": first }));
    assert_current("tests/fixtures/reports/diff.txt", &text);
}

#[test]
fn call_ids_durations_key_order_and_test_order_do_not_count() {
    let record = |names: [&str; 2], point: &str| {
        let mut recording = Recording::of(CART);
        recording.trace();
        for (index, name) in names.into_iter().enumerate() {
            recording.test(name).duration_ms = index as f64;
            trace_total(&mut recording, &[name.len() as u64], 0);
            recording.facts.last_mut().unwrap().watches = bindings(json!({ "point": point.parse::<Json>().unwrap() }));
        }
        recording
    };
    let a = record(["one", "three"], r#"{"type":"object","class":"P","fields":{"x":1,"y":100}}"#);
    let b = record(["three", "one"], r#"{"fields":{"y":1e2,"x":1},"class":"P","type":"object"}"#);
    let (document, text) = diff(&a, &b, &[]);
    assert_includes(&document, &json!({ "same": true, "first": null, "factsCompared": 12, "notCompared": [] }));
    assert!(text.starts_with("The replays are the same. 12 facts compared."), "{text}");
}

#[test]
fn a_moved_and_indented_function_is_followed() {
    let (total, price) = CART.split_at(CART.find("function price").unwrap());
    let moved = format!("{}{total}", price.replace("\n  ", "\n      "));
    let mut b = Recording::of(&moved);
    b.trace();
    b.test("cart > adds up");
    let a = traced(CART, &[1, 2], 0);
    for fact in &a.facts {
        let line = if fact.place.line > 7 { fact.place.line - 7 } else { fact.place.line + 4 };
        b.step(("f", fact.call.unwrap().id.unwrap(), 0), line, json!({})).variables = fact.variables.clone();
    }
    assert_includes(&diff(&a, &b, &[]).0, &json!({ "same": true, "factsCompared": 9, "changedFiles": [FILE] }));
}

#[test]
fn a_different_path_shows_both_lines() {
    let mut b = traced(CART, &[1, 2], 0);
    b.facts.drain(5..8);
    b.facts[5].hit = 6;
    b.stops[0].hits = 6;
    let (document, text) = diff(&traced(CART, &[1, 2], 0), &b, &[]);
    assert_includes(
        &document["first"],
        &json!({ "kind": "path", "line": 4, "path": null, "left": "src/cart.ts:4", "right": "src/cart.ts:6" }),
    );
    assert!(text.contains("sum += price(item)") && text.contains("return sum"), "{text}");
    assert_includes(
        &diff(&sums(2), &sums(3), &[]).0["first"],
        &json!({ "kind": "path", "left": { "type": "absent" }, "rightAt": { "hit": 3 } }),
    );
}

#[test]
fn ignore_drops_noisy_paths() {
    let order =
        |n: u32| hits([json!({ "order": { "items": [{ "id": n, "idle": n }], "meta": { "at": n } }, "at": n })]);
    let first_path = |args: &[&str]| diff(&order(1), &order(2), args).0["first"]["path"].clone();
    assert_eq!(first_path(&[]), "order.items[0].id");
    assert_eq!(first_path(&["--ignore", "order.items[*].id"]), "order.items[0].idle");
    assert_eq!(first_path(&["--ignore", "order"]), "at");
    assert_eq!(first_path(&["--ignore", "order.items", "--ignore", "**.at"]), Json::Null);
}

#[test]
fn what_is_cut_or_redacted_is_never_silently_the_same() {
    let cut = |length: u32, items: Json| json!({ "type": "array", "length": length, "items": items, "cut": true });
    let record = |list: Json, key: Json| hits([json!({ "a": { "list": list }, "key": key })]);
    let secret = || json!({ "type": "redacted" });
    let a = record(cut(3, json!([1])), secret());
    for b in [record(cut(3, json!([1])), secret()), record(json!([1, 2, 3]), json!("open"))] {
        let (document, text) = diff(&a, &b, &[]);
        let gaps = json!([{ "reason": "cut", "path": "a.list" }, { "reason": "redacted", "path": "key" }]);
        assert_includes(&document, &json!({ "same": true, "notCompared": gaps }));
        assert!(text.contains("as far as they can be compared") && text.contains("cut from a.list"), "{text}");
    }
    assert_eq!(diff(&a, &record(cut(4, json!([1])), secret()), &[]).0["first"]["path"], "a.list");
    assert_eq!(diff(&a, &record(json!([9, 2, 3]), secret()), &[]).0["first"]["path"], "a.list[0]");
}

#[test]
fn hits_that_were_not_recorded_are_a_gap_and_their_count_is_compared() {
    let capped = |count, max_facts, last| {
        let mut recording = sums(count);
        (recording.stops[0].max_facts, recording.stops[0].last) = (max_facts, last);
        recording
    };
    for last in [false, true] {
        let gaps = json!([{ "reason": "not-recorded", "count": 7 }]);
        assert_includes(
            &diff(&capped(10, 3, last), &capped(10, 5, last), &[]).0,
            &json!({ "same": true, "notCompared": gaps }),
        );
        let first = json!({ "kind": "hits", "left": 10, "right": 11 });
        assert_includes(&diff(&capped(10, 3, last), &capped(11, 3, last), &[]).0["first"], &first);
    }
    let mut broken = sums(2);
    broken.complete = false;
    assert_includes(
        &diff(&sums(5), &broken, &[]).0["notCompared"],
        &json!([{ "reason": "incomplete", "path": "right" }]),
    );
}

#[test]
fn outcomes_stops_and_failures_are_compared() {
    let first = |change: &dyn Fn(&mut Recording)| {
        let mut changed = sums(1);
        change(&mut changed);
        diff(&sums(1), &changed, &[]).0["first"].clone()
    };
    assert_includes(
        &first(&|b| b.fail("Error: no").line = None),
        &json!({ "kind": "outcome", "left": "passed", "right": "failed: Error: no" }),
    );
    assert_includes(&first(&|b| b.test("new").duration_ms = 1.0), &json!({ "test": "new", "left": "not run" }));
    assert_includes(&first(&|b| b.stop(6).hits = 0), &json!({ "kind": "stop", "right": "src/cart.ts:6" }));
    assert_includes(
        &first(&|b| b.event(EventKind::Error, "at import")),
        &json!({ "test": null, "right": "at import" }),
    );

    let failed = |net: u32| {
        let mut recording = sums(0);
        let variables = Some(bindings(json!({ "net": net })));
        let frames = vec![FailureFrame { file: FILE.into(), line: 10, variables, ..FailureFrame::default() }];
        let (test, test_file) = (Some("adds up".into()), TEST_FILE.into());
        recording.records.push(Record::Failure(Failure { test, test_file, frames, ..Failure::default() }));
        recording
    };
    assert_includes(
        &diff(&failed(1), &failed(2), &[]).0["first"],
        &json!({ "line": 10, "path": "net", "left": 1, "right": 2 }),
    );
}

#[test]
fn long_strings_are_shown_where_they_differ() {
    let text_of = |end: &str| hits([json!({ "text": format!("{}{end}", "é".repeat(300)) })]);
    let text = diff(&text_of("left"), &text_of("right"), &[]).1;
    assert!(text.contains("éleft\"") && text.contains("éright\""), "{text}");
}

fn plain_json() -> impl Strategy<Value = Json> {
    let leaf = prop_oneof![Just(Json::Null), (0..2).prop_map(Json::from), "[01]{0,1}".prop_map(Json::from)];
    leaf.prop_recursive(3, 8, 2, |inner| {
        let object = prop::collection::vec(("[ab ]", inner.clone()), 0..3).prop_map(Json::from_iter);
        prop_oneof![prop::collection::vec(inner, 0..3).prop_map(Json::from), object]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn values_differ_exactly_when_their_json_does(a in plain_json(), b in plain_json()) {
        let (left, right) = (value(a.clone()), value(b.clone()));
        let found = changes("x", Some(&left), Some(&right));
        prop_assert_eq!(found.is_empty(), a == b);
        for change in found {
            let at = |whole| vitrace::replay::query::value_at(&[("x", whole)].into(), &change.path).ok();
            prop_assert_eq!((at(&left), at(&right)), (change.left.clone(), change.right.clone()));
        }
    }
}

#[test]
fn only_a_sure_dead_zone_is_no_gap() {
    let gaps = |reason: &str| {
        let run = hits([json!({ "sum": { "type": "unavailable", "reason": reason } })]);
        diff(&run, &run, &[]).0["notCompared"].as_array().unwrap().len()
    };
    assert_eq!(gaps("not initialised yet"), 0);
    assert_eq!(gaps("not initialised until super() returns"), 0);
    assert_eq!(gaps("optimised away by V8, or not initialised yet"), 1);
}
