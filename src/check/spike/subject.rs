//! The test and the stop that a spike is about, once a Vitest is known to run the test.

use std::path::Path;

use super::Request;
use crate::capture::{self, Control};
use crate::check::observe::observe;
use crate::engine::{CheckedStop, Engine};
use crate::facts::{Frame, Plan};
use crate::replay::Replay;
use crate::source::{ResolvedLocation, Source};
use crate::vitest::Run;
use crate::workspace::{Node, Workspace};

pub struct Subject<'a> {
    pub workspace: &'a Workspace,
    pub request: &'a Request,
    pub control: &'a Control,
    pub node: &'a Node,
    pub run: &'a Run,
    pub stop: &'a CheckedStop,
}

impl Subject<'_> {
    pub fn test(&self) -> &Path {
        &self.run.files[0]
    }

    pub fn plan(&self) -> &Plan {
        &self.run.plans[0]
    }

    fn place(&self) -> (&Source, &ResolvedLocation) {
        self.stop.place.as_ref().map(|(source, location)| (&**source, location)).expect("a stop at a place has one")
    }

    pub fn source(&self) -> &Source {
        self.place().0
    }

    /// Runs the test once more.
    pub async fn observe(&self, engine: &dyn Engine, control: &Control) -> anyhow::Result<Replay> {
        let Request { base, test, run, .. } = self.request.clone();
        let request =
            capture::Request { base, tests: vec![test], stops: vec![self.request.stop()], run, ..Default::default() };
        observe(self.workspace, &request, control, engine).await
    }

    /// Whether a frame is at the stop. Within a statement of several lines, V8's first place may be on a later one.
    pub fn is_at_stop(&self, frame: &Frame) -> bool {
        let (source, location) = self.place();
        let start = source.offset_of(location);
        let statement = source.outline.statement_at(start).filter(|_| !matches!(location, ResolvedLocation::Within(_)));
        let end = statement.map_or(start, |index| source.outline.statements[index].span.end);
        frame.file == self.stop.stop.file
            && (self.stop.stop.line..=source.lines.line_column(end).line).contains(&frame.line)
    }

    /// Whether the source has a variable of this name, and no compiler made it up.
    pub fn declares(&self, name: &str) -> bool {
        self.source().outline.bindings.iter().any(|binding| binding.name == name)
    }
}
