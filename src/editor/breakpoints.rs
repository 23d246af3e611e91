//! The editor's breakpoints, and the recorded places that they stand for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Context;
use indexmap::IndexMap;

use super::conditions::{Conditions, Effects, Runner};
use super::data_breakpoints::DataBreakpoints;
use super::dialect::Dialect;
use super::sources::{Sources, UnchangedLines};
use crate::dap::wire;
use crate::facts::StopKind;
use crate::replay::timeline::{Direction, MomentKind, Timeline};
use crate::source::{LocationSpec, ResolvedLocation, Source};
use crate::workspace::Workspace;

const FAILURES: &str = "failures";
const THROWS: &str = "throws";
const EVERY_THROW: &str = "all";
/// Each with its label, and whether it is on by default.
const FILTERS: [(&str, &str, bool); 3] = [
    (FAILURES, "Test failures", true),
    (THROWS, "Throws captured with --on-throw", true),
    (EVERY_THROW, "Every throw", false),
];
/// The most lines that log points write in one move.
const MOST_LOGS: usize = 1000;

#[derive(Default)]
pub struct Breakpoints {
    pub data: DataBreakpoints,
    files: IndexMap<Origin, Vec<Breakpoint>>,
    last_id: i64,
    /// The exception filters that are on, once the editor has said.
    filters: Option<Vec<String>>,
}

/// The text that a breakpoint's line counts in.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Origin {
    Disk(PathBuf),
    Recorded(i64),
}

struct Breakpoint {
    id: i64,
    line: u32,
    column: Option<u32>,
    /// The error says what is wrong with one.
    conditions: Result<Conditions, String>,
    /// `None` until a move needs them.
    effects: Option<Effects>,
    /// `None` until a replay is open. The error says why it will never be hit.
    bound: Option<Result<Bound, String>>,
    /// The line that it is bound to, in the editor's text.
    shown_line: u32,
}

/// A recorded place.
struct Bound {
    file: String,
    line: u32,
    column: u32,
    /// What the editor should know all the same.
    caveat: Option<&'static str>,
}

pub fn exception_filters() -> Vec<wire::ExceptionBreakpointsFilter> {
    let filter = |(filter, label, is_on): (&str, &str, bool)| wire::ExceptionBreakpointsFilter {
        filter: filter.into(),
        label: label.into(),
        default: Some(is_on),
    };
    FILTERS.map(filter).into()
}

impl Breakpoints {
    /// Replaces one file's breakpoints. They are not bound yet.
    pub fn set(&mut self, request: wire::SetBreakpoints, dialect: Dialect) -> anyhow::Result<Origin> {
        let origin = match request.source.source_reference {
            Some(reference) if reference > 0 => Origin::Recorded(reference),
            _ => Origin::Disk(dialect.read_path(&request.source.path.context("The source has no path.")?)),
        };
        let lines =
            request.lines.into_iter().flatten().map(|line| wire::SourceBreakpoint { line, ..Default::default() });
        let breakpoints = request.breakpoints.unwrap_or_else(|| lines.collect()).into_iter().map(|asked| {
            self.last_id += 1;
            let line = dialect.read_line(asked.line);
            Breakpoint {
                id: self.last_id,
                line,
                shown_line: line,
                column: asked.column.map(|column| dialect.read_column(column)),
                conditions: Conditions::parse(&asked),
                effects: None,
                bound: None,
            }
        });
        let breakpoints = breakpoints.collect();
        self.files.insert(origin.clone(), breakpoints);
        Ok(origin)
    }

    /// Turns these exception filters on, and the others off. It says of each whether it exists.
    pub fn set_filters(&mut self, filters: Vec<String>) -> Vec<wire::Breakpoint> {
        let describe = |filter: &String| {
            let verified = FILTERS.iter().any(|(known, ..)| known == filter);
            let message =
                (!verified).then(|| format!("The exception filters are `{FAILURES}`, `{THROWS}` and `{EVERY_THROW}`."));
            wire::Breakpoint { verified, message, ..Default::default() }
        };
        self.filters.insert(filters).iter().map(describe).collect()
    }

    pub fn set_data(&mut self, asked: Vec<wire::DataBreakpoint>) -> Vec<wire::Breakpoint> {
        let ids = self.last_id + 1..;
        self.last_id += asked.len() as i64;
        self.data.set(asked, ids)
    }

    /// Binds those of every file, and describes them.
    pub fn bind_all(&mut self, timeline: &Timeline, workspace: &Workspace, dialect: Dialect) -> Vec<wire::Breakpoint> {
        let origins: Vec<_> = self.files.keys().cloned().collect();
        origins.iter().for_each(|origin| self.bind(origin, timeline, workspace));
        origins.iter().flat_map(|origin| self.describe(origin, dialect)).collect()
    }

    pub fn bind(&mut self, origin: &Origin, timeline: &Timeline, workspace: &Workspace) {
        let sources = Sources { replay: &timeline.replay, workspace };
        let (file, unchanged) = match origin {
            Origin::Recorded(reference) => {
                (sources.recorded(*reference).map(|(file, _)| file.clone()).unwrap_or_default(), UnchangedLines::all())
            }
            Origin::Disk(path) => {
                let file = sources.name_of(path);
                let unchanged = sources.unchanged_lines(&file);
                (file, unchanged)
            }
        };
        let recorded = timeline.list_locations(&file, true);
        let source = timeline.replay.sources.get(&file).map(|text| Source::new(Path::new(&file), text));
        for breakpoint in &mut self.files[origin] {
            let bound =
                breakpoint.bind(&file, unchanged.as_recorded(breakpoint.line), source.as_ref(), &recorded, timeline);
            breakpoint.effects = None;
            let moved = bound.as_ref().ok().and_then(|bound| unchanged.as_now(bound.line));
            (breakpoint.shown_line, breakpoint.bound) = (moved.unwrap_or(breakpoint.line), Some(bound));
        }
    }

    pub fn describe(&self, origin: &Origin, dialect: Dialect) -> Vec<wire::Breakpoint> {
        let describe = |breakpoint: &Breakpoint| {
            let problem = match &breakpoint.bound {
                None => Some(("pending", "The replay is not open yet.")),
                Some(Err(problem)) => Some(("failed", problem.as_str())),
                Some(Ok(_)) => None,
            };
            wire::Breakpoint {
                id: Some(breakpoint.id),
                verified: problem.is_none(),
                line: Some(dialect.write_line(breakpoint.shown_line)),
                column: breakpoint.shown_column().map(|column| dialect.write_column(column)),
                reason: problem.map(|(reason, _)| reason.into()),
                message: problem
                    .map(|(_, message)| message)
                    .or(breakpoint.bound().and_then(|bound| bound.caveat))
                    .map(Into::into),
            }
        };
        self.files[origin].iter().map(describe).collect()
    }

    /// Works out where each takes effect, and returns what went wrong in that.
    pub async fn prepare(&mut self, timeline: &Timeline, runner: Runner<'_>) -> Vec<String> {
        let mut problems = Vec::new();
        for breakpoint in self
            .files
            .values_mut()
            .flatten()
            .filter(|one| one.effects.as_ref().is_none_or(|effects| effects.is_provisional))
        {
            let (Some(bound), Ok(conditions)) = (breakpoint.bound(), &breakpoint.conditions) else { continue };
            let mut passes = timeline.find_line_positions(&bound.file, bound.line);
            passes.retain(|&at| breakpoint.is_passed(bound, timeline, at));
            let mut effects = conditions.apply(passes, timeline, runner).await;
            effects.is_provisional =
                effects.problem.is_some() && runner.is_none_or(|(_, control)| control.cancel.is_cancelled());
            let place = format!("{}:{}", bound.file, bound.line);
            problems.extend(
                effects
                    .problem
                    .iter()
                    .map(|problem| format!("{place}: {problem} A pass whose condition is not known counts as a hit.")),
            );
            breakpoint.effects = Some(effects);
        }
        problems
    }

    fn effects(&self) -> impl Iterator<Item = (i64, &Effects)> {
        self.files.values().flatten().filter_map(|breakpoint| Some((breakpoint.id, breakpoint.effects.as_ref()?)))
    }

    /// The ids of the breakpoints that this moment hits.
    pub fn hit_by(&self, at: usize) -> Vec<i64> {
        self.effects().filter(|(_, effects)| effects.halts.binary_search(&at).is_ok()).map(|(id, _)| id).collect()
    }

    /// What log points write at these moments.
    pub fn logs(&self, moments: impl Iterator<Item = usize>) -> Vec<String> {
        let mut all = moments.flat_map(|at| self.effects().filter_map(move |(_, effects)| effects.logs.get(&at)));
        let mut lines: Vec<_> = all.by_ref().take(MOST_LOGS).cloned().collect();
        lines.extend(
            Some(all.count()).filter(|&more| more > 0).map(|more| format!("… and {more} more lines of log points.")),
        );
        lines
    }

    /// The first hit of a breakpoint, else the first throw or failure.
    pub fn first_halt(&self, timeline: &Timeline) -> Option<usize> {
        let hit = self.effects().filter_map(|(_, effects)| effects.halts.first().copied()).min();
        hit.or_else(|| (0..timeline.len()).find(|&at| self.halt_at(timeline, at, Direction::Forward)))
    }

    /// Whether a move that comes by this moment ends there.
    pub fn halt_at(&self, timeline: &Timeline, at: usize, direction: Direction) -> bool {
        let is_on = |filter| match &self.filters {
            Some(filters) => filters.iter().any(|on| on == filter),
            None => FILTERS.iter().any(|&(known, _, is_on)| known == filter && is_on),
        };
        let is_filtered = match timeline.get_exception_kind(at) {
            Some(MomentKind::Failure) => is_on(FAILURES) || is_on(EVERY_THROW),
            Some(MomentKind::Throw) => {
                is_on(EVERY_THROW) || timeline.stop_kind(at) == Some(StopKind::Throw) && is_on(THROWS)
            }
            _ => false,
        };
        is_filtered || !self.hit_by(at).is_empty() || !self.data.hit_by(at, direction).is_empty()
    }
}

impl Breakpoint {
    fn bound(&self) -> Option<&Bound> {
        self.bound.as_ref()?.as_ref().ok()
    }

    fn is_passed(&self, bound: &Bound, timeline: &Timeline, at: usize) -> bool {
        let (place, Some(kind)) = (&timeline.moments[at].place, timeline.stop_kind(at)) else { return false };
        // A trace holds every statement of a line, and a breakpoint means only one of them.
        let is_exact = self.column.is_some() || kind == StopKind::Trace;
        (!is_exact || bound.column == place.column) && !timeline.repeats_its_line(at)
    }

    /// Only a breakpoint that was given a column has one, since editors draw those within the line.
    fn shown_column(&self) -> Option<u32> {
        self.column.map(|asked| if let Some(Ok(bound)) = &self.bound { bound.column } else { asked })
    }

    /// `line` is this breakpoint's line in the recorded text. It means what the same line means to `--at`.
    fn bind(
        &self,
        file: &str,
        line: Option<u32>,
        source: Option<&Source>,
        recorded: &BTreeSet<(u32, u32)>,
        timeline: &Timeline,
    ) -> Result<Bound, String> {
        let counts_hits = self.conditions.as_ref().map_err(Clone::clone)?.counts_hits();
        let recording = timeline.replay.recording();
        let spawn_note = timeline.replay.describe_spawns();
        if recorded.is_empty() {
            if let Some(note) = spawn_note {
                return Err(format!("Nothing was recorded in {file}. {note}"));
            }
            return Err(format!("Nothing {} in {file}.", if recording.is_some() { "ran" } else { "was recorded" }));
        }
        let has_gap = recording.is_some_and(|recording| recording.kept_steps < recording.steps);
        let caveat = (counts_hits && has_gap)
            .then_some("Some steps were only counted, so hits have numbers only up to the first of those.");
        let line = line.ok_or("This line has changed since it was recorded. Record again.")?;
        let meant = source.filter(|_| self.column.is_none()).and_then(|source| statement_at(source, line));
        if let Some((line, column)) = meant.filter(|place| recorded.contains(place)) {
            return Ok(Bound { file: file.into(), line, column, caveat });
        }
        let asked = (line, self.column.unwrap_or(0));
        let (before, after) = (recorded.range(..asked).next_back(), recorded.range(asked..).next());
        if let Some(&(_, column)) = after.into_iter().chain(before).find(|place| place.0 == line) {
            return Ok(Bound { file: file.into(), line, column, caveat });
        }
        let nearest: Vec<_> = before.into_iter().chain(after).map(|(line, _)| format!("line {line}")).collect();
        if let Some(note) = spawn_note {
            return Err(format!(
                "Nothing was recorded at {file}:{line}. {note} The nearest recorded: {}.",
                nearest.join(" and ")
            ));
        }
        let reasons = if recording.is_some() {
            "there is no code, or it did not run"
        } else {
            "there is no code, it did not run, or it was not traced"
        };
        Err(format!(
            "Nothing was recorded at {file}:{line}: {reasons}. The nearest recorded: {}.",
            nearest.join(" and ")
        ))
    }
}

/// Where the statement that a line stands for starts. For a function's signature, that is its first statement.
fn statement_at(source: &Source, line: u32) -> Option<(u32, u32)> {
    let location = source
        .resolve(&LocationSpec::Line(line))
        .ok()
        .filter(|location| matches!(location, ResolvedLocation::Statement(_) | ResolvedLocation::Entry(_)))?;
    let place = source.lines.line_column(source.offset_of(&location));
    Some((place.line, place.column))
}
