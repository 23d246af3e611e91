//! The DAP codec, types and client, and the real js-debug.

use std::process::Stdio;
use std::time::Duration;

use crate::support::Sandbox;
use bytes::BytesMut;
use futures::{SinkExt, StreamExt};
use proptest::prelude::*;
use serde_json::{Map, Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio_util::codec::{Decoder, Encoder, Framed};
use vitrace::adapter;
use vitrace::dap::{self, Attach, Client, Codec, Error, Incoming, Message, Notice, Server, Session, wire};
use vitrace::facts::Reason;

fn message(json: Value) -> Message {
    serde_json::from_value(json).unwrap()
}

fn decode(bytes: impl AsRef<[u8]>) -> Result<Option<Message>, String> {
    Codec.decode_eof(&mut BytesMut::from(bytes.as_ref())).map_err(|error| error.to_string())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(5), ..Default::default() })]

    #[test]
    fn frames_survive_any_split(texts in prop::collection::vec("(.|\r\n\r\n){0,20}", 1..5), chunk in 1..90usize) {
        let event = |text| message(json!({ "type": "event", "seq": 1, "event": "output", "body": { "output": text } }));
        let sent: Vec<_> = texts.iter().map(event).collect();
        let (mut bytes, mut input, mut received) = (BytesMut::new(), BytesMut::new(), Vec::new());
        sent.iter().for_each(|message| Codec.encode(message.clone(), &mut bytes).unwrap());
        for part in bytes.chunks(chunk) {
            input.extend_from_slice(part);
            received.extend(std::iter::from_fn(|| Codec.decode(&mut input).unwrap()));
        }
        prop_assert_eq!(received, sent);
    }
}

#[test]
fn bad_frames_are_refused_by_name() {
    for (frame, problem) in [
        ("Content-Type: json\r\n\r\n{}", "no valid Content-Length"),
        ("Content-Length: -1\r\n\r\n", "no valid Content-Length"),
        ("Content-Length: 99999999999\r\n\r\n", "over the limit"),
        ("Content-Length: 2\r\n\r\n{}", "no DAP message"),
        ("Content-Length: 9\r\n\r\n{}", "ends inside a message"),
        (&"x".repeat(2000), "longer than 1024"),
    ] {
        assert!(decode(frame).unwrap_err().contains(problem), "{frame}");
    }
}

#[test]
fn other_headers_and_lone_surrogates_lose_no_message() {
    let body = r#"{"type":"event","seq":1,"event":"e","body":["\ud83d","\ud83d\ude00","\\ud83d","\ude00"]}"#;
    let frame = format!("X-Other: 1\r\ncontent-length:{}\r\n\r\n{body}", body.len());
    let Ok(Some(Message::Event(event))) = decode(frame) else { panic!("no event") };
    assert_eq!(event.body, json!([r"\ud83d", "😀", r"\ud83d", r"\ude00"]));
}

/// One schema with its `$ref` and `allOf` worked in.
fn flatten(schema: &Value, definitions: &Value) -> Value {
    if let Some(reference) = schema["$ref"].as_str() {
        return flatten(&definitions[reference.rsplit('/').next().unwrap()], definitions);
    }
    let Some(parts) = schema["allOf"].as_array() else { return schema.clone() };
    flatten(parts.last().unwrap(), definitions)
}

/// Requires our type to fit the protocol's, and lists its fields.
fn compare(ours: &Value, theirs: &Value, definitions: &Value, path: &str, fields: &mut Vec<String>) {
    let theirs = flatten(theirs, definitions);
    let types = |schema: &Value| schema["type"].as_array().cloned().unwrap_or_else(|| vec![schema["type"].clone()]);
    assert!(types(&theirs).contains(&types(ours)[0]), "{path}: {ours} is not {theirs}");
    if let Some(items) = ours.get("items") {
        return compare(items, &theirs["items"], definitions, &format!("{path}[]"), fields);
    }
    let required = |schema: &Value| schema["required"].as_array().cloned().unwrap_or_default();
    let (mut ours_required, mut theirs_required) = (required(ours), required(&theirs));
    ours_required.sort_by_key(Value::to_string);
    theirs_required.sort_by_key(Value::to_string);
    assert_eq!(ours_required, theirs_required, "{path} requires other fields");
    match ours["properties"].as_object() {
        None if !path.is_empty() => fields.push(path.trim_start_matches('.').into()),
        properties => properties.into_iter().flatten().for_each(|(name, field)| {
            let known = theirs["properties"].get(name).unwrap_or_else(|| panic!("{path}.{name} is not in {theirs}"));
            compare(field, known, definitions, &format!("{path}.{name}"), fields);
        }),
    }
}

#[test]
fn the_types_fit_the_protocol_and_are_listed() {
    let Some(path) = crate::support::shared_data("debugAdapterProtocol.json") else { return };
    let definitions = &serde_json::from_slice::<Value>(&std::fs::read(path).unwrap()).unwrap()["definitions"];
    let settings = schemars::generate::SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let mut listed = Map::new();
    for (name, kind, ours) in wire::subset(&mut settings.into_generator()) {
        let title = format!("{}{}{kind}", name[..1].to_uppercase(), &name[1..]);
        let message = flatten(definitions.get(&title).expect(&title), definitions);
        let contents = message["properties"].get(if kind == "Request" { "arguments" } else { "body" });
        let mut fields = Vec::new();
        compare(ours.as_value(), contents.unwrap_or(&json!({ "type": "object" })), definitions, "", &mut fields);
        listed.insert(title, json!(fields));
    }
    crate::support::assert_current("protocol/dap-subset.json", &format!("{:#}\n", Value::Object(listed)));
}

#[tokio::test]
async fn answers_find_their_requests_and_the_end_fails_the_rest() {
    let (ours, theirs) = tokio::io::duplex(64);
    let (reader, writer) = tokio::io::split(ours);
    let (client, mut inbox) = Client::new(reader, writer);
    let mut adapter = Framed::new(theirs, Codec);
    let [first, second, third, fourth] = ["a", "b", "c", "d"]
        .map(|text| client.request(&wire::Evaluate { expression: text.into(), ..Default::default() }));
    assert_eq!(adapter.by_ref().take(4).count().await, 4);
    let response = |seq, success, body| json!({ "type": "response", "seq": 9, "request_seq": seq, "command": "evaluate", "success": success, "body": body });
    for sent in [
        response(2, true, json!({ "result": "B", "variablesReference": 0 })),
        json!({ "type": "request", "seq": 2, "command": "runInTerminal" }),
        response(3, true, json!({ "result": 1 })),
        response(1, false, json!({ "error": { "id": 1, "format": "no such name" } })),
    ] {
        adapter.send(message(sent)).await.unwrap();
    }
    drop(adapter);

    assert_eq!(second.await.unwrap().result, "B");
    assert_eq!(first.await, Err(Error::Refused { command: "evaluate", message: "no such name".into() }));
    assert!(matches!(third.await, Err(Error::Malformed { .. })));
    assert!(matches!(fourth.await, Err(Error::Closed(_))));
    assert!(matches!(client.request(&wire::Threads {}).await, Err(Error::Closed(_))));
    assert!(matches!(inbox.recv().await, Some(Incoming::Request(request)) if request.command == "runInTerminal"));
    assert!(inbox.recv().await.is_none());
}

#[test]
fn the_adapter_is_a_file_or_a_folder_that_holds_it() {
    let sandbox = Sandbox::empty();
    sandbox.write("release/js-debug/src/dapDebugServer.js", "").write("js-debug.tar.gz", "");
    let program = sandbox.path("release/js-debug/src/dapDebugServer.js");
    for given in program.ancestors().take(4) {
        assert_eq!(adapter::find(Some(given)).unwrap().path, program);
    }
    for given in ["absent", "js-debug.tar.gz", "."] {
        let refusal = adapter::find(Some(&sandbox.path(given))).unwrap_err();
        assert_eq!(refusal.reason, Reason::AdapterMissing);
        assert!(refusal.message.contains("github.com/microsoft/vscode-js-debug/releases"));
    }
}

#[tokio::test]
async fn a_program_that_is_no_server_is_reported_with_its_error() {
    let sandbox = Sandbox::empty();
    sandbox.write("other.cjs", "throw new Error('not a server')");
    let adapter = adapter::find(Some(&sandbox.path("other.cjs"))).unwrap();
    let error = Server::start(&crate::support::node(), &adapter.path).await.err().unwrap().to_string();
    assert!(error.contains("other.cjs") && error.contains("Error: not a server"), "{error}");
}

/// Runs to the one breakpoint, and returns the top frame. Worker threads get a session of their own.
async fn next_hit(session: &mut Session) -> Result<wire::StackFrame, dap::Child> {
    let (mut bound, mut hit) = (None, None::<(Vec<_>, _)>);
    loop {
        // On a busy machine js-debug may report the stop before the binding.
        if let Some((ids, frame)) = hit.take_if(|_| bound.is_some()) {
            assert_eq!(ids, Vec::from_iter(bound));
            return Ok(frame);
        }
        let event = match tokio::time::timeout(Duration::from_secs(60), session.next()).await.unwrap().unwrap() {
            Notice::Event(event) => event,
            Notice::Child(child) => return Err(child),
        };
        assert!(!event.is::<wire::Terminated>(), "the program ended");
        if let Some(changed) = event.body::<wire::BreakpointChanged>().unwrap() {
            bound = changed.breakpoint.id;
        }
        let Some(stopped) = event.body::<wire::Stopped>().unwrap() else { continue };
        let thread_id = stopped.thread_id.unwrap();
        if let Some(ids) = stopped.hit_breakpoint_ids.filter(|ids| !ids.is_empty()) {
            let stack = session.client.request(&wire::StackTrace { thread_id, ..Default::default() }).await.unwrap();
            hit = Some((ids, stack.stack_frames[0].clone()));
            continue;
        }
        session.client.request(&wire::Continue { thread_id }).await.unwrap();
    }
}

async fn local(session: &Session, frame: &wire::StackFrame, name: &str) -> String {
    let scopes = session.client.request(&wire::Scopes { frame_id: frame.id }).await.unwrap().scopes;
    let request = wire::Variables { variables_reference: scopes[0].variables_reference, ..Default::default() };
    let variables = session.client.request(&request).await.unwrap().variables;
    variables.into_iter().find(|variable| variable.name == name).unwrap().value
}

/// Starts `main.cjs` under the inspector, and says how to attach with a breakpoint on line 4.
async fn waiting_node(sandbox: &Sandbox) -> (tokio::process::Child, Attach) {
    let mut node = tokio::process::Command::from(sandbox.program(crate::support::node()));
    node.args(["--inspect-brk=127.0.0.1:0", "main.cjs"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    let mut node = node.spawn().unwrap();
    let banner = BufReader::new(node.stderr.as_mut().unwrap()).lines().next_line().await.unwrap().unwrap();
    let line = wire::SourceBreakpoint { line: 4, ..Default::default() };
    let attach = Attach {
        websocket_address: banner.rsplit(' ').next().unwrap().into(),
        cwd: sandbox.root().into(),
        breakpoints: vec![wire::SetBreakpoints::in_file(&sandbox.path("main.cjs"), vec![line])],
        ..Attach::default()
    };
    (node, attach)
}

#[tokio::test]
async fn js_debug_attaches_to_node_and_its_worker_and_reads_variables() {
    let sandbox = Sandbox::empty();
    sandbox.write(
        "main.cjs",
        "const { Worker, isMainThread, parentPort } = require('node:worker_threads');
         function double(n) {
           const twice = n * 2, half = '\\ud83d';
           return twice + half;
         }
         double(isMainThread ? 21 : 4);
         if (isMainThread) {
           const worker = new Worker(__filename);
           process.stdin.on('end', () => worker.postMessage('end')).resume();
         } else parentPort.once('message', () => {});",
    );
    let (mut node, attach) = waiting_node(&sandbox).await;
    let server =
        Server::start(&crate::support::node(), &adapter::find(Some(&crate::support::js_debug())).unwrap().path)
            .await
            .unwrap();
    let mut session = server.attach(&attach).await.unwrap();
    let frame = next_hit(&mut session).await.ok().unwrap();
    assert_eq!(frame.line, 4);
    assert_eq!(frame.source.as_ref().unwrap().path, attach.breakpoints[0].source.path);
    assert_eq!(local(&session, &frame, "twice").await, "42");
    assert_eq!(local(&session, &frame, "half").await, r"'\ud83d'");

    session.client.request(&wire::Continue { thread_id: 0 }).await.unwrap();
    let mut worker = next_hit(&mut session).await.unwrap_err().open(&attach.breakpoints).await.unwrap();
    let frame = next_hit(&mut worker).await.ok().unwrap();
    assert_eq!(local(&worker, &frame, "twice").await, "8");

    worker.client.request(&wire::Continue { thread_id: 0 }).await.unwrap();
    drop((worker, session));
    // Node can crash if a debugger leaves just as a thread ends, so the program waits for the end of its input.
    let mut said = BufReader::new(node.stderr.take().unwrap()).lines();
    while !said.next_line().await.unwrap().unwrap().starts_with("Debugger ending") {}
    let ended = tokio::time::timeout(std::time::Duration::from_secs(20), node.wait_with_output()).await;
    let ended = ended.expect("a detached program runs to its end").unwrap();
    assert!(ended.status.success(), "{ended:?}");

    // The same server goes on to another program, and says so when one is gone.
    let (mut node, attach) = waiting_node(&sandbox).await;
    let wrong_path = Attach { websocket_address: format!("{}x", attach.websocket_address), ..attach.clone() };
    assert!(server.attach(&wrong_path).await.err().unwrap().to_string().contains("inspector closed"));
    let mut session = server.attach(&attach).await.unwrap();
    assert_eq!(next_hit(&mut session).await.ok().unwrap().line, 4);
    node.kill().await.unwrap();
    while !matches!(session.next().await.unwrap(), Notice::Event(event) if event.is::<wire::Terminated>()) {}
    assert!(server.attach(&attach).await.err().unwrap().to_string().contains("cannot be reached"));
    server.end().await.unwrap();
}
