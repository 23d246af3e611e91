//! A heap of immutable values in which equal values are one node, so that comparing two takes constant time.

mod search;
mod shapes;

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use self::shapes::Shapes;
use super::diff::values::{BlindMask, MAX_DEPTH, get_blind_mask};
use super::layout::{Layout, ShallowValue, ValueStore};
use crate::facts::{Bindings, Detail, Value};

/// Size limit of the cache from JSON text to node.
const MAX_CACHED_BYTES: usize = 128 << 20;

/// The index of a node. The members of a node have lower indexes.
pub type NodeId = u32;

/// The indexes of a head and of a layout: all of a value except the values of its members.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Template {
    head: u32,
    layout: u32,
}

/// [`Bindings`] whose values are nodes.
#[derive(Clone)]
pub struct NodeBindings {
    pub names: Rc<[Arc<str>]>,
    pub values: Vec<NodeId>,
}

impl NodeBindings {
    /// Returns each name, its value in `earlier` if it has one, and its value here.
    pub fn pair_with<'a>(
        &'a self,
        earlier: &'a Self,
    ) -> impl Iterator<Item = (&'a str, Option<&'a NodeId>, &'a NodeId)> {
        let earlier_by_name: Option<FxHashMap<_, _>> =
            (!Rc::ptr_eq(&self.names, &earlier.names)).then(|| earlier.names.iter().zip(&earlier.values).collect());
        self.names.iter().zip(&self.values).enumerate().map(move |(index, (name, value))| {
            let old = earlier_by_name.as_ref().map_or(earlier.values.get(index), |values| values.get(name).copied());
            (&**name, old, value)
        })
    }
}

#[derive(Default)]
pub struct ValueGraph {
    /// Maps the JSON of a value without its members to its detail, which is `None` for a JSON scalar.
    heads: IndexMap<Box<str>, Option<Detail>, FxBuildHasher>,
    /// Maps a layout to [`Layout::get_json_size`].
    layouts: IndexMap<Layout, usize, FxBuildHasher>,
    /// Each is the index of a head, the index of a layout, and then the members.
    nodes: IndexSet<Box<[u32]>, FxBuildHasher>,
    /// The size of each node's JSON in bytes.
    json_sizes: Vec<usize>,
    blind_masks: Vec<BlindMask>,
    json_cache: FxHashMap<Box<str>, NodeId>,
    cached_bytes: usize,
    /// Reused by [`Self::add_node`] for the key of its lookup.
    node_buffer: Vec<u32>,
}

impl ValueGraph {
    pub fn add_bindings(&mut self, bindings: &Bindings) -> NodeBindings {
        let values = bindings.values().map(|value| self.add_value(value)).collect();
        NodeBindings { names: bindings.keys().cloned().collect(), values }
    }

    pub fn add_value(&mut self, value: &Value) -> NodeId {
        self.add_json(value.json())
    }

    /// Adds the value whose text is `json`. A malformed text becomes an unavailable value.
    pub fn add_json(&mut self, json: &str) -> NodeId {
        if let Some(&node) = self.json_cache.get(json) {
            return node;
        }
        if self.cached_bytes > MAX_CACHED_BYTES {
            (self.json_cache, self.cached_bytes) = Default::default();
        }
        let value = Value::from_json(json).unwrap_or_else(|_| Value::unavailable("damaged in the replay"));
        self.add_nested_value(&value, 0)
    }

    fn add_nested_value(&mut self, value: &Value, depth: usize) -> NodeId {
        if let Some(&node) = self.json_cache.get(value.json()) {
            return node;
        }
        if depth > MAX_DEPTH {
            return self.add_value(&Value::unavailable("nested too deeply"));
        }
        let (template, members) = self.split_value(value);
        let members: Vec<_> = members.iter().map(|member| self.add_nested_value(member, depth + 1)).collect();
        let node = self.add_node(template, &members);
        self.cached_bytes += value.json().len();
        self.json_cache.insert(value.json().into(), node);
        node
    }

    /// Adds the template of `value`, and returns it with the members of `value`.
    pub fn split_value(&mut self, value: &Value) -> (Template, Vec<Value>) {
        match value.detail().map(Layout::split_detail) {
            Some((head, layout, members)) => (self.add_template(head, layout), members),
            None => {
                let head = self.heads.insert_full(value.json().into(), None).0 as u32;
                (Template { head, layout: self.add_layout(Layout::default()) }, Vec::new())
            }
        }
    }

    pub fn add_template(&mut self, head: Detail, layout: Layout) -> Template {
        let json = serde_json::to_string(&head).expect("a detail holds only JSON");
        let entry = self.heads.entry(json.into());
        let index = entry.index() as u32;
        entry.or_insert(Some(head));
        Template { head: index, layout: self.add_layout(layout) }
    }

    fn add_layout(&mut self, layout: Layout) -> u32 {
        let entry = self.layouts.entry(layout);
        let index = entry.index() as u32;
        entry.or_insert_with_key(Layout::get_json_size);
        index
    }

    /// `members` must have one node for each member of the layout of `template`.
    pub fn add_node(&mut self, template: Template, members: &[NodeId]) -> NodeId {
        self.node_buffer.clear();
        self.node_buffer.extend([template.head, template.layout]);
        self.node_buffer.extend_from_slice(members);
        if let Some(node) = self.nodes.get_index_of(&self.node_buffer[..]) {
            return node as NodeId;
        }
        let own_size = self.get_head_json(template).len() + self.layouts[template.layout as usize];
        self.json_sizes.push(members.iter().fold(own_size, |size, &member| size + self.get_json_size(member)));
        let own_mask = get_blind_mask(self.get_head_json(template));
        self.blind_masks.push(members.iter().fold(own_mask, |mask, &member| mask | self.get_blind_mask(member)));
        self.nodes.insert_full(self.node_buffer[..].into()).0 as NodeId
    }

    pub fn get_node_count(&self) -> NodeId {
        self.nodes.len() as NodeId
    }

    pub fn get_json_size(&self, node: NodeId) -> usize {
        self.json_sizes[node as usize]
    }

    /// Returns the kinds of blind spot that `node` may have, at any depth.
    pub fn get_blind_mask(&self, node: NodeId) -> BlindMask {
        self.blind_masks[node as usize]
    }

    fn get_template(&self, node: NodeId) -> Template {
        let row = &self.nodes[node as usize];
        Template { head: row[0], layout: row[1] }
    }

    fn get_members(&self, node: NodeId) -> &[NodeId] {
        &self.nodes[node as usize][2..]
    }

    fn get_head_json(&self, template: Template) -> &str {
        self.heads.get_index(template.head as usize).expect("a template indexes its graph").0
    }

    /// Returns `None` for a JSON scalar.
    pub fn get_head(&self, template: Template) -> Option<&Detail> {
        self.heads[template.head as usize].as_ref()
    }

    pub fn get_layout(&self, template: Template) -> &Layout {
        self.layouts.get_index(template.layout as usize).expect("a template indexes its graph").0
    }

    /// Returns the value of `template` with no members.
    fn get_head_value(&self, template: Template) -> Value {
        Value::from_json(self.get_head_json(template)).expect("a head is JSON")
    }

    /// Returns the whole value of `node` as JSON.
    pub fn build_value(&self, node: NodeId) -> Value {
        let template = self.get_template(node);
        let Some(head) = self.get_head(template) else { return self.get_head_value(template) };
        let members = self.get_members(node).iter().map(|&member| self.build_value(member));
        self.get_layout(template).join_detail(head.clone(), members).into()
    }
}

impl ValueStore for ValueGraph {
    type Handle = NodeId;

    fn open(&self, &node: &NodeId) -> Option<ShallowValue<'_, NodeId>> {
        let template = self.get_template(node);
        let head = match self.get_head(template) {
            Some(head) => Cow::Borrowed(head),
            None => Cow::Owned(self.get_head_value(template).opened()?),
        };
        let layout = Cow::Borrowed(self.get_layout(template));
        Some(ShallowValue { head, layout, members: self.get_members(node).into() })
    }

    fn get_number(&self, &node: &NodeId) -> Option<f64> {
        self.get_head_json(self.get_template(node)).parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_has_the_json_and_the_size_of_its_value() {
        let mut graph = ValueGraph::default();
        let texts = [
            r#""a\"b""#,
            r#"{"type":"array","length":0,"items":[]}"#,
            r#"{"type":"array","length":9,"items":[1,{"type":"undefined"}],"fields":{"a\"b":2,"c":null},"cut":true}"#,
            r#"{"type":"map","length":2,"entries":[["k",1],[{"type":"object","fields":{}},true]]}"#,
        ];
        for json in texts {
            let node = graph.add_json(json);
            assert_eq!((graph.build_value(node).json(), graph.get_json_size(node)), (json, json.len()));
        }
    }

    #[test]
    fn key_order_within_a_detail_does_not_distinguish_nodes() {
        let mut graph = ValueGraph::default();
        let first = graph.add_json(r#"{"type":"array","length":1,"items":[1]}"#);
        assert_eq!(graph.add_json(r#"{"type":"array","items":[1],"length":1}"#), first);
        assert_ne!(graph.add_json(r#"{"type":"array","items":[2],"length":1}"#), first);
    }
}
