//! Which of a stop's hits are counted, and which are kept as facts.

use super::{Stop, StopRequest, Target};

pub const DEFAULT_MAX_FACTS: u64 = 1000;
pub const DEFAULT_MAX_TRACE_FACTS: u64 = 100_000;
/// Counting stops here, since even a hit that is not recorded costs the test time.
pub const COUNTED_HITS: u64 = 50_000;

#[derive(Clone, Copy)]
pub struct Limits {
    pub max_facts: u64,
    /// The last facts are kept, not the first.
    pub last: bool,
    pub max_count: u64,
}

/// How many more hits are worth recording, and how many more are counted.
#[derive(Debug, PartialEq, Eq)]
pub struct Quota {
    pub to_record: u64,
    pub to_count: u64,
}

impl Limits {
    pub fn of(&StopRequest { ref target, max_facts, last, count_all, .. }: &StopRequest) -> Self {
        let default = if matches!(target, Target::Trace { .. }) { DEFAULT_MAX_TRACE_FACTS } else { DEFAULT_MAX_FACTS };
        let max_facts = max_facts.unwrap_or(default);
        Self { max_facts, last, max_count: if last || count_all { u64::MAX } else { max_facts.max(COUNTED_HITS) } }
    }

    /// Every hit in a replay has been counted already.
    pub fn in_replay(stop: &Stop) -> Self {
        Self { max_facts: stop.max_facts, last: stop.last, max_count: u64::MAX }
    }

    /// Whether the hit with this number, from 1, is kept once there have been `hits`.
    pub fn keeps(self, hit: u64, hits: u64) -> bool {
        if self.last { hits.saturating_sub(hit) < self.max_facts } else { hit <= self.max_facts }
    }

    /// Whether later hits have taken this one's place.
    pub fn has_pushed_out(self, hit: u64, hits: u64) -> bool {
        self.last && !self.keeps(hit, hits)
    }

    pub fn quota_after(self, hits: u64) -> Quota {
        let to_record = if self.last { u64::MAX } else { self.max_facts.saturating_sub(hits) };
        Quota { to_record, to_count: self.max_count.saturating_sub(hits) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limits(max_facts: u64, last: bool) -> Limits {
        Limits::of(&StopRequest { max_facts: Some(max_facts), last, ..StopRequest::new(Target::Throws) })
    }

    #[test]
    fn the_first_or_the_last_hits_are_kept() {
        let kept = |limits: Limits| Vec::from_iter((1..=5).filter(|&hit| limits.keeps(hit, 5)));
        assert_eq!(kept(limits(2, false)), [1, 2]);
        assert_eq!(kept(limits(2, true)), [4, 5]);
    }

    #[test]
    fn a_quota_covers_every_hit_that_may_be_kept() {
        assert_eq!(limits(2, false).quota_after(1), Quota { to_record: 1, to_count: 49_999 });
        assert_eq!(limits(60_000, false).quota_after(0), Quota { to_record: 60_000, to_count: 60_000 });
        assert_eq!(limits(2, true).quota_after(9).to_record, u64::MAX);
    }
}
