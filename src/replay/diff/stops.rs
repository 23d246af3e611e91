//! Pairs the stops of two replays, and says which of their facts can be compared.

use super::lines::Versions;
use super::result::{Difference, DifferenceKind, Gap, GapReason, LineHit};
use crate::facts::{Stop, StopKind, Value};
use crate::replay::Replay;

type Rule<'a> = &'a dyn Fn(&Stop, &Stop) -> bool;

pub struct Pairing<'a> {
    replays: [&'a Replay; 2],
    pairs: Vec<[usize; 2]>,
    /// For each side and stop, the index of its pair.
    pair_of: [Vec<Option<usize>>; 2],
    /// For each side and stop, the last recorded fact, if the stop may have had hits after it.
    ran_out_at: [Vec<Option<usize>>; 2],
}

impl<'a> Pairing<'a> {
    pub fn of(replays: [&'a Replay; 2], versions: &Versions) -> Self {
        let [left, right] = replays.map(|replay| &replay.stops);
        let mut pair_of = [vec![None; left.len()], vec![None; right.len()]];
        let mut pairs = Vec::new();
        let same_line = |a: &Stop, b: &Stop| a.file == b.file && versions.same_line(&a.file, a.line, b.line);
        let is_named = |stop: &Stop| {
            stop.kind != StopKind::At || !stop.at.ends_with(|c: char| c.is_ascii_digit()) || stop.at.contains('#')
        };
        let rules: [Rule; 3] = [
            &|a, b| a.at == b.at && (is_named(a) || same_line(a, b)),
            &|a, b| same_line(a, b) && a.column == b.column,
            &same_line,
        ];
        for rule in rules {
            for (a, stop) in left.iter().enumerate() {
                let is_match =
                    |&b: &usize| pair_of[1][b].is_none() && stop.kind == right[b].kind && rule(stop, &right[b]);
                if pair_of[0][a].is_none()
                    && let Some(b) = (0..right.len()).find(is_match)
                {
                    (pair_of[0][a], pair_of[1][b]) = (Some(pairs.len()), Some(pairs.len()));
                    pairs.push([a, b]);
                }
            }
        }
        let ran_out_at = replays.map(|replay| {
            let mut last = vec![0; replay.stops.len()];
            (0..replay.fact_count()).for_each(|fact| last[replay.place(fact).stop] = fact);
            let ran_out = |stop: &Stop| (!stop.last && stop.recorded < stop.hits) || stop.hits_capped;
            replay.stops.iter().zip(last).map(|(stop, last)| ran_out(stop).then_some(last)).collect()
        });
        Self { replays, pairs, pair_of, ran_out_at }
    }

    pub fn pair(&self, side: usize, fact: usize) -> Option<usize> {
        self.pair_of[side][self.replays[side].place(fact).stop]
    }

    fn stops(&self, pair: usize) -> [&'a Stop; 2] {
        [0, 1].map(|side| &self.replays[side].stops[self.pairs[pair][side]])
    }

    /// One side's facts that have a counterpart. The last hits of two runs match only if both had as many.
    pub fn comparable(&self, side: usize) -> Vec<usize> {
        let is_comparable = |&fact: &usize| {
            self.pair(side, fact).is_some_and(|pair| {
                let [a, b] = self.stops(pair);
                let skipped = [a, b].map(|stop| if stop.last { stop.hits - stop.recorded } else { 0 });
                skipped == [0, 0] || (a.hits == b.hits && self.replays[side].hit(fact) > skipped[0].max(skipped[1]))
            })
        };
        (0..self.replays[side].fact_count()).filter(is_comparable).collect()
    }

    /// Whether the other side had stopped recording this fact's stop by the time it reached `position`.
    pub fn is_past_recording(&self, side: usize, fact: usize, position: Option<usize>) -> bool {
        let last = self.pair(side, fact).and_then(|pair| self.ran_out_at[1 - side][self.pairs[pair][1 - side]]);
        last.is_some_and(|last| position.is_none_or(|position| last < position))
    }

    /// `compared` counts the facts of each pair that were compared.
    pub fn gaps(&self, compared: &[u64]) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for (pair, compared) in compared.iter().enumerate() {
            let stops = self.stops(pair);
            let mut add = |reason, count| gaps.push(Gap { reason, path: stops[0].at.clone(), count });
            let hits = stops[0].hits.max(stops[1].hits);
            if stops.iter().any(|stop| stop.recorded < stop.hits) {
                add(GapReason::NotRecorded, hits.saturating_sub(*compared));
            }
            if stops.iter().any(|stop| stop.hits_capped || stop.partial) {
                add(GapReason::NotCounted, hits);
            }
        }
        gaps
    }

    pub fn len(&self) -> usize {
        self.pairs.len()
    }

    /// The counts that differ where facts cannot show it, and the stops that only one side has.
    pub fn differences(&self) -> Vec<Difference> {
        let spot = |stop: &Stop| LineHit { file: stop.file.clone(), line: stop.line, hit: None };
        let mut found = Vec::new();
        for stops in (0..self.len()).map(|pair| self.stops(pair)) {
            let has_fewer = |side: usize| {
                self.replays[side].complete && !stops[side].hits_capped && stops[side].hits < stops[1 - side].hits
            };
            if stops.iter().any(|stop| stop.recorded < stop.hits) && (has_fewer(0) || has_fewer(1)) {
                let hits = stops.map(|stop| Some(Value::count(stop.hits)));
                found.push(Difference::new(DifferenceKind::Hits, None, hits).at(stops.map(|stop| Some(spot(stop)))));
            }
        }
        for side in [0, 1] {
            for (stop, _) in self.replays[side].stops.iter().zip(&self.pair_of[side]).filter(|(_, pair)| pair.is_none())
            {
                let names = [0, 1].map(|each| (each == side).then(|| Value::string(&stop.at)));
                let spots = [0, 1].map(|each| (each == side).then(|| spot(stop)));
                found.push(Difference::new(DifferenceKind::Stop, None, names).at(spots));
            }
        }
        found
    }
}
