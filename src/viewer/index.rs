//! What the page reads whole as it opens. `page/replay.js` has its types.

use serde::Serialize;

use super::moments::Columns;
use crate::facts::{Suspect, source_lines};
use crate::replay::Document;
use crate::replay::timeline::Timeline;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Index<'a> {
    /// Without facts, and named by the file's name alone, since a page is passed around.
    #[serde(flatten)]
    document: Document<'a>,
    started: &'a str,
    sources: Vec<(&'a str, Vec<&'a str>)>,
    columns: Columns,
    /// The position to open at.
    first_shown: usize,
    /// In a recording, with those that were only counted.
    step_count: u64,
    is_recording: bool,
    /// The previews of each failure's suspects' values.
    suspect_values: Vec<Vec<Vec<(&'a str, String)>>>,
}

const SUSPECT_VALUE_WIDTH: usize = 80;

impl<'a> Index<'a> {
    pub fn new(timeline: &'a Timeline, columns: Columns) -> Self {
        let replay = &timeline.replay;
        let name = replay.path.file_name().unwrap_or_default().to_string_lossy().into();
        let previews = |suspect: &'a Suspect| {
            let outcome = suspect.outcome.iter().map(|value| ("the condition", value));
            let values = outcome.chain(suspect.values.iter().map(|(name, value)| (&**name, value)));
            values.map(|(name, value)| (name, value.preview(SUSPECT_VALUE_WIDTH))).collect()
        };
        Self {
            document: Document::new(replay, name, Vec::new()),
            started: &replay.started,
            sources: replay.sources.iter().map(|(file, text)| (file.as_str(), source_lines(text).collect())).collect(),
            columns,
            first_shown: timeline.first_failure().unwrap_or_else(|| timeline.start()),
            step_count: replay.recording().map_or_else(|| replay.fact_count() as u64, |log| log.steps),
            is_recording: replay.recording().is_some(),
            suspect_values: replay.failures.iter().map(|one| one.suspects.iter().map(previews).collect()).collect(),
        }
    }
}
