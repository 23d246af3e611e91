//! What a batch of origins holds. Its parts name each other by index.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use serde::Serialize;

#[derive(Default)]
pub struct Origins {
    /// In order. A moment that is in none has no origins.
    pub spans: Vec<Span>,
    /// The variables of calls, and what they return or throw.
    pub calls: Vec<Histories>,
    /// The members of objects. `None` where the budget did not reach.
    pub objects: Vec<Option<Histories>>,
    /// The JSON of each primitive that a version has.
    pub primitives: IndexSet<Box<str>, FxBuildHasher>,
    /// Chains that end alike share those links.
    pub links: IndexSet<Link, FxBuildHasher>,
    pub passages: IndexSet<Passage, FxBuildHasher>,
    /// For each last link, what it computed its value from.
    pub inputs: Vec<Vec<Input>>,
    /// The chain of what is wrong in a failure, by its position.
    pub failures: BTreeMap<usize, Chain>,
}

/// Its newest link. `None` if the recording does not show where the value came from.
pub type Chain = Option<u32>;

/// Moments whose origins were worked out together. No holder is shared with another span.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Span {
    pub start: usize,
    pub end: usize,
    /// The numbers of its calls, whose holders follow each other from `first_holder` on.
    pub calls: Vec<u64>,
    pub first_holder: usize,
    /// How much of the budget it used.
    #[serde(skip)]
    pub work: u64,
}

/// The history of each variable by its name, or of each member by its step.
pub type Histories = IndexMap<Arc<str>, Vec<Version>, FxBuildHasher>;

#[derive(Clone, Copy)]
pub struct Version {
    /// It holds from this position until the next version's.
    pub from: usize,
    pub chain: Chain,
    pub value: VersionValue,
}

/// The value that a version is about, so that it is never taken for another's.
#[derive(Clone, Copy, PartialEq)]
pub enum VersionValue {
    /// An index into the primitives.
    Primitive(usize),
    /// An index into the objects.
    Object(usize),
    /// The log does not have it.
    Hidden,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Link {
    pub step: u64,
    pub passage: u32,
    /// The older links of its chain are then inferred too.
    pub is_inferred: bool,
    pub older: Chain,
    pub inputs: Option<u32>,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Passage {
    pub function: String,
    pub file: String,
    pub line: u32,
    pub expression: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

pub struct Input {
    pub expression: String,
    pub preview: String,
    /// `None` where the budget did not reach.
    pub chain: Option<Chain>,
}
