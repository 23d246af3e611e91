//! Drives the debug adapter and the MCP server over in-memory streams. No request here starts a test run.

use std::io::Cursor;
use std::path::Path;

use fastrand::Rng;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, DuplexStream, duplex};
use tokio_util::sync::CancellationToken;
use vitrace::workspace::Workspace;

use super::readers::{CALL_COUNT, MUTANT, ORIGINAL, STEP_COUNT, VALUE_PATHS};

const BUFFER_BYTES: usize = 1 << 16;

async fn read_to_end(mut stream: DuplexStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).await.unwrap();
    text
}

pub async fn run_debug_adapter(directory: &Path, rng: &mut Rng) {
    let source = json!({ "path": directory.join(rng.choice(["cart.ts", "src/cart.js"]).unwrap()) });
    let mut requests = vec![
        ("initialize", json!({ "adapterID": "vitrace", "linesStartAt1": rng.bool(), "columnsStartAt1": rng.bool() })),
        ("launch", json!({ "replay": MUTANT, "cwd": directory, "root": directory, "stopOnFailure": rng.bool() })),
        ("setBreakpoints", json!({ "source": source, "breakpoints": [{ "line": rng.u32(1..17) }] })),
        ("configurationDone", json!({})),
        ("vitrace/failures", json!({})),
        ("vitrace/notRun", json!({ "source": source })),
        ("vitrace/calls", json!({})),
        ("vitrace/calls", json!({ "test": rng.usize(..4) })),
        ("vitrace/calls", json!({ "call": rng.u64(1..=CALL_COUNT) })),
    ];
    for _ in 0..4 {
        let path = rng.choice(VALUE_PATHS).unwrap();
        let command = rng.choice(["next", "stepIn", "stepOut", "stepBack", "continue", "reverseContinue"]).unwrap();
        let target = [json!({ "step": rng.u64(1..=STEP_COUNT) }), json!({ "call": rng.u64(1..=CALL_COUNT) })];
        requests.extend([
            ("stackTrace", json!({ "threadId": 1 })),
            ("exceptionInfo", json!({ "threadId": 1 })),
            ("scopes", json!({ "frameId": 1 })),
            ("variables", json!({ "variablesReference": 1 })),
            ("vitrace/inlineValues", json!({ "frameId": 1 })),
            ("evaluate", json!({ "expression": path, "context": "hover" })),
            ("vitrace/origin", json!({ "expression": path })),
            ("dataBreakpointInfo", json!({ "name": path })),
            ("setDataBreakpoints", json!({ "breakpoints": [{ "dataId": "0" }, { "dataId": "1" }] })),
            (command, json!({ "threadId": 1 })),
            ("vitrace/goto", rng.choice(target).unwrap()),
        ]);
    }
    let mut input = String::new();
    for (seq, (command, arguments)) in (1..).zip(&requests) {
        let body = json!({ "seq": seq, "type": "request", "command": command, "arguments": arguments }).to_string();
        input += &format!("Content-Length: {}\r\n\r\n{body}", body.len());
    }
    let (output, client) = duplex(BUFFER_BYTES);
    let server = vitrace::editor::serve(input.as_bytes(), output, None, CancellationToken::new());
    let (_, responses) = tokio::join!(server, read_to_end(client));
    assert_eq!(responses.matches(r#""request_seq":"#).count(), requests.len());
}

pub async fn run_mcp_server(directory: &Path, rng: &mut Rng) {
    let (step, path) = (rng.u64(1..=STEP_COUNT), rng.choice(VALUE_PATHS).unwrap());
    let tool_calls = [
        ("show", json!({ "replay": MUTANT, "maxTokens": 500 })),
        ("show", json!({ "replay": MUTANT, "calls": true })),
        ("show", json!({ "replay": MUTANT, "step": step, "origin": path })),
        ("diff", json!({ "a": MUTANT, "b": ORIGINAL })),
    ];
    let (name, arguments) = rng.choice(tool_calls).unwrap();
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "tests", "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let params = json!({ "name": name, "arguments": arguments, "_meta": meta });
    let input = Cursor::new(json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }).to_string());
    let (output, client) = duplex(BUFFER_BYTES);
    let workspace = Workspace::at(directory).unwrap();
    let server = vitrace::mcp::serve((input, output), workspace, Default::default(), CancellationToken::new());
    let (exit, response) = tokio::join!(server, read_to_end(client));
    exit.unwrap();
    let result = &response.parse::<Value>().unwrap()["result"];
    let text = result["content"][0]["text"].as_str().unwrap();
    assert!(result["isError"] != true || text.starts_with("Refused:"), "{text}");
}
