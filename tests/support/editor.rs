//! An editor for tests. It reads frames by itself, and holds every message against the protocol's schema.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use jsonschema::Validator;
use serde_json::{Value, json};

use crate::support::{self, Sandbox};

pub struct Editor {
    pub adapter: Child,
    output: BufReader<ChildStdout>,
    sent: u64,
    received: u64,
    /// Events that have come and were not yet waited for.
    pub events: Vec<Value>,
    /// All that the debug console was told.
    pub console: String,
    schema: Option<Value>,
    validators: HashMap<String, Validator>,
}

impl Editor {
    pub fn spawn(sandbox: &Sandbox) -> Self {
        let mut adapter = sandbox.command(&["dap"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let schema = support::shared_data("debugAdapterProtocol.json");
        Self {
            output: BufReader::new(adapter.stdout.take().unwrap()),
            adapter,
            sent: 0,
            received: 0,
            events: Vec::new(),
            console: String::new(),
            schema: schema.map(|path| serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()),
            validators: HashMap::new(),
        }
    }

    /// `dialect` adds to the arguments of `initialize`.
    pub fn start(sandbox: &Sandbox, mut dialect: Value) -> Self {
        let mut editor = Self::spawn(sandbox);
        dialect["adapterID"] = json!("vitrace");
        assert_eq!(editor.ask("initialize", dialect)["supportsStepBack"], true);
        editor.event("initialized");
        editor
    }

    /// An editor that has launched, and its first `stopped` event.
    pub fn launched(sandbox: &Sandbox, configuration: Value) -> (Self, Value) {
        let mut editor = Self::start(sandbox, json!({ "supportsVariableType": true }));
        editor.launch(configuration);
        let stopped = editor.event("stopped");
        (editor, stopped)
    }

    pub fn launch(&mut self, configuration: Value) {
        self.ask("launch", configuration);
        self.ask("configurationDone", json!({}));
    }

    pub fn write(&mut self, text: &str) {
        self.adapter.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    fn read(&mut self) -> Value {
        let mut header = String::new();
        while !header.ends_with("\r\n\r\n") {
            assert_ne!(self.output.read_line(&mut header).unwrap(), 0, "the adapter ended: {}", self.console);
        }
        let mut body = vec![0; header.trim().strip_prefix("Content-Length: ").unwrap().parse().unwrap()];
        self.output.read_exact(&mut body).unwrap();
        let message: Value = serde_json::from_slice(&body).unwrap();
        self.received += 1;
        assert_eq!(message["seq"], self.received);
        self.validate(&message);
        if message["event"] == "output" {
            self.console += message["body"]["output"].as_str().unwrap();
        } else if message["type"] == "event" {
            self.events.push(message.clone());
        }
        message
    }

    fn validate(&mut self, message: &Value) {
        let Some(schema) = &self.schema else { return };
        let (name, kind) = match message["event"].as_str() {
            Some(event) => (event, "Event"),
            None if message["success"] == true => (message["command"].as_str().unwrap(), "Response"),
            None => ("error", "Response"),
        };
        let title = if name.starts_with("vitrace/") {
            kind.into()
        } else {
            format!("{}{}{kind}", name[..1].to_uppercase(), &name[1..])
        };
        let validator = self.validators.entry(title).or_insert_with_key(|title| {
            let one = json!({ "definitions": schema["definitions"], "allOf": [{ "$ref": format!("#/definitions/{title}") }] });
            jsonschema::draft4::new(&one).unwrap()
        });
        validator.validate(message).unwrap_or_else(|error| panic!("{error}: {message}"));
    }

    pub fn request(&mut self, command: &str, arguments: Value) -> Value {
        self.sent += 1;
        let body =
            json!({ "seq": self.sent, "type": "request", "command": command, "arguments": arguments }).to_string();
        self.write(&format!("Content-Length: {}\r\n\r\n{body}", body.len()));
        let sent = self.sent;
        std::iter::repeat_with(|| self.read()).find(|message| message["request_seq"] == sent).unwrap()
    }

    #[track_caller]
    pub fn ask(&mut self, command: &str, arguments: Value) -> Value {
        let mut response = self.request(command, arguments);
        assert_eq!(response["success"], true, "{response}");
        response["body"].take()
    }

    #[track_caller]
    pub fn is_refused(&mut self, command: &str, arguments: Value, words: &str) {
        let response = self.request(command, arguments);
        assert!(response["success"] == false && response["message"].as_str().unwrap().contains(words), "{response}");
    }

    pub fn event(&mut self, name: &str) -> Value {
        loop {
            if let Some(index) = self.events.iter().position(|event| event["event"] == name) {
                return self.events.remove(index)["body"].take();
            }
            assert!(self.events.iter().all(|event| event["event"] != "terminated"), "no {name}: {}", self.console);
            self.read();
        }
    }

    pub fn break_at(&mut self, path: &std::path::Path, lines: &[u32]) -> Value {
        let breakpoints: Vec<_> = lines.iter().map(|line| json!({ "line": line })).collect();
        self.ask("setBreakpoints", json!({ "source": { "path": path }, "breakpoints": breakpoints }))["breakpoints"]
            .take()
    }

    /// Makes a move, and returns its `stopped` event.
    pub fn go(&mut self, command: &str) -> Value {
        self.ask(command, json!({ "threadId": 1 }));
        self.event("stopped")
    }

    pub fn frames(&mut self) -> Value {
        self.ask("stackTrace", json!({ "threadId": 1 }))["stackFrames"].take()
    }

    /// The first scope of a frame, as `name=value` words.
    pub fn locals(&mut self, frame: usize) -> String {
        let frame = self.frames()[frame]["id"].take();
        let scope = self.ask("scopes", json!({ "frameId": frame }))["scopes"][0].take();
        self.children(json!({ "variablesReference": scope["variablesReference"] }))
    }

    pub fn children(&mut self, arguments: Value) -> String {
        let variables = self.ask("variables", arguments)["variables"].take();
        let word = |variable: &Value| ["name", "value"].map(|part| variable[part].as_str().unwrap()).join("=");
        variables.as_array().unwrap().iter().map(word).collect::<Vec<_>>().join(" ")
    }

    /// The line and the variables.
    pub fn here(&mut self) -> String {
        format!("{} {}", self.frames()[0]["line"], self.locals(0))
    }

    /// Makes each move, and requires where it leads.
    #[track_caller]
    pub fn walks(&mut self, moves: &[(&str, &str)]) {
        for (index, (command, expected)) in moves.iter().enumerate() {
            self.go(command);
            assert_eq!(self.here(), *expected, "after move {index}, {command}");
        }
    }
}

impl Drop for Editor {
    /// Waiting closes the adapter's input, which must end it.
    fn drop(&mut self) {
        self.adapter.wait().unwrap();
    }
}
