//! `show` and `clean`, on replays that are built here.

use std::sync::Arc;

use crate::support::replays::{CART, FILE, Recording, TEST_FILE, bindings, trace_total, unset, value};
use crate::support::{Sandbox, assert_current, assert_includes};
use serde_json::json;
use vitrace::facts::{Call, EventKind, Failure, FailureFrame, StopKind, StopStatus, TestState};
use vitrace::replay::{Record, Replay};
use vitrace::report::{self, ShowOptions};

const REPLAY: &str = ".vitrace/runs/20270102-131500-3fa9.jsonl";

fn saved(recording: &Recording) -> Sandbox {
    let sandbox = Sandbox::empty();
    recording.save(&sandbox, REPLAY);
    sandbox
}

#[track_caller]
fn show(sandbox: &Sandbox, args: &[&str]) -> String {
    sandbox.run(&[&["show"], args].concat()).exits(0).stdout
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "expected {part:?} in\n{text}"));
}

fn two_tests() -> Recording {
    let mut recording = Recording::of(CART);
    recording.stop(4);
    recording.stop(10).message = Some("The line was bound, but never ran.".into());
    recording.test("cart > adds up").output = "a quiet word\n".into();
    for (sum, net) in [(0, 5), (10, 7), (24, 7)] {
        let fact = recording
            .hit(0, json!({ "items": [{ "net": 5 }, { "net": 7 }, { "net": 7 }], "sum": sum, "item": { "net": net } }));
        fact.watches = bindings(json!({ "item.net * 2": net * 2 }));
    }
    recording.test("cart > takes text").output = "got 1 item\n".into();
    let fact = recording.hit(0, json!({ "items": [{ "net": "5" }], "sum": 0, "item": { "net": "5" } }));
    fact.watches = bindings(json!({ "item.net * 2": 10 }));
    recording.fail("AssertionError: expected 10 to be 5").diff = Some("- Expected\n+ Received\n\n- 5\n+ 10".into());
    recording
}

fn traced(nets: &[u64]) -> Sandbox {
    let mut recording = Recording::of(CART);
    recording.trace();
    recording.test("cart > adds up");
    trace_total(&mut recording, nets, 0);
    saved(&recording)
}

#[test]
fn the_reports_are_as_saved() {
    let sandbox = saved(&two_tests());
    assert_current("tests/fixtures/reports/hits.txt", &show(&sandbox, &[]));
    assert_current("tests/fixtures/reports/value.txt", &show(&sandbox, &["--hit", "2", "--value", "items"]));
    let sandbox = traced(&[1, 2, 3, 4, 5, 6]);
    let first_part = |args: &[&str]| format!("{}\n", show(&sandbox, args).split("\n\n").next().unwrap());
    assert_current("tests/fixtures/reports/trace.txt", &first_part(&[]));
    assert_current("tests/fixtures/reports/history.txt", &first_part(&["--history", "sum"]));
}

#[test]
fn filters_apply_to_text_and_json() {
    let sandbox = saved(&two_tests());
    let hits = |args: &[&str]| {
        let document = sandbox.run(&[&["show", "--json"], args].concat()).exits(0).json();
        assert_eq!(document["replay"], REPLAY);
        document["facts"].as_array().unwrap().iter().map(|fact| fact["hit"].as_u64().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(hits(&[]), [1, 2, 3, 4]);
    assert_eq!(hits(&["-t", "> takes"]), [4]);
    assert_eq!(hits(&["--hit", "2-3"]), [2, 3]);
    assert_eq!(hits(&["--hit", "3-", "--stop", "cart.ts:4"]), [3, 4]);
    assert_eq!(hits(&["--stop", "1"]), [0; 0]);
    let text = show(&sandbox, &["-t", "adds up"]);
    assert!(text.contains("a quiet word") && !text.contains("takes text"), "{text}");

    for (args, hint) in [
        (["-t", "nope"], "`cart > adds up`"),
        (["--stop", "art.ts:4"], "0 (src/cart.ts:4)"),
        (["--hit", "9"], "1 to 4"),
    ] {
        assert_has(&sandbox.run(&[&["show"], &args[..]].concat()).exits(2).stderr, &[hint]);
    }
    sandbox.run(&["show", "--hit", "0"]).exits(2);
}

#[test]
fn a_value_is_found_by_its_path() {
    let mut recording = Recording::of(CART);
    recording.stop(4);
    recording.hit(0, json!({ "cart": unset() }));
    let cart = json!({
        "odd key": [1, 2],
        "#cents": 40,
        "byName": { "type": "map", "length": 1, "entries": [["pen", 3]] },
        "deep": { "type": "object", "class": "Till", "length": 9, "cut": true },
        "error": { "type": "error", "class": "TypeError", "text": "no", "fields": { "code": "E1" } },
        "long": "x".repeat(500),
        "total": { "type": "getter" },
        "self": { "type": "cycle" },
    });
    recording.hit(0, json!({ "cart": cart })).watches = bindings(json!({ "cart.sum() * 2": { "a": 7 } }));
    let sandbox = saved(&recording);
    let paths = [
        ("cart[\"odd key\"][1]", 2),
        ("cart['odd key'].length", 2),
        ("cart.#cents", 40),
        ("cart.long.length", 500),
        ("cart.byName[\"pen\"]", 3),
        ("cart.sum() * 2.a", 7),
    ];
    for (path, expected) in paths {
        assert_includes(
            &sandbox.run(&["show", "--json", "--value", path]).exits(0).json(),
            &json!({ "value": expected, "hit": 2 }),
        );
    }
    assert_has(&show(&sandbox, &["--value", "cart"]), &[&"x".repeat(500), "code: \"E1\"", "Till {…}", "hit 2"]);
    for (path, hint) in [("cart.deep.x", "--depth"), ("cart.nope", "There is no"), ("car", "Recorded names: cart")] {
        assert_has(&sandbox.run(&["show", "--value", path]).exits(2).stderr, &[hint]);
    }
    for path in ["cart.total.net", "cart.self.long"] {
        assert_has(&sandbox.run(&["show", "--value", path]).exits(2).stderr, &["was not recorded"]);
    }
}

#[test]
fn everything_that_went_wrong_is_named() {
    let mut recording = Recording::of(CART);
    let capped = recording.stop(4);
    (capped.max_facts, capped.hits_capped, capped.partial) = (2, true, true);
    capped.message = Some("One load had no source map.".into());
    recording.stop(9).status = StopStatus::NotLoaded;
    let last = recording.stop(6);
    (last.max_facts, last.last) = (1, true);
    recording.test("hangs").state = TestState::Unfinished;
    let error = value(json!({ "type": "thrown", "class": "ReferenceError", "text": "x is not defined" }));
    for sum in 0..3 {
        recording.hit(0, json!({ "sum": sum })).condition_error = (sum == 1).then(|| error.clone());
        recording.hit(2, json!({ "sum": sum }));
    }
    recording.event(EventKind::Broken, "the deadline passed");
    recording.event(EventKind::Error, "Error: at import");
    recording.event(EventKind::Notice, "coverage is off");
    recording.event(EventKind::Interrupted, "by a signal");
    recording.complete = false;
    let expected = [
        "UNFINISHED hangs",
        "Incomplete",
        "the deadline passed",
        "Error: at import",
        "coverage is off",
        "by a signal",
        "ReferenceError: x is not defined",
        "src/cart.ts:4: at least 3 hits (counting stopped there), the first 2 recorded, and some may be missing. One load",
        "src/cart.ts:9: no hit (not loaded)",
        "src/cart.ts:6: 3 hits, the last 1 recorded",
    ];
    assert_has(&show(&saved(&recording), &[]), &expected);
}

#[test]
fn projects_and_attempts_stay_apart() {
    let mut recording = Recording::of(CART);
    recording.stop(4);
    recording.test("flaky").project = "web".into();
    recording.hit(0, json!({ "sum": 1 }));
    Arc::make_mut(&mut recording.hit(0, json!({ "sum": 2 })).place).attempt = Some(2);
    let text = show(&saved(&recording), &[]);
    assert!(text.starts_with("flaky  (src/cart.test.ts, project web, attempt 1)"), "{text}");
    assert_has(&text, &["PASS flaky  (src/cart.test.ts, project web, attempt 2)"]);
}

#[test]
fn a_long_replay_stays_short_and_keeps_its_failure() {
    let mut recording = Recording::of(CART);
    recording.stop(4);
    for test in 0..60 {
        recording.test(&format!("test {test}"));
        for sum in 0..100 {
            recording.hit(0, json!({ "sum": test * 1000 + sum }));
        }
    }
    recording.fail("Error: the last one").diff = Some("+ line\n".repeat(5000));
    let sandbox = saved(&recording);
    let text = show(&sandbox, &[]);
    assert!(text.len() <= 20_000, "{}", text.len());
    assert_has(
        &text,
        &["hits left out", "tests with", "lines left out", "--all", "6000 hits", "59099", "the last one"],
    );
    let whole = show(&sandbox, &["--all"]);
    assert!(whole.contains("31050") && !whole.contains("left out"));

    let replay = Replay::open(&sandbox.path(REPLAY)).unwrap();
    for budget in [600, 1500, 4000] {
        let options = ShowOptions { budget: Some(budget), advice: "Ask for more.".into(), ..ShowOptions::default() };
        let text = report::plain(|out| report::replay(out, &replay, &options)).unwrap();
        assert!(text.len() <= budget, "{text}");
        assert_has(&text, &["Ask for more.", "1 failed, 59 passed", "Error: the last one"]);
    }
}

#[test]
fn a_change_deep_in_a_large_value_gets_a_column() {
    let mut recording = Recording::of(CART);
    recording.stop(4);
    for count in [1, 2] {
        recording.hit(0, json!({ "cart": { "note": "n".repeat(200), "lines": [{ "count": count }] } }));
    }
    assert_has(&show(&saved(&recording), &[]), &["hit  cart.lines[0].count\n    1    1\n    2    2\n"]);
}

#[test]
fn users_text_cannot_drive_the_terminal() {
    let mut recording = Recording::of("let a = '\u{1b}[2J'\r\n");
    recording.stop(1);
    recording.test("name \u{1b}]0;title\u{7}").output = "\u{1b}[31mred\u{1b}[0m \u{202e}\u{8}".into();
    recording.hit(0, json!({ "a\u{1b}": "\u{9b}2J" }));
    recording.fail("Error: \u{1b}[2Jgone");
    let sandbox = saved(&recording);
    let coloured =
        crate::support::Ran::of(sandbox.command(&["show"]).env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1"))
            .exits(0)
            .stdout;
    let unstyled = regex::Regex::new("\u{1b}\\[[0-9;]*m").unwrap().replace_all(&coloured, "");
    assert_ne!(unstyled, coloured);
    assert_eq!(unstyled, show(&sandbox, &[]));
    assert!(!unstyled.contains(|c: char| c != '\n' && (c.is_control() || c == '\u{202e}')), "{unstyled:?}");
}

#[test]
fn a_story_folds_a_long_loop_and_all_unfolds_it() {
    let sandbox = traced(&(1..=500).collect::<Vec<_>>());
    let text = show(&sandbox, &[]);
    assert!(text.lines().count() < 30, "{text}");
    assert_has(&text, &["497 passes folded", "pass 500: item = {net: 500}", "→ sum = 250500"]);
    assert_eq!(show(&sandbox, &["--all"]).matches("const net = item.net").count(), 500);
    assert_has(&show(&sandbox, &["--hit", "5"]), &["src/cart.ts:10 in price", "net = 1", "called from"]);
}

#[test]
fn interleaved_calls_keep_their_own_changes() {
    let mut recording = Recording::of("async function load(id) {\n  const got = await get(id)\n  return got\n}\n");
    recording.trace();
    for id in [1, 2] {
        recording.step(("load", id, 0), 2, json!({ "id": id, "got": unset() }));
    }
    for id in [2, 1] {
        recording.step(("load", id, 0), 3, json!({ "id": id, "got": id * 10 }));
        recording.step(("load", id, 0), 3, json!({ "id": id, "got": id * 10 })).returned = Some(value(json!(null)));
    }
    recording.step(("load", 0, 0), 2, json!({ "id": 3 })).call = Some(Call { id: None, depth: 0 });
    let expected = "\
  load  src/cart.ts, call 1  id = 1
  #1   2 │ const got = await get(id)  → got = 10
  load  src/cart.ts, call 2  id = 2
  #2   2 │ const got = await get(id)  → got = 20
  #3   3 │ return got
  #4 returned null
  load  src/cart.ts, call 1, continued
  #5   3 │ return got
  #6 returned null
  load  src/cart.ts, call unknown  id = 3
";
    assert_has(&show(&saved(&recording), &[]), &[expected]);
}

#[test]
fn a_trace_with_a_condition_credits_no_line_with_a_change() {
    let mut recording = Recording::of(CART);
    recording.trace().condition = Some("sum !== 0".into());
    recording.step(("total", 1, 0), 2, json!({ "sum": unset() }));
    recording.step(("total", 1, 0), 6, json!({ "sum": 8 }));
    let sandbox = saved(&recording);
    for args in [&[][..], &["--history", "sum"]] {
        let text = show(&sandbox, args);
        assert!(text.contains("sum = 8") && !text.contains('→'), "{text}");
    }
}

#[test]
fn repeated_callbacks_are_folded() {
    let mut recording = Recording::of(CART);
    recording.trace();
    recording.step(("total", 1, 0), 2, json!({}));
    for call in 2..=101 {
        recording.step(("price", call, 1), 9, json!({ "item": call }));
    }
    let text = show(&saved(&recording), &[]);
    assert_has(&text, &["item = 3", "97 more calls of price folded (from #4)", "item = 101"]);
    assert!(!text.contains("item = 4"), "{text}");
}

#[test]
fn history_names_the_line_that_made_each_change() {
    let sandbox = traced(&[1, 0, 3]);
    let changes = |path: &str| {
        let history = sandbox.run(&["show", "--json", "--history", path]).exits(0).json();
        let changes = history["changes"].as_array().unwrap().iter();
        changes.map(|change| json!([change["line"], change["value"]])).collect::<serde_json::Value>()
    };
    assert_eq!(changes("sum"), json!([[2, 0], [4, 2], [4, 8]]));
    assert_eq!(changes("item.net"), json!([[3, 1], [3, 0], [3, 3]]));
    assert_has(&show(&sandbox, &["--all"]), &["#3    4 │ sum += price(item)  → sum = 2", "pass 3: item = {net: 3}"]);
    assert_has(&show(&sandbox, &["--history", "sum"]), &["#3 src/cart.ts:4, call 1 │ sum += price(item)  → sum = 2"]);
    assert_has(&show(&sandbox, &["--history", "item"]), &["#2 src/cart.ts:3, call 1, pass 3 │ for"]);
    let history = sandbox.run(&["show", "--json", "--history", "sum"]).exits(0).json();
    crate::support::assert_includes(&history["changes"][1], &json!({ "step": 3, "hit": 6, "value": 2 }));
    assert_has(&sandbox.run(&["show", "--history", "nope"]).exits(2).stderr, &["items, sum, item, net"]);
    assert_has(
        &show(&saved(&two_tests()), &["--history", "sum"]),
        &["#2 src/cart.ts:4 │ sum += price(item)  already sum = 10"],
    );
}

#[test]
fn throws_and_failures_are_printed_with_their_frames() {
    let mut recording = Recording::of(CART);
    recording.stop(9).kind = StopKind::Throw;
    recording.test("rethrows");
    recording.hit(0, json!({})).thrown =
        Some(value(json!({ "type": "error", "class": "TypeError", "text": "no net" })));
    recording.fail("Error: no price");
    let frame = |function: &str, line, variables| FailureFrame {
        function: function.into(),
        file: FILE.into(),
        line,
        variables,
        ..FailureFrame::default()
    };
    let inner = frame("price", 9, Some(bindings(json!({ "item": null }))));
    recording.records.push(Record::Failure(Failure {
        test: Some("rethrows".into()),
        test_file: TEST_FILE.into(),
        message: "Error: no price".into(),
        frames: vec![FailureFrame { note: Some("It ended at an await.".into()), ..frame("total", 4, None) }],
        note: Some("From a second run.".into()),
        cause: Some(Box::new(Failure {
            message: "TypeError: no net".into(),
            frames: vec![inner],
            ..Failure::default()
        })),
        ..Failure::default()
    }));
    let sandbox = saved(&recording);
    let text = show(&sandbox, &[]);
    let expected = [
        "throw = TypeError: no net",
        "From a second run.",
        "src/cart.ts:4 in total",
        "It ended at an await.",
        "caused by TypeError",
        "> 9 │",
        "item = null",
    ];
    assert_has(&text, &expected);
    assert_eq!(text.matches("Error: no price").count(), 1, "{text}");
    assert_has(&show(&sandbox, &["--value", "item"]), &["item = null", "the failure in rethrows"]);
}

#[test]
fn clean_deletes_replays_and_nothing_else() {
    let sandbox = saved(&two_tests());
    two_tests().save(&sandbox, "kept.jsonl");
    sandbox.write(".vitrace/runs/notes.jsonl", "{}\n");
    assert_eq!(sandbox.run(&["clean"]).exits(0).stdout, "Deleted 1 replay.\n");
    assert_eq!(sandbox.run(&["clean", "--json"]).exits(0).json(), json!({ "deleted": 0 }));
    assert_eq!(sandbox.read(".vitrace/runs/notes.jsonl"), "{}\n");
    assert_has(&show(&sandbox, &["kept.jsonl"]), &["Replay: kept.jsonl"]);
    assert_has(&sandbox.run(&["show"]).exits(2).stderr, &["no replay"]);
}
