//! What the passes over one span share: its moments, the objects met so far, and the work that is left.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::chains::Chains;
use super::model::{Chain, Histories, Version, VersionValue};
use crate::facts::ValueRef;
use crate::replay::recording::log::EventIndex;

/// The work that a stored version counts as, since it takes room.
const VERSION_WORK: u64 = 10;

/// An object, as code reaches it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Reached {
    pub object: u64,
    /// The proxy whose target it is. Code assigns to that.
    pub proxy: Option<u64>,
}

pub struct Sweep<'s, 'a> {
    pub chains: Chains<'s, 'a>,
    /// Each position with its entry in the log.
    pub moments: Vec<(usize, EventIndex)>,
    /// In the order in which they were met. Their holders follow each other from `first_object` on.
    pub objects: IndexSet<Reached, FxBuildHasher>,
    pub first_object: usize,
    /// The run's work at which to stop.
    pub limit: u64,
}

impl Sweep<'_, '_> {
    pub fn is_spent(&self) -> bool {
        self.chains.run.work.get() > self.limit
    }

    pub fn version_value(&mut self, token: Option<ValueRef>, proxy: Option<u64>) -> VersionValue {
        match token {
            Some(ValueRef::Object(object)) => {
                VersionValue::Object(self.first_object + self.objects.insert_full(Reached { object, proxy }).0)
            }
            Some(ValueRef::Json(json)) => {
                let primitives = &mut self.chains.origins.primitives;
                VersionValue::Primitive(
                    primitives.get_index_of(json).unwrap_or_else(|| primitives.insert_full(json.into()).0),
                )
            }
            None => VersionValue::Hidden,
        }
    }

    /// Appends a version to the history of `name`, unless its latest version has the same `chain` and `value`.
    pub fn add_version(
        &self,
        histories: &mut Histories,
        name: Arc<str>,
        from: usize,
        chain: Chain,
        value: VersionValue,
    ) {
        let latest = histories.get(&name).and_then(|versions| versions.last());
        if latest.map_or((None, VersionValue::Hidden), |latest| (latest.chain, latest.value)) != (chain, value) {
            self.chains.run.spend(VERSION_WORK);
            histories.entry(name).or_insert_with(|| Vec::with_capacity(1)).push(Version { from, chain, value });
        }
    }
}
