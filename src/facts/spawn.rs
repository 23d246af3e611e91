//! Threads and processes that tests start. No engine observes the code that runs in them.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SpawnKind {
    Thread,
    Process,
}

/// A sentence that names `kinds` and says that vitrace cannot observe them, or `None` if `kinds` is empty.
pub fn describe_spawns(kinds: impl IntoIterator<Item = SpawnKind>) -> Option<String> {
    let get_noun = |kind| match kind {
        SpawnKind::Thread => "a worker thread",
        SpawnKind::Process => "a child process",
    };
    let nouns: Vec<_> = BTreeSet::from_iter(kinds).into_iter().map(get_noun).collect();
    (!nouns.is_empty()).then(|| format!("A test started {}, which vitrace cannot see into.", nouns.join(" and ")))
}
