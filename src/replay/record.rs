//! The lines of a replay file. `docs/reference/formats.md` describes them for other readers.

use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SavedRequest;
use crate::facts::{
    Call, ChunkHeader, Event, Failure, Frame, Place, Plan, Reason, RecordedFunction, Refusal, Stop, TestResult, Value,
    keep_null,
};

/// The newest format. Only a recording needs it.
pub const FORMAT_VERSION: u32 = 3;
/// The format of every other replay, which a reader of format 1 can therefore read.
pub(super) const FACTS_VERSION: u32 = 1;

/// Upper bound of hit numbers, and of the total of steps and calls. Adding a few of them cannot overflow a `u64`.
pub(super) const MAX_COUNT: u64 = 1 << 53;

/// How every replay starts, whatever its version.
pub(super) const SIGNATURE: &[u8] = br#"{"vitraceReplay":"#;

/// One line of a replay: an object with a single key.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
#[expect(clippy::large_enum_variant, reason = "a record is written or read at once, and never stored")]
pub enum Record {
    /// The first line.
    VitraceReplay(Header),
    Plan(Plan),
    /// The text of a file that the replay cites.
    Source {
        file: String,
        text: String,
    },
    /// A stop. A later record with the same index replaces an earlier one.
    Stop {
        index: usize,
        stop: Stop,
    },
    /// What many facts share. Places are numbered from 0 in the order of their records.
    Place(SharedPlace),
    /// A frame of some facts' stacks. Frames are numbered from 0 in the order of their records.
    Frame(Arc<Frame>),
    /// A value that several facts hold. Values are numbered from 0 in the order of their records.
    Value(Value),
    Fact(StoredFact),
    /// How often a stop was hit in one run, recorded or not.
    Hits {
        run: usize,
        stop: usize,
        count: u64,
    },
    /// The replay is a recording. It has functions and chunks, and no stops or facts.
    Recording {},
    Function {
        id: usize,
        function: Arc<RecordedFunction>,
    },
    /// `log` is its encoded events, or in format 2 its lines of text, compressed with zlib, in base64.
    Chunk {
        header: ChunkHeader,
        /// The calls that do something in it without starting in it, in ascending order.
        continued: Vec<u64>,
        /// Its calls, sites and objects, in an internal encoding that is derived from `log`. A writer may omit it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        index: Option<String>,
        log: String,
    },
    Test(TestResult),
    Event(Event),
    Failure(Failure),
    /// The verdicts that stand, where they are from another run than the facts.
    Verdicts {
        /// They replace the results and failures of the tests that have their file, project, name and id.
        tests: Vec<TestResult>,
        /// The messages of all `error` events that stand.
        errors: Vec<String>,
    },
    /// The last line. `facts` counts the fact records, to show that none was lost.
    End {
        complete: bool,
        facts: u64,
    },
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Header {
    /// The format's version.
    pub version: u32,
    /// The version of vitrace that wrote the replay.
    #[serde(default)]
    pub writer: String,
    /// When the run started, in RFC 3339.
    #[serde(default)]
    pub started: String,
    /// vitrace 0.1.0 saved none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<Box<SavedRequest>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SharedPlace {
    /// Runs go side by side. Their facts are read in the order of this number.
    pub run: usize,
    pub at: Arc<Place>,
    /// The names of a fact's first values.
    pub variables: Arc<[Arc<str>]>,
    /// The names of its remaining values.
    pub watches: Arc<[Arc<str>]>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StoredFact {
    pub place: usize,
    /// Which hit of its stop this is within its run, from 1.
    pub hit: u64,
    /// The numbers of its frames, innermost first.
    pub stack: Vec<u32>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stack_cut: bool,
    /// Each is a value, or `[n]` for the value record with that number.
    #[schemars(with = "Vec<ValueOrReference>")]
    pub values: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<Call>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition_error: Option<Value>,
    #[serde(default, deserialize_with = "keep_null", skip_serializing_if = "Option::is_none")]
    pub returned: Option<Value>,
    #[serde(default, deserialize_with = "keep_null", skip_serializing_if = "Option::is_none")]
    pub thrown: Option<Value>,
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes the schema")]
enum ValueOrReference {
    Value(Value),
    Reference([usize; 1]),
}

/// The number of the value record that a stored value refers to, if it is a reference.
pub(super) fn reference(stored: &Value) -> Option<serde_json::Result<usize>> {
    stored.json().starts_with('[').then(|| serde_json::from_str(stored.json()).map(|[number]: [usize; 1]| number))
}

pub(super) fn damaged(path: &Path, problem: &str) -> Refusal {
    let message = format!("The replay {} is damaged ({problem}). Copy it again, or capture again.", path.display());
    Refusal::new(Reason::ReplayDamaged, message)
}

/// Reads a line, but leaves a chunk's `log` empty. Logs are most of a recording, and a reader needs few of them.
pub(super) fn skim(line: &[u8]) -> serde_json::Result<Record> {
    const LOG: &[u8] = br#","log":""#;
    const END: &[u8] = br#""}}"#;
    let is_chunk = line.starts_with(br#"{"chunk":"#) && line.trim_ascii_end().ends_with(END);
    match is_chunk.then(|| memchr::memmem::find(line, LOG)).flatten() {
        Some(at) => serde_json::from_slice(&[&line[..at], LOG, END].concat()),
        None => serde_json::from_slice(line),
    }
}

/// Where a line is in the file.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub offset: u64,
    pub length: u32,
}
