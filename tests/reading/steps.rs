//! `show --step`, and the older flags of `show` on a recording.

use serde_json::json;
use vitrace::replay::StepDocument;

use super::{assert_has, assert_valid, calls_of, json, load_recording, recorded_shop, refusal, text};
use crate::support::{Sandbox, assert_includes, assert_schema_current};

#[test]
fn a_step_has_every_frame_and_what_it_did() {
    assert_schema_current::<StepDocument>("step-output");
    let sandbox = recorded_shop();
    let step = calls_of(&sandbox, "add")[1]["step"].to_string();
    let document = json(&sandbox, "show", &["--step", &step]);
    assert_valid("step-output", &document);
    let till = json!({ "class": "Till", "fields": { "cents": 5 } });
    let fact = json!({
        "file": "shop.ts", "line": 11, "test": "shop > adds up", "variables": { "this": till },
        "stack": [
            { "function": "Till.add", "variables": { "country": "NO" } },
            { "function": "total", "line": 18, "variables": { "till": till, "item": { "fields": { "net": 8 } } } },
            { "file": "shop.test.ts", "line": 7, "variables": { "items": { "length": 6 } } },
        ],
    });
    assert_includes(&document["facts"], &json!([fact]));
    assert_has(
        &text(&sandbox, "show", &["--step", &step]),
        "
      read  item.net → 8
      got   price(item.net, country) → 10
      wrote this.cents = 15
      the call returned undefined
  shop.ts:18 in total, call *
  > 18 │ till.add(item)",
    );
    assert_eq!(json(&sandbox, "show", &["--step", &step, "--value", "items[5].net"])["value"], 24);
    assert_has(
        &refusal(&sandbox, &["show", "run.jsonl", "--step", &step, "--value", "item.gross"]),
        "`item` is {net: 8}",
    );

    let step = calls_of(&sandbox, "price")[8]["step"].to_string();
    assert_has(&text(&sandbox, "show", &["--step", &step]), "chose !(country in RATES) → true");
    let step = calls_of(&sandbox, "tolerant")[0]["step"].to_string();
    assert_has(&text(&sandbox, "show", &["--step", &step]), "caught Error: no rate for XX");
}

#[test]
fn a_step_alone_is_the_fact_that_the_list_has() {
    let sandbox = recorded_shop();
    for (step, fact) in (1..).zip(json(&sandbox, "show", &[])["facts"].as_array().unwrap()) {
        assert_eq!(fact["step"], step);
        assert_includes(&json(&sandbox, "show", &["--step", &format!("{step}")])["facts"][0], fact);
    }
}

#[test]
fn the_flags_for_hits_work_on_steps() {
    let sandbox = recorded_shop();
    let changes = json(&sandbox, "show", &["--history", "till.cents"])["changes"].take();
    let values: Vec<_> = changes.as_array().unwrap().iter().map(|change| change["value"].as_u64().unwrap()).collect();
    assert_eq!(values, [0, 5, 15, 30, 50, 75, 105]);
    assert_eq!(json(&sandbox, "show", &["-t", "loads", "--value", "waited"])["value"], 4);
    assert_has(&text(&sandbox, "show", &["--hit", "2-3"]), "#3  23 │ const pause");
    assert_has(&text(&sandbox, "show", &["--stop", "shop.ts:5", "-t", "adds up"]), "shop.ts:5 in price  6 hits");

    // Other statements of the call ran between these, so none is credited with a change.
    let changes = json(&sandbox, "show", &["--stop", "shop.ts:4", "--history", "net"])["changes"].take();
    assert!(changes.as_array().unwrap().iter().all(|change| change["made"] == false), "{changes}");
}

#[test]
fn expressions_are_quoted_rightly_after_a_secret_in_the_source() {
    let (sandbox, secret) = (Sandbox::new(5), "fixture-9f8e7d6c5b4a3210-9f8e7d6c5b4a3210");
    let test = format!(
        "import {{ test }} from 'vitest'\nconst token = '{secret}'\ntest('reads', () => {{\n  \
         const größe = token.length + Math.abs(-2)\n}})\n"
    );
    sandbox.write("a.test.js", test);
    sandbox.run(&["record", "--env", &format!("SHOP_TOKEN={secret}"), "-o", "run.jsonl"]).exits(0);
    let step = json(&sandbox, "calls", &["-t", "reads"])["calls"][0]["step"].to_string();
    let shown = text(&sandbox, "show", &["--step", &step]);
    assert_has(&shown, "got   Math.abs(-2) → 2\n      wrote größe = 43");
    assert!(!(shown + &text(&sandbox, "show", &["--all"])).contains(secret));
}

#[test]
fn what_a_loop_header_assigns_is_not_credited_to_the_body() {
    let sandbox = load_recording("loop");
    assert_has(&text(&sandbox, "show", &[]), "sum += 5  → sum = 5\n  pass 2: index = 1\n* sum += 5  → sum = 10\n");
    let changes = json!([{ "line": 3, "made": true }, { "line": 4, "made": true }, { "value": 2, "made": false }]);
    assert_includes(&json(&sandbox, "show", &["--history", "index"])["changes"], &changes);
}

#[test]
fn a_history_credits_the_last_statement_of_a_call_and_not_a_call_that_waits() {
    let sandbox = load_recording("timers");
    let history = json(&sandbox, "show", &["-t=t", "--history=shared"]);
    let made = |value| json!({ "line": 3, "made": true, "value": value });
    assert_includes(&history["changes"], &json!([{ "made": false, "value": 0 }, made(2), made(5), made(10)]));
}

#[test]
fn the_condition_of_an_else_if_has_its_outcome_whichever_compiler_made_it() {
    let body = "const n: number = 60
  if (n > 90) {
    void 0
  } else if (n > 70) {
    void 1
  } else if (n > 50) void 2";
    for major in [4, 5] {
        let sandbox = Sandbox::new(major);
        sandbox.write("a.test.ts", format!("import {{ test }} from 'vitest'\ntest('t', () => {{\n  {body}\n}})"));
        sandbox.run(&["record", "a.test.ts"]).exits(0);
        let story = sandbox.run(&["show"]).exits(0).stdout;
        assert!(story.contains("if (n > 70)  → false") && story.contains("if (n > 50)  → true"), "{story}");
    }
}
