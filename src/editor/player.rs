//! An open replay and the moment that the editor is at.

use std::cell::OnceCell;
use std::collections::HashMap;

use anyhow::Context;

use super::breakpoints::Breakpoints;
use super::call_index::CallIndex;
use super::dialect::Dialect;
use super::rerun_context::RerunContext;
use super::sources::Sources;
use super::variables::{Home, Row, Tree, page, type_name};
use crate::capture::Reopened;
use crate::dap::wire;
use crate::facts::{Refusal, THROWN, Value, printable};
use crate::process::TemporaryDirectory;
use crate::replay::timeline::{Direction, FrameView, MomentKind, Move, State, Timeline};

/// A replay is one row of moments, so it shows as one thread.
pub const THREAD: i64 = 1;
pub const STALE: &str = "That belongs to an earlier step. Ask for the stack again.";
const ENDS: [&str; 2] = [
    "This is the end of the replay. Nothing later was recorded.",
    "This is the start of the replay. Nothing earlier was recorded.",
];
const ENDS_OF_TEST: [&str; 2] = ["This is the end of the test.", "This call has no caller in the workspace."];

pub struct Player {
    pub timeline: Timeline,
    pub rerun_context: RerunContext,
    pub at: usize,
    pub state: State,
    pub dialect: Dialect,
    pub tree: Tree,
    /// What second runs have given at this moment, by frame and expression.
    pub answers: HashMap<(usize, String), Value>,
    pub calls: OnceCell<CallIndex>,
    /// The id of the innermost frame. No id is used twice.
    first_frame: i64,
    /// Holds the replay, if that is a second run's.
    folder: Option<TemporaryDirectory>,
}

#[derive(Clone, Copy)]
pub enum Motion {
    /// To the next breakpoint.
    Run(Direction),
    Step(Move),
    /// The step is repeated until it leaves its line.
    Line(Move),
}

/// How a move ended.
pub struct Arrival {
    pub direction: Direction,
    /// It ran off the replay or its test, and this says so.
    pub edge: Option<&'static str>,
    /// For the console.
    pub output: Vec<String>,
}

impl Player {
    /// `at` must be one of the timeline's moments.
    pub fn new(timeline: Timeline, rerun_context: RerunContext, at: usize, dialect: Dialect) -> Result<Self, Refusal> {
        timeline.moments.check_integrity()?;
        let (state, tree) = (timeline.state(at)?, Tree::new(dialect, timeline.replay.recording().is_some()));
        let (answers, calls, folder) = Default::default();
        Ok(Self { timeline, rerun_context, at, state, dialect, tree, answers, calls, first_frame: 1, folder })
    }

    /// With no id, the innermost.
    pub fn frame(&self, id: Option<i64>) -> anyhow::Result<Home> {
        let index =
            id.unwrap_or(self.first_frame).checked_sub(self.first_frame).and_then(|index| usize::try_from(index).ok());
        Ok(Home { at: self.at, frame: index.filter(|&index| index < self.state.frames.len()).context(STALE)? })
    }

    pub fn sources(&self) -> Sources<'_> {
        Sources { replay: &self.timeline.replay, workspace: &self.rerun_context.workspace }
    }

    /// A breakpoint on the way ends any move.
    pub fn go(&mut self, motion: Motion, breakpoints: &Breakpoints) -> Result<Arrival, Refusal> {
        let (timeline, from) = (&self.timeline, self.at);
        let (direction, goal) = match motion {
            Motion::Run(direction) => (direction, None),
            Motion::Step(how) => (how.direction(), timeline.go(from, how)),
            Motion::Line(how) => {
                let mut steps = std::iter::successors(timeline.go(from, how), |&at| timeline.go(at, how));
                (how.direction(), steps.find(|&at| !timeline.on_one_line(from, at)))
            }
        };
        let side = usize::from(direction == Direction::Back);
        if goal.is_none() && matches!(motion, Motion::Step(Move::Out(_))) {
            return Ok(Arrival { direction, edge: Some(ENDS_OF_TEST[side]), output: Vec::new() });
        }
        let found = timeline
            .beyond(from, direction)
            .find(|&at| Some(at) == goal || breakpoints.halt_at(timeline, at, direction));
        let at = found.unwrap_or([timeline.len() - 1, 0][side]);
        let passed = || timeline.beyond(from, direction).take(at.abs_diff(from));
        let mut output = breakpoints.logs(passed());
        output.extend(breakpoints.data.told_at(at, direction).filter(|_| at != from));
        if timeline.find_gap(from.min(at) + 1..from.max(at) + 1).is_some() {
            output.push("Some steps on the way were only counted, and no breakpoint is seen in those. `.step N` opens any of them.".into());
        }
        self.jump(at)?;
        Ok(Arrival { direction, edge: found.is_none().then_some(ENDS[side]), output })
    }

    pub fn jump(&mut self, at: usize) -> Result<(), Refusal> {
        self.timeline.moments.check_integrity()?;
        let left = std::mem::replace(&mut self.state, self.timeline.state(at)?);
        self.at = at;
        self.first_frame += left.frames.len() as i64;
        self.tree.leave_halt();
        self.answers.clear();
        Ok(())
    }

    /// Goes on in a second run's recording, at one of its steps.
    pub fn turn_to(&mut self, Reopened { mut replay, folder }: Reopened, step: u64) -> Result<(), Refusal> {
        let is_its =
            |failure: &&crate::facts::Failure| replay.plans.iter().any(|plan| plan.files.contains(&failure.test_file));
        replay.failures = self.timeline.replay.failures.iter().filter(is_its).cloned().collect();
        let timeline = Timeline::open_lazily(replay)?;
        let at = timeline.position_of_step(step)?;
        (self.timeline, self.folder, self.calls) = (timeline, Some(folder), OnceCell::new());
        self.tree.forget_homes();
        self.jump(at)
    }

    /// `reason` is given unless the moment has a better one.
    pub fn stopped(&self, reason: &str, breakpoints: &Breakpoints, direction: Direction) -> wire::Stopped {
        let (hit, data) = (breakpoints.hit_by(self.at), breakpoints.data.hit_by(self.at, direction));
        let exception = self.exception().ok();
        let (reason, ids) = match reason {
            "pause" => (reason, None),
            _ if exception.is_some() => ("exception", None),
            "entry" | "goto" => (reason, None),
            _ if !hit.is_empty() => ("breakpoint", Some(hit)),
            _ if !data.is_empty() => ("data breakpoint", Some(data)),
            _ => (reason, None),
        };
        wire::Stopped {
            reason: reason.into(),
            description: Some(self.timeline.label(self.at)),
            text: exception.and_then(|exception| exception.description),
            thread_id: Some(THREAD),
            all_threads_stopped: Some(true),
            hit_breakpoint_ids: ids,
        }
    }

    /// The test, or else the test file, that was running.
    pub fn title(&self) -> String {
        let place = &self.timeline.moments[self.at].place;
        let name = printable(place.test.as_ref().unwrap_or(&place.test_file));
        if place.project.is_empty() { name.into() } else { format!("[{}] {name}", printable(&place.project)) }
    }

    pub fn exception(&self) -> anyhow::Result<wire::Exception> {
        if let Some(failure) = self.timeline.failure(self.at) {
            let lines =
                [Some(&failure.message), failure.note.as_ref()].into_iter().flatten().flat_map(|text| text.lines());
            let description = Some(lines.map(printable).collect::<Vec<_>>().join("\n"));
            return Ok(wire::Exception {
                exception_id: "Test failure".into(),
                break_mode: "unhandled".into(),
                description,
            });
        }
        let own = self.state.frames.first().filter(|_| self.timeline.moments[self.at].kind == MomentKind::Throw);
        let thrown =
            own.and_then(|frame| frame.outcome.get(THROWN)).context("Nothing is being thrown at this step.")?;
        let (exception_id, description) = (type_name(thrown, thrown.detail().as_ref()), Some(thrown.preview(1000)));
        Ok(wire::Exception { exception_id, break_mode: "always".into(), description })
    }

    pub fn stack(&self, request: &wire::StackTrace) -> wire::StackFrames {
        let (mut sources, dialect) = (HashMap::new(), self.dialect);
        let frames = (self.first_frame..).zip(&self.state.frames).map(|(id, FrameView { at, .. })| {
            let name = format!("{}{}", if at.is_async { "async " } else { "" }, printable(&at.function));
            match sources.entry(&at.file).or_insert_with(|| self.sources().describe(&at.file, dialect)) {
                Some(source) => wire::StackFrame {
                    id,
                    name,
                    line: dialect.write_line(at.line),
                    column: dialect.write_column(at.column),
                    source: Some(source.clone()),
                    presentation_hint: None,
                },
                // The protocol allows a line only with a source, so the name tells the place.
                None => wire::StackFrame {
                    id,
                    name: format!("{name} ({}:{})", printable(&at.file), at.line),
                    presentation_hint: Some("subtle".into()),
                    ..Default::default()
                },
            }
        });
        let cut = (self.state.is_cut || self.state.frames.is_empty()).then(|| wire::StackFrame {
            name: format!("({}frames were not recorded)", if self.state.is_cut { "further " } else { "" }),
            presentation_hint: Some("label".into()),
            ..Default::default()
        });
        let frames: Vec<_> = frames.chain(cut).collect();
        let total_frames = Some(frames.len());
        wire::StackFrames { stack_frames: page(frames, request.start_frame, request.levels).collect(), total_frames }
    }

    pub fn scopes(&mut self, request: &wire::Scopes) -> anyhow::Result<wire::ScopeList> {
        // Frame 0 is the label under a cut stack.
        if request.frame_id == 0 {
            return Ok(wire::ScopeList::default());
        }
        let home = self.frame(Some(request.frame_id))?;
        let frame = &self.state.frames[home.frame];
        let is_failure = self.timeline.moments[self.at].kind == MomentKind::Failure;
        // An assertion's part would be evaluated anew, and may then be another value.
        let mut rows: Vec<_> = Row::all(&frame.outcome).map(|row| if is_failure { row.fixed() } else { row }).collect();
        rows.extend(frame.variables.iter().flat_map(Row::all));
        rows.extend(frame.note.as_deref().map(|note| Row::Note(printable(note).into())));
        let mut scopes = vec![self.tree.scope("Variables", Some("locals"), rows, home)];
        if !frame.watches.is_empty() {
            scopes.push(self.tree.scope("Watches", None, Row::all(&frame.watches).collect(), home));
        } else if !self.rerun_context.watches.is_empty() && self.timeline.replay.recording().is_some() {
            scopes.push(self.tree.watch_scope(home));
        }
        Ok(wire::ScopeList { scopes })
    }

    pub fn source(&self, request: &wire::GetSource) -> anyhow::Result<wire::SourceText> {
        let reference = request.source.as_ref().and_then(|source| source.source_reference);
        let recorded = self.sources().recorded(reference.unwrap_or(request.source_reference));
        Ok(wire::SourceText { content: recorded.context("The text of that file was not recorded.")?.1.clone() })
    }
}
