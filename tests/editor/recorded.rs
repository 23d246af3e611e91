//! The adapter on a recording of a whole test.

use serde_json::{Value, json};

use crate::support::editor::Editor;
use crate::support::recordings::read_fixture;
use crate::support::{Sandbox, assert_includes};

/// `run.jsonl` explains the failure of `settles`. Each Vitest that starts leaves the mark `loaded`.
fn shop() -> Sandbox {
    let sandbox = Sandbox::new(5).holding("editor");
    sandbox.config("vitest.config.js", "").run(&["why", "cart.test.ts", "-o", "run.jsonl"]).exits(1);
    sandbox
}

fn open(sandbox: &Sandbox) -> Editor {
    Editor::launched(sandbox, json!({ "replay": "run.jsonl" })).0
}

impl Editor {
    /// `function:line`, and `return` or `throw` if that is what happens there.
    fn place(&mut self) -> String {
        let (frame, locals) = (self.frames()[0].take(), self.locals(0));
        let outcome = ["return", "throw"].into_iter().find(|name| locals.starts_with(&format!("{name}=")));
        format!("{}:{} {}", frame["name"].as_str().unwrap(), frame["line"], outcome.unwrap_or_default()).trim().into()
    }

    /// A move that starts with a dot is typed in the console.
    #[track_caller]
    fn visits(&mut self, moves: &[(&str, &str)]) {
        for (index, (command, expected)) in moves.iter().enumerate() {
            if command.starts_with('.') {
                self.typed(command);
                self.event("stopped");
            } else {
                self.go(command);
            }
            assert_eq!(self.place(), *expected, "after move {index}, {command}");
        }
    }

    #[track_caller]
    fn typed(&mut self, expression: &str) -> String {
        self.ask("evaluate", json!({ "expression": expression, "context": "repl" }))["result"].as_str().unwrap().into()
    }

    fn break_with(&mut self, sandbox: &Sandbox, file: &str, breakpoints: Value) -> Value {
        self.ask("setBreakpoints", json!({ "source": { "path": sandbox.path(file) }, "breakpoints": breakpoints }))["breakpoints"].take()
    }

    /// Opens each name in turn, from the innermost frame's variables, and returns the last one's reference.
    fn reference(&mut self, names: &[&str]) -> Value {
        let frame = self.frames()[0]["id"].take();
        let scope = self.ask("scopes", json!({ "frameId": frame }))["scopes"][0]["variablesReference"].take();
        names.iter().fold(scope, |reference, name| {
            let members = self.ask("variables", json!({ "variablesReference": reference }))["variables"].take();
            members.as_array().unwrap().iter().find(|member| member["name"] == *name).expect(name)["variablesReference"]
                .clone()
        })
    }

    fn watch_data(&mut self, container: &[&str], name: &str) {
        let reference = self.reference(container);
        let offer = self.ask("dataBreakpointInfo", json!({ "variablesReference": reference, "name": name }));
        let set = self.ask("setDataBreakpoints", json!({ "breakpoints": [{ "dataId": offer["dataId"] }] }));
        assert_eq!(set["breakpoints"][0]["verified"], true, "{offer}");
    }
}

#[test]
fn steps_go_where_those_of_v8_do_and_stay_in_their_test() {
    let sandbox = Sandbox::empty();
    sandbox.write("run.jsonl", read_fixture("recordings/cart"));
    let mut editor = open(&sandbox);
    assert_eq!(editor.place(), "(anonymous):5");
    editor.visits(&[
        ("stepIn", "next:25"),
        ("next", "next:25 return"),
        ("next", "(anonymous):6"),
        (".back-in", "half:24 return"),
        (".back-out", "(anonymous):5"),
        ("next", "(anonymous):6"),
        ("stepIn", "half:24"),
        ("next", "half:24 return"),
        ("next", "half:24"),
        ("stepOut", "(anonymous):7"),
        ("stepIn", "later:33"),
        ("next", "later:34"),
        ("stepOut", "(anonymous):8"),
        ("stepIn", "countDown:28"),
    ]);
    (0..5).for_each(|_| drop(editor.go("stepIn")));
    let labels = [0, 1, 2].map(|frame| editor.locals(frame));
    assert!(
        labels.iter().zip(0..).all(|(locals, n)| locals.contains(&format!("n={n} label=\"level {n}\""))),
        "{labels:?}"
    );
    assert!(editor.locals(3).contains("first=2 halves=[1, 2] waited=2"));
    editor.visits(&[(".back-out", "countDown:29"), (".back-out", "countDown:29"), (".back-out", "(anonymous):8")]);
    editor.visits(&[("stepOut", "(anonymous):9 return"), ("stepOut", "(anonymous):9 return")]);
    assert!(editor.console.contains("end of the test"));
    editor.visits(&[("next", "(anonymous):12"), ("next", "(anonymous):13"), ("stepIn", "add:12"), ("next", "add:13")]);
    editor.go("next");
    assert!(editor.locals(0).contains("items: [{net: 100}]"), "a return shows what the last statement did");
    editor.visits(&[("stepOut", "(anonymous):14")]);
    assert_eq!(editor.go("stepOut")["reason"], "exception");
    assert!(editor.here().starts_with("17 cart.total=912"), "{}", editor.here());
    editor.visits(&[("stepBack", "(anonymous):17"), ("stepBack", "(anonymous):16")]);
}

#[test]
fn breakpoints_take_conditions_counts_messages_and_data() {
    let sandbox = shop();
    let mut editor = open(&sandbox);
    let runs = || sandbox.marks("loaded").len();
    let before = runs();
    let rewind = |editor: &mut Editor, breakpoints| {
        editor.break_with(&sandbox, "tax.ts", json!([]));
        editor.go("reverseContinue");
        editor.break_with(&sandbox, "tax.ts", breakpoints)
    };
    for (breakpoint, nets) in [
        (json!({ "line": 9, "condition": "net > 100 && country === 'NO'" }), &["200", "300"][..]),
        (json!({ "line": 9, "hitCondition": "2" }), &["200"]),
        (json!({ "line": 9, "condition": "net !== 100", "hitCondition": ">= 2" }), &["300"]),
        (json!({ "line": 9, "condition": "[100, 300].includes(net)" }), &["100", "300"]),
    ] {
        assert_eq!(runs(), before);
        rewind(&mut editor, json!([breakpoint]));
        for net in nets {
            assert_eq!(editor.go("continue")["reason"], "breakpoint", "{breakpoint}");
            assert_eq!(editor.typed("net"), *net);
        }
        assert_eq!(editor.go("continue")["reason"], "exception", "{breakpoint}");
    }
    assert_eq!(runs(), before + 1);

    let wrong = json!([{ "line": 9, "condition": "net >" }, { "line": 9, "hitCondition": "often" }, { "line": 9, "logMessage": "{net" }]);
    assert_includes(
        &rewind(&mut editor, wrong),
        &json!([{ "verified": false }, { "verified": false }, { "verified": false }]),
    );
    rewind(&mut editor, json!([{ "line": 10, "logMessage": "{country}: {net} + {tax} {{ net }.net}" }]));
    assert_eq!(editor.go("continue")["reason"], "exception");
    assert!(editor.console.contains("NO: 100 + 52 100\nNO: 200 + 104 200\nNO: 300 + 156 300\n"), "{}", editor.console);
    editor.break_with(&sandbox, "tax.ts", json!([]));

    // The member is written under another name, and the variable by a callback.
    editor.watch_data(&["cart"], "total");
    assert_eq!(editor.go("reverseContinue")["reason"], "data breakpoint");
    assert_eq!((editor.place(), editor.typed("order.total")), ("settle:21".into(), "0".into()));
    assert!(editor.console.contains("cart.total is about to change from 0 to 912"), "{}", editor.console);
    editor.watch_data(&[], "sum");
    editor.visits(&[("reverseContinue", "(anonymous):19"), ("reverseContinue", "(anonymous):19")]);
    assert_eq!(editor.typed("sum"), "152");
    editor.go("continue");
    assert_eq!(editor.typed("sum"), "456");
    editor.visits(&[
        ("reverseContinue", "(anonymous):19"),
        ("reverseContinue", "(anonymous):19"),
        ("reverseContinue", "settle:17"),
    ]);
    editor.watch_data(&["order"], "items");
    editor.visits(&[("reverseContinue", "add:13")]);
    assert_eq!(editor.typed("net"), "300");
    editor.watch_data(&[], "added");
    editor.visits(&[("reverseContinue", "add:12"), ("reverseContinue", "add:12")]);
    assert_eq!(editor.typed("net"), "200");
}

#[test]
fn the_console_takes_any_expression_and_leads_to_an_origin() {
    let sandbox = shop();
    let runs = || sandbox.marks("loaded").len();
    let before = runs();
    let (mut editor, stopped) = Editor::launched(&sandbox, json!({ "replay": "run.jsonl", "stopOnFailure": true }));
    assert_eq!(stopped["reason"], "exception");
    assert_eq!(editor.typed("cart.items.length > 1"), "true");
    for context in ["hover", "watch"] {
        editor.is_refused(
            "evaluate",
            json!({ "expression": "cart.items.at(-1)", "context": context }),
            "Ask in the console",
        );
    }
    assert_eq!(runs(), before);
    assert_eq!(editor.typed("cart.items.map((item) => item.net)"), "[100, 200, 300]");
    editor.is_refused("evaluate", json!({ "expression": "cart.none.x" }), "TypeError");
    editor.is_refused("evaluate", json!({ "expression": ".stop" }), ".origin PATH");
    let deep = editor.reference(&["cart", "notes", "a", "b", "c", "\"k\""]);
    assert_eq!(editor.children(json!({ "variablesReference": deep })), "d=7");

    let rows = editor.ask("vitrace/failures", json!({}))["rows"].take();
    assert_includes(
        &rows,
        &json!([{ "label": "settles", "children": [{ "label": "Origin" }, { "label": "Suspects" }] }]),
    );
    assert!(editor.typed(".origin cart.total").contains("order.total = sum"));
    editor.event("stopped");
    assert_eq!(editor.place(), "(anonymous):19");
    editor.visits(&[("stepIn", "gross:9"), ("next", "gross:10")]);
    let frames = editor.frames();
    let origin =
        editor.ask("vitrace/origin", json!({ "expression": "tax", "frameId": frames[0]["id"] }))["rows"].take();
    let input =
        origin[0]["children"].as_array().unwrap().iter().find(|input| input["label"] == "rate(country)").unwrap();
    let made =
        editor.ask("vitrace/origin", input["expand"].clone())["rows"].as_array().unwrap().last().unwrap().clone();
    assert_includes(&made, &json!({ "line": 5, "source": { "path": sandbox.path("tax.ts") } }));
    assert_eq!(
        editor.ask("evaluate", json!({ "expression": "String(item.net)", "frameId": frames[1]["id"] }))["result"],
        "\"300\""
    );
    let inline = editor.ask("vitrace/inlineValues", json!({ "frameId": frames[0]["id"] }))["values"].take();
    assert_eq!(inline[2], json!({ "line": 10, "text": "net = 300, tax = 156" }));
    let not_run = editor.ask("vitrace/notRun", json!({ "source": { "path": sandbox.path("tax.ts") } }));
    assert_eq!(not_run["ranges"], json!([{ "line": 3, "column": 5, "endLine": 3, "endColumn": 16 }]));

    let tests = editor.ask("vitrace/calls", json!({}))["rows"].take();
    assert_includes(&tests, &json!([{ "label": "Outside tests" }, { "label": "moves" }, { "label": "settles" }]));
    let body = editor.ask("vitrace/calls", tests[1]["expand"].clone())["rows"][0].take();
    let calls = editor.ask("vitrace/calls", body["expand"].clone())["rows"].take();
    assert_eq!(calls[1]["label"], "half(n: 4) → 2");
    editor.ask("vitrace/goto", calls[1]["goto"].clone());
    editor.event("stopped");
    assert_eq!(editor.here(), "24 n=4");
}

#[test]
fn a_step_that_was_only_counted_opens_in_a_second_run() {
    let sandbox = Sandbox::new(5).holding("eval");
    sandbox.run(&["record", "long.test.ts", "-o", "run.jsonl"]).exits(0);
    let mut editor = open(&sandbox);
    editor.go("continue");
    assert!(editor.console.contains("`.step N` opens"));
    editor.typed(".step 200005");
    assert_eq!(editor.event("stopped")["description"], "Step 200005 of 300005");
    let pass: u64 = editor.typed("pass").parse().unwrap();
    assert_eq!(editor.typed("state.sum"), (pass * (pass - 1) / 2).to_string());
    editor.go("stepBack");
    assert_eq!(editor.typed("String(pass)"), format!("\"{}\"", pass - 1));
}

#[test]
fn a_plain_recording_has_its_failure_and_the_changes_made_while_a_call_waits() {
    let sandbox = Sandbox::new(5).holding("editor");
    sandbox.run(&["record", "data.test.ts", "-o", "run.jsonl"]).exits(1);
    let (mut editor, stopped) = Editor::launched(&sandbox, json!({ "replay": "run.jsonl", "stopOnFailure": true }));
    assert_eq!((stopped["reason"].as_str(), editor.place().as_str()), (Some("exception"), "(anonymous):19"));
    editor.watch_data(&[], "long");
    assert!(editor.console.contains("Only part of it was recorded"), "{}", editor.console);
    editor.watch_data(&[], "n");
    editor.visits(&[("reverseContinue", "(anonymous):17"), ("reverseContinue", "work:13")]);
    let waiting = editor.frames()[1]["id"].take();
    let mut ask = |context| {
        editor.ask("evaluate", json!({ "expression": "n", "frameId": waiting, "context": context }))["result"].take()
    };
    assert!(ask("hover").as_str().unwrap().starts_with("0 (as at step "));
    assert_eq!(ask("repl"), "5");
    editor.visits(&[("reverseContinue", "work:12"), ("reverseContinue", "(anonymous):8")]);
}
