//! `VITRACE_LOG`, for the two front ends that speak a protocol. `leaks.rs` has the peers of a run.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};

const IN_FILE: &str = "zq1Xk7Wv9Jm3Rt5Yp8Hn";
const GIVEN: &str = "Mz4Vb7Nq2Xc9Lk";

fn workspace() -> Sandbox {
    let sandbox = Sandbox::new(5);
    let test = "import { test } from 'vitest'\ntest('reads', () => {\n  const key = import.meta.env.VITE_KEY\n  console.log(key, process.env.GIVEN)\n})";
    sandbox.write(".env", format!("VITE_KEY={IN_FILE}")).write("a.test.ts", test);
    sandbox
}

/// Writes `input` to a server, reads until its output has had `last`, and returns its log.
fn log_of(sandbox: &Sandbox, server: &str, input: &str, last: &str) -> Vec<Value> {
    let mut command = sandbox.command(&[server]);
    let mut server = command.env("VITRACE_LOG", "log").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    server.stdin.as_ref().unwrap().write_all(input.as_bytes()).unwrap();
    let mut output = BufReader::new(server.stdout.take().unwrap()).split(b'}');
    assert!(output.any(|part| String::from_utf8_lossy(&part.unwrap()).contains(last)));
    drop(server.stdin.take());
    output.for_each(drop);
    assert!(server.wait().unwrap().success());
    let log = sandbox.read("log");
    assert!(!log.contains(IN_FILE) && !log.contains(GIVEN), "{log}");
    log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn find<'a>(log: &'a [Value], [peer, direction]: [&str; 2], key: &str, value: Value) -> &'a Value {
    let is_it = |line: &&Value| line["peer"] == peer && line["direction"] == direction && line["message"][key] == value;
    &log.iter().find(is_it).unwrap_or_else(|| panic!("no {key} {value} in {log:#?}"))["message"]
}

#[test]
fn an_editors_session_is_logged_without_its_secrets() {
    let sandbox = workspace();
    let (file, condition) = (sandbox.path("a.test.ts"), format!("key !== '{IN_FILE}!'"));
    let requests = [
        ("initialize", json!({ "adapterID": "vitrace" })),
        ("launch", json!({ "test": "a.test.ts", "env": { "GIVEN": GIVEN }, "watch": [condition] })),
        (
            "setBreakpoints",
            json!({ "source": { "path": file }, "breakpoints": [{ "line": 4, "logMessage": IN_FILE }] }),
        ),
        ("configurationDone", json!({})),
    ];
    let frame = |(seq, (command, arguments)): (u32, (&str, Value))| {
        let body = json!({ "seq": seq, "type": "request", "command": command, "arguments": arguments }).to_string();
        format!("Content-Length: {}\r\n\r\n{body}", body.len())
    };
    let log = log_of(&sandbox, "dap", &(1..).zip(requests).map(frame).collect::<String>(), r#""event":"stopped""#);
    let asked = &find(&log, ["editor", "received"], "command", json!("setBreakpoints"))["arguments"];
    assert_eq!((&asked["source"]["path"], &asked["breakpoints"][0]["line"]), (&json!(file), &json!(4)));
    assert_eq!(find(&log, ["editor", "sent"], "command", json!("launch"))["success"], true);
}

#[test]
fn an_agents_session_is_logged_without_its_secrets() {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let arguments = json!({ "tests": ["a.test.ts"], "at": ["a.test.ts:4"], "watch": [format!("key === '{IN_FILE}'")] });
    let params = json!({ "name": "capture", "arguments": arguments, "_meta": meta });
    let call = json!({ "jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params });
    let log = log_of(&workspace(), "mcp", &format!("not JSON {GIVEN}\n{call}\n"), r#""id":7"#);
    assert_eq!(log[1]["message"], "<23 bytes of unreadable JSON>");
    assert_eq!(find(&log, ["agent", "received"], "id", json!(7))["params"]["name"], "capture");
    assert_eq!(find(&log, ["agent", "sent"], "id", json!(7))["result"]["isError"], false);
}

#[test]
fn a_log_is_appended_to_and_no_other_file_is() {
    let sandbox = Sandbox::empty();
    sandbox.write("cart.ts", "export {}");
    let run = |log| Ran::of(sandbox.command(&["completions", "bash"]).env("VITRACE_LOG", log));
    for log in ["cart.ts", "absent/log"] {
        assert!(run(log).exits(2).stderr.contains("Set VITRACE_LOG to another file"));
    }
    for log in ["log", "log", ""] {
        run(log).exits(0);
    }
    assert_eq!((sandbox.read("cart.ts").as_str(), sandbox.read("log").lines().count()), ("export {}", 2));
}
