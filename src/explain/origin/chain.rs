//! Follows values back hop by hop, and stores their chains of links so that each suffix is followed only once.

use rustc_hash::FxHashMap;

use super::query::{Key, Next, Note, Passage, Query, QueryKey, Subject};
use crate::explain::run::Run;
use crate::source::flow::Cursor;

/// An index into [`ChainStore::links`].
pub type LinkId = usize;

/// A passage that is shown.
#[derive(Clone)]
pub struct Link<'a> {
    pub passage: Passage<'a>,
    /// The older links of its chain are then inferred too.
    pub is_inferred: bool,
    /// The node that computed the value, if this is the last link.
    pub computed: Option<Cursor<'a>>,
    /// The member that the passage's note is about.
    pub member: Option<Key<'a>>,
    pub older: Option<LinkId>,
}

impl Link<'_> {
    /// The value is not followed past it, and was not made in it.
    pub fn is_lost(&self) -> bool {
        self.passage.note == Some(Note::Lost)
    }

    /// Whether `older` is a part of this link's code, in the same step and on the same line.
    fn contains(&self, older: &Self) -> bool {
        let (outer, inner) = (self.passage, older.passage);
        outer.at.head == inner.at.head && outer.node.contains(inner.node) && outer.node.line() == inner.node.line()
    }
}

/// The chain from one query on.
#[derive(Clone, Copy, Default)]
struct Suffix {
    newest: Option<LinkId>,
    /// `newest` is the end of the chain, and can still be merged into the link before it.
    is_mergeable: bool,
}

/// A hop whose suffix is not known yet.
struct PendingHop<'a> {
    cache_key: Option<QueryKey<'a>>,
    is_inferred: bool,
    link: Option<Link<'a>>,
}

pub struct ChainStore<'a> {
    pub links: Vec<Link<'a>>,
    suffixes: FxHashMap<QueryKey<'a>, Suffix>,
    /// After this many hops that are not cached, a chain ends as lost.
    max_hops: usize,
}

impl<'a> ChainStore<'a> {
    pub fn new(max_hops: usize) -> Self {
        Self { links: Vec::new(), suffixes: FxHashMap::default(), max_hops }
    }

    /// Returns the newest link of the origin of `query`.
    pub fn follow_query(&mut self, run: &Run<'a>, query: Query<'a>) -> Option<LinkId> {
        let (hops, mut suffix) = self.find_hops(run, query);
        for PendingHop { cache_key, is_inferred, link } in hops.into_iter().rev() {
            if let Some(link) = link {
                suffix = Suffix { newest: Some(self.prepend_link(link, suffix)), is_mergeable: false };
            }
            if let Some(newest) = suffix.newest.filter(|&newest| is_inferred && !self.links[newest].is_inferred) {
                suffix.newest = Some(self.add_link(Link { is_inferred, ..self.links[newest].clone() }));
            }
            self.suffixes.extend(cache_key.map(|key| (key, suffix)));
        }
        suffix.newest
    }

    /// Returns the hops from `query` to a cached suffix or to the end of the chain, and that suffix or end.
    fn find_hops(&mut self, run: &Run<'a>, mut query: Query<'a>) -> (Vec<PendingHop<'a>>, Suffix) {
        let (mut hops, mut visited) = (Vec::<PendingHop>::new(), FxHashMap::default());
        // The last hop whose subject is a node, which is where the chain ends if it is lost.
        let mut last_located = None;
        let mut may_converge = false;
        let end = loop {
            // Chains converge at writes, after passages and after lookups by identity, so only those are cached.
            let is_cached = may_converge || matches!(query.subject, Subject::Target(_));
            let cache_key = is_cached.then(|| query.get_key());
            if let Some(&suffix) = cache_key.as_ref().and_then(|key| self.suffixes.get(key)) {
                return (hops, suffix);
            }
            if let Subject::Expression(node) | Subject::Variable(node) | Subject::Target(node) = query.subject {
                last_located =
                    Some((hops.len(), Passage { node, at: query.at, is_shown: true, note: Some(Note::Lost) }));
            }
            let first_visit = *visited.entry(query.identity()).or_insert(hops.len());
            let hop = (first_visit == hops.len() && hops.len() < self.max_hops).then(|| run.back(&query)).flatten();
            let is_inferred = hop.as_ref().is_some_and(|hop| hop.is_inferred);
            let pending = hops.push_mut(PendingHop { cache_key, is_inferred, link: None });
            let Some(hop) = hop else {
                // The end of a search that passes a cycle, or starts after the last located hop, depends on its start.
                let cacheable_count = last_located.map_or(0, |(index, _)| first_visit.min(index + 1));
                hops[cacheable_count..].iter_mut().for_each(|hop| hop.cache_key = None);
                break last_located.map(|(_, passage)| passage);
            };
            let Next::Copy(next) = hop.next else { break hop.passage };
            pending.link = hop.passage.filter(|passage| passage.is_shown).map(|passage| create_link(passage, &query));
            may_converge = hop.passage.is_some() || matches!(query.subject, Subject::Object);
            query = next;
        };
        let end =
            end.map(|passage| self.add_link(Link { computed: Some(passage.node), ..create_link(passage, &query) }));
        (hops, Suffix { newest: end, is_mergeable: end.is_some() })
    }

    /// Puts `link` before `suffix`, and absorbs the links of `suffix` that only repeat a part of it.
    fn prepend_link(&mut self, mut link: Link<'a>, suffix: Suffix) -> LinkId {
        link.older = suffix.newest;
        while let Some(older) = link.older.map(|older| &self.links[older]).filter(|older| link.contains(older)) {
            if suffix.is_mergeable && link.passage.note.is_none() {
                link = Link { passage: Passage { node: link.passage.node, ..older.passage }, ..older.clone() };
            } else if older.computed.is_none() {
                (link.is_inferred, link.older) = (link.is_inferred || older.is_inferred, older.older);
            } else {
                break;
            }
        }
        self.add_link(link)
    }

    fn add_link(&mut self, link: Link<'a>) -> LinkId {
        self.links.push(link);
        self.links.len() - 1
    }

    /// Lists the chain that starts at `newest`. Each link's `is_inferred` includes that of the newer links.
    pub fn list_links(&self, newest: Option<LinkId>) -> Vec<Link<'a>> {
        let get_link = |id: LinkId| self.links[id].clone();
        let links = std::iter::successors(newest.map(get_link), |newer| {
            newer.older.map(get_link).map(|link| Link { is_inferred: link.is_inferred || newer.is_inferred, ..link })
        });
        links.collect()
    }
}

fn create_link<'a>(passage: Passage<'a>, query: &Query<'a>) -> Link<'a> {
    Link { passage, is_inferred: false, computed: None, member: query.key().cloned(), older: None }
}
