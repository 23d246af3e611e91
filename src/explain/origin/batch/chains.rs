//! Follows values, and stores their chains so that each link is there once.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::model::{Chain, Input, Link, Origins, Passage};
use crate::explain::origin::chain::{self, ChainStore};
use crate::explain::origin::follow::{format_note, heading};
use crate::explain::origin::query::Query;
use crate::explain::run::{At, Run};
use crate::facts::ValueRef;
use crate::facts::{OriginLink, Value};
use crate::replay::recording::log::ObservedValue;
use crate::source::flow::{Cursor, Id, Tree};

const PREVIEW_WIDTH: usize = 60;
/// The work that a stored link or input counts as, since it takes room.
const STORED_WORK: u64 = 20;

/// What has been stored from one window.
pub struct Known<'a> {
    chains: ChainStore<'a>,
    /// The stored form of each link of `chains`, once it has one.
    stored_links: Vec<Chain>,
    passages: FxHashMap<(*const Tree, Id, *const str, Option<String>), u32>,
    inputs: FxHashMap<(*const Tree, Id, At), u32>,
}

impl Known<'_> {
    pub fn new() -> Self {
        let (stored_links, passages, inputs) = Default::default();
        // With a limit, each chain that exceeds it would have its own end, and could share nothing.
        Self { chains: ChainStore::new(usize::MAX), stored_links, passages, inputs }
    }
}

pub struct Chains<'s, 'a> {
    pub run: &'s Run<'a>,
    pub origins: &'s mut Origins,
    pub known: &'s mut Known<'a>,
    /// The inputs that are yet to be followed, each with its list and its index there.
    pub open_inputs: VecDeque<(usize, usize, Query<'a>)>,
}

impl<'a> Chains<'_, 'a> {
    pub fn follow(&mut self, query: Query<'a>) -> Chain {
        let Known { chains, stored_links, .. } = &mut *self.known;
        let (mut next, mut new_links) = (chains.follow_query(self.run, query), Vec::new());
        stored_links.resize(chains.links.len(), None);
        while let Some(id) = next.filter(|&id| stored_links[id].is_none()) {
            next = new_links.push_mut((id, chains.links[id].clone())).1.older;
        }
        let stored_suffix = next.and_then(|id| stored_links[id]);
        new_links.iter().rev().fold(stored_suffix, |older, (id, link)| {
            let (at, passage) = (link.passage.at, self.passage(link));
            let inputs = link.computed.filter(|_| !link.is_lost()).map(|computed| self.inputs(computed, at));
            let step = self.run.log.step_number(at.head);
            let chain = self.store(Link { step, passage, is_inferred: link.is_inferred, older, inputs });
            self.known.stored_links[*id] = chain;
            chain
        })
    }

    /// Returns false if none was left.
    pub fn follow_next_input(&mut self) -> bool {
        let Some((list, index, query)) = self.open_inputs.pop_front() else { return false };
        self.origins.inputs[list][index].chain = Some(self.follow(query));
        true
    }

    /// Takes the chain that a failure was saved with.
    pub fn adopt(&mut self, links: &[OriginLink]) -> Chain {
        links.iter().rev().fold(None, |older, link| {
            let OriginLink { step, call, function, file, line, expression, inferred, note, inputs, .. } = link.clone();
            let passage = self.origins.passages.insert_full(Passage { function, file, line, expression, note }).0;
            let input = |(name, value): (std::sync::Arc<str>, Value)| {
                let query =
                    self.run.log.time_of_step(step).and_then(|now| Some(self.run.ask(&name, call, now).ok()?.0));
                // A statement may have changed a variable before it read it.
                let is_same = |query: &Query<'a>| match query.wanted() {
                    Some(ValueRef::Json(json)) => json == value.json(),
                    _ => value.detail().is_some(),
                };
                (name.to_string(), value.preview(PREVIEW_WIDTH), query.filter(is_same))
            };
            let inputs = inputs.map(|inputs| inputs.into_iter().map(input).collect());
            let inputs = inputs.map(|inputs| self.store_inputs(inputs));
            self.store(Link { step, passage: passage as u32, is_inferred: inferred, older, inputs })
        })
    }

    fn store(&mut self, link: Link) -> Chain {
        let (index, is_new) = self.origins.links.insert_full(link);
        self.run.spend(STORED_WORK * u64::from(is_new));
        Some(index as u32)
    }

    fn passage(&mut self, link: &chain::Link<'a>) -> u32 {
        let (node, part, note) = (link.passage.node, self.run.log.place(link.passage.at.head).part, format_note(link));
        let key = (std::ptr::from_ref(node.tree), node.id, std::ptr::from_ref(part.name.as_str()), note.clone());
        *self.known.passages.entry(key).or_insert_with(|| {
            let (function, file, expression) = (part.name.clone(), part.file.to_string(), heading(node).into());
            self.origins.passages.insert_full(Passage { function, file, line: node.line(), expression, note }).0 as u32
        })
    }

    fn inputs(&mut self, computed: Cursor<'a>, at: At) -> u32 {
        let (run, key) = (self.run, (std::ptr::from_ref(computed.tree), computed.id, at));
        if let Some(&list) = self.known.inputs.get(&key) {
            return list;
        }
        let input = |(node, seen): (Cursor<'a>, ObservedValue<'a>)| {
            let preview = run.log.value(ObservedValue { depth: seen.depth.min(1), ..seen }).preview(PREVIEW_WIDTH);
            let query = Query { value: Some(seen.token), ..Query::new(node, run.moment_of(node, at)) };
            (node.text().to_owned(), preview, Some(query))
        };
        let list =
            self.store_inputs(run.known_operands(run.operands(computed, at), at).into_iter().map(input).collect());
        self.known.inputs.insert(key, list);
        list
    }

    fn store_inputs(&mut self, inputs: Vec<(String, String, Option<Query<'a>>)>) -> u32 {
        let (list, mut stored) = (self.origins.inputs.len(), Vec::new());
        for (expression, preview, query) in inputs {
            let chain = query.is_none().then_some(None);
            self.open_inputs.extend(query.map(|query| (list, stored.len(), query)));
            self.run.spend(STORED_WORK);
            stored.push(Input { expression, preview, chain });
        }
        self.origins.inputs.push(stored);
        list as u32
    }
}
