//! Breakpoints on a variable or member. Forwards they stop just after a change, and backwards just before it.

use std::collections::BTreeMap;

use crate::dap::wire;
use crate::facts::{Refusal, Value, printable};
use crate::replay::recording::{Viewpoint, WatchedChange, Watchpoint};
use crate::replay::timeline::{Direction, Timeline};

const VALUE_WIDTH: usize = 80;

#[derive(Default)]
pub struct DataBreakpoints {
    /// All that the editor was offered. A `dataId` is an index into these.
    offered: Vec<(String, Watchpoint)>,
    /// The id and the offer of each that is set.
    set: Vec<(i64, usize)>,
    /// For each direction, by moment: the breakpoints that stop there, each with what changes.
    halts: [BTreeMap<usize, Vec<(i64, String)>>; 2],
}

impl DataBreakpoints {
    /// What an offered breakpoint cannot see.
    pub fn caveat(&self, offer: usize) -> Option<&'static str> {
        match &self.offered[offer].1 {
            Watchpoint { is_partial: true, .. } => {
                Some("Only part of it was recorded, so a change in the rest is not seen.")
            }
            whole => whole.holds_object().then_some("A change within one of its members is not seen."),
        }
    }

    /// Returns the offer's number, which is its `dataId`.
    pub fn offer(&mut self, timeline: &Timeline, viewpoint: &Viewpoint, path: &str) -> Result<usize, Refusal> {
        self.offered.push((path.into(), timeline.replay.recorded()?.watchpoint(viewpoint, path)?));
        Ok(self.offered.len() - 1)
    }

    /// Replaces all of them. `ids` gives each its id.
    pub fn set(&mut self, asked: Vec<wire::DataBreakpoint>, ids: impl Iterator<Item = i64>) -> Vec<wire::Breakpoint> {
        self.set.clear();
        let check = |(asked, id): (wire::DataBreakpoint, i64)| {
            let offer = asked.data_id.parse().ok().filter(|&offer: &usize| offer < self.offered.len());
            let is_narrowed = [asked.condition, asked.hit_condition].iter().flatten().any(|text| !text.is_empty());
            let problem = match offer {
                None => Some("It is of another session. Set it again."),
                _ if is_narrowed => Some("A data breakpoint takes no condition or hit count."),
                _ if asked.access_type.is_some_and(|access| access != "write") => Some("Only changes can be watched."),
                _ => None,
            };
            self.set.extend(offer.filter(|_| problem.is_none()).map(|offer| (id, offer)));
            wire::Breakpoint {
                id: Some(id),
                verified: problem.is_none(),
                message: problem.or_else(|| self.caveat(offer?)).map(Into::into),
                ..Default::default()
            }
        };
        asked.into_iter().zip(ids).map(check).collect()
    }

    /// Objects are numbered anew in a second run's recording, so those that are set end with the first.
    pub fn clear(&mut self) -> Vec<i64> {
        self.halts = Default::default();
        self.set.drain(..).map(|(id, _)| id).collect()
    }

    pub fn bind(&mut self, timeline: &Timeline) -> Result<(), Refusal> {
        self.halts = Default::default();
        let shown = |side: Option<Value>| side.map_or("nothing".into(), |value| value.preview(VALUE_WIDTH));
        for &(id, offer) in &self.set {
            let (path, watchpoint) = &self.offered[offer];
            for WatchedChange { point, before, after } in timeline.replay.recorded()?.changes_of(watchpoint)? {
                let seen = timeline.position_of(point).min(timeline.len() - 1);
                let made = timeline
                    .in_call(seen, Direction::Back)
                    .max(timeline.caller(seen))
                    .unwrap_or(seen.saturating_sub(1));
                let change = format!("from {} to {}", shown(before), shown(after));
                for (halts, (at, verb)) in
                    self.halts.iter_mut().zip([(seen, "has changed"), (made, "is about to change")])
                {
                    let here = halts.entry(at).or_default();
                    if here.iter().all(|(other, _)| *other != id) {
                        here.push((id, format!("{} {verb} {change}.", printable(path))));
                    }
                }
            }
        }
        Ok(())
    }

    fn at(&self, at: usize, direction: Direction) -> impl Iterator<Item = &(i64, String)> {
        self.halts[usize::from(direction == Direction::Back)].get(&at).into_iter().flatten()
    }

    pub fn hit_by(&self, at: usize, direction: Direction) -> Vec<i64> {
        self.at(at, direction).map(|(id, _)| *id).collect()
    }

    pub fn told_at(&self, at: usize, direction: Direction) -> impl Iterator<Item = String> {
        self.at(at, direction).map(|(_, text)| text.clone())
    }
}
