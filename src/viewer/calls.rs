//! The call tree of a recording or a trace.

use std::collections::BTreeMap;
use std::io::{self, Write};

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::table::Table;
use crate::replay::graph::{NodeId, ValueGraph};
use crate::replay::recording::{Outcome, StackReader};
use crate::replay::timeline::{Direction, Timeline};

/// One item in each list for each call, in the order in which they start.
#[derive(Default, Serialize)]
pub struct CallColumns {
    numbers: Vec<Option<u64>>,
    /// How far back the call is that made or scheduled it, or 0.
    parents: Vec<usize>,
    /// By index. An error that only passes through a call is no moment of it.
    thrown: BTreeMap<usize, NodeId>,
}

pub struct Calls {
    columns: CallColumns,
    /// For each moment so far.
    of_moments: Vec<Option<usize>>,
    by_number: FxHashMap<u64, usize>,
    arguments: Table,
}

impl Calls {
    pub fn new() -> Self {
        let (columns, of_moments, by_number) = Default::default();
        Self { columns, of_moments, by_number, arguments: Table::new("arguments") }
    }

    /// Takes each moment in turn, and returns the index of its call.
    pub fn add(
        &mut self,
        timeline: &Timeline,
        at: usize,
        reader: Option<&mut StackReader>,
        graph: &mut ValueGraph,
    ) -> anyhow::Result<Option<usize>> {
        let call = match timeline.in_call(at, Direction::Back) {
            Some(earlier) => self.of_moments[earlier],
            None if timeline.moments[at].depth.is_some() => Some(self.start(timeline, at, reader, graph)?),
            None => None,
        };
        self.of_moments.push(call);
        Ok(call)
    }

    fn start(
        &mut self,
        timeline: &Timeline,
        at: usize,
        reader: Option<&mut StackReader>,
        graph: &mut ValueGraph,
    ) -> anyhow::Result<usize> {
        let (index, number) = (self.columns.numbers.len(), timeline.moments[at].call);
        let mut parent = timeline.caller(at).and_then(|caller| self.of_moments[caller]);
        let mut arguments = Vec::new();
        if let (Some(recording), Some(reader), Some(number)) = (timeline.replay.recording(), reader, number) {
            self.by_number.insert(number, index);
            if let Ok(call) = recording.call(number) {
                parent = call.parent.and_then(|parent| self.by_number.get(&parent).copied()).or(parent);
                arguments = reader.read_arguments(call, graph)?;
                if call.end.is_some_and(|end| end.site.is_none())
                    && let Some(Outcome::Thrown(error)) = recording.outcome(call)?
                {
                    self.columns.thrown.insert(index, graph.add_value(&error.value));
                }
            }
        }
        self.arguments.push(&arguments)?;
        self.columns.numbers.push(number);
        self.columns.parents.push(parent.map_or(0, |parent| index - parent));
        Ok(index)
    }

    pub fn write(self, out: &mut impl Write) -> io::Result<CallColumns> {
        self.arguments.write(out)?;
        Ok(self.columns)
    }
}
