//! The shape of a trace: its calls and loops, worked out from the order of its facts without reading any value.

use std::collections::HashMap;

use super::Replay;
use super::diff::values::changes;
use super::shadowing::Shadowing;
use super::step::site_text;
use crate::facts::{Refusal, StopKind, source_lines};

#[derive(Default)]
pub struct Trace {
    pub steps: Vec<Step>,
    pub calls: Vec<TracedCall>,
    pub loops: Vec<Loop>,
    pub shadowing: Shadowing,
}

pub struct Step {
    /// An index into the replay's facts.
    pub fact: usize,
    /// An index into [`Trace::calls`].
    pub call: usize,
    /// The neighbouring steps of the same call. What a line did shows in `next`.
    pub previous: Option<usize>,
    pub next: Option<usize>,
    /// The loop that jumped back to this step, and the index of this pass in it.
    pub pass: Option<(usize, usize)>,
}

/// A step whose call is not known counts as a call of its own, and so does what follows a gap in a call's steps.
pub struct TracedCall {
    pub id: Option<u64>,
    pub follows_gap: bool,
    pub first: usize,
    /// The step that was running when this call began.
    pub caller: Option<usize>,
}

pub struct Loop {
    /// The step that led into the first pass, unless the recording starts inside the loop.
    pub header: Option<usize>,
    /// The first step of each pass.
    pub passes: Vec<usize>,
}

/// Whether a fact is a step of a whole trace. With a condition, statements are skipped, so no change can be
/// credited to a line.
pub fn is_step(replay: &Replay, fact: usize) -> bool {
    let stop = &replay.stops[replay.place(fact).stop];
    stop.kind == StopKind::Trace && stop.condition.is_none()
}

/// A line and a column.
type Position = (u32, u32);

impl Trace {
    /// `facts` are the steps of one test, in order.
    pub fn of(replay: &Replay, facts: &[usize]) -> Self {
        let mut trace = Self { steps: Vec::with_capacity(facts.len()), ..Self::default() };
        let mut latest_of_call = HashMap::new();
        let mut latest_at_depth = HashMap::new();
        for (step, &fact) in facts.iter().enumerate() {
            let call = replay.call(fact).unwrap_or_default();
            let latest = call.id.and_then(|id| latest_of_call.insert(id, step));
            let previous = latest.filter(|&latest: &usize| !replay.has_gap(facts[latest], fact));
            let index = previous.map_or(trace.calls.len(), |previous: usize| trace.steps[previous].call);
            match previous {
                Some(previous) => trace.steps[previous].next = Some(step),
                None => {
                    let caller = call.depth.checked_sub(1).and_then(|depth| latest_at_depth.get(&depth)).copied();
                    trace.calls.push(TracedCall { id: call.id, first: step, caller, follows_gap: latest.is_some() });
                }
            }
            latest_at_depth.insert(call.depth, step);
            trace.steps.push(Step { fact, call: index, previous, next: None, pass: None });
        }
        (0..trace.calls.len()).for_each(|call| trace.find_loops(replay, call));
        trace
    }

    /// A jump back to a statement that the call has run before starts another pass of a loop.
    fn find_loops(&mut self, replay: &Replay, call: usize) {
        let position = |step: &Step| (replay.place(step.fact).line, replay.place(step.fact).column);
        let mut latest_at = HashMap::<Position, usize>::new();
        let mut open: Vec<(Position, usize)> = Vec::new();
        let mut cursor = Some(self.calls[call].first);
        while let Some(step) = cursor.filter(|&step| !replay.is_return(self.steps[step].fact)) {
            cursor = self.steps[step].next;
            let here = position(&self.steps[step]);
            let jumped_back = self.steps[step].previous.is_some_and(|previous| here <= position(&self.steps[previous]));
            let Some(earlier) = latest_at.insert(here, step).filter(|_| jumped_back) else { continue };
            open.retain(|&(start, _)| start <= here);
            if open.last().is_none_or(|&(start, _)| start != here) {
                let header = self.steps[earlier].previous.filter(|&header| position(&self.steps[header]) < here);
                open.push((here, self.loops.len()));
                self.loops.push(Loop { header, passes: vec![earlier] });
            }
            let index = open[open.len() - 1].1;
            self.steps[step].pass = Some((index, self.loops[index].passes.len()));
            self.loops[index].passes.push(step);
        }
    }

    /// In a recording: what a loop's header assigned between a step and the one before it in its call.
    pub fn set_by_header(&self, replay: &Replay, step: usize) -> Result<Vec<String>, Refusal> {
        let Some((recording, previous)) = replay.recording().zip(self.steps[step].previous) else {
            return Ok(Vec::new());
        };
        let writes = recording.writes(replay.hit(self.steps[previous].fact))?.1;
        Ok(writes.iter().map(|write| site_text(replay, &write.file, write.site).into()).collect())
    }

    /// The header of a `for` loop and the variables that it sets. A header has one fact for all its passes, so
    /// what it does between them would otherwise look like the work of the body's last line.
    pub fn counters(&self, replay: &Replay, index: usize) -> Result<Option<(usize, Vec<String>)>, Refusal> {
        let Loop { header: Some(header), passes } = &self.loops[index] else { return Ok(None) };
        let (before, after) = (replay.fact(self.steps[*header].fact)?, replay.fact(self.steps[passes[0]].fact)?);
        let source = replay.sources.get(&*before.place.file).map_or("", String::as_str);
        let line = source_lines(source).nth((before.place.line as usize).saturating_sub(1)).unwrap_or_default();
        if !line.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == "for") {
            return Ok(None);
        }
        let is_set = |name: &str, value| !changes(name, before.variables.get(name), Some(value)).is_empty();
        let set = after.variables.iter().filter(|(name, value)| is_set(name, value) && !value.is_unavailable());
        Ok(Some((*header, set.map(|(name, _)| name.to_string()).collect())))
    }
}
