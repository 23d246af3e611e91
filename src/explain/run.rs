//! A log together with the syntax of its sources.

use std::cell::{Cell, OnceCell};
use std::collections::HashMap;
use std::rc::Rc;

use oxc_allocator::Allocator;
use rustc_hash::{FxHashMap, FxHashSet};

use super::indexes::{Cache, CallFilter, CallIndex, InvertedIndex, MutationIndex, WriteIndex};
use crate::facts::{SiteKind, TOP_LEVEL, ValueRef};
use crate::replay::Replay;
use crate::replay::recording::Window;
use crate::replay::recording::log::{Activation, EntryKind, EventIndex, FirstAppearance, Log, LogSite};
use crate::source::LineColumn;
use crate::source::flow::{Cursor, Id, Syntax, Tree};

/// A loop with an empty body can log any number of values in one step.
pub const SEARCHED_ENTRIES: usize = 500;
/// A node with more children than this gets an index.
const MAX_SCANNED_CHILDREN: usize = 16;

/// A replay's sources. Each is parsed once it is needed.
pub struct Trees<'r> {
    files: HashMap<&'r str, (&'r str, OnceCell<Tree>)>,
    /// Holds the texts of tokens that no log has.
    arena: Allocator,
    has_spawns: bool,
}

impl<'r> Trees<'r> {
    pub fn of(replay: &'r Replay) -> Self {
        let files = replay.sources.iter().map(|(file, text)| (&**file, (&**text, OnceCell::new())));
        Self { files: files.collect(), arena: Allocator::default(), has_spawns: replay.describe_spawns().is_some() }
    }

    fn tree(&self, file: &str) -> Option<&Tree> {
        let (text, tree) = self.files.get(file)?;
        Some(tree.get_or_init(|| Tree::new(file, text)))
    }
}

/// A moment within a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct At {
    /// The statement's step, or the start of its call.
    pub head: EventIndex,
    /// What is logged from here on has not happened yet.
    pub until: EventIndex,
}

/// What a statement did to an object, or with it.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    /// An assignment's target, a `delete` or a call.
    pub node: Cursor<'a>,
    /// Just before it took effect.
    pub at: At,
    pub role: Role,
    /// What was assigned, where that is logged.
    pub written: Option<ValueRef<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Assigned,
    Deleted,
    /// The rest are of calls that went to no function of the workspace.
    Receiver,
    Argument(usize),
    Callee,
}

/// By the object that they are of.
pub type Uses<'a> = FxHashMap<u64, Vec<Use<'a>>>;

type NodeKey = (*const Tree, Id);

/// Maps the id of a scope and a name to the declaration of that name.
pub type Declarations<'a> = FxHashMap<(Id, &'a str), Cursor<'a>>;

type PlacesByNode = FxHashMap<Id, Vec<usize>>;

/// For each name, those of the functions that assign, fill or call it.
pub type Effects<'a> = FxHashMap<&'a str, FxHashSet<&'a str>>;

pub struct Run<'a> {
    pub log: Log<'a>,
    trees: &'a Trees<'a>,
    /// For each place.
    nodes: Vec<OnceCell<Option<Cursor<'a>>>>,
    places_by_file: FxHashMap<&'a str, Vec<usize>>,
    /// For each tree, the places at each node.
    places: Cache<*const Tree, Rc<PlacesByNode>>,
    /// The children of each node that has many, in source order.
    wide_nodes: Cache<NodeKey, Rc<[Cursor<'a>]>>,
    /// Keyed by the first time of a chunk.
    pub(super) uses: Cache<EventIndex, Rc<Uses<'a>>>,
    /// Keyed by the first time of a chunk, and by object.
    pub(super) mutations: Cache<(EventIndex, u64), Rc<MutationIndex>>,
    /// The time and JSON of each version of an object.
    pub(super) versions: Cache<u64, Rc<[(EventIndex, &'a str)]>>,
    pub(super) first_appearances: Cache<u64, Option<FirstAppearance<'a>>>,
    /// Keyed by a variable's declaration.
    pub(super) writes: Cache<NodeKey, Rc<WriteIndex<'a>>>,
    /// The times of the entries at a site, by call.
    site_times: Cache<usize, Rc<InvertedIndex<u32>>>,
    /// Keyed by step.
    pub(super) statement_calls: Cache<EventIndex, Rc<CallIndex<'a>>>,
    /// Keyed by call, and by the id of a `then` or `catch` expression.
    pub(super) handler_calls: Cache<(u32, Id), Rc<InvertedIndex<CallFilter<'a>>>>,
    /// Maps a name to the file and target of each write to a top-level variable of that name.
    pub(super) exports: Cache<String, Rc<[(&'a str, Cursor<'a>)]>>,
    /// Keyed by file.
    pub(super) effects: Cache<&'a str, Rc<Effects<'a>>>,
    pub(super) declarations: Cache<*const Tree, Rc<Declarations<'a>>>,
    /// For each call.
    pub(super) call_sites: Vec<OnceCell<Option<Cursor<'a>>>>,
    /// Spent on following values, in units of about one entry searched. Unlike time, it is the same in every run.
    pub work: Cell<u64>,
}

impl<'a> Run<'a> {
    pub fn new(window: &'a Window, trees: &'a Trees<'a>) -> Self {
        let log = Log::new(window);
        let mut places_by_file = FxHashMap::<_, Vec<_>>::default();
        for (index, place) in log.places.iter().enumerate().filter(|(_, place)| place.site.kind != SiteKind::Internal) {
            places_by_file.entry(&*place.part.file).or_default().push(index);
        }
        let (nodes, call_sites) = (vec![OnceCell::new(); log.places.len()], vec![OnceCell::new(); log.calls.len()]);
        let (places, wide_nodes, uses, mutations, versions, first_appearances, writes) = Default::default();
        let (site_times, statement_calls, handler_calls, exports, effects, declarations, work) = Default::default();
        Self {
            log,
            trees,
            nodes,
            places_by_file,
            places,
            wide_nodes,
            uses,
            mutations,
            versions,
            first_appearances,
            writes,
            site_times,
            statement_calls,
            handler_calls,
            exports,
            effects,
            declarations,
            call_sites,
            work,
        }
    }

    /// Whether a test started a thread or process, so that it may have run lines that the log lacks.
    pub fn has_spawns(&self) -> bool {
        self.trees.has_spawns
    }

    pub fn spend(&self, work: u64) {
        self.work.update(|spent| spent + work);
    }

    /// The statement, expression or function of a place.
    pub fn node_of(&self, place: usize) -> Option<Cursor<'a>> {
        *self.nodes[place].get_or_init(|| {
            let LogSite { site, part, .. } = self.log.places[place];
            // A redacted secret shifts the offsets after it, and lines stay.
            let inner = self.node_at(&part.file, [site.line, site.column])?;
            let start = inner.tree.lines.offset_of(LineColumn { line: site.line, column: site.column })?;
            let starting = || inner.and_ancestors().take_while(|node| node.span().start == start && node.id != 0);
            let is_same = |node: &Cursor| node.span().size() == site.end - site.start;
            match site.kind {
                SiteKind::Entry if part.name == TOP_LEVEL => Some(inner.tree.root()),
                SiteKind::Entry => {
                    let is_function =
                        |node: &Cursor| node.is_function() || matches!(node.syntax(), Syntax::Field { .. });
                    let whole = starting().filter(is_same).last().or_else(|| starting().find(is_function));
                    whole.or_else(|| starting().last())?.descendants().find(is_function)
                }
                SiteKind::Step | SiteKind::Return => {
                    let whole = || starting().filter(|node| node.statement() == *node);
                    whole()
                        .find(is_same)
                        .or_else(|| starting().find(is_same))
                        .or_else(|| whole().next())
                        .map(|node| node.to(node.id))
                }
                _ => {
                    let mut wrapped =
                        std::iter::successors(Some(inner), |node| (node.id != 0).then(|| node.raw_parent()));
                    wrapped.find(|node| node.span().start == start && is_same(node)).map(|node| node.to(node.id))
                }
            }
        })
    }

    pub fn node_at(&self, file: &str, [line, column]: [u32; 2]) -> Option<Cursor<'a>> {
        let tree = self.trees.tree(file)?;
        let offset = tree.lines.offset_of(LineColumn { line, column })?;
        std::iter::successors(Some(tree.root()), |&node| self.find_child(node, offset)).last()
    }

    /// Returns the last child of `node` that contains `offset`. In `{ name }` that is the value, and not the key.
    fn find_child(&self, node: Cursor<'a>, offset: u32) -> Option<Cursor<'a>> {
        let contains_offset = |child: &Cursor| (child.span().start..child.span().end).contains(&offset);
        if node.children().nth(MAX_SCANNED_CHILDREN).is_none() {
            return node.children().filter(contains_offset).last();
        }
        let children = self.wide_nodes.get_or_compute((node.tree, node.id), || {
            let mut children: Vec<_> = node.children().filter(|child| !child.span().is_empty()).collect();
            children.sort_by_key(|child| child.span().start);
            children.into()
        });
        children[..children.partition_point(|child| child.span().start <= offset)]
            .last()
            .copied()
            .filter(contains_offset)
    }

    /// The node of an entry.
    pub fn node(&self, time: EventIndex) -> Option<Cursor<'a>> {
        self.node_of(self.log.entries[time].place as usize)
    }

    pub fn file(&self, time: EventIndex) -> &'a str {
        &self.log.place(time).part.file
    }

    pub fn files(&self) -> impl Iterator<Item = &'a str> {
        self.places_by_file.keys().copied()
    }

    pub fn text_of(&self, file: &str) -> &'a str {
        self.trees.files.get(file).map_or("", |(text, _)| text)
    }

    /// A text that lives as long as the log's own.
    pub fn kept(&self, text: &str) -> &'a str {
        self.trees.arena.alloc_str(text)
    }

    pub fn tree(&self, file: &str) -> Option<&'a Tree> {
        self.trees.tree(file)
    }

    /// The times of the entries at a node of a file, or `None` if it has no such site in any function that ran.
    pub fn times_at(&self, file: &str, node: Cursor<'a>, kind: SiteKind) -> Option<&[EventIndex]> {
        Some(&self.log.places[self.find_site(file, node, kind)?].times)
    }

    /// Returns the times of the entries at the site index `site`, by call.
    pub fn get_site_times(&self, site: usize) -> Rc<InvertedIndex<u32>> {
        let times = self.log.places[site].times.iter().map(|&time| (self.log.entries[time].call, time));
        self.site_times.get_or_compute(site, || Rc::new(InvertedIndex::new(times)))
    }

    /// Returns the latest step of `statement` before `at.until`, in the call of `at`.
    pub fn find_latest_step(&self, statement: Cursor<'a>, at: At) -> Option<EventIndex> {
        let times = self.get_site_times(self.find_site(self.file(at.head), statement, SiteKind::Step)?);
        times.get_range(&self.log.entries[at.head].call, 0..at.until).last().copied()
    }

    fn find_site(&self, file: &str, node: Cursor<'a>, kind: SiteKind) -> Option<usize> {
        let index = || {
            let mut places = FxHashMap::<_, Vec<_>>::default();
            for &place in self.places_by_file.get(file).into_iter().flatten() {
                self.node_of(place).into_iter().for_each(|node| places.entry(node.id).or_default().push(place));
            }
            Rc::new(places)
        };
        let places = self.places.get_or_compute(node.tree, index);
        places.get(&node.id)?.iter().copied().find(|&place| self.log.places[place].site.kind == kind)
    }

    pub fn kind(&self, time: EventIndex) -> EntryKind {
        self.log.entries[time].kind
    }

    /// The moment just before an entry.
    pub fn before(&self, time: EventIndex) -> At {
        At { head: self.log.entries[time].head as EventIndex, until: time }
    }

    /// The moment at which a step's statement is through.
    pub fn whole(&self, head: EventIndex) -> At {
        let (own, stretch) = (&self.log.call(head).entries, self.log.get_step_events(head));
        // The later passes of a loop's header count for the step before them.
        let statement = self.log.place(head).site;
        let is_of_header = |&&time: &&EventIndex| {
            let site = self.log.place(time).site;
            site.kind != SiteKind::Return
                && site.kind != SiteKind::Step
                && !(statement.start..statement.end).contains(&site.start)
        };
        if let Some(&until) = stretch.iter().take(SEARCHED_ENTRIES).find(is_of_header) {
            return At { head, until };
        }
        let last = stretch.last().copied().unwrap_or(head);
        let next = own.get(own.partition_point(|&time| time <= last)).copied();
        let has_ended = self.log.call(head).end == Some(last);
        At { head, until: next.unwrap_or(if has_ended { last } else { self.log.entries.len() }) }
    }

    pub fn function(&self, call: &Activation) -> Option<Cursor<'a>> {
        self.node_of(call.function)
    }

    pub fn name(&self, call: &Activation) -> &'a str {
        &self.log.places[call.function].part.name
    }
}
