//! The calls since the last assertion that passed, folded to those that matter.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::assertion::checks;
use super::run::Run;
use crate::facts::CallLine;
use crate::replay::recording::log::{EntryKind, EventIndex};

const LISTED_CALLS: usize = 10;
const SEARCHED_ANCESTORS: usize = 200;

impl Run<'_> {
    /// From the last assertion that passed and was followed by a call, to the end of `times`.
    pub fn since_last_assertion(
        &self,
        times: &[EventIndex],
        failing: EventIndex,
        is_test_file: &dyn Fn(&str) -> bool,
    ) -> Range<EventIndex> {
        let earlier = times.iter().rev().skip_while(|&&time| is_test_file(self.file(time)));
        let is_assertion = |&&time: &&EventIndex| {
            time != failing
                && self.kind(time) == EntryKind::Step
                && is_test_file(self.file(time))
                && self.node(time).is_some_and(|node| checks(node).next().is_some())
        };
        // An assertion's own calls may be all that ran before the next one.
        let mut passed = earlier.filter(is_assertion).map(|&head| self.whole(head).until);
        let has_calls = |&from: &EventIndex| {
            times.iter().rev().take_while(|&&time| time >= from).any(|&time| !is_test_file(self.file(time)))
        };
        passed.find(has_calls).or(times.first().copied()).unwrap_or(0)..times.last().map_or(0, |last| last + 1)
    }

    /// `important` are the calls to keep, by their numbers, those that matter most first.
    pub fn path(
        &self,
        times: &[EventIndex],
        recent: &Range<EventIndex>,
        important: &[u64],
        is_test_file: &dyn Fn(&str) -> bool,
    ) -> Vec<CallLine> {
        let calls = &self.log.calls;
        let starts = times.iter().filter(|&time| recent.contains(time) && self.kind(*time) == EntryKind::Start);
        let all: Vec<_> = starts.map(|&start| self.log.entries[start].call as usize).collect();
        let is_product = |call: usize| !is_test_file(&self.log.function_of(call).file);
        let ancestors = |call: usize| self.log.call_and_above(call).skip(1).take(SEARCHED_ANCESTORS);
        let important: Vec<_> = important.iter().filter_map(|number| self.log.numbered.get(number).copied()).collect();
        let entrances =
            important.iter().filter_map(|&call| ancestors(call).take_while(|&above| is_product(above)).last());
        let by_the_test =
            all.iter().copied().rev().filter(|&call| calls[call].parent.is_none_or(|parent| !is_product(parent)));
        let parents = important.iter().filter_map(|&call| calls[call].parent);
        let wanted = important
            .iter()
            .copied()
            .take(6)
            .chain(entrances)
            .chain(by_the_test.take(4))
            .chain(important.iter().copied())
            .chain(parents);
        let is_recent = |call: &usize| is_product(*call) && all.binary_search(call).is_ok();
        let mut listed = FxHashMap::<usize, u64>::default();
        for call in wanted.filter(is_recent) {
            if listed.len() < LISTED_CALLS {
                listed.insert(call, 0);
            }
        }
        for &call in &all {
            let above =
                ancestors(call).find(|above| listed.contains_key(above)).filter(|_| !listed.contains_key(&call));
            above.into_iter().for_each(|above| *listed.entry(above).or_default() += 1);
        }
        // Each stands under those that led to it, even if it ran later than what follows.
        let lineage = |call: usize| {
            let mut lineage: Vec<_> = ancestors(call).filter(|above| listed.contains_key(above)).collect();
            lineage.reverse();
            lineage.push(call);
            lineage
        };
        let mut lineages: Vec<_> = listed.keys().map(|&call| lineage(call)).collect();
        lineages.sort();
        let line = |lineage: Vec<usize>| {
            let call = lineage[lineage.len() - 1];
            CallLine { level: lineage.len() as u32 - 1, folded: listed[&call], ..self.call_line(call) }
        };
        lineages.into_iter().map(line).collect()
    }

    pub fn call_line(&self, call: usize) -> CallLine {
        let own = &self.log.calls[call];
        let place = &self.log.places[own.function];
        let ended = own.end.and_then(|end| Some((self.kind(end) == EntryKind::Return, self.log.get_entry_value(end)?)));
        let outcome = own.settled.or(ended).map(|(has_returned, seen)| (has_returned, self.log.value(seen)));
        let of = |has_returned| outcome.clone().filter(|outcome| outcome.0 == has_returned).map(|(_, value)| value);
        CallLine {
            call: own.number,
            level: 0,
            function: place.part.name.clone(),
            file: place.part.file.to_string(),
            line: place.site.line,
            arguments: self.log.arguments(own),
            returned: of(true),
            thrown: of(false),
            folded: 0,
        }
    }
}
