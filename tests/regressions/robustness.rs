//! Interrupted commands, corrupt replays and malformed requests.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};
use vitrace::replay::{store, write_output};

use super::{create_workspace, run_shell};
use crate::support::editor::Editor;
use crate::support::replays::Recording;
use crate::support::{Ran, Sandbox, wait_until};

fn list_directory(sandbox: &Sandbox, directory: &str) -> Vec<String> {
    let entries = fs::read_dir(sandbox.path(directory)).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn an_interrupted_view_keeps_the_earlier_page() {
    let sandbox = create_workspace(5, "view-interrupt-empties-page");
    run_shell(&sandbox, "vitrace record src/a.test.js -o r.jsonl").exits(1);
    let view = "vitrace view r.jsonl -o out/page.html --origin-budget 0";
    run_shell(&sandbox, view).exits(0);
    let earlier_page = sandbox.read("out/page.html");

    // Exit code 3 is a failed write. A machine that finishes before the signal writes the same page again.
    for (prefix, exit_codes) in [("ulimit -f 64;", &[3][..]), ("timeout -s INT 0.5", &[124, 0])] {
        let ran = run_shell(&sandbox, &format!("{prefix} {view}"));
        assert!(exit_codes.contains(&ran.code), "{ran:?}");
        assert!(sandbox.read("out/page.html") == earlier_page, "`{prefix} {view}` changed the page");
        assert_eq!(list_directory(&sandbox, "out"), ["page.html"]);
    }
    run_shell(&sandbox, view).exits(0);
}

#[test]
fn an_output_is_invisible_until_it_is_complete() {
    let sandbox = Sandbox::empty();
    sandbox.write("out/report", "earlier");
    let write_report = |result: anyhow::Result<()>| {
        write_output(
            &sandbox.path("out/report"),
            "a report",
            |_| true,
            |file| {
                file.write_all(b"later")?;
                file.flush()?;
                // This is the state that a kill would leave.
                assert_eq!(sandbox.read("out/report"), "earlier");
                assert_eq!(list_directory(&sandbox, "out"), ["report"]);
                result
            },
        )
    };
    assert!(write_report(Err(anyhow::anyhow!("write failed"))).is_err());
    write_report(Ok(())).unwrap();
    assert_eq!(sandbox.read("out/report"), "later");
    assert_eq!(list_directory(&sandbox, "out"), ["report"]);
    assert_eq!(sandbox.path("out/report").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_replay_whose_header_cannot_be_written_changes_no_file() {
    let sandbox = Sandbox::empty();
    let earlier_replay = r#"{"vitraceReplay":{"version":1}}"#;
    sandbox.write("out/r.jsonl", earlier_replay);
    for output in [Some(sandbox.path("out/r.jsonl")), None] {
        assert!(store::create::<()>(sandbox.root(), output.as_deref(), |_| anyhow::bail!("disk full")).is_err());
    }
    assert_eq!(sandbox.read("out/r.jsonl"), earlier_replay);
    assert_eq!(list_directory(&sandbox, "out"), ["r.jsonl"]);
    assert_eq!(list_directory(&sandbox, ".vitrace/runs"), [""; 0]);
}

#[test]
fn view_refuses_a_log_in_which_a_call_changes_its_function() {
    let sandbox = Sandbox::empty().holding("regressions/view-panic-damaged-log");
    let refusal = run_shell(&sandbox, "vitrace view r.jsonl -o page.html --json").exits(2).json();
    assert_eq!(refusal["error"]["reason"], "replay-damaged");
    assert!(!sandbox.path("page.html").exists());
}

#[test]
fn a_deeply_nested_value_is_unavailable_and_its_replay_opens() {
    let sandbox = Sandbox::empty();
    let mut recording = Recording::of("let chain");
    recording.stop(1);
    recording.hit(0, json!({ "chain": "placeholder" }));
    recording.save(&sandbox, "r.jsonl");
    let chain = r#"{"type":"proxy","fields":{"target":"#.repeat(100_000) + "1" + &"}}".repeat(100_000);
    sandbox.write("r.jsonl", sandbox.read("r.jsonl").replace(r#""placeholder""#, &chain));
    run_shell(&sandbox, "vitrace show r.jsonl --value chain").exits(0).assert_contains("nested too deeply");
}

/// Kills `vitrace ARGUMENTS` once its rerun has created the file `blocked`, and requires that `TMPDIR` becomes empty.
fn check_killed_rerun(sandbox: &Sandbox, arguments: &[&str]) {
    fs::create_dir(sandbox.path("tmp")).unwrap();
    let mut command = sandbox.command(arguments);
    let mut child = command.env("TMPDIR", sandbox.path("tmp")).stdout(Stdio::null()).spawn().unwrap();
    wait_until(|| sandbox.path("blocked").exists() || child.try_wait().unwrap().is_some());
    run_shell(sandbox, "find tmp -name '*.jsonl'").assert_contains(".jsonl");
    child.kill().unwrap();
    child.wait().unwrap();
    wait_until(|| list_directory(sandbox, "tmp").is_empty());
}

#[test]
fn a_killed_eval_leaves_no_replay() {
    let sandbox = create_workspace(5, "sigkill-leaves-temporary-replay");
    run_shell(&sandbox, "vitrace record src/a.test.js -o r.jsonl && touch block").exits(0);
    check_killed_rerun(&sandbox, &["eval", "r.jsonl", "--step", "2", "-w", "String(1)"]);
    run_shell(&sandbox, "vitrace show r.jsonl").exits(0);
}

#[test]
fn a_killed_why_against_leaves_no_replay() {
    let sandbox = create_workspace(5, "sigkill-leaves-temporary-replay");
    let test = sandbox.read("src/a.test.js") + "test('fails', () => { fs.writeFileSync('block', ''); throw 1 })\n";
    sandbox.write("src/a.test.js", test);
    check_killed_rerun(&sandbox, &["why", "src/a.test.js", "--against", "HEAD"]);
}

/// Returns the sorted `[id, error code]` of each response of `vitrace mcp` to `input.jsonl`. A result has code `null`.
fn collect_mcp_responses(sandbox: &Sandbox) -> Vec<String> {
    let Ran { stdout, .. } = run_shell(sandbox, "vitrace mcp < input.jsonl").exits(0);
    let responses = stdout.lines().map(|line| line.parse::<Value>().unwrap());
    let mut summaries: Vec<_> =
        responses.map(|response| json!([response["id"], response["error"]["code"]]).to_string()).collect();
    summaries.sort();
    summaries
}

#[test]
fn an_mcp_request_with_a_lone_surrogate_gets_a_response() {
    let sandbox = Sandbox::empty().holding("regressions/mcp-lone-surrogate");
    assert_eq!(collect_mcp_responses(&sandbox), ["[0,null]", "[1,-32600]", "[2,null]"]);
}

#[test]
fn every_malformed_mcp_request_gets_one_response() {
    let sandbox = Sandbox::empty().holding("regressions/mcp-lone-surrogate");
    let initialize = sandbox.read("input.jsonl").lines().next().unwrap().to_owned();
    let nesting = "[".repeat(100_000) + &"]".repeat(100_000);
    let deep_request = format!(r#"{{"jsonrpc":"2.0","method":"ping","params":{{"a":{nesting}}},"id":1}}"#);
    let cases: [(&[u8], Option<&str>); 18] = [
        (br#"{"jsonrpc":"2.0","id":99,"result":{}}"#, None),
        (initialize.as_bytes(), Some("[0,null]")),
        (deep_request.as_bytes(), Some("[1,-32600]")),
        (b"{\"jsonrpc\":\"2.0\",\"id\":2,\"method\":\"ping\",\"params\":{\"a\":\"\xff\"}}", Some("[2,-32700]")),
        (br#"{"jsonrpc":"2.0","\udc00":1,"id":"three","method":"ping"}"#, Some(r#"["three",-32600]"#)),
        (br#"{"jsonrpc":"1.0","id":4,"method":"ping"}"#, Some("[4,-32600]")),
        (br#"{"jsonrpc":"2.0","id":5}"#, Some("[5,-32600]")),
        (br#"{"jsonrpc":"2.0","id":6,"method":6}"#, Some("[6,-32600]")),
        (br#"{"jsonrpc":"2.0","id":7.5,"method":"ping"}"#, Some("[7.5,-32600]")),
        (br#"{"jsonrpc":"2.0","id":8,"method":"unknown"}"#, Some("[8,-32601]")),
        (br#"{"jsonrpc":"2.0","id":9,"method":"notifications/unknown"}"#, Some("[9,-32601]")),
        (br#"{"jsonrpc":"2.0","id":10,"method":"tools/call","params":{"name":1}}"#, Some("[10,-32602]")),
        (br#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, Some("[null,-32600]")),
        (br#"[{"jsonrpc":"2.0","id":11,"method":"ping"}]"#, Some("[null,-32600]")),
        (br#"{"jsonrpc":"2.0","id":12,"#, Some("[null,-32700]")),
        (br#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":"\ud800"}"#, None),
        (br#"{"jsonrpc":"2.0","id":13,"method":"tools/call","params":{"name":"status"}}"#, Some("[13,null]")),
        (br#"{"jsonrpc":"2.0","id":14,"method":"ping"}"#, Some("[14,null]")),
    ];
    sandbox.write("input.jsonl", cases.map(|(line, _)| line).join(&b'\n'));
    let mut expected: Vec<_> = cases.iter().filter_map(|(_, response)| *response).collect();
    expected.sort_unstable();
    assert_eq!(collect_mcp_responses(&sandbox), expected);
}

#[test]
fn each_of_two_mcp_requests_with_one_id_gets_a_response() {
    let sandbox = Sandbox::empty().holding("regressions/mcp-lone-surrogate");
    let request = r#"{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"status"}}"#;
    sandbox.write("input.jsonl", format!("{}\n{request}\n{request}", sandbox.read("input.jsonl")));
    assert_eq!(collect_mcp_responses(&sandbox).iter().filter(|summary| summary.starts_with("[3,")).count(), 2);
}

#[test]
fn launch_accepts_numbers_as_strings() {
    let sandbox = create_workspace(5, "dap-line-string");
    run_shell(&sandbox, "vitrace dap < input.dap").assert_omits("invalid type").assert_omits(r#""success":false"#);

    sandbox.write("a.test.js", "import { test } from 'vitest'\ntest('first', () => 1)\ntest('second', () => 2)\n");
    let mut editor = Editor::start(&sandbox, json!({}));
    for (field, text) in [("line", "${lineNumber}"), ("line", "0"), ("line", "1.5"), ("timeout", "-1")] {
        editor.is_refused("launch", json!({ "test": "a.test.js", field: text }), &format!("{field}: "));
    }
    editor.launch(json!({ "test": "a.test.js", "line": "3", "timeout": "600.5", "stopOnEntry": true }));
    editor.event("stopped");
    assert_eq!(editor.frames()[0]["line"], 3);
}
