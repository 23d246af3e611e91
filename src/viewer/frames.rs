//! The tables of frames and their variables. What does not change between moments is the same row.

use std::io::{self, Write};
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;

use super::table::Table;
use crate::facts::{Frame, RETURNED, THROWN};
use crate::replay::graph::{NodeBindings, NodeId, ValueGraph};
use crate::replay::recording::NodeFrame;
use crate::replay::timeline::{FrameView, NO_KEPT_STEP};

/// A scope with more values than this lists the rows of blocks of this size, which other scopes share.
const BLOCK_SIZE: usize = 64;

#[derive(Clone, Copy, Serialize, PartialEq, Eq, Hash)]
#[serde(rename_all = "kebab-case")]
enum Role {
    Thrown,
    Returned,
    /// The part of an assertion that is wrong.
    Asserted,
    Watch,
    Variable,
}

/// A [`FrameView`] whose values are nodes.
pub struct PageFrame {
    pub frame: NodeFrame,
    pub outcome: Vec<(Arc<str>, NodeId)>,
    pub watches: Option<NodeBindings>,
    pub note: Option<String>,
}

/// The indexes of a site, of a scope and of the frame below, a call, and a note.
type StackRow = (usize, Option<u32>, Option<usize>, Option<u64>, Option<String>);

/// The names of outcomes, the names of watches, and the index of the names of variables.
type LabelKey = (Vec<Arc<str>>, Option<Rc<[Arc<str>]>>, Option<usize>);

#[derive(Default)]
pub struct Frames {
    sites: IndexSet<Rc<Frame>, FxBuildHasher>,
    variable_names: IndexSet<Rc<[Arc<str>]>, FxBuildHasher>,
    labels: IndexSet<LabelKey, FxBuildHasher>,
    /// Each is a block of nodes, or the index of labels followed by nodes or by the rows of blocks.
    scopes: IndexSet<Vec<u32>, FxBuildHasher>,
    stacks: IndexSet<StackRow, FxBuildHasher>,
    /// Maps the address of a list in `variable_names` to its index.
    names_by_address: FxHashMap<*const Arc<str>, usize>,
    /// The variables and the scope row of the latest frame at each stack height.
    latest_scopes: FxHashMap<usize, (Rc<NodeBindings>, u32)>,
}

impl PageFrame {
    pub fn from_view(view: &FrameView, graph: &mut ValueGraph) -> Self {
        let variables = view.variables.as_ref().map(|variables| Rc::new(graph.add_bindings(variables)));
        Self {
            frame: NodeFrame { frame: view.at.clone().into(), call: view.call, variables, as_of: view.as_of },
            outcome: view.outcome.iter().map(|(name, value)| (name.clone(), graph.add_value(value))).collect(),
            watches: (!view.watches.is_empty()).then(|| graph.add_bindings(&view.watches)),
            note: view.note.clone(),
        }
    }
}

impl From<NodeFrame> for PageFrame {
    fn from(frame: NodeFrame) -> Self {
        Self { note: frame.variables.is_none().then(|| NO_KEPT_STEP.into()), frame, outcome: Vec::new(), watches: None }
    }
}

impl Frames {
    pub fn add_site(&mut self, frame: &Rc<Frame>) -> usize {
        self.sites.insert_full(frame.clone()).0
    }

    /// Returns the scope row of `frame`, which has `height` frames below it, or `None` if it has no values.
    pub fn add_scope(&mut self, PageFrame { frame, outcome, watches, .. }: &PageFrame, height: usize) -> Option<u32> {
        let cache_key = frame.variables.as_ref().filter(|_| outcome.is_empty() && watches.is_none());
        if let Some((variables, (latest, row))) = cache_key.zip(self.latest_scopes.get(&height))
            && Rc::ptr_eq(variables, latest)
        {
            return Some(*row);
        }
        let label_key = (
            outcome.iter().map(|(name, _)| name.clone()).collect(),
            watches.as_ref().map(|watches| watches.names.clone()),
            frame.variables.as_ref().map(|variables| self.add_variable_names(&variables.names)),
        );
        if label_key == LabelKey::default() {
            return None;
        }
        let lists = watches.iter().chain(frame.variables.as_deref());
        let mut scope = vec![self.labels.insert_full(label_key).0 as u32];
        scope.extend(outcome.iter().map(|(_, node)| *node));
        lists.for_each(|bindings| scope.extend(&bindings.values));
        if scope.len() - 1 > BLOCK_SIZE {
            let nodes = scope.split_off(1);
            scope.extend(nodes.chunks(BLOCK_SIZE).map(|block| self.scopes.insert_full(block.into()).0 as u32));
        }
        let row = self.scopes.insert_full(scope).0 as u32;
        self.latest_scopes.extend(cache_key.map(|variables| (height, (variables.clone(), row))));
        Some(row)
    }

    fn add_variable_names(&mut self, names: &Rc<[Arc<str>]>) -> usize {
        if let Some(&index) = self.names_by_address.get(&names.as_ptr()) {
            return index;
        }
        let (index, is_new) = self.variable_names.insert_full(names.clone());
        self.names_by_address.extend(is_new.then_some((names.as_ptr(), index)));
        index
    }

    /// Takes `frames` innermost first, and returns the row of the innermost.
    pub fn add_stack(&mut self, frames: &[PageFrame]) -> Option<usize> {
        frames.iter().rev().enumerate().fold(None, |below, (height, page_frame)| {
            let PageFrame { frame, note, .. } = page_frame;
            // The moment has the step that a frame is as of, so that this row can be shared.
            let note = note.clone().filter(|_| frame.as_of.is_none());
            let row = (self.add_site(&frame.frame), self.add_scope(page_frame, height), below, frame.call, note);
            Some(self.stacks.insert_full(row).0)
        })
    }

    pub fn write(self, out: &mut impl Write) -> io::Result<()> {
        let labels = self.labels.iter().map(|(outcome, watches, variables)| {
            let outcome = outcome.iter().map(|name| match &**name {
                RETURNED => (Role::Returned, name),
                THROWN => (Role::Thrown, name),
                _ => (Role::Asserted, name),
            });
            let watches = watches.iter().flat_map(|names| names.iter()).map(|name| (Role::Watch, name));
            let variables = variables.iter().flat_map(|&index| self.variable_names[index].iter());
            outcome.chain(watches).chain(variables.map(|name| (Role::Variable, name))).collect::<Vec<_>>()
        });
        Table::of("sites", &self.sites)?.write(out)?;
        Table::of("labels", labels)?.write(out)?;
        Table::of("scopes", &self.scopes)?.write(out)?;
        Table::of("stacks", &self.stacks)?.write(out)
    }
}
