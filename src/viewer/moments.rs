//! Each moment of the timeline, with where its moves lead, its frames, and what changed.

use std::io::Write;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;

use super::calls::{CallColumns, Calls};
use super::frames::{Frames, PageFrame};
use super::table::Table;
use crate::facts::Refusal;
use crate::replay::graph::{NodeId, ValueGraph};
use crate::replay::query::TestRun;
use crate::replay::recording::{NodeStack, StackReader};
use crate::replay::timeline::{Direction, FrameView, Move, Source, State, Timeline};

const MOVES: [Move; 4] = [
    Move::Over(Direction::Forward),
    Move::Over(Direction::Back),
    Move::Out(Direction::Forward),
    Move::Out(Direction::Back),
];

/// What the page needs of all moments at once. A list of numbers has one for each moment.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Columns {
    /// Step, return, throw or failure, from 0.
    kinds: Vec<u8>,
    sites: Vec<usize>,
    stops: Vec<usize>,
    owners: Vec<usize>,
    /// These two are each the difference from the one before, which packs well. A moment in no call has call -1.
    steps: Vec<i64>,
    calls: Vec<i64>,
    owner_list: Vec<serde_json::Value>,
    call_list: CallColumns,
    failure_list: Vec<FailureRow>,
}

#[derive(Serialize)]
struct FailureRow {
    position: usize,
    index: u32,
    level: u32,
    stack: Option<usize>,
    /// For each frame, the call and the position under which its values' origins are.
    anchors: Vec<Option<(u64, usize)>>,
}

/// An array in JSON, as there may be millions. Other moments are given by their distance, and 0 is none.
#[derive(Serialize)]
struct Row(
    /// Where [`MOVES`] lead, then its predecessor, its successor and its caller.
    Vec<i64>,
    /// Its own frame's scope, and the stack below.
    Option<u32>,
    Option<usize>,
    /// For each outer frame, the earlier step that it is as of.
    Vec<Option<u64>>,
    /// Each path that changed, with what it was and is.
    Vec<(String, Option<NodeId>, Option<NodeId>)>,
    Rarities,
);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Rarities {
    /// At a plain stop.
    #[serde(skip_serializing_if = "Option::is_none")]
    hit: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_stack_cut: bool,
}

pub fn write(timeline: &Timeline, graph: &mut ValueGraph, out: &mut impl Write) -> anyhow::Result<Columns> {
    let (mut rows, mut frames, mut calls) = (Table::new("moments"), Frames::default(), Calls::new());
    let (mut columns, mut owners) = (Columns::default(), IndexSet::<_, FxBuildHasher>::default());
    let mut reader = timeline.replay.recording().map(StackReader::new);
    let (predecessors, mut successors) = (timeline.predecessors(), vec![None; timeline.len()]);
    for (at, predecessor) in predecessors.iter().enumerate() {
        predecessor.iter().for_each(|&predecessor| successors[predecessor] = Some(at));
    }
    // The innermost frames of the moments whose successors are yet to come.
    let mut pending_frames = FxHashMap::<usize, PageFrame>::default();
    for (at, moment) in timeline.moments.iter().enumerate() {
        let call = calls.add(timeline, at, reader.as_mut(), graph)?;
        let (mut stack, is_stack_cut) = read_stack(timeline, at, reader.as_mut(), graph)?;
        if let Source::Failure { index, level, .. } = moment.source {
            let views = timeline.state(at)?.frames.into_iter().enumerate();
            let anchors = views.map(|(frame, view)| anchor(timeline, at, frame, &view).ok().flatten()).collect();
            let row = FailureRow { position: at, index, level, stack: frames.add_stack(&stack), anchors };
            columns.failure_list.push(row);
            stack.truncate(1);
        }
        let own = if stack.is_empty() { PageFrame::from_view(&FrameView::default(), graph) } else { stack.remove(0) };
        let (scope, stack_row) = (frames.add_scope(&own, stack.len()), frames.add_stack(&stack));
        let predecessor = predecessors[at].and_then(|from| Some((from, pending_frames.remove(&from)?)));
        let changes = predecessor.map(|(from, earlier)| {
            let variables = earlier.frame.variables.as_deref().zip(own.frame.variables.as_deref());
            let lists = variables.into_iter().chain(earlier.watches.as_ref().zip(own.watches.as_ref()));
            timeline.compare_variables(graph, [from, at], lists.flat_map(|(old, new)| new.pair_with(old)))
        });
        let changes = changes.into_iter().flatten().map(|change| (change.path, change.left, change.right));

        let others = MOVES.map(|how| timeline.go(at, how)).into_iter();
        let others = others.chain([predecessors[at], successors[at], timeline.caller(at)]);
        let distances = others.map(|other| other.map_or(0, |other| other as i64 - at as i64)).collect();
        let has_earlier = stack.iter().any(|caller| caller.frame.as_of.is_some());
        let as_of = stack.iter().filter(|_| has_earlier).map(|caller| caller.frame.as_of);
        let hit = match moment.source {
            Source::Fact(index) if moment.depth.is_none() => Some(timeline.replay.hit(index)),
            _ => None,
        };
        let rarities = Rarities { hit, note: own.note.clone(), is_stack_cut };
        rows.push(&Row(distances, scope, stack_row, as_of.collect(), changes.collect(), rarities))?;

        columns.kinds.push(moment.kind as u8);
        columns.sites.push(frames.add_site(&own.frame.frame));
        columns.stops.push(moment.place.stop);
        columns.owners.push(owners.insert_full(TestRun::of(&moment.place)).0);
        columns.steps.push(moment.step as i64);
        columns.calls.push(call.map_or(-1, |call| call as i64));
        if successors[at].is_some() {
            pending_frames.insert(at, own);
        }
    }
    for column in [&mut columns.steps, &mut columns.calls] {
        (1..column.len()).rev().for_each(|at| column[at] -= column[at - 1]);
    }
    columns.owner_list = owners.into_iter().map(owner_json).collect();
    columns.call_list = calls.write(out)?;
    frames.write(out)?;
    rows.write(out)?;
    Ok(columns)
}

/// Returns the frames of the moment `at`, innermost first, and whether the stack was deeper.
fn read_stack(
    timeline: &Timeline,
    at: usize,
    reader: Option<&mut StackReader>,
    graph: &mut ValueGraph,
) -> Result<(Vec<PageFrame>, bool), Refusal> {
    let (&Source::Log(point), Some(reader)) = (&timeline.moments[at].source, reader) else {
        let State { frames, is_cut } = timeline.state(at)?;
        return Ok((frames.iter().map(|view| PageFrame::from_view(view, graph)).collect(), is_cut));
    };
    let NodeStack { frames, outcome, is_truncated } = reader.read_stack(point, graph)?;
    let mut frames: Vec<_> = frames.into_iter().map(PageFrame::from).collect();
    frames[0].outcome.extend(outcome.map(|(name, node)| (name.into(), node)));
    Ok((frames, is_truncated))
}

/// A failure's frames were saved apart from the log, so each is checked to be what the log has.
fn anchor(timeline: &Timeline, at: usize, frame: usize, view: &FrameView) -> Result<Option<(u64, usize)>, Refusal> {
    let viewpoint = timeline.viewpoint(at, frame)?;
    let is_same = viewpoint.frame.variables == view.variables;
    let viewpoint = timeline.replay.recorded()?.as_shown(&viewpoint)?;
    Ok(is_same.then(|| (viewpoint.call, timeline.position_of(viewpoint.point))))
}

fn owner_json(TestRun { file, project, test, task_path, attempt }: TestRun) -> serde_json::Value {
    serde_json::json!({ "test": test, "taskPath": task_path, "testFile": file, "project": project, "attempt": attempt })
}
