//! `vitrace mcp`. The checks through the official TypeScript SDK's client are in `mcp/checks.mjs`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use crate::support::system;
use crate::support::{Ran, Sandbox, assert_includes, binary, node, project_path, select_majors};
use serde_json::{Value, json};

const CART: &str = "export function price(net: number) {
  const vat = 0.25, gross = net * (1 + vat)
  return gross
}
";
const CART_TEST: &str = "import { expect, test } from 'vitest'
import { price } from './cart'
test('adds tax', () => expect(price(100)).toBe(125))
";
const SLOW_TEST: &str = "import { writeFileSync } from 'node:fs'
import { test } from 'vitest'
import { price } from './cart'
test('waits', async () => {
  price(8)
  await new Promise((resolve) => setTimeout(resolve, 100))
  writeFileSync('worker.pid', String(process.pid))
  await new Promise(() => {})
}, 600_000)
";

fn shop(major: u32) -> Sandbox {
    let sandbox = Sandbox::new(major);
    sandbox.write("cart.ts", CART).write("cart.test.ts", CART_TEST).write("slow.test.ts", SLOW_TEST);
    sandbox
}

fn check(major: u32, name: &str, flags: &[&str]) {
    let (sandbox, outside) = (shop(major), Sandbox::empty());
    let mut command = sandbox.program(node());
    command.arg(project_path("tests/mcp/checks.mjs")).args([name, binary().to_str().unwrap()]).args(flags);
    Ran::of(command.env("OUTSIDE", outside.root())).exits(0);
}

#[test]
fn records_and_reads_calls_and_steps() {
    check(5, "recording", &[]);
}

#[test]
fn reads_a_replay_of_the_first_release() {
    check(5, "released", &[]);
}

#[test]
fn lists_described_tools() {
    check(5, "listing", &[]);
}

#[test]
fn wrong_cursors_and_uris_are_protocol_errors() {
    check(5, "protocol", &[]);
}

#[test]
fn one_call_gives_the_values() {
    select_majors(4).into_iter().for_each(|major| check(major, "values", &[]));
}

#[test]
fn a_run_follows_the_script_and_ci_and_inherits_no_credentials() {
    let sandbox = shop(5);
    sandbox.write("package.json", r#"{ "type": "module", "scripts": { "test": "REGION=north vitest run" } }"#);
    let mut command = sandbox.program(node());
    command.arg(project_path("tests/mcp/checks.mjs")).args(["environment", binary().to_str().unwrap()]);
    Ran::of(command.envs([("CI", "yes"), ("NPM_TOKEN", "Zk3Mq9Vx2Wj7Aa1")])).exits(0);
}

#[test]
fn why_gives_the_frames_at_the_throw() {
    check(5, "why", &[]);
}

#[test]
fn a_spike_is_a_run() {
    check(5, "spike", &[]);
}

#[test]
fn answers_fit_their_budget_and_lead_to_the_rest() {
    check(5, "budget", &[]);
}

#[test]
fn a_refusal_never_looks_like_success() {
    check(5, "refusals", &[]);
}

#[test]
fn arguments_stay_in_the_workspace_and_only_flags_set_the_environment() {
    check(5, "confinement", &["--env", "SHOP=corner"]);
}

#[test]
fn a_run_goes_on_in_the_background_until_it_is_cancelled() {
    check(5, "background", &[]);
}

#[test]
fn only_so_many_runs_go_on_and_are_kept() {
    check(5, "limits", &[]);
}

#[test]
fn a_waiting_call_sends_progress_and_ends_its_run_when_cancelled() {
    check(5, "progress", &[]);
}

/// A client of protocol 2026-07-28, which has no handshake. Unlike the SDK's, it leaves the server's end to the test.
struct BareClient {
    server: Child,
    replies: BufReader<ChildStdout>,
}

impl BareClient {
    fn start(sandbox: &Sandbox) -> Self {
        let mut server = sandbox.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { replies: BufReader::new(server.stdout.take().unwrap()), server }
    }

    fn send(&mut self, id: u32, method: &str, mut params: Value) {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": { "name": "tests", "version": "1" },
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let request = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
        writeln!(self.server.stdin.as_ref().unwrap(), "{request}").unwrap();
    }

    fn capture(&mut self, id: u32, test: &str, wait: bool) {
        let arguments = json!({ "tests": [test], "at": ["cart.ts:3"], "wait": wait });
        self.send(id, "tools/call", json!({ "name": "capture", "arguments": arguments }));
    }

    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }
}

/// Starts a slow run, ends the server, and returns its exit code.
fn end_during_run(wait: bool, end: impl FnOnce(&mut Child)) -> Option<i32> {
    let sandbox = shop(5);
    let mut client = BareClient::start(&sandbox);
    client.capture(1, "slow.test.ts", wait);
    let worker = || std::fs::read_to_string(sandbox.path("worker.pid")).ok()?.parse().ok();
    crate::support::wait_until(|| worker().is_some());
    end(&mut client.server);
    let _open_input = client.server.stdin.take();
    let code = client.server.wait().unwrap().code();

    assert!(!system::is_alive(worker().unwrap()), "the worker outlived the server");
    let saved = json!({ "complete": false, "facts": [{ "variables": { "gross": 10 } }] });
    assert_includes(&sandbox.run(&["show", "--json"]).json(), &saved);
    code
}

#[test]
fn closing_stdin_ends_every_run() {
    for wait in [true, false] {
        assert_eq!(end_during_run(wait, |server| drop(server.stdin.take())), Some(0));
    }
}

#[test]
fn a_signal_ends_every_run() {
    assert_eq!(end_during_run(false, |server| system::terminate(server)), Some(130));
}

#[test]
fn a_client_without_a_session_can_listen_for_runs() {
    let sandbox = Sandbox::empty();
    let mut client = BareClient::start(&sandbox);
    client.send(1, "subscriptions/listen", json!({ "notifications": { "resourcesListChanged": true } }));
    assert_eq!(client.receive()["method"], "notifications/subscriptions/acknowledged");
    client.capture(2, "missing.test.ts", true);
    let messages = [client.receive(), client.receive()];
    assert!(messages.iter().any(|message| message["method"] == "notifications/resources/list_changed"), "{messages:?}");
    assert!(messages.iter().any(|message| message["result"]["isError"] == true), "{messages:?}");
    assert!(client.server.wait().unwrap().success());
}

#[test]
fn every_result_names_the_server_to_a_client_without_a_session() {
    let sandbox = Sandbox::empty();
    let mut client = BareClient::start(&sandbox);
    let meta = json!({ "io.modelcontextprotocol/serverInfo": { "name": "vitrace" } });
    let mut ask = |method, params| {
        client.send(1, method, params);
        let result = client.receive()["result"].take();
        assert_includes(&result, &json!({ "resultType": "complete", "_meta": meta }));
        result
    };
    for method in ["server/discover", "tools/list", "resources/templates/list"] {
        ask(method, json!({}));
    }
    // JavaScript cannot write a whole number with a fraction, and other languages do.
    let called = ask("tools/call", json!({ "name": "capture", "arguments": { "at": ["absent.ts:1"], "depth": 2.0 } }));
    assert!(called["content"][0]["text"].as_str().unwrap().contains("file-missing"), "{called}");
    let uri = ask("resources/list", json!({}))["resources"][0]["uri"].take();
    ask("resources/read", json!({ "uri": uri }));
    assert!(client.server.wait().unwrap().success());
}

#[test]
fn a_cancelled_call_gets_no_response() {
    let sandbox = shop(5);
    let mut client = BareClient::start(&sandbox);
    client.capture(1, "slow.test.ts", true);
    let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } });
    writeln!(client.server.stdin.as_ref().unwrap(), "{cancel}").unwrap();
    client.send(2, "tools/call", json!({ "name": "show" }));
    assert_eq!(client.receive()["id"], 2);
    assert!(client.server.wait().unwrap().success());
    assert_eq!(client.replies.lines().count(), 0);
}

#[test]
fn no_input_is_no_error() {
    assert_eq!(Sandbox::empty().run(&["mcp"]).exits(0).stdout, "");
}

#[test]
fn what_is_no_json_gets_a_parse_error_and_the_revision_with_batches_is_not_agreed_to() {
    let sandbox = Sandbox::new(5);
    let mut raw = BareClient::start(&sandbox);
    let parameters = json!({ "protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": { "name": "tests", "version": "1" } });
    let opening = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": parameters });
    writeln!(raw.server.stdin.as_mut().unwrap(), "{{\"jsonrpc\": oops\r\n\n{opening}\r").unwrap();
    let refusal = json!({ "jsonrpc": "2.0", "id": null, "error": { "code": -32700, "message": "Parse error" } });
    assert_eq!(raw.receive(), refusal);
    assert_eq!(raw.receive()["result"]["protocolVersion"], "2025-11-25");
}
