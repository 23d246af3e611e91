//! What is new at a moment.

use super::{Direction, FrameView, MomentKind, Timeline};
use crate::facts::Kind;
use crate::replay::diff::values::{Change, Comparison};
use crate::replay::layout::{JsonStore, ValueStore};

impl Timeline {
    /// For each moment, the one that its values are compared with: the one before it in its call, or else the
    /// previous hit of its place in its test.
    pub fn predecessors(&self) -> Vec<Option<usize>> {
        let (mut latest_hits, mut latest_gap) = (std::collections::HashMap::new(), 0);
        let predecessor = |(at, moment): (usize, &super::Moment)| {
            latest_gap = if moment.follows_gap { at } else { latest_gap };
            match moment.call {
                Some(_) => self.in_call(at, Direction::Back).filter(|&before| before >= latest_gap),
                None if moment.kind == MomentKind::Failure => None,
                None => latest_hits.insert(moment.place.clone(), at),
            }
        };
        self.moments.iter().enumerate().map(predecessor).collect()
    }

    /// The innermost members that differ between the own frames of two moments, each given with its position.
    pub fn changes(&self, (from, before): (usize, &FrameView), (to, after): (usize, &FrameView)) -> Vec<Change> {
        let lists =
            [(before.variables.as_ref(), after.variables.as_ref()), (Some(&before.watches), Some(&after.watches))];
        let lists = lists.into_iter().filter_map(|(old, new)| old.zip(new));
        let variables = lists.flat_map(|(old, new)| new.iter().map(|(name, value)| (&**name, old.get(name), value)));
        self.compare_variables(&JsonStore, [from, to], variables)
    }

    /// Returns the changes of `variables`, each of which is a name with its values at the two `positions`.
    ///
    /// A name that comes to mean another variable has not changed, and nor has one whose value is not known.
    pub fn compare_variables<'v, S: ValueStore<Handle: 'v>>(
        &self,
        store: &S,
        positions: [usize; 2],
        variables: impl Iterator<Item = (&'v str, Option<&'v S::Handle>, &'v S::Handle)>,
    ) -> Vec<Change<S::Handle>> {
        let [earlier, later] = positions.map(|position| &self.moments[position].place);
        let mut comparison = Comparison { follows_items: true, ..Comparison::new(store) };
        let open_unavailable =
            |value: &S::Handle| store.open(value).map(|value| value.head).filter(|head| head.kind == Kind::Unavailable);
        for (name, old, new) in variables.filter(|&(_, old, new)| old != Some(new)) {
            if open_unavailable(new).is_some() || self.shadowing.uncovers(&self.replay, name, earlier, later) {
                continue;
            }
            let unavailable = old.and_then(open_unavailable);
            if unavailable.as_ref().is_some_and(|head| head.is_in_dead_zone())
                || self.shadowing.enters(&self.replay, name, earlier, later)
            {
                comparison.compare(name, None, Some(new));
            } else if old.is_some() && unavailable.is_none() {
                comparison.compare(name, old, Some(new));
            }
        }
        comparison.changes
    }
}
