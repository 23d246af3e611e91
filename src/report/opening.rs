//! The ways to read on in a recording, as commands or as calls of a tool.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::page::Page;
use super::style::{DIM, PLAIN};
use crate::facts::printable;
use crate::process::{HAS_CMD, posix, quote_word};

#[derive(Clone, Debug, PartialEq)]
pub enum Opening<'a> {
    /// The call tree, of this test or of all.
    Calls(Option<&'a str>),
    CallsBelow(u64),
    /// The story, of this test or of all.
    Story(Option<&'a str>),
    Call(u64),
    /// The statement at which a test failed, or the last that it ran.
    Step(u64),
    /// A path, at a step.
    Origin(&'a str, u64),
}

/// Who reads on, and how they name the replay.
#[derive(Clone, Debug)]
pub enum Reader {
    /// With no path, the replay is the latest.
    Person(Option<PathBuf>),
    /// The name and value of an argument of the MCP server's `show`.
    Agent(&'static str, String),
}

impl Reader {
    pub(super) fn write(&self, page: &mut Page, indent: usize, opening: &Opening) -> io::Result<()> {
        let (name, flags, mut arguments, purpose) = match *opening {
            Opening::Calls(test) => (
                "calls",
                test_flag(test),
                json!({ "calls": true, "testName": test }),
                "each call, with its arguments and result",
            ),
            Opening::CallsBelow(call) => (
                "calls",
                format!(" --call {call}"),
                json!({ "calls": true, "call": call }),
                "all that this call led to",
            ),
            Opening::Story(test) => {
                ("show", test_flag(test), json!({ "testName": test }), "each line, with what it changed")
            }
            Opening::Call(call) => {
                ("show", format!(" --call {call}"), json!({ "call": call }), "the first suspect, line by line")
            }
            Opening::Step(step) => (
                "show",
                format!(" --step {step}"),
                json!({ "step": step }),
                "every frame's variables where it went wrong",
            ),
            Opening::Origin(path, step) => (
                "origin",
                format!(" --value {} --step {step}", quoted(path)),
                json!({ "origin": path, "step": step }),
                "where that value came from",
            ),
        };
        match self {
            // `cmd` has no comment that PowerShell takes too.
            Self::Person(replay) if HAS_CMD => {
                page.line(indent, &[(DIM, &format!("For {purpose}:"))])?;
                page.line(indent + 2, &[(PLAIN, &(command(name, replay.as_deref()) + &flags))])
            }
            Self::Person(replay) => page
                .line(indent, &[(PLAIN, &(command(name, replay.as_deref()) + &flags)), (DIM, "  # "), (DIM, purpose)]),
            Self::Agent(subject, replay) => {
                arguments.as_object_mut().into_iter().for_each(|all| {
                    all.retain(|_, value| !value.is_null());
                    all.shift_insert(0, (*subject).into(), json!(replay));
                });
                page.line(indent, &[(PLAIN, &format!("For {purpose}, call `show` with {arguments}"))])
            }
        }
    }
}

/// `-t` takes any part of a name, so the name can end before a character that cannot be printed.
fn test_flag(test: Option<&str>) -> String {
    let part =
        test.and_then(|name| name.split(|c: char| printable(c.encode_utf8(&mut [0; 4])).len() != c.len_utf8()).next());
    part.map(|part| format!(" -t {}", quoted(part))).unwrap_or_default()
}

/// A command that reads a replay, as it can be typed in the same folder.
pub fn command(name: &str, replay: Option<&Path>) -> String {
    let replay = replay.map(|path| format!(" {}", quoted(&posix(path)))).unwrap_or_default();
    format!("vitrace {name}{replay}")
}

/// One word of a shell command, safe for a terminal.
fn quoted(word: &str) -> String {
    quote_word(&printable(word))
}
