//! A recording's calls by the test or call that led to them.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::facts::TestContext;
use crate::replay::recording::{RecordedCall, Recording};

/// Each list has indexes into the recording's calls.
#[derive(Default)]
pub struct CallIndex {
    /// The calls that no call of their own test led to.
    pub by_test: IndexMap<Arc<TestContext>, Vec<usize>>,
    pub by_parent: HashMap<u64, Vec<usize>>,
}

impl CallIndex {
    pub fn of(recording: &Recording, calls: &[RecordedCall]) -> Self {
        let mut index = Self::default();
        for (number, call) in calls.iter().enumerate() {
            match call.parent.filter(|&parent| recording.call(parent).is_ok_and(|parent| parent.test == call.test)) {
                Some(parent) => index.by_parent.entry(parent).or_default().push(number),
                None => index.by_test.entry(call.test.clone()).or_default().push(number),
            }
        }
        index
    }
}
