//! One frame of a recording at one point, which is what a question about a value is asked of.

use super::{Source, Timeline};
use crate::facts::Refusal;
use crate::replay::query::not_found;
use crate::replay::recording::Viewpoint;

impl Timeline {
    /// `frame` is an index into the frames of the moment's [`State`](super::State).
    pub fn viewpoint(&self, at: usize, frame: usize) -> Result<Viewpoint, Refusal> {
        let recording = self.replay.recorded()?;
        let unplaced = || not_found("This frame of the failure has no place in the recording.".into());
        let viewpoint = recording.viewpoint(self.point(at).ok_or_else(unplaced)?, frame)?;
        // A failure leaves out the middle of a deep stack, and lists what waited when a test's time was up.
        if let Source::Failure { .. } = self.moments[at].source {
            let shown = self.failure(at).and_then(|failure| failure.frames.get(frame)).ok_or_else(unplaced)?;
            let own = &viewpoint.frame.frame;
            if own.function != shown.function || own.file != shown.file || frame > 0 && own.line != shown.line {
                return Err(unplaced());
            }
        }
        Ok(viewpoint)
    }
}
