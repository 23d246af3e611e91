//! Origins, suspects and comparisons with a revision.

mod origins;
mod revisions;
mod saved;
mod suspects;

use crate::support::Sandbox;
use serde_json::Value;

fn shop(major: u32) -> Sandbox {
    let sandbox = Sandbox::new(major);
    sandbox.add("explain");
    sandbox
}

/// The failures of `why` with these arguments.
fn failures(sandbox: &Sandbox, arguments: &[&str]) -> Vec<Value> {
    let document = sandbox.run(&[&["why", "--json"], arguments].concat()).exits(1).json();
    document["failures"].as_array().unwrap().clone()
}

#[track_caller]
fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "`{wanted}` is not in:\n{text}");
}
