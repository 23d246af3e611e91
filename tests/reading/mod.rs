//! Reading recordings, and the replays of earlier releases, with every command that reads one.

mod calls;
mod formats;
mod long;
mod others;
mod released;
mod steps;

use crate::support::recordings::read_fixture;
use crate::support::{Sandbox, project_path};
use serde_json::Value;

/// A workspace with `tests/fixtures/reading`, one of whose three tests fails.
fn shop() -> Sandbox {
    let sandbox = Sandbox::new(5);
    sandbox.add("reading");
    sandbox
}

/// Returns an empty workspace with a recording of the shop as `run.jsonl`.
fn recorded_shop() -> Sandbox {
    load_recording("shop")
}

/// Returns an empty workspace with `tests/fixtures/recordings/NAME.jsonl` as `run.jsonl`.
fn load_recording(name: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.write("run.jsonl", read_fixture(&format!("recordings/{name}")));
    sandbox
}

/// What a command prints of `run.jsonl`.
#[track_caller]
fn text(sandbox: &Sandbox, command: &str, flags: &[&str]) -> String {
    sandbox.run(&[&[command, "run.jsonl"], flags].concat()).exits(0).stdout
}

#[track_caller]
fn json(sandbox: &Sandbox, command: &str, flags: &[&str]) -> Value {
    sandbox.run(&[&[command, "run.jsonl", "--json"], flags].concat()).exits(0).json()
}

/// The message with which a command refuses.
#[track_caller]
fn refusal(sandbox: &Sandbox, arguments: &[&str]) -> String {
    sandbox.run(arguments).exits(2).stderr
}

/// The calls of one function.
#[track_caller]
fn calls_of(sandbox: &Sandbox, function: &str) -> Vec<Value> {
    serde_json::from_value(json(sandbox, "calls", &["--function", function])["calls"].take()).unwrap()
}

/// Requires these lines in a row. `*` stands for any text within a line.
#[track_caller]
fn assert_has(text: &str, lines: &str) {
    let pattern = lines.split('*').map(regex::escape).collect::<Vec<_>>().join(".*");
    assert!(regex::Regex::new(&pattern).unwrap().is_match(text), "expected\n{lines}\nwithin\n{text}");
}

#[track_caller]
fn assert_valid(schema: &str, document: &Value) {
    let schema = std::fs::read_to_string(project_path(&format!("protocol/{schema}.schema.json"))).unwrap();
    jsonschema::validator_for(&schema.parse().unwrap()).unwrap().validate(document).unwrap();
}
