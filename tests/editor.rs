//! `vitrace dap`, as editors use it.

mod recorded;

use std::sync::Arc;

use crate::support::editor::Editor;
use crate::support::system;
use crate::support::{Ran, Sandbox, assert_includes, binary};
use serde_json::{Value, json};
use vitrace::facts::{Call, Fact, Frame, Place, Stop, StopKind};
use vitrace::replay::{Record, Writer};

const CART: &str = "\
export function price(net: number) {
  const gross = net * 2;
  return gross;
}
export function total() {
  let sum = 0;
  for (const net of [1, 2]) sum += price(net);
  return sum;
}
";

fn fact(function: &str, line: u32, variables: Value) -> Fact {
    let frame = |function: &str, line| Frame {
        function: function.into(),
        file: "cart.ts".into(),
        line,
        column: 3,
        is_async: false,
    };
    let stack = [frame(function, line)].into_iter().chain((function == "price").then(|| frame("total", 7))).collect();
    let (file, test, test_file) = ("cart.ts".into(), Some("adds".into()), "cart.test.ts".into());
    Fact {
        place: Arc::new(Place { file, line, column: 3, test, test_file, ..Place::default() }),
        stack,
        variables: serde_json::from_str(&variables.to_string()).unwrap(),
        ..Fact::default()
    }
}

fn traced(function: &str, line: u32, id: u64, variables: Value) -> Fact {
    Fact { call: Some(Call { id: Some(id), depth: (function == "price").into() }), ..fact(function, line, variables) }
}

fn value(json: Value) -> Option<vitrace::facts::Value> {
    vitrace::facts::Value::from_json(&json.to_string()).ok()
}

/// A workspace with `cart.ts`, and `run.jsonl` in which one stop has these facts.
fn recorded(kind: StopKind, facts: Vec<Fact>, more: &[Value]) -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.write("cart.ts", CART);
    let mut writer = Writer::new(std::fs::File::create(sandbox.path("run.jsonl")).unwrap()).unwrap();
    let stop = Stop { at: "cart.ts".into(), kind, max_facts: u64::MAX, ..Stop::default() };
    writer.record(&Record::Stop { index: 0, stop }).unwrap();
    writer.record(&Record::Source { file: "cart.ts".into(), text: CART.into() }).unwrap();
    (1..).zip(facts).for_each(|(hit, fact)| writer.fact(0, Fact { hit, ..fact }).unwrap());
    more.iter().for_each(|record| writer.record(&serde_json::from_str(&record.to_string()).unwrap()).unwrap());
    writer.seal(true).unwrap();
    sandbox
}

fn trace() -> Sandbox {
    let mut facts = vec![traced("total", 6, 0, json!({})), traced("total", 7, 0, json!({ "sum": 0 }))];
    for net in [1, 2] {
        let gross = json!({ "gross": net * 2 });
        facts.extend([
            traced("price", 2, net, json!({ "net": net })),
            traced("price", 3, net, gross.clone()),
            Fact { returned: value(json!(net * 2)), ..traced("price", 3, net, gross) },
        ]);
    }
    facts.push(traced("total", 8, 0, json!({ "sum": 6 })));
    recorded(StopKind::Trace, facts, &[])
}

fn open(sandbox: &Sandbox) -> Editor {
    Editor::launched(sandbox, json!({ "replay": "run.jsonl" })).0
}

#[test]
fn steps_over_into_and_out_of_calls_in_both_directions() {
    let sandbox = trace();
    let (mut editor, stopped) = Editor::launched(&sandbox, json!({ "replay": "run.jsonl" }));
    assert_includes(&stopped, &json!({ "reason": "entry", "description": "Step 1 of 9" }));
    assert_eq!(editor.ask("threads", json!({}))["threads"], json!([{ "id": 1, "name": "adds" }]));
    editor.walks(&[
        ("next", "7 sum=0"),
        ("next", "8 sum=6"),
        ("stepBack", "7 sum=0"),
        ("stepIn", "2 net=1"),
        ("next", "3 gross=2"),
        ("next", "3 return=2 gross=2"),
        ("next", "2 net=2"),
        ("stepBack", "3 return=2 gross=2"),
        ("stepOut", "8 sum=6"),
    ]);
    editor.ask("stepBack", json!({ "threadId": 1, "granularity": "instruction" }));
    editor.event("stopped");
    assert_eq!(editor.here(), "3 return=4 gross=4");
    let source = json!({ "path": sandbox.path("cart.ts") });
    assert_includes(&editor.frames(), &json!([{ "name": "price", "source": source }, { "name": "total", "line": 7 }]));
    assert_eq!(editor.locals(1), "sum=0 …=as they were at step 2");
    for (expression, expected) in [(".back", "3 gross=4"), (".reverse", "6 ")] {
        editor.ask("evaluate", json!({ "expression": expression }));
        editor.event("continued");
        editor.event("stopped");
        assert_eq!(editor.here(), expected);
    }
}

#[test]
fn a_step_keeps_to_its_call_when_calls_interleave() {
    let step = |line, id| traced("price", line, id, json!({ "net": id }));
    let sandbox = recorded(StopKind::Trace, vec![step(2, 1), step(2, 2), step(3, 2), step(3, 1)], &[]);
    open(&sandbox).walks(&[("next", "3 net=1"), ("stepBack", "2 net=1"), ("stepIn", "2 net=2"), ("next", "3 net=2")]);
}

#[test]
fn breakpoints_end_any_move_and_the_ends_say_so() {
    let sandbox = trace();
    let mut editor = open(&sandbox);
    let set = editor.break_at(&sandbox.path("cart.ts"), &[3, 4]);
    assert_includes(&set, &json!([{ "verified": true, "line": 3 }, { "verified": false, "line": 4 }]));
    assert!(set[1]["message"].as_str().unwrap().contains("line 3 and line 6"));
    editor.go("next");
    assert_includes(&editor.go("next"), &json!({ "reason": "breakpoint", "hitBreakpointIds": [set[0]["id"]] }));
    editor.walks(&[("continue", "3 gross=4"), ("continue", "8 sum=6"), ("continue", "8 sum=6")]);
    assert!(editor.console.contains("end of the replay"));
    editor.walks(&[("reverseContinue", "3 gross=4"), ("reverseContinue", "3 gross=2"), ("reverseContinue", "6 ")]);
    assert!(editor.console.contains("start of the replay"));

    assert_eq!(editor.break_at(&sandbox.path("cart.ts"), &[1])[0]["line"], 2);
    editor.walks(&[("continue", "2 net=1")]);

    let conditional = json!([{ "line": 3, "condition": "gross > 2" }]);
    let set = editor
        .ask("setBreakpoints", json!({ "source": { "path": sandbox.path("cart.ts") }, "breakpoints": conditional }));
    assert_eq!(set["breakpoints"][0]["verified"], true);
    editor.walks(&[("continue", "3 gross=4"), ("continue", "8 sum=6")]);
}

#[test]
fn values_are_paged_and_say_what_was_not_recorded() {
    let items = json!({ "type": "array", "length": 5000, "cut": true, "items": [10, 11, 12, 13] });
    let cart = json!({ "type": "object", "class": "Cart", "fields": { "items": items, "note": "a\u{1b}[2J" } });
    let mut first = fact("price", 2, json!({ "cart": cart }));
    first.watches.insert("net * vat".into(), value(json!(25)).unwrap());
    let hits = json!({ "hits": { "run": 0, "stop": 0, "count": 70 } });
    let sandbox = recorded(StopKind::At, vec![first, fact("price", 2, json!({ "net": 2 }))], &[hits]);
    let mut editor = open(&sandbox);
    assert!(editor.console.contains("70 hits, the first 2 recorded"), "{}", editor.console);

    let hover = |expression: &str| json!({ "expression": expression, "context": "hover" });
    let items = editor.ask("evaluate", hover("cart.items"));
    assert_includes(&items, &json!({ "type": "array", "indexedVariables": 4, "namedVariables": 1 }));
    let reference = &items["variablesReference"];
    let page = json!({ "variablesReference": reference, "filter": "indexed", "start": 1, "count": 2 });
    assert_eq!(editor.children(page.clone()), "1=11 2=12");
    let named = editor.children(json!({ "variablesReference": reference, "filter": "named" }));
    assert_eq!(named, "…=4996 more, not recorded");
    for (expression, result) in [("cart.items[3]", "13"), ("net * vat", "25"), ("cart.note", r#""a\u001b[2J""#)] {
        assert_eq!(editor.ask("evaluate", hover(expression))["result"], result);
    }
    editor.is_refused("evaluate", hover("cart.items[4]"), "only part of `cart.items`");
    assert!(editor.locals(1).contains("only the innermost frame"));
    editor.is_refused("evaluate", hover("f({})"), "runs no code");

    let frame = editor.frames()[0]["id"].take();
    editor.walks(&[("next", "2 net=2")]);
    editor.is_refused("variables", page, "earlier step");
    editor.is_refused("scopes", json!({ "frameId": frame }), "earlier step");
}

#[test]
fn a_failure_follows_the_facts_of_its_test_with_every_frame() {
    let frame = |line, variables| json!({ "function": "f", "file": "cart.ts", "line": line, "column": 1, "variables": variables });
    let failure = |message, frames| json!({ "test": "adds", "testFile": "cart.test.ts", "project": "", "message": message, "frames": frames });
    let mut outer = failure(
        "Error: outer",
        json!([frame(8, json!({ "sum": 6 })), frame(7, json!({ "up": 1 })), frame(6, json!(null))]),
    );
    outer["cause"] = failure("Error: inner", json!([frame(3, json!({ "gross": 2 }))]));
    let thrown = value(json!({ "type": "error", "class": "RangeError", "text": "low" }));
    let mut other_test = fact("price", 2, json!({ "net": 9 }));
    Arc::make_mut(&mut other_test.place).test = Some("other".into());
    let facts = vec![Fact { thrown, ..fact("price", 2, json!({})) }, other_test];
    let sandbox = recorded(StopKind::Throw, facts, &[json!({ "failure": outer })]);

    let mut editor = open(&sandbox);
    assert_eq!(editor.here(), "2 throw=RangeError: low");
    assert_eq!(editor.ask("exceptionInfo", json!({ "threadId": 1 }))["exceptionId"], "RangeError");
    assert_includes(&editor.go("continue"), &json!({ "reason": "exception", "text": "Error: inner" }));
    editor.walks(&[("continue", "8 sum=6")]);
    assert_eq!([editor.locals(1), editor.locals(2)], ["up=1", "…=this frame was not recorded"]);
    let set = editor.ask("setExceptionBreakpoints", json!({ "filters": ["throws", "uncaught"] }));
    assert_includes(&set["breakpoints"], &json!([{ "verified": true }, { "verified": false }]));
    editor.walks(&[("continue", "2 net=9"), ("reverseContinue", "2 throw=RangeError: low")]);
}

#[test]
fn a_changed_file_shows_as_recorded_and_its_breakpoints_follow_their_lines() {
    let sandbox = trace();
    let mut editor = open(&sandbox);
    sandbox.write("cart.ts", format!("\u{feff}{}", CART.replace('\n', "\r\n")));
    assert_eq!(editor.frames()[0]["source"]["path"], json!(sandbox.path("cart.ts")));

    sandbox.write("cart.ts", format!("// new\n{}", CART.replace("net * 2", "net * 3")));
    let source = editor.frames()[0]["source"].take();
    assert!(source["path"].is_null());
    assert_eq!(editor.ask("source", json!({ "sourceReference": source["sourceReference"] }))["content"], CART);
    let set = editor.break_at(&sandbox.path("cart.ts"), &[6]);
    assert_includes(&set, &json!([{ "verified": true, "line": 7 }]));
    let set = editor.break_at(&sandbox.path("cart.ts"), &[3, 4]);
    assert_includes(&set, &json!([{ "verified": false }, { "verified": true, "line": 4 }]));
    editor.ask("setBreakpoints", json!({ "source": source, "breakpoints": [{ "line": 2 }] }));
    editor.walks(&[("continue", "2 net=1"), ("continue", "3 gross=2")]);
}

#[test]
fn an_editor_may_count_from_zero_use_uris_and_configure_before_launching() {
    let sandbox = trace();
    let mut editor =
        Editor::start(&sandbox, json!({ "linesStartAt1": false, "columnsStartAt1": false, "pathFormat": "uri" }));
    let uri = url::Url::from_file_path(sandbox.path("cart.ts")).unwrap().to_string();
    assert_includes(&editor.break_at(uri.as_ref(), &[1]), &json!([{ "verified": false, "reason": "pending" }]));
    editor.ask("configurationDone", json!({}));
    editor.ask("launch", json!({ "replay": sandbox.path("run.jsonl") }));
    assert_includes(&editor.event("breakpoint"), &json!({ "breakpoint": { "verified": true, "line": 1 } }));
    editor.event("stopped");
    editor.walks(&[("continue", "1 net=1")]);
    assert_includes(&editor.frames()[0], &json!({ "column": 2, "source": { "path": uri } }));
}

#[test]
fn types_go_only_to_an_editor_that_shows_them() {
    let sandbox = recorded(StopKind::At, vec![fact("price", 2, json!({ "net": 1 }))], &[]);
    for (shows, expected) in [(json!(true), json!("number")), (json!(false), Value::Null), (Value::Null, Value::Null)] {
        let mut editor = Editor::start(&sandbox, json!({ "supportsVariableType": shows }));
        editor.launch(json!({ "replay": "run.jsonl" }));
        assert_eq!(editor.ask("evaluate", json!({ "expression": "net" }))["type"], expected);
        let frame = editor.frames()[0]["id"].take();
        let scope = editor.ask("scopes", json!({ "frameId": frame }))["scopes"][0]["variablesReference"].take();
        assert_eq!(editor.ask("variables", json!({ "variablesReference": scope }))["variables"][0]["type"], expected);
    }
}

#[test]
fn what_the_console_printed_can_be_opened_after_a_step() {
    let cart = |net| {
        let items = json!({ "type": "array", "length": 1, "items": [net] });
        fact("price", 2, json!({ "cart": { "type": "object", "fields": { "items": items } } }))
    };
    let sandbox = recorded(StopKind::At, vec![cart(1), cart(2), cart(3)], &[]);
    let mut editor = open(&sandbox);
    let printed = editor.ask("evaluate", json!({ "expression": "cart", "context": "repl" }));
    editor.go("next");
    let members = editor.ask("variables", json!({ "variablesReference": printed["variablesReference"] }));
    editor.go("next");
    assert_eq!(editor.children(json!({ "variablesReference": members["variables"][0]["variablesReference"] })), "0=1");
    editor.is_refused("evaluate", json!({ "expression": ".back", "context": "watch" }), "was not recorded");
}

#[test]
fn a_step_by_line_passes_over_the_rest_of_its_line() {
    let step = |line, sum| traced("total", line, 0, json!({ "sum": sum }));
    let returned = Fact { returned: value(json!(3)), ..step(8, 3) };
    let facts = vec![step(7, 0), step(7, 1), traced("price", 2, 1, json!({})), step(7, 2), step(8, 3), returned];
    let sandbox = recorded(StopKind::Trace, facts, &[]);
    let mut editor = open(&sandbox);
    for (command, expected) in
        [("next", "8 sum=3"), ("next", "8 return=3 sum=3"), ("reverseContinue", "7 sum=0"), ("stepIn", "2 ")]
    {
        editor.ask(command, json!({ "threadId": 1, "granularity": "line" }));
        editor.event("stopped");
        assert_eq!(editor.here(), expected);
    }
}

#[test]
fn breakpoints_may_be_bare_lines_and_are_told_their_column() {
    let sandbox = trace();
    let mut editor = open(&sandbox);
    let source = json!({ "path": sandbox.path("cart.ts") });
    let set = editor.ask("setBreakpoints", json!({ "source": source, "breakpoints": [{ "line": 2, "column": 1 }] }));
    assert_includes(&set["breakpoints"], &json!([{ "line": 2, "column": 3 }]));
    editor.ask("setBreakpoints", json!({ "source": source, "lines": [3] }));
    editor.walks(&[("continue", "3 gross=2")]);
    assert_eq!(editor.go("pause")["reason"], "pause");
}

#[test]
fn a_frame_with_no_source_has_its_place_in_its_name() {
    let frame = |file: &str| Frame { function: "f".into(), file: file.into(), line: 2, column: 3, is_async: false };
    let stack = [frame("cart.ts"), frame("gone.ts")].into_iter().collect();
    let sandbox = recorded(StopKind::At, vec![Fact { stack, ..fact("f", 2, json!({})) }], &[]);
    assert_includes(&open(&sandbox).frames()[1], &json!({ "name": "f (gone.ts:2)", "line": 0, "column": 0 }));
}

#[test]
fn nothing_is_done_before_initialize() {
    let sandbox = trace();
    let mut editor = Editor::spawn(&sandbox);
    editor.is_refused("launch", json!({ "replay": "run.jsonl" }), "must be the first request");
    editor.ask("initialize", json!({ "adapterID": "vitrace" }));
    editor.launch(json!({ "replay": "run.jsonl" }));
    editor.event("stopped");
}

#[test]
fn helix_is_told_of_the_first_stop_twice() {
    let sandbox = trace();
    let mut editor = Editor::start(&sandbox, json!({ "clientID": "hx" }));
    editor.launch(json!({ "replay": "run.jsonl" }));
    editor.frames();
    assert_eq!(editor.events.iter().filter(|event| event["event"] == "stopped").count(), 2);
}

#[test]
fn bad_requests_are_refused_and_the_session_goes_on() {
    let sandbox = trace();
    let mut editor = Editor::start(&sandbox, json!({}));
    for (command, arguments, words) in [
        ("next", json!({ "threadId": 1 }), "No replay is open"),
        ("launch", json!({}), "needs `test`"),
        ("launch", json!({ "replay": 7 }), "wrong type: replay"),
        ("launch", json!({ "test": "cart.ts", "env": { "PORT": 80 } }), "wrong type: env.PORT"),
        ("initialize", json!({ "adapterID": "vitrace" }), "only once"),
        ("setBreakpoints", json!({ "source": {} }), "no path"),
        ("launch", json!({ "replay": "cart.ts" }), "is not a vitrace replay"),
        ("launch", json!({ "replay": "latest" }), "no replay in .vitrace/runs"),
        ("launch", json!({ "test": "absent.test.ts" }), "absent.test.ts does not exist"),
    ] {
        editor.is_refused(command, arguments, words);
    }
    sandbox.write(".vitrace/runs/a.jsonl", sandbox.read("run.jsonl"));
    editor.launch(json!({ "replay": "latest", "env": [], "cwd": null, "test": "" }));
    editor.event("stopped");
    editor.is_refused("next", json!({ "threadId": "one" }), "threadId: invalid type");
    editor.is_refused("scopes", json!({}), "frameId");
    editor.is_refused("setVariable", json!({}), "does not support `setVariable`");
    editor.is_refused("dataBreakpointInfo", json!({}), "name");
    assert_eq!(editor.ask("dataBreakpointInfo", json!({ "name": "sum" }))["dataId"], Value::Null);
    editor.ask("terminate", json!({}));
    editor.event("terminated");
    editor.is_refused("next", json!({ "threadId": 1 }), "has ended");
    editor.ask("disconnect", json!({}));
    assert_eq!(editor.adapter.wait().unwrap().code(), Some(0));
}

#[test]
fn a_broken_frame_or_an_empty_replay_ends_the_session_with_its_reason() {
    let sandbox = recorded(StopKind::At, Vec::new(), &[]);
    let mut editor = Editor::start(&sandbox, json!({}));
    editor.launch(json!({ "replay": "run.jsonl" }));
    editor.event("terminated");
    assert!(editor.console.contains("cart.ts: no hit") && editor.console.contains("holds no fact"));
    editor.write("Content-Length: many\r\n\r\n");
    editor.event("terminated");
    assert!(editor.console.contains("no valid Content-Length"));
    assert_eq!(editor.adapter.wait().unwrap().code(), Some(2));
}

#[test]
fn the_test_client_of_vs_code_steps_both_ways() {
    let sandbox = trace();
    let mut node = sandbox.program(crate::support::node());
    node.arg(crate::support::project_path("tests/editor/outside-client.mjs"));
    node.arg(crate::support::project_path(".tools/dev/node_modules/@vscode/debugadapter-testsupport"));
    node.args([binary().to_str().unwrap(), "run.jsonl"]).arg(sandbox.path("cart.ts"));
    assert_eq!(Ran::of(&mut node).exits(0).json(), json!(["2", "2", "6", "2", "1"]));
}

fn project(major: u32, test_body: &str) -> Sandbox {
    let sandbox = Sandbox::new(major);
    let imports = "import { expect, test } from 'vitest';\nimport { total } from './cart';";
    sandbox
        .write("cart.ts", CART)
        .write("cart.test.ts", format!("{imports}\ntest('adds', async () => {{\n{test_body}\n}});\n"));
    sandbox
}

#[test]
fn launching_a_test_records_it_and_stops_at_the_first_breakpoint() {
    for major in crate::support::select_majors(5) {
        let sandbox = project(major, "const sum = total();\nexpect(sum).toBe(7);");
        sandbox.write("tool.py", "print(1)\n");
        let mut editor = Editor::start(&sandbox, json!({}));
        let set = editor.break_at(&sandbox.path("cart.ts"), &[2, 8, 99]);
        editor.break_at(&sandbox.path("tool.py"), &[1]);
        editor.launch(json!({ "test": "cart.test.ts" }));
        assert_includes(
            &editor.event("stopped"),
            &json!({ "reason": "breakpoint", "hitBreakpointIds": [set[0]["id"]] }),
        );
        let verified: Vec<_> =
            editor.events.drain(..).map(|event| event["body"]["breakpoint"]["verified"] == true).collect();
        assert_eq!(verified, [true, true, false, false]);
        assert!(editor.here().starts_with("2 net=1"));
        for (command, expected) in [
            ("stepBack", "7 sum=0 net=1"),
            ("continue", "2 net=1"),
            ("continue", "2 net=2"),
            ("stepOut", "8 sum=6"),
            ("stepOut", "5 sum=6"),
        ] {
            editor.go(command);
            assert!(editor.here().starts_with(expected), "after {command}: {}", editor.here());
        }
        assert!(editor.console.contains("Failed: adds: AssertionError"), "{}", editor.console);
    }
}

#[test]
fn a_launched_test_shows_return_values_and_its_failure() {
    let sandbox = project(5, "const sum = total();\nexpect(sum).toBe(7);");
    let mut editor = Editor::start(&sandbox, json!({}));
    editor.break_at(&sandbox.path("cart.ts"), &[3]);
    editor.launch(json!({ "test": "cart.test.ts" }));
    editor.event("stopped");
    assert_eq!(editor.here(), "3 net=1 gross=2");
    editor.walks(&[("continue", "3 net=2 gross=4"), ("next", "3 return=4 net=2 gross=4")]);
    assert_eq!(editor.go("continue")["reason"], "exception");
    assert!(editor.here().starts_with("5 sum=6"), "{}", editor.here());
}

#[test]
fn with_no_breakpoint_a_test_opens_at_its_start_with_its_watches_and_a_refusal_is_shown() {
    let sandbox = project(5, "total();");
    let (mut editor, stopped) = Editor::launched(&sandbox, json!({ "test": "cart.test.ts", "watch": ["total() + 1"] }));
    assert_eq!(stopped["reason"], "entry");
    let frame = editor.frames()[0].take();
    assert_eq!(frame["source"]["name"], "cart.test.ts");
    let watches = editor.ask("scopes", json!({ "frameId": frame["id"] }))["scopes"][1]["variablesReference"].take();
    assert_eq!(editor.children(json!({ "variablesReference": watches })), "total() + 1=7");

    let mut editor = Editor::start(&sandbox, json!({}));
    editor.launch(json!({ "test": "cart.test.ts", "testName": "no such name" }));
    editor.event("terminated");
    assert!(editor.console.contains("no such name"), "{}", editor.console);
}

#[test]
fn a_test_can_open_at_its_entry_or_run_without_debugging() {
    let sandbox = project(5, "expect(total()).toBe(7);");
    // Wine makes no links, and a copy finds its libraries only on Windows.
    #[cfg(unix)]
    sandbox.link("own-node", crate::support::node());
    #[cfg(windows)]
    std::fs::copy(crate::support::node(), sandbox.path("own-node.exe")).unwrap();
    let launch = |configuration| {
        let mut editor = Editor::start(&sandbox, json!({}));
        editor.break_at(&sandbox.path("cart.ts"), &[8]);
        editor.launch(configuration);
        editor
    };
    let mut editor =
        launch(json!({ "cwd": "node_modules", "test": "../cart.test.ts", "node": "../own-node", "stopOnEntry": true }));
    assert_eq!(editor.event("stopped")["reason"], "entry");
    assert_eq!(editor.frames()[0]["line"], 4);

    let mut editor = launch(json!({ "test": "cart.test.ts", "noDebug": true }));
    assert_eq!(editor.event("exited")["exitCode"], 1);
    editor.event("terminated");
    assert!(
        editor.events.is_empty() && editor.console.contains("Facts: 0. Tests: 0 passed, 1 failed"),
        "{}",
        editor.console
    );
}

#[test]
fn disconnecting_ends_a_test_that_is_being_recorded() {
    let sandbox = project(5, "(await import('node:fs')).writeFileSync('pid', `${process.pid}\\n`);\nfor (;;);");
    let mut editor = Editor::start(&sandbox, json!({}));
    editor.break_at(&sandbox.path("cart.ts"), &[2]);
    editor.launch(json!({ "test": "cart.test.ts" }));
    crate::support::wait_until(|| {
        let error = json!({ "format": "The test is still being recorded. Wait, or end the session." });
        let refused = json!({ "success": false, "message": "notStopped", "body": { "error": error } });
        assert_includes(&editor.request("next", json!({ "threadId": 1 })), &refused);
        std::fs::read_to_string(sandbox.path("pid")).is_ok_and(|pid| pid.ends_with('\n'))
    });
    editor.ask("disconnect", json!({}));
    assert!(!system::is_alive(sandbox.read("pid").trim().parse().unwrap()));
}
