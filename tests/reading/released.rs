//! `released/NAME.jsonl` was written by vitrace 0.1.0, and `NAME.json` is what its `show --json` printed of it.
//! `released/0.2.0` has the same for vitrace 0.2.0, whose recordings have format 2.

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, duplex};
use tokio_util::sync::CancellationToken;
use vitrace::workspace::Workspace;

use super::{assert_has, assert_valid, refusal};
use crate::support::editor::Editor;
use crate::support::{Sandbox, assert_includes};

/// Each replay, and something that its text must have.
const REPLAYS: [(&str, &str); 6] = [
    ("at", "cart.ts:4 in total  2 hits*"),
    ("trace", "#5   11 │ return net * 2\n    #6  returned 2"),
    ("why", "caused by RangeError: negative: -1\n  cart.ts:10 in price"),
    ("throw", "throw = RangeError: negative: -1"),
    ("redacted", "header = {authorization: \"Bearer [redacted]\", token: [redacted]}"),
    ("unfinished", "UNFINISHED hangs"),
];

fn released() -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.add("released");
    sandbox
}

#[test]
fn every_command_opens_each_whole() {
    let sandbox = released();
    for (name, words) in REPLAYS {
        let file = &format!("{name}.jsonl");
        let then: Value = sandbox.read(&format!("{name}.json")).parse().unwrap();
        let facts = then["facts"].as_array().unwrap().len();
        let now = sandbox.run(&["show", file, "--json"]).exits(0).json();
        assert_includes(&now, &then);
        assert_valid("capture-output", &now);
        assert_has(&sandbox.run(&["show", file]).exits(0).stdout, words);

        let diff = sandbox.run(&["diff", file, file, "--json"]).exits(0).json();
        assert_includes(&diff, &json!({ "same": true, "factsCompared": facts }));
        let page = sandbox.run(&["view", file, "-o", "page.html", "--json"]).exits(0).json();
        assert_includes(&page, &json!({ "facts": facts, "failures": then["failures"].as_array().unwrap().len() }));

        let (mut editor, stopped) = Editor::launched(&sandbox, json!({ "replay": sandbox.path(file) }));
        let first = if facts > 0 { &then["facts"][0] } else { &then["failures"][0]["cause"]["frames"][0] };
        assert_eq!(editor.frames()[0]["line"], first["line"], "{name}");
        assert_eq!(stopped["description"], if facts > 0 { format!("Step 1 of {facts}") } else { "Failure".into() });

        assert_has(&call_mcp_show(&sandbox, &json!({ "replay": file })), words);

        for command in [&["calls", file][..], &["show", file, "--step", "1"], &["show", file, "--call", "1"]] {
            assert_has(&refusal(&sandbox, command), "is no recording*`vitrace record`");
        }
    }
}

#[test]
fn values_and_histories_are_found() {
    let sandbox = released();
    let show = |arguments: &[&str]| sandbox.run(&[&["show", "--json"], arguments].concat()).exits(0).json();
    assert_eq!(show(&["at.jsonl", "--hit", "2", "--value", "net * 2"])["value"], 4);
    assert_eq!(show(&["why.jsonl", "--value", "sum"])["value"], 6);
    let history = show(&["trace.jsonl", "-t", "adds up", "--history", "sum"]);
    assert_includes(&history["changes"], &json!([{ "value": 0 }, { "value": 2 }, { "value": 6 }]));
}

#[test]
fn a_resumed_call_of_a_trace_is_not_drawn_inside_the_one_that_awaits_it() {
    assert_has(
        &released().run(&["show", "trace.jsonl", "-t", "waits"]).exits(0).stdout,
        "
  later  cart.ts, call 10, continued
  #31  29 │ return price(net)
    price  cart.ts, call 12  net = 5",
    );
}

/// Returns the text with which the MCP server answers a `show` with `arguments`.
fn call_mcp_show(sandbox: &Sandbox, arguments: &Value) -> String {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "tests", "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let params = json!({ "name": "show", "arguments": arguments, "_meta": meta });
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    let ((output, mut client), mut response) = (duplex(1 << 16), String::new());
    let (input, workspace) = (std::io::Cursor::new(request.to_string()), Workspace::at(sandbox.root()).unwrap());
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let server = vitrace::mcp::serve((input, output), workspace, Default::default(), CancellationToken::new());
        let (exit, length) = tokio::join!(server, client.read_to_string(&mut response));
        assert!(exit.is_ok() && length.is_ok());
    });
    let result = &response.parse::<Value>().unwrap()["result"];
    assert_ne!(result["isError"], true, "{result}");
    result["content"][0]["text"].as_str().unwrap().into()
}

#[test]
fn every_command_opens_the_replays_of_the_second_release() {
    let sandbox = Sandbox::empty().holding("released/0.2.0");
    let run_json = |arguments: &[&str]| sandbox.run(&[arguments, &["--json"]].concat()).exits(0).json();
    for (arguments, expected) in [
        (&["show", "why.jsonl"][..], "why.json"),
        (&["show", "trace.jsonl"], "trace.json"),
        (&["show", "record.jsonl", "--step", "14"], "step.json"),
        (&["calls", "record.jsonl"], "calls.json"),
    ] {
        assert_includes(&run_json(arguments), &sandbox.read(expected).parse().unwrap());
    }
    assert_has(&call_mcp_show(&sandbox, &json!({ "replay": "trace.jsonl" })), "#7  37 │ return null");

    sandbox.write("current.jsonl", crate::support::recordings::read_fixture("recordings/shop"));
    for file in ["record.jsonl", "why.jsonl"] {
        let step_count = run_json(&["show", file])["facts"].as_array().unwrap().len();
        assert_has(&sandbox.run(&["show", file]).exits(0).stdout, "FAIL shop > isn't right");
        let origin = run_json(&["origin", file, "--value", "found", "--step", "67"])["origin"].take();
        assert_includes(&origin, &json!([{ "file": "shop.test.ts", "line": 16 }, { "file": "shop.ts", "line": 37 }]));
        assert_includes(
            &run_json(&["diff", file, "current.jsonl"]),
            &json!({ "same": true, "factsCompared": step_count }),
        );
        assert_includes(&run_json(&["view", file, "-o", "page.html"]), &json!({ "facts": step_count, "failures": 1 }));
        assert_has(&call_mcp_show(&sandbox, &json!({ "replay": file, "step": 67 })), "found = null");

        let (mut editor, _) = Editor::launched(&sandbox, json!({ "replay": sandbox.path(file) }));
        assert_eq!(editor.frames()[0]["line"], 6);
        assert_eq!(editor.go("continue")["reason"], "exception");
        assert_has(&editor.here(), "19 found=null");
    }
}
