//! Leads from a value or a failure to its cause. It reads replays, and starts no process.

mod afterwards;
mod assertion;
mod calls;
mod changes;
mod comparison;
mod divergence;
mod failures;
mod frames;
mod indexes;
mod origin;
mod parameters;
mod parts;
mod path;
mod reported;
mod run;
mod suspects;
mod test_index;
mod throws;
mod uses;
mod values;

use schemars::JsonSchema;
use serde::Serialize;

pub use self::afterwards::with_failures;
pub use self::changes::Changes;
pub use self::failures::{Background, failures};
pub use self::origin::batch::{Histories, Origins, Version, VersionValue, origins};
pub use self::reported::{Reported, ReportedBy};
use self::run::{Run, Trees};
use crate::facts::{OriginLink, Refusal, Value};
use crate::replay::Replay;
use crate::replay::query::not_found;
use crate::replay::recording::{Viewpoint, Window};

/// The steps before the one in question, and from its worker's start, in which a value is followed: first few, then many.
const MARGINS: [u64; 2] = [10_000, 1_500_000];

/// What `origin --json` prints.
#[derive(Default, Serialize, JsonSchema)]
pub struct Origin {
    /// From the newest link to the oldest.
    pub origin: Vec<OriginLink>,
    /// At the step in question. An object may have changed since its newest link.
    #[serde(skip)]
    pub value: Option<Value>,
}

/// Where the value at `path` came from, as it was at a step of a recording.
pub fn origin(replay: &Replay, path: &str, step: u64) -> Result<Origin, Refusal> {
    let recording = replay.recorded()?;
    origin_at(replay, path, &recording.viewpoint(recording.point_of(step)?, 0)?)
}

/// The same in any frame, and at a return or a throw.
pub fn origin_at(replay: &Replay, path: &str, viewpoint: &Viewpoint) -> Result<Origin, Refusal> {
    let (recording, trees) = (replay.recorded()?, Trees::of(replay));
    let viewpoint = &recording.as_shown(viewpoint)?;
    let mut found = Origin::default();
    for margin in MARGINS {
        let window = recording.window(recording.chunks_around(viewpoint), margin)?;
        found = Run::new(&window, &trees).origin(&window, path, viewpoint)?;
        if window.is_whole || found.origin.iter().all(|link| !link.inferred && link.note.is_none()) {
            break;
        }
    }
    Ok(found)
}

impl Run<'_> {
    fn origin(&self, window: &Window, path: &str, viewpoint: &Viewpoint) -> Result<Origin, Refusal> {
        let now = self
            .log
            .time_at(window, viewpoint.point)
            .ok_or_else(|| not_found(format!("Step {} was not kept.", viewpoint.after_step)))?;
        let (query, seen) = self.ask(path, viewpoint.call, now)?;
        let origin = self.worded(&self.follow(query.clone()), query.wanted().or(seen.map(|seen| seen.token)));
        Ok(Origin { origin, value: seen.map(|seen| self.log.value(seen)) })
    }
}
