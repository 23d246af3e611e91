//! `vitrace record`'s own output, `calls`, and `show --call`.

use serde_json::json;
use vitrace::replay::calls::CallsDocument;

use super::{assert_has, assert_valid, calls_of, json, recorded_shop, refusal, shop, text};
use crate::support::{Ran, Sandbox, assert_includes, assert_schema_current};

#[test]
fn record_ends_in_commands_that_open_it() {
    let sandbox = shop();
    let output = sandbox.run(&["record", "-o", "my run.jsonl"]).exits(1).stdout;
    assert_has(&output, "Recorded * steps in * calls.\nTests: 1 failed, 2 passed");
    let binary = &crate::support::binary().with_file_name("");
    let run = |command: &str| Ran::of(sandbox.program("/bin/sh").env("PATH", binary).args(["-c", command])).exits(0);
    let answers: Vec<_> = output.lines().rev().take(3).map(|command| run(command).stdout).collect();
    assert_has(&answers[2], "tolerant(country: \"XX\") → null");
    assert_has(&answers[1], "const found = tolerant('XX')  → found = null");
    assert_has(&answers[0], "> 17 │*expect(\n    found = null");

    let document = sandbox.run(&["record", "-t", "adds up", "--json"]).exits(0).json();
    assert_valid("record-output", &document);
    let calls = sandbox.run(&["calls", "--json"]).exits(0).json();
    assert_eq!(document["calls"], calls["calls"].as_array().unwrap().len());
    assert_eq!(document["steps"], sandbox.run(&["show", "--json"]).exits(0).json()["facts"].as_array().unwrap().len());
    assert_eq!(sandbox.run(&["clean", "--json"]).exits(0).json()["deleted"], 1);
}

#[test]
fn calls_have_their_arguments_and_outcomes() {
    assert_schema_current::<CallsDocument>("calls-output");
    let sandbox = recorded_shop();
    assert_valid("calls-output", &json(&sandbox, "calls", &[]));
    let (prices, adds) = (calls_of(&sandbox, "price"), calls_of(&sandbox, "add"));
    let first = json!({
        "parent": adds[0]["call"], "function": "price", "file": "shop.ts", "line": 3, "test": "shop > adds up",
        "arguments": { "net": 4, "country": "NO" }, "returned": 5,
    });
    assert_includes(&prices[0], &first);
    assert_includes(&prices[8], &json!({ "thrown": { "type": "error", "text": "no rate for XX" } }));
    assert_eq!((prices.len(), prices[8].get("returned")), (9, None));
    assert_includes(&calls_of(&sandbox, "load").into(), &json!([{ "returned": 10 }, { "returned": 15 }]));
    assert_eq!(calls_of(&sandbox, "tolerant")[0].get("returned"), Some(&json!(null)));
    assert_eq!(calls_of(&sandbox, "shop.ts#Till.add"), adds);
}

#[test]
fn filters_narrow_the_calls() {
    let sandbox = recorded_shop();
    let names = |flags: &[&str]| {
        let calls = json(&sandbox, "calls", flags)["calls"].take();
        calls.as_array().unwrap().iter().map(|call| call["function"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    let load = calls_of(&sandbox, "load")[0]["call"].to_string();
    assert_eq!(names(&["-t", "right"]), "(anonymous) tolerant price");
    assert_eq!(names(&["-t", "right", "--depth", "1"]), "(anonymous) tolerant");
    assert_eq!(names(&["--call", &load]), "load pause (anonymous) (anonymous) note price");
    assert_eq!(names(&["--call", &load, "--depth", "0"]), "load");
    assert_eq!(names(&["--call", &load, "--function", "price"]), "price");
    assert_eq!(names(&["--function", "tolerant", "--depth", "1"]), "tolerant price");
    assert_eq!(names(&["--outside"]), "(top level) (top level) (anonymous)");
}

#[test]
fn text_is_indented_only_by_what_was_on_the_stack() {
    let sandbox = recorded_shop();
    assert_has(
        &text(&sandbox, "calls", &["-t", "loads"]),
        "
  (anonymous)() → undefined  shop.ts:23, call *, scheduled by call *
    note(text: \"woke\") → 4  shop.ts:24, call *
  load  shop.ts, call *, continued
    price(net: 8, country: \"NO\") → 10  shop.ts:3, call *",
    );
    assert_has(
        &text(&sandbox, "show", &["-t", "loads"]),
        "
    returned 4
  load  shop.ts, call *, continued
  #*  30 │ return price(net + *
    price(net: 8, country: \"NO\")  shop.ts, call *",
    );
}

#[test]
fn failed_tests_come_first_and_the_rest_is_named() {
    let sandbox = recorded_shop();
    for (command, noun) in [("calls", "calls"), ("show", "steps")] {
        let brief = text(&sandbox, command, &[]);
        assert!(brief.starts_with("FAIL shop > isn't right") && !brief.contains("top level"), "{brief}");
        assert_has(
            &brief,
            &format!("… 2 tests with * {noun} left out\n… * {noun} outside any test left out *--outside"),
        );
        assert_has(&brief, &format!("run `vitrace {command} run.jsonl` with"));
        assert_has(&text(&sandbox, command, &["--outside"]), "(top level)* shop.ts");
        assert!(!text(&sandbox, command, &["--all"]).contains("left out"));
    }
}

#[test]
fn one_call_is_told_line_by_line() {
    let sandbox = recorded_shop();
    let number = calls_of(&sandbox, "total")[0]["call"].to_string();
    let story = text(&sandbox, "show", &["--call", &number]);
    assert_has(
        &story,
        "
  pass 2: item = {net: 8}
  #*  18 │ till.add(item)  → till = Till {cents: 15}
    Till.add(item: {net: 8}, country: \"NO\") → undefined  shop.ts:10, call * (+1 call)
  … 3 passes folded (from #*), ending with till = Till {cents: 75}
  pass 6: item = {net: 24}",
    );
    assert_has(&story, "20 │ return till.cents\n  returned 105\n");

    let mut document = json(&sandbox, "show", &["--call", &number]);
    assert_valid("capture-output", &document);
    assert_includes(&document, &json!({ "call": { "function": "total", "returned": 105 } }));
    let lines: Vec<_> = document["facts"].as_array_mut().unwrap().iter_mut().map(|fact| fact["line"].take()).collect();
    assert_eq!(json!(lines), json!([16, 17, 18, 18, 18, 18, 18, 18, 20]));
    assert_eq!(json(&sandbox, "show", &["--call", &number, "--value", "return"])["value"], 105);
    assert_eq!(json(&sandbox, "show", &["--call", &number, "--value", "items[1].net"])["value"], 8);
}

#[test]
fn what_is_not_there_is_refused() {
    let sandbox = recorded_shop();
    for (command, flag, value, words) in [
        ("calls", "--call", "0", "no call 0. Give one from 1 to"),
        ("show", "--call", "9999", "no call 9999. Give one from 1 to"),
        ("show", "--step", "0", "no step 0. Give one from 1 to"),
        ("show", "--step", "18446744073709551615", "no step 18446744073709551615."),
        ("show", "--step", "x", "invalid value 'x'"),
        ("calls", "--function", "pric", "No function `pric` was called*: price, "),
        ("calls", "-t", "nothing", "Its tests: `shop > adds up`"),
        ("show", "--stop", "shop.ts:13", "The nearest lines that did: 11, 16."),
        ("show", "--stop", "cart.ts", "Its files: shop.test.ts, shop.ts."),
    ] {
        assert_has(&refusal(&sandbox, &[command, "run.jsonl", flag, value]), words);
    }
}

#[test]
fn a_late_rejection_and_a_failed_import_are_told_as_they_happened() {
    let sandbox = Sandbox::new(4);
    let test = "import { test } from 'vitest'
async function fails() { await 0; throw new Error('late') }
async function wraps() { return fails() }
test('rejects', () => wraps().catch(() => {}))";
    sandbox.write("a.test.js", test).write("b.test.js", "const load = (name) => name.first.last\nload('x')");
    sandbox.run(&["record", "-o", "run.jsonl"]).exits(1);
    assert_has(&text(&sandbox, "show", &["-t", "rejects"]), "through a promise, later threw Error: late\n");
    assert_eq!(calls_of(&sandbox, "wraps")[0]["thrown"]["text"], "late");
    let calls = text(&sandbox, "calls", &[]);
    assert_has(&calls, "load(name: \"x\") threw TypeError");
    assert!(!calls.contains("a.test.js"), "{calls}");
}
