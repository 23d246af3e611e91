//! Reads the stack at every point of a recording, in order, and rebuilds only the values that have changed.

use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::chunk::{Chunk, EventKind, StepEntry};
use super::nodes::{NodeBuilder, NodeCache, intersect};
use super::scopes::{Scope, ScopeCache};
use super::steps::SHOWN_FRAMES;
use super::{Point, PointKind, RecordedCall, Recording};
use crate::facts::{Frame, FunctionPart, NOT_INITIALISED, Refusal, Value, Variable, Waiter};
use crate::replay::graph::{NodeBindings, NodeId, ValueGraph};

/// A call can start in the chunk before that of its first point.
const CACHED_CHUNKS: usize = 2;

/// A [`super::FrameState`] whose values are nodes.
#[derive(Clone)]
pub struct NodeFrame {
    pub frame: Rc<Frame>,
    pub call: Option<u64>,
    pub variables: Option<Rc<NodeBindings>>,
    pub as_of: Option<u64>,
}

pub struct NodeStack {
    /// Innermost first.
    pub frames: Vec<NodeFrame>,
    /// The value that the innermost frame returns or throws, with the name that starts its path.
    pub outcome: Option<(&'static str, NodeId)>,
    pub is_truncated: bool,
}

pub struct StackReader<'r> {
    recording: &'r Recording,
    /// The most recently used is first.
    chunks: VecDeque<ChunkState>,
    scopes: ScopeCache,
    /// Maps `(function, line, column)` to its frame.
    frames: FxHashMap<(*const FunctionPart, u32, u32), Rc<Frame>>,
    /// Maps each step that has been read to its call and variables.
    steps: FxHashMap<u64, (u64, Rc<NodeBindings>)>,
    /// The latest step that had the variables of all its frames, with those variables by call.
    latest_full_step: (u64, FxHashMap<u64, Rc<NodeBindings>>),
}

struct ChunkState {
    index: usize,
    chunk: Arc<Chunk>,
    nodes: NodeCache,
    /// The latest variables of each frame of the chunk.
    variables: Vec<Option<CachedVariables>>,
}

struct CachedVariables {
    scope: Rc<Scope>,
    depth: u32,
    bindings: Rc<NodeBindings>,
    /// For each variable, the times at which it has its node.
    variable_times: Vec<Range<u32>>,
    /// The intersection of `variable_times`.
    valid_times: Range<u32>,
}

impl<'r> StackReader<'r> {
    pub fn new(recording: &'r Recording) -> Self {
        let (chunks, scopes, frames, steps, latest_full_step) = Default::default();
        Self { recording, chunks, scopes, frames, steps, latest_full_step }
    }

    /// Returns the frames of [`Recording::frames_at`]. Every step before `point` must have been read.
    pub fn read_stack(&mut self, point: Point, graph: &mut ValueGraph) -> Result<NodeStack, Refusal> {
        let chunk = self.select_chunk(point.chunk())?;
        let located = chunk.locate(point.time).ok_or_else(|| self.recording.damage(point.chunk()))?;
        let step = &located.entry;
        let mut frames = Vec::new();
        let (mut next, mut call_site) = (Some(step.frame), [0; 3]);
        while let Some(index) = next.filter(|_| frames.len() < SHOWN_FRAMES) {
            let (latest_step, latest_site) = chunk.latest_step(index, step.time);
            let (site, function) = chunk.site(index, latest_site);
            let (frame, offset) = match call_site {
                _ if frames.is_empty() => {
                    let (site, function) = chunk.site(index, step.site);
                    (self.get_frame(function, site.line, site.column), chunk.scope_offset(&located))
                }
                [0, ..] => (self.get_frame(function, site.line, site.column), site.start),
                [line, column, offset] => (self.get_frame(function, line, column), offset),
            };
            let call = Some(chunk.frames[index].call);
            frames.push(if frames.is_empty() || step.has_callers {
                let scope = self.scopes.get_scope(function, offset);
                let variables = Some(self.chunks[0].read_variables(index, function, scope, step, graph));
                NodeFrame { frame, call, variables, as_of: None }
            } else {
                NodeFrame { call, ..self.get_earlier_frame(frame, latest_step) }
            });
            (next, call_site) = (chunk.frames[index].below, chunk.frames[index].caller);
        }
        let running_count = frames.len();
        let waiters = chunk.waiters(step).iter();
        frames.extend(waiters.map(|Waiter(frame, step)| self.get_earlier_frame(frame.clone().into(), *step)));

        match located.kind {
            PointKind::Step => self.save_step(step, &frames[..running_count]),
            PointKind::Return => self.update_callers(located.after_step, &mut frames[1..]),
            PointKind::Throw => {}
        }
        let outcome = chunk.find_outcome(&located).map(|(name, time, depth, value)| {
            let mut builder = NodeBuilder::new(&chunk, &mut self.chunks[0].nodes, graph, time);
            (name, builder.build_node(value, depth).0)
        });
        Ok(NodeStack { frames, outcome, is_truncated: chunk.is_stack_cut(step) })
    }

    /// Returns the values of [`Recording::variables`]. Steps can be read in any order.
    pub fn read_variables(&mut self, step: u64, graph: &mut ValueGraph) -> Result<Rc<NodeBindings>, Refusal> {
        let (chunk, index) = self.recording.find(step)?;
        self.select_chunk(self.recording.chunk_of(step))?;
        let step = &chunk.steps[index];
        let (site, function) = chunk.site(step.frame, step.site);
        let scope = self.scopes.get_scope(function, site.start);
        Ok(self.chunks[0].read_variables(step.frame, function, scope, step, graph))
    }

    /// Returns the value at `position` in the result of [`Self::read_variables`], as JSON.
    pub fn read_value(&mut self, step: u64, position: usize) -> Result<Value, Refusal> {
        let (chunk, index) = self.recording.find(step)?;
        let step = &chunk.steps[index];
        let (site, function) = chunk.site(step.frame, step.site);
        let variable = &function.variables[self.scopes.get_scope(function, site.start).indexes[position]];
        Ok(chunk.observed(step.frame, variable, step.time, step.depth).value)
    }

    /// Returns the values of [`Recording::arguments`].
    pub fn read_arguments(
        &mut self,
        call: &RecordedCall,
        graph: &mut ValueGraph,
    ) -> Result<Vec<(Arc<str>, NodeId)>, Refusal> {
        self.recording.read_event_chunk(call, call.start)?;
        let chunk = self.select_chunk(call.start.0)?;
        let event = &chunk.events[call.start.1];
        let depth = if let EventKind::Started { depth, .. } = event.kind { depth } else { 0 };
        let mut builder = NodeBuilder::new(&chunk, &mut self.chunks[0].nodes, graph, event.time);
        let parameters = call.function.parts[0].variables.iter().filter(|variable| variable.is_parameter);
        let mut read_node = |variable| build_variable(&mut builder, &chunk, event.frame, variable, event.time, depth).0;
        Ok(parameters.map(|parameter| (parameter.name.clone(), read_node(parameter))).collect())
    }

    /// Moves the state of the chunk at `index` to the front of `self.chunks`.
    fn select_chunk(&mut self, index: usize) -> Result<Arc<Chunk>, Refusal> {
        match self.chunks.iter().position(|state| state.index == index) {
            Some(position) => self.chunks.swap(0, position),
            None => {
                let chunk = self.recording.chunk(index)?;
                let variables = chunk.frames.iter().map(|_| None).collect();
                self.chunks.truncate(CACHED_CHUNKS - 1);
                self.chunks.push_front(ChunkState { index, chunk, nodes: NodeCache::default(), variables });
            }
        }
        Ok(self.chunks[0].chunk.clone())
    }

    fn get_frame(&mut self, function: &FunctionPart, line: u32, column: u32) -> Rc<Frame> {
        let frame = self.frames.entry((function, line, column)).or_insert_with(|| {
            let (function, file) = (function.name.clone(), function.file.to_string());
            Rc::new(Frame { function, file, line, column, is_async: false })
        });
        frame.clone()
    }

    /// Returns `frame` with the call and variables of the earlier `step`, which is 0 if there is none.
    fn get_earlier_frame(&self, frame: Rc<Frame>, step: u64) -> NodeFrame {
        let (call, variables) = self.steps.get(&step).cloned().unzip();
        NodeFrame { frame, call, variables, as_of: call.map(|_| step) }
    }

    fn save_step(&mut self, step: &StepEntry, frames: &[NodeFrame]) {
        let mut variables = frames.iter().filter_map(|frame| frame.call.zip(frame.variables.clone()));
        self.steps.extend(variables.next().map(|own| (step.number, own)));
        if step.has_callers {
            let (number, by_call) = &mut self.latest_full_step;
            *number = step.number;
            by_call.clear();
            by_call.extend(frames.iter().filter_map(|frame| frame.call.zip(frame.variables.clone())));
        }
    }

    /// A return does not log the variables of `callers`, but the `step` before it may have.
    fn update_callers(&self, step: u64, callers: &mut [NodeFrame]) {
        let (full_step, by_call) = &self.latest_full_step;
        for caller in callers.iter_mut().filter(|caller| step == *full_step && caller.as_of < Some(step)) {
            if let Some(variables) = caller.call.and_then(|call| by_call.get(&call)) {
                (caller.variables, caller.as_of) = (Some(variables.clone()), Some(step));
            }
        }
    }
}

impl ChunkState {
    /// Returns the variables in `scope` of `frame` at `step`. It is the previous `Rc` if none has a new version.
    fn read_variables(
        &mut self,
        frame: usize,
        function: &FunctionPart,
        scope: Rc<Scope>,
        &StepEntry { time, depth, .. }: &StepEntry,
        graph: &mut ValueGraph,
    ) -> Rc<NodeBindings> {
        let slot = &mut self.variables[frame];
        slot.take_if(|cached| !Rc::ptr_eq(&cached.scope, &scope) || cached.depth != depth);
        let cached = slot.get_or_insert_with(|| {
            let count = scope.indexes.len();
            let bindings = Rc::new(NodeBindings { names: scope.names.clone(), values: vec![0; count] });
            CachedVariables { scope, depth, bindings, variable_times: vec![0..0; count], valid_times: 0..0 }
        });
        if !cached.valid_times.contains(&time) {
            let mut builder = NodeBuilder::new(&self.chunk, &mut self.nodes, graph, time);
            cached.valid_times = 0..u32::MAX;
            for (index, times) in cached.variable_times.iter_mut().enumerate() {
                if !times.contains(&time) {
                    let variable = &function.variables[cached.scope.indexes[index]];
                    let (node, node_times) = build_variable(&mut builder, &self.chunk, frame, variable, time, depth);
                    *times = node_times;
                    if cached.bindings.values[index] != node {
                        Rc::make_mut(&mut cached.bindings).values[index] = node;
                    }
                }
                cached.valid_times = intersect(&cached.valid_times, times);
            }
        }
        cached.bindings.clone()
    }
}

/// Returns the node of `variable` in `frame` at `time`, and the times at which it has that node.
fn build_variable(
    builder: &mut NodeBuilder,
    chunk: &Chunk,
    frame: usize,
    variable: &Variable,
    time: u32,
    depth: u32,
) -> (NodeId, Range<u32>) {
    match variable.slot.map(|slot| chunk.get_variable_version(frame, slot, time)) {
        None => (builder.add_unavailable(variable.absence().unwrap_or_default()), 0..u32::MAX),
        Some((None, slot_times)) => (builder.add_unavailable(NOT_INITIALISED), slot_times),
        Some((Some(value), slot_times)) => {
            let (node, value_times) = builder.build_node(value, depth);
            (node, intersect(&slot_times, &value_times))
        }
    }
}
